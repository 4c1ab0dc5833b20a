import io
import itertools
import json
import math
import pickle
import random
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.svm import SVC

import svmref
from svmref import Candidate, InvalidInput
from svmref.formats.json_text import dumps, loads
from svmref.formats.problem_json import problem_from_json, problem_to_json
from svmref.oracle.campaign.program import Hang
from svmref.problems import STRATEGIES
from tests.oracle.campaign import zoo
from tests.oracle.campaign.test_generate import remembering
from tests.oracle.campaign.zoo import right


def posed(**options):
    problems = []
    svmref.check(lambda problem: problems.append(problem) or right(problem), **options)
    return problems


def kinds(failed):
    return [(failure.kind, failure.problem.n) for failure in failed.outcome.failures]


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


def test_a_rare_fault_gets_a_cause_that_is_not_certain(caught):
    def fit(problem):
        return zoo.mean_loss(problem) if problem.C == rare.C else right(problem)

    rare = min(posed(examples=4), key=lambda problem: problem.C)
    (failure,) = caught(fit, examples=4).outcome.failures
    assert failure.cases == failure.agreeing < 4
    assert [cause.id for cause in failure.report.causes] == ["mean-loss"]
    assert not failure.certain


def test_wrong_answers_are_still_found_after_a_hang(caught, hang):
    def fit(problem):
        if problem.n == 2:
            hang()
        return zoo.labels_flipped(problem) if problem.n > 4 else right(problem)

    failed = caught(fit, examples=10, kernels="linear")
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
def test_an_unusable_answer_is_a_finding(fit, kind, words, caught):
    failed = caught(fit, examples=6)
    assert kinds(failed) == [(kind, 2)]
    assert words in str(failed)


def test_a_hang_is_stopped_and_shrunk(caught, hang):
    def fit(problem):
        if problem.n > 3:
            hang()
        return right(problem)

    threads = threading.active_count()
    failed = caught(fit, kernels="linear")
    assert kinds(failed) == [("hang", 4)]
    assert "in fit" in failed.outcome.failures[0].traceback
    assert threading.active_count() <= threads + 1


def test_a_fault_that_comes_by_chance_is_still_shrunk(caught):
    chance = random.Random(1)

    def fit(problem):
        return replace(answer := right(problem), bias=answer.bias + 9 * chance.random() ** 8)

    failed = caught(fit, examples=40)
    assert failed.problem.n == 2
    assert "differ between runs" in failed.report.notes[0]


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


def test_a_call_that_cannot_be_stopped_ends_the_campaign(caught, hang):
    release, entered = threading.Event(), []

    def fit(problem):
        if problem.n > 2:
            entered.append(problem)
            hang(until=release)
        return right(problem)

    failed = caught(fit, kernels="linear")
    release.set()
    assert [kind for kind, _ in kinds(failed)] == ["hang"]
    assert len(entered) == 1 and "isolate=True" in str(failed)


def test_a_program_too_slow_for_the_large_problems_passes_and_is_told_so():
    asked = []

    def fit(problem):
        if problem.n > 100:
            asked.append(problem)
            raise Hang(99)
        return right(problem)

    outcome = svmref.check(fit, examples=64, timeout=99)
    assert (outcome.posed, len(outcome.passed), len(asked)) == (64, 62, 1)
    assert "several hundred rows (too slow: no answer to 277 rows within 99 s)" in outcome.not_tried
    assert "62 of 64 problems, and failed none" in str(outcome)


def test_a_crash_on_large_problems_fails_unless_the_limit_is_declared(caught):
    def fit(problem):
        return right(problem) if problem.X.shape[1] <= 8 else [][0]

    failed = caught(fit, examples=32)
    assert failed.problem.X.shape == (2, 9) and "max_features=8" in str(failed)
    assert "more than 32 features" in svmref.check(fit, examples=32, max_features=8).not_tried


def test_the_counts_do_not_depend_on_the_clock(caught, monkeypatch):
    def counts():
        value = caught(zoo.bias_over_all_support_vectors, examples=40).outcome.to_json()
        (failure,) = value["failures"]
        assert failure["agreeing"] <= failure["others"] <= failure["cases"]
        return value["tally"], [failure[key] for key in ("cases", "agreeing", "others", "certain")]

    quick = counts()
    monkeypatch.setattr(time, "monotonic", itertools.count(step=10**9).__next__)
    assert counts() == quick


def test_state_from_the_last_call_is_shrunk_and_its_test_makes_both_calls(caught):
    def by_rows():
        return remembering(lambda problem: (problem.X.tobytes(), problem.y.tobytes(), problem.C))

    outcome = caught(by_rows(), examples=16).outcome
    (failure,) = outcome.failures
    assert failure.problem.n <= 3 and failure.after.kernel != failure.problem.kernel
    assert "straight after a call on the same rows" in str(outcome)
    exec(outcome.regression_test(failure), module := {})
    (test,) = (value for key, value in module.items() if key.startswith("test_"))
    module["fit"] = by_rows()
    with pytest.raises(svmref.CheckFailed):
        test()
    module["fit"] = right
    test()


