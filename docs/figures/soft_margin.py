"""Figures and numbers for the chapter on the soft margin."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from docs.figures import canvas, example, table
from svmref import Classification, geometry, plot, solve

INTRUDER = (1.1, 1.1)


def slacks() -> Any:
    """A line from each point with slack to its own margin boundary."""
    problem = example.crowd(C=0.5, n=20)
    best = solve(problem)
    ax = plot.boundary(problem, best, ax=canvas())
    push = problem.signs * geometry.slack(problem, best.w, best.bias) / (best.w @ best.w)
    for x, t in zip(problem.X[push != 0], push[push != 0], strict=True):
        ax.plot(*np.transpose([x, x + t * best.w]), color=plot.GREEN, linewidth=1.2)
    return ax


def losses() -> Any:
    m = np.linspace(-1.5, 2.5, 81)
    hinge = np.maximum(0, 1 - m)
    ax = canvas(height=2.6)
    ax.plot([m[0], 0, 0, m[-1]], [1, 1, 0, 0], color="black", linewidth=1, label="error")
    ax.plot(m, hinge, color=plot.ORANGE, linewidth=2, label="hinge")
    ax.plot(m, hinge**2, color=plot.BLUE, linestyle="--", label="squared hinge")
    ax.set(
        xlabel="functional margin m",
        ylabel="loss",
        ylim=(-0.1, 3),
        xticks=range(-1, 3),
        yticks=range(4),
    )
    ax.legend()
    return ax


def path_table() -> str:
    rows = [(C, example.at(C)) for C in (0.1, 0.25, 0.5, 0.75, 1, 10)]
    cells = [[f"${v}$" for v in (C, at.alpha, at.w, at.b, at.slack)] for C, at in rows]
    return table(["$C$", r"$\alpha$", "$w$", "$b$", r"$\sum \xi$"], cells)


def sweep() -> Iterator[tuple[str, Any]]:
    for C in (0.05, 0.1, 0.15, 0.25, 0.5, 0.75, 1, 10):
        best = example.solution(C)
        total = geometry.slack(example.problem(C), best.w, best.bias).sum()
        label = f"C = {C:g}: width {2 / math.hypot(*best.w):.2f}, slack {total:.2f}"
        yield label, example.street(example.problem(C))


def fickle(C: float) -> Classification:
    """Five points on which a larger C makes more training errors."""
    return Classification([(0, 0), (4, 3), (2, 2), (5, 0), (5, 3)], [1, 1, -1, -1, -1], C=C)


def errors(problem: Classification) -> int:
    return int(np.sum(solve(problem).predict(problem.X) != problem.y))


def total_slack(problem: Classification) -> float:
    best = solve(problem)
    return geometry.slack(problem, best.w, best.bias).sum()


def intruded(C: float = math.inf) -> tuple[float, float]:
    """The street's width, and the intruder's multiplier."""
    best = solve(example.with_point(INTRUDER, +1, C))
    return 2 / math.hypot(*best.w), best.coef[-1]


def intruder() -> Any:
    axes = canvas(2, height=2.5, sharey=True)
    for ax, C in zip(axes, (math.inf, 1), strict=True):
        problem = example.with_point(INTRUDER, +1, C)
        ax.set(**example.VIEW, title=f"C = {C:g}".replace("inf", "∞"))
        plot.boundary(problem, solve(problem), ax=ax).get_legend().remove()
        ax.set(xlabel="", ylabel="")
    return axes[0]


def far_outlier() -> tuple[float, float]:
    """The multiplier of a positive point far on the negative side, and the angle that w turns."""
    best, old = solve(example.with_point((-100, -100), +1, C=1)), example.solution(1).w
    cosine = best.w @ old / (math.hypot(*best.w) * math.hypot(*old))
    return best.coef[-1], math.degrees(math.acos(cosine))
