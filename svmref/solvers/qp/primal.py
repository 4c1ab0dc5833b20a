"""Each machine's textbook primal, in a feature space with ΦΦᵀ = K."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from svmref.errors import InvalidInput
from svmref.features import mercer_features
from svmref.numerics.arrays import Array, dense
from svmref.problems import Problem
from svmref.psd import check_psd, psd_tolerance
from svmref.solvers.qp.overlap import require_margin
from svmref.solvers.qp.program import (
    MAX_QP_ROWS,
    gram_matrix,
    per_row,
    require_solvable,
    run,
    split_off_mean,
)


@dataclass(frozen=True, eq=False)
class PrimalOptimum:
    """The variables and multipliers of a textbook primal. A ν-SVC's are not divided by ρ.

    The arrays below `features` have one entry for each training row. Those that the machine
    lacks, and those of rows with weight zero, are zero.

    Attributes:
        value: The primal objective.
        w: The normal, in the space of `features`.
        b: The bias, so that f = Φw + b. For one class it is −ρ.
        rho: The margin ρ of a ν-classifier or of one class, and otherwise None.
        epsilon: The tube's half-width in regression, and otherwise None.
        features: Φ, one row for each training row. It is X for the linear kernel. For a kernel
            that is PSD only on Σc = 0 it is centred, and b belongs to those centred features.
        xi: The slacks ξ. In regression they measure how far y lies above the tube.
        alpha: The multipliers of the constraints that hold ξ.
        mu: The multipliers of ξ ≥ 0.
        xi_star: ξ*, how far y lies below the tube.
        alpha_star: The multipliers of the constraints that hold ξ*.
        mu_star: The multipliers of ξ* ≥ 0.
    """

    value: float
    w: Array
    b: float
    rho: float | None
    epsilon: float | None
    features: Array
    xi: Array
    alpha: Array
    mu: Array
    xi_star: Array
    alpha_star: Array
    mu_star: Array


@dataclass(frozen=True, eq=False)
class Primal:
    """An objective to `minimise`, subject to the `margins` and to the `signs` of the slacks."""

    minimise: Any
    margins: list[Any]
    signs: Sequence[Any] = ()
    slacks: Sequence[Any] = ()
    rho: Any = None
    epsilon: Any = None


def hard_margin(w: Any, b: Any, X: Array, y: Array) -> Primal:
    """Minimise ½‖w‖² subject to yᵢ(w·xᵢ + b) ≥ 1."""
    return Primal(minimise=cp.sum_squares(w) / 2, margins=[cp.multiply(y, X @ w + b) >= 1])


def soft_margin(w: Any, b: Any, X: Array, y: Array, v: Array, C: float) -> Primal:
    """Minimise ½‖w‖² + C Σ vᵢξᵢ subject to yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ and ξ ≥ 0."""
    xi = cp.Variable(len(y))
    return Primal(
        minimise=cp.sum_squares(w) / 2 + C * v @ xi,
        margins=[cp.multiply(y, X @ w + b) >= 1 - xi],
        signs=[xi >= 0],
        slacks=[xi],
    )


def squared_hinge(w: Any, b: Any, X: Array, y: Array, v: Array, C: float) -> Primal:
    """Minimise ½‖w‖² + C Σ vᵢξᵢ² subject to yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ. No negative ξ pays."""
    xi = cp.Variable(len(y))
    objective = cp.sum_squares(w) / 2 + C * v @ xi**2
    return Primal(objective, [cp.multiply(y, X @ w + b) >= 1 - xi], slacks=[xi])


def least_squares(w: Any, b: Any, X: Array, y: Array, v: Array, C: float) -> Primal:
    """Minimise ½‖w‖² + C Σ vᵢξᵢ² subject to yᵢ(w·xᵢ + b) = 1 − ξᵢ."""
    xi = cp.Variable(len(y))
    objective = cp.sum_squares(w) / 2 + C * v @ xi**2
    return Primal(objective, [1 - xi == cp.multiply(y, X @ w + b)], slacks=[xi])


def nu_margin(w: Any, b: Any, X: Array, y: Array, v: Array, nu: float) -> Primal:
    """Minimise ½‖w‖² − νρΣv + Σ vᵢξᵢ subject to yᵢ(w·xᵢ + b) ≥ ρ − ξᵢ and ξ ≥ 0."""
    xi, rho = cp.Variable(len(y)), cp.Variable()
    return Primal(
        minimise=cp.sum_squares(w) / 2 - nu * rho * v.sum() + v @ xi,
        margins=[cp.multiply(y, X @ w + b) >= rho - xi],
        signs=[xi >= 0],
        slacks=[xi],
        rho=rho,
    )


def tube(w: Any, b: Any, X: Array, y: Array, v: Array, C: float, epsilon: Any) -> Primal:
    """Minimise ½‖w‖² + C Σ vᵢ(ξᵢ + ξᵢ*) subject to −ε − ξᵢ* ≤ yᵢ − f(xᵢ) ≤ ε + ξᵢ and ξ, ξ* ≥ 0."""
    xi, xi_star, f = cp.Variable(len(y)), cp.Variable(len(y)), X @ w + b
    return Primal(
        minimise=cp.sum_squares(w) / 2 + C * v @ (xi + xi_star),
        margins=[y - f <= epsilon + xi, f - y <= epsilon + xi_star],
        signs=[xi >= 0, xi_star >= 0],
        slacks=[xi, xi_star],
        epsilon=epsilon,
    )


def squared_tube(w: Any, b: Any, X: Array, y: Array, v: Array, C: float, epsilon: Any) -> Primal:
    """The tube with the objective ½‖w‖² + C Σ vᵢ(ξᵢ² + ξᵢ*²). No negative ξ pays."""
    primal = tube(w, b, X, y, v, C, epsilon)
    xi, xi_star = primal.slacks
    return replace(primal, minimise=cp.sum_squares(w) / 2 + C * v @ (xi**2 + xi_star**2), signs=())


def nu_tube(w: Any, b: Any, X: Array, y: Array, v: Array, C: float, nu: float) -> Primal:
    """The tube with ε ≥ 0 as a variable, which adds CνεΣv to the objective."""
    epsilon = cp.Variable(nonneg=True)
    primal = tube(w, b, X, y, v, C, epsilon)
    return replace(primal, minimise=primal.minimise + C * nu * epsilon * v.sum())


def one_class(w: Any, b: Any, X: Array, v: Array, nu: float, lift: Any = 0) -> Primal:
    """Minimise ½‖w‖² − νρΣv + Σ vᵢξᵢ subject to w·xᵢ ≥ ρ − ξᵢ and ξ ≥ 0, where ρ = −b.

    `lift` is zero for a PSD kernel. For others it is the part of f that X cannot carry.
    """
    xi, rho = cp.Variable(len(v)), -b
    return Primal(
        minimise=cp.sum_squares(w) / 2 - nu * rho * v.sum() + v @ xi,
        margins=[X @ w + lift >= rho - xi],
        signs=[xi >= 0],
        slacks=[xi],
        rho=rho,
    )


def solve_primal(problem: Problem) -> PrimalOptimum:
    """The optimum of the problem's textbook primal, as Clarabel leaves it.

    It refuses the same problems as `solve_dual`, and linear ones with too many features.
    """
    require_solvable(problem)
    require_margin(problem)
    rows, beta = np.flatnonzero(problem.weights), problem.bias_penalty
    features, lift = _feature_space(problem, rows)
    w, b = cp.Variable(features.shape[1]), cp.Variable() if beta < math.inf else cp.Constant(0)
    primal = _primal(problem, w, b, features[rows], rows, lift)
    objective = primal.minimise + beta * b**2 / 2 if 0 < beta < math.inf else primal.minimise
    value, _ = run(cp.Minimize(objective), [*primal.margins, *primal.signs])

    def both_sides(values: list[Array]) -> list[Array]:
        padded = [*values, 0 * rows, 0 * rows]
        return [per_row(side, rows, problem.n) for side in padded[:2]]

    xi, xi_star = both_sides([slack.value for slack in primal.slacks])
    alpha, alpha_star = both_sides([margin.dual_value for margin in primal.margins])
    mu, mu_star = both_sides([sign.dual_value for sign in primal.signs])
    rho, epsilon = (None if v is None else float(v.value) for v in (primal.rho, primal.epsilon))
    multipliers = xi, alpha, mu, xi_star, alpha_star, mu_star
    return PrimalOptimum(value, w.value, float(b.value), rho, epsilon, features, *multipliers)


def _primal(problem: Problem, w: Any, b: Any, X: Array, rows: Array, lift: Any) -> Primal:
    v, scalars = problem.weights[rows], problem.scalars
    if problem.targets is None:
        return one_class(w, b, X, v, scalars["nu"], lift)
    y = problem.targets[rows]
    if problem.hard_margin:
        return hard_margin(w, b, X, y)
    if problem.has_nu:
        return (nu_tube if problem.is_regression else nu_margin)(w, b, X, y, v, **scalars)
    if problem.is_regression:
        state = squared_tube if problem.squared_loss else tube
        return state(w, b, X, y, v, scalars["C"], cp.Constant(scalars["epsilon"]))
    by_loss = {"hinge": soft_margin, "squared-hinge": squared_hinge, "least-squares": least_squares}
    return by_loss[problem.loss](w, b, X, y, v, scalars["C"])


def _feature_space(problem: Problem, rows: Array) -> tuple[Array, Any]:
    """Φ, and the part of f at the given rows that Φ cannot carry.

    That part is zero unless one class is given a kernel that is PSD only on Σc = 0.
    """
    if problem.kernel.linear:
        if math.prod(problem.X.shape) > MAX_QP_ROWS**2:
            raise InvalidInput(
                f"the primal takes a linear X of at most {MAX_QP_ROWS**2:,} entries, "
                f"not of shape {problem.X.shape}; use solve_dual"
            )
        return dense(problem.X), 0
    everywhere = problem.kernel.psd
    K, lift = gram_matrix(problem, np.arange(problem.n) if everywhere else rows), 0 * rows
    if not everywhere and not check_psd(K, terms=0):
        # The ridge covers the rounding in K, which centring does not shrink.
        K, a = split_off_mean(K + psd_tolerance(K) * np.eye(len(K)))
        lift = problem.coef_sum * a
    known = mercer_features(K)
    features = np.zeros((problem.n, max(known.shape[1], 1)))
    features[slice(None) if everywhere else rows, : known.shape[1]] = known
    return features, lift
