"""Every form in which a program can give its answer, and the malformed ones."""

import json
import math
from collections import deque
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import svm

import svmref
from svmref import Candidate, Classification, InvalidInput, Regression, audit, solve
from svmref.oracle.audit.answer import read_answer
from svmref.oracle.audit.assessment import MAX_TOL
from tests.oracle.audit.machines import (
    LABELS,
    LINEAR,
    MACHINES,
    NU_SVC,
    SVC,
    SVR,
    X,
    answer,
    broken,
    function,
)

each_machine = pytest.mark.parametrize("problem", MACHINES.values(), ids=MACHINES)
AROUND = np.vstack([X, X + 0.1])


def forms(problem, s):
    rows, c = s.support, s.coef[s.support]
    return [
        Candidate(support=rows[::-1], coef=c[None, ::-1], bias=[s.bias]),
        Candidate(support=s.coef != 0, coef=c, bias=s.bias),
        Candidate(support_vectors=s.support_vectors, coef=c, bias=s.bias),
        Candidate(support=rows, support_vectors=s.support_vectors, coef=c, bias=s.bias),
        Candidate(coef=s.coef, decision_function=s.decision_function, predict=s.predict),
        Candidate(coef=s.coef, bias=s.bias, decision_function=s.decision_function(problem.X)),
        Candidate(decision_function=s.decision_function, predict=s.predict),
        Candidate(decision_function=s.decision_function(AROUND), points=AROUND),
    ]


@each_machine
@pytest.mark.parametrize("layout", [np.array, csr_array])
def test_each_form_passes_for_its_own_problem_and_no_other(problem, layout):
    problem = replace(problem, X=layout(X))
    other = replace(problem, kernel=svmref.RBF(1.5))
    for candidate in forms(problem, solve(problem)):
        assert audit(problem, candidate)
        assert broken(other, candidate)


def test_a_precomputed_kernel_takes_rows_of_kernel_values():
    problem = replace(SVC, X=SVC.kernel(X), kernel=svmref.Precomputed())
    assert audit(problem, function(problem))
    assert broken(problem, function(problem, C=1))
    assert audit(problem, answer(problem, C=1)).causes[0].id == "other-C"


def test_a_users_kernel_is_called_only_within_the_data():
    def intersection(A, B):
        assert min(A.min(), B.min()) >= 0
        return np.minimum(A[:, None], B).sum(axis=2)

    problem = replace(SVC, X=X - X.min(axis=0), kernel=intersection)
    assert audit(problem, function(problem))


def test_alpha_takes_the_sign_of_its_label():
    s = solve(SVC)
    alpha = np.abs(s.coef)
    assert audit(SVC, Candidate(alpha=alpha, bias=s.bias))
    assert audit(SVC, Candidate(alpha=alpha[s.support], support_vectors=X[s.support], bias=s.bias))
    assert broken(SVC, Candidate(alpha=s.coef, bias=s.bias))


def test_alpha_in_regression_is_both_multipliers_or_their_difference():
    s = solve(SVR)
    above, below = np.maximum(s.coef, 0), np.maximum(-s.coef, 0)
    for alpha in (s.coef, [above, below], np.append(above, below)):
        assert audit(SVR, Candidate(alpha=alpha, bias=s.bias))
    assert broken(SVR, Candidate(alpha=[below, above], bias=s.bias))


def test_no_support_vector_at_all():
    problem = replace(SVR, epsilon=10)
    assert audit(problem, Candidate(support=[], coef=[], bias=2))
    assert audit(problem, Candidate(support_vectors=[], coef=[], bias=2, predict=[2] * 40))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_w_and_its_bias(offset):
    problem, s = replace(LINEAR, X=X + offset), solve(LINEAR)
    bias = s.bias - offset * s.w.sum()
    assert audit(problem, Candidate(w=s.w, bias=bias))
    assert broken(problem, Candidate(w=s.w, bias=bias + 0.2)) == ["bias"]
    assert broken(problem, Candidate(w=s.w[::-1] * 2, bias=bias)) == ["function"]
    assert audit(problem, Candidate(w=s.w)).verdict == "inconclusive"


