"""Small inputs on which other SVM libraries have gone wrong, with answers known on paper."""

import math

import numpy as np
import pytest

from svmref import (
    RBF,
    Classification,
    Infeasible,
    InvalidInput,
    NuClassification,
    OneClass,
    Polynomial,
    Regression,
    solve,
)
from tests.samples import data, sample

LINE = [[0], [1], [2], [3], [4], [5], [8], [9]], [-1, -1, -1, -1, -1, -1, 1, 1]


@pytest.fixture(params=["smo", "qp"])
def method(request):
    return request.param


def test_the_bias_comes_from_the_free_support_vectors_only(method):
    # Row 2 is on the wrong side, and would drag an average over all support vectors.
    solution = solve(Classification([[0], [4], [-1]], [-1, 1, 1], sample_weight=[9, 9, 1]), method)
    assert solution.support.tolist() == [0, 1, 2]
    assert [*solution.w, *solution.bias_interval] == pytest.approx([0.5, -1, -1])


def test_with_no_free_support_vector_the_bias_is_the_middle_of_an_interval(method):
    solution = solve(Classification([[0], [1], [2], [3]], [-1, -1, 1, 1], C=0.1), method)
    assert [*solution.bias_interval, solution.bias] == pytest.approx([-1, -0.2, -0.6])
    assert solution.certificate.primal == pytest.approx(0.32)


def test_two_points_whose_kernel_values_dwarf_their_distance():
    X = [[1, 70000], [2, 70000]]
    solution = solve(Classification(X, [0, 1], kernel=Polynomial(2, 0.5, 0)))
    assert solution.decision_function(X) == pytest.approx([-1, 1])
    assert float(solution.coef[1]) == pytest.approx(2 / 2450000002.25, rel=1e-6, abs=0)


@pytest.mark.parametrize("shift", [3000, 2.0**40])
def test_shifting_the_rows_changes_only_the_bias(method, shift):
    X = np.round(64 * data()[0]) / 64
    near, far = (solve(sample("classification", X=X + by), method) for by in (0, shift))
    assert far.w == pytest.approx(near.w)
    assert float(far.bias) == pytest.approx(near.bias - shift * near.w.sum())
    assert far.decision_function(X + shift) == pytest.approx(near.decision_function(X))


def test_a_row_midway_between_two_of_the_other_class_ends_the_hard_margin(method):
    with pytest.raises(Infeasible) as caught:
        solve(Classification([[0], [1], [2]], [1, -1, 1], C=math.inf), method)
    assert caught.value.witness == pytest.approx([0.5, 1, 0.5])


def test_rows_of_weight_zero_keep_their_numbers(method):
    solution = solve(Classification(*LINE, sample_weight=[0, 0, 1, 1, 1, 0, 1, 1]), method)
    assert solution.support.tolist() == [4, 6]
    assert solution.support_vectors.tolist() == [[4], [8]]


def test_the_largest_nu_has_a_finite_answer(method):
    solution = solve(NuClassification(*LINE, nu=0.5), method)
    # Before scaling, α = 1 at 4, 5, 8 and 9, so w = 8. Any margin ρ ≥ 20 is optimal.
    assert solution.support.tolist() == [4, 5, 6, 7]
    assert 0 < solution.w[0] <= 8 / 20 + 1e-9
    assert solution.certificate.relative_gap <= 1e-9
    with pytest.raises(InvalidInput, match=r"at most 0\.5"):
        NuClassification(*LINE, nu=0.6)


def test_one_class_with_a_tiny_nu_is_a_scaled_copy_with_no_outliers(method):
    X = data()[0]
    tiny, small = (solve(OneClass(X, kernel=RBF(0.5), nu=nu), method) for nu in (1e-6, 0.01))
    assert tiny.coef.sum() == pytest.approx(30e-6)
    np.testing.assert_allclose(tiny.coef * 1e4, small.coef, atol=1e-7)
    assert tiny.decision_function(X).min() > -1e-6 * abs(tiny.bias)


def test_one_class_with_nu_of_one_takes_the_end_of_its_half_line(method):
    solution = solve(OneClass([[1], [2]], nu=1), method)
    assert (solution.bias, solution.bias_interval) == (-6, (-math.inf, -6))


def test_one_row_can_be_regressed(method):
    solution = solve(Regression([[1]], [5], epsilon=0.5), method)
    assert (solution.bias_interval, solution.predict([[9]]).tolist()) == ((4.5, 5.5), [5])
