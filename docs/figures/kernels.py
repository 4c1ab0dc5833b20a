"""Feature maps and the kernel trick."""

import math
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from docs.figures import canvas, table
from docs.figures.datasets import circles, clouds
from docs.figures.example import tex
from docs.figures.experiments import draw
from docs.figures.models import classifier
from svmref import RBF, Classification, Linear, Polynomial, Solution, plot, solve
from svmref import polynomial_features as phi

XOR = np.array([[1, 1], [-1, -1], [1, -1], [-1, 1]]), np.array([1, 1, -1, -1])
QUADRATIC = Polynomial(degree=2)


def lifted_rings() -> Any:
    (X, y), axes = circles(0), canvas(2, height=2.8)
    lifted = Classification(X**2, y, C=math.inf)
    plane = solve(lifted)
    plot.points(X, y, ax=axes[0]).set_title("the data")
    angle, (a1, a2) = np.linspace(0, 2 * np.pi, 100), np.sqrt(-plane.bias / plane.w)
    axes[0].plot(a1 * np.cos(angle), a2 * np.sin(angle), color="black", linewidth=1.4)
    plot.boundary(lifted, plane, ax=axes[1]).set(title="its squares", xlabel="x₁²", ylabel="x₂²")
    for ax in axes:
        ax.get_legend().remove()
    return axes[0]


def counts() -> str:
    """How many monomials there are, for a few sizes of data."""
    degrees = 2, 3, 5
    rows = [[f"{d:,}", *(f"{math.comb(d + q, q):,}" for q in degrees)] for d in (2, 10, 100, 784)]
    return table(["$d$", *(f"$q = {q}$" for q in degrees)], rows)


def map_error(root2: float) -> float:
    """The largest error of the six features on ten random points, with `root2` for √2."""
    X = np.random.default_rng(0).normal(size=(10, 2))
    features = phi(X, QUADRATIC)
    features[:, [1, 2, 4]] *= root2 / math.sqrt(2)
    return np.abs(features @ features.T - QUADRATIC(X)).max()


@cache
def xor() -> Solution:
    return classifier(XOR, QUADRATIC, C=math.inf)


def matrix(K: Any) -> str:
    """A small matrix in TeX."""
    rows = r" \\ ".join(" & ".join(map(tex, row)) for row in K)
    return rf"\begin{{pmatrix}} {rows} \end{{pmatrix}}"


def xor_boundary() -> Any:
    problem, ax = Classification(*XOR, kernel=QUADRATIC, C=math.inf), canvas(height=3.2)
    ax.set(xlim=(-2.2, 2.2), ylim=(-2.2, 2.2))
    return plot.boundary(problem, xor(), ax=ax)


def degrees() -> Any:
    axes = canvas(3, height=2.1)
    for ax, q in zip(axes, (1, 2, 6), strict=True):
        draw(circles(0, noise=2), Polynomial(q), ax)
        ax.set_title(f"q = {q}")
    return axes[0]


def support_counts() -> str:
    """Support vectors as the data grows, when the classes are apart and when they are not."""
    cases = {
        "apart, linear": (8, Linear()),
        "overlapping, linear": (2, Linear()),
        "apart, narrow kernel": (8, RBF(100)),
    }
    sizes = 50, 200, 800
    rows = [
        [name, *(len(classifier(clouds(0, n, 2, apart), kernel).support) for n in sizes)]
        for name, (apart, kernel) in cases.items()
    ]
    return table(["two clouds", *(f"$n = {n}$" for n in sizes)], rows)


def middle_class() -> SimpleNamespace:
    """The hard margin for a negative point at 0 between positive ones at ±1, in TeX."""
    found = classifier((np.c_[[-1, 0, 1]], np.array([1, -1, 1])), QUADRATIC, C=math.inf)
    return SimpleNamespace(alpha=tex(np.abs(found.coef)), b=tex(found.bias))
