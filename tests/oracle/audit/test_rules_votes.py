"""Which classes a right answer may predict, when each machine's f is known only within a range."""

from itertools import combinations, product

import numpy as np
import pytest
from pytest import approx

from svmref import Multiclass
from svmref.oracle.audit.optimum import (
    certain_labels,
    optima_of,
    optimal_range,
    possible_labels,
    tied,
)
from tests.oracle.audit.on_paper import CLOUD, TOL, optimum

THREE = Multiclass([[0], [2], [4]], list("abc"))


def votes(f, k):
    """Each pair votes for its greater class if its f is positive."""
    pairs = zip(combinations(range(k), 2), f, strict=True)
    return np.bincount([j if value > 0 else i for (i, j), value in pairs], minlength=k)


def test_with_exact_values_the_most_votes_win_and_a_tie_goes_to_the_first():
    f = np.array(list(product([-0.5, 0, 0.5], repeat=6)))
    counts = np.array([votes(row, 4) for row in f])
    assert (possible_labels(f, f, 4, True) == np.eye(4)[counts.argmax(axis=1)]).all()
    assert (possible_labels(f, f, 4, True, any_tie=True) == (counts.max(1) == counts.T).T).all()


def test_no_winner_is_left_out_and_with_one_pair_in_doubt_none_is_added():
    for ranges in product([(-0.5, 0), (0, 0.5), (0.25, 0.5)], repeat=3):
        low, high = np.array(ranges).T[:, None]
        winners = {votes(f, 3).argmax() for f in product(*ranges)}
        assert winners <= set(np.flatnonzero(possible_labels(low, high, 3, True)))
        if ranges.count((0, 0.5)) <= 1:
            assert certain_labels(THREE, low, high) == (winners.pop() if len(winners) == 1 else -1)


def test_without_votes_a_class_can_win_if_its_greatest_f_reaches_every_other_least():
    low, high = np.array([[0, 2, 1], [5, 0, 0]]), np.array([[1, 3, 2], [6, 4, 4]])
    assert possible_labels(low, high, 3, False).tolist() == [[0, 1, 1], [1, 0, 0]]
    problem = Multiclass(THREE.X, THREE.y, strategy="one-vs-rest")
    assert certain_labels(problem, low, high).tolist() == [-1, 0]


@pytest.mark.parametrize(("options", "shift"), [({}, 2.5), ({"any_bias": False}, 0)])
def test_the_range_of_f_is_its_band_and_any_optimal_shift_on_each_side(options, shift):
    low, high = optimal_range(CLOUD, [optimum(CLOUD)], np.c_[[0.0, 4]], TOL, **options)
    f, width = np.c_[[-17.5, 2.5]], shift + 5 * TOL * 5
    assert (low, high) == (approx(f - width), approx(f + width))


def test_a_tie_counts_only_where_no_pair_in_doubt_could_change_the_winner():
    Z, optima = np.zeros((5, 1)), optima_of(THREE, TOL)
    f = np.array([[1, -1, 1], [1, 1, 1], [1, -1, 0.01], [0.01, -1, 1], [-0.1, 0.1, -0.1]])
    for machine, column in zip(optima, f.T, strict=True):
        vars(machine).update(at=lambda _, column=column: column, edges=[(0, 0)])
    assert tied(THREE, optima, Z, TOL).tolist() == [True, False, False, True, True]
