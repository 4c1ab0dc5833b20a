"""Weights, more than two classes, the ν-machines and one class."""

from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from docs.figures import canvas, example
from docs.figures.datasets import clouds, wave
from svmref import (
    RBF,
    Classification,
    NuClassification,
    NuRegression,
    OneClass,
    OneVsOne,
    plot,
    solve,
)

CLOUDS = clouds(0, 100, 2, apart=2.5)


def imbalance() -> Any:
    X, y = clouds(2, 200, 2, apart=2)
    X, y, axes = X[:110], y[:110], canvas(2, height=2.7)
    for ax, weight in zip(axes, (1, 10), strict=True):
        problem = Classification(X, y, kernel=RBF(0.1), sample_weight=np.where(y > 0, weight, 1))
        found = solve(problem).predict
        plot.regions(X, y, found, ax=ax).set_axis_off()
        ax.set_title(f"weight {weight}: {np.sum(found(X[y > 0]) > 0)} of 10 found")
        ax.get_legend().remove()
    return axes[0]


def three_classes() -> Any:
    X = np.array([[0, 0], [4, 0], [5, 1], [3, 4.5], [1.5, 5], [-0.5, 1.5]])
    y, ax = np.array(list("AABBCC")), canvas(height=3.6)
    model = OneVsOne.solve(X, y, C=100)
    ax.set(xlim=(-1.5, 6), ylim=(-1, 6))
    plot.regions(X, y, model.predict, ax=ax)
    x = np.array(ax.get_xlim())
    for pair in model.solutions:
        ax.plot(x, -(pair.w[0] * x + pair.bias) / pair.w[1], color="black", linewidth=0.7)
    return ax


def nu_example(nu: float) -> SimpleNamespace:
    """The book's four points under ν, in TeX, before and after dividing by ρ."""
    found = solve(NuClassification(example.X, example.Y, nu=nu))
    rho = nu * len(example.X) / np.abs(found.coef).sum()
    values = {"alpha": rho * np.abs(found.coef), "w": rho * found.w, "rho": rho, "C": 1 / rho}
    return SimpleNamespace(**{name: example.tex(value) for name, value in values.items()})


def shares() -> Any:
    nus, ax = np.linspace(0.05, 0.95, 19), canvas(height=3)
    problem = NuClassification(*CLOUDS, kernel=RBF(1))
    models = [solve(replace(problem, nu=nu)) for nu in nus]
    errors = [np.mean(problem.y * m.decision_function(problem.X) < 1 - 1e-6) for m in models]
    support = [len(m.support) / problem.n for m in models]
    ax.plot(nus, support, "o-", color=plot.BLUE, markersize=3, label="support vectors")
    ax.plot([0, 1], [0, 1], "--", color="black", linewidth=0.7, label="ν")
    ax.plot(nus, errors, "s-", color=plot.ORANGE, markersize=3, label="margin errors")
    ax.set(xlabel="ν", ylabel="share of the points")
    ax.legend()
    return ax


def tubes() -> Any:
    X, y = wave(0)
    axes = canvas(2, height=2.5, sharey=True)
    for ax, noise in zip(axes, (1, 3), strict=True):
        signal = np.sin(X[:, 0])
        problem = NuRegression(X, signal + noise * (y - signal), kernel=RBF(0.5), C=10, nu=0.3)
        found = solve(problem)
        plot.tube(problem, found, ax=ax).set_title(f"ε = {found.epsilon:.2f}")
    axes[1].set_ylabel("")
    return axes[0]


def outlines() -> Iterator[tuple[str, Any]]:
    X, _ = clouds(1, 60, 2, apart=5)
    for nu in (0.02, 0.1, 0.2, 0.35, 0.5, 0.8):
        problem = OneClass(X, kernel=RBF(0.2), nu=nu)
        found = solve(problem)
        ax = plot.boundary(problem, found, ax=canvas(height=3.2))
        ax.set_axis_off()
        outside = np.sum(found.decision_function(X) < -1e-6)
        yield f"ν = {nu}: of 60 points, {outside} outside, {len(found.support)} support vectors", ax
