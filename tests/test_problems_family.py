"""The other objectives, many classes, and what every problem says of itself, worked on paper."""

import math

import numpy as np
import pytest
from scipy.sparse import csr_array

from svmref import (
    Classification,
    IndefiniteKernel,
    InvalidInput,
    Multiclass,
    NegativeDistance,
    NuClassification,
    NuRegression,
    OneClass,
    Precomputed,
    Regression,
    Sigmoid,
)
from svmref.numerics.precision import EXACT
from svmref.problems import multiclass

X, INF = [[0.0], [1.0], [3.0]], math.inf
LABELS, TARGETS, WEIGHTS = ["b", "a", "b"], [1.0, 2.0, 7.0], [1.0, 4.0, 0.0]
FOUR, CLASSES = [[0.0], [1.0], [3.0], [4.0]], ["c", "a", "b", "a"]


@pytest.mark.parametrize(
    ("loss", "lo", "hi"),
    [
        ("squared-hinge", [0, -INF, 0], [INF, 0, 0]),
        ("least-squares", [-INF, -INF, 0], [INF, INF, 0]),
    ],
)
def test_a_squared_loss_opens_the_box_and_adds_a_diagonal(loss, lo, hi):
    problem = Classification(X, LABELS, C=2, loss=loss, sample_weight=WEIGHTS)
    for dual in problem.dual(), problem.dual(EXACT):
        assert (dual.lo.tolist(), dual.hi.tolist()) == (lo, hi)
        assert dual.diagonal.tolist() == [1 / 4, 1 / 16, 0]


@pytest.mark.parametrize(("beta", "D"), [(4, 0.25), (0.5, 2), ("inf", 0)])
def test_a_penalty_on_the_bias_is_one_more_variable(beta, D):
    problem = Classification(X, LABELS, bias_penalty=beta)
    dual, c = problem.variables(np.array([1.0, -0.25, 0]))
    assert (problem.bias_penalty, dual.diagonal.tolist()) == (float(beta), [0, 0, 0, D])
    assert c.tolist() == [1, -0.25, 0, -0.75]


@pytest.mark.parametrize(
    ("problem", "loss"),
    [
        (Classification(X, LABELS, C=2), 2 * (0.5 + 3 + 0)),
        (Classification(X, LABELS, C=2, loss="squared-hinge", bias_penalty=1), 2 * (0.25 + 9)),
        (Classification(X, LABELS, C=2, loss="least-squares"), 2 * (0.25 + 9 + 4)),
        (Regression(X, TARGETS, epsilon=0.25, bias_penalty=INF), 0.25 + 0 + 3.75),
    ],
)
def test_the_total_loss(problem, loss):
    assert problem.total_loss(np.array([0.5, 2, 3])) == pytest.approx(loss)


def test_the_hard_margins_working_dual_gives_each_class_a_mass_of_one():
    assert Classification(X, LABELS, C=INF).working_dual(EXACT).delta.tolist() == [1, -1]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: NuClassification(X, LABELS, loss="squared-hinge"),
            "a machine with ν takes only loss='hinge' and bias_penalty=0, not loss='squared-hinge'",
        ),
        (lambda: NuRegression(X, TARGETS, bias_penalty=1), "a machine with ν takes only"),
        (
            lambda: Regression(X, TARGETS, loss="hinge"),
            "the loss of regression must be one of 'epsilon', 'squared-epsilon', not 'hinge'$",
        ),
        (
            lambda: Classification(X, LABELS, C=INF, bias_penalty=1),
            "the hard margin, C = inf, takes only loss='hinge' and .*; give a finite C$",
        ),
        (lambda: Classification(X, LABELS, bias_penalty="x"), "bias_penalty must be a number"),
        *(
            (
                lambda beta=beta: Classification(X, LABELS, bias_penalty=beta),
                "bias_penalty must be 0",
            )
            for beta in (-1, 1e-150, 1e150)
        ),
        *(
            (
                lambda v=v: OneClass(X, sample_weight=[v] * 3),
                "the largest sample_weight must lie between 1e-150 and 1e150$",
            )
            for v in (1e-150, 1e150)
        ),
        (lambda: Multiclass(X, LABELS, C=1, nu=0.5), "give either C or nu, not both$"),
        (lambda: Multiclass(X, LABELS, strategy="x"), "strategy must be one of 'one-vs-one', 'one"),
        *(
            (
                lambda change=change: Multiclass(X, LABELS, strategy="crammer-singer", **change),
                "strategy='crammer-singer' takes only loss='hinge' and a finite C",
            )
            for change in ({"nu": 0.5}, {"C": INF}, {"loss": "squared-hinge"})
        ),
        (
            lambda: Multiclass(X, LABELS, strategy="crammer-singer").alpha_signs,
            "strategy='crammer-singer' takes each class's coef",
        ),
        (
            lambda: Multiclass(X, LABELS, strategy="crammer-singer").machine_rows,
            "strategy='crammer-singer' is one problem",
        ),
        (
            lambda: Multiclass(X, LABELS).dual(),
            r"a Multiclass problem is not one two-class dual; see its machines\(\)$",
        ),
    ],
)
def test_what_is_not_offered_is_refused_by_name(make, message):
    with pytest.raises(InvalidInput, match=f"^{message}"):
        make()


