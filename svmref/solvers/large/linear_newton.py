"""Newton's method for large linear problems, which suits few features or a squared loss.

Each round finds the change δc that maximises the dual less ½s‖δc‖², where s > 0 smooths a hinge
and falls from round to round: the proximal point method. A squared loss needs no s. The round is
solved in its primal, for the changes δz = (δw, δb). Given those, and the dual's gradient r,

    δc = (r − X·δw − δb) / (D + s),  clipped to the box

so the primal is piecewise quadratic, and its Hessian has a term for each unclipped variable only.
As a round works on changes, it also mends the rounding errors of the round before.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from svmref import tuning
from svmref.certificate import relative_gap
from svmref.dual import Dual, bias_interval, middle
from svmref.kernels import squared_norms
from svmref.numerics.arrays import Array, Matrix, dense, is_sparse
from svmref.numerics.threads import even_slices
from svmref.solvers.plain import Budget


def newton_cost(dual: Dual, X: Matrix) -> float:
    """About how many nanoseconds a solve takes; infinite for the problems that it cannot take."""
    squared, (n, d) = bool(dual.diagonal[: dual.rows].any()), X.shape
    if dual.delta.any() or (d > tuning.MAX_NEWTON_FEATURES and not squared):
        return math.inf
    return tuning.newton_cost(n, d, X.nnz if is_sparse(X) else None, squared)


def solve_by_newton(
    dual: Dual, X: Matrix, c: Array, tol: float, gap: float, budget: Budget
) -> Array:
    """Take rounds from c until the violation is tol, or stalls. Give the new c."""
    m = len(c) - dual.has_origin
    c, row, D = c.copy(), dual.row[:m], dual.diagonal[:m]
    lo, hi, movable = dual.lo[:m], dual.hi[:m], dual.lo[:m] < dual.hi[:m]
    beta = 0.0 if not dual.has_origin else 1 / dual.diagonal[-1] if dual.diagonal[-1] else math.inf
    b = 0.0 if beta else float(np.median(dual.p))
    width = tuning.FIRST_SMOOTHING * float(np.abs(dual.p[:m] - b).mean()) or 1.0
    least_s, mean_norm = 1e-12 * (norms := squared_norms(X)).max(), math.sqrt(norms.mean())
    moved, least, stalls = math.inf, math.inf, 0
    while stalls < tuning.NEWTON_STALLS and not budget.spent:
        c[m:] = -c[:m].sum()  # The origin's variable, if there is one.
        g = X @ (X.T @ dual.coef(c)) if c.any() else np.zeros(dual.rows)
        if least == math.inf and c.any():  # The first round, from a warm start.
            b = middle(*bias_interval(dual, c, g))
        r = dual.gradient(c, g)[:m] - b
        # How far each variable wants to move, or less than zero if it is held at a bound.
        pull = np.maximum(np.where(c[:m] < hi, r, -math.inf), np.where(c[:m] > lo, -r, -math.inf))
        # βb − Σc is zero at the optimum. Mending the sum would move the gradient too.
        residue = beta * b - c[:m].sum() if beta < math.inf else 0.0
        violation = max(
            pull.max(), abs(residue) * min(mean_norm**2, 1 / beta if beta else math.inf)
        )
        if not violation > 0 or (violation <= tol and relative_gap(dual, c, g, [b]) <= gap):
            break
        stalls, least = 0 if violation < least / 2 else stalls + 1, min(least, violation)
        width = min(width, 10 * violation)
        kept = np.flatnonzero(movable & (pull > -tuning.NEWTON_SHRINKING * moved))
        s = np.maximum(width / (hi[kept] - lo[kept]), least_s) * (D[kept] == 0)
        rows, position = _rows_of(X, row[kept])
        change = Round(
            rows, position, r[kept], D[kept] + s, lo[kept] - c[kept], hi[kept] - c[kept], beta
        )
        delta, f, delta_b, taken = change.solve(residue, 1e-4 * violation / (mean_norm or 1))
        if taken == tuning.NEWTON_STEPS:  # An unfinished round's δc may be far worse than none.
            break
        inside = np.where(delta == change.hi, hi[kept], c[kept] + delta)
        c[kept] = np.where(delta == change.lo, lo[kept], inside)
        b, width = b + delta_b, width / tuning.SMOOTHING_FALL
        budget.steps += taken
        moved = float(np.sqrt(np.mean(f * f)))
    return c


def _rows_of(X: Matrix, row: Array) -> tuple[Matrix, Array]:
    """The rows that these variables have, and each one's place there. Most of X is not copied."""
    if 2 * len(row) > X.shape[0]:
        return X, row
    return X[row], np.arange(len(row))


