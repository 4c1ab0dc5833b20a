"""What rounding does to a solver. The judge here is Python's own exact `Fraction`."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from svmref import (
    RBF,
    Classification,
    Linear,
    Polynomial,
    Precomputed,
    Regression,
    certify,
    solve,
)
from svmref.kernels import squared_distances
from svmref.solvers.trace import trace
from tests.claims.harness import claim, control, pinned
from tests.claims.strategies import (
    classifications,
    dual_points,
    labels,
    linear,
    lists,
    numbers,
    penalties,
    points,
    polynomials,
    rbfs,
    regressions,
)
from tests.claims.tolerances import EPS, TOL, close, f_error, w_error

THREE = Classification([[-1], [0], [1]], [1, -1, 1])
TENTHS = Classification([[0.1], [0.2], [0.7]], [1, -1, 1], C=1e12)

exact = np.frompyfunc(lambda x: Fraction(*map(int, x.as_integer_ratio())), 1, 1)

offsets = st.integers(0, 9).map(lambda k: 10.0**k)
untidy_points = points().map(lambda X: X / 0.7)  # No longer short binary fractions.


def product_size(X, c, g):
    """Σⱼ |cⱼ| |xᵢ|·|xⱼ| for each i: the size of the terms that add up to gᵢ."""
    return np.abs(X) @ np.abs(X).T @ np.abs(c)


@st.composite
def sums(draw):
    X = draw(untidy_points)
    return X, draw(lists(st.floats(0.001, 1e12), len(X))) * draw(labels(len(X)))


@claim(terms=sums())
def test_rounding_floor(terms, size=product_size):
    X, c = terms
    g = Classification(X, c > 0).gram().matvec(c)
    error = np.abs(exact(g) - exact(X) @ exact(X).T @ exact(c))
    assert np.all(error <= sum(X.shape) * EPS * size(X, c, g))


@control(test_rounding_floor)
def test_rounding_floor_control():
    """Measure the error against the result, in place of the terms that made it."""
    case = pinned(terms=(TENTHS.X, 1e12 * np.array([5 / 6, -1, 1 / 6])))
    return case.but(size=lambda X, c, g: np.abs(g))


@claim(X=untidy_points, offset=offsets)
def test_direct_distance(X, offset, distances=squared_distances):
    X = X + offset
    truth = ((exact(X)[:, None] - exact(X)) ** 2).sum(axis=2)
    error = np.abs(exact(distances(X, X)) - truth)
    assert np.all(error <= (X.shape[1] + 2) * EPS * truth)


@control(test_direct_distance)
def test_direct_distance_control():
    """Expand the square into ‖x‖² + ‖z‖² − 2x·z."""

    def expanded(X, Z):
        return (X * X).sum(axis=1)[:, None] + (Z * Z).sum(axis=1) - 2 * X @ Z.T

    return pinned(X=THREE.X, offset=1e9).but(distances=expanded)


def fitted(problem):
    """f at the training points."""
    return solve(problem).decision_function(problem.X)


@claim(problem=classifications(linear | rbfs), offset=offsets)
def test_far_from_origin(problem, offset, fitted=fitted):
    near = solve(problem)
    far = fitted(replace(problem, X=problem.X + offset))
    length = np.sqrt(problem.kernel(problem.X).max())
    error = 2 * TOL + 4 * length * w_error(problem, near)
    assert close(far, near.decision_function(problem.X), error)


@control(test_far_from_origin)
def test_far_from_origin_control():
    """Form the Gram matrix in float64 first. Even a perfect solver is then too late."""

    def from_matrix(problem):
        return fitted(replace(problem, X=problem.X @ problem.X.T, kernel=Precomputed()))

    case = pinned(problem=Classification([[0], [2]], [-1, 1]), offset=1e9)
    return case.but(fitted=from_matrix)


@claim(problem=classifications(rbfs))
def test_float32_kernel(problem, theta=2.0**-24):
    K = problem.kernel(problem.X)
    stored = replace(problem, X=K.astype(np.float32), kernel=Precomputed())
    answer = solve(stored, tol=1e-9, allow_indefinite=True)
    violation = certify(problem, answer.coef, answer.bias).kkt_violation
    floor = theta * (K @ np.abs(answer.coef)).max()
    assert violation <= floor + f_error(problem, answer)


@control(test_float32_kernel)
def test_float32_kernel_control():
    """Expect float64's accuracy, since the solver itself ran in float64."""
    problem = replace(THREE, kernel=RBF(0.05), C=1000)
    return pinned(problem=problem).but(theta=2.0**-53)


@claim(a=st.sampled_from([1, 0.5, 4, 1024]), C=st.integers(6, 12).map(lambda k: 10.0**k))
def test_flat_direction(a, C, solver=lambda problem: solve(problem, max_iter=5000)):
    problem = Classification([[-a], [0], [a]], [1, -1, 1], C=C)
    for k, step in enumerate(trace(problem, max_steps=10)):
        assert -step.coef[1] <= 4 * k / a**2
    assert close(solver(problem).coef / C, [0.5, -1, 0.5], TOL)