@pytest.mark.parametrize("layout", [np.array, csr_array])
def test_w_must_lie_in_the_span_of_the_rows(layout):
    problem = replace(LINEAR, X=layout(np.column_stack([X, np.zeros(len(X))])))
    s = solve(problem)
    assert audit(problem, Candidate(w=s.w, bias=s.bias))
    assert broken(problem, Candidate(w=s.w + np.array([0, 0, 1]), bias=s.bias))


def test_w_is_checked_against_the_coefficients():
    s = solve(LINEAR)
    assert audit(LINEAR, Candidate(coef=s.coef, w=s.w, bias=s.bias))
    assert broken(LINEAR, Candidate(coef=s.coef, w=1.1 * s.w, bias=s.bias)) == ["w"]


@each_machine
def test_predictions_are_judged_apart_from_the_model(problem):
    f = solve(problem).decision_function
    report = audit(problem, replace(answer(problem), decision_function=lambda Z: f(Z) + 0.2))
    assert [finding.id for finding in report.findings] == ["predictions"]
    assert "optimal" in report.confirmed[0]


def test_predictions_that_are_right_only_at_the_training_rows_fail():
    s = solve(SVC)

    def nearest_row(Z):
        return s.decision_function(X[((Z[:, None] - X) ** 2).sum(axis=2).argmin(axis=1)])

    assert broken(SVC, replace(answer(SVC), decision_function=nearest_row)) == ["predictions"]
    assert broken(SVC, Candidate(decision_function=nearest_row)) == ["function"]


def test_a_tiny_f_must_still_have_its_sign():
    problem = Classification([[-1], [1]], ["no", "yes"], C=1e-4)
    right = Candidate(coef=[-1e-4, 1e-4], bias=0)
    assert audit(problem, replace(right, predict=["no", "yes"]))
    assert broken(problem, replace(right, predict=["yes", "no"])) == ["predictions"]
    flat = Candidate(decision_function=lambda Z: 0 * Z[:, 0])
    assert audit(problem, flat).verdict == "inconclusive"


def test_predict_is_checked_against_the_decision_function():
    s = solve(SVC)
    both = Candidate(decision_function=s.decision_function, predict=lambda Z: -s.predict(Z))
    assert broken(SVC, both) == ["predictions"]


@each_machine
@pytest.mark.parametrize("value", [-1, 0, 1])
def test_no_tolerance_passes_a_constant(problem, value):
    for scale in (1, 1e-4):
        scaled = replace(problem, C=scale) if "C" in problem.scalars else problem
        constant = value + (np.median(problem.y) if problem.is_regression else 0)
        for candidate in (
            Candidate(coef=np.zeros(problem.n), bias=constant),
            Candidate(decision_function=lambda Z, c=constant: np.full(len(Z), c)),
        ):
            assert not audit(scaled, candidate, tol=MAX_TOL, diagnose=False)
    with pytest.raises(InvalidInput, match="approximate=True"):
        audit(problem, answer(problem), tol=1.01 * MAX_TOL)


@pytest.mark.parametrize("tol", [0.001, 0.01, 0.1])
def test_the_printed_tolerance_is_the_one_applied(tol):
    s = solve(LINEAR)
    near, far = (Candidate(w=s.w, bias=s.bias + share * 5 * tol) for share in (0.95, 1.05))
    assert f"(tolerance {5 * tol:g})" in str(audit(LINEAR, near, tol=tol))
    assert f"tolerance {5 * tol:g};" in str(audit(LINEAR, far, tol=tol))


def test_a_message_names_a_point_that_is_wrong():
    """Every bias from −1 to 0 is optimal, so the optimum is quoted at the nearest."""
    finding = audit(Classification([[0], [1]], [-1, 1]), Candidate(w=[0.5], bias=-0.5)).findings[0]
    assert "At row 0, w·x + b gives -0.5, but the optimum has f(x) = -0.75." in finding.message


def test_one_far_row_does_not_hide_the_others():
    """It inflates the range of f and the spread of each feature, but not what is typical."""
    rows = np.column_stack([X, np.zeros(40)])
    rows[0] *= 1e4
    problem = Classification(rows, np.where(rows[:, 1] > np.median(rows[:, 1]), 1, -1), C=1)
    s = solve(problem)
    assert broken(problem, Candidate(w=s.w + np.array([0, 0, 3]), bias=s.bias)) == ["w"]

    flat = Regression(rows, rows[:, 1], C=1e-6)
    f = solve(flat).decision_function
    assert audit(flat, Candidate(decision_function=f))
    level = np.median(f(rows))
    only_far = Candidate(
        decision_function=lambda Z: np.where(abs(f(Z) - level) > 0.01, f(Z), level)
    )
    assert not audit(flat, only_far)


