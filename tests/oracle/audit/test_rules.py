"""Right coefficients pass and wrong ones fail, also when they are built to fool the rules."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import OneClassSVM

import svmref
from svmref import RBF, Candidate, Classification, NuRegression, OneClass, audit, solve
from tests.oracle.audit.machines import (
    LINEAR,
    MACHINES,
    OBJECTIVES,
    SVC,
    X,
    answer,
    broken,
    function,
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
    report = audit(problem, Candidate(coef=coef, bias=-1 - w @ problem.X[0]))
    assert [finding.id for finding in report.findings] == ["function"]
    assert "sum to -1e-06" in report.notes[0]


def test_many_small_misses_do_not_add_up_to_a_pass():
    """Each far row is within its own tolerance of zero, but together they turn the plane."""
    rows = np.array([[1, 0], [-1, 0], *[[2, 1], [-2, -1]] * 200])
    problem = Classification(rows, np.sign(rows[:, 0]), C=10)
    stray = 1e-3
    near = (1 - 800 * stray) / 2
    coef = np.array([near, near, *[stray] * 400]) * problem.signs
    assert broken(problem, Candidate(coef=coef, bias=0)) == ["function"]


def test_small_errors_beside_a_huge_C_are_a_note_if_f_is_right():
    problem = Classification([[1], [1], [0], [2], [3]], [1, -1, -1, 1, 1], C=1e6)
    coef = np.array([1e6, -1e6, -0.45, 0.35, 0.1])
    report = audit(problem, Candidate(coef=coef, bias=-1))
    assert report
    assert "Row 4 has y·f(x) = 2" in report.notes[0]
    assert broken(problem, Candidate(coef=[1e6, -1e6, -0.5, 0, 0.5], bias=-1)) == ["optimality"]


def test_gross_errors_fail_although_they_cancel_in_f():
    problem = Classification([[0], [2], [3], [4]], [-1, 1, 1, 1])
    assert "box" in broken(problem, Candidate(coef=[-0.5, 0.7, -0.4, 0.2], bias=-1))


def test_a_slight_error_is_excused_only_by_a_very_good_f():
    problem = Classification([[-1], [1]], [-1, 1], C=0.4)
    verdicts = [audit(problem, Candidate(coef=[-c, c], bias=0)).verdict for c in (0.402, 0.41)]
    assert verdicts == ["pass", "fail"]


def heavy_tailed(n, d=12, seed=0):
    rng = np.random.default_rng(seed)
    rows = np.exp(2 * rng.normal(size=(n, d))) * np.logspace(-1, 2, d)
    return rows, np.where(np.log(rows[:, 0] * rows[:, 5]) + rng.normal(size=n) > -1.5, 1, -1)


def test_an_interior_point_on_unscaled_rows_passes():
    """Its coefficients are all 10⁻⁷ or so from their bounds, and w is right."""
    problem = Classification(*heavy_tailed(80), C=100)
    right = answer(problem)
    inward = 1e-7 * np.where(right.coef == 0, problem.signs, -problem.signs)
    basis = np.column_stack([problem.X, np.ones(80)])
    inward -= basis @ np.linalg.lstsq(basis, inward)[0]
    report = audit(problem, replace(right, coef=right.coef + inward))
    assert report
    assert "do not move f" in report.notes[0]


def test_the_optimum_stored_as_float32_passes():
    rows, labels = heavy_tailed(120)
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    problem = Classification(rows, labels, kernel=svmref.Polynomial(3, 1 / 12, 1), C=300)
    right = answer(problem)
    assert audit(problem, replace(right, coef=right.coef.astype(np.float32)))


def test_four_decimals_are_not_taken_for_a_broken_sum():
    problem = Classification(*heavy_tailed(80, seed=2))
    right = answer(problem)
    rounded = np.round(right.coef.astype(float), 4)
    assert abs(rounded.sum()) > 1e-5
    assert broken(problem, replace(right, coef=rounded)) == ["optimality"]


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


def test_one_class_that_is_nearly_flat_is_judged_by_its_labels():
    problem = replace(ONE_CLASS, kernel=RBF(1e-5))
    first_rows = (np.arange(problem.n) < 12) * 1.0
    assert audit(problem, Candidate(coef=first_rows, bias=-12)).verdict == "fail"
    assert audit(problem, answer(problem))


@pytest.mark.parametrize("n", [100, 1200])
@pytest.mark.parametrize("kernel", ["heavy tails", "every row on the boundary"])
def test_one_class_that_rejects_most_of_its_rows_fails(n, kernel):
    """The bias is off by less than 1%, which is far more than f varies over most rows."""
    rows = heavy_tailed(n)[0]
    kernel = svmref.Polynomial(3, 1 / (12 * rows.var()), 1) if kernel == "heavy tails" else RBF(1)
    problem = OneClass(rows, kernel=kernel, nu=0.05)
    right = answer(problem)
    wrong = replace(right, bias=1.008 * right.bias)
    assert np.mean(kernel(rows) @ wrong.coef + wrong.bias < 0) > 0.5
    assert audit(problem, right)
    assert broken(problem, wrong) == ["bias"]


def test_a_pass_says_if_many_rows_on_the_boundary_are_rejected():
    problem = replace(ONE_CLASS, kernel=RBF(30), nu=0.05)
    right = answer(problem)
    assert not audit(problem, right).notes
    report = audit(problem, replace(right, bias=1.001 * right.bias))
    assert report
    assert "lie on the boundary" in report.notes[0]


def test_libsvms_tolerance_is_too_coarse_for_a_tiny_nu_only():
    rows = np.random.default_rng(0).normal(size=(400, 2))
    for nu, tol, verdict in (0.001, 1e-3, "fail"), (0.001, 1e-7, "pass"), (0.1, 1e-3, "pass"):
        model = OneClassSVM(gamma=0.5, nu=nu, tol=tol).fit(rows)
        given = Candidate(support=model.support_, coef=model.dual_coef_, bias=model.intercept_)
        problem = OneClass(rows, kernel=RBF(0.5), nu=nu)
        assert audit(problem, given, diagnose=False).verdict == verdict


@pytest.mark.parametrize("problem", OBJECTIVES.values(), ids=OBJECTIVES)
@pytest.mark.parametrize("form", [answer, function])
def test_each_objective_passes_its_own_optimum_and_no_other(problem, form):
    problem = replace(problem, kernel=svmref.Linear(), C=0.2)
    assert audit(problem, form(problem), tol=1e-6)
    for loss in sorted(set(problem.losses) - {problem.loss}):
        assert broken(problem, form(problem, loss=loss))
    for beta in {0, 1, math.inf} - {problem.bias_penalty}:
        assert broken(problem, form(problem, bias_penalty=beta))


def test_a_squared_loss_is_told_the_multiplier_that_its_slack_calls_for():
    problem = Classification([[-1], [1]], [-1, 1], loss="squared-hinge")
    message = audit(problem, Candidate(coef=[-0.25, 0.25], bias=0)).findings[0].message
    assert (
        "y·f(x) = 0.5, short of the margin, so its multiplier must be 1, but it is 0.25" in message
    )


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
assert not {"cvxpy", "hypothesis"} & set(sys.modules)
"""
    assert run_python(script) == ""
