"""SMO with the maximal violating pair."""

import numpy as np

from svmref import Candidate

TOL = 1e-4


def fit(problem):
    y, C = problem.signs, problem.C
    K = problem.kernel(problem.X)
    lo, hi = np.minimum(0, C * y), np.maximum(0, C * y)
    c = np.clip(0.0, lo, hi)
    r = y - K @ c
    while True:
        i = np.where(c < hi, r, -np.inf).argmax()
        j = np.where(c > lo, r, np.inf).argmin()
        if r[i] - r[j] <= TOL:
            return Candidate(coef=c, bias=(r[i] + r[j]) / 2)

        room_i, room_j = hi[i] - c[i], c[j] - lo[j]
        t = min(room_i, room_j)
        eta = K[i, i] + K[j, j] - 2 * K[i, j]
        if eta > 0:  # Rounding can make it negative.
            t = min(t, (r[i] - r[j]) / eta)
        c[i] = hi[i] if t == room_i else c[i] + t
        c[j] = lo[j] if t == room_j else c[j] - t
        r -= t * (K[i] - K[j])
