"""The benchmark's data: generated, bundled with scikit-learn, and read from a folder."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix, issparse
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale

from svmref import RBF, Classification, InvalidInput, Linear, Polynomial, Regression
from svmref.formats import read_data
from svmref.numerics.arrays import dense


@dataclass(frozen=True)
class Setting:
    """What the command line asked for."""

    folder: Path | None
    cases: Path | None
    quick: bool

    def size(self, rows):
        """The rows to use where a full run takes this many."""
        return max(rows // 200, 60) if self.quick else rows

    def some(self, items):
        """All of the items or, in a quick run, the first and the last."""
        items = list(items)
        return [items[0], items[-1]] if self.quick else items

    @cached_property
    def files(self):
        """The rows and labels of each data file in the folder, by its name without suffixes."""
        found = {}
        for path in sorted(self.folder.iterdir()) if self.folder else []:
            try:
                data = read_data(path)
            except InvalidInput:
                continue
            rows = np.random.default_rng(0).permutation(len(data.y))[: self.size(len(data.y))]
            name = path.name.removesuffix(".gz").removesuffix(".csv")
            found[name] = (data.X[rows], data.y[rows]) if self.quick else (data.X, data.y)
        return found


def kernel_for(name, X):
    """The kernel of this name with LIBSVM's γ = 1/d."""
    gamma = 1 / X.shape[1]
    return {"linear": Linear(), "poly": Polynomial(3, gamma, 1), "rbf": RBF(gamma)}[name]


def problem_for(X, y, kernel, C):
    """A regression for real targets, and otherwise half of the classes against the rest."""
    classes = np.unique(y)
    if len(classes) > 30 or (y.dtype.kind == "f" and len(classes) > 2):
        return Regression(X, y, kernel=kernel_for(kernel, X), C=C)
    return Classification(X, y >= classes[len(classes) // 2], kernel=kernel_for(kernel, X), C=C)


def curved(n, d=20, noise=0.3, seed=0):
    """Normal rows, and a smooth target that no plane fits, with noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    u, v = np.linalg.qr(np.random.default_rng(0).normal(size=(d, 2)))[0].T
    return X, X @ u + np.sin(2 * X @ v) / 2 + noise * rng.normal(size=n)


def two_classes(n, d=20, noise=0.3, seed=0):
    X, target = curved(n, d, noise, seed)
    return X, np.where(target > 0, 1, -1)


def binary(n, d=120, seed=0):
    """Rows of zeros and ones, one in nine a one, with noisy labels."""
    rng = np.random.default_rng(seed)
    X = (rng.random((n, d)) < 1 / 9).astype(float)
    score = scale(X @ rng.normal(size=d)) + rng.normal(size=n) / 2
    return X, np.where(score > 0.5, 1, -1)


def plane(n, d, seed=0):
    """Normal rows, and a linear target with noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, X @ rng.normal(size=d) / math.sqrt(d) + 0.5 * rng.normal(size=n) + 0.2


def correlated(n, d, factors=12, seed=0):
    """Many features that depend on a few factors, as pixels do, and a smooth target of those."""
    rng, (Z, target) = np.random.default_rng(seed), curved(n, factors, seed=seed)
    X = np.tanh(Z @ rng.normal(size=(factors, d)) / math.sqrt(factors))
    return scale(X + rng.normal(size=(n, d)) / 2), target


def text(n, d, words=80, seed=0):
    """TF-IDF rows of documents whose words follow Zipf's law, and a noisy linear target."""
    rng = np.random.default_rng(seed)
    frequency = 1 / (np.arange(d) + 5.0) ** 1.05
    lengths = np.maximum(rng.lognormal(math.log(words), 0.6, n).astype(int), 3)
    columns = rng.permutation(d)[rng.choice(d, lengths.sum(), p=frequency / frequency.sum())]
    counts = csr_matrix(
        (np.ones(len(columns)), (np.repeat(np.arange(n), lengths), columns)), (n, d)
    )
    X = TfidfTransformer().fit_transform(counts)
    return X, scale(X @ rng.normal(size=d)) + 0.3 * rng.normal(size=n) + 0.3


def duplicated(n):
    """Each row about four times, a tenth of them with the other label."""
    rng = np.random.default_rng(0)
    X, y = two_classes(n // 4, 10)
    rows = rng.integers(len(X), size=n)
    return X[rows], y[rows] * np.where(rng.random(n) < 0.1, -1, 1)


def spread_out(n):
    """Rows so far apart that, at 25,000, more support vectors are free than one block holds."""
    X, y = two_classes(n, 30)
    return X * math.sqrt(3), y


def many_classes(n, classes=26, d=16, seed=0):
    X, y = datasets.make_blobs(n, d, centers=classes, cluster_std=7, random_state=seed)
    return scale(X), y


def shifted_digits(n):
    """scikit-learn's digits, and copies of them moved by one pixel."""
    digits = datasets.load_digits()
    moves = (0, 1), (1, 1), (-1, 1), (1, 2), (-1, 2)
    images = np.concatenate([np.roll(digits.images, *move) for move in moves])
    return scale(images.reshape(-1, 64)[:n]), np.tile(digits.target, len(moves))[:n]


def friedman(n):
    X, y = datasets.make_friedman1(n, noise=0.5, random_state=0)
    return scale(X), scale(y)


#: Each generated case: its name, its maker, its rows, its kernel and its C.
GENERATED = [
    ("curved", two_classes, 2_000, "rbf", 1),
    ("curved", two_classes, 10_000, "linear", 1),
    ("curved", two_classes, 8_000, "poly", 1),
    ("nearly separable", lambda n: two_classes(n, 6, noise=0.03), 60_000, "rbf", 10),
    ("many features", lambda n: two_classes(n, 200), 5_000, "rbf", 1),
    ("many features", lambda n: two_classes(n, 150), 3_000, "linear", 0.1),
    ("binary features", binary, 10_000, "rbf", 10),
    ("duplicate rows", duplicated, 10_000, "rbf", 10),
    ("mostly free", lambda n: two_classes(n, 30), 5_000, "rbf", 1000),
    ("free past the cache", spread_out, 25_000, "rbf", 100),
    ("mostly bounded", lambda n: two_classes(n, 5, noise=2), 15_000, "rbf", 0.1),
    ("digits, shifted", shifted_digits, 8_985, "rbf", 10),
    ("friedman", friedman, 10_000, "rbf", 1),
    ("friedman", friedman, 4_000, "poly", 1),
    ("curved", curved, 6_000, "linear", 1),
]


def large_problems(setting):
    """Named problems of 2,000 to 60,000 rows. Files are standardised; test files are left out."""
    for name, make, n, kernel, C in setting.some(GENERATED):
        yield name, problem_for(*make(setting.size(n)), kernel, C)
    for name, (X, y) in setting.files.items():
        if (setting.quick or 2_000 <= len(y) <= 60_000) and not name.endswith(".t"):
            rows = X if issparse(X) and math.prod(X.shape) > 1e8 else scale(dense(X))
            for kernel, C in ("linear", 1), ("poly", 1), ("rbf", 10):
                yield name, problem_for(rows, y, kernel, C)


def describe(problem):
    """The cells that name a problem: its task, size, kernel and C."""
    n, d = problem.X.shape
    task = "SVR" if problem.is_regression else "SVC"
    return f"{n:,} × {d:,}", f"{task}, {type(problem.kernel).__name__}, C = {problem.C:g}"
