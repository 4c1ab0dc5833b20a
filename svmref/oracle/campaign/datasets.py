"""Data sets that take a solver down different paths, and what makes a problem ordinary or hard.

Everything is drawn through a `Sampler`, which is a seeded generator in a campaign and Hypothesis in
a strategy. A roll of zero always gives the simplest choice, so that Hypothesis can shrink.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from svmref.kernels import RBF, squared_norms
from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT32_ROUNDING
from svmref.oracle.audit.assessment import TOL
from svmref.oracle.audit.residuals import function_tolerance, variation
from svmref.problems import Classification, Problem
from svmref.psd import centred
from svmref.solvers import solve

T = TypeVar("T")

#: The C for which `slow_to_converge` was measured.
SLOW_COST = 5
#: The most, in units of the decision function, that LIBSVM's stopping rule and its float32
#: kernels may move f on an ordinary problem. The audit allows 0.01.
STOPPING_ALLOWANCE, FLOAT32_ALLOWANCE = 2.5e-3, 1e-4
LIBSVM_TOLERANCE = 1e-3
#: At the largest feasible ν the bias is unbounded, and LIBSVM returns infinity.
MAX_SHARE_OF_NU = 0.95
#: Where a one-class f varies less than this, LIBSVM's tolerance can move the boundary far.
MIN_ONE_CLASS_SPREAD = 0.05
#: The most that C Σ v(‖x‖² + 1/β) may be, which bounds the condition of a linear problem.
MAX_LINEAR_CONDITION = 300


@dataclass(frozen=True)
class Sampler:
    """Random choices, all made from `roll(least, greatest)`, which gives a whole number."""

    roll: Callable[[int, int], int]

    @classmethod
    def seeded(cls, seed: int) -> Sampler:
        """A sampler that depends on nothing but the seed."""
        return cls(random.Random(seed).randint)

    def pick(self, options: Sequence[T]) -> T:
        """One of the options."""
        return options[self.roll(0, len(options) - 1)]

    def picks(self, options: Sequence[float], n: int) -> Array:
        """n of the options, with repeats."""
        return np.array([self.pick(options) for _ in range(n)], float)

    def grid(self, n: int, d: int, reach: int, grain: int) -> Array:
        """An n × d matrix of multiples of 1/grain between ±reach."""
        most = reach * grain
        return np.reshape([self.roll(-most, most) for _ in range(n * d)], (n, d)) / grain

    def shuffled(self, n: int) -> Array:
        """The numbers 0 to n − 1 in some order."""
        return np.argsort([self.roll(0, 10**6) for _ in range(n)], kind="stable")

    def direction(self, d: int) -> Array:
        """A short vector of whole numbers that is not zero."""
        return np.append(self.pick([1.0, -1.0]), self.picks([0, 1, -1], d - 1))


#: Each shape turns scattered rows and labels ±1 into its own.
Shape = Callable[[Sampler, Array, Array], tuple[Array, Array]]


def overlapping(rng: Sampler, X: Array, y: Array) -> tuple[Array, Array]:
    """Two clouds that run into each other, so that some multipliers reach C."""
    return X + rng.pick([1, 0.5, 0]) * np.outer(y, rng.direction(X.shape[1])), y


def separable(rng: Sampler, X: Array, y: Array) -> tuple[Array, Array]:
    """Two clouds with a gap between them."""
    X = X.copy()
    X[:, 0] = rng.pick([1, -1]) * y * (np.abs(X[:, 0]) + rng.pick([1, 0.5, 0.1]))
    if X.shape[1] > 1:
        X[:, 0] += rng.pick([0, 1, -0.5]) * X[:, 1]
    return X, y


def duplicated(rng: Sampler, X: Array, y: Array) -> tuple[Array, Array]:
    """Equal rows, with equal and with opposite labels: pairs that have no curvature."""
    X, y = overlapping(rng, X, y)
    for _ in range(rng.roll(1, 1 + len(X) // 2)):
        X[rng.roll(0, len(X) - 1)] = X[rng.roll(0, len(X) - 1)]
    return X, y


def collinear(rng: Sampler, X: Array, y: Array) -> tuple[Array, Array]:
    """Rows on one line, which may leave a feature constant: a singular Gram matrix."""
    t, y = overlapping(rng, X[:, :1], y)
    return t * rng.direction(X.shape[1]) + rng.picks([0, 1, -1], X.shape[1]), y


def imbalanced(rng: Sampler, X: Array, y: Array) -> tuple[Array, Array]:
    """One class with a few rows only."""
    y = np.full(len(y), rng.pick([-1.0, 1.0]))
    y[[rng.roll(0, len(y) - 1) for _ in range(1 + len(y) // 10)]] = -y[0]
    return overlapping(rng, X, y)


def balanced(rng: Sampler, X: Array, y: Array) -> tuple[Array, Array]:
    """Classes of one size, sorted. A small C then leaves no support vector free."""
    return overlapping(rng, X, y[0] * np.where(np.arange(len(y)) < len(y) // 2, 1.0, -1.0))


def ring(rng: Sampler, X: Array, y: Array) -> tuple[Array, Array]:
    """One class around the other, which no plane separates."""
    inside = np.argsort(np.vecdot(X, X), kind="stable")[: len(y) // 2]
    return X, y[0] * np.where(np.isin(np.arange(len(y)), inside), 1.0, -1.0)


SHAPES: list[Shape] = [
    *(overlapping, separable, duplicated, collinear, imbalanced, balanced, ring),
    *(overlapping, separable),
]


def scattered(rng: Sampler, n: int, d: int, shape: Shape) -> tuple[Array, Array]:
    """n rows of d features in this shape, and labels ±1 of which both occur."""
    y = rng.picks([-1, 1], n)
    if (y == y[0]).all():
        y[-1] = -y[0]
    X, y = shape(rng, rng.grid(n, d, reach=2, grain=rng.pick([1, 10, 100])), y)
    return X + rng.pick([0, 0, 0, 1, -3]), y


def clusters(rng: Sampler, n: int, d: int, apart: bool) -> tuple[Array, Array]:
    """Three to five classes, numbered from 0, each around a centre of its own."""
    k = min(rng.pick([3, 3, 4, 5]), n)
    y = np.array([rng.roll(0, k - 1) for _ in range(n)])
    y[rng.shuffled(n)[:k]] = range(k)
    spread = 0.25 if apart else rng.pick([1, 0.5, 2])
    return rng.grid(k, d, reach=2, grain=2)[y] + spread * rng.grid(n, d, reach=1, grain=20), y


def clouds(rng: Sampler, n: int, d: int, apart: bool) -> tuple[Array, Array]:
    """Two clouds of unit scale, for inexact solvers. Half are unbalanced, most off the origin."""
    in_ten = rng.pick([5, 5, 3, 7])
    y = np.where(rng.shuffled(n) < n * in_ten // 10, 1.0, -1.0)
    direction = rng.direction(d) / np.sqrt(d)
    X = rng.grid(n, d, reach=3, grain=10) / 2 + rng.pick([1, 1.5]) * np.outer(y, direction)
    X, y = separable(rng, X, y) if apart else (X, y)
    return np.round(X + rng.pick([0, 1.25, -1.25]) * direction, 2), y


def with_near_duplicates(rng: Sampler, problem: Problem) -> Problem:
    """Half the rows in pairs, of opposite labels, whose x·x + z·z − 2x·z rounds below zero."""
    X = 0.7 * problem.X + 0.13  # The squares of round numbers have no rounding error.
    y = problem.arrays["y"] if problem.is_classification else np.arange(problem.n) % 2
    pairs = zip(np.flatnonzero(y > 0)[: problem.n // 4], np.flatnonzero(y <= 0), strict=False)
    for i, j in pairs:
        near = X[i] + 1e-11 * np.outer(np.arange(100), rng.direction(X.shape[1]))
        x, z = near[:-1], near[1:]
        k = ((x * x).sum(1) + (z * z).sum(1) - 2 * (x * z).sum(1)).argmin()
        X[i], X[j] = x[k], z[k]
    return replace(problem, X=X)


def slow_to_converge(rng: Sampler) -> tuple[Array, Array]:
    """Random labels on 70 rows of 24 features. On them SMO takes 10,000 to 30,000 steps.

    Such draws vary a hundredfold in their steps, so these come from seeds that were measured.
    On each, a variable that LIBSVM's heuristic would shrink is needed again later.
    """
    measured = Sampler.seeded(rng.pick([12, 31, 35, 48, 75, 91, 100, 107, 197, 227]))
    return measured.grid(70, 24, reach=2, grain=8), measured.picks([-1, 1], 70)


def targets(rng: Sampler, X: Array, y: Array) -> Array:
    """Real targets: a slope, a bend, a jump between the classes, an offset and noise."""
    t = X @ rng.direction(X.shape[1])
    noise = rng.grid(len(X), 1, reach=1, grain=10)[:, 0] * rng.pick([0, 1, 1, 3])
    trend = rng.pick([1, 0, 2]) * t + rng.pick([0, 0, 1]) * np.abs(t) + rng.pick([0, 1, 2]) * y
    return trend + noise + rng.pick([0, 0, 5, -20])


# The two levels.


def is_ordinary(problem: Problem) -> bool:
    """Whether a right solver passes even with float32 kernels and LIBSVM's default tolerance."""
    if (nu := problem.scalars.get("nu", 0)) > MAX_SHARE_OF_NU * problem.max_nu:
        return False
    if nu and problem.is_classification and nu <= 1.001 * _least_nu(problem):
        return False
    # Whatever float64 cannot certify is far from ordinary, so no higher precision is asked for.
    K, solution = problem.kernel(problem.X), solve(problem, tol=10)
    c = solution.coef.astype(float)
    f = K @ c + float(solution.bias)
    # Where f hardly varies, the audit holds to their labels even rows that the tolerance can flip.
    near = function_tolerance(TOL) * variation(problem, f, noise=1e-9)
    flips = (np.abs(f) > near / 2) & (np.abs(f) < 2 * LIBSVM_TOLERANCE)
    if flips.any() and not problem.is_regression:
        return False
    if problem.is_one_class and c.sum() * np.median(centred(K).diagonal()) < MIN_ONE_CLASS_SPREAD:
        return False
    u, noise = problem.unit(K @ c), FLOAT32_ROUNDING * (np.abs(K) @ np.abs(c)).max()
    return bool(u * STOPPING_ALLOWANCE >= LIBSVM_TOLERANCE and u * FLOAT32_ALLOWANCE >= noise)


