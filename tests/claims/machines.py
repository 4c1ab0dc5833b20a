"""Questions that several chapters put to the real solver."""

import math

import numpy as np

from svmref import Classification, Infeasible, certify, solve
from tests.claims.tolerances import f_error


def separates(X, y, kernel):
    """Whether the hard margin has a solution, and it labels every point correctly."""
    try:
        solution = solve(Classification(X, y, kernel=kernel, C=math.inf))
    except Infeasible:
        return False
    return np.array_equal(solution.predict(X), y)


def is_optimal(problem, answer):
    """Whether the answer's `coef` and `bias` meet the problem's KKT conditions, to rounding."""
    certificate = certify(problem, answer.coef, answer.bias)
    return certificate.kkt_violation <= f_error(problem, answer)
