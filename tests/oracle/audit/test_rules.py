"""Right coefficients pass and wrong ones fail, also when they are built to fool the rules."""

import math
from dataclasses import replace

import numpy as np
import pytest

import svmref
from svmref import RBF, Candidate, Classification, NuRegression, OneClass, Regression, audit, solve
from tests.oracle.audit.machines import (
    LINEAR,
    MACHINES,
    SVC,
    SVR,
    X,
    answer,
    broken,
)
from tests.samples import run_python

NU_SVC, NU_SVR, ONE_CLASS = (
    MACHINES[t] for t in ("nu-classification", "nu-regression", "one-class")
)
each_machine = pytest.mark.parametrize("problem", MACHINES.values(), ids=MACHINES)


@each_machine
def test_the_optimum_passes_even_a_tight_tolerance(problem):
    assert audit(problem, solve(problem), tol=1e-8)


@each_machine
def test_a_wrong_bias_is_told_from_wrong_coefficients(problem):
    right = answer(problem)
    report = audit(problem, replace(right, bias=right.bias + 0.2))
    assert [finding.id for finding in report.findings] == ["bias"]
    assert report.confirmed == ("The coefficients are optimal.",)
    assert report.findings[0].size == pytest.approx(0.2, abs=1e-6)


@each_machine
def test_another_kernel_is_not_optimal(problem):
    assert broken(problem, answer(problem, kernel=RBF(0.6))) == ["optimality"]


@each_machine
def test_an_interior_point_passes(problem):
    """It sits on no bound, so a threshold for "at a bound" would fail it."""
    right = answer(problem)
    inward = np.where(right.coef == 0, getattr(problem, "signs", 1), -np.sign(right.coef))
    assert audit(problem, replace(right, coef=right.coef + 1e-5 * inward))


@each_machine
def test_zero_coefficients_fail(problem):
    assert audit(problem, Candidate(coef=np.zeros(problem.n), bias=0)).verdict == "fail"


@each_machine
def test_coefficients_without_a_bias_cannot_pass(problem):
    assert audit(problem, Candidate(coef=answer(problem).coef)).verdict == "inconclusive"


@pytest.mark.parametrize(("tol", "verdict"), [(0.01, "pass"), (0.001, "fail")])
def test_tol_is_in_units_of_the_decision_function(tol, verdict):
    right = answer(SVC)
    assert audit(SVC, replace(right, bias=right.bias + 0.005), tol=tol).verdict == verdict


def test_every_bias_in_the_interval_passes():
    problem = Classification([[1], [2], [4], [3]], [-1, -1, 1, 1], C=0.1)
    coef = [-0.1, -0.1, 0.1, 0.1]
    passing = [
        b for b in (-1.5, -1.39, -1, -0.61, -0.5) if audit(problem, Candidate(coef=coef, bias=b))
    ]
    assert passing == [-1.39, -1, -0.61]


def test_nu_regression_takes_the_tube_that_suits_the_bias():
    problem = NuRegression([[0], [1], [2], [3], [4]], [5, 7, 7, -1, 3], C=0.01, nu=0.4)
    right = answer(problem)
    passing = [b for b in (2.9, 3.1, 4, 5, 5.2) if audit(problem, replace(right, bias=b))]
    assert passing == [3.1, 4, 5]


def test_nu_regression_may_close_its_tube():
    problem = replace(NU_SVR, kernel=RBF(5), C=100, nu=0.9)
    solution = solve(problem)
    assert np.abs(solution.coef).sum() < 0.9 * 100 * problem.n / 2
    assert audit(problem, solution)


@pytest.mark.parametrize("problem", [NU_SVC, NU_SVR, ONE_CLASS], ids=lambda p: p.task)
@pytest.mark.parametrize("nu", [0.25, 0.6])
def test_another_nu_fails(problem, nu):
    assert broken(problem, answer(problem, nu=nu))