def test_as_many_classes_as_the_limit_are_taken(monkeypatch):
    monkeypatch.setattr(multiclass, "MAX_CLASSES", 3)
    assert Multiclass(FOUR, CLASSES).C == 1
    with pytest.raises(InvalidInput, match="4 classes, past the limit of 3"):
        Multiclass(FOUR, range(4))


def test_a_single_machine_answers_what_a_multiclass_problem_does():
    problem = Regression(X, TARGETS)
    assert (problem.joint, problem.by_votes, problem.solved_by_hulls) == (False, True, False)
    assert (problem.max_nu, problem.alpha_signs, problem.coef_sum) == (1, 1, 0)
    ((rows, machine),) = problem.machines()
    assert (rows.tolist(), machine) == ([0, 1, 2], problem)
    one_class = OneClass(X, nu=0.25, sample_weight=WEIGHTS)
    assert (one_class.labels, one_class.coef_sum) == ([-1, 1], 1.25)


def test_a_subset_keeps_its_rows_targets_weights_and_settings():
    K, rows = np.diag([1.0, 2, 3]), np.array([2, 1])
    problem = Regression(K, TARGETS, kernel=Precomputed(), sample_weight=WEIGHTS).but(C=5)
    arrays = {name: values.tolist() for name, values in problem.subset(rows).arrays.items()}
    assert arrays == {"X": [[3, 0], [0, 2]], "y": [7, 2], "sample_weight": [0, 4]}
    assert problem.subset(rows).C == 5
    assert list(OneClass(X).arrays) == ["X"]


@pytest.mark.parametrize(
    ("y", "epsilon", "u"),
    [([5, 5, 7], 0.1, 2), ([3, 3, 3], 0.1, 3), ([0, 0, 0], 0.1, 0.1), ([0, 0, 0], 0, 1)],
)
def test_the_unit_of_targets_that_hardly_vary(y, epsilon, u):
    weighted = {"epsilon": epsilon, "sample_weight": [1, 1, 1, 0]}
    assert Regression(FOUR, [*y, 99], **weighted).unit(None) == u
    assert NuRegression(X, [0, 0, 0]).unit(None) == 1


def test_each_machine_of_a_multiclass_problem_has_its_rows_signs_and_weights():
    pairs = Multiclass(np.asfortranarray(np.tile(FOUR, 2)), CLASSES, sample_weight=[1, 2, 3, 0])
    assert [rows.tolist() for rows in pairs.machine_rows] == [[1, 2], [0, 1], [0, 2]]
    assert pairs.alpha_signs.tolist() == [[-1, -1, 1, -1], [1, -1, -1, -1], [1, -1, -1, -1]]
    rest = pairs.but(strategy="one-vs-rest")
    assert rest.alpha_signs.tolist() == [[-1, 1, -1, 1], [-1, -1, 1, -1], [1, -1, -1, -1]]
    assert rest.machine(1).weights.tolist() == [1, 2, 3, 0]
    assert Multiclass(FOUR, CLASSES).machine(0).sample_weight is None
    assert not pairs.machine(0).X.flags.writeable
    assert Multiclass(csr_array(FOUR), CLASSES).machine(2).X.toarray().tolist() == [[0], [3]]


def test_the_hinges_between_a_rows_class_and_the_others():
    f = np.array([[1.0, 5, 0, 2], [3, 2, 0, 2], [7, 0, 4, 1]])
    hinges = Multiclass(FOUR, CLASSES).hinges(f)
    assert hinges.tolist() == [[-5, 0, 1, 0], [-3, -2, 0, 1], [0, -4, 5, 0]]


def test_with_a_penalised_bias_the_kernel_must_be_psd_on_every_vector():
    Classification(X, LABELS, kernel=NegativeDistance()).require_convex()
    with pytest.raises(IndefiniteKernel, match=r"for the witness u\. The"):
        Classification(X, LABELS, kernel=NegativeDistance(), bias_penalty=1).require_convex()
    with pytest.raises(IndefiniteKernel, match=r"for the witness u, which has Σu = 0\. The"):
        Classification(-np.eye(3), LABELS, kernel=Precomputed()).require_convex()


def test_only_a_given_matrix_gets_a_ridge_and_its_operator_has_it():
    rows = np.random.default_rng(0).normal(size=(20, 2))
    K, y = (rows @ rows.T).astype(np.float32), np.arange(20) % 2
    problem = Classification(K, y, kernel=Precomputed())
    assert 0 < problem.ridge < 1e-5
    assert (problem.gram().matrix() == K + problem.ridge * np.eye(20)).all()
    assert problem.gram(EXACT).precision == EXACT
    assert Classification(rows, y, kernel=Sigmoid(gamma=1e-3)).ridge == 0
