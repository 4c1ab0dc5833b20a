"""Support vectors find their rows despite rounding and duplicates."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from svmref import (
    RBF,
    Candidate,
    Classification,
    InvalidInput,
    NuClassification,
    Regression,
    audit,
    solve,
)
from svmref.oracle.audit.matching import match
from tests.oracle.audit.machines import LINEAR, MACHINES, SVC, X, broken

ROUNDINGS = {
    "exact": lambda V: V,
    "float32": lambda V: V.astype(np.float32),
    **{
        form: lambda V, form=form: np.char.mod(form, V).astype(float)
        for form in ("%.8g", "%g", "%f")
    },
}


def by_vectors(problem, rounding=lambda V: V):
    s = solve(problem)
    rows = np.random.default_rng(0).permutation(s.support)
    return Candidate(support_vectors=rounding(problem.X[rows]), coef=s.coef[rows], bias=s.bias)


@pytest.mark.parametrize("rounding", ROUNDINGS.values(), ids=ROUNDINGS)
@pytest.mark.parametrize("layout", [np.array, csr_array])
def test_rounded_vectors_find_their_rows(rounding, layout):
    rng = np.random.default_rng(1)
    rows = (
        rng.normal(size=(3000, 4)) * [1, 1e3, 1e-2, 1] * (rng.random((3000, 4)) < [1, 1, 0.5, 0.5])
    )
    chosen = rng.permutation(3000)[:1000]
    found = match(layout(rounding(rows[chosen]).astype(float)), layout(rows))
    assert (found.of_vector == chosen).all()
    assert not found.ambiguous


@pytest.mark.parametrize("problem", MACHINES.values(), ids=MACHINES)
@pytest.mark.parametrize("rounding", ["exact", "float32"])
@pytest.mark.parametrize("apart", [0, 1e-10])
def test_duplicates_with_other_labels_and_weights(problem, rounding, apart):
    rng = np.random.default_rng(2)
    rows = X[rng.integers(12, size=40)] + apart * rng.normal(size=X.shape)
    problem = replace(problem, X=rows, sample_weight=rng.choice([0, 0.5, 1, 3], 40))
    problem = replace(problem, nu=0.65) if problem.task == "nu-classification" else problem
    candidate = by_vectors(problem, ROUNDINGS[rounding])
    assert audit(problem, candidate)
    assert broken(problem, replace(candidate, coef=1.1 * candidate.coef))


@pytest.mark.parametrize("layout", [np.array, csr_array])
def test_a_vector_that_equals_one_row_may_be_its_rounded_near_duplicate(layout):
    rows = np.array([[-5], [-4.99999999999], [1], [2], [3]])
    problem = Regression(layout(rows), [0, 9, 1, 2, 3], C=0.5)
    s = solve(problem)
    assert s.coef[1] == 0.5
    vectors = layout(ROUNDINGS["%.8g"](rows[s.support]))
    assert audit(problem, Candidate(support_vectors=vectors, coef=s.coef[s.support], bias=s.bias))


def test_exact_vectors_keep_their_rows_where_float32_would_merge_them():
    assert (match(X[::2] + 1e9, X + 1e9).of_vector == np.arange(0, 40, 2)).all()


def test_minus_zero_is_zero():
    assert match(np.array([[-0.0, 1.0]]), np.array([[1.0, 0.0], [0.0, 1.0]])).exact


def test_a_vector_that_is_no_row_fails():
    assert broken(SVC, by_vectors(SVC, lambda V: V * 1.001)) == ["support"]


def test_indices_must_agree_with_the_vectors():
    s = solve(SVC)
    given = {"support_vectors": s.support_vectors, "coef": s.coef[s.support], "bias": s.bias}
    report = audit(SVC, Candidate(support=np.arange(len(s.support)), **given))
    assert [finding.id for finding in report.findings] == ["support"]
    assert "optimal" in report.confirmed[0]


@pytest.mark.parametrize("machine", [Classification, NuClassification])
@pytest.mark.parametrize("seed", range(10))
def test_alpha_finds_its_sign_at_rows_with_both_labels(machine, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(5, size=24)
    y = np.where(rng.random(24) < 0.1 + rows / 5, 1, -1)
    setting = {"C": 2} if machine is Classification else {"nu": 0.8}
    weights = rng.choice([1, 2, 3], size=24)
    weights = weights / np.where(y > 0, weights[y > 0].sum(), weights[y < 0].sum())
    problem = machine(rows[:, None], y, kernel=RBF(gamma=1), sample_weight=weights, **setting)
    s = solve(problem)
    order = rng.permutation(s.support)
    answer = Candidate(support_vectors=problem.X[order], alpha=abs(s.coef[order]), bias=s.bias)
    assert audit(problem, answer)
    assert audit(problem, replace(answer, alpha=answer.alpha * 0.8)).verdict == "fail"


def test_alpha_has_no_sign_at_a_row_with_both_labels_if_there_is_no_optimum():
    problem = Classification([[0], [0], [1]], [1, -1, 1], C=np.inf)
    with pytest.raises(InvalidInput, match="both labels"):
        audit(problem, Candidate(support_vectors=[[0], [0]], alpha=[1, 1], bias=1))


def test_rounding_that_merges_rows_is_inconclusive():
    problem = replace(SVC, X=X + 1e8)
    assert audit(problem, by_vectors(problem, ROUNDINGS["float32"])).verdict == "inconclusive"


def test_rounding_that_spoils_predictions_is_noted():
    problem = replace(LINEAR, X=X + 1e4)
    report = audit(problem, by_vectors(problem, ROUNDINGS["float32"]))
    assert report
    assert "keep more digits" in report.notes[0]


def test_a_hopeless_match_is_refused_quickly():
    rows = 1e9 + np.random.default_rng(3).normal(0, 20, size=(40_000, 5))
    with pytest.raises(InvalidInput, match="give the rows"):
        match(np.round(rows[::2]), rows)


def test_a_mask_of_support_may_be_a_plain_list():
    s = solve(SVC)
    assert audit(
        SVC, Candidate(support=(s.coef != 0).tolist(), coef=s.coef[s.support], bias=s.bias)
    )