@pytest.mark.parametrize(
    "objective",
    [
        {"loss": "squared-hinge", "bias_penalty": 1},
        {"loss": "least-squares"},
        {"bias_penalty": math.inf},
        {"loss": "squared-epsilon"},
    ],
)
def test_a_declared_objective_is_the_one_that_is_judged(objective, caught):
    assert "Objective" in str(svmref.check(svmref.solve, examples=16, **objective))
    failed = caught(lambda p: right(p, loss=p.losses[0], bias_penalty=0), examples=6, **objective)
    exec(failed.outcome.regression_test(failed.outcome.failures[0]), module := {})
    module["fit"] = svmref.solve
    next(value for key, value in module.items() if key.startswith("test_"))()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_strategy_passes_as_itself_and_fails_as_another(strategy, caught):
    other = "one-vs-rest" if strategy == "one-vs-one" else "one-vs-one"
    options = {"tasks": "multiclass", "strategy": strategy, "examples": 12}
    assert svmref.check(svmref.solve, **options)
    labels = lambda p, **changes: Candidate(predict=svmref.solve(replace(p, **changes)).predict)  # noqa: E731
    assert "Only the boundary was seen" in " ".join(str(svmref.check(labels, **options)).split())
    failed = caught(lambda p: labels(p, strategy=other), **options | {"examples": 4})
    assert len(failed.problem.classes) == 3 and dumps(failed.outcome.to_json())


def test_answers_that_cannot_be_judged_do_not_pass(caught):
    def fit(problem):
        return Candidate(coef=right(problem).coef) if problem.kernel.linear else right(problem)

    failed = caught(fit, kernels="all", examples=20)
    assert failed.outcome.verdict == failed.report.verdict == "inconclusive"


@pytest.mark.parametrize("tol", [0.01, 0.1, 0.25, 1e9])
def test_no_tolerance_passes_the_zero_model(tol):
    with pytest.raises((svmref.CheckFailed, InvalidInput)):
        svmref.check(lambda p: Candidate(coef=np.zeros(p.n), bias=0), tol=tol, examples=10)


def test_only_failures_with_an_accepted_cause_are_accepted(caught):
    known = zoo.bias_over_all_support_vectors
    outcome = svmref.check(known, accept="bias-all-support", examples=30)
    assert outcome.verdict == "accepted" and outcome.accepted["bias-all-support"] > 0

    def regressed(problem):
        return zoo.labels_flipped(problem) if problem.n > 30 else known(problem)

    failed = caught(regressed, accept="bias-all-support", examples=30)
    assert failed.report.causes[0].id == "labels-flipped"


def test_state_from_the_last_call_can_be_accepted_and_hides_no_other_fault(caught):
    def keeps_state():
        return remembering(lambda problem: (problem.X.tobytes(), problem.y.tobytes()))

    options = {"accept": "second-call", "examples": 16}
    assert svmref.check(keeps_state(), **options).accepted.keys() == {"second-call"}

    fit, calls = keeps_state(), itertools.count()
    always = caught(lambda p: zoo.labels_flipped(p) if p.n > 30 else fit(p), **options)
    assert always.report.causes[0].id == "labels-flipped"
    once = caught(lambda p: zoo.labels_flipped(p) if next(calls) == 5 else right(p), **options)
    assert not once.outcome.accepted


def test_a_pass_lists_what_was_not_tried():
    plain = "; ".join(svmref.check(right, examples=4).not_tried)
    wider = svmref.check(
        svmref.solve, tasks="regression", kernels="poly", weights=True, examples=40
    )
    for words in ("text labels", "three or more classes", "regression", "poly", "sample weights"):
        assert words in plain and words not in "; ".join(wider.not_tried).replace(
            "nu-regression", ""
        )
    assert "several hundred rows" in plain and "several hundred rows" not in wider.not_tried


def test_a_failure_with_text_labels_has_json_and_prints_on_a_legacy_console(monkeypatch):
    problem = svmref.Classification([[0], [1], [2], [5]], ["no", "it's", "no", "no"])
    with pytest.raises(svmref.CheckFailed) as raised:
        svmref.check_one(lambda p: Candidate(coef=[0, 0, 0, 0], bias=3), problem)
    (failure,) = json.loads(json.dumps(raised.value.outcome.to_json(), allow_nan=False))["failures"]
    assert failure["problem"]["y"] == problem.y.tolist() and '"it\'s"' in failure["test"]
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    print(raised.value.outcome, svmref.check_kernel(svmref.Sigmoid()))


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
        ({"tol": 0.25}, "approximate=True"),
        ({"loss": "logistic"}, "the loss of classification"),
        ({"loss": "squared-hinge", "tasks": "nu-classification"}, "machine with ν"),
        ({"strategy": "tournament"}, "strategy must be one of"),
        ({"separable": True, "tasks": "regression"}, "only classes can be separable"),
        ({"C": 1, "tasks": "one-class"}, "has no C"),
        ({"C": 0}, "C"),
        ({"approximate": True, "tasks": "nu-regression"}, "no ν"),
        ({"min_features": 3, "max_features": 2}, "max_features"),
        ({"accept": "bad-luck"}, "the accepted cause"),
        ({"fit": 3}, "must be a function"),
        ({"fit": SVC, "tasks": "regression"}, "classification only"),
    ],
)
def test_bad_arguments_are_named(options, words):
    with pytest.raises(InvalidInput, match=words):
        svmref.check(**{"fit": right} | options)
