"""How more than two classes become pairs: their order, their layout and their vote.

LIBSVM's model files and scikit-learn's `dual_coef_` share the layout. Support vectors are grouped
by class, and each has k − 1 coefficients: one against each other class, in order.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from svmref.numerics.arrays import Array


def pairs_of(k: int) -> list[tuple[int, int]]:
    """The pairs of k classes by position: (0, 1), (0, 2), …, (1, 2), …"""
    return list(combinations(range(k), 2))


def groups_of(counts: Sequence[int]) -> list[Array]:
    """The positions of each class's support vectors, given how many each has."""
    return np.split(np.arange(sum(counts)), np.cumsum(counts)[:-1])


def unpack(coef: Array, counts: Sequence[int]) -> Iterator[tuple[Array, Array]]:
    """Each pair's support vectors, by position, and their coefficients. Some may be zero."""
    groups = groups_of(counts)
    for i, j in pairs_of(len(counts)):
        both = np.concatenate([groups[i], groups[j]])
        yield both, np.concatenate([coef[groups[i], j - 1], coef[groups[j], i]])


def votes(for_second: Array, k: int) -> Array:
    """Each class's votes at each row. `argmax` then gives a tie to the first class.

    Args:
        for_second: For each row and each pair, whether the vote goes to the pair's second class.
        k: The number of classes.
    """
    count = np.zeros((k, len(for_second)), int)
    for (i, j), second in zip(pairs_of(k), for_second.T, strict=True):
        count[j] += second
        count[i] += ~second
    return count.T


def class_sums(to_first: Array, to_second: Array, k: int) -> Array:
    """Each class's total at each row, from what each pair gives its first and its second class."""
    sums = np.zeros((k, len(to_first)))
    for (i, j), first, second in zip(pairs_of(k), to_first.T, to_second.T, strict=True):
        sums[i] += first
        sums[j] += second
    return sums.T
