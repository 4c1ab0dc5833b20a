"""Platt's sigmoid and pairwise coupling."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from svmref import InvalidInput
from svmref.probability import Platt, couple, fit_platt, smoothed_targets


def scores(seed, n=60):
    rng = np.random.default_rng(seed)
    y = np.resize([1, -1, -1], n)
    return y + rng.normal(size=n), y


@pytest.mark.parametrize("seed", range(3))
def test_the_fit_is_logistic_regression_on_smoothed_targets(seed):
    f, y = scores(seed)
    t = smoothed_targets(y > 0)
    peer = LogisticRegression(C=1e12, tol=1e-12)
    peer.fit(np.tile(f, 2)[:, None], np.repeat([1, 0], len(f)), np.append(t, 1 - t))
    assert np.allclose(fit_platt(f, y)(f), peer.predict_proba(f[:, None])[:, 1], atol=1e-6)


@pytest.mark.parametrize(("scale", "shift"), [(1e-200, 0), (1e200, 0), (1, 1e6), (-1, 0)])
def test_the_probabilities_do_not_depend_on_the_units_of_f(scale, shift):
    f, y = scores(0)
    moved = scale * f + shift
    assert np.allclose(fit_platt(moved, y)(moved), fit_platt(f, y)(f), atol=1e-8)


def test_separated_scores_get_their_targets_and_text_labels_work():
    f = [-1, -1, 1, 1, 1]
    assert np.allclose(fit_platt(f, list("aabbb"))([-1, 1]), [1 / 4, 4 / 5])


def test_a_constant_score_gives_the_mean_target():
    assert np.isclose(fit_platt([3, 3, 3], [0, 1, 1])(3), (1 / 3 + 2 * 3 / 4) / 3)


def test_the_sigmoid_does_not_overflow():
    with np.errstate(over="raise"):
        assert Platt(-1, 0)([-1e4, 0, 1e4]).tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(
    ("f", "y", "message"),
    [
        ([1, 2], [1, 1], "one class"),
        ([1, 2, 3], [0, 1, 2], "two classes"),
        ([1, 2, 3], [0, 1], "2 labels"),
        ([], [], "0 labels"),
        ([1, np.nan], [0, 1], "NaN"),
    ],
)
def test_bad_input_is_refused(f, y, message):
    with pytest.raises(InvalidInput, match=message):
        fit_platt(f, y)


@pytest.mark.parametrize("k", [2, 3, 7])
def test_coupling_recovers_probabilities_from_their_own_ratios(k):
    p = np.random.default_rng(k).dirichlet(np.full(k, 2), size=50)
    first, second = np.triu_indices(k, 1)
    assert np.allclose(couple(p[:, first] / (p[:, first] + p[:, second])), p, atol=0.005)


def test_coupling_takes_certain_pairs_and_no_points_but_not_a_wrong_count_of_pairs():
    assert np.allclose(couple([[1, 1, 0.5]]), [[1, 0, 0]], atol=0.005)
    assert couple(np.empty((0, 3))).shape == (0, 3)
    with pytest.raises(InvalidInput, match="2 columns"):
        couple([[0.5, 0.5]])
