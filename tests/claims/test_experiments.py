"""What the experiments show holds beyond the draws that the book pictures."""

import dataclasses
import math

import numpy as np
from hypothesis import strategies as st

from docs.figures.datasets import circles, clouds, spirals, wave
from docs.figures.models import accuracy, classifier, compress, squares, standardised
from svmref import RBF, Linear, Polynomial, Regression, solve
from tests.claims.harness import claim, control, pinned

# `solve` promises decision values to 1e-6. Comparing two of its answers allows twice that.
SOLVED = 2e-6

seeds = st.integers(0, 2**32 - 1)
prices = st.sampled_from([0.01, 0.1, 1, 10, 100])
# About 98% of draws keep each ring on its own side of the circle midway between them.
rings = seeds.map(circles).filter(lambda d: all(d[1] * (np.linalg.norm(d[0], axis=1) - 1.3) > 0))


@claim(data=rings)
def test_circles(data, gamma=1):
    line, curve = classifier(data, Linear()), classifier(data, RBF(gamma))
    assert accuracy(line, data) < accuracy(curve, data) == 1
    assert len(curve.support) < len(line.support)


@control(test_circles)
def test_circles_control():
    """A kernel far wider than the data is nearly linear."""
    return pinned(data=circles(0)).but(gamma=0.001)


@claim(data=rings)
def test_gamma_sweep(data, rbf=RBF):
    wide, narrow = classifier(data, rbf(0.5)), classifier(data, rbf(20))
    assert len(narrow.support) > 2 * len(wide.support)
    assert accuracy(wide, data) == accuracy(narrow, data) == 1


@control(test_gamma_sweep)
def test_gamma_sweep_control():
    """Take γ for the width σ."""
    return pinned(data=circles(0)).but(rbf=lambda gamma: RBF(sigma=gamma))


@claim(
    steps=st.sampled_from([6, 8, 10, 12]),
    phase=st.floats(0, 2 * math.pi),
    degree=st.integers(1, 4),
    C=prices,
    gamma=st.floats(0.5, 20),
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


@claim(seed=seeds, outlier=st.tuples(st.floats(-6, 6), st.floats(-6, 6)), C=prices)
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


@claim(seed=seeds, C=prices, epsilon=st.floats(0, 1), more=st.floats(0.01, 1))
def test_epsilon_sweep(seed, C, epsilon, more, size=lambda c: np.abs(c).sum()):
    narrow, wide = (
        solve(Regression(*wave(seed), kernel=RBF(0.5), C=C, epsilon=e))
        for e in (epsilon, epsilon + more)
    )
    gaps = narrow.certificate.gap + wide.certificate.gap
    assert size(wide.coef) <= size(narrow.coef) + gaps / more + SOLVED


@control(test_epsilon_sweep)
def test_epsilon_sweep_control():
    """The number of support vectors can rise as the tube widens."""
    return pinned(seed=2, C=10, epsilon=0.5, more=0.05).but(size=np.count_nonzero)


@claim(seed=seeds)
def test_linear_baseline(seed, task=lambda seed, n: clouds(seed, n, d=40)):
    train, test = task(seed, 40), task(seed + 1, 1000)
    linear = accuracy(classifier(train, Linear(), C=0.01), test)
    for gamma in (0.1 / 40, 1 / 40, 1):
        assert accuracy(classifier(train, RBF(gamma), C=1), test) <= linear + 0.05


@control(test_linear_baseline)
def test_linear_baseline_control():
    """On the circles, the baseline loses."""
    return pinned(seed=0).but(task=circles)


@claim(seed=seeds)
def test_explicit_features(seed, features=squares):
    train, test = circles(seed, n=400, noise=2), circles(seed + 1, n=1000, noise=2)
    linear = classifier(features(train), Linear(), C=1)
    rbf = classifier(train, RBF(0.5), C=1)
    assert accuracy(linear, features(test)) >= accuracy(rbf, test) - 0.03


@control(test_explicit_features)
def test_explicit_features_control():
    """Leave out the squares."""
    return pinned(seed=0).but(features=lambda data: data)


@claim(data=rings, units=st.tuples(st.floats(1e-3, 1e3), st.floats(1e-3, 1e3)))
def test_standardise(data, units, prepare=standardised):
    def decisions(data):
        X, y = prepare(data, data)
        return classifier((X, y), RBF(1)).decision_function(X)

    X, y = data
    assert np.abs(decisions((X * units, y)) - decisions(data)).max() <= SOLVED


@control(test_standardise)
def test_standardise_control():
    """Use the features as they come."""
    return pinned(data=circles(0), units=(1000, 1)).but(prepare=lambda data, train: data)


@claim(seed=seeds, gamma=st.floats(0.1, 10), m=st.integers(1, 30))
def test_compression(seed, gamma, m, compress=compress):
    model = classifier(circles(seed, noise=2.5), RBF(gamma))
    small = compress(model, m)
    Z, _ = circles(seed + 1, n=200, noise=4)
    error = np.abs(small.decision_function(Z) - model.decision_function(Z))
    # δ² is a sum of terms as large as (Σ|c|)², each rounded, and δ is its square root.
    rounding = math.sqrt(np.finfo(float).eps) * np.abs(model.coef).sum()
    assert len(small.landmarks) <= m
    assert error.max() <= small.error + rounding


@control(test_compression)
def test_compression_control():
    """Drop the other support vectors without solving for new coefficients."""

    def truncate(model, m):
        small = compress(model, m)
        kept = model.kernel(small.landmarks, model.support_vectors).argmax(axis=1)
        return dataclasses.replace(small, beta=model.coef[model.support][kept])

    return pinned(seed=0, gamma=0.1, m=8).but(compress=truncate)
