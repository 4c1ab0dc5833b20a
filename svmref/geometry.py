"""The textbook quantities of a classifier: distances, margins, slack, and the two objectives.

Each is its formula and no more, in float64, for any plane f(x) = w·x + b or any multipliers α.
None checks that its argument is feasible. To judge an answer, use `svmref.certify`.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import Linear
from svmref.numerics.arrays import Array, as_matrix, as_number, as_vector
from svmref.problems import Classification


def decision_values(X: Any, w: Any, b: float) -> Array:
    """f(x) = w·x + b at each row of X."""
    X = as_matrix(X)
    if np.size(w) != X.shape[1]:
        raise InvalidInput(f"w has {np.size(w)} entries, but X has {X.shape[1]} columns")
    return X @ as_vector(np.ravel(w), "w", X.shape[1]) + as_number(b, "b")


def distance(X: Any, w: Any, b: float) -> Array:
    """How far each row of X lies from the plane w·x + b = 0."""
    return np.abs(decision_values(X, w, b)) / _length(w)


def margins(problem: Classification, w: Any, b: float) -> Array:
    """Each row's functional margin y·f(x)."""
    return problem.signs * decision_values(_features(problem), w, b)


def geometric_margin(problem: Classification, w: Any, b: float) -> float:
    """The distance to the nearest row; negative if a row is on the wrong side."""
    counted = problem.weights > 0
    return margins(problem, w, b)[counted].min() / _length(w)


def hull_points(problem: Classification, alpha: Any) -> tuple[Array, Array]:
    """The α-weighted means of the positive rows and of the negative rows."""
    X, y, alpha = _features(problem), problem.signs, _per_row(problem, alpha)
    up, down = alpha * (y > 0), alpha * (y < 0)
    if not (up.sum() and down.sum()):
        raise InvalidInput("alpha must give some weight to each class")
    return up @ X / up.sum(), down @ X / down.sum()


def slack(problem: Classification, w: Any, b: float) -> Array:
    """Each row's hinge loss max(0, 1 − y·f(x)): the least feasible ξ."""
    return np.maximum(0, 1 - margins(problem, w, b))


def primal_objective(problem: Classification, w: Any, b: float) -> float:
    """P = ½‖w‖² + C·Σξ at the least ξ, counting each row by its weight."""
    return _cost(problem, w, slack(problem, w, b))


def normal(problem: Classification, alpha: Any) -> Array:
    """Σ αᵢyᵢxᵢ, the w that goes with these multipliers."""
    return (_per_row(problem, alpha) * problem.signs) @ _features(problem)


def dual_objective(problem: Classification, alpha: Any) -> float:
    """D = Σα − ½ ΣΣ αᵢαⱼyᵢyⱼKᵢⱼ, for any kernel."""
    alpha = _per_row(problem, alpha)
    c = alpha * problem.signs
    return alpha.sum() - c @ problem.gram().matvec(c) / 2


def lagrangian(problem: Classification, w: Any, b: float, xi: Any, alpha: Any, eta: Any) -> float:
    """The objective, less each constraint's surplus times its multiplier."""
    xi, alpha, eta = (_per_row(problem, v) for v in (xi, alpha, eta))
    surplus = margins(problem, w, b) - 1 + xi
    return _cost(problem, w, xi) - alpha @ surplus - eta @ xi


def _cost(problem: Classification, w: Any, xi: Array) -> float:
    total = problem.weights @ xi
    return np.square(w).sum() / 2 + (problem.C * total if total else 0)  # C may be infinite.


def _length(w: Any) -> float:
    if not np.any(w):
        raise InvalidInput("w is zero, so w·x + b = 0 is not a plane")
    return math.hypot(*np.ravel(w))


def _features(problem: Classification) -> Any:
    if not (isinstance(problem, Classification) and isinstance(problem.kernel, Linear)):
        raise InvalidInput("a plane belongs to a Classification with the linear kernel")
    return problem.X


def _per_row(problem: Classification, values: Any) -> Array:
    if not isinstance(problem, Classification):
        raise InvalidInput(f"expected a Classification, not {type(problem).__name__}")
    return as_vector(values, "a vector of multipliers or slacks", problem.n)
