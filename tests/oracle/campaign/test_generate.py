"""The default campaign's problems, and the faults that only its larger and odder ones show."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC

import svmref
from svmref import Candidate
from svmref.formats.problem_json import problem_to_json
from svmref.oracle.campaign.generate import draw_trials
from svmref.oracle.campaign.scope import Scope
from svmref.oracle.campaign.trial import Purpose


def examples(count=200, seed=0, **choices):
    return list(draw_trials(Scope.of(**choices), count, seed))


def problems(count=200, seed=0, **choices):
    return [example.problem for example in examples(count, seed, **choices)]


def libsvm(problem, K=None, **options):
    K = problem.kernel(problem.X) if K is None else K
    model = SVC(kernel="precomputed", C=problem.C, **{"max_iter": 10**6} | options)
    model.fit(K, problem.y)
    return Candidate(support=model.support_, coef=model.dual_coef_[0], bias=model.intercept_[0])


def smo(problem, row=None, shrink_every=0, guard=lambda eta: max(eta, 1e-12), cap=60_000):
    """SMO on the maximal violating pair. With `shrink_every`, it never restores a variable."""
    K, y = problem.kernel(problem.X), problem.y
    row = row or K.__getitem__
    lo, hi = np.minimum(0, problem.C * y), np.maximum(0, problem.C * y)
    c, r, active = np.zeros(problem.n), y.copy(), np.ones(problem.n, bool)
    for step in range(1, cap + 1):
        up, down = active & (c < hi), active & (c > lo)
        i, j = np.where(up, r, -np.inf).argmax(), np.where(down, r, np.inf).argmin()
        if r[i] - r[j] < 1e-3:
            break
        if shrink_every and step % shrink_every == 0:
            active &= (up & (r >= r[j])) | (down & (r <= r[i]))
        t = min((r[i] - r[j]) / guard(K[i, i] + K[j, j] - 2 * K[i, j]), hi[i] - c[i], c[j] - lo[j])
        c[i], c[j] = c[i] + t, c[j] - t
        r -= t * (row(i) - row(j))
    return Candidate(coef=c, bias=(r[i] + r[j]) / 2)


def cache_without_tags(problem):
    K, slots = problem.kernel(problem.X), {}
    return smo(problem, row=lambda i: slots.setdefault(i % 256, K[i]), cap=40 * problem.n + 30_000)


def last_block_lost(problem):
    K, kept = np.array(problem.kernel(problem.X)), problem.n // 128 * 128 or problem.n
    K[kept:] = K[:, kept:] = 0
    return libsvm(problem, K)


def remembering(key):
    """A solver that keeps its last Gram matrix or answer, and knows it by this key alone."""
    last = {}

    def fit(problem):
        if last.get("key") != key(problem):
            last.update(key=key(problem), answer=libsvm(problem))
        return last["answer"]

    return fit


FAULTS = {
    "a cache with no tag check": (cache_without_tags, Purpose.MANY_ROWS),
    "a lost last block": (last_block_lost, Purpose.MANY_ROWS),
    "32 features only": (lambda p: libsvm(p, p.kernel(p.X[:, :32])), Purpose.WIDE),
    "64 features only": (lambda p: libsvm(p, p.kernel(p.X[:, :64])), Purpose.WIDE),
    "features past the last block of 8": (
        lambda p: libsvm(p, p.kernel(p.X[:, : p.X.shape[1] // 8 * 8 or None])),
        Purpose.WIDE,
    ),
    "shrinking that never unshrinks": (lambda p: smo(p, shrink_every=1000), Purpose.MANY_STEPS),
    "LIBSVM capped at 5,000 steps": (lambda p: libsvm(p, max_iter=5000), Purpose.MANY_STEPS),
    "SMO capped at 5,000 steps": (lambda p: smo(p, cap=5000), Purpose.MANY_STEPS),
    "only zero curvature guarded": (
        lambda p: smo(p, guard=lambda eta: eta or 1e-12, cap=2000),
        Purpose.NEAR_DUPLICATES,
    ),
    "state that ignores the kernel": (
        remembering(lambda p: (p.X.tobytes(), p.C)),
        Purpose.SAME_ROWS,
    ),
    "state that ignores C": (remembering(lambda p: (p.X.tobytes(), p.kernel)), Purpose.SAME_ROWS),
    "state that ignores gamma": (
        remembering(lambda p: (p.X.tobytes(), p.C, p.kernel.name)),
        Purpose.SAME_ROWS,
    ),
}


@pytest.fixture(scope="module")
def drawn():
    by_seed = {}
    return lambda seed: by_seed.get(seed) or by_seed.setdefault(seed, examples(seed=seed))


@pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore::RuntimeWarning"
)
@pytest.mark.parametrize("name", FAULTS)
def test_the_problems_aimed_at_a_fault_show_it(name, drawn, deep):
    fit, purpose = FAULTS[name]

    def fails(example):
        if example.after:
            fit(example.after)
        return svmref.audit(example.problem, fit(example.problem), diagnose=False).findings

    for seed in range(20 if deep else 1):
        assert any(fails(example) for example in drawn(seed) if example.purpose is purpose), seed


def test_the_same_solvers_pass_them_without_the_faults(drawn):
    aimed = [example.problem for example in drawn(0) if example.purpose is not Purpose.SMALL]
    assert len(aimed) == 22
    for fit in (libsvm, smo):
        assert all(svmref.audit(problem, fit(problem)) for problem in aimed)


def test_the_default_problems_are_plain_classification_of_every_shape(drawn):
    posed = [example.problem for example in drawn(0)]
    assert {(p.task, p.kernel.name) for p in posed} == set(Scope.of().combinations)
    assert all(set(p.y) == {-1, 1} and p.sample_weight is None for p in posed)
    assert all(problem_to_json(p).keys() == {"task", "X", "y", "kernel", "C"} for p in posed)
    assert (min(p.C for p in posed), max(p.C for p in posed)) == (0.001, 1000)
    assert (min(p.n for p in posed), max(p.n for p in posed)) == (2, 541)

    def has_free(p):
        alpha = np.abs(svmref.solve(p).coef)
        return ((alpha > 0) & (alpha < p.C)).any()

    def has_errors(p):
        return (svmref.solve(p).predict(p.X) != p.y).any()

    for feature in (
        lambda p: len(np.unique(p.X, axis=0)) < p.n,
        lambda p: p.X.shape[1] > 1 and np.linalg.matrix_rank(p.X - p.X[0]) == 1,
        lambda p: abs(p.y.mean()) > 0.7,
        lambda p: not has_free(p),
        has_errors,
        lambda p: not has_errors(p),
    ):
        assert sum(feature(p) for p in posed if 10 <= p.n <= 60) >= 5


def test_a_fixed_C_still_gets_a_problem_of_many_steps():
    (slow,) = (e.problem for e in examples(80, C=1) if e.purpose is Purpose.MANY_STEPS)
    assert svmref.audit(slow, smo(slow)) and not svmref.audit(slow, smo(slow, cap=5000))


def test_the_seed_alone_fixes_the_problems():
    first, again, other = ([problem_to_json(p) for p in problems(32, seed)] for seed in (3, 3, 4))
    assert first == again != other


def test_the_hard_level_poses_hard_problems():
    posed = problems(120, level="hard", weights=True)
    assert any(p.hard_margin for p in posed)
    assert any(1e6 <= p.C < math.inf for p in posed)
    assert any(p.X.min() > 1e5 for p in posed)
    assert any(p.weights.min() == 0 for p in posed)


def separable(problem):
    return (svmref.solve(replace(problem, C=math.inf)).predict(problem.X) == problem.y).all()


@pytest.mark.parametrize(
    ("choices", "holds"),
    [
        ({"separable": True}, lambda p: p.hard_margin and separable(p)),
        ({"C": math.inf, "tasks": "multiclass"}, lambda p: p.hard_margin and separable(p)),
        ({"separable": True, "C": 10}, lambda p: p.C == 10 and separable(p)),
        ({"C": 3, "level": "hard"}, lambda p: p.C == 3),
        ({"min_features": 12}, lambda p: p.X.shape[1] >= 12),
        ({"min_features": 2, "max_features": 2}, lambda p: p.X.shape[1] == 2),
        ({"max_rows": 25}, lambda p: p.n <= 25),
        ({"loss": "squared-epsilon"}, lambda p: p.is_regression and p.squared_loss),
        ({"bias_penalty": math.inf}, lambda p: problem_to_json(p)["bias_penalty"] == "inf"),
        ({"strategy": "one-vs-rest"}, lambda p: p.strategy == "one-vs-rest" and p.y.max() >= 2),
    ],
)
def test_every_problem_obeys_the_choices(choices, holds):
    for example in examples(80, **choices):
        assert holds(example.problem)
        assert example.after is None or holds(example.after)
