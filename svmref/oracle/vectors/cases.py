"""The test vectors' problems. Each is aimed at a mistake, and small enough to solve on paper."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from svmref.kernels import RBF, Polynomial, Precomputed
from svmref.problems import (
    Classification,
    NuClassification,
    NuRegression,
    OneClass,
    Problem,
    Regression,
)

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


@dataclass(frozen=True)
class Case:
    """A problem, and the mistakes under which a program fails it."""

    name: str
    about: str
    catches: tuple[str, ...]
    problem: Problem


def _case(name: str, about: str, catches: str, kind: Any, X: Any, *y: Any, **rest: Any) -> Case:
    """Rows of one feature are given as plain numbers."""
    rows = [row if isinstance(row, list) else [row] for row in X]
    return Case(name, about, tuple(catches.split()), kind(rows, *y, **rest))


# fmt: off
CASES = [
    _case("two-points", "The plane lies halfway between two points, away from the origin.",
          "bias-negated bias-missing bias-regularised labels-flipped first-label-positive "
          "alpha-unsigned unbalanced",
          Classification, [1, 3], [-1, 1], C=1),
    _case("three-points", "Every point holds the margin, so one SMO step cannot reach it.",
          "stopped-early",
          Classification, [[0, 0], [2, 0], [1, 2]], [-1, -1, 1], C=10),
    _case("hard-margin", "C is infinite, and the street is narrow.",
          "other-C",
          Classification, [0, 0.125, 1], [-1, 1, 1], C=math.inf),
    _case("one-capped", "One multiplier is at C, so its point says nothing about the bias.",
          "bias-all-support bias-at-bound squared-hinge mean-loss other-C",
          Classification, [[2, 2], [4, 3], [0, 2], [2, 0]], [1, 1, -1, -1], C=0.5),
    _case("all-capped", "No support vector is free, so the bias is a whole interval.",
          "no-free-support mean-loss other-C",
          Classification, [1, 2], [-1, 1], C=0.25),
    _case("clipped-step", "The box of the one positive point stops the steps that use it.",
          "outside-box squared-hinge",
          Classification, [0, 1, 2, 3], [-1, -1, -1, 1], C=0.5),
    _case("equal-rows", "Two equal rows have opposite labels, so their pair has no curvature.",
          "zero-curvature",
          Classification, [1, 1, -1, 3], [1, -1, -1, 1], C=2),
    _case("large-features", "The features are large, so the coefficients are small.",
          "dropped-small standardised min-max",
          Classification, [0, 100, 400], [-1, 1, 1], C=0.5),
    _case("class-weights", "The positive class weighs four times the negative one.",
          "weights-ignored weights-swapped",
          Classification, [0, 1, 2, 3], [-1, 1, -1, 1], C=0.25, sample_weight=[1, 4, 1, 4]),
    _case("rbf-two-points", "Away from the two points, f shows the kernel's shape.",
          "other-gamma gamma-sigma",
          Classification, [0, 2], [-1, 1], kernel=RBF(gamma=0.125), C=1),
    _case("rbf-three-points", "A point of one class lies between two of the other.",
          "other-gamma gamma-sigma distance-not-squared standardised min-max",
          Classification, [0, 2, 5], [1, -1, 1], kernel=RBF(gamma=0.25), C=10),
    _case("xor", "No plane separates these, and a quadratic does. Every multiplier is 1/8.",
          "alpha-unsigned",
          Classification, [[1, 1], [1, -1], [-1, -1], [-1, 1]], [1, -1, 1, -1],
          kernel=Polynomial(degree=2, gamma=1, coef0=1), C=10),
    _case("quadratic", "A parabola that is not centred needs the kernel's linear terms.",
          "other-coef0 other-gamma",
          Classification, [-1, 0, 2], [1, -1, 1],
          kernel=Polynomial(degree=2, gamma=0.5, coef0=2), C=0.5),
    _case("precomputed", "X is the Gram matrix of the points 1, 2 and 4 under 1 + xz.",
          "bias-missing",
          Classification, [[2, 3, 5], [3, 5, 9], [5, 9, 17]], [-1, -1, 1],
          kernel=Precomputed(), C=10),
    _case("tube", "The flattest line in the tube touches both of its edges.",
          "epsilon-halved epsilon-doubled bias-missing",
          Regression, [0, 1, 2], [1, 3, 5], C=10, epsilon=0.5),
    _case("wide-tube", "The tube holds every point, so there is no support vector at all.",
          "no-free-support epsilon-halved",
          Regression, [0, 1, 2], [4, 5, 6], C=1, epsilon=1.5),
    _case("outlier", "One target lies far outside the tube, and pulls with no more than C.",
          "bias-all-support mean-loss",
          Regression, [0, 1, 2, 3, 4], [0, 1, 9, 3, 4], C=0.25, epsilon=0.25),
    _case("rbf-bump", "A bump, fitted with weights.",
          "weights-ignored gamma-sigma",
          Regression, [0, 1, 2], [0, 3, 1], kernel=RBF(gamma=1), C=1, epsilon=0.25,
          sample_weight=[1, 3, 2]),
    _case("nu-margin", "The answer is divided by the margin, so that free points have f = ±1.",
          "other-nu rescaled",
          NuClassification, [0, 2, 4, 6, 8, 12], [-1, -1, -1, 1, 1, 1], nu=0.8),
    _case("nu-tube", "The tube finds its own width.",
          "other-nu",
          NuRegression, [0, 1, 2, 3], [0, 2, 1, 4], C=0.25, nu=0.75),
    _case("one-class", "The coefficients sum to nu times the number of rows.",
          "other-nu rescaled",
          OneClass, [0, 1, 2, 5], kernel=RBF(gamma=0.25), nu=0.8),
]
# fmt: on
