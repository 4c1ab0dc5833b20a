"""Problems that can be solved on paper, and a check of where a rule's limit lies."""

import numpy as np

from svmref import Classification, NuRegression, OneClass, Regression
from svmref.oracle.audit.optimum import optima_of
from svmref.oracle.audit.outputs import Output
from svmref.oracle.audit.residuals import residuals_of

#: A power of two, so that a tolerance can be met exactly.
TOL = 1 / 64

#: f = x/2, with c = (−1/8, 1/8, 0). So u = 1, κ = 16 and S = 1/16.
PLANE = Classification([[-2], [2], [4]], [-1, 1, 1])
#: f = 3.5x + 10, with c = (−7/8, 0, 7/8). So u = 8, κ = 4 and S = 2.
LINE = Regression([[-2], [0], [2]], [2, 10, 18], C=10, epsilon=1)
#: f = x/2 + 10 with ε = 7, and c = (−1/8, 0, 1/8).
TUBE = NuRegression(LINE.X, LINE.y, C=1 / 6, nu=0.5)
#: f = 5x + b, with c = (1, 1, 0, 0) and any b from −20 to −15. So u = 5 and κ = 36.
CLOUD = OneClass([[2], [3], [4], [6]], nu=0.5)


def residuals(problem, coef, bias=None, tol=TOL):
    return residuals_of(problem, np.array(coef, float), bias, tol)


def optimum(problem, **scales):
    """The problem's optimum, with no noise and any other scales as given."""
    (found,) = optima_of(problem, TOL)
    vars(found).update({"noise": 0} | scales)
    return found


def values(problem, at_rows, probes=None, **options):
    """An output of f at the rows, and at any probes {x: f(x)} of one feature."""
    probes = probes or {}
    Z = np.r_[problem.X, np.reshape([*probes], (-1, problem.X.shape[1]))]
    rows = np.r_[np.arange(problem.n), np.full(len(probes), -1)]
    return Output("f", Z, rows, np.array([*at_rows, *probes.values()], float), **options)


def labels(problem, at_rows, probes=None, **options):
    return values(problem, at_rows, probes, **options).as_labels()


def holds_up_to(limit, holds, inclusive=False):
    """Whether `holds` is true just below the limit, or even at it, and false just above."""
    return bool(holds(limit if inclusive else limit * (1 - 1e-5))) and not holds(limit * (1 + 1e-5))
