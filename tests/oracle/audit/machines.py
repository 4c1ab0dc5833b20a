"""One ordinary problem for each machine, and answers to audit."""

import math
from dataclasses import replace

import numpy as np

import svmref
from svmref import RBF, Candidate

_rng = np.random.default_rng(5)
X = _rng.normal(size=(40, 2)) * [1.0, 1.5] + [0.5, -1.0]
TARGETS = np.sin(X[:, 0]) + X[:, 1] / 2 + 2 + _rng.normal(0, 0.3, 40)
LABELS = np.where(TARGETS + _rng.normal(0, 0.5, 40) > 1.5, 1, -1)
KERNEL = RBF(0.3)

SVC = svmref.Classification(X, LABELS, kernel=KERNEL, C=3)
LINEAR = replace(SVC, kernel=svmref.Linear(), C=0.5)
SVR = svmref.Regression(X, TARGETS, kernel=KERNEL, C=3, epsilon=0.2)
NU_SVC = svmref.NuClassification(X, LABELS, kernel=KERNEL, nu=0.5)
NU_SVR = svmref.NuRegression(X, TARGETS, kernel=KERNEL, C=3, nu=0.5)
ONE_CLASS = svmref.OneClass(X, kernel=KERNEL, nu=0.3)
MACHINES = {problem.task: problem for problem in (SVC, SVR, NU_SVC, NU_SVR, ONE_CLASS)}
#: The other objectives: each loss, with a bias that is free, penalised or absent.
OBJECTIVES = {
    f"{loss}, β = {beta}": replace(problem, loss=loss, bias_penalty=beta)
    for problem in (SVC, SVR)
    for loss in problem.losses
    for beta in (0, 1, math.inf)
}

_centres = np.tile([[0, 0], [2.5, 0], [0.5, 2.5], [3, 3]], (12, 1))
CLASSES = svmref.Multiclass(_centres + _rng.normal(size=(48, 2)), list("abcd") * 12, C=1)


def answer(problem, **changes):
    """The optimal coefficients and bias of the problem, after any changes to it."""
    solution = svmref.solve(replace(problem, **changes))
    return Candidate(coef=solution.coef, bias=solution.bias)


def function(problem, **changes):
    """The same answer, as a decision function alone."""
    return Candidate(decision_function=svmref.solve(replace(problem, **changes)).decision_function)


def broken(problem, candidate, **options):
    """The ids of the findings."""
    return [f.id for f in svmref.audit(problem, candidate, diagnose=False, **options).findings]
