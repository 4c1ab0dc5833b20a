"""SMO on lazy rows, its Newton step and the stacked pairs, each held against the plain way."""

import math
from itertools import combinations
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.sparse import csr_array

from svmref import (
    RBF,
    Custom,
    InvalidInput,
    Linear,
    Multiclass,
    NotCertified,
    NuRegression,
    Polynomial,
    certify,
    solve,
    tuning,
)
from svmref.solvers.large.lazy_loop import maximise_lazily
from svmref.solvers.large.lazy_rows import gram_product, hessian_for, make_rows, product
from svmref.solvers.large.multiclass import ClassBlocks, solve_pairs, solve_together
from svmref.solvers.large.newton_step import newton_step
from svmref.solvers.plain import Budget, error_bounds, feasible_start, hessian, solve_small
from tests.samples import assert_same_function, sample, uneven_weights
from tests.solvers.test_large import every_machine
from tests.solvers.test_linear import wide

FORMULAS = [Linear(), RBF(0.3), Polynomial(3, 0.2, 1)]


@every_machine
@pytest.mark.parametrize("kernel", FORMULAS, ids=repr)
def test_lazy_rows_are_the_hessians_own(task, objective, kernel):
    problem = sample(task, n=50, d=7, kernel=kernel, **objective)
    dual, K = problem.dual(), kernel(problem.X)
    H, whole = hessian_for(dual, problem.gram(), 0 * dual.p, 10**6), hessian(dual, K)
    order = np.random.default_rng(0).permutation(len(whole))
    assert make_rows(H, order)
    np.testing.assert_allclose([H[i] for i in range(len(whole))], whole, rtol=1e-13, atol=1e-13)
    c = np.sin(order)
    np.testing.assert_allclose(product(H, c), dual.at_variables(K @ dual.coef(c)), atol=1e-11)


def test_a_full_store_takes_no_more_rows_and_the_loop_says_that_it_stopped_short():
    problem = sample("classification", n=200, kernel=RBF(0.5))
    dual, gram, c = problem.dual(), problem.gram(), np.zeros(200)
    H = hessian_for(dual, gram, c, room=20 * 200)
    state = dual.p.copy(), c, dual.lo, dual.hi, dual.groups
    assert not maximise_lazily(H, *state, error_bounds(dual, gram), 10**6)[1]
    assert not make_rows(H, np.arange(200))
    assert np.count_nonzero(H.place[:-1] >= 0) == 20
    np.testing.assert_allclose(product(H, c), gram.matvec(c), atol=1e-12)


@every_machine
@pytest.mark.parametrize(
    "kernel", [RBF(0.5), Custom(RBF(0.5), assume_psd=True)], ids=["lazy", "whole"]
)
def test_the_lazy_loop_alone_finds_the_plain_solvers_optimum(task, objective, kernel):
    problem = sample(task, n=150, kernel=kernel, sample_weight=uneven_weights(150), **objective)
    dual, gram = problem.dual(), problem.gram()
    c = feasible_start(dual)
    H = hessian_for(dual, gram, c, 10**6)
    state = dual.gradient(c, gram.matvec(dual.coef(c))), c, dual.lo, dual.hi, dual.groups
    assert maximise_lazily(H, *state, error_bounds(dual, gram), 10**6)[1]
    _, plain = solve_small(dual, gram, feasible_start(dual), Budget(10**6, 2**20))
    np.testing.assert_allclose(gram.matvec(dual.coef(c)), plain, atol=1e-9)
    np.testing.assert_allclose(dual.imbalance(c), 0, atol=1e-11)


def test_only_the_rows_that_smo_meets_are_made():
    X = np.random.default_rng(0).normal(size=(1000, 3))
    problem = sample(
        "classification", n=1000, X=X + 3 * np.sign(X), y=X[:, 0] > 0, kernel=RBF(0.05)
    )
    dual, gram, c = problem.dual(), problem.gram(), np.zeros(1000)
    H = hessian_for(dual, gram, c, 10**6)
    state = dual.p.copy(), c, dual.lo, dual.hi, dual.groups
    assert maximise_lazily(H, *state, error_bounds(dual, gram), 10**6)[1]
    assert H.place[-1] < 200


