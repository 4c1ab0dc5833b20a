"""Textbook learners and losses for linear models with no bias, written as the book derives them.

They are for reading and experiment: none checks its input or certifies its answer. X has one
row for each point. Two classes have the labels ±1, and more classes are numbered from 0.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from svmref.numerics.arrays import Array


def perceptron(X: Array, y: Array) -> Iterator[Array]:
    """w after each mistake. It ends when none is left, so never if no w separates the classes."""
    w = np.zeros(X.shape[1])
    while (mistakes := np.flatnonzero(y * (X @ w) <= 0)).size:
        i = mistakes[0]
        w = w + y[i] * X[i]
        yield w


def hinge_objective(X: Array, y: Array, lam: float, w: Array) -> float:
    """λ/2·‖w‖² plus the mean hinge loss."""
    return lam / 2 * w @ w + np.maximum(0, 1 - y * (X @ w)).mean()


def hinge_subgradient(X: Array, y: Array, lam: float, w: Array) -> Array:
    """A subgradient of `hinge_objective` at w."""
    has_loss = y * (X @ w) < 1
    return lam * w - (has_loss * y) @ X / len(y)


def pegasos(X: Array, y: Array, lam: float, batches: Iterable[Array]) -> Iterator[Array]:
    """w before each step t, which has length 1/(λt) and sees only the rows in one batch."""
    w = np.zeros(X.shape[1])
    for t, rows in enumerate(batches, start=1):
        yield w
        w = w - hinge_subgradient(X[rows], y[rows], lam, w) / (lam * t)


def coordinate_step(alpha_i: float, m_i: float, K_ii: float, C: float) -> float:
    """The best αᵢ with the others fixed, given the point's functional margin mᵢ = yᵢf(xᵢ)."""
    return C if K_ii == 0 else min(max(alpha_i + (1 - m_i) / K_ii, 0), C)


def coordinate_descent(X: Array, y: Array, C: float, order: Iterable[int]) -> Array:
    """α after a step on each row in `order`. With w = Σαyx kept, a step reads only its own row."""
    alpha, w = np.zeros(len(y)), np.zeros(X.shape[1])
    for i in order:
        best = coordinate_step(alpha[i], y[i] * (w @ X[i]), X[i] @ X[i], C)
        w += (best - alpha[i]) * y[i] * X[i]
        alpha[i] = best
    return alpha


def class_hinges(scores: Array, y: Array) -> Array:
    """max(0, 1 + fⱼ − f_y) for each point and each wrong class j, and 0 for its true class y."""
    true = np.eye(scores.shape[1], dtype=bool)[y]
    return np.where(true, 0, np.maximum(0, 1 + scores - scores[true][:, None]))


def multiclass_hinge(W: Array, X: Array, y: Array, lam: float) -> tuple[float, Array]:
    """λ/2·‖W‖² plus the mean Weston–Watkins loss, and its gradient. W is features × classes."""
    hinges = class_hinges(X @ W, y)
    slopes = (hinges > 0).astype(float)  # The loss's derivative with respect to each score.
    slopes[np.arange(len(y)), y] = -slopes.sum(axis=1)
    return lam / 2 * np.sum(W**2) + hinges.sum() / len(y), lam * W + X.T @ slopes / len(y)
