"""What the experiments show holds beyond the draws that the book pictures.

A theorem is tested on any seed. An observation is tested on a fixed list of them, every one of
which passes, so that it cannot fail by chance.
"""

import dataclasses
import math

import numpy as np
from hypothesis import strategies as st

from docs.figures.datasets import breast_cancer, circles, clouds, shells, spirals, wave
from docs.figures.models import (
    accuracy,
    classifier,
    compress,
    fold_scores,
    split,
    squares,
    standardised,
    weight_norm,
)
from svmref import RBF, Linear, Polynomial, Regression, solve
from tests.claims.harness import claim, control, pinned
from tests.claims.strategies import penalties, seeds
from tests.claims.tolerances import TOL, close

# `solve` promises decision values to TOL. Comparing two of its answers allows twice that.
SOLVED = 2 * TOL

observed = st.integers(0, 99)


def rings(seed):
    """The draw, whose radii must be as the chapter describes them."""
    X, y = circles(seed)
    radius = np.linalg.norm(X, axis=1)
    assert close([radius[y < 0].mean(), radius[y > 0].mean()], [0.6, 2], 0.15)
    assert close([radius[y < 0].std(), radius[y > 0].std()], [0.16, 0.22], 0.1)
    return X, y


@claim(seed=observed)
def test_circles(seed, gamma=1):
    data = rings(seed)
    line, curve = classifier(data, Linear()), classifier(data, RBF(gamma))
    assert accuracy(line, data) < accuracy(curve, data) == 1
    assert len(curve.support) < len(line.support)


@control(test_circles)
def test_circles_control():
    """A kernel far wider than the data is nearly linear."""
    return pinned(seed=0).but(gamma=0.001)


@claim(seed=observed)
def test_gamma_sweep(seed, rbf=RBF):
    data = rings(seed)
    wide, narrow = classifier(data, rbf(0.5)), classifier(data, rbf(20))
    assert len(narrow.support) > 2 * len(wide.support)
    assert accuracy(wide, data) == accuracy(narrow, data) == 1


@control(test_gamma_sweep)
def test_gamma_sweep_control():
    """Take γ for the width σ."""
    return pinned(seed=0).but(rbf=lambda gamma: RBF(sigma=gamma))


@claim(
    steps=st.sampled_from([6, 8, 10, 12]),
    phase=st.floats(0, 2 * math.pi),
    degree=st.integers(1, 4),
    C=penalties,
    gamma=st.sampled_from([0.5, 1, 2, 5, 10, 20]),
)
def test_spirals(steps, phase, degree, C, gamma):
    data = spirals(steps, phase)
    polynomial = Polynomial(degree=degree, gamma=0.3, coef0=1)
    assert accuracy(classifier(data, polynomial, C), data) < 1
    assert accuracy(classifier(data, RBF(gamma), C=10), data) == 1


@control(test_spirals)
def test_spirals_control():
    """Degree 5 is enough."""
    return pinned(steps=8, phase=0, degree=4, C=10, gamma=0.5).but(degree=5)


@claim(seed=seeds, outlier=st.tuples(st.floats(-6, 6), st.floats(-6, 6)), C=penalties)
def test_c_sweep(seed, outlier, C, refit=classifier):
    X, y = clouds(seed, n=30, d=2, apart=7)
    clean = classifier((X, y), Linear(), C)
    moved = refit((np.vstack([X, outlier]), np.append(y, -1)), Linear(), C)
    hinge = max(0, 1 + clean.decision_function([outlier])[0])
    allowed = C * hinge + 2 * (clean.certificate.gap + moved.certificate.gap)
    assert np.linalg.norm(moved.w - clean.w) <= math.sqrt(allowed) + SOLVED


@control(test_c_sweep)
def test_c_sweep_control():
    """Refit with the hard margin."""
    case = pinned(seed=0, outlier=(1.6, 0.2), C=0.1)
    return case.but(refit=lambda data, kernel, C: classifier(data, kernel, math.inf))


@claim(seed=seeds, C=penalties, epsilon=st.floats(0, 1), more=st.floats(0.01, 1))
def test_epsilon_sweep(seed, C, epsilon, more, size=lambda c: np.abs(c).sum()):
    narrow, wide = (
        solve(Regression(*wave(seed), kernel=RBF(0.5), C=C, epsilon=e))
        for e in (epsilon, epsilon + more)
    )
    gaps = narrow.certificate.gap + wide.certificate.gap
    assert size(wide.coef) <= size(narrow.coef) + gaps / more + SOLVED
    # The dual that was solved is Q − εs.
    (X, y), c = wave(seed), narrow.coef
    Q = y @ c - c @ RBF(0.5)(X) @ c / 2
    assert close(narrow.certificate.dual, Q - epsilon * np.abs(c).sum(), SOLVED)


@control(test_epsilon_sweep)
def test_epsilon_sweep_control():
    """The number of support vectors can rise as the tube widens."""
    return pinned(seed=2, C=10, epsilon=0.5, more=0.05).but(size=np.count_nonzero)


