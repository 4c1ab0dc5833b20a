"""The certificate, against objectives that are worked on paper or written out as in a textbook."""

import math
from dataclasses import astuple
from fractions import Fraction

import numpy as np
import pytest

from svmref import (
    Certificate,
    Classification,
    IndefiniteKernel,
    InvalidInput,
    Multiclass,
    NuClassification,
    NuRegression,
    OneClass,
    Regression,
    certificate,
    certify,
    solve,
)
from svmref.kernels import RBF, Linear, Polynomial, Precomputed
from svmref.numerics.precision import PRECISIONS
from tests.samples import sample, uneven_weights

X, Y, INF = [[0], [2]], [-1, 1], math.inf
SOFT, HARD = Classification(X, Y, C=3), Classification(X, Y, C=INF)
EPS = 2.0**-52


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("problem", "coef", "bias", "primal", "dual", "violation", "infeasibility"),
    [
        pytest.param(SOFT, [-0.5, 0.5], -1, 0.5, 0.5, 0, 0, id="optimal"),
        pytest.param(SOFT, [-0.5, 0.5], -0.75, 1.25, 0.5, 0.25, 0, id="bias too high"),
        pytest.param(SOFT, [-0.5, 0.5], -1.25, 1.25, 0.5, 0.25, 0, id="bias too low"),
        pytest.param(SOFT, [0, 0], 0, 6, 0, 1, 0, id="nothing learnt"),
        pytest.param(SOFT, [-1.5, 1.5], -3, 4.5, -1.5, 2, 0, id="too steep"),
        pytest.param(SOFT, [-4, 4], -8, 32, -12, 7, 1, id="outside the box"),
        pytest.param(SOFT, [-0.75, 0.5], -1, 0.5, 0.375, 0.25, 0.25, id="unbalanced"),
        pytest.param(HARD, [-0.5, 0.5], -1, 0.5, 0.5, 0, 0, id="hard optimal"),
        pytest.param(HARD, [-0.25, 0.25], -0.5, 0.5, 0.375, 0.5, 0, id="hard too shallow"),
        pytest.param(HARD, [-1, 1], -2, 0.5, 0, 1, 0, id="hard too steep"),
        pytest.param(HARD, [-0.5, 0.5], -1.5, 2, 0.5, 0.5, 0, id="hard off centre"),
        pytest.param(HARD, [-0.5, 0.5], 0, INF, 0.5, 1, 0, id="hard touching"),
        pytest.param(HARD, [-0.5, 0.5], 1, INF, 0.5, 2, 0, id="hard not separating"),
        (NuClassification(X, Y, nu=0.5), [-0.5, 0.5], -1, 0.5, 0.5, 0, 0),
        (NuClassification(X, Y, nu=0.5), [-0.25, 0.25], -0.5, 0.625, 0.375, 0.5, 0),
        (Regression(X, [0, 3], epsilon=0.5), [-0.5, 0.5], 0.5, 0.5, 0.5, 0, 0),
        (Regression(X, [0, 3], epsilon=0.5), [-0.25, 0.25], 0, 1.625, 0.375, 1.5, 0),
        (NuRegression(X, [0, 3], nu=0.5), [-0.5, 0.5], 0.5, 1, 1, 0, 0),
        (NuRegression(X, [0, 3], nu=0.5), [-0.5, 0.5], 0.75, 1.25, 1, 0.25, 0),
        (OneClass([[1], [2]], nu=0.25), [0.5, 0], -0.5, -0.125, -0.125, 0, 0),
        (OneClass([[1], [2]], nu=0.25), [0, 0.5], -1.5, 0.25, -0.5, 0.5, 0),
    ],
)
def test_on_paper(problem, coef, bias, primal, dual, violation, infeasibility, exact):
    found = certify(problem, coef, bias, exact=exact)
    gap = primal - dual
    relative = gap / max(abs(primal), abs(dual)) if gap < INF else INF
    assert astuple(found)[:6] == (primal, dual, gap, relative, violation, infeasibility)
    assert found.precision == ("exact" if exact else "float64")
    assert (found.rounding == 0) if exact else (found.rounding < 1e-13)


