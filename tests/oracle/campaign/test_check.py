import io
import math
import os
import pickle
import random
import signal
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import SVC, LinearSVC

import svmref
from svmref import Candidate, InvalidInput
from svmref.formats.json_text import dumps, loads
from svmref.formats.problem_json import problem_from_json, problem_to_json
from svmref.oracle.campaign.function import CAN_ISOLATE
from tests.oracle.campaign import zoo
from tests.oracle.campaign.zoo import right

needs_fork = pytest.mark.skipif(not CAN_ISOLATE, reason="isolation needs Linux")


def posed(**options):
    problems = []
    svmref.check(lambda problem: problems.append(problem) or right(problem), **options)
    return problems


def kinds(failed):
    return [(failure.kind, failure.problem.n) for failure in failed.outcome.failures]


def test_the_default_campaign_poses_plain_classification_of_every_kind():
    problems = posed()
    assert {type(p) for p in problems} == {svmref.Classification}
    assert {type(p.kernel) for p in problems} == {svmref.Linear, svmref.RBF}
    assert all(set(p.y) == {-1, 1} and p.sample_weight is None for p in problems)
    assert (min(p.C for p in problems), max(p.C for p in problems)) == (0.001, 1000)
    assert min(p.n for p in problems) == 2
    assert 55 <= max(p.n for p in problems) <= 60

    def free(p):
        alpha = np.abs(svmref.solve(p).coef)
        return ((alpha > 0) & (alpha < p.C)).any()

    def errors(p):
        return (svmref.solve(p).predict(p.X) != p.y).any()

    large = [p for p in problems if p.n >= 10]
    for feature in (
        zoo.has_equal_rows,
        lambda p: p.X.shape[1] > 1 and np.linalg.matrix_rank(p.X - p.X[0]) == 1,
        lambda p: abs(p.y.mean()) > 0.7,
        lambda p: not free(p),
        errors,
        lambda p: not errors(p),
    ):
        assert sum(map(feature, large)) >= 5


def test_the_seed_alone_fixes_the_problems():
    first, again, other = (
        [problem_to_json(p) for p in posed(seed=s, examples=20)] for s in (3, 3, 4)
    )
    assert first == again != other


def test_the_hard_level_poses_hard_problems():
    problems = posed(level="hard", weights=True, examples=120, timeout=None)
    assert any(math.inf == p.C for p in problems)
    assert any(1e6 <= p.C < math.inf for p in problems)
    assert any(p.X.min() > 1e5 for p in problems)
    assert any(p.weights.min() == 0 for p in problems)


def test_float32_kernels_pass_the_default_level_and_fail_the_hard_one(caught):
    def fit(problem):
        K = problem.kernel(problem.X).astype(np.float32)
        rounded = replace(problem, X=K, kernel=svmref.Precomputed(), C=min(problem.C, 1e12))
        try:
            return svmref.solve(rounded, allow_indefinite=True, tol=1, max_iter=100_000)
        except svmref.NotCertified as error:
            return error.solution

    assert svmref.check(fit, examples=60)
    assert caught(fit, level="hard", examples=40).report.verdict == "fail"


def test_a_failure_is_small_round_and_explained(caught):
    failed = caught(zoo.bias_over_all_support_vectors)
    assert isinstance(failed, AssertionError)
    assert failed.problem.n == 3
    assert set(failed.problem.X.ravel()) <= {-2, -1, 0, 1, 2}
    assert [cause.id for cause in failed.report.causes] == ["bias-all-support"]
    assert failed.outcome.failures[0].certain
    assert all(words in str(failed) for words in ("Right answer", "  Cause: ", "def test_"))
    assert str(pickle.loads(pickle.dumps(failed))) == str(failed)


def test_a_cause_that_fits_only_some_cases_is_not_certain(caught):
    def median_bias(problem):
        return zoo.with_bias(problem, lambda c, r: np.median(r[c != 0]))

    failed = caught(median_bias)
    assert not failed.outcome.failures[0].certain
    assert "  Cause: " not in str(failed)


def test_a_rare_fault_is_tried_on_related_cases_but_is_not_certain(caught):
    def fit(problem):
        return zoo.mean_loss(problem) if problem.C == rare.C else right(problem)

    rare = min(posed(examples=4), key=lambda problem: problem.C)
    (failure,) = caught(fit, examples=4).outcome.failures
    assert failure.cases < 4 < failure.agreeing
    assert [cause.id for cause in failure.report.causes] == ["mean-loss"]
    assert not failure.certain


