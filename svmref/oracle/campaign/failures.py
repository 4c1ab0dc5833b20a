"""From a campaign's trials to its failures: group them, explain each group, and shrink it."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from svmref.formats.json_text import choice
from svmref.oracle.audit.approximate import INEXACT_CAUSES, explain_shares, judge_shares
from svmref.oracle.audit.assessment import assess
from svmref.oracle.campaign.explain import Explanation, explain
from svmref.oracle.campaign.generate import LARGE, OFFERED
from svmref.oracle.campaign.outcome import Failure
from svmref.oracle.campaign.scope import Names, Scope
from svmref.oracle.campaign.shrinking import shrink, size
from svmref.oracle.campaign.text import KINDS_OF_FAILURE
from svmref.oracle.campaign.trial import AFTER_HANG_SECONDS, SHRINKING_RUN_SECONDS, Subject, Trial
from svmref.oracle.candidate import Candidate
from svmref.oracle.diagnosis.causes import CAUSES, causes_that_fit, diagnose
from svmref.oracle.diagnosis.hypothesis import as_options
from svmref.problems import Problem
from svmref.progress import progress

#: The most kinds of failure that are shrunk and shown.
MAX_FAILURES = 4
#: Shrinking starts from this many of the smallest cases, until one gets down to a few rows.
STARTS, SMALL_ENOUGH = 4, 3
#: The seconds after which shrinking settles for the case that it has.
SHRINK_SECONDS = 8.0
#: How often a program whose answers vary is run on a case before the case is given up.
TRIES = 6

NOT_REPEATED = (
    "It did not fail in this way when started afresh on this case. The fault depends on chance, "
    "on timing or on the problems before it."
)
STUCK = "The call cannot be stopped, so the campaign ended. With isolate=True it can go on."
ONLY_LINEAR = f"If the program is linear only, say so with {as_options(kernels='linear')}."
ONLY_LARGE = f"If it is for small problems only, say {as_options(max_rows=60, max_features=8)}."


def accepted_names(accept: Names) -> frozenset[str]:
    """The causes and kinds of failure that are named in a list, or in a text with commas."""
    names = ",".join([accept] if isinstance(accept, str) else accept).replace(",", " ").split()
    known = {
        name.lower(): name
        for name in sorted({*CAUSES, *INEXACT_CAUSES, *KINDS_OF_FAILURE} - {"wrong"})
    }
    return frozenset(known[choice(name, "the accepted cause", known)] for name in names)


def accepting(trial: Trial, accept: frozenset[str]) -> Trial:
    """The trial, marked if one of the accepted causes explains its failure."""
    if trial.kind in accept:
        return replace(trial, accepted=trial.kind)
    if accept and trial.kind == "wrong" and trial.assessment and not trial.share:
        for cause in causes_that_fit(trial.assessment, among=accept):
            if cause.also in ("", *accept):
                return replace(trial, accepted=cause.id)
    return trial


def failure_of(trial: Trial) -> Failure:
    """The failure that one given problem shows."""
    if trial.share:
        return Failure.of(trial.adding(causes=explain_shares([trial.share])), 1)
    if trial.assessment:
        trial = replace(trial, report=trial.report + diagnose(trial.assessment))
    return Failure.of(trial, 1)


def failures_of(
    subject: Subject, scope: Scope, trials: list[Trial], accept: frozenset[str]
) -> tuple[list[Trial], tuple[Failure, ...]]:
    """The trials with their final verdicts, and each way of failing. Wrong answers come first."""
    if (out_of_step := subject.finish(trials[0])) is not None:
        return trials, (Failure.of(out_of_step, len(trials)),)
    trials, inexact = _judged_together(trials, accept)
    groups = defaultdict(list)
    for trial in trials:
        if trial.kind and not trial.accepted and not trial.share:
            groups[trial.signature].append(trial)
    ordered = sorted(groups.values(), key=lambda group: group[0].kind != "wrong")
    shrunk = (_explained(subject, scope, group, trials) for group in ordered[:MAX_FAILURES])
    return trials, (*inexact, *shrunk)


def _judged_together(
    trials: list[Trial], accept: frozenset[str]
) -> tuple[list[Trial], list[Failure]]:
    """An inexact solver's shares pass or fail as a whole, as any one of them may be bad luck."""
    shares = [trial.share for trial in trials if trial.share]
    if not shares:
        return trials, []
    whole, reports = judge_shares(shares)
    accepted = next((c.id for c in whole.causes if c.id in accept and c.also in ("", *accept)), "")
    verdicts = dict(zip(shares, reports, strict=True))
    trials = [replace(t, report=verdicts[t.share]) if t.share else t for t in trials]
    trials = [replace(t, accepted=accepted) if t.share and t.kind else t for t in trials]
    if whole or accepted:
        return trials, []
    failed = [trial for trial in trials if trial.share and trial.kind]
    example = min(failed, key=lambda trial: size(trial.problem))
    failure = Failure.of(replace(example, report=whole + example.report), len(failed))
    return trials, [replace(failure, certain=[cause.tested for cause in whole.causes] == [True])]


