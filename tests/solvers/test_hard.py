"""Inputs that defeat float64, judged by a referee in other arithmetic.

The deep profile draws more than 10,000 of them.
"""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import svmref
from svmref import Infeasible, NotCertified, certify, solve
from svmref.formats import problem_from_json
from tests.solvers.hard_families import FAMILIES, draw
from tests.solvers.referee import Truth, hulls_meet, is_right, truth


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=settings().max_examples // 5)
@given(seed=st.integers(0, 2**32))
def test_every_answer_is_right(family, seed):
    problem = draw(family, seed)
    try:
        solution = solve(problem)
    except Infeasible as error:
        assert hulls_meet(problem, error.witness)
    else:
        assert is_right(truth(problem, solution.coef), problem, solution)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_qp_finds_the_optimal_value_or_says_that_it_has_not(family):
    problem = draw(family, seed=0)
    with suppress(NotCertified):
        try:
            solution = solve(problem, "qp")
        except Infeasible as error:
            assert hulls_meet(problem, error.witness)
        else:
            optimum = truth(problem, solve(problem).coef).objective
            assert solution.certificate.dual == pytest.approx(optimum, rel=1e-6, abs=1e-12)


@pytest.mark.parametrize("family", ["huge_C", "linear_offset", "timestamps", "mixed_scales"])
@pytest.mark.parametrize("seed", range(4))
def test_the_coefficients_and_bias_alone_earn_the_certificate(family, seed):
    problem = draw(family, seed)
    solution = solve(problem)
    assert certify(problem, solution.coef, solution.bias).kkt_violation <= 1e-5


def test_the_referee_does_not_take_the_word_of_its_start():
    problem = draw("control", seed=0)
    solution = solve(problem)
    f, value = solution.decision_function(problem.X), solution.certificate.primal
    from_zero = truth(problem, np.zeros(problem.n))
    assert from_zero.accepts(f, value)
    assert not from_zero.accepts(f + 1e-4, value)
    assert not from_zero.accepts(f, value * (1 + 1e-5))


def test_the_referee_rejects_a_witness_that_is_nearly_right():
    problem = draw("inseparable", seed=0)
    with pytest.raises(Infeasible) as caught:
        solve(problem)
    even = 1 / np.where(problem.y > 0, sum(problem.y > 0), sum(problem.y < 0))
    assert not hulls_meet(problem, (1 - 1e-9) * caught.value.witness + 1e-9 * even)


def test_the_recorded_hard_cases(recorded):
    for case in recorded("hard"):
        problem = problem_from_json(case["problem"])
        if case["status"] == "infeasible":
            with pytest.raises(Infeasible) as caught:
                solve(problem)
            assert hulls_meet(problem, caught.value.witness), case["name"]
            continue
        solution, recorded = solve(problem), Truth.of(case)
        assert is_right(recorded, problem, solution), case["name"]
        candidate = svmref.Candidate(coef=solution.coef, bias=solution.bias)
        assert svmref.audit(problem, candidate), case["name"]
        ours = truth(problem, solution.coef)
        assert max(recorded.errors(ours.decision, ours.objective)) < 1e-12, case["name"]
