"""Small problems with certified answers, for projects that want no Python in their tests.

Each is aimed at a mistake, and small enough to solve on paper.
"""

from __future__ import annotations

import math
from itertools import product
from typing import Any

import numpy as np

from svmref import __version__
from svmref.errors import InvalidInput
from svmref.formats.json_text import dumps, plain
from svmref.formats.problem_json import problem_to_json
from svmref.kernels import RBF, Polynomial, Precomputed
from svmref.numerics.arrays import Array
from svmref.oracle.audit.assessment import TOL
from svmref.oracle.campaign.scope import Names, kernel_names, task_names
from svmref.problems import (
    Classification,
    NuClassification,
    NuRegression,
    OneClass,
    Problem,
    Regression,
)
from svmref.solvers import solve

FORMAT, VERSION = "svmref-vectors", 1
RULE = (
    "Train on problem. Let f be your decision values at points, and s = f[0] - decision[0] "
    "clipped to [-bias_slack, bias_slack]. Pass if every |f[i] - decision[i] - s| <= tolerance."
)
#: Digits past these are rounding, and would differ from one machine to the next.
DECIMALS = 10
MISTAKES = {
    "bias-negated": "Adding rho, which is minus the bias.",
    "bias-missing": "Leaving out the bias.",
    "bias-regularised": "Treating the bias as the weight of a constant feature.",
    "bias-all-support": "Averaging the bias over all support vectors, not only the free ones.",
    "bias-at-bound": "Taking the bias from a support vector whose multiplier is at C.",
    "no-free-support": "Dividing by the number of free support vectors, which can be zero.",
    "labels-flipped": "Making the smaller label the positive one.",
    "first-label-positive": "Making the first row's label the positive one.",
    "alpha-unsigned": "Predicting with alpha, not alpha times the label.",
    "squared-hinge": "Minimising the squared hinge loss.",
    "mean-loss": "Minimising the mean loss, which divides C by the number of rows.",
    "other-C": "Ignoring or scaling C.",
    "outside-box": "Clipping an SMO step to the wrong bounds.",
    "unbalanced": "Dropping the constraint that the coefficients sum to zero.",
    "zero-curvature": "Skipping an SMO pair whose two rows are equal.",
    "stopped-early": "Stopping before the optimum.",
    "dropped-small": "Discarding small coefficients by a fixed threshold.",
    "weights-ignored": "Ignoring the sample weights.",
    "weights-swapped": "Giving each class the other's weight.",
    "gamma-sigma": "Using gamma as the width sigma.",
    "other-gamma": "Ignoring or scaling gamma.",
    "distance-not-squared": "Not squaring the distance in the RBF kernel.",
    "other-coef0": "Ignoring the polynomial kernel's coef0.",
    "standardised": "Standardising the features unasked.",
    "min-max": "Scaling the features to [0, 1] unasked.",
    "epsilon-halved": "Taking epsilon for the tube's whole width.",
    "epsilon-doubled": "Using a tube twice as wide.",
    "other-nu": "Ignoring or scaling nu.",
    "rescaled": "Scaling a nu or one-class answer otherwise than LIBSVM does.",
}


def _example(
    name: str, about: str, catches: str, kind: type[Problem], X: list[Any], *y: Any, **rest: Any
) -> dict[str, Any]:
    """A problem, and the mistakes that it catches. Rows of one feature are plain numbers."""
    problem = kind([row if isinstance(row, list) else [row] for row in X], *y, **rest)
    return {"name": name, "about": about, "catches": catches.split(), "problem": problem}