def test_wrong_answers_are_still_found_after_a_hang(caught):
    def fit(problem):
        while problem.n == 2:
            pass
        return zoo.labels_flipped(problem) if problem.n > 4 else right(problem)

    failed = caught(fit, timeout=0.5, examples=10, kernels="linear")
    assert [kind for kind, _ in kinds(failed)] == ["wrong", "hang"]


def test_of_several_faults_the_most_basic_is_shown(caught):
    def fit(problem):
        return replace(answer := zoo.one_multiplier_clipped(problem), bias=answer.bias + 0.3)

    failed = caught(fit, examples=60)
    assert failed.report.findings[0].id == "box"
    assert "Mend this one" in failed.report.notes[0]


@pytest.mark.parametrize(
    "name", ["rho_for_the_bias", "weights_ignored", "nu_halved", "coef0_ignored"]
)
def test_the_regression_test_fails_until_the_program_is_mended(name, caught):
    outcome = caught(zoo.ZOO[name].fit, examples=20, **zoo.ZOO[name].options).outcome
    module = {}
    exec(outcome.regression_test(outcome.failures[0]), module)
    (test,) = (value for key, value in module.items() if key.startswith("test_"))
    with pytest.raises(svmref.CheckFailed) as raised:
        test()
    assert problem_to_json(raised.value.problem) == problem_to_json(outcome.failures[0].problem)
    module[name] = right
    test()


def test_the_outcome_as_json_holds_the_failing_problem(caught):
    value = loads(dumps(caught(zoo.mean_loss, examples=20).outcome.to_json()))
    (failure,) = value["failures"]
    problem = problem_from_json(failure["problem"])
    assert (value["verdict"], failure["report"]["causes"][0]["id"]) == ("fail", "mean-loss")
    assert not svmref.audit(problem, zoo.mean_loss(problem))
    assert svmref.audit(problem, Candidate(**{k: failure["solution"][k] for k in ("coef", "bias")}))


def test_each_kind_of_failure_gets_its_own_smallest_case(caught):
    def fit(problem):
        if problem.n >= 9:
            raise MemoryError("too many rows")
        answer = right(problem)
        if problem.n >= 7:
            problem.X[0, 0] += 1
        return replace(answer, bias=np.nan if problem.n >= 5 else answer.bias + 5)

    failed = caught(fit)
    assert dict(kinds(failed)) == {"wrong": 2, "not-finite": 5, "changed-input": 7, "crash": 9}
    assert 'raise MemoryError("too many rows")' in str(failed)
    assert "X[0, 0] went from" in str(failed)


@pytest.mark.parametrize(
    ("fit", "kind", "words"),
    [
        (lambda p: None, "malformed", "returned None"),
        (lambda p: (np.zeros(p.n), 0), "malformed", "returned a tuple"),
        (lambda p: Candidate(coef=np.zeros(p.n + 1), bias=0), "malformed", "coef"),
        (lambda p: Candidate(coef=["a"] * p.n, bias=0), "malformed", "coef"),
        (lambda p: replace(right(p), predict=lambda Z: [1]), "malformed", "predict"),
        (lambda p: replace(right(p), predict=lambda Z: 1 / 0), "crash", "ZeroDivisionError"),
        (lambda p: exit(0), "crash", "SystemExit"),
        (lambda p: int("\x1b[2J" * 2), "crash", "\\x1b[2J"),
    ],
)
@pytest.mark.parametrize("isolate", [False, pytest.param(True, marks=needs_fork)])
def test_an_unusable_answer_is_a_finding(fit, kind, words, isolate, caught):
    failed = caught(fit, examples=6, isolate=isolate)
    assert kinds(failed) == [(kind, 2)]
    assert words in str(failed)


def test_a_hang_is_stopped_and_shrunk(caught):
    def fit(problem):
        while problem.n > 3:
            pass
        return right(problem)

    threads = threading.active_count()
    failed = caught(fit, timeout=1, kernels="linear")
    assert kinds(failed) == [("hang", 4)]
    assert "in fit" in failed.outcome.failures[0].traceback
    assert threading.active_count() <= threads + 1


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_call_that_cannot_be_stopped_is_left_behind_only_once(caught):
    release, entered = threading.Event(), []

    def fit(problem):
        if problem.n > 2:
            entered.append(problem)
            release.wait()
        return right(problem)

    failed = caught(fit, timeout=1, kernels="linear")
    release.set()
    assert kinds(failed) == [("hang", 3)]
    assert len(entered) == 1


@needs_fork
def test_isolation_survives_the_death_of_the_process(caught):
    def fit(problem):
        if problem.n > 2:
            print("last words")
            os.kill(os.getpid(), signal.SIGKILL)
        return right(problem)

    failed = caught(fit, isolate=True)
    assert kinds(failed) == [("crash", 3)]
    assert "signal" in failed.report.findings[0].message
    assert failed.outcome.failures[0].output == "last words"


