"""The textbook quantities of a classifier: distances, margins, slack, and the two objectives.

Each is its formula and no more, in float64, for any hyperplane f(x) = w·x + b or any
multipliers α. None checks that its argument is feasible.
To judge an answer, use `svmref.certify`.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array, as_matrix, as_number, as_vector
from svmref.problems import Classification


def decision_values(X: Any, w: Any, b: float) -> Array:
    """f(x) = w·x + b at each row of X."""
    X = as_matrix(X)
    if np.size(w) != X.shape[1]:
        raise InvalidInput(f"w has {np.size(w)} entries, but X has {X.shape[1]} columns")
    return X @ as_vector(np.ravel(w), "w", X.shape[1]) + as_number(b, "b")


def distance(X: Any, w: Any, b: float) -> Array:
    """How far each row of X lies from the hyperplane w·x + b = 0."""
    return np.abs(decision_values(X, w, b)) / _length(w)


def margins(problem: Classification, w: Any, b: float) -> Array:
    """Each row's functional margin y·f(x)."""
    return problem.signs * decision_values(_features(problem), w, b)


def geometric_margin(problem: Classification, w: Any, b: float) -> float:
    """The distance to the nearest row; negative if a row is on the wrong side."""
    counted = problem.weights > 0
    return margins(problem, w, b)[counted].min() / _length(w)


def hull_points(problem: Classification, alpha: Any) -> tuple[Array, Array]:
    """x₊ and x₋: the α-weighted means of the positive rows and of the negative rows."""
    X, y, alpha = _features(problem), problem.signs, _per_row(problem, alpha)
    plus, minus = alpha * (y > 0), alpha * (y < 0)
    if not (plus.sum() and minus.sum()):
        raise InvalidInput("alpha must give some weight to each class")
    return plus @ X / plus.sum(), minus @ X / minus.sum()


def slack(problem: Classification, w: Any, b: float) -> Array:
    """Each row's hinge loss max(0, 1 − y·f(x)): the least feasible ξ."""
    return np.maximum(0, 1 - margins(problem, w, b))


def primal_objective(problem: Classification, w: Any, b: float) -> float:
    """P = ½‖w‖² + C·Σξ at the least ξ."""
    xi = slack(problem, w, b)
    return np.square(w).sum() / 2 + _c_times_sum(problem, xi)


def normal(problem: Classification, alpha: Any) -> Array:
    """w = Σ αᵢyᵢxᵢ, the normal that goes with these multipliers."""
    X, y, alpha = _features(problem), problem.signs, _per_row(problem, alpha)
    return (alpha * y) @ X


def dual_objective(problem: Classification, alpha: Any) -> float:
    """D = Σα − ½ ΣΣ αᵢαⱼyᵢyⱼKᵢⱼ, where Kᵢⱼ is xᵢ·xⱼ or any other kernel's value."""
    alpha = _per_row(problem, alpha)
    c, K = alpha * problem.signs, _svm(problem).gram()
    return alpha.sum() - c @ K.matvec(c) / 2


def residuals(problem: Classification, alpha: Any) -> Array:
    """r = y − Kc, with c = αy: the gradient of D with respect to c."""
    c = _per_row(problem, alpha) * problem.signs
    y, K = problem.signs, _svm(problem).gram()
    return y - K.matvec(c)


def lagrangian(problem: Classification, w: Any, b: float, xi: Any, alpha: Any, eta: Any) -> float:
    """½‖w‖² + C·Σξ − Σα(m − 1 + ξ) − Σμξ. The argument `eta` holds the multipliers μ."""
    xi, alpha, mu = (_per_row(problem, values) for values in (xi, alpha, eta))
    P = np.square(w).sum() / 2 + _c_times_sum(problem, xi)
    return P - alpha @ (margins(problem, w, b) - 1 + xi) - mu @ xi


def slackness_products(
    problem: Classification, w: Any, b: float, xi: Any, alpha: Any
) -> tuple[Array, Array]:
    """α(m − 1 + ξ) and (C − α)ξ for each row, for a finite C. At an optimum all are zero."""
    xi, alpha = _per_row(problem, xi), _per_row(problem, alpha)
    m, C = margins(problem, w, b), _svm(problem).C * problem.weights
    return alpha * (m - 1 + xi), (C - alpha) * xi


def _c_times_sum(problem: Classification, xi: Array) -> float:
    """C·Σξ, with each row counted by its sample weight. With no slack it is 0, even for C = ∞."""
    total = _svm(problem).weights @ xi
    return problem.C * total if total else 0


def _svm(problem: Classification) -> Classification:
    """The problem, if it has the objective that these formulas state."""
    if problem.squared_loss or problem.bias_penalty:
        raise InvalidInput(
            f"this formula is for the hinge loss with a free bias, not loss={problem.loss!r} "
            f"with bias_penalty={problem.bias_penalty:g}; use certify"
        )
    return problem


def _length(w: Any) -> float:
    if not np.any(w):
        raise InvalidInput("w is zero, so w·x + b = 0 is not a hyperplane")
    return math.hypot(*np.ravel(w))


def _features(problem: Classification) -> Any:
    if not (isinstance(problem, Classification) and problem.kernel.linear):
        raise InvalidInput("a hyperplane belongs to a Classification with the linear kernel")
    return problem.X


def _per_row(problem: Classification, values: Any) -> Array:
    if not isinstance(problem, Classification):
        raise InvalidInput(f"expected a Classification, not {type(problem).__name__}")
    return as_vector(values, "a vector of multipliers or slacks", problem.n)
