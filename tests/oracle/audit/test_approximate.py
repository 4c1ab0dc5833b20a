"""Inexact solvers are judged by the share of the objective that they miss."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import SGDClassifier

import svmref
from svmref import Candidate
from svmref.oracle.audit.approximate import judge_share
from svmref.oracle.audit.assessment import assess
from svmref.oracle.report import as_arguments
from tests.oracle.campaign.inexact import BUGS, SCHEDULES, solver

TWO_POINTS = svmref.Classification([[-1], [1]], [-1, 1], C=1)


@pytest.fixture
def seeds(request):
    return range(20 if request.config.getoption("hypothesis_profile") == "deep" else 1)


def failure_of(fit, **options):
    with pytest.raises(svmref.CheckFailed) as raised:
        svmref.check(fit, approximate=True, **options)
    return raised.value.outcome.failures[0]


def plane(problem, **changes):
    solution = svmref.solve(replace(problem, **changes))
    return Candidate(w=solution.w, bias=solution.bias)


@pytest.mark.parametrize(
    "answer",
    [
        Candidate(w=[0.5], bias=0),
        Candidate(coef=[-0.25, 0.25], bias=0),
        Candidate(decision_function=lambda Z: Z[:, 0] / 2),
    ],
)
def test_the_share_of_a_worked_example(answer):
    """P* = ½ at w = 1, P₀ = 2, and w = ½ has P = ⅛ + 1."""
    report, share = judge_share(assess(TWO_POINTS, answer))
    assert share.value == pytest.approx((1.125 - 0.5) / (2 - 0.5))
    assert report.verdict == "fail"


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        (Candidate(w=[1.01], bias=0.01), "pass"),
        (Candidate(w=[0], bias=0), "fail"),
        (Candidate(w=[math.nan], bias=0), "fail"),
        (Candidate(w=[1], bias=0, predict=lambda Z: -np.sign(Z[:, 0])), "fail"),
        (Candidate(predict=lambda Z: np.where(Z[:, 0] > 0, 1, -1)), "inconclusive"),
        (Candidate(w=[1]), "inconclusive"),
    ],
)
def test_one_answer(answer, verdict):
    assert judge_share(assess(TWO_POINTS, answer))[0].verdict == verdict


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_right_schedule_passes(schedule, seeds):
    for seed in seeds:
        assert svmref.check(solver(schedule), approximate=True, seed=seed)


def test_scikit_learn_passes_at_its_default_stopping_rule(seeds):
    for seed in seeds:
        outcome = svmref.check(SGDClassifier, seed=seed)
        assert 0 < outcome.missed_share["median"] < 0.0075
        assert "Missed share" in str(outcome)


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_is_caught_and_never_given_a_wrong_cause(bug, seeds):
    changes, cause = BUGS[bug]
    schedules = list(SCHEDULES)
    failures = [failure_of(solver(schedules[s % 6], **changes), seed=s) for s in seeds]
    named = [cause in {found.id for found in failure.report.causes} for failure in failures]
    assert all(right or not failure.certain for right, failure in zip(named, failures, strict=True))
    assert cause is None or np.mean(named) >= 0.95
    assert "λ" in str(failures[0].report) and "pair" not in str(failures[0].report)


def test_too_few_steps_are_told_to_take_more_and_then_pass():
    failure = failure_of(solver("pegasos", length=0.02))
    assert [cause.id for cause in failure.report.causes] == ["inexact"]
    assert svmref.check(solver("pegasos", length=2), approximate=True)


@pytest.mark.parametrize(
    ("bug", "declared"),
    [
        ("frozen bias", {"bias_penalty": math.inf}),
        ("decayed bias", {"bias_penalty": 1}),
        ("squared hinge", {"loss": "squared-hinge"}),
    ],
)
def test_the_option_that_a_cause_gives_turns_it_into_a_pass(bug, declared):
    fit, ((name, value),) = solver("full batch", **BUGS[bug][0]), declared.items()
    assert as_arguments(**{name: value}) in failure_of(fit).report.causes[0].message
    assert svmref.check(fit, approximate=True, **declared)


def test_two_mistakes_are_found_together():
    (cause,) = failure_of(lambda p: plane(p, C=p.C / 2, bias_penalty=1), examples=15).report.causes
    assert {cause.id, cause.also} == {"other-C", "bias-regularised"}


@pytest.mark.parametrize(
    "options",
    [
        {"tasks": "regression"},
        {"kernels": "rbf", "weights": True},
        {"strategy": "one-vs-rest"},
        {"strategy": "one-vs-one"},
        {"strategy": "weston-watkins", "bias_penalty": math.inf},
    ],
)
def test_other_problems(options):
    options = options | {"examples": 6}
    assert svmref.check(svmref.solve, approximate=True, **options).missed_share["p90"] < 1e-6
    wrong = failure_of(lambda p: svmref.solve(replace(p, C=p.C / 4)), **options)
    assert wrong.report.causes[0].id == "other-C"


def test_its_regression_test_fails_until_the_program_is_mended():
    with pytest.raises(svmref.CheckFailed) as raised:
        svmref.check(lambda p: plane(p, C=p.C / 2), approximate=True, examples=12, min_features=3)
    outcome = raised.value.outcome
    exec(outcome.regression_test(outcome.failures[0]), module := {})
    module["fit"] = outcome.subject.given
    with pytest.raises(svmref.CheckFailed) as again:
        module["test_other_c"]()
    assert str(again.value) == str(outcome)
    module["fit"] = plane
    module["test_other_c"]()
