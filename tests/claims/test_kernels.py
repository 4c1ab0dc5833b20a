"""Feature maps and the kernel trick."""

import math
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from svmref import RBF, Classification, Linear, Polynomial, polynomial_features, solve
from tests.claims.harness import claim, control, pinned
from tests.claims.machines import is_optimal, separates
from tests.claims.strategies import (
    any_polynomials,
    classifications,
    labels,
    lists,
    points,
    polynomials,
    rotations,
)
from tests.claims.tolerances import ROUNDING, close, f_error, rounding, value_error, w_error

XOR = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]])
XOR_LABELS = np.array([1, 1, -1, -1])
ROOT2 = math.sqrt(2)


def squares(X):
    """φ(x) = (x₁², x₂²)."""
    return X**2


@claim(X=points(d=2), semi_axes=lists(st.sampled_from([1, 0.5, 2, 4]), 2))
def test_ellipse(X, semi_axes, centre=(0, 0)):
    X = np.vstack([X, centre, (9, 9)])  # One inside and one outside, at least.
    outside = (((X - centre) / semi_axes) ** 2).sum(axis=1) > 1
    assert separates(squares(X), np.where(outside, 1, -1), Linear())
    w, b = 1 / semi_axes**2, -1
    assert all((squares(X) @ w + b > 0) == outside)


@control(test_ellipse)
def test_ellipse_control():
    """Move the ellipse off the origin: (2, 0) is inside it and (−2, 0) is not."""
    case = pinned(X=np.array([[2, 0], [-2, 0]]), semi_axes=np.array([1, 1]))
    return case.but(centre=(2, 0))


@st.composite
def simplices(draw):
    """Labelled points, each of which leaves the affine hull of those before it along a new axis."""
    d = draw(st.integers(1, 6))
    n = draw(st.integers(2, d + 1))
    X = np.tril(draw(points(n, d)), -2) + np.eye(n, d, -1)
    return X @ draw(rotations(d)) + draw(points(1, d)), draw(labels(n))


def through_labels(X, y):
    """The (w, b) that solves w·xᵢ + b = yᵢ for each i, or comes nearest."""
    *w, b = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), y)[0]
    return np.array(w), b


@claim(simplex=simplices())
def test_high_dimension(simplex):
    X, y = simplex
    assert separates(X, y, Linear())
    w, b = through_labels(X, y)
    assert close(X @ w + b, y, len(X) * rounding(X * w, b))


@control(test_high_dimension)
def test_high_dimension_control():
    """XOR: four points are independent with the feature x₁x₂, but not in the plane."""
    lifted = np.column_stack([XOR, XOR.prod(axis=1)])
    return pinned(simplex=(lifted, XOR_LABELS)).but(simplex=(XOR, XOR_LABELS))


def six_features(X, root2=ROOT2):
    """φ(x) = (1, √2x₁, √2x₂, x₁², √2x₁x₂, x₂²) for each row x."""
    x1, x2 = X.T
    return np.array([x1**0, root2 * x1, root2 * x2, x1**2, root2 * x1 * x2, x2**2]).T


def gives(phi, K):
    """Whether the rows of phi have the inner products K."""
    return close(phi @ phi.T, K, ROUNDING * np.abs(K).max())


@claim(X=points(d=2), Z=points(), kernel=any_polynomials)
def test_polynomial_map(X, Z, kernel, by_hand=six_features, features=polynomial_features):
    phi = by_hand(X)
    assert gives(phi, (1 + X @ X.T) ** 2)
    assert gives(phi[:, 3:], (X @ X.T) ** 2)

    phi = features(Z, kernel)
    d, q, gamma, kappa = Z.shape[1], kernel.degree, kernel.gamma, kernel.coef0
    assert gives(phi, (gamma * Z @ Z.T + kappa) ** q)
    assert gives(phi, kernel(Z))
    assert phi.shape[1] == math.comb(d + q if kappa > 0 else d + q - 1, q)


QUADRATIC = pinned(X=XOR, Z=XOR, kernel=Polynomial(2))


@control(test_polynomial_map)
def test_polynomial_map_control():
    """Drop the √2 from the six features."""
    return QUADRATIC.but(by_hand=lambda X: six_features(X, root2=1))


