"""The biases that are read from the dual are exactly those at which the primal is least."""

import numpy as np
import pytest

from svmref import certify, solve
from svmref.dual import pour
from tests.samples import sample


@pytest.mark.parametrize("method", ["smo", "qp"])
@pytest.mark.parametrize(
    ("task", "changes"),
    [
        ("classification", {"y": np.resize([1, -1], 20), "C": 0.01}),
        ("regression", {"C": 0.01}),
        ("nu-regression", {"C": 0.01, "nu": 0.5}),
        ("nu-regression", {"C": 0.01, "nu": 1}),
        ("one-class", {"nu": 0.5}),
    ],
)
def test_the_bias_interval_is_all_optimal_and_cannot_be_wider(task, changes, method):
    problem = sample(task, n=20, **changes)
    solution = solve(problem, method)
    least, greatest = solution.bias_interval
    assert least + 1e-4 < solution.bias < greatest - 1e-4
    biases = least - 1e-5, least, solution.bias, greatest, greatest + 1e-5
    optimal = [certify(problem, solution.coef, b).gap < 1e-10 for b in biases]
    assert optimal == [False, True, True, True, False]


def test_pouring_fills_rooms_in_order():
    assert pour(5, np.array([2, 0, np.inf, 9])).tolist() == [2, 0, 3, 0]
    assert pour(5, np.array([1.0, 2])).tolist() == [1, 2]
