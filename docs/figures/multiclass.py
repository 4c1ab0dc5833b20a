"""Figures and numbers for the chapter on many classes and probabilities."""

from functools import cache
from typing import Any

import numpy as np

from docs.figures import canvas, example
from docs.figures.datasets import Data
from svmref import Classification, Multiclass, Solution, plot, solve
from svmref.learning import class_hinges
from svmref.probability import Platt, fit_platt


def errors(strategy: str) -> int:
    X, y = np.reshape([-2, -1.9, 0, 0.1, 2, 2.1], (6, 1)), np.repeat([0, 1, 2], 2)
    return int(np.sum(solve(Multiclass(X, y, C=0.3, strategy=strategy)).predict(X) != y))


def strategies() -> Any:
    y = np.repeat([0, 1, 2], 15)
    X = np.outer(y, (2.2, 1.6)) + np.random.default_rng(0).normal(0, 0.45, (len(y), 2))
    axes = canvas(3, height=2)
    for ax, name in zip(axes, ("one-vs-one", "one-vs-rest", "crammer-singer"), strict=True):
        model = solve(Multiclass(X, y, C=0.1, strategy=name))
        plot.regions(X, y, model.predict, ax=ax).get_legend().remove()
        ax.set_title(f"{name}\n{np.mean(model.predict(X) == y):.0%}")
        ax.set_axis_off()
    return axes[0]


def shortfalls() -> str:
    return example.tex(class_hinges(np.array([[2, 3, 1.5, 0]]), np.array([0]))[0, 1:], True)


def rare_positives(seed: int, n: int) -> Data:
    y = np.resize([1.0, -1, -1, -1, -1], n)
    return np.outer(y, (0.8, 0.6)) + np.random.default_rng(seed).normal(size=(n, 2)), y


@cache
def calibration() -> tuple[Platt, Solution]:
    (X, y), (held_out, labels) = rare_positives(0, 200), rare_positives(1, 300)
    model = solve(Classification(X, y, sample_weight=np.where(y > 0, 4, 1)))
    return fit_platt(model.decision_function(held_out), labels), model


def sigmoid() -> Any:
    (platt, model), (X, y) = calibration(), rare_positives(2, 20_000)
    f, edges = model.decision_function(X), np.linspace(-3.25, 4.25, 16)
    shares = np.histogram(f[y > 0], edges)[0] / np.histogram(f, edges)[0]
    ax, grid = canvas(height=2.7), np.linspace(edges[0], edges[-1], 101)
    ax.axvspan(
        0, -platt.B / platt.A, color="grey", alpha=0.2, linewidth=0, label="label positive, π < ½"
    )
    ax.axhline(0.5, color="black", linewidth=0.6, linestyle="--")
    ax.plot(grid, platt(grid), color=plot.BLUE, label="Platt's sigmoid")
    ax.plot(edges[:-1] + 0.25, shares, "o", color=plot.ORANGE, markersize=4, label="new points")
    ax.set(xlabel="decision value f", ylabel="probability", yticks=[0, 0.5, 1])
    ax.legend(loc="upper left")
    return ax


def separated() -> Platt:
    y = np.repeat([1, -1], 4)
    return fit_platt(y, y)
