"""The parameters of a problem can be read back from its optimum."""

import math
from dataclasses import replace

import numpy as np
import pytest

from svmref import Linear, solve
from svmref.oracle.diagnosis import fitting
from tests.oracle.audit.machines import LABELS, LINEAR, NU_SVC, NU_SVR, ONE_CLASS, SVC, SVR

FAMILY = [
    replace(problem, loss=loss, bias_penalty=beta, C=0.07, sample_weight=np.arange(40) % 3)
    for problem in (LINEAR, replace(SVR, kernel=Linear()))
    for loss in problem.losses
    for beta in (0, 2, math.inf)
]


@pytest.mark.parametrize("problem", FAMILY, ids=lambda p: f"{p.loss}-{p.bias_penalty}")
def test_C_from_coefficients_and_from_a_plane(problem):
    s, unknown = solve(problem), replace(problem, C=5)
    assert fitting.fitted_C(unknown, s.coef) == pytest.approx(0.07)
    # Under the hinge, a range of C may share one optimum.
    again = solve(replace(problem, C=fitting.fitted_C_of_plane(unknown, s.w, s.bias)))
    assert again.w == pytest.approx(s.w, rel=1e-3)


def test_no_C_fits_the_zero_plane():
    for problem in (LINEAR, replace(LINEAR, loss="squared-hinge")):
        assert fitting.fitted_C_of_plane(problem, np.zeros(2), 0) is None


@pytest.mark.parametrize("problem", [NU_SVC, NU_SVR, ONE_CLASS], ids=lambda p: p.task)
def test_nu(problem):
    found = fitting.fitted_nu(replace(problem, nu=0.01), solve(problem).coef)
    assert found == pytest.approx(problem.nu)


@pytest.mark.parametrize("loss", SVR.losses)
@pytest.mark.parametrize("with_bias", [True, False])
def test_epsilon(loss, with_bias):
    s = solve(replace(SVR, loss=loss))
    unknown = replace(SVR, loss=loss, epsilon=1)
    found = fitting.fitted_epsilon(unknown, s.coef, s.bias if with_bias else None)
    assert found == pytest.approx(SVR.epsilon)


def test_a_cost_for_each_class():
    s = solve(replace(SVC, C=0.1, sample_weight=np.where(LABELS > 0, 3, 0.5)))
    assert fitting.class_costs(SVC, s.coef) == pytest.approx((0.05, 0.3))


def test_a_search_ends_on_the_roundest_value_that_fits():
    assert fitting.best_values(lambda x: abs(x - 0.37), 1, points=11) == [0.37]
    assert fitting.best_values(lambda x: math.inf, 1, points=11) == []