def _explained(
    subject: Subject, scope: Scope, failed: Sequence[Trial], trials: Sequence[Trial]
) -> Failure:
    """The failure that trials of one signature show, on its smallest case and with its cause."""
    if subject.program.is_stuck() and failed[0].kind == "hang":
        return Failure.of(failed[0].adding(notes=[STUCK]), len(failed))

    def rerun(trial: Trial, seed: int = 0) -> Trial:
        short_limit = AFTER_HANG_SECONDS if trial.kind == "hang" else None
        again = subject.run(trial.problem, trial.after, short_limit, seed)
        return replace(again, purpose=trial.purpose)

    explanation = explain(failed, trials, rerun)
    notes = [*explanation.notes, *_notes_on_scope(failed, trials)]
    smallest = _smallest(subject, scope, explanation)
    subject.program.close()
    tries = TRIES**2 if explanation.varies else 1
    if final := _failing(subject, explanation, smallest.problem, smallest.after, tries):
        final = replace(final, output=subject.program.output())
    else:
        # Under the short limit, a shrunk hang may be merely slow. The first one was not.
        final = explanation.starts[0]
        notes += [] if final.kind == "hang" else [NOT_REPEATED]
    return replace(
        Failure.of(final.adding(causes=explanation.causes(final), notes=notes), len(failed)),
        certain=explanation.certain,
        agreeing=explanation.agreeing,
        others=explanation.tried,
        evidence=explanation.evidence,
    )


def _notes_on_scope(failed: Sequence[Trial], trials: Sequence[Trial]) -> list[str]:
    """Remarks on failures that come only from problems which the program may not be meant for."""
    purposes = list(dict.fromkeys(trial.purpose for trial in failed))
    if all(purpose in OFFERED for purpose in purposes):
        offers = " or ".join(purpose.value for purpose in purposes)
        return [f"It fails only with {offers}. If that is not supported, `fit` should raise."]
    if not failed[0].fault:
        return []
    if all(purpose in LARGE for purpose in purposes):
        return [ONLY_LARGE]
    curved = sum(not trial.problem.kernel.linear for trial in trials)
    all_curved = not any(trial.problem.kernel.linear for trial in failed)
    return [ONLY_LINEAR] if all_curved and len(failed) == curved < len(trials) else []


def _smallest(subject: Subject, scope: Scope, explanation: Explanation) -> Trial:
    """The simplest failure found that has this explanation."""
    starts = list(explanation.starts)
    second_calls = [trial for trial in starts if trial.after]
    first_calls = [trial for trial in starts if not trial.after]
    starts = max(first_calls, second_calls, key=len)[:STARTS]
    found, deadline = [starts[0]], time.monotonic() + SHRINK_SECONDS
    short_limit = AFTER_HANG_SECONDS if starts[0].kind == "hang" else SHRINKING_RUN_SECONDS
    tries = TRIES if explanation.varies else 1
    # On a tiny case, wrong multipliers can give the right f, which would hide what is at stake.
    keep_f_wrong = not explanation.certain and _has_wrong_function(starts[0])

    def fails(problem: Problem) -> bool:
        if time.monotonic() > deadline or subject.program.is_stuck():
            raise TimeoutError
        tick(f"{found[-1].problem.n} rows")
        trial = scope.admits(problem) and _failing(
            subject, explanation, problem, start.after, tries, short_limit
        )
        if not trial or (keep_f_wrong and not _has_wrong_function(trial)):
            return False
        found.append(trial)
        return True

    with progress("shrinking", "cases") as tick, suppress(TimeoutError):
        for start in starts:
            least = shrink(start.problem, fails, linear="linear" in scope.kernels)
            if least.n <= SMALL_ENOUGH or start.kind == "hang":
                break
    return min(found, key=lambda trial: size(trial.problem))


def _has_wrong_function(trial: Trial) -> bool:
    """Whether the answer has coefficients and a bias, and their f would fail by itself."""
    found = trial.assessment
    if not found or found.answer.coef is None or found.answer.bias is None:
        return False
    function = Candidate(decision_function=found.f)
    return bool(assess(trial.problem, function, found.tol, quick=True).report.findings)


def _failing(
    subject: Subject,
    explanation: Explanation,
    problem: Problem,
    after: Problem | None,
    tries: int,
    short_limit: float | None = None,
) -> Trial | None:
    """A trial of this problem that fails as explained. A hang ends the tries, as it is costly."""
    for _ in range(tries):
        trial = subject.run(problem, after, short_limit)
        if trial.signature == explanation.starts[0].signature and explanation.shown_by(trial):
            return trial
        if trial.kind == "hang":
            break
    return None