@control(test_polynomial_map)
def test_polynomial_map_order_control():
    """Take the wrong three features for (x·z)²."""
    return QUADRATIC.but(by_hand=lambda X: six_features(X)[:, ::-1])


@control(test_polynomial_map)
def test_polynomial_map_weights_control():
    """Drop the √2 from the features that `polynomial_features` gives."""
    weights = six_features(np.ones((1, 2)))
    return QUADRATIC.but(features=lambda Z, k: polynomial_features(Z, k) / weights)


@control(test_polynomial_map)
def test_polynomial_map_kernel_control():
    """A kernel that leaves out its constant κ."""

    class Homogeneous(Polynomial):
        def of_inner_product(self, s):
            return (self.gamma * s) ** self.degree

    return QUADRATIC.but(kernel=Homogeneous(2))


@control(test_polynomial_map)
def test_polynomial_map_count_control():
    """List each feature twice, divided by √2: the same kernel, but not the stated count."""
    return QUADRATIC.but(features=lambda Z, k: np.tile(polynomial_features(Z, k), 2) / ROOT2)


@claim(problem=classifications(polynomials, d=2), Z=points(d=2))
def test_kernel_trick(problem, Z, phi=polynomial_features):
    k = problem.kernel
    lifted = replace(problem, X=phi(problem.X, k), kernel=Linear())
    assert gives(lifted.X, k(problem.X))
    implicit, explicit = solve(problem), solve(lifted)

    g = implicit.decision_function(Z) - implicit.bias
    error = 2 * w_error(problem, implicit) * (1 + np.sqrt(k(Z).diagonal()))
    assert close(g, phi(Z, k) @ explicit.w, error)
    values = implicit.certificate.primal, explicit.certificate.primal
    assert close(*values, 2 * value_error(problem, implicit))
    assert is_optimal(lifted, implicit)


@control(test_kernel_trick)
def test_kernel_trick_control():
    """Use a wrong φ: the right monomials without their √2."""
    problem = Classification([[0, 0], [1, 1]], [-1, 1], kernel=Polynomial(2))
    case = pinned(problem=problem, Z=XOR)
    return case.but(phi=lambda X, _: six_features(X, root2=1))


@claim(X=points(d=2), Q=rotations(7).map(lambda Q: Q[:, :6]))
def test_map_not_unique(X, Q):
    kernel = Polynomial(degree=2)
    phi = polynomial_features(X, kernel)
    assert gives(phi, kernel(X))
    assert gives(phi @ Q.T, kernel(X))


@control(test_map_not_unique)
def test_map_not_unique_control():
    """Change the basis by a shear, which is invertible but not orthogonal."""
    return pinned(X=XOR, Q=np.eye(6)).but(Q=np.eye(6) + np.eye(6, k=1))


def heavier_half(solution):
    order = np.argsort(np.abs(solution.coef))
    return order[len(order) // 2 :]


@claim(problem=classifications(d=2), Z=points(d=2))
def test_sparse_decision(problem, Z, keep=lambda solution: solution.support):
    solution = solve(problem)
    kept, c, K = keep(solution), solution.coef, problem.kernel(Z, problem.X)
    error = f_error(problem, solution) + rounding(problem.kernel(Z).max() * c)
    assert close(K[:, kept] @ c[kept], K @ c, error)
    assert close(solution.decision_function(Z), K @ c + solution.bias, error)
    assert len(solution.support_vectors) == len(kept)

    margins = problem.signs * solution.decision_function(problem.X)
    assert set(np.flatnonzero(margins < 1 - error)) <= set(kept)


@control(test_sparse_decision)
def test_sparse_decision_noisy_control():
    """Labels that are mere noise need all eight points; keep the heavier half."""
    X = np.column_stack([np.arange(8) / 2, np.zeros(8)])
    problem = Classification(X, [1, -1, -1, 1, 1, -1, -1, 1])
    return pinned(problem=problem, Z=X).but(keep=heavier_half)


@control(test_sparse_decision)
def test_sparse_decision_narrow_control():
    """A narrow kernel needs every point even of clean data; keep the heavier half."""
    X = np.column_stack([np.arange(8) / 2, np.zeros(8)])
    problem = Classification(X, X[:, 0] > 1.8, kernel=RBF(gamma=20))
    return pinned(problem=problem, Z=X).but(keep=heavier_half)