class Tensor:
    """Like PyTorch's when it tracks gradients, it refuses to become an array."""

    def __init__(self, values):
        self.tolist = np.asarray(values).tolist

    def __array__(self, *_, **__):
        raise RuntimeError("Can't call numpy() on Tensor that requires grad")


def test_tensors_become_arrays():
    s = solve(LINEAR)
    given = Candidate(
        w=Tensor(s.w),
        bias=Tensor(s.bias),
        coef=[Tensor(c) for c in s.coef],
        decision_function=lambda Z: Tensor(s.decision_function(Z)),
    )
    assert isinstance(given.w, np.ndarray)
    assert audit(LINEAR, given)


def test_steps_are_read_in_the_form_of_the_coefficients():
    alpha = np.abs(solve(SVC).coef)
    fields = {"alpha": alpha.tolist(), "bias": 0, "steps": [[None] * 40, alpha.tolist()]}
    steps = read_answer(SVC, Candidate.from_json(fields)).steps
    assert np.isnan(steps[0]).all()
    assert (steps[1] == solve(SVC).coef).all()
    halves = np.array([np.ones(40), np.full(40, 3)])
    assert (read_answer(SVR, Candidate(alpha=halves, steps=[halves])).steps == -2).all()


def test_values_at_the_training_rows_alone_cannot_pass():
    values = solve(SVR).predict(X)
    assert audit(SVR, Candidate(predict=values)).verdict == "inconclusive"
    assert audit(SVR, Candidate(predict=values, points=X)).verdict == "inconclusive"
    assert broken(SVR, Candidate(predict=values[::-1])) == ["function"]


def test_a_nu_classifier_without_free_vectors_has_a_range_of_scales():
    problem = replace(NU_SVC, X=[[-5], [-1], [1], [5]], y=[0, 0, 1, 1], kernel=svmref.Linear())
    passing = [w for w in (0.1, 0.21, 0.5, 0.99, 1.2) if audit(problem, Candidate(w=[w], bias=0))]
    assert passing == [0.21, 0.5, 0.99]


def test_no_function_solves_an_infeasible_problem():
    problem = replace(LINEAR, C=math.inf)
    assert broken(problem, function(LINEAR)) == ["infeasible"]


def test_a_function_may_change_its_input():
    s = solve(SVC)

    def destructive(Z):
        f = s.decision_function(Z)
        Z[:] = 0
        return f

    assert audit(SVC, replace(answer(SVC), decision_function=destructive, predict=s.predict))


@pytest.mark.parametrize("bad", [math.nan, math.inf, 1e300])
@pytest.mark.parametrize("field", ["coef", "bias", "w", "decision_function", "support_vectors"])
def test_what_is_not_finite_fails(field, bad):
    s = solve(LINEAR)
    given = {"coef": s.coef, "bias": s.bias, "w": s.w, "support_vectors": X}
    given["decision_function"] = s.decision_function(X)
    given[field] = np.array(given[field])
    given[field].flat[0] = bad
    assert [f.id for f in audit(LINEAR, Candidate(**given)).findings] == ["not-finite"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "needs coef"),
        ({"coef": [1], "alpha": [1]}, "not both"),
        ({"w": [1, 1], "support": [0]}, "need their coef"),
        ({"predict": LABELS, "bias": 1}, "bias needs"),
        ({"coef": LABELS, "points": X}, "points needs"),
        ({"coef": [1, -1], "bias": 0}, "must hold 40 numbers.*support="),
        ({"coef": np.ones((2, 20)), "bias": 0}, "shape"),
        ({"coef": [[1], [1, 2]]}, "regular array"),
        ({"coef": ["a"] * 40}, "real numbers"),
        ({"coef": LABELS, "bias": [0, 1]}, "must hold 1 number"),
        ({"coef": [1], "support": [40]}, "0 to 39"),
        ({"coef": [1], "support": [-1]}, "0 to 39"),
        ({"coef": [1], "support": [0.5]}, "0 to 39"),
        ({"coef": [1], "support": [0, 1]}, "each entry of support"),
        ({"coef": [1], "support": np.array([True])}, "mask"),
        ({"coef": [1], "support_vectors": [[1, 2, 3]]}, "3 columns"),
        ({"coef": [1], "support": [0, 1], "support_vectors": X[:1]}, "2 entries"),
        ({"w": [1, 1], "bias": 0}, "linear machine"),
        ({"w": [1, 1], "steps": [[0]]}, "steps needs"),
        ({"coef": LABELS, "steps": [[0, 0]]}, "each step must hold 40"),
        ({"decision_function": lambda Z: Z}, "one for each point"),
        ({"predict": [1, 1]}, "one for each training row"),
        ({"predict": [{}] * 40}, "numbers or text"),
        ({"predict": [1], "points": [[1]]}, "2 columns"),
    ],
)
def test_a_malformed_answer_is_refused_with_the_cause(fields, message):
    with pytest.raises(InvalidInput, match=message):
        audit(SVC, Candidate(**fields))


