"""An SVM with a common mistake: it averages the bias over all support vectors.

Run `svmref check docs/examples/mean_bias.py:fit` to see it caught.
"""

import numpy as np
from complete_smo import train

import svmref


def fit(problem):
    K, y = problem.kernel(problem.X), problem.y
    coef, _ = train(K, y, problem.C, tol=1e-4)
    support = coef != 0
    bias = np.mean(y[support] - K[support] @ coef)  # Only those below C lie on the margin.
    return svmref.Candidate(coef=coef, bias=bias)
