"""Judge an inexact solver, such as SGD, by the share of the objective that it misses.

With P the primal objective of its answer, P* the optimum and P₀ that of the best constant model,

    missed share = (P − P*) / (P₀ − P*)

A right solver's share falls as it takes more steps. One that minimises another objective keeps a
share under the stated one, and has a far smaller one under its own. Such solvers are mostly
written with λ = 1/(Cn): they minimise ½λ‖w‖² + the mean loss, which is the primal times λ.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from svmref.errors import SvmrefError
from svmref.joint import row_losses
from svmref.kernels import Linear
from svmref.numerics.arrays import Array, dense, spaced
from svmref.oracle.audit.assessment import Assessment, assess
from svmref.oracle.candidate import Candidate
from svmref.oracle.report import Cause, Finding, Report, as_arguments
from svmref.problems import Multiclass, Problem, TwoClasses
from svmref.solvers import solve

#: The most that the median share of a campaign may be, and the most for nine problems in ten, or
#: for a single one. docs/reference/campaigns.md has the solvers from which these were set.
MEDIAN_LIMIT, TAIL_LIMIT = 0.0075, 0.05
#: Another objective explains the answers if their shares under it are this many times smaller.
#: One whose shares are within the second factor of the best one's is named as well.
FAR_BETTER, ABOUT_AS_GOOD = 5, 2
#: Other objectives are tried on this many problems.
SAMPLE_SIZE = 15
#: The causes that only inexact solvers have. They share the rest with `diagnosis`.
INEXACT_CAUSES = ("partial-decay", "no-step", "perceptron", "diverges", "inexact")


@dataclass(frozen=True, eq=False)
class Share:
    """An answer, as far as any objective can see it, and its missed share as `value`.

    Attributes:
        f: Its decision values, machines × rows.
        squared_norm: ‖w‖², summed over the machines.
        bias: Each machine's b.
    """

    problem: Problem
    f: Array
    squared_norm: float
    bias: Array

    @cached_property
    def value(self) -> float:
        """(P − P*) / (P₀ − P*)."""
        optimum, constant = self.references
        # Where a constant model is optimal, or nearly, only rounding would be left to divide by.
        return max(self.objective - optimum, 0) / max(constant - optimum, 1e-6 * constant, 1e-300)

    @cached_property
    def references(self) -> tuple[float, float]:
        """P* and P₀."""
        return reference_values(self.problem)

    @property
    def objective(self) -> float:
        """P = ½‖w‖² + ½βb² + C Σ v·loss."""
        problem, squared_bias = self.problem, float(self.bias @ self.bias)
        penalty = problem.bias_penalty * squared_bias if squared_bias else 0.0
        return (self.squared_norm + penalty) / 2 + total_loss(problem, self.f)

    def under(self, changes: Sequence[Change]) -> float:
        """The share of the same answer, had the problem stated another objective."""
        settings = {change.parameter: change.value(self) for change in changes}
        try:
            return replace(self, problem=replace(self.problem, **settings)).value
        except SvmrefError:
            return math.inf


def total_loss(problem: Problem, f: Array) -> float:
    """C Σ v·loss over all machines, given f as machines × rows."""
    if isinstance(problem, Multiclass) and problem.joint:
        return float(problem.C * problem.weights @ row_losses(problem, f))
    pairs = zip(problem.machines(), f, strict=True)
    return sum(machine.total_loss(values[rows]) for (rows, machine), values in pairs)


def reference_values(problem: Problem) -> tuple[float, float]:
    """P*, and P₀, which is the optimum once the rows have no features."""
    featureless = replace(problem, X=np.zeros((problem.n, 1)), kernel=Linear())
    return float(solve(problem).certificate.primal), float(solve(featureless).certificate.primal)


def audit_approximate(problem: Problem, candidate: Candidate) -> Report:
    """Judge one answer by its missed share and, if that is too large, look for the cause."""
    report, share = judge_share(assess(problem, candidate, quick=True))
    return report.adding(causes=explain_shares([share])) if share and not report else report


def judge_share(assessment: Assessment) -> tuple[Report, Share | None]:
    """The verdict on one answer, and its share unless something else is wrong with it."""
    unusable = [f for f in assessment.model.findings if f.id in ("not-finite", "support")]
    if findings := (*assessment.answer.findings, *unusable, *assessment.predictions.findings):
        return Report(findings), None
    if (share := _share_of(assessment)) is None:
        doubt = "The objective needs w or the coefficients, with the bias; or a linear function."
        return Report(doubts=(doubt,)), None
    return _report(share, TAIL_LIMIT), share


def _share_of(assessment: Assessment) -> Share | None:
    problem, answer = assessment.problem, assessment.answer
    if not answer.has_formula:
        shown = next((o for o in answer.outputs if o.labels is None), None)
        if shown is None or not problem.kernel.linear:
            return None
        Z = np.c_[dense(shown.Z), np.ones(shown.Z.shape[0])]
        plane = np.linalg.lstsq(Z, shown.values)[0]
        if not np.allclose(Z @ plane, shown.values, atol=1e-3 * np.abs(shown.values).max()):
            return None
        answer = replace(answer, w=plane[:-1].T, bias=plane[-1] * (problem.bias_penalty < math.inf))
    if answer.bias is None and problem.bias_penalty < math.inf:
        return None
    f = np.atleast_2d(answer.decision_values(problem, problem.X).T).astype(float)
    bias = np.zeros(len(f)) if answer.bias is None else np.atleast_1d(answer.bias).astype(float)
    if answer.coef is None:
        return Share(problem, f, float(np.linalg.norm(np.asarray(answer.w, float)) ** 2), bias)
    return Share(problem, f, float(np.sum(answer.coef * (f - bias[:, None]))), bias)


def _report(share: Share, limit: float) -> Report:
    (optimum, constant), scale = share.references, lambda_of(share.problem)
    message = (
        f"On this problem λ = 1/(Cn) = {scale:.3g}, and ½λ‖w‖² + the mean loss is "
        f"{scale * share.objective:.5g}. The optimum has {scale * optimum:.5g} and the best "
        f"constant model {scale * constant:.5g}, so the missed share is {percent(share.value)}."
    )
    if share.objective == math.inf:
        message = "The answer has a bias, but bias_penalty=inf states a machine without one."
    if share.value <= limit:
        return Report(confirmed=(message,), notes=("Only the objective was judged.",))
    return Report((Finding("objective", message, "gap-bounds-error", share.value, limit),))


def typical_shares(shares: Sequence[Share]) -> tuple[float, float]:
    """The `median_and_tail` of their values."""
    return median_and_tail([share.value for share in shares])


def median_and_tail(values: Sequence[float] | Array) -> tuple[float, float]:
    """The median and the 90th percentile."""
    median, tail = np.quantile(values, [0.5, 0.9], method="lower")
    return float(median), float(tail)


def within_limits(median: float, tail: float) -> bool:
    """Whether a campaign with these shares passes."""
    return median <= MEDIAN_LIMIT and tail <= TAIL_LIMIT


def judge_shares(shares: Sequence[Share]) -> tuple[Report, list[Report]]:
    """The verdict on a campaign's shares as a whole, with its causes, and then on each."""
    median, tail = typical_shares(shares)
    if within_limits(median, tail):
        return Report(), [_report(share, math.inf) for share in shares]
    message = (
        f"Over {len(shares)} problems, the median missed share is {percent(median)} "
        f"({percent(MEDIAN_LIMIT)} allowed), and the 90th percentile is {percent(tail)} "
        f"({percent(TAIL_LIMIT)} allowed)."
    )
    limit = MEDIAN_LIMIT if median > MEDIAN_LIMIT else TAIL_LIMIT
    whole = Report((Finding("objective", message),), causes=explain_shares(shares))
    return whole, [_report(share, limit) for share in shares]


