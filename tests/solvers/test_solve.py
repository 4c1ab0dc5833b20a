"""`solve` on ordinary problems: against its peers, under its options, and what it refuses."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import svm

from svmref import (
    RBF,
    Classification,
    IndefiniteKernel,
    Infeasible,
    InvalidInput,
    Linear,
    NegativeDistance,
    NotCertified,
    NuClassification,
    Polynomial,
    Precomputed,
    Sigmoid,
    certify,
    solve,
)
from tests.samples import KERNELS, TASKS, assert_same_function, data, sample, uneven_weights
from tests.solvers.referee import hulls_meet

both_methods = pytest.mark.parametrize("method", ["smo", "qp"])
every_task = pytest.mark.parametrize("task", TASKS)
Z = data(seed=1)[0]


@every_task
@both_methods
def test_scikit_learn_finds_the_same_coefficients(task, method):
    peer = {
        "classification": svm.SVC(C=3),
        "regression": svm.SVR(C=3, epsilon=0.2),
        "nu-classification": svm.NuSVC(nu=0.69),
        "nu-regression": svm.NuSVR(C=3, nu=0.41),
        "one-class": svm.OneClassSVM(nu=0.31),
    }[task].set_params(gamma=0.5, tol=1e-9)
    problem = sample(task, kernel=RBF(0.5))
    peer.fit(problem.X, getattr(problem, "y", None))
    solution = solve(problem, method)
    assert solution.support.tolist() == sorted(peer.support_)
    # LIBSVM holds the kernel in float32.
    np.testing.assert_allclose(solution.coef[peer.support_], peer.dual_coef_[0], atol=1e-4)
    assert solution.bias == pytest.approx(peer.intercept_[0], abs=1e-5)
    np.testing.assert_allclose(solution.predict(Z), peer.predict(Z), atol=1e-5)


@every_task
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize("n", [30, 700])
def test_ordinary_problems_end_at_rounding_level(task, kernel, n):
    problem = sample(task, n=n, kernel=kernel)
    solution = solve(problem)
    for certificate in solution.certificate, certify(problem, solution.coef, solution.bias):
        assert certificate.relative_gap <= 1e-10
        assert (certificate.precision, certificate.infeasibility) == ("float64", 0)
    assert solve(problem).coef.tolist() == solution.coef.tolist()


@pytest.mark.parametrize("kernel", KERNELS[:3], ids=repr)
def test_a_large_answer_meets_the_kkt_conditions_of_the_plain_kernel_matrix(kernel):
    problem = sample("classification", n=4000, d=8, kernel=kernel)
    solution = solve(problem)
    f = kernel(problem.X, solution.support_vectors) @ solution.coef[solution.support]
    margins, alpha = problem.y * (f + solution.bias), problem.y * solution.coef
    assert (alpha.min(), alpha.max()) == (0, problem.C)
    assert solution.coef.sum() == pytest.approx(0, abs=1e-11)
    assert margins[alpha < problem.C].min() > 1 - 1e-9
    assert margins[alpha > 0].max() < 1 + 1e-9


@every_task
@both_methods
def test_whole_weights_mean_repeated_rows(task, method):
    counts = np.resize([2, 0, 1, 3], 30)
    weighted = sample(task, kernel=RBF(0.5), sample_weight=counts)
    rows = np.repeat(np.arange(30), counts)
    targets = {} if task == "one-class" else {"y": weighted.y[rows]}
    repeated = replace(weighted, X=weighted.X[rows], sample_weight=None, **targets)
    solution = solve(weighted, method)
    assert counts[solution.support].all()
    assert_same_function(solution, solve(repeated, method), Z, 1e-6)


@every_task
@both_methods
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_sparse_rows_give_the_dense_answer(task, method, kernel):
    X = np.where(data(d=6)[0] > 1, data(d=6)[0], 0)
    narrow = csr_array(X)
    # So many columns could never be made dense.
    columns = narrow.indices.astype(np.int64) * 10**11
    wide = csr_array((narrow.data, columns, narrow.indptr), (30, 10**12))
    expected = solve(sample(task, d=6, X=X, kernel=kernel)).decision_function(X)
    for rows in narrow, wide:
        found = solve(sample(task, d=6, X=rows, kernel=kernel), method).decision_function(rows)
        np.testing.assert_allclose(found, expected, atol=1e-9 if method == "smo" else 1e-5)


@every_task
@both_methods
def test_a_matrix_or_a_function_gives_the_answer_of_its_kernel(task, method):
    kernel = RBF(0.5)
    problem = sample(task, kernel=kernel, sample_weight=uneven_weights())
    expected = solve(problem).decision_function(Z)
    stored = solve(replace(problem, X=kernel(problem.X), kernel=Precomputed()), method)
    called = solve(replace(problem, kernel=lambda A, B: kernel(A, B)), method)
    np.testing.assert_allclose(stored.decision_function(kernel(Z, problem.X)), expected, atol=1e-6)
    np.testing.assert_allclose(called.decision_function(Z), expected, atol=1e-6)


@every_task
@pytest.mark.parametrize("kernel", KERNELS[:2], ids=repr)
@pytest.mark.parametrize("cache_size", [1e-9, 0.1, 1])
def test_a_small_cache_changes_only_the_time(task, kernel, cache_size):
    problem = sample(task, n=600, kernel=kernel)
    assert_same_function(solve(problem, cache_size=cache_size), solve(problem), Z, 1e-5)


@every_task
@both_methods
@pytest.mark.parametrize("max_iter", [0, 2])
def test_too_few_steps_raise_with_the_best_answer_so_far(task, method, max_iter):
    problem = sample(task, kernel=RBF(0.5))
    with pytest.raises(NotCertified, match="max_iter") as caught:
        solve(problem, method, max_iter=max_iter)
    best = caught.value.solution
    if task != "nu-classification":  # It has no answer until it has a margin.
        assert best.iterations <= max_iter
        assert best.certificate.dual < solve(problem).certificate.dual < best.certificate.primal


def test_a_tolerance_below_float64_raises_the_precision():
    certificate = solve(sample("regression", kernel=RBF(0.5)), tol=1e-40).certificate
    assert certificate.precision == "256-bit"
    assert certificate.kkt_violation + certificate.rounding <= 1e-40


@both_methods
def test_a_tolerance_that_cannot_be_met_is_not_claimed(method):
    with pytest.raises(NotCertified, match="not certified") as caught:
        solve(sample("regression", kernel=RBF(0.5)), method, tol=1e-320)
    assert caught.value.solution.certificate.relative_gap < 1e-9


@both_methods
@pytest.mark.parametrize("kernel", [Linear(), Polynomial(2)], ids=repr)
@pytest.mark.parametrize("offset", [0, 50])
def test_overlapping_classes_have_no_hard_margin(method, kernel, offset):
    problem = sample("classification", 80, 2, kernel=kernel, sample_weight=uneven_weights(80))
    problem = replace(problem, X=problem.X + offset, C=math.inf)
    with pytest.raises(Infeasible, match="not separable") as caught:
        solve(problem, method)
    assert hulls_meet(problem, caught.value.witness)


@both_methods
@pytest.mark.parametrize("kernel", [Linear(), RBF(1), NegativeDistance(), np.inner])
@pytest.mark.parametrize("store", [np.array, csr_array])
def test_equal_rows_with_opposite_labels_are_the_witness(method, kernel, store):
    X = [[1, 0.0], [5, 5], [1, -0.0]]
    problem = Classification(X if kernel is np.inner else store(X), [1, 1, 0], C=math.inf)
    with pytest.raises(Infeasible, match="row 0 equals one of row 2") as caught:
        solve(replace(problem, kernel=kernel), method)
    assert caught.value.witness == pytest.approx([1, 0, 1])
    ignored = replace(problem, kernel=kernel, sample_weight=[0, 1, 1])
    assert solve(ignored, method).support.tolist() == [1, 2]


@both_methods
def test_a_nu_with_no_margin_is_refused_with_the_range_that_works(method):
    # The rows at 0 and 3 carry both labels, so half of the weight cancels.
    X, y = [[-9], [-8], [0], [3], [0], [3], [4], [9]], [0, 0, 0, 0, 1, 1, 1, 1]
    with pytest.raises(InvalidInput, match=r"degenerate.* above 0\.5 and at most 1"):
        solve(NuClassification(X, y, nu=0.2), method)
    assert solve(NuClassification(X, y, nu=0.51), method).w[0] > 0


@both_methods
@every_task
def test_an_indefinite_kernel_is_refused(method, task):
    with pytest.raises(IndefiniteKernel, match="indefinite"):
        solve(sample(task, kernel=Sigmoid()), method)


def test_an_indefinite_kernel_can_give_a_kkt_point_that_claims_no_gap():
    problem = sample("classification", kernel=Sigmoid())
    solution = solve(problem, allow_indefinite=True)
    margins, alpha = problem.y * solution.decision_function(problem.X), problem.y * solution.coef
    assert margins[alpha < problem.C].min() > 1 - 1e-9
    assert margins[alpha > 0].max() < 1 + 1e-9
    assert solution.certificate.gap == math.inf


@both_methods
@pytest.mark.parametrize("kernel", [*KERNELS, Polynomial(400)], ids=repr)
def test_data_that_overflows_is_refused(method, kernel):
    scale = 10 if kernel == Polynomial(400) else 1e200
    with pytest.raises(InvalidInput, match="overflow"):
        solve(sample("classification", X=data()[0] * scale, kernel=kernel), method)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"problem": (Z, Z)}, "takes a problem .* not tuple"),
        ({"method": "SMO "}, 'must be "smo" or "qp"'),
        ({"tol": 0}, "tol must be positive"),
        ({"tol": math.nan}, "tol must be a finite number"),
        ({"max_iter": -1}, "max_iter must be"),
        ({"cache_size": 0}, "cache_size must be positive"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InvalidInput, match=message):
        solve(**{"problem": sample("regression")} | options)


def test_precise_work_past_its_limit_ends_in_advice_and_no_claim():
    problem = sample("classification", n=1500, d=100, kernel=RBF(0.01))
    with pytest.raises(NotCertified, match=r"past its limit.* raise tol") as caught:
        solve(problem, tol=1e-30)
    assert caught.value.solution.certificate.precision == "float64"
