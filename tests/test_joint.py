"""Crammer–Singer and Weston–Watkins, against their primal written out afresh."""

import math

import cvxpy as cp
import numpy as np
import pytest
from scipy.sparse import csr_array

import svmref
from svmref import RBF, InvalidInput, Linear, Multiclass, NotCertified, certify, solve
from svmref.joint import coefficients, feasible
from tests.samples import uneven_weights

JOINT = pytest.mark.parametrize("strategy", ["crammer-singer", "weston-watkins"])
BETAS = pytest.mark.parametrize("beta", [0, 1, math.inf])


def blobs(n=24, k=4, seed=0):
    rng = np.random.default_rng(seed)
    code = rng.permutation(n) % k
    return rng.normal(size=(k, 3))[code] + rng.normal(size=(n, 3)) + 1, np.array(list("dcba"))[code]


def primal_optimum(problem):
    features = svmref.mercer_features(problem.kernel(problem.X))
    k, beta = len(problem.classes), problem.bias_penalty
    W, b = cp.Variable((k, features.shape[1])), cp.Variable(k) if beta < math.inf else np.zeros(k)
    objective = cp.sum_squares(W) / 2 + (beta * cp.sum_squares(b) / 2 if beta < math.inf else 0)
    combine = cp.max if problem.strategy == "crammer-singer" else cp.sum
    for x, label, v in zip(features, problem.y, problem.weights, strict=True):
        f, own = W @ x + b, problem.classes.tolist().index(label)
        objective += problem.C * v * combine(cp.pos(1 + f[np.arange(k) != own] - f[own]))
    return cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)


@JOINT
@BETAS
@pytest.mark.parametrize(("kernel", "C"), [(Linear(), 3), (RBF(0.3), 0.2)])
def test_the_optimum_is_the_primals(strategy, beta, kernel, C):
    settings = {"strategy": strategy, "bias_penalty": beta, "kernel": kernel, "C": C}
    problem = Multiclass(*blobs(), sample_weight=uneven_weights(24), **settings)
    model = solve(problem)
    assert model.certificate.relative_gap < 1e-9
    assert model.certificate.primal == pytest.approx(primal_optimum(problem), rel=1e-6)
    assert certify(problem, model) == model.certificate


@JOINT
@BETAS
def test_any_answer_brackets_the_optimum(strategy, beta):
    problem = Multiclass(*blobs(), strategy=strategy, bias_penalty=beta, C=0.5)
    best, rng = solve(problem).certificate.primal, np.random.default_rng(1)
    for size in (0.01, 0.3, 3):
        coef, bias = size * rng.normal(size=(4, 24)), rng.normal(size=4) * (beta < math.inf)
        W = coef @ problem.X
        f = problem.X @ W.T + bias
        margins = 1 + f - f[problem.membership.T][:, None]
        hinges = np.maximum(margins, 0) * ~problem.membership.T
        loss = (hinges.max(axis=1) if strategy == "crammer-singer" else hinges).sum()
        primal = (W**2).sum() / 2 + 0.5 * loss + (beta == 1) * bias @ bias / 2
        certificate = certify(problem, coef, bias)
        assert certificate.primal == pytest.approx(primal, rel=1e-12)
        assert certificate.dual < best < certificate.primal


@JOINT
def test_the_repair_balances_every_class(strategy):
    problem = Multiclass(*blobs(), strategy=strategy)
    rng = np.random.default_rng(0)
    for _ in range(20):
        given = rng.uniform(-1, 2, (4, 24)) * (rng.random((4, 24)) < 0.3)
        alpha = feasible(problem, given)
        assert np.abs(coefficients(problem, alpha).sum(axis=1)).max() < 1e-13
        assert ((alpha >= 0) & (alpha <= np.maximum(given, 0))).all()
        assert (alpha.sum(axis=0) if strategy == "crammer-singer" else alpha).max() <= 1 + 1e-15


def test_a_bias_is_infeasible_where_there_must_be_none():
    problem = Multiclass(*blobs(), strategy="weston-watkins", bias_penalty=math.inf)
    assert certify(problem, np.zeros((4, 24)), [0, 0, 0, 1e-9]).gap == math.inf


@JOINT
def test_sparse_and_precomputed_rows_give_the_same_labels(strategy):
    X, y = blobs()
    labels = solve(Multiclass(X, y, strategy=strategy)).predict(X)
    assert (labels == y).mean() > 0.5
    assert (solve(Multiclass(csr_array(X), y, strategy=strategy)).predict(X) == labels).all()
    stored = Multiclass(X @ X.T, y, kernel=svmref.Precomputed(), strategy=strategy)
    assert (solve(stored).predict(X @ X.T) == labels).all()


def test_a_kernel_that_is_psd_only_on_zero_sums():
    problem = Multiclass(*blobs(), kernel=svmref.NegativeDistance(), strategy="crammer-singer")
    assert solve(problem).certificate.relative_gap < 1e-9


def test_an_unfinished_answer_is_not_returned():
    with pytest.raises(NotCertified, match="not certified"):
        solve(Multiclass(*blobs(), strategy="crammer-singer"), max_iter=2)


def test_the_size_limit_is_stated():
    with pytest.raises(InvalidInput, match="at most 4,000 rows × classes, not 8,000"):
        solve(Multiclass(*blobs(2000), kernel=RBF(1), strategy="crammer-singer"))


@pytest.mark.parametrize("settings", [{"loss": "squared-hinge"}, {"nu": 0.3}, {"C": math.inf}])
def test_joint_strategies_take_only_the_hinge(settings):
    with pytest.raises(InvalidInput, match="only loss='hinge' and a finite C"):
        Multiclass(*blobs(), strategy="weston-watkins", **settings)
