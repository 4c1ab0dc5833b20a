"""Answers to problems of many classes, under each strategy."""

import re
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.svm import SVC

from svmref import RBF, Candidate, InvalidInput, Multiclass, Precomputed, audit, solve
from svmref.problems import STRATEGIES
from tests.oracle.audit.machines import CLASSES, broken

each_strategy = pytest.mark.parametrize("strategy", STRATEGIES)


def forms(problem):
    model = solve(problem)
    given = Candidate.of(model)
    support = np.flatnonzero(given.coef.any(axis=0))
    yield model
    yield Candidate(support=support, coef=given.coef[:, support], bias=given.bias)
    yield replace(given, decision_function=model.decision_function, predict=model.predict)
    yield Candidate(coef=given.coef, decision_function=model.decision_function)
    yield Candidate(decision_function=model.decision_function, predict=model.predict)
    yield Candidate(predict=model.predict)
    if problem.kernel.linear:
        yield Candidate(w=given.coef @ problem.X, bias=given.bias, predict=model.predict)
    if not problem.joint:
        yield Candidate(alpha=abs(given.coef), bias=given.bias)


@each_strategy
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"kernel": RBF(0.5), "bias_penalty": 1},
        {"X": csr_array(CLASSES.X), "sample_weight": np.resize([1, 0, 2.5], CLASSES.n)},
        {"X": RBF(0.5)(CLASSES.X), "kernel": Precomputed()},
    ],
    ids=["linear", "rbf with a penalised bias", "sparse with weights", "precomputed"],
)
def test_each_form_passes_for_its_own_problem_and_no_other(strategy, changes):
    problem = replace(CLASSES, strategy=strategy, **changes)
    for candidate in forms(problem):
        assert audit(problem, candidate, diagnose=False)
        assert not audit(replace(problem, C=problem.C / 8), candidate, diagnose=False)


@pytest.mark.parametrize(("stated", "solved"), list(permutations(STRATEGIES[1:], 2)))
def test_one_strategy_does_not_pass_as_another(stated, solved):
    assert broken(replace(CLASSES, strategy=stated), solve(replace(CLASSES, strategy=solved)))


def test_a_finding_names_its_machine_and_the_rows_of_the_whole_data():
    given = Candidate.of(solve(CLASSES))
    row = int(given.coef[5].argmax())
    given.coef[5, row] = 9
    finding = audit(CLASSES, given, diagnose=False).findings[0]
    assert (finding.id, finding.where, finding.rows) == ("box", "classes 'c' and 'd'", (row,))
    assert f"row {row} is 9" in finding.message


def test_every_message_of_a_pair_numbers_the_rows_as_the_whole_data_does():
    """Only the last pair is wrong. Its rows are those of the classes c and d."""
    model = solve(CLASSES)
    right, last = Candidate.of(model), np.arange(6) == 5
    wrong = [
        replace(right, coef=right.coef * ~last[:, None]),
        Candidate(decision_function=lambda Z: model.decision_function(Z) + last * np.sin(Z[:, :1])),
    ]
    for candidate, count in zip(wrong, (3, 1), strict=True):
        rows = re.findall(r"(?:[Rr]ow|\b[ij] =) (\d+)", str(audit(CLASSES, candidate)))
        assert len(rows) == count
        assert set(CLASSES.y[list(map(int, rows))]) <= {"c", "d"}


def test_a_pair_may_not_use_the_rows_of_another_class():
    given = Candidate.of(solve(CLASSES))
    given.coef[0, np.argmax(CLASSES.y == "d")] = 0.5
    assert broken(CLASSES, given) == ["support"]


@each_strategy
def test_the_choice_of_a_class_must_follow_from_the_machines(strategy):
    problem = replace(CLASSES, strategy=strategy)
    model = solve(problem)
    never_d = replace(
        Candidate.of(model), predict=lambda Z: np.char.replace(model.predict(Z), "d", "a")
    )
    assert broken(problem, never_d) == ["predictions"]


@pytest.mark.parametrize("strategy", ["crammer-singer", "weston-watkins"])
def test_joint_biases_are_fixed_only_up_to_a_common_constant(strategy):
    problem = replace(CLASSES, strategy=strategy)
    given = Candidate.of(solve(problem))
    assert audit(problem, replace(given, bias=np.add(given.bias, 7)))
    assert broken(problem, replace(given, bias=np.add(given.bias, [0, 0, 0, 0.3])))
    penalised = replace(problem, bias_penalty=1)
    given = Candidate.of(solve(penalised))
    assert broken(penalised, replace(given, bias=np.add(given.bias, 7)))


