"""Figures and numbers for the chapter on other losses."""

import math
from typing import Any

import numpy as np

from docs.figures import canvas, example
from docs.figures.datasets import clouds
from svmref import Classification, plot, solve
from svmref.learning import coordinate_descent, hinge_objective, pegasos

ROWS, LAMBDA = 200, 0.2


def targets() -> Any:
    loss, target = canvas(2, height=2.9)
    m, pi = np.linspace(-1.5, 2.5, 81), np.linspace(0.005, 0.995, 199)
    curves = [
        ("hinge", plot.ORANGE, "-", np.maximum(0, 1 - m), np.sign(2 * pi - 1)),
        ("squared hinge", plot.BLUE, "-", np.maximum(0, 1 - m) ** 2, 2 * pi - 1),
        ("least squares", "black", ":", (1 - m) ** 2, 2 * pi - 1),
        ("logistic", plot.GREEN, "--", np.log1p(np.exp(-m)), np.log(pi / (1 - pi))),
    ]
    for name, colour, style, values, best in curves:
        loss.plot(m, values, style, color=colour, label=name)
        target.plot(pi, best, style, color=colour)
    loss.set(xlabel="functional margin m", ylabel="loss", ylim=(-0.1, 3), yticks=range(4))
    target.set(xlabel="probability π", ylabel="best f", ylim=(-2.5, 2.5), xticks=[0, 0.5, 1])
    loss.figure.legend(loc="outside upper center", ncols=4, columnspacing=1, handlelength=1.6)
    return loss


def three_machines() -> Any:
    X, y = clouds(0, n=30, d=2, apart=4)
    easy = np.random.default_rng(1).normal((13, 0), 0.6, (12, 2))
    X, y = np.vstack([X, easy]), np.append(y, np.ones(len(easy)))
    ax, x1 = plot.points(X, y, ax=canvas(height=2.9)), np.array([-10, 20])
    ax.get_legend().remove()
    styles = [("-", plot.GREEN), ("--", "grey"), (":", "black")]
    for loss, (style, colour) in zip(Classification.losses, styles, strict=True):
        model = solve(Classification(X, y, C=1, loss=loss))
        x2 = -(model.w[0] * x1 + model.bias) / model.w[1]
        ax.plot(x1, x2, style, color=colour, label=loss.replace("-", " "))
    ax.figure.legend(loc="outside upper center", ncols=3)
    return ax


def errors_when_shifted() -> int:
    problem = Classification(np.add(example.X, 10), example.Y, C=1, bias_penalty=1)
    return int(np.sum(solve(problem).predict(problem.X) != problem.y))


def race() -> Any:
    X, y = clouds(0, ROWS, d=20, apart=3)
    C, rng = 1 / (LAMBDA * ROWS), np.random.default_rng(0)
    best = LAMBDA * solve(Classification(X, y, C=C, bias_penalty=math.inf)).certificate.dual
    passes = np.array([1, 2, 4, 8, 12, 16, 24, 32, 40])
    order = rng.integers(ROWS, size=ROWS * passes[-1])
    path = np.array([*pegasos(X, y, LAMBDA, order[:, None])])
    answers = {
        "Pegasos": [path[:steps].mean(axis=0) for steps in ROWS * passes],
        "dual coordinate descent": [
            coordinate_descent(X, y, C, order[:steps]) * y @ X for steps in ROWS * passes
        ],
    }
    ax = canvas(height=2.7)
    for (name, ws), colour in zip(answers.items(), [plot.ORANGE, plot.BLUE], strict=True):
        excess = [hinge_objective(X, y, LAMBDA, w) - best for w in ws]
        ax.semilogy(passes, excess, "o-", color=colour, label=name, markersize=4)
    ax.set(xlabel="steps, in multiples of n", ylabel="F above its minimum")
    ax.figure.legend(loc="outside upper center", ncols=2)
    return ax


def squared_target(pi: float) -> float:
    twins = Classification([[0], [0]], [1, -1], sample_weight=[pi, 1 - pi], loss="squared-hinge")
    return solve(twins).bias


def two_points(loss: str) -> str:
    return example.tex(solve(Classification([[1], [-1]], [1, -1], C=0.125, loss=loss)).w[0])
