"""What hypotheses are made of: trials, and the search for a parameter that fits."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmref.arrays import Array
from svmref.errors import InvalidInput
from svmref.oracle.case import Case
from svmref.oracle.comparison import Optimum
from svmref.oracle.rules import TooFlat
from svmref.precision import FLOAT64, precision_of

#: The most rows for which diagnosis solves a problem at all, and solves dozens in a search.
SOLVED_ROWS, SEARCHED_ROWS = 2_000, 1_000
GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Trial:
    """One way to allow for a mistake.

    Attributes:
        message: What to tell the user if it holds.
        case: The case that must pass, or None if the hypothesis has made its own test.
        value: The parameter that was found.
        tested: False if the mistake is only consistent with the findings.
    """

    message: str
    case: Case | None = None
    value: float | None = None
    tested: bool = True


Trials = Iterator[Trial]


def broken(case: Case) -> set[str]:
    """The rules that the coefficients and the bias break."""
    return {finding.id for finding in case.model.findings}


def infeasible(case: Case) -> bool:
    """No kernel mends coefficients that break their constraints."""
    return bool(broken(case) & {"box", "balance"})


def holds(case: Case) -> bool:
    """Whether the coefficients and the bias were judged, and nothing was found wrong."""
    if case.model.findings or any(isinstance(doubt, TooFlat) for doubt in case.model.doubts):
        return False
    return case.answer.coef is not None or isinstance(case.optimum, Optimum)


def optimum(case: Case) -> Optimum | None:
    """Our own solution, if there is one and it is cheap or already at hand."""
    affordable = case.problem.n <= SOLVED_ROWS or "optimum" in vars(case)
    return case.optimum if affordable and isinstance(case.optimum, Optimum) else None


def easy(case: Case, rows: int) -> bool:
    """Whether the problem is small and far from needing more than float64, so cheap to vary."""
    ours = optimum(case) if case.problem.n <= rows else None
    if ours is None or ours.solution.precision != FLOAT64:
        return False
    return ours.solution.certificate.rounding < 1e-8 * ours.u


def times(values: Any, factor: Any) -> Any:
    """A product that keeps the digits of precise numbers. None stays None."""
    if values is None:
        return None
    with precision_of(np.asarray(values)).context():
        return values * factor


def scaled(case: Case, factor: float) -> Case:
    """The case whose whole f is multiplied by a factor."""
    answer = case.answer
    numbers = {name: times(getattr(answer, name), factor) for name in ("coef", "bias", "w")}
    outputs = tuple(replace(output, values=output.values * factor) for output in case.outputs)
    return case.corrected(outputs, **numbers)


def distance(case: Case) -> float:
    """The root-mean-square distance of the first output from the optimum."""
    if not isinstance(case.optimum, Optimum):
        return math.inf
    output = case.outputs[0]
    f = case.optimum.solution.decision_function(output.Z)
    s, d, shifts = case.optimum.nearest(output, f)
    return float(np.sqrt(np.mean(output.errors(s * f + d, 0, shifts) ** 2)))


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
        return distance(variant)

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
    rounder = (v for v in roundings(math.exp(x)) if at(math.log(v)) <= least + abs(least) / 2)
    return [next(rounder, math.exp(x))]


def roundings(value: float) -> list[float]:
    """The value to one, two, three, four and six digits, and then in full."""
    return list(dict.fromkeys([*(float(f"{value:.{k}g}") for k in (1, 2, 3, 4, 6)), value]))


def close_roundings(value: float) -> list[float]:
    """The roundest number that differs from the value by no more than noise, and the value."""
    near = next((v for v in roundings(value) if math.isclose(v, value, rel_tol=1e-4)), value)
    return list(dict.fromkeys([near, value]))


def relation(found: float, stated: float, names: dict[float, str] | None = None) -> str:
    """A remark such as ", which is twice the stated 5"."""
    known = {0.5: "half", 2.0: "twice", **(names or {})}
    for ratio, name in known.items():
        if math.isclose(found, ratio * stated, rel_tol=2e-3):
            return f", which is {name} the stated {stated:g}"
    return f", not the stated {stated:g}"


def sizes(case: Case) -> Array:
    """|c| for each row, in float64."""
    assert case.answer.coef is not None
    return np.abs(case.answer.coef.astype(float))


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
