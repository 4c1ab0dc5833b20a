"""Figures and numbers for the chapter on the margin."""

import math
from typing import Any

import numpy as np

from docs.figures import canvas, example, table
from svmref import Classification, Infeasible, geometry, plot, solve

#: Three planes (w, b) that separate the example.
CANDIDATES = {"I": ((2, 1), -5), "II": ((1, 3), -7), "III": ((1, 1), -3)}


def _points(problem: Classification) -> Any:
    return example.name_points(plot.points(problem.X, problem.y, ax=example.axes()))


def candidates() -> Any:
    ax = _points(example.problem())
    x = np.array(ax.get_xlim())
    for (name, (w, b)), dashes, height in zip(
        CANDIDATES.items(), (":", "-.", "-"), (3.4, 0.9, -0.3), strict=True
    ):
        ax.plot(x, -(w[0] * x + b) / w[1], color="black", linewidth=1, linestyle=dashes)
        place = -(w[1] * height + b) / w[0], height
        ax.annotate(name, place, (4, 3), textcoords="offset points")
    return ax


def foot() -> Any:
    """The way from x₂ to the first candidate."""
    w, b = map(np.array, CANDIDATES["I"])
    x = np.array(example.X[1])
    landing = x - (w @ x + b) / (w @ w) * w
    along = np.array([-w[1], w[0]])
    z = landing - 0.55 * along
    ax = canvas(height=2.2)
    ax.plot(*np.transpose([landing - 0.8 * along, landing + 0.7 * along]), color="black")
    ax.plot(*np.transpose([landing, x]), color=plot.ORANGE, marker=".")
    ax.plot(*np.transpose([z, x]), color=plot.ORANGE, marker=".", linestyle=":")
    base = landing + 0.45 * along
    arrow = {"arrowstyle": "-|>", "color": plot.GREEN, "linewidth": 1.5, "shrinkA": 0}
    ax.annotate("", base + 0.45 * w, base, arrowprops=arrow)
    labels = {"x": x, "w": base + 0.45 * w}, {"x₀": landing, "z": z, "f = 0": base}
    for places, offset, side in zip(labels, (6, -6), ("left", "right"), strict=True):
        for name, place in places.items():
            ax.annotate(name, place, (offset, -4), textcoords="offset points", ha=side)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax


def candidate_table() -> str:
    problem, tex = example.problem(), example.tex
    rows = [
        [
            name,
            f"${tex(w)}$",
            f"${b}$",
            f"${tex(geometry.margins(problem, w, b))}$",
            f"{geometry.geometric_margin(problem, w, b):.3f}",
        ]
        for name, (w, b) in CANDIDATES.items()
    ]
    return table(["line", "$w$", "$b$", "$m$", r"$\min m / \lVert w \rVert$"], rows)


def hulls() -> Any:
    problem, X = example.problem(), example.problem().X
    ax = example.street(problem)
    ax.plot(*X[:2].T, color=plot.ORANGE, linewidth=3, alpha=0.5)
    ax.plot(*X[2:].T, color=plot.BLUE, linewidth=3, alpha=0.5)
    plus, minus = geometry.hull_points(problem, np.abs(example.solution().coef))
    arrow = {"arrowstyle": "-|>", "color": plot.GREEN, "linewidth": 1.5, "shrinkA": 0}
    ax.annotate("", plus, minus, arrowprops=arrow)
    ax.plot(*minus, ".", color="black")
    for name, place, offset in ("x₊", plus, (11, -8)), ("x₋", minus, (-16, -10)):
        ax.annotate(name, place, offset, textcoords="offset points", style="italic")
    return ax


def width() -> float:
    return 2 / math.hypot(*example.solution().w)


def lattice() -> Classification:
    """The example with x₄ slid along its margin, to face x₁."""
    return Classification([*example.X[:3], (1, 1)], example.Y, C=math.inf)


def without_x4() -> Classification:
    return Classification(example.X[:3], example.Y[:3], C=math.inf)


def witness() -> str:
    """The weights at which the hulls meet once (1, 1) is added as a positive point."""
    try:
        solve(example.with_point((1, 1), +1))
    except Infeasible as error:
        return example.tex(error.witness)
    raise ValueError("the classes are separable")


def on_a_line(n: int = 3) -> Classification:
    """The first n of three points on a line. The last has α = 0, and yet limits the bias."""
    return Classification([[2], [1], [0]][:n], [1, -1, -1][:n], C=0.5)


def bias_on_a_line(n: int) -> float:
    return solve(on_a_line(n)).bias
