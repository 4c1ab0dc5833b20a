"""Regression in a tube."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from docs.figures import canvas
from docs.figures.datasets import wave
from docs.figures.example import tex
from svmref import RBF, Regression, plot, solve


def problem(C: float = 1, epsilon: float = 1) -> Regression:
    """The worked example: three points on the line y = 2x."""
    return Regression([[0], [1], [2]], [0, 2, 4], C=C, epsilon=epsilon)


def at(C: float = 1) -> SimpleNamespace:
    """The example's optimum in TeX, under the book's symbols."""
    found = solve(problem(C))
    values = {
        "w": found.w[0],
        "b": found.bias,
        "least": found.bias_interval[0],
        "greatest": found.bias_interval[1],
        "c": found.coef,
        "P": found.certificate.primal,
        "D": found.certificate.dual,
    }
    return SimpleNamespace(**{name: tex(value) for name, value in values.items()})


def _tube(task: Regression) -> Any:
    ax = canvas(height=3)
    ax.set(xlim=(-0.4, 2.4), ylim=(-1, 5), xticks=range(3))
    return plot.tube(task, solve(task), ax=ax)


def example() -> Any:
    return _tube(problem())


def losses() -> Any:
    miss, ax = np.linspace(-3, 3, 121), canvas(height=2.4)
    ax.plot(miss, miss**2 / 2, color=plot.ORANGE, linestyle="--", label="half the square")
    ax.plot(miss, np.maximum(np.abs(miss) - 1, 0), color=plot.BLUE, label="ε-insensitive")
    ax.set_xticks([-1, 0, 1], ["−ε", "0", "ε"])
    ax.set(xlabel="y − f(x)", ylabel="loss", yticks=[0], ylim=(-0.1, 3))
    ax.legend(loc="upper center")
    return ax


def widening() -> Iterator[tuple[str, Any]]:
    for epsilon in (0, 0.5, 1, 1.5, 2, 2.5):
        task = problem(epsilon=epsilon)
        yield f"ε = {epsilon:g}: w = {solve(task).w[0]:.3g}", _tube(task)


def outlier() -> Any:
    X, y = wave(0)
    y[28] += 5
    task, ax = Regression(X, y, kernel=RBF(0.5), C=1, epsilon=0.2), canvas(height=3.2)
    plot.tube(task, solve(task), ax=ax)
    x = np.linspace(*ax.get_xlim(), 200)[:, None]
    ridge = np.linalg.solve(task.kernel(X) + np.eye(len(X)) / task.C, y)
    ax.plot(x, task.kernel(x, X) @ ridge, "--", color=plot.GREEN, label="least squares")
    ax.legend(loc="upper left")
    return ax
