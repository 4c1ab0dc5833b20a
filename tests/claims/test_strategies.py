"""The claims are tried on problems that have every kind of point, and on degenerate ones too."""

import numpy as np
import pytest
from hypothesis import given, settings

from svmref import solve
from tests.claims.strategies import classifications, linear, regressions


@pytest.mark.parametrize("problems", [classifications(), classifications(linear), regressions()])
def test_most_draws_have_free_bounded_and_non_support_vectors(problems):
    has_all_three, sizes = [], []

    @settings(max_examples=600, derandomize=True)
    @given(problems)
    def look_at(problem):
        alpha = np.abs(solve(problem).coef)
        kinds = alpha == 0, (alpha > 0) & (alpha < problem.C), alpha == problem.C
        has_all_three.append(all(kind.any() for kind in kinds))
        sizes.append(problem.n)

    look_at()
    assert np.mean(has_all_three) > 0.5
    assert min(sizes) <= 8 and np.median(sizes) >= 20
