"""The textbook quantities on input that the claims do not draw: weights, names, sparse, bad."""

import math

import numpy as np
import pytest
from scipy.sparse import csr_array

from svmref import RBF, Classification, InvalidInput, Regression, geometry, solve

X = [[2, 2], [4, 3], [0, 2], [2, 0], [1, 1]]
LABELS = ["yes", "yes", "no", "no", "yes"]
PROBLEM = Classification(X, LABELS)
SQUARED = Classification(X, LABELS, loss="squared-hinge")
NO_BIAS = Classification(X, LABELS, bias_penalty=math.inf)


@pytest.mark.parametrize("store", [np.array, csr_array])
def test_objectives_agree_with_the_certificate_under_weights(store):
    problem = Classification(store(X), LABELS, C=0.3, sample_weight=[1, 2, 0.5, 3, 2])
    best = solve(problem)
    alpha, proof = np.abs(best.coef), best.certificate
    assert geometry.normal(problem, alpha) == pytest.approx(best.w)
    assert geometry.primal_objective(problem, best.w, best.bias) == pytest.approx(proof.primal)
    assert geometry.dual_objective(problem, alpha) == pytest.approx(proof.dual)
    xi = geometry.slack(problem, best.w, best.bias)
    products = geometry.slackness_products(problem, best.w, best.bias, xi, alpha)
    assert np.array(products) == pytest.approx(0)


def test_a_row_of_weight_zero_does_not_narrow_the_street():
    problem = Classification(X, LABELS, C=math.inf, sample_weight=[1, 1, 1, 1, 0])
    assert geometry.geometric_margin(problem, [1, 1], -3) == pytest.approx(0.5**0.5)
    assert geometry.primal_objective(problem, [1, 1], -3) == 1


def test_slack_under_a_hard_margin_costs_infinity():
    assert geometry.primal_objective(Classification(X, LABELS, C=math.inf), [1, 1], -3) == math.inf


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_distance_survives_any_scale_of_the_plane(scale):
    assert geometry.distance([[3, 4]], [3 * scale, 4 * scale], 0) == pytest.approx(5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: geometry.distance(X, [0, 0], 1), "not a hyperplane"),
        (lambda: geometry.distance(X, [1, 2, 3], 1), "3 entries, but X has 2 columns"),
        (lambda: geometry.slack(PROBLEM, [1, math.nan], 1), "NaN"),
        (lambda: geometry.slack(PROBLEM, [1, 1], None), "b must be a number"),
        (lambda: geometry.margins(Classification(X, LABELS, kernel=RBF(1)), [1, 1], 0), "linear"),
        (lambda: geometry.dual_objective(Regression(X, range(5)), np.ones(5)), "not Regression"),
        (lambda: geometry.primal_objective(SQUARED, [1, 1], 0), "squared-hinge"),
        (lambda: geometry.dual_objective(SQUARED, np.ones(5)), "squared-hinge"),
        (lambda: geometry.residuals(NO_BIAS, np.ones(5)), "bias_penalty=inf"),
        (lambda: geometry.normal(PROBLEM, [1, 1]), "5 rows"),
        (lambda: geometry.hull_points(PROBLEM, [1, 0, 0, 0, 0]), "each class"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InvalidInput, match=cause):
        call()
