"""Figures and numbers for the chapter on duality."""

from dataclasses import replace
from typing import Any

import numpy as np

from docs.figures import canvas, example
from svmref import RBF, geometry, plot, solve
from svmref.solvers.qp import solve_dual


def meeting() -> Any:
    """Both objectives, as the optimum's plane and its multipliers are scaled by t."""
    problem, best = example.problem(2), example.solution(2)
    ts = np.linspace(0, 2, 81)
    P = [geometry.primal_objective(problem, t * best.w, t * best.bias) for t in ts]
    D = [geometry.dual_objective(problem, t * np.abs(best.coef)) for t in ts]
    ax = canvas(height=2.8)
    ax.axhline(best.certificate.dual, color="black", linewidth=0.7, linestyle="--")
    ax.plot(ts, P, color=plot.ORANGE, label="P at the plane (tw, tb)")
    ax.plot(ts, D, color=plot.BLUE, label="D at the multipliers tα")
    ax.set(xlabel="t", ylabel="objective", xlim=(0, 2), ylim=(0, 4), yticks=range(5))
    ax.legend(loc="upper center", bbox_to_anchor=(0.53, 1.03))
    return ax


def dual_at(*alpha: float) -> str:
    return example.tex(geometry.dual_objective(example.problem(), alpha))


def biases() -> Any:
    """The primal objective against b, with w held at its optimum."""
    axes = canvas(2, height=2.4)
    for ax, C in zip(axes, (0.5, 0.1), strict=True):
        best = example.solution(C)
        bs = best.bias + np.linspace(-0.4, 0.4, 81)
        P = [geometry.primal_objective(example.problem(C), best.w, b) for b in bs]
        ax.plot(bs, P, color=plot.ORANGE)
        floor = [best.certificate.primal] * 2
        ax.plot(best.bias_interval, floor, color=plot.GREEN, linewidth=3, marker="o", markersize=3)
        ax.set(title=f"C = {C:g}", xlabel="b")
        ax.locator_params(nbins=4)
    axes[0].set_ylabel("P")
    return axes[0]


def averaged(C: float) -> tuple[str, float]:
    """The mean of y − w·x over all support vectors, and the primal objective that it gives."""
    problem, best = example.problem(C), example.solution(C)
    b = (problem.signs - problem.X @ best.w)[best.support].mean()
    return example.tex(b), geometry.primal_objective(problem, best.w, b)


def twins() -> tuple[float, ...]:
    """The multipliers of two copies of x₁, by SMO and then by the QP."""
    problem = example.with_point(example.X[0], +1)
    return *solve(problem).coef[[0, 4]], *solve_dual(problem).alpha[[0, 4]]


def under_rbf() -> tuple[float, float]:
    """f(x₂) of the RBF machine, and the value that Σαyx gives in its place."""
    problem = replace(example.problem(10), kernel=RBF(1))
    best, x = solve(problem), problem.X[1]
    return best.decision_function([x])[0], best.coef @ problem.X @ x + best.bias
