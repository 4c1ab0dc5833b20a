"""Questions that several chapters put to the real solver."""

import math

import numpy as np

from svmref import Classification, Infeasible, certify, solve
from svmref.solvers.smo import smo
from tests.claims.strategies import smo_state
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


def smo_alone(problem, max_steps=10**9):
    """The coefficients that SMO's steps reach from zero, with nothing else that `solve` does.

    A violation of τ leaves D short by about τ·Σα ≤ 2τD, which is far below the QP's gap.
    """
    K, r, c, lo, hi, groups = smo_state(problem)
    smo(K, r, c, lo, hi, groups, 1e-8, max_steps)
    return c
