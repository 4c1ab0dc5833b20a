"""The other solvers, asked the same question."""

from importlib import import_module
from importlib.util import find_spec

import numpy as np
from scipy.sparse import csr_matrix, issparse

import svmref
from tests.benchmarks.measure import Timing, timed

MODULES = {"scikit-learn-intelex": "sklearnex", "scikit-learn": "sklearn"}
PEERS = [name for name, module in MODULES.items() if find_spec(module)]


def machines(peer):
    return import_module(f"{MODULES[peer]}.svm")


def fit(peer, problem, **options):
    """The peer's estimator, fitted to a classification or a regression."""
    options |= vars(problem.kernel) | {"kernel": problem.kernel.name, "C": problem.C}
    if problem.is_regression:
        estimator = machines(peer).SVR(epsilon=problem.epsilon, **options)
    else:
        estimator = machines(peer).SVC(**options)
    X = problem.X
    if issparse(X):  # This constructor narrows the indices to the 32 bits that the peers need.
        X = csr_matrix((X.data, X.indices, X.indptr), X.shape)
    weights = None if problem.sample_weight is None else problem.sample_weight.copy()
    return estimator.fit(X, problem.y, weights)


def answer(problem, fitted):
    """A fitted estimator's coefficients, one for each row, and its bias."""
    values = fitted.dual_coef_.toarray() if issparse(fitted.dual_coef_) else fitted.dual_coef_
    coef = np.zeros(problem.n)
    # scikit-learn numbers the rows after it has dropped those of weight zero.
    coef[np.flatnonzero(problem.weights)[fitted.support_]] = values[0]
    return coef, float(fitted.intercept_[0])


def timed_fit(peer, problem):
    """The time of a fit and its answer. A fit on two rows first loads the peer's code."""
    fit(peer, svmref.Classification([[0], [1]], [0, 1]))
    timing = timed(fit, peer, problem)
    return Timing(timing.seconds, answer(problem, timing.value))


def gap(problem, timing):
    """The relative gap of a peer's answer."""
    return "–" if timing.capped else f"{svmref.certify(problem, *timing.value).relative_gap:.0e}"
