"""Small problems of the kinds that defeat float64 solvers, each made from a family and a seed.

A family takes an ordinary draft and makes one thing about it hard. The hard level of a campaign
would not do here, as it poses only the problems that our own solver has certified.
"""

import math
from dataclasses import dataclass

import numpy as np

from svmref import RBF, Classification, Linear, Polynomial, Regression

FAMILIES = {}


@dataclass
class Draft:
    """An ordinary problem. Its labels are the signs of `target`, unless it is a regression."""

    X: np.ndarray
    target: np.ndarray
    kernel: object
    C: float
    epsilon: float | None
    weights: np.ndarray | None = None


def draw(name, seed, most_rows=40):
    """The family's problem for this seed."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(4, most_rows + 1), rng.integers(1, 6)
    X = rng.normal(size=(n, d))
    target = X @ rng.normal(size=d) / math.sqrt(d) + rng.choice([0.1, 0.7]) * rng.normal(size=n)
    target[:2] = -abs(target[0]), abs(target[1])
    kernel = [Linear(), RBF(power(rng, -1, 0)), Polynomial(rng.integers(2, 4), 1 / d)]
    epsilon = 0.1 if rng.random() < 0.35 else None
    p = Draft(X, target, kernel[rng.choice(3, p=[0.4, 0.4, 0.2])], power(rng, -1, 3), epsilon)
    FAMILIES[name](p, rng)
    common = {"kernel": p.kernel, "C": p.C, "sample_weight": p.weights}
    if p.epsilon is None:
        return Classification(p.X, np.where(p.target > 0, 1, -1), **common)
    return Regression(p.X, p.target, epsilon=p.epsilon, **common)


def power(rng, least, most, size=None):
    """Ten to a uniform power."""
    return 10 ** rng.uniform(least, most, size)


def family(function):
    FAMILIES[function.__name__] = function
    return function


def copy_rows(p, rng, sign=1, jitter=0.0):
    rows = rng.integers(len(p.X), size=len(p.X) // 3)
    p.X = np.r_[p.X, p.X[rows] + jitter * rng.normal(size=p.X[rows].shape)]
    p.target = np.r_[p.target, sign * p.target[rows]]


def make_hard(p, kernel):
    p.kernel, p.C, p.epsilon = kernel, math.inf, None


@family
def control(p, rng):
    """Nothing is changed."""


@family
def duplicates(p, rng):
    copy_rows(p, rng)


@family
def opposite_duplicates(p, rng):
    copy_rows(p, rng, sign=-1)
    p.C = power(rng, 0, 5)


@family
def near_duplicates(p, rng):
    copy_rows(p, rng, rng.choice([-1, 1]), jitter=power(rng, -9, -6))
    p.C = power(rng, 2, 6)


@family
def identical_rows(p, rng):
    p.X[:] = p.X[0]


@family
def collinear(p, rng):
    p.X = p.X[:, :2] @ rng.normal(size=(p.X[:, :2].shape[1], 6))


@family
def lattice(p, rng):
    p.X = rng.integers(-2, 3, p.X.shape).astype(float)
    p.X[:2] = [[-1], [1]]
    p.target, p.C = p.X.sum(axis=1), 10.0 ** rng.integers(3)
    if p.epsilon is not None:
        p.epsilon, p.target = 1.0, p.target + rng.integers(-1, 2, len(p.X))
    elif rng.random() < 0.5:
        p.C = math.inf


@family
def bias_interval(p, rng):
    n = len(p.X) // 2 * 2
    p.X, p.target, p.C = p.X[:n], p.target[:n] - np.median(p.target[:n]), power(rng, -4, -2)


@family
def tiny_C(p, rng):
    p.C = power(rng, -8, -4)


@family
def huge_C(p, rng):
    p.C = power(rng, 5, 10)
    if isinstance(p.kernel, RBF):
        p.kernel = RBF(power(rng, -2, -0.5))


@family
def thin_margin(p, rng):
    make_hard(p, Linear())
    near = min(len(p.X), 2 * p.X.shape[1] + 2)
    p.X[:, 0] = np.copysign(p.X[:, 0], p.target)
    p.X[:near, 0] = np.copysign(power(rng, -6, -3), p.target[:near])
    p.X = p.X @ np.linalg.qr(rng.normal(size=(p.X.shape[1],) * 2))[0]


@family
def curved_hard_margin(p, rng):
    make_hard(p, RBF(power(rng, -0.5, 0.5)) if rng.random() < 0.5 else Polynomial(4, 0.3))
    radius = np.linalg.norm(p.X, axis=1)
    p.target = radius - np.median(radius) if p.X.shape[1] == 1 else p.target


@family
def inseparable(p, rng):
    make_hard(p, p.kernel)
    if isinstance(p.kernel, Linear):
        p.target[2:] = rng.normal(size=len(p.X) - 2)
    else:
        copy_rows(p, rng, sign=-1)


@family
def linear_offset(p, rng):
    p.kernel, p.C = Linear(), power(rng, -1, 1)
    p.X += power(rng, 3, 9) * (rng.random(p.X.shape[1]) < 0.8)


@family
def rbf_offset(p, rng):
    p.kernel, p.X = RBF(0.5), p.X + power(rng, 3, 9)


@family
def timestamps(p, rng):
    p.X[:, 0] = 1.7e9 + np.round(3600 * p.X[:, 0])
    p.kernel, p.C = Linear() if rng.random() < 0.5 else RBF(sigma=600), power(rng, 0, 1)


@family
def mixed_scales(p, rng):
    p.X *= np.geomspace(1, 1e6, p.X.shape[1]) * power(rng, -3, 0)
    p.kernel = RBF(1 / p.X.var(axis=0).sum()) if isinstance(p.kernel, RBF) else Linear()


@family
def unscaled_polynomial(p, rng):
    p.X = power(rng, 1, 2) * (1 + p.X[:, :3] / 5)
    p.kernel, p.C = Polynomial(rng.integers(2, 8), 1 / p.X.shape[1]), 1.0


@family
def tiny_gamma(p, rng):
    p.kernel, p.C = RBF(power(rng, -8, -5)), power(rng, 0, 8)


@family
def huge_gamma(p, rng):
    p.kernel = RBF(power(rng, 3, 6))


@family
def imbalance(p, rng):
    p.epsilon, p.target = None, np.where(np.arange(len(p.X)) == 1, 1, -1)


@family
def wide_weights(p, rng):
    p.weights, p.C = power(rng, -6, 6, len(p.X)), 1.0


@family
def zero_weights(p, rng):
    p.weights = rng.integers(3, size=len(p.X)).astype(float)
    p.weights[:2] = 1


@family
def no_tube(p, rng):
    p.epsilon = 0.0


@family
def wide_tube(p, rng):
    p.epsilon = np.ptp(p.target) * rng.choice([0.5, 1.5])


@family
def constant_targets(p, rng):
    p.epsilon, p.target[:] = rng.choice([0, 0.1]), rng.choice([0, 3.7, 1e8])


@family
def offset_targets(p, rng):
    p.epsilon, p.target = 0.1, p.target + power(rng, 5, 9)


@family
def huge_targets(p, rng):
    scale = power(rng, 5, 9)
    p.epsilon, p.target, p.C = scale / 100, scale * (1 + p.target / 4), scale


@family
def two_rows(p, rng):
    p.X, p.target = p.X[:2], p.target[:2]
    p.X[1] = p.X[0] + power(rng, -6, 0) * p.X[1]
    if p.epsilon is None:
        p.C = math.inf