def percent(share: float) -> str:
    """A share, to two figures."""
    return f"{float(f'{100 * share:.2g}'):g}%" if share >= 1e-6 else "0%"


def lambda_of(problem: Problem) -> float:
    """λ = 1/(Cn), where n counts each row by its weight."""
    return 1 / (problem.scalars["C"] * float(problem.weights.sum()))


class Change(NamedTuple):
    """One way in which a program's objective may differ from the stated one."""

    id: str
    parameter: str
    value: Callable[[Share], Any]
    words: str
    advice: str


def explain_shares(shares: Sequence[Share]) -> tuple[Cause, ...]:
    """The objective that the answers minimise, if it is another; or else what was seen."""
    sample = [shares[i] for i in spaced(len(shares), SAMPLE_SIZE)]
    stated = np.array([share.value for share in sample])

    @cache
    def under(changes: tuple[Change, ...]) -> Array:
        return np.array([share.under(changes) for share in sample])

    def median(changes: tuple[Change, ...]) -> float:
        return median_and_tail(under(changes))[0]

    def fitted(changes: tuple[Change, ...]) -> float:
        return float(np.mean((under(changes) <= MEDIAN_LIMIT) & (stated > 2 * TAIL_LIMIT)))

    problem = shares[0].problem
    singles = [(change,) for change in (*_other_lambdas(problem), *_other_objectives(problem))]
    ranked: list[tuple[Change, ...]] = sorted(singles, key=median)
    if not within_limits(*median_and_tail(under(ranked[0]))):
        pairs = (a + b for a in ranked[:2] for b in singles if a[0].parameter != b[0].parameter)
        pair = min(pairs, key=median)
        ranked = [pair] if FAR_BETTER * median(pair) <= median(ranked[0]) else ranked
    most = min(median_and_tail(stated)[0] / FAR_BETTER, ABOUT_AS_GOOD * median(ranked[0]))
    found = [changes for changes in ranked if median(changes) <= most]
    # Under a much larger λ the bias may hardly have moved, and then only some problems fit.
    if not found and fitted(partly := max(singles, key=fitted)) >= 0.2:
        found = [partly]
    causes = [
        _other_objective(c, median_and_tail(stated)[0], *median_and_tail(under(c))) for c in found
    ]
    return tuple(causes or [_observation(shares)])


