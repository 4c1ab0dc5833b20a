"""What hypotheses are made of: trials, and the questions that they ask of a case."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64, precision_of
from svmref.oracle.audit.case import Case
from svmref.oracle.audit.comparison import Optimum
from svmref.oracle.audit.rules import TooFlat

#: The most rows for which diagnosis solves a problem at all, and solves dozens in a search.
SOLVED_ROWS, SEARCHED_ROWS = 2_000, 1_000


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
    affordable = case.problem.n <= SOLVED_ROWS or case.known("optimum")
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


def sizes(case: Case) -> Array:
    """|c| for each row, in float64."""
    assert case.answer.coef is not None
    return np.abs(case.answer.coef.astype(float))
