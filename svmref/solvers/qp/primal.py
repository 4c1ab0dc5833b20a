"""Each machine's textbook primal, in a feature space with ΦΦᵀ = K."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from svmref.errors import InvalidInput
from svmref.features import mercer_features
from svmref.kernels import Linear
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
    total_coef,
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
        eta: The multipliers of ξ ≥ 0.
        xi_star: ξ*, how far y lies below the tube.
        alpha_star: The multipliers of the constraints that hold ξ*.
        eta_star: The multipliers of ξ* ≥ 0.
    """

    value: float
    w: Array
    b: float
    rho: float | None
    epsilon: float | None
    features: Array
    xi: Array
    alpha: Array
    eta: Array
    xi_star: Array
    alpha_star: Array
    eta_star: Array


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise ½‖w‖² + `cost` subject to each of `margins`, and to each of `slacks` ≥ 0."""

    cost: Any
    margins: list[Any]
    slacks: list[Any]
    rho: Any = None
    epsilon: Any = None


def hard_margin(f: Any, y: Array) -> Program:
    """Minimise ½‖w‖² subject to yᵢf(xᵢ) ≥ 1."""
    return Program(0, [cp.multiply(y, f) >= 1], slacks=[])


def soft_margin(f: Any, y: Array, weights: Array, C: float) -> Program:
    """Minimise ½‖w‖² + C Σ wᵢξᵢ subject to yᵢf(xᵢ) ≥ 1 − ξᵢ and ξ ≥ 0."""
    xi = cp.Variable(len(y))
    return Program(C * weights @ xi, [cp.multiply(y, f) >= 1 - xi], [xi])


def nu_margin(f: Any, y: Array, weights: Array, nu: float) -> Program:
    """Minimise ½‖w‖² − νρΣw + Σ wᵢξᵢ subject to yᵢf(xᵢ) ≥ ρ − ξᵢ and ξ ≥ 0."""
    xi, rho = cp.Variable(len(y)), cp.Variable()
    cost = weights @ xi - nu * weights.sum() * rho
    return Program(cost, [cp.multiply(y, f) >= rho - xi], [xi], rho=rho)


def tube(f: Any, y: Array, weights: Array, C: float, epsilon: Any, nu: float = 0) -> Program:
    """Minimise ½‖w‖² + C Σ wᵢ(ξᵢ + ξᵢ* + νε) subject to −ε − ξᵢ* ≤ yᵢ − f(xᵢ) ≤ ε + ξᵢ.

    In ν-regression ε is a variable. Otherwise it is given, and ν = 0.
    """
    xi, xi_star = cp.Variable(len(y)), cp.Variable(len(y))
    cost = C * weights @ (xi + xi_star + nu * epsilon)
    margins = [y - f <= epsilon + xi, f - y <= epsilon + xi_star]
    return Program(cost, margins, [xi, xi_star], epsilon=epsilon)


def one_class(f: Any, b: Any, weights: Array, nu: float) -> Program:
    """Minimise ½‖w‖² − νρΣw + Σ wᵢξᵢ subject to w·φ(xᵢ) − ρ ≥ −ξᵢ and ξ ≥ 0. Here ρ = −b."""
    xi, rho = cp.Variable(len(weights)), -b
    return Program(weights @ xi - nu * weights.sum() * rho, [f >= -xi], [xi], rho=rho)


def solve_primal(problem: Problem) -> PrimalOptimum:
    """The optimum of the problem's textbook primal, as Clarabel leaves it.

    It refuses the same problems as `solve_dual`, and linear ones with too many features.
    """
    require_solvable(problem)
    require_margin(problem)
    rows = np.flatnonzero(problem.weights)
    features, lift = _feature_space(problem, rows)
    w, b = cp.Variable(features.shape[1]), cp.Variable()
    program = _program(problem, features[rows] @ w + b + lift, b, rows)
    signs = [slack >= 0 for slack in program.slacks]
    value, _ = run(cp.Minimize(cp.sum_squares(w) / 2 + program.cost), program.margins + signs)

    def both_sides(values: list[Array]) -> list[Array]:
        padded = [*values, 0 * rows, 0 * rows]
        return [per_row(side, rows, problem.n) for side in padded[:2]]

    xi, xi_star = both_sides([slack.value for slack in program.slacks])
    alpha, alpha_star = both_sides([margin.dual_value for margin in program.margins])
    eta, eta_star = both_sides([sign.dual_value for sign in signs])
    rho, epsilon = (None if v is None else float(v.value) for v in (program.rho, program.epsilon))
    multipliers = xi, alpha, eta, xi_star, alpha_star, eta_star
    return PrimalOptimum(value, w.value, float(b.value), rho, epsilon, features, *multipliers)


def _program(problem: Any, f: Any, b: Any, rows: Array) -> Program:
    weights = problem.weights[rows]
    match problem.task:
        case "classification" if math.isinf(problem.C):
            return hard_margin(f, problem.signs[rows])
        case "classification":
            return soft_margin(f, problem.signs[rows], weights, problem.C)
        case "nu-classification":
            return nu_margin(f, problem.signs[rows], weights, problem.nu)
        case "regression":
            return tube(f, problem.y[rows], weights, problem.C, cp.Constant(problem.epsilon))
        case "nu-regression":
            epsilon = cp.Variable(nonneg=True)
            return tube(f, problem.y[rows], weights, problem.C, epsilon, problem.nu)
    return one_class(f, b, weights, problem.nu)


def _feature_space(problem: Problem, rows: Array) -> tuple[Array, Any]:
    """Φ, and the part of f at the given rows that Φ cannot carry.

    That part is zero unless one class is given a kernel that is PSD only on Σc = 0.
    """
    if isinstance(problem.kernel, Linear):
        if math.prod(problem.X.shape) > MAX_QP_ROWS**2:
            raise InvalidInput(
                f"the primal takes a linear X of at most {MAX_QP_ROWS**2:,} entries, "
                f"not of shape {problem.X.shape}; use solve_dual"
            )
        return dense(problem.X), 0
    everywhere = problem.kernel.psd
    K, lift = gram_matrix(problem, np.arange(problem.n) if everywhere else rows), 0 * rows
    if not everywhere and not check_psd(K):
        # The ridge covers the rounding in K, which centring does not shrink.
        K, a = split_off_mean(K + psd_tolerance(K) * np.eye(len(K)))
        lift = total_coef(problem) * a
    known = mercer_features(K)
    features = np.zeros((problem.n, max(known.shape[1], 1)))
    features[slice(None) if everywhere else rows, : known.shape[1]] = known
    return features, lift
