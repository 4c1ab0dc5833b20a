"""From the trials that failed in one way to their smallest case and their cause."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from svmref.oracle.campaign.outcome import Failure
from svmref.oracle.campaign.scope import Scope
from svmref.oracle.campaign.shrinking import shrink, size
from svmref.oracle.campaign.trial import Runner, Trial
from svmref.oracle.diagnosis import leading
from svmref.oracle.report import Cause
from svmref.problems import Problem
from svmref.progress import progress

#: A tiny case fits many causes, so each is tried on this many failing cases of all sizes.
WITNESSES = 8
#: Shrinking starts from this many of the smallest cases, until one gets down to a few rows.
STARTS, SMALL_ENOUGH = 4, 3
#: The seconds after which diagnosis and shrinking settle for what they have.
DIAGNOSIS_SECONDS, SHRINK_SECONDS = 10.0, 10.0

Evidence = list[tuple[Trial, dict[str, Cause]]]


class _OutOfTime(Exception):
    """Ends the shrinking."""


def inquest(runner: Runner, scope: Scope, trials: Sequence[Trial]) -> Failure:
    """Diagnose and shrink failures that have one signature."""
    trials = sorted(trials, key=lambda trial: size(trial.problem))
    evidence = _evidence(runner, trials) if trials[0].kind == "wrong" else []
    suspects = _suspects(evidence)
    tested = {cause.id for cause in suspects if cause.tested}

    smallest = _smallest(runner, scope, trials, evidence, tested)
    final = runner.run_afresh(smallest.problem)
    if final.signature != smallest.signature:
        note = (
            "It did not fail in this way when the case was run again. The fault depends on "
            "chance, on timing or on the problems before it."
        )
        final = replace(trials[0], report=trials[0].report.adding(notes=[note]))
        return Failure.of(final, len(trials))

    causes = leading(list(runner.causes(final, {cause.id for cause in suspects}).values()))
    others = [fits for trial, fits in evidence if trial.problem is not final.problem]
    agreeing = sum(all(cause.id in fits for cause in causes) for fits in others)
    final = replace(final, report=final.report.adding(causes=causes))
    return Failure.of(final, len(trials), agreeing if causes else 0, len(others))


def _evidence(runner: Runner, trials: Sequence[Trial]) -> Evidence:
    """The causes that fit each of some failing cases, from the smallest to the largest."""
    last, evidence = len(trials) - 1, []
    deadline = time.monotonic() + DIAGNOSIS_SECONDS
    with progress("diagnosing", "cases", min(WITNESSES, len(trials))) as tick:
        for index in sorted({round(last * k / (WITNESSES - 1)) for k in range(WITNESSES)}):
            trial = runner.run(trials[index].problem)
            if trial.kind == "wrong":
                evidence.append((trial, runner.causes(trial)))
            if time.monotonic() > deadline:
                break
            tick("")
    return evidence


def _suspects(evidence: Evidence) -> Sequence[Cause]:
    """The causes that fit the most cases. A tested one that fits half beats any symptom."""
    causes = {id: cause for _, fits in reversed(evidence) for id, cause in fits.items()}
    votes = Counter(id for _, fits in evidence for id in fits)
    strong = [id for id in votes if causes[id].tested and 2 * votes[id] >= len(evidence)]
    pool = strong or [id for id in votes if not causes[id].tested]
    most = max((votes[id] for id in pool), default=0)
    return leading([causes[id] for id in pool if votes[id] == most])


def _smallest(
    runner: Runner, scope: Scope, trials: Sequence[Trial], evidence: Evidence, causes: set[str]
) -> Trial:
    """The simplest failure found that has the same signature, and that the causes still fit."""
    starts = [trial for trial, fits in evidence if causes <= fits.keys()] if causes else trials
    best = (starts or trials)[0]
    deadline = time.monotonic() + SHRINK_SECONDS

    def fails(problem: Problem) -> bool:
        nonlocal best
        if time.monotonic() > deadline:
            raise _OutOfTime
        tick(f"{best.problem.n} rows")
        if not scope.admits(problem):
            return False
        trial = runner.run(problem, impatient=True)
        if trial.signature != best.signature:
            return False
        if causes and runner.causes(trial, causes).keys() != causes:
            return False
        best = min(best, trial, key=lambda trial: size(trial.problem))
        return True

    with progress("shrinking", "cases") as tick:
        try:
            for start in starts[:STARTS]:
                shrink(start.problem, fails, linear="linear" in scope.kernels)
                if best.problem.n <= SMALL_ENOUGH or best.kind == "hang":
                    break
        except _OutOfTime:
            pass
    return best
