"""Programs that show only their labels."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from svmref import Candidate, Classification, Multiclass, audit, probe_points, solve
from svmref.oracle.audit.optimum import possible_labels
from svmref.pairs import votes
from tests.oracle.audit.machines import CLASSES, LINEAR, NU_SVC, ONE_CLASS, SVC, SVR, X, broken

LABELLED = {"rbf": SVC, "sparse": replace(LINEAR, X=csr_array(X)), "nu": NU_SVC, "one": ONE_CLASS}
#: Three overlapping classes whose three planes enclose a triangle, in which the votes tie.
_rng = np.random.default_rng(0)
TRIANGLE = Multiclass(
    _rng.normal(size=(45, 2)) + np.tile([[0, 0], [1.5, 0], [0.7, 1.2]], (15, 1)), [0, 1, 2] * 15
)


def port(f):
    return Candidate(predict=lambda Z: np.where(f(Z) > 0, 1, -1))


@pytest.mark.parametrize("problem", LABELLED.values(), ids=LABELLED)
def test_right_labels_pass_and_the_report_says_how_little_was_seen(problem):
    report = audit(problem, Candidate(predict=solve(problem).predict))
    assert report
    assert report.notes[0].startswith("Only the boundary was seen")


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("problem", [SVC, LABELLED["sparse"]], ids=["rbf", "sparse"])
def test_a_boundary_that_moves_past_the_tolerance_fails_though_no_row_changes(problem, side):
    f = solve(problem).decision_function
    between_rows = lambda Z: np.abs(f(Z)[:, None] - f(problem.X)).min(axis=1) > 1e-9  # noqa: E731
    assert audit(problem, port(lambda Z: f(Z) + side * 0.045 * between_rows(Z)))
    assert broken(problem, port(lambda Z: f(Z) + side * 0.06 * between_rows(Z))) == ["labels"]


def test_a_label_that_the_problem_lacks_is_named():
    zero_one = Candidate(predict=lambda Z: (solve(SVC).predict(Z) + 1) // 2)
    assert "gives 0 (which is not one of the labels)" in str(audit(SVC, zero_one))


@pytest.mark.parametrize("problem", [SVC, SVR, CLASSES], ids=lambda problem: problem.task)
def test_listed_results_pass_only_at_the_probe_points(problem):
    predict, points = solve(problem).predict, probe_points(problem)
    as_saved = points.astype(np.float32)
    assert audit(problem, Candidate(predict=predict(as_saved), points=as_saved))
    few = points[: problem.n + 10]
    assert audit(problem, Candidate(predict=predict(few), points=few)).verdict == "inconclusive"
    assert audit(problem, Candidate(predict=predict(problem.X))).verdict == "inconclusive"


def test_labels_cannot_pass_where_the_optimum_has_no_boundary():
    problem = replace(LINEAR, C=1e-4, sample_weight=np.where(LINEAR.y > 0, 9, 1))
    assert audit(problem, Candidate(predict=solve(problem).predict)).verdict == "inconclusive"


def test_random_labels_do_not_pass_where_the_classes_are_all_but_level():
    problem = replace(CLASSES, strategy="one-vs-rest", C=1e-6)
    at_random = Candidate(predict=lambda Z: np.resize(problem.classes, len(Z)))
    assert audit(problem, at_random).verdict == "inconclusive"


def test_labels_pass_only_at_the_middle_of_many_optimal_biases():
    """f = x/5 + b is optimal for every b from −0.8 to 0.8."""
    problem = Classification([[-1], [1]], [-1, 1], C=0.1)
    verdicts = [audit(problem, port(lambda Z, b=b: Z[:, 0] / 5 + b)).verdict for b in (0, 0.1, 0.7)]
    assert verdicts == ["pass", "inconclusive", "inconclusive"]
    assert broken(problem, port(lambda Z: -Z[:, 0])) == ["labels"]


@pytest.mark.parametrize("with_model", [False, True])
def test_a_tie_must_go_to_the_least_label(with_model):
    model = solve(TRIANGLE)

    def last_wins(Z):
        return 2 - votes(model.decision_function(Z) > 0, 3)[:, ::-1].argmax(axis=1)

    right = Candidate.of(model) if with_model else Candidate(predict=model.predict)
    report = audit(TRIANGLE, replace(right, predict=model.predict))
    assert report
    assert "ties" not in str(report)
    assert broken(TRIANGLE, replace(right, predict=last_wins))


def test_a_pass_says_if_no_vote_was_tied():
    problem = Multiclass([[0], [2], [4]], list("abc"), C=9)
    assert "rule for ties was not tried" in str(
        audit(problem, Candidate(predict=solve(problem).predict))
    )


def test_an_uncertain_pair_may_vote_either_way():
    """Class 1 beats 0, and 0 beats 2. If 2 beats 1, all three tie."""
    low, high = np.array([[1, -2, -0.1]]), np.array([[2, -1, 0.1]])
    assert possible_labels(low, high, 3, by_votes=True).tolist() == [[True, True, False]]
    assert possible_labels(low, high, 3, by_votes=True, any_tie=True).all()
    assert possible_labels(low, low, 3, by_votes=True).tolist() == [[False, True, False]]


def test_a_message_says_when_it_shows_f_at_another_optimal_bias():
    """Any bias from −1 to 0 is optimal here, and `solve` gives the middle one."""
    problem = Classification([[0], [1]], [-1, 1], C=1)
    report = audit(problem, Candidate(predict=lambda Z: (Z[:, 0] > 0.5) * 1), diagnose=False)
    assert "Many biases are optimal" in str(report)
    assert "Many biases" not in str(audit(SVC, Candidate(predict=lambda Z: 0 * Z[:, 0])))