@pytest.mark.parametrize("limit", [0, 1, 7, 60])
def test_the_lazy_loop_keeps_to_max_iter(limit):
    with pytest.raises(NotCertified, match="max_iter") as caught:
        solve(sample("classification", n=700, kernel=RBF(0.5)), max_iter=limit)
    assert caught.value.solution.iterations == limit


@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize(("rank", "width"), [(40, 100), (40, 0.05), (3, 1)])
def test_a_newton_step_ends_at_the_maximum_over_what_is_still_free(groups, rank, width):
    rng = np.random.default_rng(0)
    X, p, start = rng.normal(size=(20, rank)), rng.normal(size=20), rng.uniform(-0.1, 0.1, 20)
    K, masks = X @ X.T, np.arange(20) % groups == np.arange(groups)[:, None]
    c, r, lo, hi = start.copy(), p - K @ start, start - width, start + width
    pieces = newton_step(K, r, c, lo, hi, masks, 99)
    free = (lo < c) & (c < hi)
    assert pieces == 1 + np.count_nonzero(~free)
    assert ((lo <= c) & (c <= hi)).all()
    np.testing.assert_allclose(r, p - K @ c, atol=1e-12)
    np.testing.assert_allclose(masks @ (c - start), 0, atol=1e-12)
    assert p @ c - c @ K @ c / 2 > p @ start - start @ K @ start / 2
    assert max(np.ptp(r[group & free]) for group in masks) < (1e-9 if rank > 20 else 0.1)


def classes(n=150, d=4, count=5, **changes):
    rng = np.random.default_rng(0)
    y = rng.choice(count, n, p=np.arange(1, count + 1) / sum(range(count + 1)))
    X = rng.normal(size=(n, d)) + 2 * rng.normal(size=(count, d))[y] / d**0.5
    return Multiclass(**{"X": X, "y": np.array(list("edcbahg"))[y], "C": 3} | changes)


def stacked(problem, tol=1e-6):
    return solve_pairs(problem, tol, Budget.of(problem.n, None, 100), lambda note: None)


@pytest.mark.parametrize(
    "changes",
    [
        *({"kernel": kernel} for kernel in FORMULAS),
        {"kernel": RBF(0.3), "sample_weight": uneven_weights(150)},
        {"kernel": RBF(0.3), "loss": "squared-hinge"},
        {"kernel": RBF(0.3), "loss": "least-squares", "sample_weight": uneven_weights(150)},
        {"kernel": RBF(0.01), "d": 60, "loss": "squared-hinge"},
        {"kernel": RBF(0.3), "X": csr_array(classes().X)},
    ],
    ids=lambda changes: " ".join(changes),
)
def test_stacked_pairs_have_the_answers_and_certificates_of_single_ones(changes, monkeypatch):
    monkeypatch.setattr(tuning, "STACK_ENTRIES", 300)
    problem = classes(**changes)
    together = stacked(problem)
    assert sorted(together) == list(range(10))
    for k, solution in together.items():
        machine = problem.machine(k)
        alone, proof = solve(machine), certify(machine, solution)
        assert_same_function(solution, alone, problem.X)
        assert solution.bias_interval == pytest.approx(alone.bias_interval, abs=1e-9)
        assert (solution.classes.tolist(), solution.loss) == (alone.classes.tolist(), alone.loss)
        assert solution.support.tolist() == alone.support.tolist()
        assert vars(solution.certificate) == pytest.approx(vars(proof), abs=1e-10)
        assert proof.kkt_violation <= solution.certificate.kkt_violation + proof.rounding
        assert proof.relative_gap < 1e-10


def test_with_no_free_variable_a_stacked_pair_has_the_whole_interval_of_biases():
    problem = classes(y=np.arange(150) % 5, kernel=RBF(0.3), C=2.0**-10)
    least, greatest = stacked(problem)[0].bias_interval
    assert greatest - least > 1
    assert (least, greatest) == pytest.approx(solve(problem.machine(0)).bias_interval)