def suits_liblinear(problem: Problem) -> bool:
    """Whether LIBLINEAR's methods converge at their default settings, if it is their problem."""
    if not (problem.kernel.linear and problem.bias_penalty):
        return True
    curvatures = squared_norms(problem.X) + 1 / problem.bias_penalty
    return bool(problem.scalars["C"] * problem.weights @ curvatures <= MAX_LINEAR_CONDITION)


def _least_nu(problem: Problem) -> float:
    """The least ν whose margin ρ is wide enough, as LIBSVM's error is its tolerance over ρ.

    A ν-SVC is the C-SVC with C = 1/ρ and ν = Σ|c| / (CΣv), and this ν falls as C grows.
    """
    C, v = STOPPING_ALLOWANCE / LIBSVM_TOLERANCE, problem.weights
    twin = Classification(**problem.arrays, kernel=problem.kernel, C=C)
    return float(np.abs(solve(twin).coef).sum() / (C * v.sum()))


def hardened(rng: Sampler, problem: Problem) -> Problem:
    """The problem after up to two changes that defeat an ordinary solver."""
    for _ in range(rng.pick([0, 1, 1, 1, 2])):
        problem = replace(problem, **rng.pick(_extremes(rng, problem)))
    return problem


def _extremes(rng: Sampler, problem: Problem) -> list[dict[str, Any]]:
    """Each change that applies to this problem, as the arguments to replace."""
    (n, d), X = problem.X.shape, problem.X
    twins = X[: n // 2] + 10.0 ** -rng.roll(3, 9) * rng.direction(d)
    changes: list[dict[str, Any]] = [
        {"X": X + 10.0 ** rng.roll(2, 9)},  # As timestamps are. Inner products then cancel.
        {"X": X * rng.picks([1e3, 1, 1e-3, 1e2], d)},
        {"X": np.vstack([X[: n - len(twins)], twins])},
    ]
    if "C" in problem.scalars:
        changes.append({"C": rng.pick([1e4, 1e6, 1e8, 1e10, 1e-4, 1e-6, 1e-8])})
    if problem.has_nu:
        changes.append({"nu": rng.pick([1, 1e-2, 1e-4, 1e-6]) * problem.max_nu})
    if "epsilon" in problem.scalars:
        changes.append({"epsilon": rng.pick([0, 1e-9, 1e3])})
    if isinstance(problem.kernel, RBF):  # A Gram matrix of nearly all ones, or nearly the identity.
        changes.append({"kernel": RBF(gamma=rng.pick([1e-4, 1e-6, 1e-8, 1e3, 1e6]))})
    if problem.sample_weight is not None:
        changes.append({"sample_weight": rng.picks([1, 0, 1e3, 1e-3, 1e6, 1e-6, 1], n)})
    if problem.is_regression:
        scale, shift = rng.pick([(0, 1), (1e8, 0), (1e-6, 0), (1, 1e8), (1e4, 0)])
        changes.append({"y": problem.arrays["y"] * scale + shift})
    elif problem.targets is not None:
        first, margin = np.abs(X[:, 0]), 10.0 ** -rng.roll(2, 6)
        thin = np.c_[problem.targets * (first * (first > np.median(first)) + margin), X[:, 1:]]
        changes += [{"X": thin}] if problem.has_nu else [{"X": thin}, {"X": thin, "C": math.inf}]
    return changes
