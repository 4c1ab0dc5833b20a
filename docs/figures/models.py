"""How the later chapters and the experiments fit, score and shrink their machines."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from docs.figures.datasets import Data
from svmref import Classification, Solution, solve
from svmref.numerics.arrays import Array


def classifier(data: Data, kernel: Any, C: float = 10) -> Solution:
    """The soft-margin machine for the data."""
    return solve(Classification(*data, kernel=kernel, C=C))


def accuracy(model: Solution, data: Data) -> float:
    """The share of rows whose label is predicted."""
    X, y = data
    return float(np.mean(model.predict(X) == y))


def left_out_margin(problem: Classification, i: int) -> float:
    """yᵢf(xᵢ) under the machine that is trained on all the other points."""
    others = problem.subset(np.delete(np.arange(problem.n), i))
    return problem.signs[i] * solve(others).decision_function(problem.X[[i]])[0]


def feature_distances(K: Array) -> Array:
    """‖φ(xᵢ) − φ(xⱼ)‖ for each pair of points, from their Gram matrix."""
    squared = K.diagonal()[:, None] + K.diagonal() - 2 * K
    return np.sqrt(np.maximum(squared, 0))


def weight_norm(model: Solution) -> float:
    """‖w‖ = √(cᵀKc), the length of w in feature space."""
    c = model.coef[model.support].astype(float)
    return np.sqrt(max(c @ model.kernel(model.support_vectors) @ c, 0))


def mean_over_signs(K: Array) -> float:
    """The mean of √(sᵀKs) over all vectors s of signs."""
    S = np.array([*itertools.product([-1, 1], repeat=len(K))])
    return np.sqrt(np.maximum(np.vecdot(S @ K, S), 0)).mean()


def squares(data: Data) -> Data:
    """The features x and x², coordinate by coordinate."""
    X, y = data
    return np.hstack([X, X**2]), y


def standardised(data: Data, train: Data) -> Data:
    """The data in units that give each training feature mean 0 and variance 1."""
    X, y = data
    return (X - train[0].mean(axis=0)) / train[0].std(axis=0), y


def split(data: Data, held_out: Array) -> tuple[Data, Data]:
    """The rows to train on, and those that the mask holds out."""
    X, y = data
    return (X[~held_out], y[~held_out]), (X[held_out], y[held_out])


def fold_scores(train: Data, held_out: Data, kernel: Any, C: float) -> tuple[float, float]:
    """A machine's accuracy on its own rows and on others, which play no part in the scaling."""
    train, held_out = standardised(train, train), standardised(held_out, train)
    model = classifier(train, kernel, C)
    return accuracy(model, train), accuracy(model, held_out)


def cross_validation(data: Data, kernel: Any, C: float, folds: int = 5) -> Array:
    """The mean `fold_scores`, as each fold is held out in turn."""
    fold = np.arange(len(data[1])) % folds
    return np.mean([fold_scores(*split(data, fold == k), kernel, C) for k in range(folds)], axis=0)


@dataclass(frozen=True)
class Compressed:
    """A linear model on the features k(z, ·) of a few landmarks z, within `error` of `model`."""

    model: Solution
    landmarks: Array
    a: Array
    error: float

    def decision_function(self, Z: Array) -> Array:
        return self.model.kernel(Z, self.landmarks) @ self.a + self.model.bias


def compress(model: Solution, N: int) -> Compressed:
    """Project w onto N support vectors, each in turn the one that recovers most."""
    K, c = model.kernel(model.support_vectors), model.coef[model.support]
    rest, chosen = K.copy(), []
    while len(chosen) < N and rest.diagonal().max() > 1e-8:
        new = np.flatnonzero(rest.diagonal() > 1e-8)
        chosen.append(j := new[np.argmax((rest[new] @ c) ** 2 / rest[new, new])])
        rest -= np.outer(rest[j], rest[j]) / rest[j, j]
    a = np.linalg.solve(K[np.ix_(chosen, chosen)], K[chosen] @ c)
    lost = c - np.bincount(chosen, a, len(c))
    error = np.sqrt(max(lost @ K @ lost, 0))
    return Compressed(model, model.support_vectors[chosen], a, error)
