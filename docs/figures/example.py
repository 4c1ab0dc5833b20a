"""The worked example that the book carries through its chapters: four points in the plane."""

import math
from fractions import Fraction
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from docs.figures import canvas
from svmref import Classification, Solution, geometry, plot, solve

X = ((2, 2), (4, 3), (0, 2), (2, 0))
Y = (1, 1, -1, -1)
VIEW = {"xlim": (-0.9, 5.2), "ylim": (-0.7, 3.7), "yticks": range(4)}


def problem(C: float = math.inf) -> Classification:
    return Classification(X, Y, C=C)


@cache
def solution(C: float = math.inf) -> Solution:
    return solve(problem(C))


def with_point(x: Any, y: int, C: float = math.inf) -> Classification:
    """The example with a fifth point."""
    return Classification([*X, x], [*Y, y], C=C)


def crowd(C: float, n: int = 40) -> Classification:
    """Two overlapping classes, for what four points are too few to show."""
    y = np.resize([1, -1], n)
    noise = np.random.default_rng(0).normal(size=(n, 2))
    return Classification(noise * (1.2, 0.9) + np.outer(y, (1.1, 0.6)), y, C=C)


def tex(value: Any, decimal: bool = False) -> str:
    """A simple fraction, or a vector of them, in TeX. Tenths and the like are decimals."""
    if np.ndim(value):
        return "(" + r",\, ".join(tex(entry, decimal) for entry in value) + ")"
    q = Fraction(float(value)).limit_denominator(1000)
    if abs(q - value) > 1e-12:
        raise ValueError(f"{value} is not a number to check on paper")
    if decimal or q.denominator in (1, 5, 10, 20, 25, 50, 100):
        return f"{float(q):g}"
    return rf"{'-' * (q < 0)}\tfrac{{{abs(q.numerator)}}}{{{q.denominator}}}"


def at(C: float = math.inf) -> SimpleNamespace:
    """The example's optimum in TeX, under the book's symbols."""
    return describe(problem(C))


def describe(task: Classification) -> SimpleNamespace:
    """A linear problem's optimum in TeX, under the book's symbols."""
    found = solve(task)
    w, b, alpha = found.w, found.bias, np.abs(found.coef)
    least, greatest = found.bias_interval
    values = {
        "w": w,
        "ww": w @ w,
        "b": b,
        "least": least,
        "greatest": greatest,
        "alpha": alpha,
        "m": geometry.margins(task, w, b),
        "r": task.signs - task.X @ w,
        "slack": geometry.slack(task, w, b).sum(),
        "P": found.certificate.primal,
        "D": found.certificate.dual,
    }
    tenths = not np.allclose(4 * w, np.round(4 * w))
    return SimpleNamespace(**{name: tex(value, tenths) for name, value in values.items()})


def axes() -> Any:
    """Axes that show the whole example."""
    ax = canvas(height=3.4)
    ax.set(**VIEW)
    return ax


def name_points(ax: Any) -> Any:
    """Write x₁ to x₄ beside the points, and not on the axes, where they would mean features."""
    ax.set(xlabel="", ylabel="")
    for name, x, y in zip("₁₂₃₄", X, Y, strict=True):
        ax.annotate(
            f"x{name}",
            x,
            (0, 12) if y > 0 else (-13, -9),
            textcoords="offset points",
            ha="center",
            va="center",
        )
    return ax


def street(task: Classification) -> Any:
    """The street of the example, or of a variant of it."""
    return name_points(plot.boundary(task, solve(task), ax=axes()))
