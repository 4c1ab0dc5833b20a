"""The cached block is the members' Gram matrix, however the working set changes."""

import numpy as np
import pytest

from svmref import RBF
from svmref.solvers.large.cache import BlockCache
from tests.samples import sample


@pytest.mark.parametrize("n", [30, 600])
def test_the_block_survives_growing_shrinking_and_turnover(n):
    problem, rng = sample("regression", n=n, kernel=RBF(0.5)), np.random.default_rng(0)
    row, K = problem.dual().row, problem.kernel(problem.X)
    cache = BlockCache(problem.gram(), row, entries=len(row) ** 2)
    for share in 0.1, 0.5, 0.9, 0.85, 0.4, 0.45, 1, 0.95, 0.05:
        wanted = np.flatnonzero(rng.random(len(row)) < share)
        cache.hold(wanted)
        assert set(wanted) <= set(cache.members)
        assert len(set(cache.members)) == len(cache.members)
        rows = row[cache.members]
        np.testing.assert_allclose(cache.K, K[np.ix_(rows, rows)], atol=1e-13)
        cache.spare[:] = np.nan
