"""Search for the value of a parameter under which an answer is right."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.oracle.audit.case import Case
from svmref.oracle.audit.comparison import Optimum
from svmref.oracle.diagnosis.trial import SEARCHED_ROWS, broken, easy

GOLDEN = (math.sqrt(5) - 1) / 2


def resolved(case: Case, centre: float, changes: Callable[[float], dict[str, Any]]) -> list[float]:
    """The values of a parameter whose optimum is nearest to an answer without coefficients."""
    if not easy(case, SEARCHED_ROWS) or not broken(case) & {"function", "bias", "w"}:
        return []
    hard = math.inf

    def misfit(x: float) -> float:
        """Problems grow harder with the parameter, so none is tried beyond a hard one."""
        nonlocal hard
        if x >= hard:
            return math.inf
        variant = case.restated(**changes(x))
        if x > centre and not easy(variant, SEARCHED_ROWS):
            hard = x
        return _distance(variant)

    return search(misfit, centre, points=15, starts=1)


def search(
    misfit: Callable[[float], float], centre: float, points: int = 41, starts: int = 2
) -> list[float]:
    """Minimise within a factor of 1,000 of the centre: a grid, and then golden sections.

    Returns:
        The best value, or a rounder one that fits about as well; nothing if none fits at all.
    """

    def at(x: float) -> float:
        try:
            value = misfit(math.exp(x))
        except InvalidInput:
            return math.inf
        return value if math.isfinite(value) else math.inf

    grid = math.log(centre) + np.linspace(-7, 7, points)
    step, values = grid[1] - grid[0], np.array([math.inf, *map(at, grid), math.inf])
    dips = np.flatnonzero((values[1:-1] < values[:-2]) & (values[1:-1] <= values[2:]))
    dips = dips[np.argsort(values[1:-1][dips], kind="stable")][:starts]
    found = [
        min(_golden(at, grid[k] - step, grid[k] + step), (values[k + 1], grid[k])) for k in dips
    ]
    if not found:
        return []
    least, x = min(found)
    rounder = (v for v in _roundings(math.exp(x)) if at(math.log(v)) <= least + abs(least) / 2)
    return [next(rounder, math.exp(x))]


def _roundings(value: float) -> list[float]:
    """The value to one, two, three, four and six digits, and then in full."""
    return list(dict.fromkeys([*(float(f"{value:.{k}g}") for k in (1, 2, 3, 4, 6)), value]))


def close_roundings(value: float) -> list[float]:
    """The roundest number that differs from the value by no more than noise, and the value."""
    near = next((v for v in _roundings(value) if math.isclose(v, value, rel_tol=1e-4)), value)
    return list(dict.fromkeys([near, value]))


def relation(found: float, stated: float, names: dict[float, str] | None = None) -> str:
    """A remark such as ", which is twice the stated 5"."""
    known = {0.5: "half", 2.0: "twice", **(names or {})}
    for ratio, name in known.items():
        if math.isclose(found, ratio * stated, rel_tol=2e-3):
            return f", which is {name} the stated {stated:g}"
    return f", not the stated {stated:g}"


def _distance(case: Case) -> float:
    """The root-mean-square distance of the first output from the optimum."""
    if not isinstance(case.optimum, Optimum):
        return math.inf
    output = case.outputs[0]
    f = case.optimum.solution.decision_function(output.Z)
    s, d, shifts = case.optimum.nearest(output, f)
    return float(np.sqrt(np.mean(output.errors(s * f + d, 0, shifts) ** 2)))


def _golden(f: Callable[[float], float], a: float, b: float) -> tuple[float, float]:
    """The least value of f that golden sections of [a, b] find, and where."""
    x, y = b - GOLDEN * (b - a), a + GOLDEN * (b - a)
    left, right = (f(x), x), (f(y), y)
    while b - a > 2e-4:
        if left[0] <= right[0]:
            b, right = right[1], left
            left = (f(x := b - GOLDEN * (b - a)), x)
        else:
            a, left = left[1], right
            right = (f(y := a + GOLDEN * (b - a)), y)
    return min(left, right)
