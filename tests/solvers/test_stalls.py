"""Problems on which a solver can wander or stand still. Each must end, in few steps."""

import math

import numpy as np
import pytest
from scipy.sparse import csr_array

from svmref import (
    RBF,
    Classification,
    NotCertified,
    NuClassification,
    NuRegression,
    Polynomial,
    solve,
)
from svmref.solvers import certified
from svmref.solvers.plain import Budget
from svmref.solvers.polish import cholesky
from svmref.tuning import PANEL
from tests.samples import data
from tests.solvers.hard_families import draw


def test_constant_targets_need_no_step():
    X = data(n=500)[0]
    solution = solve(NuRegression(X, np.full(500, 3.0), kernel=RBF(0.5)))
    assert (solution.iterations, len(solution.support), solution.bias) == (0, 0, 3)


def test_the_polish_moves_a_group_that_has_no_free_variable():
    drawn = draw("unscaled_polynomial", 1717)
    problem = NuRegression(drawn.X, drawn.y, kernel=drawn.kernel, C=drawn.C, nu=1)
    assert solve(problem).certificate.relative_gap < 1e-12


def test_equal_rows_take_few_steps():
    rng = np.random.default_rng(0)
    X, y = 3 * rng.normal(size=(600, 20)), rng.random(600) < 0.5
    rows = rng.integers(600, size=1200)
    solution = solve(Classification(X[rows], y[rows], kernel=RBF(0.1), C=10))
    assert solution.iterations < 20 * len(rows)


def test_nearly_equal_rows_do_not_trade_rounding_errors():
    rng = np.random.default_rng(2)
    X, rows = rng.normal(size=(1266, 57)), rng.integers(1266, size=1900)
    y = rng.random(1900) < 0.5
    X = X[rows] + 1e-9 * rng.normal(size=(1900, 57))
    assert solve(Classification(X, y, kernel=RBF(0.5), C=100)).iterations < 20 * len(rows)


def test_a_margin_too_thin_to_find_is_given_up_with_a_nu_that_works():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = X[:, 0] + rng.normal(size=300) > 0
    with pytest.raises(NotCertified, match="use nu above") as caught:
        certified.solve_by_smo(
            NuClassification(X, y, kernel=RBF(0.05), nu=0.1), 1e-6, Budget(10**7, 2**27, 10**6)
        )
    nu = float(str(caught.value).split()[-1]) + 0.01
    assert solve(NuClassification(X, y, kernel=RBF(0.05), nu=nu)).certificate.kkt_violation < 1e-6


def test_the_factor_reads_nothing_far_above_the_diagonal():
    A = np.random.default_rng(0).normal(size=(5 * PANEL, 10))
    H = A @ A.T + np.eye(len(A))
    dirty = np.where(np.tri(len(H), k=PANEL, dtype=bool), H, math.inf)
    with np.errstate(all="raise"):
        L = np.tril(cholesky(dirty))
    np.testing.assert_allclose(L @ L.T, H, atol=1e-11)


@pytest.mark.parametrize("kernel", [RBF(1), Polynomial(2)])
def test_sparse_rows_with_no_entries_can_be_solved_beyond_float64(kernel):
    problem = Classification(csr_array((3, 5)), [0, 1, 1], kernel=kernel)
    solution = solve(problem, tol=1e-30)
    assert (solution.certificate.precision, solution.certificate.primal) == ("256-bit", 2)


def test_pure_noise_is_given_up_in_float64_after_few_steps(monkeypatch):
    rng, budgets = np.random.default_rng(0), []
    X, y = rng.normal(size=(2000, 2)), rng.random(2000) < 0.5
    create = Budget.__init__
    monkeypatch.setattr(Budget, "__init__", lambda *a: budgets.append(a[0]) or create(*a))
    with pytest.raises(NotCertified, match=r"use nu above 0\.9"):
        solve(NuClassification(X, y, kernel=RBF(0.5), nu=0.6))
    assert (budgets[0].has_given_up, budgets[0].precise_work) == (True, 0)
    assert sum(budget.steps for budget in budgets) < 200 * len(y)
