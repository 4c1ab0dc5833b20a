"""Exercise: Pegasos, for a linear SVM with no bias.

Mark it with

    svmref check pegasos.py:fit --approximate --bias-penalty inf
"""

import numpy as np

from svmref import Candidate

STEPS = 10_000


def fit(problem):
    w = np.zeros(problem.X.shape[1])
    # The labels ±1 are problem.signs. Find λ from problem.C.
    # For t = 1, …, STEPS, draw one point, and step against
    # its objective's subgradient, with the length 1/(λt).
    return Candidate(w=w, bias=0)
