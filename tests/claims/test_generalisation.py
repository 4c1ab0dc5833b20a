"""The length of w, and not the dimension, decides how well a machine generalises."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np
from hypothesis import strategies as st
from numpy.linalg import norm

from docs.figures import example
from docs.figures.models import feature_distances, left_out_margin, mean_over_signs, weight_norm
from svmref import RBF, Classification, polynomial_features, solve
from svmref.learning import perceptron
from tests.claims.harness import claim, control, pinned
from tests.claims.strategies import (
    classifications,
    gammas,
    labels,
    linear,
    points,
    polynomials,
    psd_kernels,
    rbfs,
    vectors,
)
from tests.claims.tolerances import TOL, close, rounding


@claim(problem=classifications(polynomials | rbfs, X=points()))
def test_norm_is_smoothness(problem, length=weight_norm):
    model, kernel, X = solve(problem), problem.kernel, problem.X
    f, apart = model.decision_function(X), feature_distances(kernel(X))
    # Each length is the root of a rounded sum.
    error = math.sqrt(rounding(kernel(X))) * (1 + abs(model.coef).sum())
    steepest = (length(model) + error) * (apart + error)
    assert np.all(abs(f[:, None] - f) <= steepest)
    if isinstance(kernel, RBF):
        plain = norm(X[:, None] - X, axis=2)
        assert np.all(apart <= math.sqrt(2 * kernel.gamma) * plain + error)
    else:
        Phi = polynomial_features(X, kernel)
        assert close(length(model), norm(model.coef @ Phi), error)
        assert close(apart, norm(Phi[:, None] - Phi, axis=2), error)


@control(test_norm_is_smoothness)
def test_norm_is_smoothness_control():
    """Take ‖c‖ for ‖w‖."""
    problem = Classification([[0], [0.1], [3], [3.1]], [1, 1, -1, -1], kernel=RBF(1), C=0.5)
    return pinned(problem=problem).but(length=lambda model: norm(model.coef))


def projected(Phi, w):
    """The Σ cᵢφ(xᵢ) that is nearest to w."""
    c = np.linalg.lstsq(Phi.T, w)[0]
    return c @ Phi


@claim(Phi=points(st.integers(1, 4), 6).map(np.round), w=vectors(6))
def test_representer(Phi, w, length=norm):
    inside = projected(Phi, w)
    # Φ has small whole entries, so its condition number is below 10⁶.
    error = 1e6 * rounding(w)
    assert close(Phi @ inside, Phi @ w, error)
    assert length(inside) <= length(w) + error
    assert close(w @ w - inside @ inside, norm(w - inside) ** 2, error)


@control(test_representer)
def test_representer_control():
    """Measure w by Σ|wⱼ|: the projection of (0, 1) on (1, 2) has length 1.2."""
    case = pinned(Phi=np.array([[1, 2]]), w=np.array([0, 1]))
    return case.but(length=lambda w: abs(w).sum())


@st.composite
def through_origin(draw):
    """Points in up to 12 dimensions, at any scale, whose first feature has the sign of y."""
    X = draw(points(st.integers(2, 12), st.integers(1, 12)))
    y = draw(labels(len(X)))
    X[:, 0] = y * (abs(X[:, 0]) + 1)
    return X * 2.0 ** draw(st.integers(-6, 6)), y


def best_margin(X, y):
    """With each point's mirror image added, the best hyperplane is through the origin."""
    mirrored = Classification(np.vstack([X, -X]), np.append(y, -y), C=math.inf)
    return 1 / norm(solve(mirrored).w)


@claim(data=through_origin())
def test_perceptron_bound(data, radius=lambda X: norm(X, axis=1).max()):
    X, y = data
    bound = (radius(X) / best_margin(X, y)) ** 2 * (1 + TOL)
    path = list(islice(perceptron(X, y), int(bound) + 1))
    assert 1 <= len(path) <= bound
    assert all(y * (X @ path[-1]) > 0)


@control(test_perceptron_bound)
def test_perceptron_bound_control():
    """Leave out R, on data that are scaled up."""
    return pinned(data=(2 * np.eye(6), np.resize([1, -1], 6))).but(radius=lambda X: 1)


def two_of_each(problem):
    """The problem relabelled so that both classes survive the loss of any one point."""
    return replace(problem, y=[1, 1, -1, -1, *problem.signs[4:]])


@claim(problem=classifications(X=points(st.integers(4, 9))).map(two_of_each))
def test_loo_support(problem, suspects=lambda problem, model: model.support):
    model = solve(problem)
    m = problem.signs * model.decision_function(problem.X)
    left_out = np.array([left_out_margin(problem, i) for i in range(problem.n)])
    # With w = 0, a point that is no support vector may tie.
    errors = np.flatnonzero(left_out <= (0 if weight_norm(model) > 0.01 else -TOL))
    assert set(errors) <= set(suspects(problem, model))
    # A point with α = 0 loses at most 1 of its functional margin.
    assert close(left_out[model.coef == 0], m[model.coef == 0], 1 + TOL)


@control(test_loo_support)
def test_loo_support_control():
    """Suspect only the training errors. The example has none."""

    def training_errors(problem, model):
        return np.flatnonzero(model.predict(problem.X) != problem.y)

    return pinned(problem=example.problem(10)).but(suspects=training_errors)


@st.composite
def hard_margins(draw):
    """Distinct points under RBF, or classes that are moved apart under the linear kernel."""
    X = draw(points(st.integers(4, 7), st.integers(2, 3), distinct=True)).round()
    X, y = X + np.arange(len(X))[:, None] / 8, np.resize([1, -1], len(X))
    kernel = draw(linear | st.builds(RBF, gammas))
    if kernel.linear:
        X[:, 0] = y * (abs(X[:, 0]) + 0.5) + 3
    return Classification(X, y, kernel=kernel, C=math.inf)


@claim(problem=hard_margins())
def test_radius_margin(problem, diameter=lambda K: feature_distances(K).max()):
    model = solve(problem)
    alpha, diam = abs(model.coef), diameter(problem.kernel(problem.X))
    left_out = np.array([left_out_margin(problem, i) for i in range(problem.n)])
    assert all(1 - left_out <= alpha * diam**2 * (1 + TOL) + TOL)
    assert sum(left_out <= 0) <= (diam * weight_norm(model)) ** 2
    # The width 2/‖w‖ is at most the diameter.
    assert diam * weight_norm(model) >= 2 - TOL
    if problem.kernel.linear:
        assert close(diam, norm(problem.X[:, None] - problem.X, axis=2).max(), TOL)


@control(test_radius_margin)
def test_radius_margin_control():
    """Leave out the diameter, on the example scaled by 10."""
    problem = replace(example.problem(), X=10 * np.array(example.X))
    return pinned(problem=problem).but(diameter=lambda K: 1)


@claim(X=points(st.integers(1, 10)), kernel=psd_kernels)
def test_rademacher(X, kernel, size=np.trace):
    K = kernel(X)
    mean, error = mean_over_signs(K), math.sqrt(rounding(K))
    assert mean <= math.sqrt(size(K)) + error
    assert mean >= math.sqrt(size(K) / 2) - error


@control(test_rademacher)
def test_rademacher_control():
    """Take the largest diagonal entry for the trace."""
    return pinned(X=np.array(example.X), kernel=RBF(1)).but(size=lambda K: K.diagonal().max())
