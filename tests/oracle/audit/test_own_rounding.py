"""Where float64 is too coarse for the problem, the audit's own rounding decides no verdict."""

import math
from dataclasses import replace

import numpy as np
import pytest

import svmref
from svmref import RBF, Candidate, Classification, Regression, audit, solve
from tests.oracle.audit.machines import (
    LINEAR,
    SVC,
    SVR,
    X,
    answer,
    broken,
)


@pytest.mark.parametrize("digits", ["float32", "%g"])
def test_a_rounded_gram_matrix_is_judged_with_a_ridge(digits):
    K = X @ X.T
    K = K.astype(np.float32) if digits == "float32" else np.char.mod(digits, K).astype(float)
    problem = replace(LINEAR, X=K, kernel=svmref.Precomputed())
    report = audit(problem, answer(LINEAR))
    assert report
    assert f"δ = {problem.ridge:.2g}" in report.notes[-1]
    assert broken(problem, answer(LINEAR, C=0.1))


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
    monkeypatch.setattr("svmref.certificate.MAX_PRECISE_WORK", 0)
    assert audit(problem, right).verdict == "inconclusive"
