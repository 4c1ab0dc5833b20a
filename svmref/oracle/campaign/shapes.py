"""Small data sets, each shaped to take a solver down another path.

Everything is drawn through `Dice`, which is a seeded generator in a campaign and Hypothesis in a
strategy. A roll of zero always gives the simplest choice, so that Hypothesis can shrink.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from svmref.numerics.arrays import Array

T = TypeVar("T")


@dataclass(frozen=True)
class Dice:
    """Random choices, all made from `roll(least, greatest)`, which gives a whole number."""

    roll: Callable[[int, int], int]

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

    def direction(self, d: int) -> Array:
        """A short vector of whole numbers that is not zero."""
        return np.append(self.pick([1.0, -1.0]), self.picks([0, 1, -1], d - 1))


#: Each shape turns scattered rows and labels ±1 into its own.
Shape = Callable[[Dice, Array, Array], tuple[Array, Array]]


def overlapping(dice: Dice, X: Array, y: Array) -> tuple[Array, Array]:
    """Two clouds that run into each other, so that some multipliers reach C."""
    return X + dice.pick([1, 0.5, 0]) * np.outer(y, dice.direction(X.shape[1])), y


def separable(dice: Dice, X: Array, y: Array) -> tuple[Array, Array]:
    """Two clouds with a street between them."""
    X = X.copy()
    X[:, 0] = dice.pick([1, -1]) * y * (np.abs(X[:, 0]) + dice.pick([1, 0.5, 0.1]))
    if X.shape[1] > 1:
        X[:, 0] += dice.pick([0, 1, -0.5]) * X[:, 1]
    return X, y


def duplicated(dice: Dice, X: Array, y: Array) -> tuple[Array, Array]:
    """Equal rows, with equal and with opposite labels: pairs that have no curvature."""
    X, y = overlapping(dice, X, y)
    for _ in range(dice.roll(1, 1 + len(X) // 2)):
        X[dice.roll(0, len(X) - 1)] = X[dice.roll(0, len(X) - 1)]
    return X, y


def collinear(dice: Dice, X: Array, y: Array) -> tuple[Array, Array]:
    """Rows on one line, which may leave a feature constant: a singular Gram matrix."""
    t, y = overlapping(dice, X[:, :1], y)
    return t * dice.direction(X.shape[1]) + dice.picks([0, 1, -1], X.shape[1]), y


def imbalanced(dice: Dice, X: Array, y: Array) -> tuple[Array, Array]:
    """One class with a few rows only."""
    y = np.full(len(y), dice.pick([-1.0, 1.0]))
    y[[dice.roll(0, len(y) - 1) for _ in range(1 + len(y) // 10)]] = -y[0]
    return overlapping(dice, X, y)


def balanced(dice: Dice, X: Array, y: Array) -> tuple[Array, Array]:
    """Classes of one size, sorted. A small C then leaves no support vector free."""
    return overlapping(dice, X, y[0] * np.where(np.arange(len(y)) < len(y) // 2, 1.0, -1.0))


def ring(dice: Dice, X: Array, y: Array) -> tuple[Array, Array]:
    """One class around the other, which no plane separates."""
    inside = np.argsort(np.vecdot(X, X), kind="stable")[: len(y) // 2]
    return X, y[0] * np.where(np.isin(np.arange(len(y)), inside), 1.0, -1.0)


SHAPES: list[Shape] = [
    *(overlapping, separable, duplicated, collinear, imbalanced, balanced, ring),
    *(overlapping, separable),
]


def labelled_rows(dice: Dice, n: int) -> tuple[Array, Array]:
    """n rows of about unit size, and labels ±1 of which both occur."""
    shape, d = dice.pick(SHAPES), dice.pick([1, 2, 2, 2, 3, 3, 5, 8])
    y = dice.picks([-1, 1], n)
    if (y == y[0]).all():
        y[-1] = -y[0]
    X, y = shape(dice, dice.grid(n, d, reach=2, grain=dice.pick([1, 10, 100])), y)
    return X + dice.pick([0, 0, 0, 1, -3]), y


def targets(dice: Dice, X: Array, y: Array) -> Array:
    """Real targets: a slope, a bend, a jump between the classes, an offset and noise."""
    t = X @ dice.direction(X.shape[1])
    noise = dice.grid(len(X), 1, reach=1, grain=10)[:, 0] * dice.pick([0, 1, 1, 3])
    trend = dice.pick([1, 0, 2]) * t + dice.pick([0, 0, 1]) * np.abs(t) + dice.pick([0, 1, 2]) * y
    return trend + noise + dice.pick([0, 0, 5, -20])