def textbook_values(problem, c, b):
    """The primal at (c, b) and the dual at c, in the arithmetic of c."""
    number = np.frompyfunc(type(c[0]), 1, 1)
    X, y, w, C = map(number, (problem.X, problem.y.astype(float), problem.weights, problem.C))
    g = (number(problem.kernel.gamma) * X @ X.T + number(problem.kernel.coef0)) ** 2 @ c
    if problem.task == "classification":
        return c @ g / 2 + C * w @ np.maximum(0, 1 - y * (g + b)), y @ c - c @ g / 2
    epsilon = number(problem.epsilon)
    loss = np.maximum(0, abs(y - g - b) - epsilon)
    return c @ g / 2 + C * w @ loss, y @ c - epsilon * abs(c).sum() - c @ g / 2


def wrong_answer(task, seed):
    """A small problem, and coefficients that are exactly feasible but far from optimal."""
    kernel = Polynomial(2, 0.3, 0.7)
    problem = sample(task, n=12, seed=seed, kernel=kernel, sample_weight=uneven_weights(12))
    up, down = (np.flatnonzero((problem.y * sign > 0) * problem.weights)[:2] for sign in (1, -1))
    coef = np.zeros(12)
    coef[up], coef[down] = (0.3, 1.1), (-1.1, -0.3)
    return problem, coef


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("seed", range(6))
def test_the_bounds_are_the_textbook_objectives(task, seed):
    problem, coef = wrong_answer(task, seed)
    primal, dual = textbook_values(problem, coef, 0.1)
    found = certify(problem, coef, 0.1)
    assert (found.primal, found.dual) == pytest.approx((primal, dual), rel=1e-13)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("seed", range(6))
def test_the_exact_check_rounds_outward_by_less_than_one_float(task, seed):
    problem, coef = wrong_answer(task, seed)
    primal, dual = textbook_values(problem, np.array([Fraction(c) for c in coef]), Fraction(0.1))
    proof = certify(problem, coef, 0.1, exact=True)
    assert math.nextafter(proof.primal, -INF) < primal <= proof.primal
    assert proof.dual <= dual < math.nextafter(proof.dual, INF)
    assert math.nextafter(proof.gap, -INF) < primal - dual <= proof.gap


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("exact", [False, True])
def test_any_answer_at_all_brackets_the_optimal_value(seed, exact):
    rng = np.random.default_rng(seed)
    for problem in SOFT, HARD, Regression(X, [0, 3], epsilon=0.5):
        found = certify(problem, rng.normal(0, 3, 2), rng.normal(), exact=exact)
        assert found.dual <= 0.5 <= found.primal
        assert found.kkt_violation >= found.infeasibility > 0


def test_a_miss_by_rounding_is_no_infeasibility_but_a_larger_one_is():
    problem = Classification(X, Y, C=0.25)
    for exact, miss, counted in (0, 4 * EPS, 0), (0, -4 * EPS, 0), (0, 1e-12, 1), (1, 4 * EPS, 1):
        found = certify(problem, [-0.25, 0.25 + miss], -0.5, exact=bool(exact))
        assert found.infeasibility == pytest.approx(counted * miss, rel=1e-3, abs=0)
        assert found.kkt_violation == found.infeasibility


def test_a_sum_that_misses_by_rounding_is_left_alone():
    problem = Classification([[0], [2], [2], [1]], [-1, 1, 1, 1])
    assert certify(problem, [-0.5, 0.25, 0.25 - EPS, 0], -1).infeasibility == 0


def test_the_repair_of_a_sum_goes_where_the_residual_points():
    problem = Classification([[0], [2], [9]], [-1, 1, 1])
    assert certify(problem, [-0.5, 0.25, 0], -0.5).dual == 0.5


