"""What LIBLINEAR, and so LinearSVC and LinearSVR, really minimise."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmref.numerics.arrays import Array, Matrix, is_sparse
from svmref.oracle.adapters.linear_optimum import Loss, minimise

#: The most non-zero entries of X times classes, and the most weights, that go to cvxpy.
MAX_CONIC_ENTRIES, MAX_CONIC_WEIGHTS = 2_000_000, 5_000
#: How far Clarabel's weights are taken to be from the optimum when it reports one.
CONIC_ERROR = 1e-7


@dataclass(frozen=True)
class Objective:
    """Penalty(w) + C Σ loss, where the bias is only the weight of a constant feature.

    Attributes:
        squared: Whether the loss is squared.
        bias_feature: The value of the constant feature, or None if there is no bias.
        epsilon: The half-width of the tube in regression, and None in classification.
        l1: Whether the penalty is ‖w‖₁ and not ½‖w‖².
        joint: Whether all classes share one objective, that of Crammer and Singer.
    """

    squared: bool
    bias_feature: float | None
    epsilon: float | None = None
    l1: bool = False
    joint: bool = False

    def __str__(self) -> str:
        b = "b" if self.bias_feature == 1 else f"(b/{self.bias_feature or 1:g})"
        penalty, on_bias = ("‖w‖₁", f" + |{b}|") if self.l1 else ("½‖w‖²", f" + ½{b}²")
        excess = "1 − y·f(x)" if self.epsilon is None else f"|y − f(x)| − {self.epsilon:g}"
        excess = "1 − f(x) of its class + f(x) of the best other" if self.joint else excess
        loss = f"max(0, {excess}){'²' * self.squared}"
        return f"{penalty}{on_bias * bool(self.bias_feature)} + C Σ {loss}"

    @property
    def differences(self) -> list[str]:
        """How this differs from the support vector machine."""
        loss = "hinge" if self.epsilon is None else "ε-insensitive"
        ways = {
            "the intercept is regularised like a weight, so that moving the origin changes the "
            "answer": bool(self.bias_feature),
            "there is no intercept": not self.bias_feature,
            f"the {loss} loss is squared": self.squared,
            "the penalty is the L1 norm": self.l1,
            "the classes share one loss (Crammer and Singer)": self.joint,
        }
        return [way for way, holds in ways.items() if holds]

    def size(self, W: Array) -> float:
        """The norm that is penalised. At the optimum it does not fall as C grows."""
        return float(np.abs(W).sum() if self.l1 else np.linalg.norm(W))

    def optimum(
        self, X: Matrix, y: Array, costs: Array, start: Array, enough: float
    ) -> tuple[Array, float]:
        """The optimal weights, a column to a function, and a bound on their error.

        Args:
            X: The rows, with the constant feature.
            y: The targets, or ±1; under a joint objective, each row's column.
            costs: C times each row's weight.
            start: Weights from which to start.
            enough: The error at which to stop.
        """
        if self.l1 or self.joint:
            return self._by_cvxpy(X, y, costs, start)
        most = np.full(len(y), math.inf) if self.squared else costs
        lo, hi = -most, most
        if self.epsilon is None:
            lo, hi = np.where(y > 0, 0, lo), np.where(y > 0, hi, 0)
        loss = Loss(y, self.epsilon or 0.0, self.squared / (2 * costs), lo, hi)
        w, error = minimise(X, loss, start[:, 0], enough)
        return w[:, None], error

    def _by_cvxpy(self, X: Matrix, y: Array, costs: Array, start: Array) -> tuple[Array, float]:
        """These two objectives are not of the form that Newton's method is written for."""
        entries = (X.nnz if is_sparse(X) else X.size) * start.shape[1]
        if entries > MAX_CONIC_ENTRIES or start.size > MAX_CONIC_WEIGHTS:
            return start, math.inf
        import cvxpy as cp

        W: Any = cp.Variable(start.shape)
        if self.joint:
            own = np.eye(start.shape[1])[y]
            best = cp.max(X @ W + 1 - own, axis=1)
            value = cp.sum_squares(W) / 2 + costs @ (best - cp.sum(cp.multiply(own, X @ W), axis=1))
        else:
            value = cp.norm1(W) + costs @ cp.square(cp.pos(1 - cp.multiply(y, X @ W[:, 0])))
        problem = cp.Problem(cp.Minimize(value))
        try:
            with warnings.catch_warnings(action="ignore"):  # The status says the same.
                problem.solve(solver=cp.CLARABEL)
        except cp.SolverError:
            return start, math.inf
        return (W.value, CONIC_ERROR) if problem.status == cp.OPTIMAL else (start, math.inf)
