"""Figures and numbers for the chapter on generalisation."""

import math
from typing import Any

import numpy as np

from docs.figures import canvas, example
from docs.figures.datasets import circles
from docs.figures.models import (
    accuracy,
    feature_distances,
    left_out_margin,
    mean_over_signs,
    weight_norm,
)
from svmref import RBF, Classification, Solution, plot, solve
from svmref.learning import perceptron

TRIALS, ROWS = 10, 60


def mistakes_in(d: int, seed: int, margin: float = 0.2) -> int:
    """The perceptron's mistakes on unit vectors whose first feature is ±margin."""
    rng = np.random.default_rng(seed)
    y, rest = rng.choice([-1, 1], 200), rng.normal(size=(200, d - 1))
    rest *= math.sqrt(1 - margin**2) / np.linalg.norm(rest, axis=1, keepdims=True)
    return sum(1 for _ in perceptron(np.column_stack([margin * y, rest]), y))


def mistakes() -> Any:
    ax, dimensions = canvas(height=2.5), [2, 3, 10, 30, 100, 300, 1000]
    counts = [np.mean([mistakes_in(d, seed) for seed in range(TRIALS)]) for d in dimensions]
    ax.axhline(25, color="black", linestyle="--", linewidth=0.8)
    ax.text(2, 26, "the bound (R/a)²")
    ax.plot(dimensions, counts, "o-", color=plot.BLUE)
    ax.set(xscale="log", xlabel="features", ylabel="mistakes", ylim=(0, 30))
    ax.set_xticks([10, 100, 1000], ["10", "100", "1,000"])
    return ax


def radius_margin(problem: Classification, model: Solution) -> float:
    return (feature_distances(problem.kernel(problem.X)).max() * weight_norm(model)) ** 2


def bounds() -> Any:
    gammas, train, test = (
        [0.05, 0.15, 0.5, 1.5, 5, 15, 50],
        circles(0, ROWS, 1.5),
        circles(1, 2000, 1.5),
    )
    rows = []
    for gamma in gammas:
        problem = Classification(*train, kernel=RBF(gamma), C=math.inf)
        model = solve(problem)
        errors = sum(left_out_margin(problem, i) <= 0 for i in model.support)
        counts = np.array([radius_margin(problem, model), len(model.support), errors])
        rows.append([*counts / ROWS, 1 - accuracy(model, test)])
    names = ["radius–margin bound", "support vectors", "leave-one-out errors", "test errors"]
    styles = [(plot.ORANGE, "s-"), (plot.BLUE, "o-"), (plot.GREEN, "^-"), ("black", "--")]
    ax = canvas(height=3.2)
    for shares, name, (colour, style) in zip(np.transpose(rows), names, styles, strict=True):
        ax.plot(gammas, 100 * shares, style, color=colour, label=name, markersize=4)
    ax.set(xscale="log", xlabel="γ", ylabel="% of the points", ylim=(-4, 200))
    ax.set_xticks([0.1, 1, 10], ["0.1", "1", "10"])
    ax.figure.legend(loc="outside upper center", ncols=2)
    return ax


def example_margin(i: int) -> float:
    return left_out_margin(example.problem(), i)


def example_bound(i: int) -> float:
    problem = example.problem()
    return abs(example.solution().coef[i]) * feature_distances(problem.kernel(problem.X)).max() ** 2


def mistakes_on_axes(n: int) -> int:
    return sum(1 for _ in perceptron(np.eye(n), np.resize([1, -1], n)))


def scaled_bound(factor: float) -> float:
    problem = Classification(factor * np.array(example.X), example.Y, C=math.inf)
    return radius_margin(problem, solve(problem))


def twins() -> float:
    return mean_over_signs(np.ones((2, 2)))