@pytest.mark.parametrize("scale", [1e-9, 0.9, 1.1, 1e9])
def test_a_nu_classifier_must_be_scaled_by_its_margin(scale):
    right = answer(NU_SVC)
    assert broken(NU_SVC, Candidate(coef=scale * right.coef, bias=scale * right.bias))


def test_the_worst_row_is_named_first():
    right = answer(SVC)
    coef, row = right.coef.copy(), int(right.coef.argmax())
    coef[row] = 4
    finding = audit(SVC, replace(right, coef=coef)).findings[0]
    assert (finding.id, finding.rows, finding.size) == ("box", (row,), 1)


@pytest.mark.parametrize("C", [1e-8, 1e-3])
def test_a_tiny_C_does_not_hide_the_box(C):
    assert "box" in broken(replace(SVC, C=C), answer(SVC, C=2 * C))


def test_C_rounded_to_float32_passes():
    problem = replace(LINEAR, C=123456.789)
    assert audit(problem, answer(problem, C=float(np.float32(problem.C))))


def test_a_row_of_weight_zero_may_have_no_coefficient():
    weights = (answer(SVC).coef < 3) * 1.0
    assert "box" in broken(replace(SVC, sample_weight=weights), answer(SVC))


def test_a_heavy_row_does_not_loosen_the_bias():
    """The heavy row's coefficient is next to nothing for its box, yet it holds the bias."""
    problem = Classification([[0], [1], [2]], [-1, -1, 1], C=1e-6, sample_weight=[1, 1, 1e9])
    right = answer(problem)
    assert audit(problem, right)
    assert broken(problem, replace(right, bias=5)) == ["bias"]


def test_far_from_the_origin_a_tiny_sum_turns_the_plane():
    """With Σc = 10⁻⁶ every residual vanishes for a plane that is not the optimum."""
    problem = Classification([[1e6, 0], [1e6 + 1, 1]], [-1, 1], C=10)
    delta = -1e-6
    a = 1 - delta * 1e6 / 2
    coef = np.array([delta - a, a])
    w = problem.X.T @ coef
    assert w == pytest.approx([0.5, 1.5], abs=1e-6)
    assert broken(problem, Candidate(coef=coef, bias=-1 - w @ problem.X[0])) == ["balance"]


def test_many_small_misses_do_not_add_up_to_a_pass():
    """Each far row is within its own tolerance of zero, but together they turn the plane."""
    rows = np.array([[1, 0], [-1, 0], *[[2, 1], [-2, -1]] * 200])
    problem = Classification(rows, np.sign(rows[:, 0]), C=10)
    stray = 1e-3
    near = (1 - 800 * stray) / 2
    coef = np.array([near, near, *[stray] * 400]) * problem.signs
    assert broken(problem, Candidate(coef=coef, bias=0)) == ["function"]


def test_crumbs_beside_a_huge_C_pass_if_f_is_right():
    problem = Classification([[1], [1], [0], [2], [3]], [1, -1, -1, 1, 1], C=1e6)
    coef = np.array([1e6, -1e6, -0.45, 0.35, 0.1])
    assert audit(problem, Candidate(coef=coef, bias=-1))
    assert broken(replace(problem, C=10), Candidate(coef=coef.clip(-10, 10), bias=-1))
    assert broken(problem, Candidate(coef=[1e6, -1e6, -0.5, 0, 0.5], bias=-1)) == ["optimality"]


def test_a_huge_C_does_not_hide_a_force_between_twins():
    """One twin misses its bound only in the eighth digit, and that doubles w."""
    problem = Classification([[1.0], [1.0], [0.0], [2.0]], [1, -1, -1, 1], C=1e8)
    assert audit(problem, Candidate(coef=[1e8, -1e8, -0.5, 0.5], bias=-1))
    assert broken(problem, Candidate(coef=[1e8 - 2, -1e8, 0, 2], bias=-3)) == ["function"]


@pytest.mark.parametrize("offset", [0, 1e4, 1e9])
def test_one_class_is_not_loosened_by_an_offset(offset):
    problem = OneClass(X + offset + 5, nu=0.3)
    assert audit(problem, answer(problem))
    assert not audit(problem, answer(problem, X=problem.X[::-1]))


