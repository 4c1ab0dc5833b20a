"""Figures and numbers for the chapter on the KKT conditions."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from docs.figures import canvas, example, table
from svmref import Classification, certify, geometry, plot, solve


def staircase() -> Any:
    """A machine on overlapping classes, and each multiplier against its functional margin."""
    problem = example.crowd(C=1)
    best = solve(problem)
    left, right = canvas(2, height=2.6)
    plot.boundary(problem, best, ax=left).get_legend().remove()
    m, alpha = geometry.margins(problem, best.w, best.bias), np.abs(best.coef)
    right.plot([m.min() - 0.3, 1, 1, m.max() + 0.3], [1, 1, 0, 0], color="black", linewidth=0.7)
    for sign, colour, marker in (-1, plot.BLUE, "o"), (1, plot.ORANGE, "s"):
        own = problem.signs == sign
        right.scatter(m[own], alpha[own], s=18, c=colour, marker=marker, linewidths=0, zorder=3)
    right.set(
        xlabel="functional margin m", ylabel="α", xticks=range(math.ceil(m.min()), int(m.max()) + 1)
    )
    right.set_yticks([0, 1], ["0", "C"])
    return left


def _by_point(columns: dict[str, Any]) -> str:
    rows = zip(*columns.values(), strict=True)
    cells = [[f"$x_{i}$", *(f"${example.tex(v)}$" for v in row)] for i, row in enumerate(rows, 1)]
    return table(["point", *(f"${name}$" for name in columns)], cells)


def optimum_table(C: float) -> str:
    problem, best = example.problem(C), example.solution(C)
    alpha = np.abs(best.coef)
    return _by_point(
        {
            "m_i": geometry.margins(problem, best.w, best.bias),
            r"\xi_i": geometry.slack(problem, best.w, best.bias),
            r"\alpha_i": alpha,
            r"\mu_i": C - alpha,
        }
    )


def _guess() -> tuple[Classification, Any, Any, float]:
    """A feasible α that is not optimal, its w, and a bias."""
    problem, alpha = example.problem(0.5), np.array([0.5, 0, 0.5, 0])
    return problem, alpha, geometry.normal(problem, alpha), -1


def guess() -> SimpleNamespace:
    problem, alpha, w, b = _guess()
    proof = certify(problem, alpha * problem.signs, b)
    miss = w - example.solution(problem.C).w
    values = {"alpha": alpha, "w": w, "b": b, "miss": miss @ miss}
    values |= {"P": proof.primal, "D": proof.dual, "gap": proof.gap}
    return SimpleNamespace(**{name: example.tex(value) for name, value in values.items()})


def guess_table() -> str:
    problem, alpha, w, b = _guess()
    m, xi = geometry.margins(problem, w, b), geometry.slack(problem, w, b)
    terms = sum(geometry.slackness_products(problem, w, b, xi, alpha))
    return _by_point({r"\alpha_i": alpha, "m_i": m, r"\text{term}": terms})
