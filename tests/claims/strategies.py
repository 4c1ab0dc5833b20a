"""What the claims are tested on. Every strategy builds a valid input; none filters for one.

Numbers are whole, or multiples of 1/64, and at most 4 in size. Whole numbers make the ties,
repeats and collinear rows that break loose statements, and the fine grid makes ordinary data.
Both are exact in float64, so "equal" and "on the margin" mean just that.
"""

import math

import numpy as np
from hypothesis import strategies as st

from svmref import RBF, Classification, Linear, Polynomial, Regression
from svmref.dual import pour

sizes = st.integers(2, 8)
dimensions = st.integers(1, 3)
prices = st.sampled_from([1, 0.01, 0.1, 0.5, 3, 10, 100])
gammas = st.sampled_from([1, 0.05, 0.25, 4])
factors = st.floats(1e-3, 1e3)
numbers = st.integers(-256, 256).map(lambda k: k / 64)
amounts = numbers.map(abs)
shares = st.sampled_from([1, 0.5, 0.1, 1e-3, 0])
seeds = st.integers(0, 2**32 - 1)

linear = st.just(Linear())
rbfs = st.builds(RBF, gammas)
polynomials = st.builds(
    Polynomial, degree=st.integers(2, 3), gamma=st.just(0.25), coef0=st.sampled_from([1, 0])
)
psd_kernels = linear | rbfs | polynomials
any_polynomials = st.builds(Polynomial, st.integers(1, 6), gammas, st.sampled_from([1, 0, 0.1, 3]))


def lists(elements, n, **options):
    """Arrays of exactly n elements."""
    return st.lists(elements, min_size=n, max_size=n, **options).map(np.array)


@st.composite
def points(draw, n=sizes, d=dimensions, distinct=False):
    """A matrix of n rows and d columns. Each size is a number or a strategy."""
    n, d = (size if isinstance(size, int) else draw(size) for size in (n, d))
    grid = 64 if draw(st.booleans()) or (distinct and n > 9**d // 2) else 1
    rows = st.tuples(*[st.integers(-4 * grid, 4 * grid)] * d)
    return draw(lists(rows, n, unique=distinct)) / grid


def vectors(d):
    """Vectors of d entries."""
    return points(1, d).map(lambda X: X[0])


def normals(d):
    """Vectors of d entries that are not all zero."""
    return vectors(d).map(lambda w: w if w.any() else np.eye(d)[0])


def labels(n):
    """n labels ±1, among which both occur."""
    bits = st.integers(1, 2**n - 2)
    return bits.map(lambda k: np.array([1.0 if k >> i & 1 else -1.0 for i in range(n)]))


def rotations(d):
    """Orthogonal d × d matrices."""
    return points(d, d).map(lambda A: np.linalg.qr(A).Q)


@st.composite
def classifications(draw, kernel=psd_kernels, C=prices, X=None):
    """Soft-margin problems with any labels. `X` is a strategy for the rows."""
    X = draw(points() if X is None else X)
    return Classification(X, draw(labels(len(X))), kernel=draw(kernel), C=draw(C))


@st.composite
def separable(draw):
    """Linear hard-margin problems: one class is slid along a line until it clears the other."""
    X = draw(points())
    y, w = draw(labels(len(X))), np.sign(draw(normals(X.shape[1])))
    overlap = (X[y < 0] @ w).max() - (X[y > 0] @ w).min()
    X[y > 0] += max(0, math.floor(overlap / (w @ w)) + 1) * w
    return Classification(X, y, C=math.inf)


@st.composite
def regressions(draw, kernel=psd_kernels, C=prices, epsilon=None):
    """ε-insensitive problems. By default ε is one of a few values, of which zero is one."""
    X = draw(points())
    epsilon = draw(st.sampled_from([0.5, 0, 0.125, 1, 2]) if epsilon is None else epsilon)
    return Regression(X, draw(vectors(len(X))), kernel=draw(kernel), C=draw(C), epsilon=epsilon)


@st.composite
def feasible(draw, problem):
    """Multipliers in quarters of C, not all zero. The heavier class is cut down until Σαy = 0."""
    quarters = draw(lists(st.integers(0, 4), problem.n))
    classes = problem.signs > 0, problem.signs < 0
    for rows in classes:
        quarters[rows.argmax()] += not quarters[rows].any()
    mass = min(quarters[rows].sum() for rows in classes)
    for rows in classes:
        quarters[rows] = pour(mass, quarters[rows])
    return quarters / 4 * min(problem.C, 128)


@st.composite
def planes(draw, problems):
    """A problem with any plane in its space: (problem, w, b)."""
    problem = draw(problems)
    return problem, draw(normals(problem.X.shape[1])), draw(numbers)


@st.composite
def dual_points(draw, problems):
    """A problem with any feasible multipliers: (problem, α)."""
    problem = draw(problems)
    return problem, draw(feasible(problem))


@st.composite
def both_sides(draw, problems):
    """A problem with any plane and any feasible multipliers: (problem, w, b, α)."""
    problem, w, b = draw(planes(problems))
    return problem, w, b, draw(feasible(problem))


@st.composite
def kkt_points(draw):
    """(problem, w, b, ξ, α) with the answer chosen first, and the rows placed to suit it.

    Each α is given a margin m that it allows. The first feature then makes yf = m for
    w = (√Σαm, 0, …), and the others are projected so that Σαyx = w.
    """
    problem, _, b, alpha = draw(both_sides(classifications(linear)))
    y, C, c = problem.signs, problem.C, alpha * problem.signs
    depth = draw(lists(st.sampled_from([0, 0.25, 0.75, 1.5, 2]), problem.n))
    m = 1 + depth * (alpha == 0) - depth * (alpha == C)
    m = m if alpha @ m > C / 100 else abs(m)
    X = problem.X - np.outer(c, c @ problem.X) / (c @ c)
    w = np.sqrt(alpha @ m) * np.eye(X.shape[1])[0]
    X[:, 0] = (y * m - b) / w[0]
    return Classification(X, y, C=C), w, b, np.maximum(0, 1 - m), alpha


def smo_state(problem, alpha=0):
    """What SMO works on, at these multipliers: K, r, c, lo, hi, groups."""
    dual, K, c = problem.dual(), problem.kernel(problem.X), alpha * problem.signs
    return K, dual.p - K @ c, c, dual.lo, dual.hi, dual.groups
