"""Every loss under every bias penalty: against the QP's primal, real data and the referee."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.preprocessing import scale

import svmref
from svmref import RBF, Classification, InvalidInput, Linear, Regression, certify, solve
from svmref.dual import group_biases
from svmref.formats import read_data
from svmref.solvers.qp import solve_dual, solve_primal
from tests.samples import KERNELS, assert_same_function, data, sample, uneven_weights
from tests.solvers.hard_families import FAMILIES, draw
from tests.solvers.referee import is_right, truth

LOSSES = {loss: kind.task for kind in (Classification, Regression) for loss in kind.losses}
BETAS = [0, 1, math.inf]
each_loss = pytest.mark.parametrize("loss", LOSSES)
each_beta = pytest.mark.parametrize("beta", BETAS)


def member(loss, beta, **changes):
    return sample(LOSSES[loss], loss=loss, bias_penalty=beta, **changes)


def objective(problem, w, b):
    """The primal of a linear problem, from its definition."""
    f = problem.X @ w + b
    xi = abs(problem.y - f) - problem.epsilon if problem.is_regression else 1 - problem.signs * f
    xi = xi if problem.loss == "least-squares" else np.maximum(xi, 0)
    loss = problem.C * problem.weights @ (xi**2 if problem.squared_loss else xi)
    return w @ w / 2 + (problem.bias_penalty * b**2 / 2 if b else 0) + loss


@each_loss
@each_beta
@settings(max_examples=settings().max_examples // 6)
@given(
    seed=st.integers(0, 2**32),
    n=st.integers(6, 30),
    C=st.sampled_from([0.01, 1, 100]),
    kernel=st.sampled_from(KERNELS[:3]),
)
def test_smo_agrees_with_the_qps_own_primal(loss, beta, seed, n, C, kernel):
    weights = np.random.default_rng(seed).uniform(0.2, 3, n)
    problem = member(loss, beta, seed=seed, n=n, C=C, kernel=kernel, sample_weight=weights)
    solution, primal = solve(problem), solve_primal(problem)
    assert solution.certificate.primal == pytest.approx(primal.value, rel=1e-7, abs=1e-9)
    # The objective is strongly convex in w, so an error of 10⁻⁹ in it allows its root in f.
    g = solution.decision_function(problem.X) - solution.bias
    assert g == pytest.approx(primal.features @ primal.w, abs=1e-3)


@each_loss
@each_beta
def test_the_qps_dual_gives_the_same_function(loss, beta):
    problem = member(loss, beta, kernel=RBF(0.5), sample_weight=uneven_weights())
    solution = solve(problem)
    assert solve_dual(problem).value == pytest.approx(solution.certificate.dual, rel=1e-9)
    assert_same_function(solve(problem, "qp"), solution, problem.X, tol=1e-5)
    assert beta < math.inf or solution.bias == 0 == solve(problem, "qp").bias


@each_loss
@each_beta
def test_sparse_rows_and_repeated_rows_change_nothing(loss, beta):
    problem = member(loss, beta, sample_weight=np.resize([1, 0, 3], 30))
    copies = problem.subset(np.repeat(np.arange(30), problem.weights.astype(int)))
    same = replace(copies, X=csr_array(copies.X), sample_weight=None)
    assert_same_function(solve(problem), solve(same), problem.X)


@each_loss
@pytest.mark.parametrize("beta", [0, 0.3, math.inf])
@pytest.mark.parametrize("exact", [False, True])
def test_any_answer_has_its_true_objective_and_a_bound_below(loss, beta, exact):
    problem = member(loss, beta, sample_weight=uneven_weights())
    coef, b = np.random.default_rng(0).normal(size=30) / 9, 0.4 * (beta < math.inf)
    certificate = certify(problem, coef, b, exact=exact)
    assert certificate.primal == pytest.approx(objective(problem, coef @ problem.X, b), rel=1e-12)
    assert certificate.dual < solve(problem).certificate.primal < certificate.primal
    w, f = coef @ problem.X, problem.X @ (coef @ problem.X) + b
    free_bias = replace(problem, bias_penalty=0)
    assert problem.total_loss(f) == pytest.approx(objective(free_bias, w, b) - w @ w / 2)


@each_loss
def test_a_bias_is_infeasible_where_there_must_be_none(loss):
    problem = member(loss, math.inf)
    assert certify(problem, solve(problem)).relative_gap < 1e-12
    assert certify(problem, solve(problem).coef, 1e-9).gap == math.inf


@each_loss
@pytest.mark.parametrize("beta", [0, 0.3, 50])
@pytest.mark.parametrize("w", [[0, 0, 0], [1, -1, 0.5], [9, 0, 9]])
def test_the_best_biases_minimise_the_objective(loss, beta, w):
    problem, w = member(loss, beta), np.array(w)
    dual = problem.dual()
    ((least, greatest),) = group_biases(dual, dual.residuals(problem.X @ w, [0]), flat=1e-14)
    value = objective(problem, w, least)
    assert objective(problem, w, greatest) == pytest.approx(value, rel=1e-13)
    assert min(objective(problem, w, least - 1e-4), objective(problem, w, greatest + 1e-4)) > value


def test_a_tube_that_holds_every_target_leaves_an_interval_of_biases():
    problem = Regression([[0], [1]], [1, 2], epsilon=2, loss="squared-epsilon")
    assert solve(problem).bias_interval == (0, 3)
    assert group_biases(problem.dual(), problem.dual().p, 0) == [(0, 3)]
    assert solve(replace(problem, epsilon=1.5, bias_penalty=1e-3)).bias < 0.5


@pytest.mark.parametrize("name", ["sonar.csv", "spam.csv.gz"])
@pytest.mark.parametrize("kind", [Linear, RBF])
@each_loss
@each_beta
def test_real_data_is_solved_to_rounding_level(shared, name, kind, loss, beta):
    table = read_data(shared / "data" / name)
    kernel = Linear() if kind is Linear else RBF(1 / table.X.shape[1])
    y = np.where(table.y == table.y[0], 1.0, -1.0)
    machine = Classification if loss in Classification.losses else Regression
    problem = machine(scale(table.X), y, kernel=kernel, loss=loss, bias_penalty=beta)
    assert solve(problem).certificate.relative_gap <= 1e-10


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=settings().max_examples // 10)
@given(seed=st.integers(0, 2**32))
def test_hard_inputs_are_solved_rightly(family, seed):
    problem, rng = draw(family, seed, most_rows=24), np.random.default_rng(seed)
    loss, beta = str(rng.choice(problem.losses)), rng.choice([*BETAS, 1e-6, 1e6])
    problem = replace(problem, C=min(problem.C, 1e12), loss=loss, bias_penalty=beta)
    solution = solve(problem)
    assert is_right(truth(problem, solution.coef), problem, solution)


@pytest.mark.parametrize(
    ("task", "changes", "message"),
    [
        ("nu-classification", {"loss": "squared-hinge"}, "with ν takes only loss='hinge'"),
        ("nu-regression", {"loss": "squared-epsilon"}, "with ν takes only loss='epsilon'"),
        ("one-class", {"bias_penalty": 1}, "with ν takes only .* bias_penalty=0"),
        ("classification", {"loss": "squared_hinge"}, "one of 'hinge', 'squared-hinge', 'least"),
        ("regression", {"loss": "hinge"}, "one of 'epsilon', 'squared-epsilon', not 'hinge'"),
        ("classification", {"bias_penalty": -1}, "bias_penalty must be 0 .* not -1"),
        ("classification", {"bias_penalty": 1e-200}, "between 1e-150 and 1e150"),
        ("classification", {"C": math.inf, "loss": "least-squares"}, "give a finite C"),
        ("classification", {"C": math.inf, "bias_penalty": 1}, "give a finite C"),
    ],
)
def test_unsupported_combinations_name_their_cause(task, changes, message):
    with pytest.raises(InvalidInput, match=message):
        sample(task, **changes)


def test_a_penalised_bias_needs_a_kernel_that_is_psd_in_every_direction():
    X, y, _ = data()
    with pytest.raises(svmref.IndefiniteKernel):
        solve(Classification(X, y, kernel=svmref.NegativeDistance(), bias_penalty=1))


def test_settings_hold_only_what_differs_from_the_defaults():
    assert member("hinge", 0).settings == {"C": 3}
    expected = {"C": 3, "epsilon": 0.2, "loss": "squared-epsilon", "bias_penalty": 1}
    assert member("squared-epsilon", 1).settings == expected