@control(test_flat_direction)
def test_flat_direction_control():
    """Give the same 5,000 steps to SMO alone."""
    case = pinned(a=1, C=1e6)
    return case.but(solver=lambda problem: [*trace(problem, max_steps=5000)][-1])


@st.composite
def unscaled(draw):
    """Features of sizes from 0.001 to 1,000, under a large C."""
    X = draw(untidy_points)
    X = X * 10.0 ** draw(lists(st.integers(-3, 3), X.shape[1]))
    kernel = draw(st.sampled_from([Polynomial(1), Polynomial(2), Polynomial(3)]))
    C = 10.0 ** draw(st.integers(0, 10))
    return Classification(X, draw(labels(len(X))), kernel=kernel, C=C)


@claim(problem=unscaled())
def test_precision_ladder(problem, kept=lambda coef: coef):
    solution = solve(problem)
    X, y, c = exact(problem.X), exact(problem.signs), exact(kept(solution.coef))
    f = (X @ X.T + 1) ** problem.kernel.degree @ c + exact(solution.bias)
    alpha, C = c * y, problem.C

    assert np.all((alpha >= 0) & (alpha <= C))
    assert abs(c.sum()) <= 64 * solution.precision.eps * alpha.sum()
    assert np.all((y * f)[alpha < C] >= 1 - TOL)
    assert np.all((y * f)[alpha > 0] <= 1 + TOL)


@control(test_precision_ladder)
def test_precision_ladder_control():
    """Round the finished coefficients to float64."""
    problem = replace(TENTHS, X=1000 * TENTHS.X, kernel=Polynomial(1), C=1e10)
    return pinned(problem=problem).but(kept=lambda coef: coef.astype(float))


def with_outlier(problem, target):
    """The problem with its first point three times over, the last time with this target."""
    rows = [*range(problem.n), 0, 0]
    return replace(problem, X=problem.X[rows], y=[*problem.y, problem.y[0], target])


@claim(problem=regressions(), target=st.integers(4, 15).map(lambda k: 10.0**k))
def test_huge_target(problem, target, measure=lambda found: found.kkt_violation):
    mild, wild = with_outlier(problem, 1000), with_outlier(problem, target)
    answer = solve(wild)
    c, b = answer.coef, answer.bias
    assert certify(mild, c, b).kkt_violation <= TOL

    spoiled = measure(certify(mild, c, b + 10)), measure(certify(wild, c, b + 10))
    assert min(spoiled) > TOL
    assert close(*spoiled, TOL)


@control(test_huge_target)
def test_huge_target_control():
    """Judge by the relative gap: it passes an answer that is off by 10 everywhere."""
    case = pinned(problem=Regression([[0], [1], [2]], [0, 2, 4]), target=1e12)
    return case.but(measure=lambda found: found.relative_gap)


def exact_gram(problem):
    """The Gram matrix in fractions."""
    X = exact(problem.X)
    match problem.kernel:
        case Polynomial(degree=q, gamma=gamma, coef0=kappa):
            return (exact(gamma) * X @ X.T + exact(kappa)) ** q
        case Linear():
            return X @ X.T
    return X


def precomputed(problem):
    return replace(problem, X=problem.kernel(problem.X), kernel=Precomputed())


def rational_problems(X, C):
    tidy = classifications(linear | polynomials, C, X)
    untidy = classifications(linear | polynomials, C, X.map(lambda X: X / 0.7))
    return untidy | tidy.map(precomputed)


@claim(
    case=dual_points(rational_problems(points(), st.sampled_from([1, 0.5, 3]))),
    b=numbers,
    pair=rational_problems(points(n=2), penalties),
    off=st.floats(0.5, 1),
)
def test_exact_certificate(case, b, pair, off, rational=True):
    # The two values are the true ones, each rounded outward by less than one float.
    problem, alpha = case
    proof = certify(problem, alpha * problem.signs, b, exact=rational)
    K, y, c = exact_gram(problem), exact(problem.signs), exact(alpha * problem.signs)
    xi = np.maximum(0, 1 - y * (K @ c + exact(b)))
    P, D = c @ K @ c / 2 + exact(problem.C) * xi.sum(), y @ c - c @ K @ c / 2
    assert proof.dual <= D < math.nextafter(proof.dual, math.inf)
    assert proof.primal >= P > math.nextafter(proof.primal, -math.inf)

    # They trap a known optimum, even if the coefficients are not feasible.
    K = exact_gram(pair)
    d2, C = K[0, 0] + K[1, 1] - 2 * K[0, 1], exact(pair.C)
    a = 2 / d2 if d2 * C > 2 else C
    best = solve(pair)
    proof = certify(pair, best.coef * [1, off], best.bias, exact=rational)
    assert proof.dual <= 2 * a - a**2 * d2 / 2 <= proof.primal


@control(test_exact_certificate)
def test_exact_certificate_control():
    """In float64 the two bounds meet at a number that is not ⅔."""
    corners = Classification([[0, 0, 0], [1, 1, 1]], [-1, 1])
    case = pinned(case=(corners, np.ones(2)), b=0, pair=corners, off=1)
    return case.but(rational=False)
