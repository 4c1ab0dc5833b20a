"""How close is equal. Each tolerance follows from rounding, and none from a solver's own report."""

from types import SimpleNamespace

import numpy as np

from svmref import RBF

EPS = np.finfo(float).eps

#: A sum of m rounded products is off by at most m·ε/2 times the sum of their sizes. The claims
#: nest sums over a few features and a dozen or so rows, and compare two results: m is below 128.
ROUNDING = 64 * EPS

#: An interior-point method stops short of the bounds, at this relative gap or less.
QP_GAP = 1e-6

#: What `solve` promises of a residual however badly float64 would round it, in units of f.
TOL = 1e-6


def close(a, b, tolerance):
    """Whether a and b differ nowhere by more than the tolerance."""
    return bool(np.all(np.abs(np.subtract(a, b)) <= tolerance))


def rounding(*terms):
    """The most that rounding changes a sum of these terms, each a number or an array."""
    return ROUNDING * sum(np.abs(term).sum() for term in terms)


def f_error(problem, answer):
    """The most by which a residual yᵢ − Σⱼ cⱼKᵢⱼ − b misses its KKT condition at a float optimum.

    It is the rounding of that sum. `answer` is anything with `coef` and `bias`. As |Kᵢⱼ| is at
    most max|K|, so is the size of the products that were summed to make it. The solver makes RBF
    values from an exponent with terms up to 4γ‖x − mean‖² in all, whose rounding they inherit.
    """
    coef, K = np.asarray(answer.coef, float), problem.kernel(problem.X)
    target = np.abs(problem.y).max() if "regression" in problem.task else 1
    gamma = problem.kernel.gamma if isinstance(problem.kernel, RBF) else 0
    exponent = 4 * gamma * ((problem.X - problem.X.mean(axis=0)) ** 2).sum(axis=1).max()
    inherited = EPS * exponent * np.abs(coef).sum()
    return rounding(target, float(answer.bias), np.abs(K).max() * coef) + inherited


def value_error(problem, answer):
    """The gap that rounding leaves: each residual's error times the width of its variable's box.

    A hard margin has no widths. There the error rescales w, which costs 2Σα times as much.
    """
    C = getattr(problem, "C", 1)
    mass = np.abs(np.asarray(answer.coef, float)).sum()
    return 2 * f_error(problem, answer) * (mass if np.inf == C else C * problem.weights.sum())


def w_error(problem, answer):
    """How far that gap lets w lie from the optimum, since ½‖w − w*‖² ≤ gap."""
    return np.sqrt(2 * value_error(problem, answer))


def qp_error(problem, answer):
    """The gap that the QP may leave on the problem that `answer` solves, rounding included."""
    return QP_GAP * abs(answer.certificate.primal) + value_error(problem, answer)


def qp_residual(*terms):
    """How far the QP may miss an equation with these terms. Its test is relative to 1 or more."""
    return QP_GAP * (1 + sum(np.abs(term).sum() for term in terms))


def dual_error(problem, alpha, b=0):
    """The rounding in either objective at any feasible multipliers, optimal or not."""
    return value_error(problem, SimpleNamespace(coef=alpha, bias=b))


def r_error(problem):
    """The rounding in a residual, wherever in the box the multipliers have been."""
    return f_error(problem, SimpleNamespace(coef=problem.C * problem.weights, bias=0))
