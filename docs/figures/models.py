"""How the experiments fit, score and shrink their machines."""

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


def squares(data: Data) -> Data:
    """The features x and x², coordinate by coordinate."""
    X, y = data
    return np.hstack([X, X**2]), y


def standardised(data: Data, train: Data) -> Data:
    """The data in units that give each training feature mean 0 and variance 1."""
    X, y = data
    return (X - train[0].mean(axis=0)) / train[0].std(axis=0), y


@dataclass(frozen=True)
class Compressed:
    """A linear model on the features k(z, ·) of a few landmarks z, within `error` of `model`."""

    model: Solution
    landmarks: Array
    beta: Array
    error: float

    def decision_function(self, Z: Array) -> Array:
        return self.model.kernel(Z, self.landmarks) @ self.beta + self.model.bias


def compress(model: Solution, m: int) -> Compressed:
    """Project w onto m support vectors, each in turn the one that recovers most."""
    K, c = model.kernel(model.support_vectors), model.coef[model.support]
    rest, chosen = K.copy(), []
    while len(chosen) < m and rest.diagonal().max() > 1e-8:
        new = np.flatnonzero(rest.diagonal() > 1e-8)
        chosen.append(j := new[np.argmax((rest[new] @ c) ** 2 / rest[new, new])])
        rest -= np.outer(rest[j], rest[j]) / rest[j, j]
    beta = np.linalg.solve(K[np.ix_(chosen, chosen)], K[chosen] @ c)
    lost = c - np.bincount(chosen, beta, len(c))
    error = np.sqrt(max(lost @ K @ lost, 0))
    return Compressed(model, model.support_vectors[chosen], beta, error)