@dataclass(frozen=True, eq=False)
class Round:
    """One round's problem, over the variables that were not shrunk.

    Attributes:
        X: Their rows.
        row: Each variable's row of X.
        r: The dual's gradient, less the bias.
        curvature: D + s.
        lo: The least change of each variable.
        hi: The greatest.
        beta: The penalty on the bias.
    """

    X: Matrix
    row: Array
    r: Array
    curvature: Array
    lo: Array
    hi: Array
    beta: float

    def change(self, f: Array) -> Array:
        """δc, given the change f of the decision function at each variable."""
        return np.clip((self.r - f) / self.curvature, self.lo, self.hi)

    def by_row(self, values: Array) -> Array:
        return np.bincount(self.row, values, minlength=self.X.shape[0])

    def solve(self, residue: float, enough: float) -> tuple[Array, Array, float, int]:
        """δc, the changes in f and in b, and the steps taken.

        Args:
            residue: βb − Σc before the round, which is zero at the optimum.
            enough: A length of the gradient at which to stop.
        """
        from scipy.optimize import brentq

        has_bias, d = self.beta < math.inf, self.X.shape[1]
        penalty = np.append(np.ones(d), self.beta if has_bias else 0)
        offset = np.append(np.zeros(d), residue)
        z, f = np.zeros(d + 1), np.zeros(len(self.r))
        hessian, delta = Hessian(self.X, self.beta, self.curvature.max()), self.change(f)
        if (free := (self.lo < 0) & (self.hi > 0)).any():
            # The first guess is that no variable joins or leaves the free ones.
            weights = free / self.curvature
            gradient = offset - _transposed_product(self.X, self.by_row(weights * self.r))
            z = -hessian.solve(self.by_row(weights), gradient)
            delta = self.change(f := (self.X @ z[:-1] + z[-1])[self.row])
        for steps in range(1, tuning.NEWTON_STEPS + 1):
            free = (self.lo < delta) & (delta < self.hi)
            gradient = offset + penalty * z - _transposed_product(self.X, self.by_row(delta))
            gradient[-1] *= has_bias
            if steps > 1 and np.linalg.norm(gradient) <= enough:
                break
            step = -hessian.solve(self.by_row(free / self.curvature), gradient)
            df = (self.X @ step[:-1] + step[-1])[self.row]
            start, growth = (offset + penalty * z) @ step, (penalty * step) @ step

            def slope(t: float) -> float:
                return start + t * growth - self.change(f + t * df) @ df  # noqa: B023

            first = slope(0)
            if not first < 0:
                break
            whole = slope(1) <= -1e-3 * first
            t = 1.0 if whole else brentq(slope, 0, 1, xtol=1e-300, rtol=0.05, disp=False)
            z, f, before = z + t * step, f + t * df, delta
            delta = self.change(f)
            same_piece = np.array_equal(np.where(free, before, delta), before) and np.array_equal(
                free, (self.lo < delta) & (delta < self.hi)
            )
            if whole and same_piece and hessian.is_exact and free.any():
                break
        return delta, f, z[-1], steps


class Hessian:
    """diag(1, …, 1, β) + Σ weightᵢ·aᵢaᵢᵀ, where aᵢ is row i with a 1 appended.

    With few features it is a matrix, which is updated by the rows whose weight has changed. With
    many it is only ever multiplied by, in conjugate gradients.
    """

    def __init__(self, X: Matrix, beta: float, curvature: float) -> None:
        self.X, self.has_bias = X, beta < math.inf
        # With no free variable, nothing else would keep the step in a free bias finite.
        self.ridge = np.append(np.ones(X.shape[1]), beta or 1e-6 / curvature)
        self.is_exact = X.shape[1] <= tuning.MAX_NEWTON_FEATURES
        self.weights, self.sum = np.zeros(X.shape[0]), np.empty((0, 0))

    def solve(self, weights: Array, gradient: Array) -> Array:
        """H⁻¹·gradient for these weights. With no bias its last entry is zero."""
        size = len(gradient) - (not self.has_bias)
        solve = self._by_factor if self.is_exact else self._by_conjugate_gradients
        return np.pad(solve(weights, gradient[:size]), (0, len(gradient) - size))

    def _by_factor(self, weights: Array, gradient: Array) -> Array:
        change = weights - self.weights
        if np.count_nonzero(change) < np.count_nonzero(weights):
            self.sum += self._outer_sum(np.maximum(change, 0))
            self.sum -= self._outer_sum(np.maximum(-change, 0))
        else:
            self.sum = self._outer_sum(weights)
        self.weights, size = weights, len(gradient)
        H = self.sum[:size, :size] + np.diag(self.ridge[:size])
        # The ridge grows where rounding in the sum would swallow it.
        for share in (1e-15, 1e-12, 1e-9, 1):
            try:
                factor = cho_factor(H + np.diag(share * np.abs(H.diagonal())), check_finite=False)
                return cho_solve(factor, gradient, check_finite=False)
            except np.linalg.LinAlgError:
                continue
        return 0 * gradient

    def _outer_sum(self, weights: Array) -> Array:
        used, d = np.flatnonzero(weights), self.X.shape[1]
        total = np.zeros((d + 1, d + 1))
        for part in even_slices(len(used), tuning.NEWTON_ROWS):
            root, A = np.sqrt(weights[used[part]]), self.X[used[part]]
            if is_sparse(A) and 25 * A.nnz < math.prod(A.shape):
                A.data *= np.repeat(root, np.diff(A.indptr))
            else:
                A = dense(A)
                A *= root[:, None]
            total[:d, :d] += dense(A.T @ A)
            total[:d, d] += A.T @ root
        total[d, :d], total[d, d] = total[:d, d], weights.sum()
        return total

    def _by_conjugate_gradients(self, weights: Array, gradient: Array) -> Array:
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import LinearOperator, cg

        used, size = np.flatnonzero(weights), len(gradient)
        A, weights, ridge = self.X[used], weights[used], self.ridge[:size]

        def product(z: Array) -> Array:
            f = A @ z[: A.shape[1]] + (z[-1] if self.has_bias else 0)
            return ridge * z + _transposed_product(A, weights * f)[:size]

        # Jacobi's preconditioner does harm on text unless it is mixed with the identity.
        scales = 0.99 + 0.01 * (ridge + _transposed_product(A * A, weights)[:size])
        H, jacobi = LinearOperator((size, size), product, dtype=float), diags_array(1 / scales)
        return cg(H, gradient, rtol=0.05, maxiter=tuning.CG_STEPS, M=jacobi)[0]


def _transposed_product(X: Matrix, c: Array) -> Array:
    """Σ cᵢaᵢ, which is Xᵀc with Σc appended."""
    return np.append(X.T @ c, c.sum())
