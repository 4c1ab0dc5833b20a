"""The hard level: twists that make an ordinary problem defeat an ordinary solver."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from svmref.kernels import RBF
from svmref.oracle.campaign.shapes import Dice
from svmref.problems import Classification, Problem, RealTargets, Regression, TwoClasses

#: A twist gives the arguments to replace.
Twist = Callable[[Dice, Any], dict[str, Any]]


def offset(dice: Dice, problem: Problem) -> dict[str, Any]:
    """Rows far from the origin, as timestamps are. Inner products then cancel."""
    return {"X": problem.X + 10.0 ** dice.roll(2, 9)}


def mixed_scales(dice: Dice, problem: Problem) -> dict[str, Any]:
    """Features whose units differ up to a millionfold."""
    return {"X": problem.X * dice.picks([1e3, 1, 1e-3, 1e2], problem.X.shape[1])}


def near_duplicates(dice: Dice, problem: Problem) -> dict[str, Any]:
    """Pairs of rows that all but coincide, so that their curvature is lost to rounding."""
    X, pairs = problem.X.copy(), problem.n // 2
    X[-pairs:] = X[:pairs] + 10.0 ** -dice.roll(3, 9) * dice.direction(X.shape[1])
    return {"X": X}


def extreme_cost(dice: Dice, problem: Problem) -> dict[str, Any]:
    """C from 10⁻⁸ to 10¹⁰."""
    return {"C": dice.pick([1e4, 1e6, 1e8, 1e10, 1e-4, 1e-6, 1e-8])}


def extreme_gamma(dice: Dice, problem: Problem) -> dict[str, Any]:
    """A Gram matrix that is nearly all ones, or nearly the identity."""
    return {"kernel": RBF(gamma=dice.pick([1e-4, 1e-6, 1e-8, 1e3, 1e6]))}


def extreme_nu(dice: Dice, problem: Problem) -> dict[str, Any]:
    """A tiny ν, or the largest feasible one."""
    return {"nu": dice.pick([1, 1e-2, 1e-4, 1e-6]) * getattr(problem, "max_nu", 1)}


def extreme_weights(dice: Dice, problem: Problem) -> dict[str, Any]:
    """Weights over twelve orders of magnitude, and zero."""
    return {"sample_weight": dice.picks([1, 0, 1e3, 1e-3, 1e6, 1e-6, 1], problem.n)}


def thin_margin(dice: Dice, problem: TwoClasses) -> dict[str, Any]:
    """Classes that a very narrow street separates."""
    X, first = problem.X.copy(), np.abs(problem.X[:, 0])
    X[:, 0] = problem.signs * (first * (first > np.median(first)) + 10.0 ** -dice.roll(2, 6))
    return {"X": X}


def hard_margin(dice: Dice, problem: Classification) -> dict[str, Any]:
    """C = ∞, on classes that can be separated."""
    return thin_margin(dice, problem) | {"C": math.inf}


def extreme_targets(dice: Dice, problem: RealTargets) -> dict[str, Any]:
    """Targets that are constant, huge, tiny or far from zero."""
    scale, shift = dice.pick([(0, 1), (1e8, 0), (1e-6, 0), (1, 1e8), (1e4, 0)])
    return {"y": problem.y * scale + shift}


def extreme_tube(dice: Dice, problem: Regression) -> dict[str, Any]:
    """A tube of no width, or one that holds every row."""
    return {"epsilon": dice.pick([0, 1e-9, 1e3])}


def hardened(dice: Dice, problem: Problem) -> Problem:
    """The problem after up to two twists."""
    applies: dict[Twist, bool] = {
        offset: True,
        mixed_scales: True,
        near_duplicates: True,
        extreme_cost: hasattr(problem, "C"),
        extreme_gamma: isinstance(problem.kernel, RBF),
        extreme_nu: hasattr(problem, "nu"),
        extreme_weights: problem.sample_weight is not None,
        thin_margin: isinstance(problem, TwoClasses),
        hard_margin: isinstance(problem, Classification),
        extreme_targets: isinstance(problem, RealTargets),
        extreme_tube: isinstance(problem, Regression),
    }
    twists = [twist for twist, applicable in applies.items() if applicable]
    for _ in range(dice.pick([0, 1, 1, 1, 2])):
        problem = replace(problem, **dice.pick(twists)(dice, problem))
    return problem
