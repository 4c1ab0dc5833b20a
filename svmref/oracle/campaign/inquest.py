"""From the trials that failed in one way to their smallest case and their cause."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from svmref.oracle.campaign.drawing import relatives
from svmref.oracle.campaign.laws import Law, law_of
from svmref.oracle.campaign.outcome import Failure
from svmref.oracle.campaign.scope import Scope
from svmref.oracle.campaign.shrinking import shrink, size
from svmref.oracle.campaign.trial import Runner, Trial
from svmref.oracle.diagnosis.table import leading
from svmref.oracle.report import Cause
from svmref.problems import Problem
from svmref.progress import progress

#: A tiny case fits many causes, so each is tried on this many failing cases of all sizes.
WITNESSES = 8
#: A cause that alone fits all of those is tried on this many more.
MORE_WITNESSES = 52
#: A cause is certain only if it alone fits all the other cases tried, and they are this many.
CONFIRMATIONS = 3
#: Shrinking starts from this many of the smallest cases, until one gets down to a few rows.
STARTS, SMALL_ENOUGH = 4, 3
#: How often a program whose answers vary is run on a case before the case is given up.
TRIES = 6
#: The seconds after which diagnosis and shrinking settle for what they have.
DIAGNOSIS_SECONDS, SHRINK_SECONDS = 6.0, 8.0
#: The time limit while a hang is shrunk, and anything else. The result is rerun with the full one.
HANG_HURRY, HURRY = 0.2, 3.0
#: The audit's rules, from the most basic.
RULES = ("support", "box", "balance", "optimality", "bias", "w", "function", "predictions")

VARIES = "Its answers to one problem vary, so the test below may take several runs to fail."
NOT_REPEATED = (
    "It did not fail in this way when started afresh on this case. The fault depends on chance, "
    "on timing or on the problems before it."
)

#: Failed trials, each with the causes that fit it, by id.
Evidence = list[tuple[Trial, dict[str, Cause]]]


class _OutOfTime(Exception):
    """Ends the shrinking."""


def inquest(runner: Runner, scope: Scope, failed: Sequence[Trial]) -> Failure:
    """Diagnose and shrink failures that have one signature."""
    trials = sorted(failed, key=lambda trial: size(trial.problem))
    varies = trials[0].candidate is not None and any(
        runner.run(trial.problem).report != trial.report for trial in trials[-2:]
    )
    search = Search(runner, scope, TRIES if varies else 1)
    trials += search.more(trials[0], WITNESSES - len(trials))
    evidence, notes = search.evidence(trials), [VARIES] * varies
    explained = any(cause.tested for cause in _suspects(evidence))
    if not explained and len(set(map(_rule, trials))) > 1:
        rule, note = _most_basic_rule(trials)
        trials = [trial for trial in trials if _rule(trial) == rule]
        evidence = search.evidence(trials, rule)
        notes.append(note)

    suspects = {cause.id for cause in _suspects(evidence)}
    fitted = [(t, fits) for t, fits in evidence if suspects and suspects <= fits.keys()]
    law = law_of([(t.problem, fits[id]) for t, fits in fitted for id in sorted(suspects)])
    search = replace(search, law=law)
    starts = [trial for trial, fits in fitted if search.lawful(trial, fits)]
    suspects = suspects if starts else set()
    smallest = search.smallest(starts or trials, suspects)
    runner.program.close()
    final = search.like(smallest, smallest.problem, suspects, patient=True)
    if final is None:
        # A hang that was shrunk in a hurry may be merely slow. The first one had the full limit.
        notes = [NOT_REPEATED] * (smallest.kind != "hang")
        return Failure.of(trials[0].adding(notes=notes), len(failed))

    final = replace(final, output=runner.program.output())
    causes = leading(runner.causes(final, suspects).values())
    causes = tuple(law.told(final.problem, cause) for cause in causes) if law else causes
    failure = Failure.of(final.adding(causes=causes, notes=notes), len(failed))
    sole = explained and [cause.tested for cause in causes] == [True]
    if sole and all(suspects <= fits.keys() for _, fits in evidence):
        evidence += _further_evidence(search, trials, evidence, suspects)
    return _weighed(failure, evidence, suspects, sole)


def _most_basic_rule(trials: Sequence[Trial]) -> tuple[str, str]:
    """The rule to mend first, as its fault can cause the others, and a note that says so."""
    rules = Counter(map(_rule, trials))
    order = sorted(rules, key=_depth)
    counts = ", ".join(f"{rule} {rules[rule]}" for rule in order)
    return order[0], f"Cases by the first rule that they break: {counts}. Mend this one, and rerun."


def _further_evidence(
    search: Search, trials: Sequence[Trial], evidence: Evidence, suspects: set[str]
) -> Evidence:
    """Another fault can agree with this one on most cases, so many more must bear it out."""
    heard = [trial.problem for trial, _ in evidence]
    unheard = [trial for trial in trials if trial.problem not in heard]
    return search.evidence(unheard, count=MORE_WITNESSES, among=suspects)


def _weighed(failure: Failure, evidence: Evidence, suspects: set[str], sole: bool) -> Failure:
    """The failure, with how many other cases bear out its causes. A `sole` one may be certain."""
    others = [fits for trial, fits in evidence if trial.problem is not failure.problem]
    agreeing = sum(suspects <= fits.keys() for fits in others) if failure.report.causes else 0
    enough = min(agreeing, failure.cases - 1) >= CONFIRMATIONS
    certain = sole and enough and agreeing == len(others)
    return replace(failure, certain=certain, agreeing=agreeing, others=len(others))


@dataclass(frozen=True)
class Search:
    """Runs the program again, on cases that failed and on variants of them.

    Attributes:
        tries: How often a case is run before it counts as not failing.
        law: The rule that the program's wrong parameter follows, which a shrunk case must show.
    """

    runner: Runner
    scope: Scope
    tries: int
    law: Law | None = None

    def lawful(self, trial: Trial, fits: dict[str, Cause]) -> bool:
        """Whether the causes that fit a trial agree with the law."""
        return self.law is None or all(self.law.holds(trial.problem, c) for c in fits.values())

    def more(self, trial: Trial, wanted: int) -> list[Trial]:
        """Wrong answers to problems like the trial's, for when the campaign found too few."""
        found: list[Trial] = []
        late = _timer(DIAGNOSIS_SECONDS)
        for problem in filter(self.scope.admits, relatives(trial.problem, 2 * WITNESSES)):
            if trial.kind != "wrong" or len(found) >= wanted or late():
                break
            found += [t for t in self._runs(problem, 1, HURRY) if t.kind == "wrong"]
        return found

    def evidence(
        self,
        trials: Sequence[Trial],
        rule: str | None = None,
        count: int = WITNESSES,
        among: set[str] | None = None,
    ) -> Evidence:
        """The causes that fit each of some wrong answers, from the smallest to the largest."""
        wrong, evidence = [trial for trial in trials if trial.kind == "wrong"], []
        spread = {round((len(wrong) - 1) * k / (count - 1)) for k in range(count)}
        with progress("diagnosing", "cases") as tick:
            late = _timer(DIAGNOSIS_SECONDS)
            for index in sorted(spread) if wrong else ():
                for trial in self._runs(wrong[index].problem, self.tries):
                    if trial.kind == "wrong" and rule in (None, _rule(trial)):
                        evidence.append((trial, self.runner.causes(trial, among)))
                        break
                if late():
                    break
                tick("")
        return evidence

    def like(
        self, model: Trial, problem: Problem, causes: set[str], patient: bool = False
    ) -> Trial | None:
        """A failure on the problem that the causes fit or, with none, that is like the model."""
        hurry = HANG_HURRY if model.kind == "hang" else HURRY
        runs = (self.tries**2, None) if patient else (self.tries, hurry)
        for trial in self._runs(problem, *runs):
            if trial.signature != model.signature:
                continue
            fits = self.runner.causes(trial, causes)
            if causes and fits.keys() == causes and self.lawful(trial, fits):
                return trial
            if not causes and _rule(trial) == _rule(model):
                return trial
        return None

    def smallest(self, starts: Sequence[Trial], causes: set[str]) -> Trial:
        """The simplest failure found that is like the first of the starts."""
        found, late = [starts[0]], _timer(SHRINK_SECONDS)

        def fails(problem: Problem) -> bool:
            if late():
                raise _OutOfTime
            tick(f"{found[-1].problem.n} rows")
            trial = self.like(starts[0], problem, causes) if self.scope.admits(problem) else None
            found.extend([trial] if trial else [])
            return trial is not None

        with progress("shrinking", "cases") as tick, suppress(_OutOfTime):
            for start in starts[:STARTS]:
                least = shrink(start.problem, fails, linear="linear" in self.scope.kernels)
                if least.n <= SMALL_ENOUGH or start.kind == "hang":
                    break
        return min(found, key=lambda trial: size(trial.problem))

    def _runs(self, problem: Problem, tries: int, hurry: float | None = None) -> Iterator[Trial]:
        """The trials of one problem. A hang ends them, as it costs the whole time limit."""
        for _ in range(tries):
            yield (trial := self.runner.run(problem, hurry))
            if trial.kind == "hang":
                return


def _timer(seconds: float) -> Callable[[], bool]:
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() > deadline


def _depth(rule: str) -> int:
    return RULES.index(rule) if rule in RULES else len(RULES)


def _rule(trial: Trial) -> str:
    """The most basic rule that a failed trial breaks."""
    return min((finding.id for finding in trial.report.findings), key=_depth)


def _suspects(evidence: Evidence) -> Sequence[Cause]:
    """The causes that fit the most cases. A tested one that fits half beats any symptom."""
    causes = {id: cause for _, fits in reversed(evidence) for id, cause in fits.items()}
    votes = Counter(id for _, fits in evidence for id in fits)
    strong = [id for id in votes if causes[id].tested and 2 * votes[id] >= len(evidence)]
    pool = strong or [id for id in votes if not causes[id].tested]
    most = max((votes[id] for id in pool), default=0)
    return leading(causes[id] for id in pool if votes[id] == most)
