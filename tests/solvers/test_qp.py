"""The QP's primal, its dual and SMO are three routes to one optimum."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import eye_array

from svmref import Classification, InvalidInput, NotCertified, Regression, solve
from svmref.solvers.qp import MAX_QP_ROWS, solve_dual, solve_primal
from tests.samples import KERNELS, TASKS, assert_same_function, data, sample, uneven_weights


@pytest.fixture(params=[(task, k) for task in TASKS for k in KERNELS], ids=str)
def problem(request):
    task, kernel = request.param
    return sample(task, kernel=kernel, sample_weight=uneven_weights())


def test_the_qp_agrees_with_smo(problem):
    ours, theirs = solve(problem), solve(problem, "qp")
    assert theirs.certificate.relative_gap <= 1e-9
    assert theirs.certificate.dual == pytest.approx(ours.certificate.dual, rel=1e-9)
    assert theirs.bias_interval == pytest.approx(ours.bias_interval, abs=1e-6)
    assert theirs.epsilon == pytest.approx(ours.epsilon, abs=1e-6)
    assert_same_function(ours, theirs, data(seed=1)[0], 1e-6)


def test_the_primal_meets_the_dual_and_smo(problem):
    primal, dual, solution = solve_primal(problem), solve_dual(problem), solve(problem)
    rho = primal.rho if problem.task == "nu-classification" else 1
    assert primal.value == pytest.approx(dual.value, rel=1e-9)
    assert primal.epsilon == pytest.approx(solution.epsilon, abs=1e-6)
    np.testing.assert_allclose(primal.features.T @ dual.coef, primal.w, atol=1e-6)
    np.testing.assert_allclose(dual.coef / rho, solution.coef, atol=1e-5)
    if problem.kernel.psd:
        f = (primal.features @ primal.w + primal.b) / rho
        np.testing.assert_allclose(f, solution.decision_function(problem.X), atol=1e-6)


def test_the_multipliers_of_the_primal_solve_the_dual(problem):
    primal, dual = solve_primal(problem), solve_dual(problem)
    most = getattr(problem, "C", 1) * problem.weights
    sides = [(primal.alpha, primal.mu, primal.xi)]
    if "regression" in problem.task:
        sides.append((primal.alpha_star, primal.mu_star, primal.xi_star))
    net = primal.alpha - primal.alpha_star
    np.testing.assert_allclose(net, dual.alpha - dual.alpha_star, atol=1e-5)
    for alpha, eta, xi in sides:
        np.testing.assert_allclose(alpha + eta, most, atol=1e-8)
        np.testing.assert_allclose(eta * xi, 0, atol=1e-8)


def test_a_hard_margin_on_paper():
    problem = Classification([[2, 2], [4, 3], [0, 2], [2, 0]], [1, 1, -1, -1], C=math.inf)
    primal, solution = solve_primal(problem), solve(problem, "qp")
    assert [primal.value, *primal.w, primal.b] == pytest.approx([1, 1, 1, -3])
    assert primal.alpha == pytest.approx([1, 0, 0.5, 0.5], abs=1e-9)
    assert not primal.xi.any()
    assert [*solution.w, solution.bias] == pytest.approx([1, 1, -3])
    assert solution.support.tolist() == [0, 2, 3]


@pytest.mark.parametrize("C", [1e-8, 1e4])
@pytest.mark.parametrize("offset", [0, 1e8])
def test_scale_and_offsets_do_not_upset_it(C, offset):
    problem = sample("regression", C=C)
    problem = replace(problem, X=problem.X + offset, y=problem.y + offset / 100)
    found = solve(problem, "qp").certificate.dual
    assert found == pytest.approx(solve(problem).certificate.dual, rel=1e-7, abs=0)


def test_an_optimal_value_of_zero_is_accepted():
    solution = solve(Regression([[0], [1], [2]], [0, 1, 0], epsilon=2), "qp")
    assert (solution.support.tolist(), solution.bias_interval) == ([], (-1, 2))


def test_a_path_that_stalls_is_not_taken_for_the_optimum():
    problem = Regression([[-2], [3]], [0, 2], C=100, epsilon=1)
    assert solve_dual(problem).value == pytest.approx(0, abs=1e-9)


def test_a_thin_margin_is_not_called_infeasible():
    X = [[-1e-7, 1], [-1e-7, -1], [1e-7, 0], [1, 0], [-1, 0]]
    with pytest.raises(NotCertified, match='method="smo"'):
        solve(Classification(X, [0, 0, 1, 1, 0], C=math.inf), "qp")


@pytest.mark.parametrize("method", [solve_primal, solve_dual, lambda p: solve(p, "qp")])
def test_too_many_rows_are_refused(method):
    with pytest.raises(InvalidInput, match=r'at most 2,000 rows, not 2,001.*method="smo"'):
        method(sample("classification", n=MAX_QP_ROWS + 1))


def test_the_primal_refuses_too_many_features():
    with pytest.raises(InvalidInput, match="use solve_dual"):
        solve_primal(Classification(eye_array(2, 10**9), [0, 1]))
