"""One-vs-one: each pair is its own problem, and the vote follows the stated rule."""

import math
from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array, issparse

import svmref
from svmref import RBF, InvalidInput, Linear, OneVsOne, Precomputed, multiclass
from svmref.pairs import unpack, votes
from tests.libsvm_tools import sample

X, Y = sample(0, classes=4)
Z = sample(0, seed=1)[0]
KERNEL = RBF(gamma=0.5)


def by_hand(X, y, Z, machine=svmref.Classification, **settings):
    masks = [np.isin(y, pair) for pair in combinations(np.unique(y), 2)]
    solutions = [svmref.solve(machine(X[rows], y[rows], **settings)) for rows in masks]
    return np.column_stack([solution.decision_function(Z) for solution in solutions])


@pytest.mark.parametrize("kernel", [Linear(), KERNEL, svmref.Polynomial(2), lambda A, B: A @ B.T])
def test_each_column_is_its_pairs_own_machine(kernel):
    model = OneVsOne.solve(X, Y, kernel=kernel, C=3)
    expected = by_hand(X, Y, Z, kernel=kernel, C=3)
    np.testing.assert_allclose(model.decision_function(Z), expected, atol=1e-10)
    assert model.classes.tolist() == [-2, 0, 5, 9]


def test_nu_holds_within_each_pair():
    model = OneVsOne.solve(X, Y, kernel=KERNEL, nu=0.4)
    expected = by_hand(X, Y, Z, svmref.NuClassification, kernel=KERNEL, nu=0.4)
    np.testing.assert_allclose(model.decision_function(Z), expected, atol=1e-10)


def test_sparse_and_precomputed_input_give_the_same_function():
    expected = OneVsOne.solve(X, Y, kernel=KERNEL).decision_function(Z)
    sparse = OneVsOne.solve(csr_array(X), Y, kernel=KERNEL)
    stored = OneVsOne.solve(KERNEL(X), Y, kernel=Precomputed())
    assert issparse(sparse.layout.vectors)
    np.testing.assert_allclose(sparse.decision_function(csr_array(Z)), expected, atol=1e-10)
    np.testing.assert_allclose(stored.decision_function(KERNEL(Z, X)), expected, atol=1e-10)


def test_pairs_that_need_a_centre_or_more_digits_keep_them():
    near = OneVsOne.solve(X.round(2), Y).decision_function(Z.round(2))
    far = OneVsOne.solve(X.round(2) + 1e7, Y).decision_function(Z.round(2) + 1e7)
    np.testing.assert_allclose(far, near, atol=1e-5)
    points, kernel = [[1, 7e4], [2, 7e4], [4, 7e4]], svmref.Polynomial(2, 0.5, 0)
    model = OneVsOne.solve(points, list("abc"), kernel=kernel)
    assert model.certificate.precision != "float64"
    np.testing.assert_allclose(model.decision_function(points)[:2, 0], [-1, 1], atol=1e-6)


def test_a_tie_goes_to_the_least_label():
    points = [[0, 0], [3, 5], [-5, -4], [4, 5], [-3, -2], [4, -1]]
    for labels in ("aabbcc", "ccaabb", "bbccaa"):
        model = OneVsOne.solve(points, list(labels))
        assert votes(model.decision_function([[-1.5, -3]]) > 0, 3).tolist() == [[1, 1, 1]]
        assert model.predict([[-1.5, -3]]).tolist() == ["a"]


def test_prediction_in_batches_is_the_majority(monkeypatch):
    model = OneVsOne.solve(X, Y, kernel=KERNEL)
    monkeypatch.setattr(multiclass, "BATCH_ENTRIES", 42)
    pairs = np.array(list(combinations(model.classes, 2)))
    for f, label in zip(model.decision_function(Z), model.predict(Z), strict=True):
        ballots = np.where(f > 0, pairs[:, 1], pairs[:, 0]).tolist()
        assert label == max(sorted(ballots), key=ballots.count)


def test_the_kernel_is_evaluated_once_for_each_support_vector():
    calls = []

    def counted(A, B):
        calls.append(len(A) * len(B))
        return KERNEL(A, B)

    model = OneVsOne.solve(X, Y, kernel=counted)
    calls.clear()
    model.predict(Z)
    assert sum(calls) == len(Z) * len(model.layout.support)


def test_the_layout_holds_every_pairs_coefficients():
    model = OneVsOne.solve(X, Y, kernel=KERNEL)
    layout = model.layout
    assert np.array_equal(layout.vectors, X[layout.support])
    assert np.array_equal(Y[layout.support], np.repeat(model.classes, layout.counts))
    pairs = zip(unpack(layout.coef, layout.counts), model.solutions, model.rows, strict=True)
    for (vectors, coef), solution, rows in pairs:
        assert np.array_equal(
            np.bincount(layout.support[vectors], coef, len(X))[rows], solution.coef
        )


@pytest.mark.parametrize("class_weight", [None, "balanced", {5: 2.5, 0: 0.5}])
@pytest.mark.parametrize("penalty", [{"C": 2}, {"nu": 0.2}])
def test_weights_mean_repetition(class_weight, penalty):
    w = np.arange(len(X)) % 3 + (Y == 9)
    settings = {"kernel": KERNEL, "class_weight": class_weight, **penalty}
    weighted = OneVsOne.solve(X, Y, sample_weight=w, **settings)
    repeated = OneVsOne.solve(X.repeat(w, axis=0), Y.repeat(w), **settings)
    np.testing.assert_allclose(
        weighted.decision_function(Z), repeated.decision_function(Z), atol=1e-8
    )


