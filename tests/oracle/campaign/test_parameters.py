"""Kernels that keep their parameters, and the rule behind a parameter that is wrong."""

import pytest

from svmref import RBF, CheckFailed, Linear, Polynomial, Regression, check
from svmref.formats.json_text import dumps, loads
from tests.oracle.campaign.zoo import right, with_gamma


def failed(fit, **options):
    with pytest.raises(CheckFailed) as caught:
        check(fit, **options)
    return caught.value


@pytest.mark.parametrize("level", ["default", "hard"])
def test_kernel_objects_are_posed_as_they_are(level):
    kernels = [Linear(), RBF(gamma=0.3), RBF(sigma=2), Polynomial(degree=2)]
    outcome = check(right, kernels=kernels, level=level, examples=30)
    assert {trial.problem.kernel for trial in outcome.trials} == set(kernels)
    assert {"name": "rbf", "gamma": 0.3} in loads(dumps(outcome.to_json()))["fixed"]


@pytest.mark.parametrize("kernels", [RBF, ["rbf", RBF(gamma=0.3)]])
def test_a_class_or_a_name_leaves_the_parameters_to_be_drawn(kernels):
    assert len({t.problem.kernel for t in check(right, kernels=kernels, examples=20).trials}) > 2


def test_shrinking_keeps_a_kernel_object():
    kernel = RBF(gamma=0.37)
    assert failed(lambda p: right(p, C=p.C / p.n), kernels=kernel).problem.kernel == kernel


@pytest.mark.parametrize(
    ("cost", "words"),
    [
        (lambda p: 2 * p.C, "twice the stated value"),
        (lambda p: p.C / 10, "0.1 times the stated value"),
        (lambda p: p.n * p.C, "n times the stated value"),
        (lambda p: 1, "1 whatever is stated"),
    ],
)
def test_the_rule_behind_another_cost_is_named(cost, words):
    failure = failed(lambda problem: right(problem, C=cost(problem)), examples=60)
    (cause,) = failure.report.causes
    assert words in cause.message
    assert cause.value == pytest.approx(cost(failure.problem), rel=0.01)


@pytest.mark.parametrize(
    ("gamma", "words"),
    [
        (lambda p: p.kernel.gamma / 2, "half the stated value"),
        (lambda p: 1 / p.X.shape[1], "LIBSVM's default"),
        (lambda p: 1 / (p.X.shape[1] * p.X.var() or 1), "scikit-learn's default"),
    ],
)
def test_the_smallest_case_shows_the_gamma_that_the_program_used(gamma, words):
    failure = failed(lambda p: with_gamma(p, lambda _: gamma(p)), kernels="rbf", examples=60)
    (cause,) = failure.report.causes
    assert words in cause.message
    assert cause.value == pytest.approx(gamma(failure.problem), rel=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_a_cap_on_a_large_cost_is_caught(seed):
    assert failed(lambda p: right(p, C=min(p.C, 100)), seed=seed).problem.C > 100


def test_a_task_may_be_given_as_its_class():
    assert check(right, tasks=Regression, examples=4).scope.tasks == ("regression",)
