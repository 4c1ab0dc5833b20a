import numpy as np
import pytest
from hypothesis import find, given, settings

import svmref
from svmref.formats.problem_json import problem_to_json
from svmref.oracle.campaign.text import problem_source
from svmref.problems import PROBLEMS
from svmref.strategies import problems
from tests.oracle.campaign import zoo

ANY = {"tasks": "all", "kernels": "all", "weights": True, "max_rows": 10}


@given(problems())
def test_by_default_problems_are_plain_classification(problem):
    assert (problem.task, problem.sample_weight) == ("classification", None)
    assert set(problem.y) == {-1, 1}
    assert np.isfinite(problem.C)


@pytest.mark.parametrize("task", PROBLEMS)
def test_problems_are_as_asked_and_have_a_certified_answer(task):
    @given(problems(tasks=task, kernels="poly", weights=True, min_rows=4, max_rows=9))
    def holds(problem):
        assert (problem.task, type(problem.kernel)) == (task, svmref.Polynomial)
        assert 4 <= len(problem.sample_weight) <= 9
        assert svmref.check_one(svmref.solve, problem, timeout=None)

    holds()


@given(problems(level="hard", **ANY))
def test_the_source_of_a_problem_rebuilds_it_exactly(problem):
    rebuilt = eval(problem_source(problem), {"svmref": svmref})
    assert problem_to_json(rebuilt) == problem_to_json(problem)


def test_hypothesis_shrinks_them():
    def fails(problem):
        return not svmref.audit(problem, zoo.mean_loss(problem), diagnose=False)

    assert find(problems(), fails, settings=settings()).n <= 3


def test_bad_sizes_are_refused():
    with pytest.raises(svmref.InvalidInput, match="min_rows"):
        problems(min_rows=5, max_rows=4)
