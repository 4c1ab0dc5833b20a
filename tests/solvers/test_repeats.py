"""Large problems are solved with their repeated rows merged, which must change nothing."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from svmref import RBF, Classification, Linear, certify, solve
from svmref.solvers.large.repeats import MIN_ROWS
from tests.samples import TASKS, sample


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("kernel", [Linear(), RBF(0.5)], ids=repr)
@pytest.mark.parametrize("store", [np.array, csr_array])
def test_repeats_give_the_answer_of_their_summed_weights(task, kernel, store):
    rng, few = np.random.default_rng(0), sample(task, n=60, kernel=kernel)
    # The second half has the first half's features, but other targets.
    few = replace(few, X=np.tile(few.X[:30], (2, 1)), **{"nu": 0.8} if "nu-c" in task else {})
    rows = rng.integers(60, size=MIN_ROWS)
    weights = rng.choice([0, 0.001, 0.03], size=MIN_ROWS)
    targets = {"y": few.y[rows]} if hasattr(few, "y") else {}
    many = replace(few, X=store(few.X[rows]), sample_weight=weights, **targets)
    found, wanted = solve(many), solve(replace(few, sample_weight=np.bincount(rows, weights)))
    np.testing.assert_allclose(
        found.decision_function(few.X), wanted.decision_function(few.X), atol=1e-9
    )
    assert not found.coef[weights == 0].any()
    assert found.certificate.precision == "float64"
    assert certify(many, found.coef, found.bias).kkt_violation < 1e-9


def test_copies_share_a_hard_margin_equally():
    X, y = np.tile([[0.0], [2.0], [5.0]], (MIN_ROWS, 1)), np.tile([-1, 1, 1], MIN_ROWS)
    solution = solve(Classification(X, y, C=np.inf))
    np.testing.assert_allclose(solution.coef * MIN_ROWS, np.tile([-0.5, 0.5, 0], MIN_ROWS))
