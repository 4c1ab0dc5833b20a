"""Figures and numbers for the chapter on convex problems."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from docs.figures import canvas, example
from svmref import Classification, geometry, plot, solve


def landscapes() -> Any:
    problem = example.crowd(C=1, n=20)
    w, biases = solve(problem).w / 2, np.linspace(-2.5, 2.5, 501)
    m = np.array([geometry.margins(problem, w, b) for b in biases])
    losses = {"hinge loss": np.maximum(0, 1 - m), "count of errors": m <= 0}
    axes = canvas(2, height=2.5)
    for ax, (name, loss) in zip(axes, losses.items(), strict=True):
        ax.plot(biases, w @ w / 2 + loss.sum(axis=1), color=plot.BLUE)
        ax.set(title=name, xlabel="b", ylim=(0, None))
    axes[0].set_ylabel("objective")
    return axes[0]


def saddle() -> Any:
    z, ax = np.linspace(-0.6, 2.4, 121), canvas(height=3)
    ax.axvspan(1, z[-1], color="grey", alpha=0.15, linewidth=0)
    ax.text(2.35, -0.33, "feasible", ha="right")
    ax.plot(z, z**2 / 2, color="black", linewidth=1.8, label="objective (α = 0)")
    for alpha, colour in [(0.4, plot.BLUE), (1, plot.GREEN), (1.8, plot.ORANGE)]:
        ax.plot(z, z**2 / 2 + alpha * (1 - z), color=colour, linewidth=1, label=f"α = {alpha}")
        ax.plot(alpha, alpha - alpha**2 / 2, "o", color=colour)
    ax.set(xlabel="z", ylabel="Lagrangian", xlim=(z[0], z[-1]), ylim=(-0.4, 1.8))
    ax.figure.legend(loc="outside upper center", ncols=4, columnspacing=1, handlelength=1.4)
    return ax


def boxes() -> Any:
    e, axes = np.array([-1, 0, 1]), canvas(3, height=1.9, sharey=True)
    named = {"[0, C]": (0, 1), "[−C, 0]": (-1, 0), "[−C, C]": (-1, 1)}
    for ax, (name, (lo, hi)) in zip(axes, named.items(), strict=True):
        ax.plot(e, np.maximum(lo * e, hi * e), color=plot.ORANGE, linewidth=2)
        ax.set(title=f"box {name}", xlabel="error e", xticks=e)
    axes[0].set_yticks([0, 1], ["0", "C"])
    axes[0].set_ylabel("loss")
    return axes[0]


def nearest() -> SimpleNamespace:
    """The point of z·(1, 2) ≥ 5 nearest the origin: the hard margin of ±(1, 2)/5."""
    best = solve(Classification([(0.2, 0.4), (-0.2, -0.4)], [1, -1], C=np.inf))
    values = {"z": best.w, "alpha": np.abs(best.coef).sum() / 5, "value": best.certificate.dual}
    return SimpleNamespace(**{name: example.tex(value) for name, value in values.items()})


def two_point_dual() -> str:
    alpha, z = np.arange(0, 3, 0.25)[:, None], np.array([0, 1])
    return example.tex((z + alpha * (0.5 - z)).min(axis=1).max())


def upper_quartile() -> int:
    y = np.arange(1, 11)
    return min(y, key=lambda b: np.maximum((y - b) * 3 / 4, (b - y) / 4).sum())
