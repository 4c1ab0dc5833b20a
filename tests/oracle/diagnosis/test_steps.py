"""The first bad step is named, and the right step beside it can be checked by hand."""

import re
from dataclasses import replace

import numpy as np
import pytest

import svmref
from svmref import Candidate, Classification, Regression
from svmref.oracle.audit import audit
from svmref.oracle.audit.assessment import assess
from svmref.oracle.diagnosis import causes_that_fit
from tests.oracle.audit.machines import ONE_CLASS, SVC, SVR
from tests.oracle.diagnosis.programs import platt, smo

#: From α = 0, the pair (0, 1) has E = (1, −1) and η = 4, so its step is to α = ½.
LINE = Classification([[0], [2], [1], [3]], [-1, 1, 1, -1], C=1)
START, FIRST = [0, 0, 0, 0], [0.5, 0.5, 0, 0]


@pytest.fixture(autouse=True)
def seeded():
    """Platt's solver draws its partners from the global generator."""
    np.random.seed(0)  # noqa: NPY002


def cause_of(problem, *steps, form="alpha"):
    (cause,) = audit(problem, Candidate(**{form: steps[-1]}, bias=0, steps=steps)).causes
    return cause


def row(cause, label):
    """The numbers in one line of the table."""
    return [float(x) for x in re.search(f"{label} +α_i, α_j = (.*)", cause.message)[1].split(",")]


@pytest.mark.parametrize(
    ("id", "words", "steps"),
    [
        ("infeasible-start", "outside its box", [[2, 2, 0, 0], [1.5, 1.5, 0, 0]]),
        ("infeasible-start", "Σαy = -0.3", [[0.3, 0, 0, 0], [0.6, 0.3, 0, 0]]),
        ("step-outside-box", "Step 2 ", [START, FIRST, [1.5, 0.5, 1, 0]]),
        ("step-breaks-sum", "row 2 moves", [START, FIRST, [0.5, 0.5, 0.25, 0]]),
        ("step-breaks-sum", "Step 2 ", [START, FIRST, [0.25, 0.5, 0.25, 0]]),
        ("dual-falls", "Step 2 makes the dual fall by 0.18", [START, FIRST, [0.8, 0.8, 0, 0]]),
        ("step-not-finite", "Step 2 ", [START, FIRST, [np.nan, 0.5, np.nan, 0]]),
        ("stopped-early", "still violates", [START, FIRST]),
        ("stopped-early", "still violates", [START, [0.2, 0.2, 0, 0], [0.3, 0.3, 0, 0]]),
    ],
)
def test_each_way_of_going_wrong(id, words, steps):
    cause = cause_of(LINE, *steps)
    assert cause.id == id
    assert words in cause.message


def test_the_right_step_stands_beside_the_wrong_one():
    cause = cause_of(LINE, START, FIRST, [1.5, 0.5, 1, 0], [1.5, 0.7, 1, 0.2])
    assert "i = 0, j = 2   y = -1, 1   E = 1, 0" in cause.message
    assert "η = 1   L = 0   H = 0.5" in cause.message
    assert row(cause, "before") == [0.5, 0]
    assert row(cause, "right step") == [1, 0.5]
    assert row(cause, "its step") == [1.5, 1]


def test_a_division_by_zero_curvature():
    cause = cause_of(Classification([[1], [1]], [-1, 1]), [0, 0], [np.inf, np.inf])
    assert "divides by η = 0" in cause.message
    assert row(cause, "right step") == [1, 1]


def test_errors_that_were_never_refreshed():
    """Rows 2 and 3 have E = (0, 4) after the first step, and had (−1, 1) at the start."""
    for alpha, ids in ((0.5, ["stale-errors"]), (0.6, [])):
        steps = [START, FIRST, [0.5, 0.5, alpha, alpha]]
        failed = assess(replace(LINE, C=10), Candidate(alpha=steps[-1], bias=0, steps=steps))
        assert [cause.id for cause in causes_that_fit(failed, ["stale-errors"])] == ids


def test_a_cache_that_holds_platts_bias():
    report = audit(SVC, platt(SVC, refresh="pair", max_sweeps=20))
    assert [cause.id for cause in report.causes] == ["stale-errors"]


def test_steps_that_are_right_for_another_problem_are_not_blamed():
    assert [c.id for c in audit(SVC, platt(replace(SVC, C=6))).causes] == ["other-C"]