@claim(seed=observed)
def test_linear_baseline(seed, task=clouds):
    train, test = task(seed, 40, d=40), task(seed + 1, 1000, d=40)
    linear = accuracy(classifier(train, Linear(), C=0.01), test)
    for gamma in (0.1 / 40, 1 / 40, 1):
        assert accuracy(classifier(train, RBF(gamma), C=1), test) <= linear + 0.05
    assert 0.9 < linear < 0.99  # The best possible is 0.977.


@control(test_linear_baseline)
def test_linear_baseline_control():
    """On clouds with one centre and two widths, the linear machine fails."""
    return pinned(seed=0).but(task=shells)


@claim(seed=observed)
def test_explicit_features(seed, features=squares):
    train, test = circles(seed, n=400, noise=2), circles(seed + 1, n=1000, noise=2)
    linear = classifier(features(train), Linear(), C=1)
    rbf = classifier(train, RBF(0.5), C=1)
    assert accuracy(linear, features(test)) >= accuracy(rbf, test) - 0.03


@control(test_explicit_features)
def test_explicit_features_control():
    """Leave out the squares."""
    return pinned(seed=0).but(features=lambda data: data)


@claim(data=seeds.map(circles), units=st.tuples(st.floats(1e-3, 1e3), st.floats(1e-3, 1e3)))
def test_standardise(data, units, prepare=standardised):
    def decisions(data):
        X, y = prepare(data, data)
        return classifier((X, y), RBF(1)).decision_function(X)

    X, y = data
    assert np.abs(decisions((X * units, y)) - decisions(data)).max() <= SOLVED
    Z, _ = prepare(data, data)
    assert close([Z.mean(axis=0), Z.std(axis=0)], [[0], [1]], TOL)


@control(test_standardise)
def test_standardise_control():
    """Use the features as they come."""
    return pinned(data=circles(0), units=(1000, 1)).but(prepare=lambda data, train: data)


@claim(seed=seeds, gamma=st.floats(0.1, 10), N=st.integers(1, 30))
def test_compression(seed, gamma, N, compress=compress):
    model = classifier(circles(seed, noise=2.5), RBF(gamma))
    small = compress(model, N)
    Z, _ = circles(seed + 1, n=200, noise=4)
    error = np.abs(small.decision_function(Z) - model.decision_function(Z))
    # δ² is a sum of terms as large as (Σ|c|)², each rounded, and δ is its square root.
    rounding = math.sqrt(np.finfo(float).eps) * np.abs(model.coef).sum()
    assert len(small.landmarks) <= N
    assert error.max() <= small.error + rounding
    # What is lost is orthogonal to the landmarks, and to what is kept.
    at = small.landmarks
    assert close(small.decision_function(at), model.decision_function(at), rounding)
    lost = weight_norm(model) ** 2 - small.a @ model.kernel(at) @ small.a
    assert close(small.error**2, lost, rounding * np.abs(small.a).sum())


@control(test_compression)
def test_compression_control():
    """Drop the other support vectors without solving for new coefficients."""

    def truncate(model, N):
        small = compress(model, N)
        kept = model.kernel(small.landmarks, model.support_vectors).argmax(axis=1)
        return dataclasses.replace(small, a=model.coef[model.support][kept])

    return pinned(seed=0, gamma=0.1, N=8).but(compress=truncate)


@claim(seed=st.integers(0, 9))
def test_real_data(seed, scores=fold_scores):
    rows = np.random.default_rng(seed).permutation(569)
    train, test = split(breast_cancer(), rows >= 400)
    assert (len(train[1]), len(test[1])) == (400, 169)
    assert max(scores(train, test, RBF(0.001), C=0.01)) < 0.75
    seen, unseen = scores(train, test, RBF(1), C=10)
    assert (seen, unseen < 0.75) == (1, True)
    assert min(scores(train, test, RBF(0.01), C=10)) > 0.93


@control(test_real_data)
def test_real_data_control():
    """Do not standardise."""

    def unscaled(train, test, kernel, C):
        model = classifier(train, kernel, C)
        return accuracy(model, train), accuracy(model, test)

    return pinned(seed=0).but(scores=unscaled)


@claim(seed=seeds)
def test_selection_bias(seed, scores=fold_scores):
    rng = np.random.default_rng(seed)
    train = rng.normal(size=(12, 2)), np.resize([1, -1], 12)
    Z, coins = rng.normal(size=(5, 2)), rng.choice([1, -1], 5)
    heads, tails = (
        np.array([scores(train, (Z, y), RBF(gamma), 10)[1] for gamma in (0.1, 1, 10)])
        for y in (coins, -coins)
    )
    assert close((heads + tails) / 2, 0.5, TOL)
    best = (heads.max() + tails.max()) / 2
    assert (best > 0.5 + TOL) == (heads.min() < heads.max())


@control(test_selection_bias)
def test_selection_bias_control():
    """Let the held-out rows into the training set."""

    def leaky(train, test, kernel, C):
        both = np.vstack([train[0], test[0]]), np.append(train[1], test[1])
        return fold_scores(both, test, kernel, C)

    return pinned(seed=0).but(scores=leaky)
