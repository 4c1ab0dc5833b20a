"""The methods that go through w, held against working sets, which share nothing with them."""

import math

import numpy as np
import pytest
from scipy.sparse import csr_array

import svmref
from svmref import tuning
from svmref.dual import bias_interval
from svmref.solvers.large import linear
from svmref.solvers.large.linear_newton import solve_by_newton
from svmref.solvers.plain import Budget, feasible_start

OBJECTIVES = [
    (svmref.Classification, "hinge"),
    (svmref.Classification, "squared-hinge"),
    (svmref.Classification, "least-squares"),
    (svmref.Regression, "epsilon"),
    (svmref.Regression, "squared-epsilon"),
]
FAMILY = pytest.mark.parametrize(("kind", "loss"), OBJECTIVES)
BETAS = pytest.mark.parametrize("beta", [0, 1e-3, 1, math.inf])


def wide(n=300, d=900):
    """Sparse rows of about unit length, like text. The first is empty."""
    rng = np.random.default_rng(0)
    X = rng.random((n, d)) * (rng.random((n, d)) < 0.02) / 2.5
    X[0] = 0
    return csr_array(X), X @ rng.normal(size=d) + 0.3 * rng.normal(size=n) + 0.3


def narrow(n=600, d=6):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    return X + 0.5, X @ rng.normal(size=d) + rng.normal(size=n) + 0.3


def posed(kind, X, targets, **settings):
    y = targets if kind.is_regression else targets > 0
    return kind(X, y, sample_weight=np.resize([1, 0.5, 2, 0], len(y)), **settings)


def assert_optimal(problem, c):
    dual = problem.dual()
    coef = dual.coef(c)
    bias = bias_interval(dual, c, problem.X @ (problem.X.T @ coef))[0]
    certificate = svmref.certify(problem, coef, bias)
    assert certificate.relative_gap < 1e-10
    assert certificate.kkt_violation < 1e-6


@FAMILY
@BETAS
@pytest.mark.parametrize("form", [csr_array, csr_array.toarray], ids=["sparse", "dense"])
def test_coordinate_descent_alone_reaches_the_optimum(kind, loss, beta, form, monkeypatch):
    monkeypatch.setattr(linear, "newton_cost", lambda *_: math.inf)
    monkeypatch.setattr(tuning, "linear_working_sets_cost", lambda *_: 1e12)
    X, targets = wide()
    problem = posed(kind, form(X), targets, loss=loss, bias_penalty=beta)
    dual = problem.dual()
    assert_optimal(
        problem, linear.maximise_linear(dual, problem.X, 0 * dual.p, 1e-7, 4e-11, Budget(10**7, 0))
    )


@FAMILY
@BETAS
@pytest.mark.parametrize("form", [csr_array, np.asarray], ids=["sparse", "dense"])
def test_newtons_method_alone_reaches_the_optimum(kind, loss, beta, form, monkeypatch):
    monkeypatch.setattr(linear, "newton_cost", lambda *_: 0)
    X, targets = narrow()
    problem = posed(kind, form(X), targets, loss=loss, bias_penalty=beta)
    dual = problem.dual()
    assert_optimal(
        problem, linear.maximise_linear(dual, problem.X, 0 * dual.p, 1e-7, 4e-11, Budget(10**4, 0))
    )


@pytest.mark.parametrize("features", [100, 2_000], ids=["conjugate gradients", "factor"])
@pytest.mark.parametrize("beta", [1, math.inf])
def test_newtons_method_on_wide_rows(beta, features, monkeypatch):
    monkeypatch.setattr(tuning, "MAX_NEWTON_FEATURES", features)
    problem = posed(svmref.Classification, *wide(), loss="squared-hinge", bias_penalty=beta, C=30)
    dual = problem.dual()
    c = solve_by_newton(dual, problem.X, 0 * dual.p, 1e-7, 4e-11, Budget(10**4, 0))
    assert_optimal(problem, np.append(c[:-1], -c[:-1].sum()))


def all_machines(X, targets):
    return [
        posed(svmref.Classification, X, targets),
        posed(svmref.Classification, X, targets, loss="squared-hinge", bias_penalty=1),
        posed(svmref.NuClassification, X, targets, nu=0.6),
        posed(svmref.Regression, X, targets),
        posed(svmref.NuRegression, X, targets),
        svmref.OneClass(abs(X), nu=0.2),
    ]


@pytest.mark.parametrize(
    "problem",
    [
        *all_machines(*wide(500, 1500)),
        *all_machines(*narrow()),
        posed(svmref.Classification, *wide(500, 1500), C=math.inf),
        posed(svmref.Classification, narrow()[0] * np.logspace(-2, 3, 6), narrow()[1], C=10),
    ],
    ids=lambda problem: problem.task,
)
def test_solve_gives_the_same_function_with_and_without_them(problem, monkeypatch):
    monkeypatch.setattr(linear, "suits", lambda *_: True)
    through_w = svmref.solve(problem)
    monkeypatch.setattr(linear, "suits", lambda *_: False)
    f = svmref.solve(problem).decision_function(problem.X)
    assert through_w.decision_function(problem.X) == pytest.approx(f, abs=1e-5)


@pytest.mark.parametrize("data", [wide, narrow])
def test_a_run_that_is_cut_short_is_feasible(data):
    problem = posed(svmref.Classification, *data())
    dual = problem.dual()
    limit = 700 if data is wide else 2
    c = linear.maximise_linear(
        dual, problem.X, feasible_start(dual), 1e-7, 4e-11, budget := Budget(limit, 0)
    )
    assert budget.steps > 0
    assert ((dual.lo <= c) & (c <= dual.hi)).all()
    assert abs(c.sum()) < 1e-12
