"""Which C, ν or ε suits an answer best, and the search for any other parameter.

Each function ignores the problem's own value of the parameter that it fits. None of them shows
that the answer is optimal for the value found: only an audit does.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from svmref.dual import best_multipliers, middle
from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64
from svmref.oracle.audit.assessment import TOL
from svmref.oracle.audit.optimum import quick_optimum
from svmref.oracle.audit.residuals import half_widths
from svmref.problems import (
    Problem,
)

#: How messages write each of a problem's `scalars`.
SYMBOLS = {"C": "C", "nu": "ν", "epsilon": "ε"}
#: A multiplier counts as on a bound when it is within this share of the largest multiplier.
NEAR_BOUND = 1e-3
#: A search reaches this far to each side of its first guess, in natural logarithms.
SEARCH_RADIUS = 7
#: The search for the C of a norm multiplies or divides C by 8, at most this many times.
BRACKETS = 10


def fitted_C(problem: Problem, coef: Array, g: Array | None = None) -> float:
    """The C that suits these coefficients, or 0 if none does. `g` is Kc, if it is at hand.

    Under the hinge it is the least C whose box holds them. If no multiplier is on its bound,
    every larger C has the same answer. Under a squared loss the gradient p − Kc − Dc vanishes
    wherever c does not, and so does its product with c. That fixes D = 1/(2Cv).
    """
    coef = FLOAT64.lift(coef)
    if not problem.squared_loss:
        return _largest(problem, coef)
    dual, c = problem.but(C=1.0).variables(coef)
    g = problem.gram().matvec(coef) if g is None else g
    penalty = float(c @ (dual.diagonal * c * (dual.row < problem.n)))
    rest = float(c @ dual.gradient(c, g)) + penalty
    return penalty / rest if rest > 0 else 0.0


def class_costs(problem: Problem, coef: Array) -> tuple[float, float]:
    """The least C of the negative class and of the positive one, under the hinge."""
    coef = FLOAT64.lift(coef)
    return _largest(problem, np.minimum(coef, 0)), _largest(problem, np.maximum(coef, 0))


def fitted_nu(problem: Problem, coef: Array) -> float:
    """ν = Σ|c| / (CΣv). One-class has C = 1, and a ν-classifier the least C that holds c."""
    coef = FLOAT64.lift(coef)
    C = _largest(problem, coef) if problem.is_classification else problem.scalars.get("C", 1)
    return float(np.abs(coef).sum() / ((C or 1) * problem.weights.sum()))


def fitted_epsilon(
    problem: Problem, coef: Array, bias: float | None, g: Array | None = None
) -> float:
    """The half-width of a tube that no support vector is inside, and only those at C outside."""
    coef = FLOAT64.lift(coef)
    dual, c = problem.variables(coef)
    g = problem.gram().matvec(coef) if g is None else g
    side = np.where(dual.hi > 0, 1, -1)
    t = dual.gradient(c, g) + side * problem.scalars["epsilon"]
    near = NEAR_BOUND * np.abs(coef).max()
    edges = []
    for edge in (side > 0, side < 0):
        among = edge & (dual.row < problem.n)
        least = t.max(where=among & (c < dual.hi - near), initial=-math.inf)
        edges.append((least, t.min(where=among & (c > dual.lo + near), initial=math.inf)))
    if bias is None:
        (top_least, top_most), (low_least, low_most) = edges
        least, most = (top_least - low_most) / 2, (top_most - low_least) / 2
    else:
        least, most = half_widths(edges, float(bias))
    return float(max(middle(max(least, 0), most), 0))


def fitted_C_of_plane(problem: Problem, w: Array, bias: float) -> float | None:
    """The C that suits the plane w·x + b, if any does.

    A squared loss is smooth, so the objective of s·f is level at s = 1: ‖w‖² + βb² = Σcᵢfᵢ, where
    c is C times the loss's slope. Under the hinge, C is the one whose optimum has the same norm.
    """

    beta = problem.bias_penalty if problem.bias_penalty < math.inf else 0

    def norm(w: Array, b: float) -> float:
        return float(w @ w + beta * b * b)

    def norm_at(C: float) -> float:
        if (optimum := quick_optimum(problem.but(C=C), TOL)) is None:
            return math.nan
        return norm(optimum.solution.w, float(optimum.solution.bias))

    w, bias = FLOAT64.lift(w), float(bias)
    if not problem.squared_loss:
        return _C_of_norm(norm_at, norm(w, bias), min(problem.scalars["C"], 1e3))
    dual, f = problem.but(C=1.0).dual(), problem.X @ w + bias
    slopes = best_multipliers(dual.residuals(f, [0]), dual.lo, dual.hi, dual.diagonal)
    slope_sum = float(dual.coef(slopes) @ f)
    return norm(w, bias) / slope_sum if slope_sum > 0 and w.any() else None


def _C_of_norm(norm_at: Callable[[float], float], norm: float, guess: float) -> float | None:
    """The C whose optimum has the given squared norm, which never falls as C grows.

    Args:
        norm_at: The squared norm of the optimum for a C, or NaN if it cannot be found.
        norm: The answer's squared norm.
        guess: Where to start.
    """
    from scipy.optimize import brentq

    @cache
    def excess(log_C: float) -> float:
        return norm_at(math.exp(log_C)) - norm

    near = math.log(guess)
    step = math.log(8) if excess(near) < 0 else -math.log(8)
    for _ in range(BRACKETS):
        far = near + step
        if not norm > 0 or math.isnan(excess(near) * excess(far)):
            break
        if excess(near) * excess(far) <= 0:
            return math.exp(brentq(excess, near, far, xtol=1e-4, disp=False))
        if step > 0 and excess(far) - excess(near) <= 1e-6 * (excess(far) + norm):
            return math.exp(near)  # Past some C, the optimum no longer changes.
        near = far
    return None


def best_values(misfit: Callable[[float], float], guess: float, points: int) -> list[float]:
    """The positive value that minimises the misfit: a grid, and then Brent's method.

    Returns:
        The value, as round as it can be while it fits about as well; nothing if none fits at all.
    """
    from scipy.optimize import minimize_scalar

    def at(x: float) -> float:
        try:
            return float(np.nan_to_num(misfit(math.exp(x)), nan=1e300, posinf=1e300))
        except InvalidInput:
            return 1e300

    grid, step = np.linspace(
        math.log(guess) - SEARCH_RADIUS, math.log(guess) + SEARCH_RADIUS, points, retstep=True
    )
    least, x = min((at(x), x) for x in grid)
    # A fit that only improves towards an end is a limit, such as a kernel that is constant.
    if least == 1e300 or x in (grid[0], grid[-1]):
        return []
    refined = minimize_scalar(at, bounds=(x - step, x + step), options={"xatol": 1e-4})
    least, x = min((least, x), (refined.fun, refined.x))
    rounder = (v for v in roundings(math.exp(x), 0.2) if at(math.log(v)) <= max(1.5 * least, 1e-9))
    return [next(rounder, math.exp(x))]


def roundings(value: float, within: float = 1e-4) -> list[float]:
    """The value to ever more digits and then in full, save where it would move too far."""
    rounded = [*(float(f"{value:.{digits}g}") for digits in (1, 2, 3, 4, 6)), value]
    return [v for v in dict.fromkeys(rounded) if math.isclose(v, value, rel_tol=within)]


def rounding_error(value: float, digits: int) -> float:
    """How far rounding to so many digits may have moved the value; 0 if it has more digits."""
    if float(f"{value:.{digits}g}") != value or not value:
        return 0.0
    return 0.5 * 10.0 ** (math.floor(math.log10(abs(value))) + 1 - digits)


def _largest(problem: Problem, coef: Array) -> float:
    counted = problem.weights > 0
    return float((np.abs(coef[counted]) / problem.weights[counted]).max())
