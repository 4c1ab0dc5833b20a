"""Figures and numbers for the chapter on choosing and scaling up."""

import math
from typing import Any

import numpy as np

from docs.figures import canvas, example
from docs.figures.datasets import circles
from docs.figures.models import accuracy, classifier
from svmref import RBF, Linear, Polynomial, plot
from svmref.features import fourier_features, nystrom_features

ROWS, TRIALS = 200, 5


def path() -> Any:
    crowd, penalties = example.crowd(C=1, n=10), np.linspace(0.02, 6, 75)
    alpha = [np.abs(classifier((crowd.X, crowd.y), RBF(0.3), C).coef) for C in penalties]
    ax = canvas(height=3)
    for values, y in zip(np.transpose(alpha), crowd.signs, strict=True):
        ax.plot(penalties, values, color=plot.ORANGE if y > 0 else plot.BLUE, linewidth=1.2)
    ax.plot(penalties, penalties, "--", color="black", linewidth=0.8)
    ax.set(xlabel="C", ylabel="α", xlim=(0, 6), ylim=(-0.1, 1.1 * np.max(alpha)))
    return ax


def approximations() -> Any:
    (X, y), (Z, labels), kernel = circles(0, ROWS, 2), circles(1, 1000, 2), RBF(0.5)
    both, K, sizes = np.vstack([X, Z]), kernel(X), [2, 4, 8, 16, 32, 64]

    def nystrom(size: int, seed: int) -> Any:
        return nystrom_features(both, kernel, np.random.default_rng(seed).permutation(X)[:size])

    def fourier(size: int, seed: int) -> Any:
        return fourier_features(both, kernel, size // 2, seed=seed)

    def scores(features: Any) -> tuple[float, float]:
        Phi, new = np.split(features, [ROWS])
        model = classifier((Phi, y), Linear(), C=1)
        return np.abs(Phi @ Phi.T - K).mean(), 100 * accuracy(model, (new, labels))

    axes = canvas(2, height=2.8, sharex=True)
    for name, features, colour in [
        ("Nyström", nystrom, plot.BLUE),
        ("Fourier", fourier, plot.ORANGE),
    ]:
        results = np.mean([[scores(features(n, s)) for s in range(TRIALS)] for n in sizes], axis=1)
        for ax, values in zip(axes, results.T, strict=True):
            ax.semilogx(sizes, values, "o-", color=colour, label=name, markersize=4, base=2)
            ax.set_xticks(sizes, map(str, sizes))
    exact = 100 * accuracy(classifier((X, y), kernel, C=1), (Z, labels))
    axes[1].axhline(exact, color="black", linewidth=0.8, linestyle="--")
    axes[0].set(xlabel="features", ylabel="mean error in K", yscale="log")
    axes[1].set(xlabel="features", ylabel="test accuracy, %")
    axes[0].legend(loc="lower left")
    return axes[0]


def quadratic_error(landmarks: int) -> float:
    X, kernel = np.random.default_rng(0).normal(size=(50, 2)), Polynomial(2, 1, 1)
    Phi = nystrom_features(X, kernel, X[:landmarks])
    return np.abs(Phi @ Phi.T - kernel(X)).max()


def frequencies_needed(n: int, error: float = 0.1, risk: float = 0.01) -> int:
    return math.ceil(2 * math.log(n**2 / risk) / error**2)