def _other_objective(changes: Sequence[Change], stated: float, median: float, tail: float) -> Cause:
    passes = within_limits(median, tail)
    message = (
        f"It {'minimises' if passes else 'comes far nearer to minimising'} another objective, with "
        f"{' and '.join(change.words for change in changes)}. Under that one it misses "
        f"{percent(median)}, in place of {percent(stated)}. "
        + " ".join(change.advice for change in changes)
        + ("" if passes else " It may need more steps too.")
    )
    return Cause(changes[0].id, message, tested=passes, also=changes[1].id if changes[1:] else "")


def _observation(shares: Sequence[Share]) -> Cause:
    """What can be said of answers that minimise no objective that was tried."""
    if not any(share.squared_norm for share in shares):
        message = (
            "It returns w = 0, so no step was taken or kept. A test for y·f < 0, where y·f < 1 is "
            "meant, never fires at the start w = 0, b = 0."
        )
        return Cause("no-step", message, tested=False)
    if shares[0].problem.is_classification and _ignores_margin(shares):
        message = (
            "It gains nothing on a constant model, but comes near the optimum of a perceptron's "
            "margin of 0. Step on every row with y·f < 1, and not only on those with y·f < 0."
        )
        return Cause("perceptron", message, tested=False)
    if 4 * (useless := sum(share.value >= 1 for share in shares)) > len(shares):
        message = (
            f"It does no better than a constant model on {useless} of {len(shares)} problems. A "
            "wrong sign in the labels or in a step does that, and so do too large a step size and "
            "far too few steps."
        )
        return Cause("diverges", message, tested=False)
    message = (
        "No other λ, loss or bias fits far better, so more steps may be all that is needed. Try "
        "ten times as many, with a step size that falls, such as 1/(λt). A right solver's share "
        "then shrinks several times over, and a faulty one's hardly moves."
    )
    return Cause("inexact", message, tested=False)


def _other_lambdas(problem: Problem) -> Iterator[Change]:
    def times(id: str, factor: Callable[[Share], float], words: str, advice: str) -> Change:
        return Change(id, "C", lambda s: s.problem.scalars["C"] / factor(s), words, advice)

    advice = "The regulariser is ½λ‖w‖², with λ = 1/(Cn), and its gradient is λw."
    for k in (2, 0.5, 4, 0.25):
        words = f"{k:g}λ in place of λ, which is {1 / k:g}C in place of C"
        yield times("other-C", partial(lambda k, share: k, k), words, advice)
    advice = "Use λ = 1/(Cn) with the mean loss, or C with the summed loss."
    yield times("mean-loss", lambda s: s.problem.n, "λ = 1/C, which is C/n in place of C", advice)
    yield times("other-C", lambda s: 1 / s.problem.n, "λ/n, which is nC in place of C", advice)
    yield Change("other-C", "C", lambda s: lambda_of(s.problem), "C itself as λ", advice)
    if isinstance(problem, TwoClasses):
        advice = "Shrink w at every step, whatever y·f is."
        words = "w shrunk only at the steps where y·f < 1"
        yield times("partial-decay", lambda s: max(_inside(s), 0.01), words, advice)
        words = "w shrunk only at the steps where y·f ≥ 1"
        yield times("partial-decay", lambda s: max(1 - _inside(s), 0.01), words, advice)


def _inside(share: Share) -> float:
    """The fraction of the rows that lie inside the margin."""
    return float(np.mean(share.problem.targets * share.f < 1))


def _other_objectives(problem: Problem) -> Iterator[Change]:
    def declared(id: str, name: str, value: Any, words: str) -> Change:
        advice = f"If that is meant, say {as_arguments(**{name: value})}."
        return Change(id, name, lambda share: value, words, advice)

    ids = ("loss-not-squared", "squared-hinge", "least-squares")  # In the order of `losses`.
    for id, loss in zip(ids, problem.losses, strict=False):
        if loss != problem.loss:
            yield declared(id, "loss", loss, f"the {loss} loss")
    for id, beta, words in (
        ("bias-free", 0, "a free bias"),
        ("bias-regularised", 1, "a bias that is regularised like w"),
        ("bias-missing", math.inf, "no bias"),
    ):
        if beta != problem.bias_penalty:
            yield declared(id, "bias_penalty", beta, words)


def _ignores_margin(shares: Sequence[Share]) -> bool:
    """Whether the answers nearly minimise ½‖w‖² + C Σ v·max(0, −yf), whose optimum is zero."""

    def share_at_margin_zero(share: Share) -> float:
        # Magnified a thousandfold, f sees the margin of 1 as 0.001.
        P = share.squared_norm / 2 + total_loss(share.problem, 1000 * share.f) / 1000
        return P / (share.references[1] - share.references[0] or math.inf)

    at_zero = median_and_tail([share_at_margin_zero(share) for share in shares])[0]
    return 0 < FAR_BETTER * at_zero <= typical_shares(shares)[0]
