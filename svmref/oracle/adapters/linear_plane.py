"""Compare one linear function with the optimum of its own objective."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmref.kernels import squared_norms
from svmref.numerics.arrays import Array, Matrix, with_columns
from svmref.oracle.adapters.linear_objectives import Objective
from svmref.oracle.audit.probes import spreads
from svmref.oracle.audit.rules import FUNCTION
from svmref.oracle.report import Finding, Report, worst
from svmref.problems import Problem

_TOO_HARD = (
    "The optimum of this objective could not be found closely enough to decide: the features are "
    "badly scaled, or the problem is past the size limit for an L1 or a joint objective."
)
_TOO_FLAT = "The optimal f spans only {:.3g} over the rows, so an error of {:.3g} may matter."


@dataclass(frozen=True, eq=False)
class Plane:
    """One function of a model or, under a joint objective, all; with its training rows.

    Attributes:
        objective: What was minimised.
        svm: The support vector machine on the same rows, with C = 1.
        y: The targets, or ±1; under a joint objective, each row's column.
        W: The weights, with that of any constant feature last.
    """

    objective: Objective
    svm: Problem
    y: Array
    W: Array

    @cached_property
    def rows(self) -> Array:
        """The training rows that count."""
        return np.flatnonzero(self.svm.weights)

    @cached_property
    def X(self) -> Matrix:
        """Those rows, with the constant feature."""
        X, constant = self.svm.X[self.rows], self.objective.bias_feature
        return with_columns(X, constant) if constant else X

    @cached_property
    def lengths(self) -> Array:
        """The length of each row of `X`, as a column."""
        return np.sqrt(squared_norms(self.X))[:, None]

    def optimum(self, C: float, tol: float) -> tuple[Array, float]:
        """The optimal weights for this C, and a bound on their error."""
        enough = tol * self.svm.unit(self.y) / (100 * self.lengths.max() or 1)
        costs = C * self.svm.weights[self.rows]
        return self.objective.optimum(self.X, self.y[self.rows], costs, self.W, enough)

    def judge(self, C: float, tol: float) -> Report:
        """Compare with the optimum as `audit` does for an answer without coefficients."""
        best, doubt = self.optimum(C, tol)
        given, f, u = self.X @ self.W, self.X @ best, self.svm.unit(self.y)
        if self.objective.l1:  # Optimal answers agree only in their losses and their norm.
            y = self.y[self.rows, None]
            given, f = (y * np.minimum(y * values, 1) for values in (given, f))
        scale = np.maximum(u, np.abs(f) if self.objective.epsilon is None else 0 * f)
        errors, allowed = np.abs(given - f), FUNCTION * tol * scale
        unsure = np.where(self.lengths > 0, doubt, 0) * self.lengths
        if (errors - unsure > allowed).any():
            return Report(findings=(self._function(given, f, errors - unsure, allowed),))
        if (errors + unsure > allowed).any():
            return Report(doubts=(_TOO_HARD,))
        if finding := self._weights(best, doubt, tol):
            return Report(findings=(finding,))
        error, span = float(errors.max()), float(np.ptp(f))
        if 10 * unsure.max() < span < u and error > FUNCTION * tol * span:
            return Report(doubts=(_TOO_FLAT.format(span, error),))
        return Report(confirmed=(f"At every row, f is within {error:.2g} of the optimum.",))

    def _function(self, given: Array, f: Array, errors: Array, allowed: Array) -> Finding:
        excess = errors / allowed - 1
        at = np.unravel_index(excess.argmax(), excess.shape)
        message = (
            f"At row {self.rows[at[0]]}, the model gives {given[at]:.6g}, but the optimum of its "
            f"own objective has f(x) = {f[at]:.6g}. They disagree at "
            f"{np.count_nonzero(excess.max(axis=1) > 0)} of {len(f)} rows."
        )
        rows = worst(excess.max(axis=1), self.rows)
        return Finding("function", message, None, float(errors[at]), float(allowed[at]), rows)

    def _weights(self, best: Array, doubt: float, tol: float) -> Finding | None:
        """The rows do not show a part of w that is orthogonal to them all."""
        if self.objective.l1:
            size, scale = self.objective.size(self.W), self.objective.size(best)
            error, floor = size - scale, 1 / (self.lengths.max() or 1)
        else:
            step = spreads(self.svm)[:, None] / 2
            ours, theirs = step * best[: len(step)], step * self.W[: len(step)]
            error = float(np.linalg.norm(theirs - ours) - doubt * step.max())
            scale, floor = float(np.linalg.norm(ours)), self.svm.unit(self.y)
        if error <= (allowed := FUNCTION * tol * max(scale, floor)):
            return None
        message = "w is right at the training rows, but not away from them."
        return Finding("w", message, "w-recovery", error, allowed)
