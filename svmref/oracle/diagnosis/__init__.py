"""Why does an answer fail? Try each known mistake, and name those under which it passes.

A `Mistake` has a test, which proposes `Hypothesis`es about a failed assessment. One that holds
makes a `Suspect`, and the `leading` suspects give the report its `Cause`s.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from svmref.oracle.audit.assessment import Assessment
from svmref.oracle.audit.coefficients import kkt_findings
from svmref.oracle.diagnosis import (  # noqa: F401 (each enters its mistakes in MISTAKES)
    bias,
    conventions,
    data,
    kernel,
    objective,
    solver,
    steps,
    votes,
)
from svmref.oracle.diagnosis.hypothesis import (
    MISTAKES,
    SEARCHED_ROWS,
    Hypothesis,
    Mistake,
    Rank,
    steps_of,
)
from svmref.oracle.report import Cause, Report
from svmref.problems import Multiclass, Problem
from svmref.sklearn_terms import scale_gamma

#: The id of every cause.
CAUSES = tuple(dict.fromkeys(mistake.id for mistake in MISTAKES))
#: Where rounding is as large as the error, anything else may fit by chance, so it is always shown.
ROUNDING_CAUSES = ("float32", "cancellation")
#: The mistakes that are looked for on top of another.
C_MISTAKES = [
    Mistake("mean-loss", objective.mean_loss, on=Problem),
    Mistake("other-C", objective.likely_C, Rank.FITTED, on=Problem, about="C"),
]
BIAS_MISTAKES = [mistake for mistake in MISTAKES if mistake.about == "bias"]
#: From this many rows on, a mistake without a free parameter seldom fits by chance.
TELLING_ROWS = 10
#: The most failing machines of a `Multiclass` that are diagnosed.
DIAGNOSED_MACHINES = 3


@dataclass(frozen=True)
class Suspect:
    """A mistake that fits an answer. Two are equal if they name the same fault.

    Attributes:
        mistake: The mistake.
        form: Which form of it.
        second: Another mistake, without which this one does not explain the answer.
        cause: What the report says.
    """

    mistake: Mistake
    form: str
    second: Mistake | None
    cause: Cause = field(compare=False)

    @property
    def ids(self) -> set[str]:
        return {self.cause.id, self.cause.also} - {""}

    @property
    def fitted(self) -> bool:
        """Whether a parameter was fitted to the answer."""
        return (self.second or self.mistake).rank in (Rank.FITTED, Rank.COMBINED)

    @property
    def rank(self) -> tuple[Rank, int]:
        """The lower, the more it says."""
        if self.second:
            return Rank.COMBINED, self.mistake.rank + self.second.rank
        return self.mistake.rank, 0

    def relations(self, problem: Problem) -> list[str]:
        """The ways in which a fitted parameter may follow from the problem, the plainest first.

        On one problem, C = 2 in place of 1 may be twice the stated C, n times it, or a constant.
        Over many, only one relation holds.
        """
        stated = vars(problem.kernel) | problem.scalars
        x, value = stated.get((self.second or self.mistake).about or ""), self.cause.value
        if not self.fitted or x is None or value is None:
            return []
        ratio = float(f"{value / x:.2g}") if x else 0
        values = {
            "half the stated value": x / 2,
            "twice the stated value": 2 * x,
            "n times the stated value": x * problem.n,
            "the reciprocal of the stated value": 1 / (x or np.nan),
            "the stated value over the mean weight": x / problem.weights.mean(),
            "1/features, LIBSVM's default": 1 / problem.X.shape[1],
            "1/(features·variance), scikit-learn's default": scale_gamma(problem.X, None),
            f"{value:.3g} whatever is stated": value,
            f"{ratio:g} times the stated value": value,
        }
        return [words for words, other in values.items() if abs(other - value) <= 0.01 * value]


def diagnose(failed: Assessment) -> Report:
    """The causes of a failed assessment, as a report to add to its own."""
    suspects = [s for s in suspects_of(failed) if s.mistake.least_cases == 1]
    explained = any(s.cause.tested and s.rank[0] < Rank.COMBINED for s in suspects)
    if not explained and not (failed.residuals and failed.broken <= {"bias"}):
        # On a few rows, some mistake is sure to fit if any bias at all may go with it.
        unknown_bias = {"bias-formula"} if failed.problem.n < TELLING_ROWS else set()
        suspects += suspects_of(failed, set(CAUSES) - unknown_bias, in_pairs=True)
    causes = tuple(suspect.cause for suspect in leading(suspects))
    if failed.answer.steps is not None and steps_of(failed) is None:
        note = "The steps are all the same, and were not read. Append a copy of α after each."
        return Report(causes=causes, notes=(note,))
    if causes or failed.answer.coef is not None or failed.problem.n <= SEARCHED_ROWS:
        return Report(causes=causes)
    note = (
        f"Without coefficients, not every cause is tried beyond {SEARCHED_ROWS:,} rows. "
        "Give coef and bias, or audit a fit on fewer rows."
    )
    return Report(notes=(note,))


def causes_that_fit(failed: Assessment, among: Collection[str] = CAUSES) -> list[Cause]:
    """Every cause with these ids that fits, even where a more specific one does too."""
    suspects = suspects_of(failed, among) or suspects_of(failed, among, in_pairs=True)
    return [suspect.cause for suspect in suspects]


@np.errstate(all="ignore")
def suspects_of(
    failed: Assessment, among: Collection[str] = CAUSES, in_pairs: bool = False
) -> list[Suspect]:
    """The mistakes with these ids that fit a failed assessment: each alone, or else in pairs."""
    if not among or not failed.report.findings:
        return []
    failed = _stricter(failed)
    machines = [m for m, machine in enumerate(failed.machines) if machine.report.findings]
    mistakes = [m for m in MISTAKES if m.id in among and (m.on is Multiclass or not machines)]
    found = list(_in_pairs(failed, mistakes, among) if in_pairs else _alone(failed, mistakes))
    # A multiclass model's machines are diagnosed one by one, and most of them must agree.
    machines = machines[:DIAGNOSED_MACHINES]
    counts = Counter(
        _with_machine_name(suspect, failed.problem, m)
        for m in machines
        for suspect in suspects_of(failed.machines[m], among, in_pairs)
    )
    found += [suspect for suspect, count in counts.items() if 2 * count > len(machines)]
    return list(dict.fromkeys(found))


def leading(suspects: Iterable[Suspect]) -> list[Suspect]:
    """Those worth showing: the ones of the best rank, each cause in one form, and any rounding."""
    suspects = sorted(suspects, key=lambda s: not s.cause.tested)
    rounding = [s for s in suspects if s.cause.id in ROUNDING_CAUSES and not s.cause.tested]
    best = min((s.rank for s in suspects if s not in rounding), default=None)
    shown: dict[tuple[str, str], Suspect] = {}
    for suspect in suspects:
        if suspect.rank == best or suspect in rounding:
            shown.setdefault((suspect.cause.id, suspect.cause.also), suspect)
    return list(shown.values())


def _alone(failed: Assessment, mistakes: list[Mistake]) -> Iterator[Suspect]:
    for mistake in mistakes:
        for h in mistake.hypotheses(failed):
            if _holds(h, failed):
                cause = Cause(mistake.id, h.message, h.value, h.tested)
                yield Suspect(mistake, h.form, None, cause)
                if not h.form:
                    break


def _in_pairs(
    failed: Assessment, mistakes: list[Mistake], among: Collection[str]
) -> Iterator[Suspect]:
    """Allow for one mistake, and explain what is left by a wrong C or a wrong bias."""
    cheap = failed.residuals is not None and failed.problem.n <= kernel.SCREENED_ROWS
    for first in mistakes:
        if first.rank != Rank.NAMED or not (cheap or first.about in ("objective", "C")):
            continue
        seconds = [] if first.about == "C" else C_MISTAKES
        seconds = seconds + (BIAS_MISTAKES if failed.broken != {"bias"} else [])
        seconds = [second for second in seconds if second.id in among and second.id != first.id]
        for h in first.hypotheses(failed) if seconds else ():
            for rest in _alone(h.changed, seconds) if h.changed and _still_wrong(h.changed) else ():
                message = f"There are two mistakes. {h.message} {rest.cause.message}"
                cause = Cause(first.id, message, rest.cause.value or h.value, also=rest.cause.id)
                yield Suspect(first, h.form, rest.mistake, cause)


def _with_machine_name(suspect: Suspect, problem: Problem, m: int) -> Suspect:
    """The machine of a pair of classes has only their rows, so its message says which it is."""
    if not (isinstance(problem, Multiclass) and problem.by_votes):
        return suspect
    message = f"[{problem.machine_names[m]}] {suspect.cause.message}"
    return replace(suspect, cause=replace(suspect.cause, message=message))


def _still_wrong(changed: Assessment) -> bool:
    """Whether a fault is left. Under a tiny C any coefficients give f but for a constant."""
    if changed.broken == {"bias"} and changed.residuals:
        return all(f.id == "bias" for f in kkt_findings(changed.residuals))
    return not changed.model_is_right


def _stricter(failed: Assessment) -> Assessment:
    """A near miss can be mended by chance, so a cause must cut the error to a quarter at least."""
    ratio = max((f.ratio for f in failed.report.findings if f.ratio), default=4)
    return replace(failed, tol=failed.tol * min(1, ratio / 4), quick=True)


def _holds(hypothesis: Hypothesis, failed: Assessment) -> bool:
    """The predictions may follow either model, as a program can export what it does not use."""
    changed = hypothesis.changed
    if changed is None:
        return True
    if changed.answer.findings or not changed.model_is_right:
        return False
    if changed.answer.only_labels:
        # Any labels agree with an optimum that is zero everywhere.
        return any(optimum.variation > optimum.noise for optimum in changed.optima)
    return not changed.prediction_report.findings or not failed.prediction_report.findings