def test_a_class_weight_is_a_weight_on_its_rows():
    by_class = OneVsOne.solve(X, Y, class_weight={5: 4}).decision_function(Z)
    by_row = OneVsOne.solve(X, Y, sample_weight=np.where(Y == 5, 4, 1)).decision_function(Z)
    assert np.array_equal(by_class, by_row)
    assert not np.allclose(by_class, OneVsOne.solve(X, Y).decision_function(Z))


@pytest.mark.parametrize("zero", [{"sample_weight": Y != 0}, {"class_weight": {0: 0}}])
def test_a_class_of_weight_zero_is_left_out(zero):
    model, without = OneVsOne.solve(X, Y, **zero), OneVsOne.solve(X[Y != 0], Y[Y != 0])
    assert model.classes.tolist() == [-2, 5, 9]
    assert np.array_equal(model.predict(Z), without.predict(Z))


def test_the_certificate_covers_every_pair():
    model = OneVsOne.solve(X, Y, kernel=KERNEL)
    each = [solution.certificate for solution in model.solutions]
    assert model.certificate.primal == pytest.approx(sum(c.primal for c in each))
    assert model.certificate.kkt_violation == max(c.kkt_violation for c in each)


def test_an_error_names_its_pair_and_its_witness_covers_all_rows():
    with pytest.raises(svmref.Infeasible, match="classes 'b' and 'c'") as error:
        OneVsOne.solve([[9], [0], [1], [2]], list("abcb"), C=math.inf)
    np.testing.assert_allclose(error.value.witness, [0, 0.5, 1, 0.5])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"C": 1, "nu": 0.5}, "either C or nu"),
        ({"y": Y[:5]}, "one entry for each"),
        ({"y": 0 * Y}, "only one class"),
        ({"X": np.empty((0, 3)), "y": []}, "no rows"),
        ({"sample_weight": Y == 5}, "two classes"),
        ({"class_weight": {"5": 2}}, "has the key '5'"),
        ({"class_weight": {5: -1}}, "negative"),
        ({"class_weight": "auto"}, "balanced"),
        ({"kernel": Precomputed()}, "square"),
        ({"X": np.zeros((1001, 1)), "y": np.arange(1001)}, "past the limit"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, message):
    with pytest.raises(InvalidInput, match=message):
        OneVsOne.solve(**{"X": X, "y": Y, **change})


def test_new_rows_must_be_as_wide():
    with pytest.raises(InvalidInput, match="takes 3"):
        OneVsOne.solve(X, Y).predict(Z[:, :2])


def three_classes():
    rng = np.random.default_rng(0)
    code = np.arange(45) % 3
    return 2 * np.eye(3)[code] + rng.normal(size=(45, 3)), np.array(["c", "a", "b"])[code]


@pytest.mark.parametrize("strategy", ["one-vs-one", "one-vs-rest"])
@pytest.mark.parametrize("loss", ["hinge", "least-squares"])
def test_each_machine_is_its_own_two_class_optimum(strategy, loss):
    X, y = three_classes()
    settings = {"kernel": svmref.RBF(0.3), "C": 5, "loss": loss, "bias_penalty": 1}
    problem = svmref.Multiclass(X, y, strategy=strategy, **settings)
    model = svmref.solve(problem)
    if strategy == "one-vs-one":
        parts = [(X[y != out], y[y != out]) for out in "cba"]
    else:
        parts = [(X, y == label) for label in "abc"]
    alone = [svmref.solve(svmref.Classification(*part, **settings)) for part in parts]
    f = np.column_stack([solution.decision_function(X) for solution in alone])
    assert model.decision_function(X) == pytest.approx(f, abs=1e-9)
    assert (model.predict(X) == y).mean() > 0.8
    assert svmref.certify(problem, model).primal == pytest.approx(model.certificate.primal)
    assert model.certificate.primal == pytest.approx(sum(s.certificate.primal for s in alone))


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"strategy": "ovo"}, "strategy must be one of 'one-vs-one'"), ({"C": 0}, "C must be")],
)
def test_a_multiclass_problem_is_checked_when_it_is_made(settings, message):
    with pytest.raises(svmref.InvalidInput, match=message):
        svmref.Multiclass(*three_classes(), **settings)


def test_certify_refuses_an_answer_of_another_shape():
    problem = svmref.Multiclass(*three_classes())
    with pytest.raises(svmref.InvalidInput, match="has 3 machines"):
        svmref.certify(problem, np.zeros(45), 0)
    with pytest.raises(svmref.InvalidInput, match="a row that it does not have"):
        svmref.certify(problem, np.ones((3, 45)), np.zeros(3))
    with pytest.raises(svmref.InvalidInput, match="and a bias, or a model"):
        svmref.certify(problem, np.ones((3, 45)))


def test_a_pair_that_cannot_be_separated_names_its_rows_as_the_whole_problem_does():
    problem = svmref.Multiclass([[-9], [-8], [-7], [0], [1], [2]], list("aaabcb"), C=math.inf)
    with pytest.raises(
        svmref.Infeasible, match=r"'b' and 'c'.* row 4 equals one of rows 3, 5"
    ) as caught:
        svmref.solve(problem)
    assert caught.value.witness == pytest.approx([0, 0, 0, 0.5, 1, 0.5])