def test_one_class_is_not_loosened_by_many_rows():
    problem = replace(ONE_CLASS, X=np.tile(X, (50, 1)))
    right = answer(problem)
    assert abs(right.bias) > 100
    assert broken(problem, replace(right, bias=right.bias + 0.25)) == ["bias"]


def test_one_class_that_is_nearly_flat_is_not_passed_unseen():
    problem = replace(ONE_CLASS, kernel=RBF(1e-5))
    first_rows = (np.arange(problem.n) < 12) * 1.0
    assert audit(problem, Candidate(coef=first_rows, bias=-12)).verdict == "inconclusive"
    assert audit(problem, answer(problem))


HARD = {
    "offset": replace(LINEAR, X=X + 1e9),
    "offset-rbf": replace(SVC, X=X + 1e9),
    "mixed-scales": replace(LINEAR, X=X * [1e6, 1]),
    "huge-C": replace(LINEAR, C=1e12),
    "polynomial": Classification(X[:12] + 300, SVC.y[:12], kernel=svmref.Polynomial(3), C=1),
    "hard-margin": replace(SVC, kernel=RBF(2), C=math.inf),
    "huge-targets": replace(SVR, y=SVR.y + 1e12),
    "tiny-targets": Regression(X, SVR.y * 1e-9, kernel=RBF(1), C=1e-9, epsilon=1e-10),
    "same-rows": Classification(np.ones((5, 2)), [1, 1, 1, -1, -1]),
}


@pytest.mark.parametrize("problem", HARD.values(), ids=HARD)
def test_our_own_rounding_decides_nothing(problem):
    solution = solve(problem)
    with solution.precision.context():
        beyond = solution.bias_interval[1] + 0.05 * problem.unit(None)
    assert audit(problem, solution)
    assert broken(problem, Candidate(coef=solution.coef, bias=beyond)) == ["bias"]


def test_precise_coefficients_keep_their_digits():
    problem = HARD["polynomial"]
    solution = solve(problem)
    rows = solution.support
    assert audit(problem, Candidate(support=rows, coef=solution.coef[rows], bias=solution.bias))
    assert broken(problem, Candidate(coef=solution.coef.astype(float), bias=float(solution.bias)))


def test_rounding_that_cannot_be_removed_is_inconclusive(monkeypatch):
    problem = HARD["offset"]
    right = answer(problem)
    monkeypatch.setattr("svmref.numerics.response.MAX_PRECISE_WORK", 0)
    assert audit(problem, right).verdict == "inconclusive"


@pytest.mark.parametrize("form", ["kkt point", "zeros", "function"])
def test_an_indefinite_kernel_is_inconclusive(form):
    problem = replace(SVC, kernel=svmref.Sigmoid(1, 1))
    solution = solve(problem, allow_indefinite=True)
    candidate = {
        "kkt point": solution,
        "zeros": Candidate(coef=np.zeros(problem.n), bias=0),
        "function": Candidate(decision_function=solution.decision_function),
    }[form]
    report = audit(problem, candidate)
    assert report.verdict == "inconclusive"
    assert "indefinite" in report.doubts[0]


def test_an_audit_of_coefficients_loads_no_solver():
    script = """
import sys, svmref
for kernel, c in (svmref.Linear(), 0.5), (svmref.RBF(9), 1):
    problem = svmref.Classification([[0], [2]], [0, 1], kernel=kernel, C=5)
    assert svmref.audit(problem, svmref.Candidate(coef=[-c, c], bias=2 * c - 2))
assert not {"numba", "cvxpy", "hypothesis", "scipy", "gmpy2"} & set(sys.modules)
assert svmref.audit(problem, svmref.Candidate(coef=[-0.2, 0.2], bias=0)).causes
assert not {"numba", "cvxpy", "hypothesis"} & set(sys.modules)
"""
    assert run_python(script) == ""