def test_the_rounding_estimate_counts_the_terms_of_g_and_the_bias():
    problem = Regression(X, [1e6, 1e6], epsilon=0)
    assert certify(problem, [0, 0], 1e6).rounding == 2 * EPS * 1e6
    assert 2 * EPS <= certify(SOFT, [-0.5, 0.5], 0).rounding <= 32 * EPS


def test_the_precision_rises_where_float64_would_misjudge():
    far = Classification(np.add(X, 2.0**40), Y, C=3)
    right, wrong = (certify(far, [-0.5, 0.5], b - 2.0**40) for b in (-1, -0.75))
    assert (right.precision, right.gap, wrong.gap) == ("256-bit", 0, 0.75)


def test_precise_coefficients_keep_their_digits():
    with PRECISIONS[1].context():
        half = PRECISIONS[1].lift(0.5) + 2.0**-100
        found = certify(SOFT, np.array([-half, half]), -2 * half)
    assert (found.precision, found.kkt_violation) == ("256-bit", 2.0**-99)


def test_a_large_offset_in_the_targets_costs_the_dual_no_digits():
    found = certify(Regression(X, [1e15, 1e15 + 3], epsilon=0.5), [-0.1, 0.1], 1e15)
    assert found.dual == pytest.approx(0.18, rel=1e-14)


def test_the_exact_check_takes_a_precomputed_kernel():
    problem = Classification(Linear()(X), Y, kernel=Precomputed())
    assert certify(problem, [-0.5, 0.5], -1, exact=True).gap == 0


def test_the_exact_check_has_a_limit(monkeypatch):
    monkeypatch.setattr(certificate, "MAX_PRECISE_WORK", 30)
    assert certify(SOFT, [0, 0.5], -1, exact=True).precision == "exact"
    with pytest.raises(InvalidInput, match=r"^this problem is too large .* use exact=False$"):
        certify(SOFT, [-0.5, 0.5], -1, exact=True)


@pytest.mark.parametrize(
    ("problem", "coef", "bias", "message"),
    [
        (SOFT, [1], 0, r"^coef has shape \(1,\), but X has 2 rows"),
        (SOFT, [0, math.nan], 0, r"^coef\[1\] is NaN"),
        (SOFT, [0, 0], INF, r"^bias.* is infinite"),
        (
            Classification(X, Y, kernel=RBF(1)),
            [0, 0],
            0,
            "RBF.* no exact form; the exact .*kernels$",
        ),
    ],
)
def test_refusals_name_the_cause(problem, coef, bias, message):
    with pytest.raises(InvalidInput, match=message):
        certify(problem, coef, bias, exact=True)


def test_an_indefinite_kernel_gets_no_certificate():
    with pytest.raises(IndefiniteKernel):
        certify(Classification([[1, 3], [3, 1]], Y, kernel=Precomputed()), [-1, 1], 0)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("changes", "coef", "bias", "primal", "dual", "violation"),
    [
        ({"loss": "squared-hinge"}, [-0.25, 0.25], -0.5, 0.625, 0.34375, 0.375),
        ({"loss": "least-squares"}, [-1, 1], -2, 4, -0.5, 1.5),
        ({"bias_penalty": INF}, [0, 0.25], 0, 1.125, 0.125, 1),
        ({"bias_penalty": INF}, [0, 0.25], 1, INF, 0.125, 2),
        ({"bias_penalty": 2}, [-1, 0.5], -0.25, 1.3125, 0.9375, 0.75),
    ],
)
def test_the_other_objectives_on_paper(changes, coef, bias, primal, dual, violation, exact):
    problem = Classification(X, Y, C=1, **changes)
    proof = certify(problem, coef, bias, exact=exact)
    assert (proof.primal, proof.dual, proof.kkt_violation) == (primal, dual, violation)
    if primal < INF:
        (form, c), g = problem.variables(np.array(coef)), problem.gram().matvec(np.array(coef))
        assert certificate.relative_gap(form, c, g, [bias]) == proof.relative_gap