@pytest.mark.parametrize(
    "arguments", [(X, answer(SVC), 0.01), (SVC, {"coef": LABELS}, 0.01), (SVC, answer(SVC), 0)]
)
def test_wrong_arguments_are_refused(arguments):
    with pytest.raises(InvalidInput):
        audit(*arguments[:2], tol=arguments[2])


def test_a_candidate_from_json():
    s = solve(SVC)
    fields = {"support": s.support.tolist(), "coef": s.coef[s.support].tolist(), "bias": s.bias}
    fields |= {"predict": s.predict(X).tolist(), "w": None}
    assert audit(SVC, Candidate.from_json(json.loads(json.dumps(fields))))
    for nan in ({"bias": None}, {"coef": [None] * len(s.support)}, {"predict": [None] * 40}):
        assert broken(SVC, Candidate.from_json(fields | nan)) == ["not-finite"]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([1], "JSON object"),
        ({"coef": [1], "rho": 1}, "rho"),
        ({"coef": [1, "x"]}, r"coef\[1\]"),
        ({"coef": [True]}, "not a number"),
        ({"coef": [1], "support": [1.5]}, "whole numbers"),
    ],
)
def test_malformed_json_is_refused(value, message):
    with pytest.raises(InvalidInput, match=message):
        Candidate.from_json(value)


@pytest.mark.parametrize("machine", [SVC, SVR])
@pytest.mark.parametrize("beta", [1, 0.25, math.inf])
def test_a_penalty_implies_the_bias_of_coefficients(machine, beta):
    problem = replace(machine, bias_penalty=beta)
    solution = solve(problem)
    assert audit(problem, Candidate(coef=solution.coef, predict=solution.predict))
    assert broken(problem, Candidate(coef=solve(machine).coef))


def test_w_needs_a_bias_unless_the_problem_has_none():
    for beta, verdict in [(0, "inconclusive"), (1, "inconclusive"), (math.inf, "pass")]:
        problem = replace(LINEAR, bias_penalty=beta)
        assert audit(problem, Candidate(w=solve(problem).w)).verdict == verdict


def test_an_implied_bias_does_not_hide_another_penalty():
    coef = solve(replace(LINEAR, bias_penalty=1)).coef
    (cause,) = audit(replace(LINEAR, bias_penalty=math.inf), Candidate(coef=coef)).causes
    assert (cause.id, cause.also) == ("bias-regularised", "")


def test_a_fitted_model_shows_its_values_and_labels():
    def fitted(C):
        return svm.SVC(kernel="linear", C=C).fit(LINEAR.X, LINEAR.y)

    assert "decision_function is within" in str(audit(LINEAR, fitted(LINEAR.C)))
    assert broken(LINEAR, fitted(LINEAR.C / 20)) == ["function"]


def test_steps_may_be_any_series_of_states_but_nothing_else():
    coef = solve(SVC).coef
    for series in (list, tuple, np.array, deque, iter):
        steps = read_answer(SVC, Candidate(coef=coef, steps=series([0 * coef, coef]))).steps
        assert np.array_equal(steps, [0 * coef, coef])
    with pytest.raises(InvalidInput, match=r"steps\.append\(alpha\.copy\(\)\)"):
        audit(SVC, Candidate(coef=coef, steps=[(0 * coef, 0.0), (coef, 1.0)]))
