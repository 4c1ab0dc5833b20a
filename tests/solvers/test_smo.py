"""SMO's step and its choice of pair, on states small enough to follow on paper."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmref import RBF
from svmref.solvers.smo import Point, argmax, curvature, select_pair, smo, step, step_length
from tests.samples import sample

K = np.array([[2.0, 1, 0], [1, 4, 2], [0, 2, 6]])


def floats(*lists):
    return [np.array(values, float) for values in lists]


def choose(r, c=(0, 0, 0), groups=((1, 1, 1),), tol=0.0, K=K):
    """The pair that SMO takes when each box is [−1, 1]."""
    r, c, hi = floats(r, c, np.ones(len(r)))
    return select_pair(K, K.diagonal().copy(), r, c, -hi, hi, np.array(groups, bool), tol)


def test_curvature_is_the_squared_distance_in_feature_space():
    assert curvature(9.0, 25.0, 15.0) == 4


@pytest.mark.parametrize(
    ("slope", "eta", "room", "t"),
    [(3, 2, 9, 1.5), (3, 2, 1, 1), (1, 0.5, 9, 2), (3, 0, 9, 9), (3, -1, 9, 9)],
)
def test_a_step_goes_to_the_peak_or_the_wall(slope, eta, room, t):
    assert step_length(float(slope), float(eta), float(room)) == t


@pytest.mark.parametrize(
    ("lo", "hi", "t"),
    [([-9, -9, -9], [9, 9, 9], 2), ([-9, -9, -9], [9, 2, 9], 1), ([-9, -9, 1.5], [9, 9, 9], 0.5)],
)
def test_a_step_keeps_the_sum_and_the_gradient(lo, hi, t):
    r, c, lo, hi = floats([1, 7, -5], [-3, 1, 2], lo, hi)
    p = r + K @ c
    assert step(K, r, c, lo, hi, 1, 2) == t
    assert c.tolist() == [-3, 1 + t, 2 - t]
    assert r.tolist() == (p - K @ c).tolist()


def test_a_clipped_step_lands_exactly_on_its_bounds():
    assert 0.3 + (0.9 - 0.3) != 0.9
    r, c, lo, hi = floats([99, 0, 0], [0.3, -0.3, 0], [-0.9] * 3, [0.9] * 3)
    step(K, r, c, lo, hi, 0, 1)
    assert c.tolist() == [0.9, -0.9, 0]


def test_the_partner_has_the_best_gain_and_not_the_least_residual():
    assert choose([4, 1, 0]) == (0, 1)  # Gains of 9/4 and 16/8.
    assert choose([3, 1, 0]) == (0, 2)  # Gains of 4/4 and 9/8.
    assert choose([-0.3, -0.2, -0.1]) == (2, 0)


def test_a_variable_on_a_bound_is_not_pushed_past_it():
    assert choose([4, 1, 0], c=[1, 0, 0]) == (1, 2)
    assert choose([4, 1, 0], c=[0, -1, 0]) == (0, 2)
    assert choose([4, 1, 0], c=[1, 0, -1]) == (-1, -1)
    assert choose([4, 1, 0], c=[1, 1, 1]) == (-1, -1)


def test_a_violation_of_tol_is_left_alone():
    assert choose([4, 1, 0], tol=3.0) == (0, 2)
    assert choose([4, 1, 0], tol=4.0) == (-1, -1)


def test_a_flat_direction_is_preferred():
    twins = np.array([[1.0, 0, 1], [0, 1, 0], [1, 0, 1]])
    assert choose([9, 0, 8.9], K=twins) == (0, 2)


def test_pairs_stay_in_one_group_and_the_best_group_is_taken():
    state = {"c": [0] * 4, "groups": [[1, 0, 1, 0], [0, 1, 0, 1]], "K": np.eye(4)}
    assert choose([9, 0, 8, 2], **state) == (3, 1)
    assert choose([9, 0, 6, 2], **state) == (0, 2)
    assert choose([9, 0, 7, 2], **state) == (0, 2)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_smo_counts_its_steps_and_stops_at_tol(task):
    problem = sample(task, n=8, kernel=RBF(1))
    dual = problem.dual()
    K = problem.gram().block(dual.row, dual.row)

    def run(most):
        r, c = dual.p.copy(), 0 * dual.p
        steps = smo(K, r, c, dual.lo, dual.hi, dual.groups, 1e-6, most)
        np.testing.assert_allclose(r, dual.p - K @ c, atol=1e-12)
        return steps, r[c < dual.hi].max() - r[c > dual.lo].min()

    steps, violation = run(500)
    assert steps < 500
    assert violation <= 1e-6
    fewer, violation = run(steps - 1)
    assert fewer == steps - 1
    assert violation > 1e-6


@given(st.lists(st.floats(allow_nan=False).map(lambda x: x + 0.0), min_size=1))
def test_argmax_agrees_with_numpy(values):
    assert argmax(np.array(values)) == np.argmax(values)


@pytest.mark.parametrize("size", [0.0, 5e-324, 1.0, 1.5, 1e300])
def test_argmax_tells_neighbouring_floats_apart(size):
    for x in size + 0.0, -size - 5e-324:
        above = math.nextafter(x, math.inf) + 0.0
        assert argmax(np.array([-math.inf, x, above, x, above])) == 2


def point(c):
    """Two groups, of three variables and of two, each in the box [0, 1]."""
    groups = np.array([[1, 1, 1, 0, 0], [0, 0, 0, 1, 1]], bool)
    return Point(np.array([4.0, 1, 2, 9, -7]), np.array(c, float), np.zeros(5), np.ones(5), groups)


def test_a_points_violation_is_that_of_its_worst_group():
    assert point([0, 1, 0.5, 1, 0]).violation() == (3, [2.5, 1])
    assert point([1, 0, 0, 1, 0]).violation() == (0, [3, 1])
    assert point([1, 0, 0, 0, 1]).violation() == (16, [3, 1])


def test_slopes_are_measured_from_the_mean_of_the_free_variables_or_else_the_middle_bias():
    x, off = point([0.5, 0.5, 0, 1, 0]), -np.inf
    assert x.free.tolist() == [True, True, False, False, False]
    rise, fall = x.slopes()
    assert (rise.tolist(), fall.tolist()) == ([1.5, -1.5, -0.5, off, -8], [-1.5, 1.5, off, -8, off])


def test_a_part_of_a_point_is_a_copy_of_those_variables():
    part = point([0.5, 0.25, 0, 1, 0])[np.array([3, 1])]
    shown = [values.tolist() for values in vars(part).values()]
    assert shown == [[9, 1], [1, 0.25], [0, 0], [1, 1], [[False, True], [True, False]]]
