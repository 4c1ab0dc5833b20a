"""The data of the experiments. Their figures and their tests draw from the same functions."""

import functools

import numpy as np
from numpy.typing import NDArray

Data = tuple[NDArray[np.float64], NDArray[np.float64]]


def circles(seed: int, n: int = 60, noise: float = 1.0) -> Data:
    """Two noisy rings, the inner one negative."""
    rng = np.random.default_rng(seed)
    y = np.repeat([-1.0, 1.0], n // 2)
    radius = rng.normal(np.where(y < 0, 0.6, 2.0), noise * np.where(y < 0, 0.16, 0.22))
    return _polar(radius, rng.uniform(0, 2 * np.pi, n)), y


def spirals(steps: int = 12, phase: float = 0.0) -> Data:
    """Two opposite arms. Each half turn has `steps` points and moves out by 1."""
    radius = np.arange(steps // 2, 3 * steps + 1) / steps
    arm = _polar(radius, np.pi * radius + phase)
    return np.vstack([arm, -arm]), np.repeat([1.0, -1.0], len(arm))


def clouds(seed: int, n: int, d: int, apart: float = 4.0) -> Data:
    """Two standard normal clouds with centres `apart`. The best boundary is a hyperplane."""
    y = np.repeat([-1.0, 1.0], n // 2)
    centres = np.outer(y, np.ones(d)) * apart / (2 * np.sqrt(d))
    return centres + np.random.default_rng(seed).normal(size=(n, d)), y


def shells(seed: int, n: int, d: int) -> Data:
    """Two normal clouds with one centre. The positive one is twice as wide."""
    y = np.repeat([-1.0, 1.0], n // 2)
    return np.where(y > 0, 2, 1)[:, None] * np.random.default_rng(seed).normal(size=(n, d)), y


@functools.cache
def breast_cancer() -> Data:
    """The Wisconsin diagnostic data, with the benign rows positive."""
    from sklearn.datasets import load_breast_cancer

    X, benign = load_breast_cancer(return_X_y=True)
    return X, 2.0 * benign - 1


def wave(seed: int, n: int = 40) -> Data:
    """A sine wave with noise of standard deviation 0.15."""
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(0, 2 * np.pi, n))
    return x[:, None], np.sin(x) + rng.normal(0, 0.15, n)


def _polar(radius: NDArray[np.float64], angle: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
