"""The five machines: what they refuse, and the dual that each reduces to, worked on paper."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array

from svmref import (
    RBF,
    Classification,
    Custom,
    IndefiniteKernel,
    InvalidInput,
    NegativeDistance,
    NuClassification,
    NuRegression,
    OneClass,
    Polynomial,
    Precomputed,
    Regression,
    Sigmoid,
)
from svmref.numerics.precision import EXACT, FLOAT64
from tests.samples import TASKS, sample, uneven_weights

X = [[0.0], [1.0], [3.0]]
LABELS, TARGETS, WEIGHTS = ["b", "a", "b"], [1.0, 2.0, 7.0], [1.0, 4.0, 3.0]
WEIGHTED = {"sample_weight": WEIGHTS}
ALL, INF = [[True] * 3], math.inf


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (
            Classification(X, LABELS, C=2, **WEIGHTED),
            ([1, -1, 1], [0, -8, 0], [2, 0, 6], ALL, [0]),
        ),
        (
            Classification(X, LABELS, C=INF, sample_weight=[0, 0.5, 2]),
            ([1, -1, 1], [0, -INF, 0], [0, 0, INF], ALL, [0]),
        ),
        (
            NuClassification(X, LABELS, nu=0.75, **WEIGHTED),
            ([0, 0, 0], [0, -4, 0], [1, 0, 3], [[1, 0, 1], [0, 1, 0]], [3, -3]),
        ),
        (
            Regression(X, TARGETS, C=2, epsilon=0.5, **WEIGHTED),
            (
                [0.5, 1.5, 6.5, 1.5, 2.5, 7.5],
                [0, 0, 0, -2, -8, -6],
                [2, 8, 6, 0, 0, 0],
                [[1] * 6],
                [0],
            ),
        ),
        (
            NuRegression(X, TARGETS, C=2, nu=0.25, **WEIGHTED),
            (
                TARGETS * 2,
                [0, 0, 0, -2, -8, -6],
                [2, 8, 6, 0, 0, 0],
                [[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]],
                [2, -2],
            ),
        ),
        (OneClass(X, nu=0.25, **WEIGHTED), ([0, 0, 0], [0, 0, 0], WEIGHTS, ALL, [2])),
    ],
)
def test_the_reduction(problem, expected):
    for dual, dtype in (problem.dual(), float), (problem.dual(EXACT), object):
        parts = dual.p, dual.lo, dual.hi, dual.groups, dual.delta
        assert tuple(part.tolist() for part in parts) == expected
        assert dual.p.dtype == dual.lo.dtype == dual.hi.dtype == dtype
        assert (dual.row.tolist(), dual.rows) == ([0, 1, 2] * (len(dual.p) // 3), 3)


@pytest.mark.parametrize("task", TASKS)
def test_an_exact_dual_rounds_nothing(task):
    problem = sample(task, sample_weight=uneven_weights())
    dual, c = problem.variables(np.resize([0.1, -0.3], 30), EXACT)
    numbers = np.concatenate([dual.p, dual.lo, dual.hi, c])
    assert all(hasattr(number, "denominator") for number in numbers)
    weights = [Fraction(w) for w in problem.weights]
    nu, C = Fraction(getattr(problem, "nu", 0)), Fraction(getattr(problem, "C", 1))
    share = 1 if task == "one-class" else Fraction(1, 2)
    assert problem.dual(EXACT).delta[0] == share * nu * C * sum(weights)


def test_a_nu_classifier_is_judged_as_the_soft_margin_that_it_implies():
    problem = NuClassification(X, LABELS, nu=0.75, **WEIGHTED)
    dual, c = problem.variables(np.array([5.0, -15, 10]))
    assert (dual.hi.tolist(), dual.p.tolist(), c.tolist()) == ([5, 0, 15], [1, -1, 1], [5, -15, 10])
    with pytest.raises(InvalidInput, match=r"^all coefficients are zero, which no ν-class.*are$"):
        problem.variables(np.zeros(3))


def test_the_largest_nu_is_feasible_though_it_is_rounded():
    for labels in [0] + [1] * 6, [1] + [0] * 6:
        problem = NuClassification(np.eye(7), labels, nu=np.nextafter(2 / 7, 1))
        assert problem.max_nu == 2 / 7
        assert problem.dual(EXACT).delta.tolist() == [1, -1]


def test_regression_splits_a_coefficient_by_its_sign():
    _, c = Regression(X, TARGETS).variables(np.array([0.5, -0.75, 0.25]))
    assert c.tolist() == [0.5, 0, 0.25, 0, -0.75, 0]


@pytest.mark.parametrize(
    ("coef", "expected"),
    [
        ([1, -2, 1], [1, 0, 1, 0, -2, 0]),
        ([0.5, -0.5, 0], [2, 0, 0, -1.5, -0.5, 0]),
        ([1.5, -1, 0], [2, 0, 0, -0.5, -1, 0]),
        ([-1.75, 1.5, 0.125], [0.25, 1.5, 0.125, -2, 0, 0]),
        ([1.875, -1.5, -0.125], [2, 0, 0, -0.125, -1.5, -0.125]),
        ([1, -2 + 1e-15, 1 - 1e-15], [1, 0, 1 - 1e-15, 0, -2 + 1e-15, 0]),
    ],
)
def test_nu_regression_shares_unused_mass_between_both_sides(coef, expected):
    problem = NuRegression(X, TARGETS, C=2, nu=0.25, **WEIGHTED)
    for precision in FLOAT64, EXACT:
        assert problem.variables(np.array(coef, float), precision)[1].tolist() == expected


def test_unused_mass_goes_only_where_there_is_room():
    _, c = NuRegression(X, TARGETS, nu=1).variables(np.array([1.25, -0.875, -0.125]))
    assert c.tolist() == [1.25, 0.125, 0.125, 0, -1, -0.25]


@pytest.mark.parametrize(
    ("problem", "unit"),
    [
        (Classification(X, LABELS), 1),
        (Regression(X, TARGETS), 3),
        (Regression(X, [1e9 + 1, 1e9 + 1.5, 1e9 + 1.75]), 0.375),
        (Regression(np.eye(6), [0, 1, 3, 6, 10, 1e99]), 4),
        (Regression(X, TARGETS, sample_weight=[0.5, 0.5, 0]), 0.5),
        (Regression(X, [-4, -4, -4], epsilon=0.5), 4),
        (Regression(X, [0, 0, 0], epsilon=0.5), 0.5),
        (Regression([[1]], [0.25], epsilon=0), 0.25),
        (NuRegression(X, [0, 0, 0]), 1),
        (NuRegression(X, [0.25] * 3), 0.25),
        (OneClass(X, sample_weight=[0.5, 0.5, 0]), 5),
    ],
)
def test_the_unit(problem, unit):
    assert problem.unit(np.array([2.0, -5, 9])) == unit


def test_one_class_has_a_unit_where_its_function_vanishes():
    assert OneClass([[2], [-2]], nu=0.5).unit(np.zeros(2)) == 4e-6
    assert OneClass([[0], [0]]).unit(np.zeros(2)) == 1


def test_only_dense_linear_data_far_from_the_origin_is_centred():
    far = np.add(X, 1000)
    assert Regression(far, TARGETS, **WEIGHTED).centre.tolist() == [1000 + 13 / 8]
    assert Regression([[1], [3]], [0, 1]).centre.tolist() == [2]
    assert Regression([[1], [4]], [0, 1]).centre is None
    assert Regression([[0], [0]], [0, 1]).centre is None
    assert Regression(far, TARGETS, kernel=RBF(1)).centre is None
    assert Regression(csr_array(far), TARGETS).centre is None
    assert OneClass(far).centre is None
    assert Regression([[1e308], [1e308]], [0, 1]).centre is None


def test_the_gram_operator_takes_a_centre_and_a_precision():
    gram = Regression(X, TARGETS).gram(EXACT, np.array([1.0]))
    assert (gram.precision, gram.diagonal().tolist()) == (EXACT, [1, 0, 4])


def test_arguments_are_shown_and_can_be_replaced():
    problem = replace(Classification(X, LABELS, kernel=np.inner, **WEIGHTED), C=np.float32(2))
    assert (problem.n, type(problem.C), problem.kernel) == (3, float, Custom(np.inner))
    assert (problem.classes.tolist(), problem.signs.tolist()) == (["a", "b"], [1, -1, 1])
    assert (problem.y.tolist(), problem.class_weights) == (LABELS, (4, 4))
    assert Classification(X, LABELS, C=INF).C == INF
    assert OneClass(X, nu=1).weights.tolist() == [1, 1, 1]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": [[0], [math.nan], [1]]}, r"^X\[1, 0\] is NaN"),
        ({"X": [[0], [1], [-math.inf]]}, r"^X\[2, 0\] is infinite"),
        ({"X": np.empty((0, 2))}, "^X has no rows"),
        ({"X": np.empty((3, 0))}, "^X has no features"),
        ({"X": np.ones((3, 2)), "kernel": Precomputed()}, r"square, but has shape \(3, 2\)"),
        ({"sample_weight": [1, -0.5, 1]}, r"^sample_weight\[1\] = -0.5 is negative"),
        ({"sample_weight": [0, 0, 0]}, "^every sample_weight is zero$"),
        ({"sample_weight": [1, math.nan, 1]}, r"^sample_weight\[1\] is NaN"),
        ({"sample_weight": [1, 1]}, r"^sample_weight has shape \(2,\), but X has 3 rows"),
        ({"kernel": "rbf"}, "kernel must be a kernel"),
    ],
)
def test_every_machine_refuses(task, changes, message):
    with pytest.raises(InvalidInput, match=message):
        sample(task, n=3, **changes)


@pytest.mark.parametrize(
    ("task", "changes", "message"),
    [
        ("classification", {"y": [1, 1, 1]}, "only one class, 1"),
        ("classification", {"y": [1, 2, 3]}, "3 classes, but .* two; use Multiclass .* numbers$"),
        ("classification", {"y": [1, 2]}, r"y has shape \(2,\), but X has 3 rows"),
        ("classification", {"y": LABELS, "sample_weight": [1, 0, 1]}, "class 'a' has weight zero"),
        ("classification", {"y": LABELS, "sample_weight": [0, 1, 0]}, "class 'b' has weight zero"),
        ("classification", {"C": 0}, "^C must be positive, not 0"),
        ("classification", {"C": -INF}, "^C must be positive"),
        ("classification", {"C": math.nan}, "^C must be a finite number"),
        ("classification", {"C": 1e150}, "between 1e-150 and 1e150"),
        ("classification", {"C": 1e-150}, "between 1e-150 and 1e150"),
        ("classification", {"C": 1e100, "sample_weight": [1e60] * 3}, "times the largest weight"),
        ("regression", {"C": INF}, "^C must be a finite number"),
        ("regression", {"y": [0, math.nan, 1]}, r"^y\[1\] is NaN"),
        ("regression", {"y": [0, -1.1e150, 1]}, "^y is too large for its square .* scale it$"),
        ("regression", {"y": LABELS}, "^y must be a regular array of numbers"),
        ("regression", {"epsilon": -0.1}, "epsilon must not be negative, but is -0.1"),
        ("regression", {"epsilon": INF}, "^epsilon must be a finite number"),
        (
            "nu-classification",
            {"nu": 0.67},
            "infeasible: .* 0.666667, twice the smaller .* weight$",
        ),
        ("nu-classification", {"nu": 0}, "^nu must be positive"),
        ("nu-regression", {"nu": 1.5}, "nu must be at most 1, not 1.5"),
        ("one-class", {"nu": -1}, "^nu must be positive"),
    ],
)
def test_refusals_name_the_cause(task, changes, message):
    with pytest.raises(InvalidInput, match=message):
        sample(task, n=3, **changes)


@pytest.mark.parametrize("precomputed", [False, True])
def test_an_indefinite_kernel_is_refused_with_its_witness(precomputed):
    problem = sample("regression", n=30, kernel=Sigmoid(), sample_weight=uneven_weights())
    K = problem.kernel(problem.X)
    if precomputed:
        problem = replace(problem, X=csr_array(K), kernel=Precomputed())
    message = "^the kernel is indefinite on this data .* The problem is not convex, .* optimal$"
    with pytest.raises(IndefiniteKernel, match=message) as caught:
        problem.require_convex()
    v = caught.value.witness
    assert v @ K @ v < -0.1
    assert f"uᵀKu = {v @ K @ v:.3g}" in str(caught.value)
    assert v.sum() == pytest.approx(0)
    assert not v[problem.weights == 0].any()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_gram_matrix_that_overflows_is_named():
    problem = OneClass([[1e200], [1]], kernel=Polynomial(coef0=-1))
    with pytest.raises(InvalidInput, match=r"^the Gram matrix\[0, 0\] is infinite|overflows"):
        problem.require_convex()


def test_rows_of_weight_zero_cannot_make_a_problem_indefinite():
    K = np.diag([1.0, 1, -9])
    OneClass(K, kernel=Precomputed(), sample_weight=[1, 1, 0]).require_convex()
    with pytest.raises(IndefiniteKernel):
        OneClass(K, kernel=Precomputed()).require_convex()


def test_an_unknown_kernel_is_tested_on_a_limited_number_of_rows(monkeypatch):
    monkeypatch.setattr("svmref.problems.base.MAX_TESTED_ROWS", 3)
    OneClass(np.eye(3), kernel=np.inner).require_convex()
    for kernel in Precomputed(), NegativeDistance(), Custom(np.inner, assume_psd=True):
        OneClass(np.eye(4), kernel=kernel).require_convex()
    with pytest.raises(InvalidInput, match=r"at most 3 rows, not 4.* pass Custom.*psd=True\)$"):
        OneClass(np.eye(4), kernel=np.inner).require_convex()


def test_a_problem_lists_its_own_scalars():
    assert sample("regression").scalars == {"C": 3.0, "epsilon": 0.2}
    assert sample("one-class").scalars == {"nu": 0.31}
