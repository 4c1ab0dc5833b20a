"""Class probabilities from decision values: Platt's sigmoid, and coupling for many classes."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.labels import as_labels, classes_of
from svmref.numerics.arrays import Array, as_matrix, as_vector

#: LIBSVM keeps each pair's probability this far from 0 and 1 before it couples them.
LEAST_PROBABILITY = 1e-7


@dataclass(frozen=True)
class Platt:
    """The sigmoid p = 1 / (1 + exp(A·f + B)). Call it on decision values f.

    p is the probability of the positive class. `A` and `B` are LIBSVM's `probA` and `probB`.
    """

    A: float
    B: float

    def __call__(self, f: Any) -> Array:
        return np.exp(-np.logaddexp(0, self.A * np.asarray(f, dtype=float) + self.B))


def fit_platt(f: Any, y: Any) -> Platt:
    """Fit Platt's sigmoid to decision values and their labels.

    Use rows that the machine was not trained on: at its own rows f is too confident.

    Args:
        f: One decision value for each row.
        y: The rows' labels, of two kinds. The greater label is the positive class.

    Returns:
        The sigmoid that gives the positive class's probability at any decision value.
    """
    labels = as_labels(y, len(np.atleast_1d(y)))
    if np.shape(f) not in (labels.shape, (*labels.shape, 1)) or not len(labels):
        raise InvalidInput(f"f has shape {np.shape(f)}, but y has {len(labels)} labels")
    classes = classes_of(labels)
    if len(classes) > 2:
        raise InvalidInput(f"Platt's sigmoid is for two classes, but y has {len(classes)}")
    return fit_sigmoid(as_vector(f, "f", len(labels)), smoothed_targets(labels == classes[1]))


def smoothed_targets(positive: Array) -> Array:
    """Platt's targets t: (n₊ + 1) / (n₊ + 2) in place of 1, and 1 / (n₋ + 2) in place of 0."""
    n_plus, n_minus = positive.sum(), (~positive).sum()
    return np.where(positive, (n_plus + 1) / (n_plus + 2), 1 / (n_minus + 2))


def fit_sigmoid(f: Array, t: Array) -> Platt:
    """Minimise the cross-entropy −Σ [t·ln p + (1 − t)·ln(1 − p)] by Newton's method."""
    centre, scale = np.median(f), np.ptp(f) or 1.0
    F = np.column_stack([(f - centre) / scale, np.ones(len(f))])

    def cross_entropy(AB: Array) -> float:
        return t @ np.logaddexp(0, F @ AB) + (1 - t) @ np.logaddexp(0, -F @ AB)

    AB = np.zeros(2)
    for _ in range(100):
        p = Platt(*AB)(F[:, 0])
        gradient, hessian = F.T @ (t - p), F.T * (p * (1 - p)) @ F
        step = np.linalg.lstsq(hessian, -gradient)[0]
        while cross_entropy(AB + step) > cross_entropy(AB) * (1 + 1e-12):
            step /= 2
        AB += step
        if np.abs(step).max() < 1e-9:  # Each step squares the error, so none is left.
            break
    return Platt(float(AB[0] / scale), float(AB[1] - AB[0] * centre / scale))


def couple(r: Any) -> Array:
    """One probability for each class, from one for each pair of classes, as LIBSVM finds them.

    They minimise Σ (rⱼᵢpᵢ − rᵢⱼpⱼ)² subject to Σp = 1: the second method of Wu, Lin and Weng
    (2004). The iteration stops where LIBSVM's does, with two or three digits of that minimum.

    Args:
        r: Points × pairs, with the pairs in the order (0, 1), (0, 2), …, (1, 2), …. Each entry
            is the probability of the pair's first class, given that the point is in the pair.

    Returns:
        Points × classes. Each row sums to 1.
    """
    r = as_matrix(r, "r").clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    points, pairs = r.shape
    k = (1 + math.isqrt(1 + 8 * pairs)) // 2
    if not pairs or math.comb(k, 2) != pairs:
        raise InvalidInput(f"r needs a column for each pair of classes, but has {pairs} columns")
    if k == 2:
        return np.hstack([r, 1 - r])
    blocks = np.array_split(r, 1 + points * k * k // 1_000_000)
    return np.vstack([_minimise_on_simplex(_coupling_matrices(block, k)) for block in blocks])


def _coupling_matrices(r: Array, k: int) -> Array:
    """For each point, the Q with pᵀQp = Σ (rⱼᵢpᵢ − rᵢⱼpⱼ)² over the pairs."""
    first, second = np.triu_indices(k, 1)
    R = np.zeros((len(r), k, k))
    R[:, first, second], R[:, second, first] = r, 1 - r
    return np.eye(k) * (R**2).sum(axis=1, keepdims=True) - R * R.mT


def _minimise_on_simplex(Q: Array) -> Array:
    """At the minimum every entry of Qp equals pᵀQp. Solve for each pⱼ in turn, and rescale."""
    k = Q.shape[1]
    p = np.full((len(Q), k), 1 / k)
    for _ in range(max(100, k)):
        Qp = np.vecdot(Q, p[:, None])
        unfinished = np.abs(Qp - np.vecdot(p, Qp)[:, None]).max(axis=1) >= 0.005 / k
        if not unfinished.any():
            break
        for j in range(k):
            step = unfinished * (np.vecdot(p, Qp) - Qp[:, j]) / Q[:, j, j]
            p[:, j] += step
            Qp += step[:, None] * Q[:, j]
            p, Qp = p / (1 + step[:, None]), Qp / (1 + step[:, None])
    return p
