"""The RBF kernel and its limits."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from docs.figures import canvas, table
from docs.figures.datasets import circles, clouds
from docs.figures.experiments import draw
from docs.figures.kernels import XOR
from docs.figures.models import accuracy, classifier
from svmref import RBF, Classification, Linear, Sigmoid, plot, rbf_features, solve

RINGS = circles(0)


def bumps() -> Any:
    X = np.array([[-3], [-2.2], [-1], [0], [0.7], [2], [3]])
    problem = Classification(X, [-1, -1, 1, 1, 1, -1, 1], kernel=RBF(1), C=math.inf)
    model, ax = solve(problem), canvas(height=2.9)
    ax.set_xlim(-5, 5)
    x = np.linspace(-5, 5, 201)[:, None]
    for bump, c in zip(problem.kernel(X, x), model.coef, strict=True):
        ax.plot(x, c * bump, color=plot.ORANGE if c > 0 else plot.BLUE, linewidth=0.8, alpha=0.7)
    return plot.boundary(problem, model, ax=ax)


def series() -> Any:
    x, ax, kernel = np.linspace(-2, 4.5, 201)[:, None], canvas(height=2.7), RBF(sigma=1)
    for q, colour in zip((1, 3, 6), (plot.BLUE, plot.GREEN, plot.ORANGE), strict=True):
        cut = rbf_features(x, kernel, q) @ rbf_features([[1.5]], kernel, q).T
        ax.plot(x, cut, color=colour, label=f"q = {q}")
    ax.plot(x, kernel(x, [[1.5]]), color="black", linestyle="--", linewidth=1, label="RBF")
    ax.set(xlabel="x", ylabel="k(x, 1.5)")
    ax.legend()
    return ax


def xor_alpha(gamma: float) -> float:
    return classifier(XOR, RBF(gamma), C=math.inf).coef[0]


def ranks() -> str:
    """For each γ, the eigenvalues that hold 99% of the trace, and the support vectors."""
    gammas = 0.01, 0.1, 1, 10, 100, 1000

    def effective_rank(gamma: float) -> int:
        eigenvalues = np.linalg.eigvalsh(RBF(gamma)(RINGS[0]))[::-1]
        return 1 + int(np.sum(eigenvalues.cumsum() < 0.99 * eigenvalues.sum()))

    rows = [
        [f"{g:,}", effective_rank(g), len(classifier(RINGS, RBF(g), C=math.inf).support)]
        for g in gammas
    ]
    return table([r"$\gamma$", "effective rank", "support vectors"], rows)


def straightening() -> Iterator[tuple[str, Any]]:
    data = clouds(3, 40, 2, apart=3)
    for gamma in (2, 0.5, 0.2, 0.05, 0.01, 0.001):
        ax = canvas(height=3.2)
        draw(data, RBF(gamma), ax, C=1 / (2 * gamma))
        yield f"RBF with γ = {gamma:g} and C = {1 / (2 * gamma):g}", ax
    ax = canvas(height=3.2)
    draw(data, Linear(), ax, C=1)
    yield "the linear kernel with C = 1", ax


def sigmoid_error() -> Any:
    X, gamma, kappas = RINGS[0] / 2, 0.25, np.linspace(-20, 0, 81)
    limit = np.exp(2 * gamma * X @ X.T)
    scaled = [(1 + Sigmoid(gamma, kappa)(X)) / (2 * math.exp(2 * kappa)) for kappa in kappas]
    ax = canvas(height=2.6)
    ax.plot(kappas, [np.abs(K / limit - 1).max() for K in scaled], color=plot.BLUE)
    ax.set(xlabel="κ", ylabel="relative error", yscale="log", xticks=range(-20, 1, 5))
    return ax


def flattened(positive: int) -> float:
    """The test accuracy at γ = 1e-9 and C = 1, with 50 negative points and so many positive."""
    X, y = clouds(0, 100, 2, apart=4)
    kept = np.concatenate([np.flatnonzero(y < 0), np.flatnonzero(y > 0)[:positive]])
    return accuracy(classifier((X[kept], y[kept]), RBF(1e-9), C=1), clouds(1, 1000, 2, apart=4))
