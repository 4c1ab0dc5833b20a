"""The optimum of ½‖w‖² + Σ loss(yᵢ − w·xᵢ), which has no free bias and so is not the one dual.

The hinge, the ε-insensitive loss and their squares are each, for a residual r,

    loss(r) = max { c·r − ε|c| − ½ s·c²  :  lo ≤ c ≤ hi }

With a softness s > 0 the objective is smooth, and Newton's method solves it. With s = 0 it is
solved as a sequence of smooth ones, by the method of multipliers. The duality gap bounds the
distance to the optimum, so nothing rests on how well the iteration went.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from svmref.numerics.arrays import Array, Matrix, dense, is_sparse
from svmref.numerics.precision import FLOAT64

#: Up to this many features, or active rows, Newton's equations are solved directly.
DIRECT = 600
#: The softness is quartered in each of the first rounds.
STIFFEST = 12
ROUNDS, NEWTON_STEPS, CG_STEPS, HALVINGS = 30, 60, 500, 30


@dataclass(frozen=True, eq=False)
class Loss:
    """Each row's loss, in the form above."""

    y: Array
    epsilon: float
    softness: Array
    lo: Array
    hi: Array

    def slope(self, f: Array) -> Array:
        """The c that attains each row's maximum, where the softness is positive."""
        r = self.y - f
        beyond_tube = r - np.clip(r, -self.epsilon, self.epsilon)
        return np.clip(beyond_tube / self.softness, self.lo, self.hi)

    def term(self, c: Array, f: Array) -> Array:
        """c·r − ε|c| − ½ s·c²."""
        return c * (self.y - f) - self.epsilon * np.abs(c) - self.softness * c * c / 2

    def __call__(self, f: Array) -> Array:
        """Each row's loss."""
        if self.softness.all():
            return self.term(self.slope(f), f)
        return np.maximum(np.maximum(self.term(self.lo, f), self.term(self.hi, f)), 0)


def minimise(X: Matrix, loss: Loss, start: Array, enough: float) -> tuple[Array, float]:
    """A w near the optimum and a bound on its distance, which is `enough` if rounding allows."""
    w, c = start, np.zeros(len(loss.y))
    best, softness = (w, math.inf), (np.ptp(loss.y) or 1.0) / (loss.hi - loss.lo)
    for k in range(ROUNDS):
        # Subtracting ½ s·(c − c₀)² from each term makes it smooth, and moves only its target.
        s = softness / 4.0 ** min(k, STIFFEST)
        smooth = loss if loss.softness.all() else replace(loss, y=loss.y + s * c, softness=s)
        w = _newton(X, smooth, w, enough / 4)
        c = smooth.slope(X @ w)
        bound = distance_bound(X, loss, w, c)
        stalled = k > STIFFEST and bound > best[1] / 2
        best = (w, bound) if bound < best[1] else best
        if bound <= enough or stalled or smooth is loss:
            break
    return best


def distance_bound(X: Matrix, loss: Loss, w: Array, c: Array) -> float:
    """‖w − w*‖ ≤ √(2·gap), as the objective is strongly convex. Any c in the box will do.

    A row that misses its kink only by the rounding of w·x counts as on it.
    """
    f, mismatch = X @ w, w - X.T @ c
    slackness = loss(f) - loss.term(c, f)
    if not loss.softness.all():
        slackness -= (loss.hi - loss.lo) * 8 * FLOAT64.eps * (abs(X) @ np.abs(w))
    return math.sqrt(mismatch @ mismatch + 2 * np.maximum(slackness, 0).sum())


def _newton(X: Matrix, loss: Loss, w: Array, enough: float) -> Array:
    for _ in range(NEWTON_STEPS):
        f = X @ w
        c = loss.slope(f)
        gradient = w - X.T @ c
        if np.linalg.norm(gradient) <= enough:
            break
        active = np.flatnonzero((loss.lo < c) & (c < loss.hi) & (c != 0))
        step = -_solve(X[active], loss.softness[active], gradient)
        moved = w + _line_search(loss, w, f, step, X @ step) * step
        if np.abs(moved - w).max() <= 1e-15 * np.abs(w).max():
            break
        w = moved
    return w


def _solve(A: Matrix, s: Array, g: Array) -> Array:
    """(I + Aᵀ diag(s)⁻¹ A)⁻¹ g."""
    A = A * s[:, None] ** -0.5
    A = A.tocsr() if is_sparse(A) else A
    if A.shape[1] <= DIRECT:
        return _solve_shifted(dense(A.T @ A), g)
    if A.shape[0] <= DIRECT:
        return g - A.T @ _solve_shifted(dense(A @ A.T), A @ g)
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import LinearOperator, cg

    hessian = LinearOperator((len(g), len(g)), lambda v: v + A.T @ (A @ v), dtype=float)
    jacobi = diags_array(1 / (1 + (A * A).sum(axis=0)))
    return cg(hessian, g, rtol=0.01, maxiter=CG_STEPS, M=jacobi)[0]


def _solve_shifted(M: Array, g: Array) -> Array:
    """(I + M)⁻¹ g for a PSD M. The shift grows with M where rounding would swallow it."""
    return np.linalg.solve(M + np.diag(1 + 1e-14 * M.diagonal()), g)


def _line_search(loss: Loss, w: Array, f: Array, step: Array, change: Array) -> float:
    """The t in [0, 1] at which the objective stops falling along the step."""

    def slope(t: float) -> float:
        return (w + t * step) @ step - loss.slope(f + t * change) @ change

    if slope(1) <= -1e-9 * slope(0):
        return 1.0
    low, high = 0.0, 1.0
    while high - low > 2.0**-HALVINGS and high - low > high / 64:
        middle = (low + high) / 2
        low, high = (middle, high) if slope(middle) < 0 else (low, middle)
    return (low + high) / 2
