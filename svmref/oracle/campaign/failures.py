"""From a campaign's trials to its failures: group them, explain each group, and shrink it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from svmref.formats.json_text import choice
from svmref.oracle.audit.approximate import judge_shares
from svmref.oracle.audit.assessment import assess
from svmref.oracle.campaign.explain import (
    RULES,
    Explanation,
    explain,
    first_rule,
    in_common,
    next_to_try,
    on_scope,
)
from svmref.oracle.campaign.outcome import Failure
from svmref.oracle.campaign.scope import Names, Scope
from svmref.oracle.campaign.shrinking import size, smallest
from svmref.oracle.campaign.text import KINDS_OF_FAILURE
from svmref.oracle.campaign.trial import AFTER_HANG_SECONDS, Subject, Trial
from svmref.oracle.candidate import Candidate
from svmref.oracle.diagnosis import CAUSES, causes_that_fit, diagnose
from svmref.oracle.diagnosis.hypothesis import Rank
from svmref.oracle.diagnosis.inexact import INEXACT_CAUSES, explain_shares
from svmref.oracle.report import Cause

#: The most kinds of failure that are shrunk and shown.
MAX_FAILURES = 4
#: How often a program whose answers vary is run on a case before the case is given up.
TRIES = 6

#: What an answer depends on, besides its problem.
Dependence = Literal["earlier call", "chance", "seed", None]
SECOND_CALL = Cause(
    "second-call",
    "The answer depends on the call before: the same problem passes when it is posed by itself. "
    "Something is kept between calls, such as multipliers, a bias or kernel values. Make it all "
    "afresh in each call.",
)
NOTES: dict[Dependence, str] = {
    "chance": "Its answers to one problem differ between runs, so the test may take several to "
    "fail.",
    "seed": "Its answers to one problem differ with the seed of the random numbers. A solver that "
    "draws one partner j at random can miss the pair that is left: try every partner before "
    "stopping.",
}
NOT_REPEATED = (
    "It did not fail in this way when started afresh on this case. The fault depends on chance, "
    "on timing or on the problems before it."
)
STUCK = "The call cannot be stopped, so the campaign ended. With isolate=True it can go on."


def accepted_names(accept: Names) -> frozenset[str]:
    """The causes and kinds of failure that are named in a list, or in a text with commas."""
    names = ",".join([accept] if isinstance(accept, str) else accept).replace(",", " ").split()
    ids = {*CAUSES, *INEXACT_CAUSES, SECOND_CALL.id, *KINDS_OF_FAILURE} - {"wrong"}
    known = {name.lower(): name for name in sorted(ids)}
    return frozenset(known[choice(name, "the accepted cause", known)] for name in names)


def accepted_cause(
    subject: Subject, trial: Trial, earlier: Sequence[Trial], accept: frozenset[str]
) -> str:
    """The accepted cause that explains a trial's failure, if any does, given the trials before."""
    if trial.kind in accept:
        return trial.kind
    if accept and trial.kind == "wrong" and trial.assessment and not trial.share:
        for cause in causes_that_fit(trial.assessment, among=accept):
            if cause.also in ("", *accept):
                return cause.id
    if SECOND_CALL.id in accept and trial.kind not in (None, "hang") and not trial.share:
        alone = _dependence(subject, trial, earlier, bool(trial.after))
        # A fault that comes by chance may pass alone too, but it does not come back on cue.
        replay = [*earlier[-1:], trial]
        if alone == "earlier call" and [subject.run(t) for t in replay][-1].report == trial.report:
            return SECOND_CALL.id
    return ""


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
    if whole.findings:
        whole = replace(whole, causes=explain_shares(shares))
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

    by_size = sorted(failed, key=lambda trial: size(trial.problem))
    found, dependence, notes = explain(by_size), None, list[str]()
    if not found.certain or all(trial.after for trial in failed):
        middle = by_size[len(failed) // 2]
        dependence = _dependence(subject, middle, trials, all(trial.after for trial in failed))
        if dependence == "earlier call":
            found = Explanation(by_size)
        else:
            found, notes = _most_basic(found, by_size)
            notes += [NOTES[dependence]] if dependence else []
            if not found.certain:
                notes += [*in_common(by_size, trials), *next_to_try(by_size, trials, found)]
    notes += on_scope(failed, trials)

    final = _shrunk(subject, scope, found, TRIES if dependence == "chance" else 1)
    if final is None:
        # Under the short limit, a shrunk hang may be merely slow. The first one was not.
        final = found.cases[0]
        notes += [] if final.kind == "hang" else [NOT_REPEATED]
    causes = (SECOND_CALL,) if dependence == "earlier call" else found.causes(final)
    return replace(
        Failure.of(final.adding(causes=causes, notes=notes), len(failed)),
        certain=found.certain,
        agreeing=found.agreeing,
        others=found.tried,
        evidence=found.evidence,
    )


def _dependence(
    subject: Subject, trial: Trial, trials: Sequence[Trial], same_rows: bool
) -> Dependence:
    """Pose a failed problem by itself. `same_rows` says that it failed only as a second call."""
    if same_rows:
        # In reverse order the rows are new to the program, and the problem is the same.
        reverse = trial.problem.subset(np.arange(trial.problem.n)[::-1])
        short_limit = AFTER_HANG_SECONDS if trial.kind == "hang" else None
        if not subject.run(Trial(reverse), short_limit).kind:
            return "earlier call"
    if trial.fault:
        return None
    others = [t for t in trials if not t.fault and t.problem.n != trial.problem.n][:1]

    def afresh(seed: int = 0) -> Trial:
        for other in others:  # A problem of another size displaces whatever was kept.
            subject.run(Trial(other.problem))
        return subject.run(Trial(trial.problem), seed=seed)

    alone = afresh()
    if afresh().report != alone.report:
        return "chance"
    if not alone.kind:
        return "earlier call"
    return "seed" if afresh(seed=1).report != alone.report else None


def _most_basic(found: Explanation, failed: Sequence[Trial]) -> tuple[Explanation, list[str]]:
    """If no one mistake explains failures of several rules, explain those of the most basic."""
    rules = Counter(sorted(map(first_rule, failed), key=RULES.index))
    if len(rules) == 1 or any(fit.rank[0] <= Rank.TRACED for fit in found.suspects):
        return found, []
    counts = ", ".join(f"{rule} {count}" for rule, count in rules.items())
    note = f"Failures by the first rule that they break: {counts}. Mend this one, and rerun."
    return explain([trial for trial in failed if first_rule(trial) == next(iter(rules))]), [note]


def _shrunk(subject: Subject, scope: Scope, found: Explanation, tries: int) -> Trial | None:
    """The simplest failure with this explanation, if a fresh start of the program repeats it."""
    # On a tiny case, wrong multipliers can give the right f, which would hide what is at stake.
    keep_f_wrong = not found.certain and _has_wrong_function(found.cases[0])

    def failing(trial: Trial, short_limit: float | None, tries: int) -> Trial | None:
        for _ in range(tries):
            again = subject.run(trial, short_limit)
            if again.signature == found.cases[0].signature and found.shown_by(again):
                return again
            if again.kind == "hang":  # It is costly to repeat.
                break
        return None

    def retry(trial: Trial, short_limit: float) -> Trial | None:
        again = failing(trial, short_limit, tries)
        return again if again and (not keep_f_wrong or _has_wrong_function(again)) else None

    least = smallest(subject, scope, found.cases, retry)
    subject.program.close()
    final = failing(least, None, tries**2)
    return final and replace(final, output=subject.program.output())


def _has_wrong_function(trial: Trial) -> bool:
    """Whether the answer has coefficients and a bias, and their f would fail by itself."""
    found = trial.assessment
    if not found or found.answer.coef is None or found.answer.bias is None:
        return False
    function = Candidate(decision_function=found.f)
    return bool(assess(trial.problem, function, found.tol, quick=True).report.findings)
