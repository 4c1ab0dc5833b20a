"""What the claims are tested on. Every strategy builds a valid input; none filters for one.

Problems are of two kinds. Most are ordinary: 20 to 40 rows about a planted hyperplane, with noise,
so that the optimum has free, bounded and non-support vectors. The rest have up to eight rows with
any labels, and make the ties, repeats and collinear rows that break loose statements.

Numbers are whole, or multiples of 1/64, and at most 4 in size. They are exact in float64, so
"equal" and "on the margin boundary" mean just that.
"""

import math

import numpy as np
from hypothesis import strategies as st

from svmref import RBF, Classification, Linear, Polynomial, Regression
from svmref.dual import pour

sizes = st.integers(2, 8)
dimensions = st.integers(1, 3)
penalties = st.sampled_from([1, 1, 0.01, 0.1, 0.5, 0.5, 3, 3, 10, 100])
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


def on_grid(values):
    """The nearest multiples of 1/64 from −4 to 4."""
    return np.clip(np.round(64 * values) / 64, -4, 4)


def planted_targets(seed, d=None):
    """20 to 40 rows, and their signed distances from a hyperplane, with noise."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(20, 41), d or rng.integers(2, 4)
    X, w = on_grid(1.5 * rng.normal(size=(n, d))), rng.normal(size=d)
    return X, on_grid(X @ w / np.linalg.norm(w) + rng.normal(scale=0.7, size=n))


def planted_labels(seed, d=None):
    """Such rows, labelled by their side of the hyperplane. The noise flips about one in seven."""
    X, targets = planted_targets(seed, d)
    y = np.full(len(X), -1.0)
    y[np.argsort(targets)[len(X) // 3 + seed % (len(X) // 3) :]] = 1
    return X, y


def mostly(common, rare):
    """One strategy about four times in five, and otherwise the other."""
    return seeds.flatmap(
        lambda seed: rare if np.random.default_rng(seed).random() < 0.2 else common
    )


@st.composite
def any_labels(draw, X):
    """(X, y) for rows from the strategy `X`, with any labels."""
    X = draw(X)
    return X, draw(labels(len(X)))


def labelled(d=None):
    """(X, y) of both kinds, with d features if that is given."""
    return mostly(
        seeds.map(lambda seed: planted_labels(seed, d)), any_labels(points(d=d or dimensions))
    )


@st.composite
def classifications(draw, kernel=psd_kernels, C=penalties, X=None, d=None):
    """Soft-margin problems. Given `X`, a strategy for the rows, they have any labels."""
    X, y = draw(labelled(d) if X is None else any_labels(X))
    return Classification(X, y, kernel=draw(kernel), C=draw(C))


@st.composite
def separable(draw):
    """Linear hard-margin problems: one class is slid along a line until it clears the other."""
    X, y = draw(labelled())
    w = np.sign(draw(normals(X.shape[1])))
    overlap = (X[y < 0] @ w).max() - (X[y > 0] @ w).min()
    X[y > 0] += max(0, math.floor(overlap / (w @ w)) + 1) * w
    return Classification(X, y, C=math.inf)


@st.composite
def regressions(draw, kernel=psd_kernels, C=penalties, epsilon=None):
    """ε-insensitive problems. By default ε is one of a few values, of which zero is one."""
    any_targets = points().flatmap(lambda X: st.tuples(st.just(X), vectors(len(X))))
    X, y = draw(mostly(seeds.map(planted_targets), any_targets))
    epsilon = draw(
        st.sampled_from([0.5, 0.5, 0, 0.125, 0.25, 1, 2]) if epsilon is None else epsilon
    )
    return Regression(X, y, kernel=draw(kernel), C=draw(C), epsilon=epsilon)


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