def test_any_optimal_joint_biases_pass():
    """Under this C every hinge is active, and the classes are balanced, so b hardly matters."""
    problem = replace(CLASSES, strategy="weston-watkins", C=0.0003)
    given = Candidate.of(solve(problem))
    assert audit(problem, replace(given, bias=np.add(given.bias, [0, 0, 0, 0.2])))
    assert broken(problem, replace(given, bias=np.add(given.bias, [0, 0, 0, 2])))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"coef": np.ones((4, CLASSES.n))}, r"must have shape \(6, 48\)"),
        ({"w": np.ones((6, 2)), "bias": 1}, "6 numbers: one for each machine"),
        ({"decision_function": lambda Z: Z[:, 0]}, "each machine and each point"),
        ({"coef": np.ones((6, 2)), "support_vectors": CLASSES.X[:2]}, "rows as support"),
    ],
)
def test_a_malformed_answer_is_refused_with_the_cause(fields, message):
    with pytest.raises(InvalidInput, match=message):
        audit(CLASSES, Candidate(**fields))


def test_two_classes_may_leave_out_the_axis_of_machines():
    problem = Multiclass([[0], [2]], ["no", "yes"])
    assert audit(problem, Candidate(coef=[-0.5, 0.5], bias=-1))


@each_strategy
@pytest.mark.parametrize("features", [2, 3, 4, 6])
def test_w_may_have_a_row_or_a_column_for_each_machine(strategy, features):
    y = np.arange(30) % 3
    X = np.random.default_rng(0).normal(size=(30, features)) + np.eye(3, features)[y]
    problem = Multiclass(X, y, strategy=strategy)
    given = Candidate.of(solve(problem))
    for w in (given.coef @ X, (given.coef @ X).T):
        assert audit(problem, Candidate(w=w, bias=given.bias))
        assert broken(problem, Candidate(w=1.5 * w, bias=given.bias))


@each_strategy
def test_machines_without_a_bias_need_not_give_one(strategy):
    problem = replace(CLASSES, strategy=strategy, bias_penalty=np.inf)
    w = Candidate.of(solve(problem)).coef @ problem.X
    assert audit(problem, Candidate(w=w))
    assert audit(problem, Candidate(w=w, bias=0.0))


def test_a_label_of_no_class_is_called_so():
    report = audit(CLASSES, Candidate(predict=lambda Z: np.full(len(Z), "none")), diagnose=False)
    assert "'none' (which is not one of the labels)" in str(report)


def test_labels_do_not_fit_a_mistake_under_which_there_is_no_boundary():
    y = np.arange(60) % 3
    X = np.random.default_rng(0).normal(size=(60, 4)) + 2 * np.eye(3, 4)[y]
    problem = Multiclass(X, y, kernel=RBF(0.3))
    other = solve(replace(problem, strategy="one-vs-rest"))
    report = audit(problem, Candidate(predict=other.predict))
    assert [cause.id for cause in report.causes] == ["other-strategy"]


def test_a_fitted_classifier_of_many_classes_is_judged_by_its_labels():
    assert audit(CLASSES, SVC(kernel="linear", C=CLASSES.C).fit(CLASSES.X, CLASSES.y))
    assert broken(CLASSES, SVC(kernel="rbf").fit(CLASSES.X, CLASSES.y)) == ["labels"]


@pytest.mark.parametrize("strategy", ["one-vs-one", "one-vs-rest"])
def test_votes_far_from_the_origin_are_counted_in_the_machines_precision(strategy):
    X = np.random.default_rng(1).normal(size=(9, 2)) + 1e9
    problem = Multiclass(X, np.arange(9) % 3, C=10, strategy=strategy)
    model = solve(problem)
    given = replace(Candidate.of(model), predict=model.predict)
    assert audit(problem, given)
    assert audit(problem, replace(given, bias=None, decision_function=model.decision_function))
    shifted = replace(given, predict=lambda Z: (model.predict(Z) + 1) % 3)
    assert broken(problem, shifted) == ["predictions"]
