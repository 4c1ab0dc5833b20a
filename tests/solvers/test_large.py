"""The code for large problems changes no answer: it is held against the plain solver."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from svmref import RBF, Classification, Linear, certify, solve, tuning
from svmref.solvers.large import solve_large
from svmref.solvers.large.blocks import Block
from svmref.solvers.large.conjugate_gradients import projected_cg
from svmref.solvers.plain import Budget, feasible_start, hessian, solve_small
from svmref.solvers.smo import Point
from svmref.tuning import MIN_ROWS_TO_MERGE
from tests.samples import TASKS, sample, uneven_weights

LOSSES = {
    "classification": ["hinge", "squared-hinge", "least-squares"],
    "regression": ["epsilon", "squared-epsilon"],
}
#: The three ν machines, and each loss with a free, a penalised and no bias.
MACHINES = [(task, {}) for task in TASKS[2:]] + [
    (task, {"loss": loss, "bias_penalty": beta})
    for task, losses in LOSSES.items()
    for loss in losses
    for beta in (0, 1, math.inf)
]
every_machine = pytest.mark.parametrize(("task", "objective"), MACHINES, ids=str)


@pytest.fixture
def no_lazy_loop(monkeypatch):
    """Leave to working sets the problems that are small enough to test them on."""
    monkeypatch.setattr(tuning, "LAZY_ENTRIES", 0)


@every_machine
@pytest.mark.parametrize("kernel", [Linear(), RBF(0.5)], ids=repr)
@pytest.mark.parametrize("entries", [2**20, 100**2])
@pytest.mark.usefixtures("no_lazy_loop")
def test_working_sets_find_the_plain_solvers_optimum(task, objective, kernel, entries):
    problem = sample(task, n=250, kernel=kernel, sample_weight=uneven_weights(250), **objective)
    dual, gram = problem.dual(), problem.gram()
    _, plain = solve_small(dual, gram, feasible_start(dual), Budget(10**6, entries))
    _, large = solve_large(
        dual, gram, feasible_start(dual), Budget(10**6, entries), problem.weights
    )
    np.testing.assert_allclose(large, plain, atol=1e-8)


@every_machine
@pytest.mark.parametrize("kernel", [Linear(), RBF(0.5)], ids=repr)
@pytest.mark.parametrize("n", [30, 850])
def test_every_machine_closes_its_gap(task, objective, kernel, n):
    problem = sample(task, n=n, kernel=kernel, **objective)
    solution = solve(problem)
    for certificate in solution.certificate, certify(problem, solution.coef, solution.bias):
        assert certificate.relative_gap <= 1e-10
        assert (certificate.precision, certificate.infeasibility) == ("float64", 0)


@every_machine
@pytest.mark.parametrize("n", [12, 60])
def test_every_machine_is_solved_beyond_float64(task, objective, n):
    certificate = solve(sample(task, n=n, **objective), tol=1e-40).certificate
    assert certificate.precision == "256-bit"
    assert certificate.relative_gap <= 1e-40


@pytest.mark.parametrize("n", [30, 300])
def test_the_block_survives_growing_shrinking_and_turnover(n):
    problem = sample("regression", n=n, kernel=RBF(0.5), loss="squared-epsilon", bias_penalty=2)
    dual, rng = problem.dual(), np.random.default_rng(0)
    H = hessian(dual, problem.kernel(problem.X))
    block = Block(dual, problem.gram(), entries=H.size)
    for share in 0.1, 0.5, 0.9, 0.85, 0.4, 0.45, 1, 0.95, 0.05:
        wanted = np.flatnonzero(rng.random(len(H)) < share)
        block.hold(wanted)
        assert set(wanted) <= set(block.members)
        assert len(set(block.members)) == len(block.members)
        np.testing.assert_allclose(block.H, H[np.ix_(block.members, block.members)], atol=1e-13)


@every_machine
@pytest.mark.parametrize(("kernel", "store"), [(Linear(), csr_array), (RBF(0.5), np.array)])
def test_repeats_give_the_answer_of_their_summed_weights(
    task, objective, kernel, store, monkeypatch
):
    monkeypatch.setattr("svmref.solvers.large.linear.suits", lambda *_: False)  # It merges none.
    rng, few = np.random.default_rng(0), sample(task, n=60, kernel=kernel, **objective)
    # The second half has the first half's features, but other targets.
    few = replace(few, X=np.tile(few.X[:30], (2, 1)), **{"nu": 0.8} if "nu-c" in task else {})
    rows = rng.integers(60, size=MIN_ROWS_TO_MERGE)
    weights = rng.choice([0, 0.001, 0.03], size=MIN_ROWS_TO_MERGE)
    targets = {"y": few.y[rows]} if hasattr(few, "y") else {}
    many = replace(few, X=store(few.X[rows]), sample_weight=weights, **targets)
    found, wanted = solve(many), solve(replace(few, sample_weight=np.bincount(rows, weights)))
    np.testing.assert_allclose(
        found.decision_function(few.X), wanted.decision_function(few.X), atol=1e-9
    )
    assert not found.coef[weights == 0].any()
    assert found.certificate.precision == "float64"
    assert certify(many, found.coef, found.bias).kkt_violation < 1e-9


def test_copies_share_a_hard_margin_equally():
    X, y = (
        np.tile([[0.0], [2.0], [5.0]], (MIN_ROWS_TO_MERGE, 1)),
        np.tile([-1, 1, 1], MIN_ROWS_TO_MERGE),
    )
    solution = solve(Classification(X, y, C=np.inf))
    np.testing.assert_allclose(
        solution.coef * MIN_ROWS_TO_MERGE, np.tile([-0.5, 0.5, 0], MIN_ROWS_TO_MERGE)
    )


@pytest.mark.parametrize(("task", "objective"), MACHINES[:6], ids=str)
def test_conjugate_gradients_alone_solve_a_well_conditioned_dual(task, objective):
    problem = sample(task, n=60, d=20, kernel=RBF(0.1), **objective)
    dual, gram = problem.dual(), problem.gram()
    H, c = hessian(dual, gram.matrix()), feasible_start(dual)
    x = Point(dual.p - H @ c, c, dual.lo, dual.hi, dual.groups)
    assert projected_cg(H.__matmul__, H.__matmul__, H.diagonal(), x, 1e-11, max_products=400) < 399
    _, g = solve_small(dual, gram, feasible_start(dual), Budget(10**6, 2**20))
    np.testing.assert_allclose(gram.matvec(dual.coef(x.c)), g, atol=1e-9)
    np.testing.assert_allclose(x.r, dual.p - H @ x.c, atol=1e-12)
    np.testing.assert_allclose(dual.imbalance(x.c), 0, atol=1e-12)


@pytest.mark.parametrize(("task", "objective"), MACHINES[:6], ids=str)
@pytest.mark.usefixtures("no_lazy_loop")
def test_with_many_features_the_gram_matrix_is_made_once(task, objective, monkeypatch):
    problem, made = sample(task, n=200, d=300, kernel=RBF(0.01), **objective), []
    dual, gram = problem.dual(), problem.gram().compile()
    _, plain = solve_small(dual, gram, feasible_start(dual), Budget(10**6, 2**20))
    monkeypatch.setattr(tuning, "batch_size", lambda *_: 5)
    monkeypatch.setattr(tuning, "storing_pays", lambda work, _: work > 1)
    tile = gram.tile
    gram.tile = lambda rows, columns: made.append(len(rows) * len(columns)) or tile(rows, columns)
    _, large = solve_large(dual, gram, feasible_start(dual), Budget(10**6, 2**20), problem.weights)
    np.testing.assert_allclose(large, plain, atol=1e-10)
    assert sum(made) < 2 * 200**2
