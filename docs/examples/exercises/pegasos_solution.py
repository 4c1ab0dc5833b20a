"""Pegasos, for a linear SVM with no bias."""

import numpy as np

from svmref import Candidate

STEPS = 10_000


def fit(problem):
    X, y = problem.X, problem.signs
    lam = 1 / (problem.C * len(y))
    w, path = np.zeros(X.shape[1]), []
    points = np.random.default_rng(0).integers(len(y), size=STEPS)
    for t, i in enumerate(points, start=1):
        has_loss = y[i] * (w @ X[i]) < 1
        subgradient = lam * w - has_loss * y[i] * X[i]
        w = w - subgradient / (lam * t)
        path.append(w)
    return Candidate(w=np.mean(path[STEPS // 2 :], axis=0), bias=0)
