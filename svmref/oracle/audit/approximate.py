"""Judge an inexact solver, such as SGD, by the share of the objective that it misses.

With P the primal objective of its answer, P* the optimum and P₀ that of the best constant model,

    missed share = (P − P*) / (P₀ − P*)

A right solver's share falls as it takes more steps, and a faulty one's does not. Such solvers are
mostly written with λ = 1/(Cn): they minimise ½λ‖w‖² + the mean loss, which is the primal times λ.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmref.joint import row_losses
from svmref.kernels import Linear
from svmref.numerics.arrays import Array, dense
from svmref.oracle.audit.assessment import Assessment
from svmref.oracle.report import Finding, Report
from svmref.problems import Multiclass, Problem
from svmref.solvers import solve

#: The most that the median share of a campaign may be, and the most for nine problems in ten, or
#: for a single one. docs/reference/campaigns.md has the solvers from which these were set.
MEDIAN_LIMIT, TAIL_LIMIT = 0.0075, 0.05


@dataclass(frozen=True, eq=False)
class Share:
    """The missed share of one answer, as `value`, and the parts of the answer that P depends on.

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


def judge_share(assessment: Assessment) -> tuple[Report, Share | None]:
    """The verdict on one answer, and its share unless something else is wrong with it."""
    unusable = [f for f in assessment.model_report.findings if f.id in ("not-finite", "support")]
    if findings := (*assessment.answer.findings, *unusable, *assessment.prediction_report.findings):
        return Report(findings), None
    if (share := _share_of(assessment)) is None:
        doubt = "The objective needs w or the coefficients, with the bias; or a linear function."
        return Report(doubts=(doubt,)), None
    return _report(share, TAIL_LIMIT), share


def _share_of(assessment: Assessment) -> Share | None:
    problem, answer = assessment.problem, assessment.answer
    if not answer.has_coef_or_w:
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
    """The verdict on a campaign's shares as a whole, and then on each."""
    median, tail = typical_shares(shares)
    if within_limits(median, tail):
        return Report(), [_report(share, math.inf) for share in shares]
    message = (
        f"Over {len(shares)} problems, the median missed share is {percent(median)} "
        f"({percent(MEDIAN_LIMIT)} allowed), and the 90th percentile is {percent(tail)} "
        f"({percent(TAIL_LIMIT)} allowed)."
    )
    limit = MEDIAN_LIMIT if median > MEDIAN_LIMIT else TAIL_LIMIT
    return Report((Finding("objective", message),)), [_report(share, limit) for share in shares]


def percent(share: float) -> str:
    """A share, to two figures."""
    return f"{float(f'{100 * share:.2g}'):g}%" if share >= 1e-6 else "0%"


def lambda_of(problem: Problem) -> float:
    """λ = 1/(Cn), where n counts each row by its weight."""
    return 1 / (problem.scalars["C"] * float(problem.weights.sum()))