@pytest.mark.parametrize(
    ("changes", "tol"),
    [({}, 1e-20), ({"X": classes().X + 1e7}, 1e-6), ({"X": classes().X * 1e7}, 1e-6)],
)
def test_a_pair_that_rounding_hides_is_left_to_the_usual_way(changes, tol):
    problem = classes(**changes)
    assert len(stacked(problem, tol)) < 10
    proof = certify(problem, solve(problem, tol=tol))
    assert proof.kkt_violation <= tol


def test_a_row_of_weight_zero_may_overflow_and_another_names_its_pair():
    X = classes().X * np.where(np.arange(150) == 1, 1e200, 1)[:, None]
    assert math.isfinite(solve(classes(X=X, sample_weight=uneven_weights(150))).certificate.gap)
    with pytest.raises(InvalidInput, match=r"for classes .* overflows"):
        solve(classes(X=X))


def test_variables_that_cancel_leave_no_rounding_error_that_the_certificate_misses():
    X = np.random.default_rng(0).normal(size=(600, 2))
    problem = NuRegression(X, np.full(600, 0.7), kernel=RBF(1), C=0.63, nu=0.52)
    dual, alpha = problem.dual(), np.random.default_rng(0).random(600)
    c = np.concatenate([alpha, -alpha])
    assert not gram_product(hessian_for(dual, problem.gram(), c, 2 * 10**6), dual, c).any()
    solution = solve(problem)
    assert not solution.coef.any()
    assert solution.bias == 0.7
    assert certify(problem, solution).gap == 0


@pytest.mark.parametrize("entries", [0, 10**6])
def test_a_class_block_is_made_once_if_there_is_room(entries):
    problem = classes(kernel=Custom(kernel := Mock(wraps=RBF(0.3)), assume_psd=True))
    blocks, own = ClassBlocks(problem.gram(), entries), [m.nonzero()[0] for m in problem.membership]
    kernel.reset_mock()
    for first, second in combinations(own, 2):
        rows = np.concatenate([first, second])
        np.testing.assert_allclose(blocks.of_pair(first, second), RBF(0.3)(problem.X[rows]))
    assert kernel.call_count == (10 + 5 if entries else 3 * 10)


@pytest.mark.parametrize("strategy", ["one-vs-one", "one-vs-rest"])
@pytest.mark.parametrize(("sweeps", "solved"), [(500, 3), (0, 0)])
def test_linear_machines_side_by_side_are_the_single_ones(strategy, sweeps, solved, monkeypatch):
    monkeypatch.setattr(tuning, "SIDE_BY_SIDE_SWEEPS", sweeps)
    X, targets = wide(1500, 4000)
    problem = Multiclass(X, np.digitize(targets, [0, 1]), strategy=strategy, bias_penalty=1)
    together = solve_together(problem, 1e-6, Budget.of(problem.n, None, 100), lambda note: None)
    assert len(together) == solved
    for k, solution in enumerate(solve(problem).solutions):
        assert_same_function(solution, solve(problem.machine(k)), X)


def test_a_linear_machine_that_needs_more_digits_is_left_to_the_usual_way(monkeypatch):
    monkeypatch.setattr(tuning, "side_by_side_pays", lambda stored: True)
    problem = classes(X=classes().X * 1e7, strategy="one-vs-rest")
    assert solve_together(problem, 1e-6, Budget.of(problem.n, None, 100), lambda note: None) == {}
    assert solve(problem).certificate.precision == "256-bit"


def test_an_interrupt_ends_the_budget_of_every_machine_that_runs_beside_it(monkeypatch):
    monkeypatch.setattr(tuning, "side_by_side_pays", lambda stored: True)
    solver = Mock(side_effect=KeyboardInterrupt)
    monkeypatch.setattr("svmref.solvers.large.multiclass.solve_by_smo", solver)
    with pytest.raises(KeyboardInterrupt):
        solve(classes(strategy="one-vs-rest"))
    assert {call.args[2].spent for call in solver.call_args_list} == {True}
