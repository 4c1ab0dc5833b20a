"""Exercise: SMO with the maximal violating pair.

Mark it with

    svmref check smo.py:fit
"""

import numpy as np

from svmref import Candidate

TOL = 1e-4


def fit(problem):
    y, C = problem.signs, problem.C
    K = problem.kernel(problem.X)
    lo, hi = np.minimum(0, C * y), np.maximum(0, C * y)
    c = np.clip(0.0, lo, hi)
    r = y - K @ c
    # Find the maximal violating pair (i, j). While r[i] - r[j] > TOL,
    # step on it and update r. Then take the bias from r[i] and r[j].
    return Candidate(coef=c, bias=r.mean())