# fmt: off
EXAMPLES = [
    _example("two-points", "The plane lies halfway between two points, away from the origin.",
             "bias-negated bias-missing bias-regularised labels-flipped first-label-positive "
             "alpha-unsigned unbalanced",
             Classification, [1, 3], [-1, 1], C=1),
    _example("three-points", "Every point holds the margin, so one SMO step cannot reach it.",
             "stopped-early",
             Classification, [[0, 0], [2, 0], [1, 2]], [-1, -1, 1], C=10),
    _example("hard-margin", "C is infinite, and the street is narrow.",
             "other-C",
             Classification, [0, 0.125, 1], [-1, 1, 1], C=math.inf),
    _example("one-capped", "One multiplier is at C, so its point says nothing about the bias.",
             "bias-all-support bias-at-bound squared-hinge mean-loss other-C",
             Classification, [[2, 2], [4, 3], [0, 2], [2, 0]], [1, 1, -1, -1], C=0.5),
    _example("all-capped", "No support vector is free, so the bias is a whole interval.",
             "no-free-support mean-loss other-C",
             Classification, [1, 2], [-1, 1], C=0.25),
    _example("clipped-step", "The box of the one positive point stops the steps that use it.",
             "outside-box squared-hinge",
             Classification, [0, 1, 2, 3], [-1, -1, -1, 1], C=0.5),
    _example("equal-rows", "Two equal rows have opposite labels, so their pair has no curvature.",
             "zero-curvature",
             Classification, [1, 1, -1, 3], [1, -1, -1, 1], C=2),
    _example("large-features", "The features are large, so the coefficients are small.",
             "dropped-small standardised min-max",
             Classification, [0, 100, 400], [-1, 1, 1], C=0.5),
    _example("class-weights", "The positive class weighs four times the negative one.",
             "weights-ignored weights-swapped",
             Classification, [0, 1, 2, 3], [-1, 1, -1, 1], C=0.25, sample_weight=[1, 4, 1, 4]),
    _example("rbf-two-points", "Away from the two points, f shows the kernel's shape.",
             "other-gamma gamma-sigma",
             Classification, [0, 2], [-1, 1], kernel=RBF(gamma=0.125), C=1),
    _example("rbf-three-points", "A point of one class lies between two of the other.",
             "other-gamma gamma-sigma distance-not-squared standardised min-max",
             Classification, [0, 2, 5], [1, -1, 1], kernel=RBF(gamma=0.25), C=10),
    _example("xor", "No plane separates these, and a quadratic does. Every multiplier is 1/8.",
             "alpha-unsigned",
             Classification, [[1, 1], [1, -1], [-1, -1], [-1, 1]], [1, -1, 1, -1],
             kernel=Polynomial(degree=2, gamma=1, coef0=1), C=10),
    _example("quadratic", "A parabola that is not centred needs the kernel's linear terms.",
             "other-coef0 other-gamma",
             Classification, [-1, 0, 2], [1, -1, 1],
             kernel=Polynomial(degree=2, gamma=0.5, coef0=2), C=0.5),
    _example("precomputed", "X is the Gram matrix of the points 1, 2 and 4 under 1 + xz.",
             "bias-missing",
             Classification, [[2, 3, 5], [3, 5, 9], [5, 9, 17]], [-1, -1, 1],
             kernel=Precomputed(), C=10),
    _example("tube", "The flattest line in the tube touches both of its edges.",
             "epsilon-halved epsilon-doubled bias-missing",
             Regression, [0, 1, 2], [1, 3, 5], C=10, epsilon=0.5),
    _example("wide-tube", "The tube holds every point, so there is no support vector at all.",
             "no-free-support epsilon-halved",
             Regression, [0, 1, 2], [4, 5, 6], C=1, epsilon=1.5),
    _example("outlier", "One target lies far outside the tube, and pulls with no more than C.",
             "bias-all-support mean-loss",
             Regression, [0, 1, 2, 3, 4], [0, 1, 9, 3, 4], C=0.25, epsilon=0.25),
    _example("rbf-bump", "A bump, fitted with weights.",
             "weights-ignored gamma-sigma",
             Regression, [0, 1, 2], [0, 3, 1], kernel=RBF(gamma=1), C=1, epsilon=0.25,
             sample_weight=[1, 3, 2]),
    _example("nu-margin", "The answer is divided by the margin, so that free points have f = ±1.",
             "other-nu rescaled",
             NuClassification, [0, 2, 4, 6, 8, 12], [-1, -1, -1, 1, 1, 1], nu=0.8),
    _example("nu-tube", "The tube finds its own width.",
             "other-nu",
             NuRegression, [0, 1, 2, 3], [0, 2, 1, 4], C=0.25, nu=0.75),
    _example("one-class", "The coefficients sum to nu times the number of rows.",
             "other-nu rescaled",
             OneClass, [0, 1, 2, 5], kernel=RBF(gamma=0.25), nu=0.8),
]
# fmt: on


def vectors(tasks: Names = "all", kernels: Names = "all") -> dict[str, Any]:
    """The file of test vectors, as a JSON object."""
    wanted = set(product(task_names(tasks), kernel_names(kernels)))
    chosen = [e for e in EXAMPLES if (e["problem"].task, e["problem"].kernel.name) in wanted]
    if not chosen:
        raise InvalidInput("no vector has one of these tasks with one of these kernels")
    caught = {mistake for example in chosen for mistake in example["catches"]}
    return {
        "format": FORMAT,
        "version": VERSION,
        "svmref": __version__,
        "rule": RULE,
        "mistakes": {name: text for name, text in MISTAKES.items() if name in caught},
        "vectors": [_vector(example) for example in chosen],
    }


def as_text(file: dict[str, Any]) -> str:
    """The file's JSON, with a line for each field of each vector."""

    def lines(value: Any, depth: int) -> str:
        margin = "\n" + "  " * depth
        if isinstance(value, dict) and depth < 4:
            items = [f"{dumps(key)}: {lines(item, depth + 1)}" for key, item in value.items()]
            return f"{{{margin}  " + f",{margin}  ".join(items) + f"{margin}}}"
        if isinstance(value, list) and depth < 2:
            items = [lines(item, depth + 1) for item in value]
            return f"[{margin}  " + f",{margin}  ".join(items) + f"{margin}]"
        return dumps(value)

    return lines(file, 0) + "\n"


def _vector(example: dict[str, Any]) -> dict[str, Any]:
    problem, solution = example["problem"], solve(example["problem"])
    points, (least, greatest) = _points(problem), solution.bias_interval
    u = problem.unit(solution.decision_function(problem.X) - solution.bias)
    answer = {"coef": solution.coef, "bias": solution.bias, "objective": solution.certificate.dual}
    if problem.kernel.linear:
        answer["w"] = solution.w
    return example | {
        "problem": problem_to_json(problem),
        "points": plain(points),
        "decision": _rounded(solution.decision_function(points)),
        "bias_slack": _rounded((greatest - least) / 2),
        "tolerance": float(f"{2 * TOL * u:.2g}"),
        "answer": {name: _rounded(value) for name, value in answer.items()},
    }


def _points(problem: Problem) -> Array:
    """The training rows, and then the midpoint of each with the next."""
    X = problem.X
    return np.vstack([X, (X[:-1] + X[1:]) / 2]) if problem.kernel.takes_features else X


def _rounded(values: Any) -> Any:
    return plain(np.round(values, DECIMALS) + 0)
