"""Choose the variables of a round's block."""

from __future__ import annotations

import math

import numpy as np

from svmref.numerics.arrays import Array
from svmref.numerics.gram import Gram
from svmref.numerics.precision import FLOAT64
from svmref.solvers.point import Point, largest


def working_set(
    x: Point, rise: Array, fall: Array, gram: Gram, entries: int, random: np.random.Generator
) -> tuple[Array, bool]:
    """A mask of the free variables and a batch of violators, and whether it has them all.

    The batch is drawn at random: the worst violators are alike, and a block of them would fit
    their noise. When violators run short, some variables that are near to violating join them.

    Args:
        x: The variables in play.
        rise: How much each wants to rise.
        fall: How much each wants to fall.
        gram: The operator, for the cost of its rows.
        entries: The room for the block and, if both fit, for the finish's factor.
        random: A seeded generator.
    """
    chosen, sides = x.free, 2 * len(x.groups)
    free = int(np.count_nonzero(chosen))
    capacity = math.isqrt(entries // 2)
    if free > 0.9 * capacity and gram.precision == FLOAT64:
        capacity = math.isqrt(entries)
    if capacity >= len(chosen):  # Everything fits, so let it put no cap on the batch.
        capacity = 3 * len(chosen) + sides
    batch = min(_best_batch(x, free, gram), (capacity - free - sides) // 2)
    if batch < 1:
        return _keenest(x, rise, fall, capacity // sides), False
    whole = True
    for pull in (rise, fall):
        pull = np.where(chosen, -math.inf, pull)
        violators = (pull > 0).nonzero()[0]
        pull[violators] = random.random(len(violators))
        chosen[largest(pull, min(batch, 48 + 3 * len(violators) // 2))] = True
        whole &= len(violators) <= batch
    return chosen if whole else chosen | _keenest(x, rise, fall, 1), whole


def _best_batch(x: Point, free: int, gram: Gram) -> int:
    """A round pays for the free variables' kernel rows, and for a block that grows as batch².

    But where most support vectors are free, most newcomers stay, so their entries are not wasted.
    """
    if gram.precision != FLOAT64:
        return 8
    rows = gram.work(free) / gram.work(1)
    staying = free / (1 + np.count_nonzero(x.c))
    return int(max(96, math.sqrt(len(x.c) * (rows + 80) / 24), rows * staying**4))


def _keenest(x: Point, rise: Array, fall: Array, count: int) -> Array:
    """In each group, so many variables that are keenest to rise, and as many to fall."""
    chosen = np.zeros(len(x.c), bool)
    for group in x.groups:
        for pull in (rise, fall):
            chosen[largest(np.where(group, pull, -math.inf), count)] = True
    return chosen