def test_several_certificates_add_their_objectives_and_keep_the_worst_of_the_rest():
    first = Certificate(3, 2, 1, 0.3, 5, 0, 7, "256-bit", 0)
    second = Certificate(30, 20, 10, 0.2, 4, 6, 8, "float64", 9)
    assert astuple(certificate.combined([first, second])) == (
        33,
        22,
        11,
        0.3,
        5,
        6,
        8,
        "256-bit",
        9,
    )


THREE = Multiclass([[0], [2], [4]], [0, 1, 2], C=3)
PAIRS, BIASES = [[-0.5, 0.5], [-0.125, 0.125], [-0.5, 0.5]], [-1, -1, -3]


def test_a_pairs_coefficients_may_be_given_for_its_own_rows_or_for_all():
    on_all_rows = [[-0.5, 0.5, 0], [-0.125, 0, 0.125], [0, -0.5, 0.5]]
    for coef in PAIRS, on_all_rows:
        proof = certify(THREE, coef, BIASES, exact=True)
        assert (proof.primal, proof.gap, proof.precision) == (1.125, 0, "exact")


def test_a_model_is_certified_by_its_own_coefficients_and_biases():
    assert certify(THREE, solve(THREE)).primal == pytest.approx(1.125)
    assert certify(SOFT, solve(SOFT)).primal == pytest.approx(0.5)


JOINT = THREE.but(strategy="crammer-singer", bias_penalty=INF)


@pytest.mark.parametrize(
    ("problem", "arguments", "message"),
    [
        (SOFT, [[-1, 1]], "certify takes the coefficients and a bias, or a model from solve$"),
        (THREE, [PAIRS, 0], "one-vs-one on 3 classes has 3 machines"),
        (THREE, [PAIRS[:2], BIASES], "one-vs-one on 3 classes has 3 machines"),
        (
            THREE,
            [np.ones((3, 3)), BIASES],
            "a pair's coef is not zero at a row that it does not have$",
        ),
        (JOINT, [PAIRS, BIASES], r"coef has shape \(2,\)"),
        (JOINT, [np.eye(3), [0, 0, INF]], r"bias\[2\] is infinite"),
    ],
)
def test_an_answer_of_the_wrong_shape_is_refused(problem, arguments, message):
    with pytest.raises(InvalidInput, match=f"^{message}"):
        certify(problem, *arguments)


def test_a_joint_certificate_on_paper():
    # Only row 1 has multipliers: α = 1 against class 0. So w = (−2, 2, 0).
    coef = np.array([[0, -1, 0], [0, 1, 0], [0, 0, 0]])
    proof, rounding = certify(JOINT, coef, [0, 0, 0]), JOINT.gram().rounding(np.array([0, 1, 0]))
    assert astuple(proof)[:4] == (4 + 3 * (1 + 0 + 9), 1 - 4, 37, 37 / 34)
    assert proof.kkt_violation > 1
    assert astuple(proof)[5:] == (0, 2 * rounding, "float64", 0)
    assert certify(JOINT, 100 * coef, [0, 0, 0]).infeasibility == 97
    with pytest.raises(InvalidInput, match=r"^there is no exact check of crammer-singer"):
        certify(JOINT, coef, [0, 0, 0], exact=True)


def test_a_certificate_states_the_ridge_that_it_is_about():
    rows = np.random.default_rng(0).normal(size=(20, 2))
    problem = Classification((rows @ rows.T).astype("f4"), np.arange(20) % 2, kernel=Precomputed())
    assert certify(problem, np.zeros(20), 0).ridge == problem.ridge > 0


@pytest.mark.parametrize(("spare", "fits"), [(0, True), (-1, False)])
def test_three_products_and_the_data_must_fit_the_limit_on_precise_work(spare, fits, monkeypatch):
    gram = sample("classification", n=10, d=2, kernel=RBF(1)).gram()
    monkeypatch.setattr(certificate, "MAX_PRECISE_WORK", 3 * gram.work(4) + 16 * 20 + spare)
    assert certificate.affordable(gram, np.arange(10) < 4) == fits