@needs_fork
def test_isolation_survives_native_code_that_holds_the_interpreter():
    problem = svmref.Classification([[0], [1]], [-1, 1])
    with pytest.raises(svmref.CheckFailed, match="no answer within"):
        svmref.check_one(lambda p: sum(range(10**15)), problem, timeout=0.3, isolate=True)


def test_a_slow_answer_within_the_limit_is_no_hang():
    assert svmref.check(lambda p: time.sleep(0.3) or right(p), examples=2)


def test_labels_alone_do_not_pass(caught):
    failed = caught(lambda p: Candidate(predict=svmref.solve(p).predict), examples=10)
    assert failed.outcome.verdict == failed.report.verdict == "inconclusive"


def test_a_kernel_that_was_never_judged_does_not_pass(caught):
    def fit(problem):
        return (
            right(problem)
            if problem.kernel != svmref.Linear()
            else Candidate(coef=right(problem).coef)
        )

    assert caught(fit, kernels="all", examples=20).outcome.verdict == "inconclusive"


def test_a_fault_that_comes_by_chance_is_still_shrunk(caught):
    chance = random.Random(1)

    def fit(problem):
        return replace(answer := right(problem), bias=answer.bias + 9 * chance.random() ** 8)

    failed = caught(fit, examples=40)
    assert failed.problem.n == 2
    assert "vary" in failed.report.notes[0]


def test_a_fault_that_does_not_repeat_still_fails(caught):
    calls = iter(range(10**6))
    failed = caught(lambda p: zoo.labels_flipped(p) if next(calls) == 5 else right(p), examples=10)
    assert "did not fail in this way" in failed.report.notes[0]


def test_global_generators_are_seeded_for_the_program_and_then_restored():
    draws, state = set(), random.getstate()
    svmref.check(lambda p: draws.add((random.random(), np.random.rand())) or right(p), examples=4)  # noqa: NPY002
    assert len(draws) == 1
    assert random.getstate() == state


def test_it_runs_inside_hypothesis_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert svmref.check(right, examples=4)
    assert not list(tmp_path.iterdir())

    @settings(max_examples=3)
    @given(st.integers(0, 99))
    def inner(seed):
        assert len(svmref.check(right, examples=4, seed=seed).trials) == 4

    inner()


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_is_shown_on_a_terminal_only(terminal, monkeypatch):
    monkeypatch.setattr("sys.stderr", screen := io.StringIO())
    monkeypatch.setattr(screen, "isatty", lambda: terminal)
    svmref.check(lambda p: time.sleep(0.9) or right(p), examples=2)
    assert ("checking" in screen.getvalue()) == terminal


def test_estimators_keep_their_own_settings(caught):
    assert svmref.check(lambda: SVC(tol=1e-5), examples=20)
    assert caught(SVC(tol=0.5), examples=40).report.causes[0].id == "stopped-early"


def test_an_estimator_that_changes_its_input_is_caught(caught):
    class Centring(SVC):
        def fit(self, X, y):
            X -= X.mean(axis=0)
            return super().fit(X, y)

    assert ("changed-input", 2) in kinds(caught(Centring, examples=4))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_linear_svc_solves_another_problem(caught):
    assert caught(LinearSVC(tol=1e-9), examples=20).outcome.scope.kernels == ("linear",)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"tasks": "ranking"}, "must be one of classification"),
        ({"tasks": []}, "nothing to check"),
        ({"kernels": "sigmoid"}, "not PSD"),
        ({"kernels": [3]}, "by name"),
        ({"kernels": np.dot}, "kernel of your own"),
        ({"kernels": svmref.Sigmoid()}, "not PSD"),
        ({"kernels": svmref.Polynomial(coef0=-1)}, "not PSD"),
        ({"kernels": svmref.RBF(gamma=1e-12), "tasks": "one-class"}, "could be drawn"),
        ({"level": "easy"}, "level"),
        ({"weights": [1, 2]}, "True or False"),
        ({"examples": 0}, "at least 2"),
        ({"seed": 0.5}, "seed"),
        ({"timeout": 0}, "timeout"),
        ({"tol": math.inf}, "tol"),
        ({"fit": lambda X, y: None}, "not a function of .X, y."),
        ({"fit": 3}, "must be a function"),
        ({"fit": SVC, "tasks": "regression"}, "classification only"),
    ],
)
def test_bad_arguments_are_named(options, words):
    with pytest.raises(InvalidInput, match=words):
        svmref.check(**{"fit": right} | options)