def test_steps_in_regression():
    problem = Regression([[0], [1], [3]], [0, 3, 1], C=1, epsilon=0.5)
    cause = cause_of(problem, [0, 0, 0], [-0.5, 0.5, 0], [-0.5, 1.25, -0.75], form="coef")
    assert cause.id == "step-outside-box"
    assert row(cause, "right step") == [1, 0.5]


@pytest.mark.parametrize(
    "problem",
    [SVC, SVR, ONE_CLASS, replace(SVC, loss="squared-hinge"), replace(SVC, bias_penalty=1)],
    ids=lambda p: f"{p.task}-{p.loss}-{p.bias_penalty}",
)
def test_the_step_that_is_due_raises_the_dual_as_far_as_its_line_allows(problem):
    with pytest.raises(svmref.NotCertified) as raised:
        svmref.solve(problem, max_iter=3)
    coef = raised.value.solution.coef
    (cause,) = audit(problem, Candidate(coef=coef)).causes
    table = cause.message.replace("the bias", str(problem.n))
    rows = [int(k) for k in re.search(r"i = (\d+), j = (\d+)", table).groups()]
    y = np.array(re.search(r"y = (\S+), (\S+)", cause.message).groups(), float)
    move = y * (np.array(row(cause, "right step")) - row(cause, "before"))

    def dual_value(t):
        moved = coef + t * np.bincount(rows, move, problem.n)[: problem.n]
        dual, c = problem.variables(moved)
        inside = ((dual.lo - 1e-3 <= c) & (c <= dual.hi + 1e-3)).all()
        return c @ (dual.p + dual.gradient(c, problem.kernel(problem.X) @ moved)) / 2 - 9 * ~inside

    assert dual_value(1) > max(dual_value(0), dual_value(0.9), dual_value(1.1))


def test_the_pair_that_is_left_is_the_one_that_violates_most():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 3)), rng.choice([-1, 1], 400)
    problem = Classification(X, y, kernel=svmref.RBF(1), C=0.1)
    answer = smo(problem, max_steps=30)
    E, alpha = problem.kernel(X) @ answer.coef - y, answer.coef * y
    assert set(alpha) == {0, 0.1}
    can_rise = (alpha == 0) == (y > 0)
    i, j = np.where(can_rise, E, np.inf).argmin(), np.where(can_rise, -np.inf, E).argmax()
    (cause,) = audit(problem, answer).causes
    assert f"i = {i}, j = {j} " in cause.message


def test_a_step_that_breaks_the_sum_and_the_box_is_a_broken_sum():
    assert cause_of(LINE, START, [-0.5, 0.5, 0, 0]).id == "step-breaks-sum"


@pytest.mark.parametrize(("record", "id"), [(True, "infeasible-start"), (False, "starts-at-one")])
def test_a_start_at_one_is_not_taken_for_a_penalised_bias(record, id):
    assert [cause.id for cause in audit(SVC, platt(SVC, record, start=1.0)).causes] == [id]


def test_steps_that_were_not_copied_are_not_read():
    alpha = [0.3, 0, 0, 0]
    report = audit(LINE, Candidate(alpha=alpha, bias=0, steps=[alpha, alpha]))
    assert [cause.id for cause in report.causes] == ["unbalanced"]
    assert "Append a copy" in report.notes[0]


def test_a_division_by_zero_curvature_and_its_mend():
    """Rows 0 and 1 are equal, so their η is 0. Equal labels make their errors equal too."""
    problem = Classification([[0], [0], [2]], [-1, -1, 1], C=1)
    K, y = problem.kernel(problem.X), problem.signs

    @np.errstate(invalid="ignore")
    def sweep(guard):
        steps = [np.zeros(3)]
        for i, j in ((0, 2), (0, 1), (1, 2)):
            c = steps[-1].copy()
            E, eta = K @ c - y, guard(K[i, i] + K[j, j] - 2 * K[i, j])
            c[[i, j]] += np.array([-1, 1]) * (E[i] - E[j]) / eta
            steps.append(c)
        return Candidate(coef=steps[-1], bias=-1, steps=steps)

    (cause,) = audit(problem, sweep(lambda eta: eta)).causes
    assert (cause.id, cause.tested) == ("step-not-finite", True)
    assert "Use max(η, 1e-12)" in cause.message
    assert audit(problem, sweep(lambda eta: max(eta, 1e-12)))
