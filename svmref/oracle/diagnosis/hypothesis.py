"""What the known mistakes are made of: each has a test, which proposes hypotheses."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Literal

import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64
from svmref.oracle.audit.assessment import Assessment
from svmref.oracle.audit.function import Optimum, optimum_of
from svmref.oracle.diagnosis.fitting import best_values
from svmref.problems import Multiclass

#: The most rows for which a diagnosis solves a problem at all, and solves dozens in a search.
SOLVED_ROWS, SEARCHED_ROWS = 2_000, 1_000


class Rank(IntEnum):
    """How much it says when a mistake fits. Only those of the first rank present are shown."""

    #: The mistake has no free parameter, so it seldom fits by chance.
    NAMED = 1
    #: A parameter was fitted to the answer, and so can explain any one number.
    FITTED = 2
    #: Two parameters were fitted, or two mistakes combined.
    COMBINED = 3
    #: The solver's own steps show where it goes wrong.
    TRACED = 4
    #: The violations of the KKT conditions follow a pattern.
    PATTERN = 5
    #: Only the kind of fault is known.
    SYMPTOM = 6


@dataclass(frozen=True)
class Hypothesis:
    """One form of a mistake.

    Attributes:
        message: What to tell the user if it holds.
        changed: The assessment of the answer once the mistake is allowed for. The hypothesis
            holds if that passes. It is None where the test has already reproduced the mistake.
        value: The parameter that was found.
        form: Tells apart the forms of one mistake that need different mends.
        tested: False if the message only says what was seen.
    """

    message: str
    changed: Assessment | None = None
    value: float | None = None
    form: str = ""
    tested: bool = True


Hypotheses = Iterator[Hypothesis]
Test = Callable[[Assessment], Hypotheses]


@dataclass(frozen=True)
class Mistake:
    """A known mistake.

    Attributes:
        id: The id of its cause.
        test: Proposes hypotheses about a failed assessment.
        rank: How much it says when one of them holds.
        on: Whether the test takes one machine, a whole `Multiclass`, or either.
        about: The part of the machine that is wrong, if it is one of these.
        least_cases: How many failures must all fit it, since a single one may do so by chance.
    """

    id: str
    test: Test
    rank: Rank = Rank.NAMED
    on: Literal["machine", "multiclass", "either"] = "machine"
    about: Literal["objective", "bias", "C", "nu", "epsilon", "gamma", None] = None
    least_cases: int = 1

    def hypotheses(self, failed: Assessment) -> Hypotheses:
        """The test's hypotheses. They end where one would state an invalid problem."""
        if self.on in (
            "either",
            "multiclass" if isinstance(failed.problem, Multiclass) else "machine",
        ):
            with suppress(InvalidInput):
                yield from self.test(failed)


#: Every known mistake.
MISTAKES: list[Mistake] = []


def mistake(id: str, rank: Rank = Rank.NAMED, **fields: Any) -> Callable[[Test], Test]:
    """Enter a test in `MISTAKES`."""

    def enter(test: Test) -> Test:
        MISTAKES.append(Mistake(id, test, rank, **fields))
        return test

    return enter


def for_problem(
    failed: Assessment, message: str, value: float | None = None, form: str = "", **changes: Any
) -> Hypotheses:
    """The hypothesis that the answer solves the problem with these changes, if that is cheap."""
    if can_restate(failed):
        with suppress(InvalidInput):
            yield Hypothesis(message, failed.with_problem(**changes), value, form)


def can_restate(failed: Assessment) -> bool:
    """Whether the answer could be read, and another problem would not need a long solve."""
    cheap = failed.answer.coef is not None or failed.problem.n <= SOLVED_ROWS
    readable = failed.answer.coef is not None or bool(failed.outputs)
    return cheap and readable and "not-finite" not in failed.broken


def infeasible(failed: Assessment) -> bool:
    """Whether the coefficients break a constraint of the dual."""
    return bool(failed.broken & {"box", "balance"})


def coef_of(failed: Assessment) -> Array | None:
    """The answer's coefficients in float64, if it has them and they could be judged."""
    return None if failed.residuals is None else FLOAT64.lift(failed.residuals.coef)


def steps_of(failed: Assessment) -> Array | None:
    """The answer's steps, unless they are one array that was appended again and again."""
    steps = failed.answer.steps
    aliased = steps is not None and len(steps) > 1 and steps.any() and (steps == steps[0]).all()
    return None if aliased else steps


def optimum(failed: Assessment) -> Optimum | None:
    """Our own solution, if there is one and it is cheap or already at hand."""
    if failed.optimum is not None or failed.problem.n > SOLVED_ROWS:
        return failed.optimum
    found = optimum_of(failed.problem, failed.tol, quick=True)
    return found if isinstance(found, Optimum) else None


def nearest_optimum(
    failed: Assessment, guess: float, changes: Callable[[float], dict[str, Any]]
) -> list[float]:
    """The value of a parameter whose optimum is nearest to an answer without coefficients."""
    if not can_restate(failed) or failed.optimum is None or failed.problem.n > SEARCHED_ROWS:
        return []
    output, too_hard = failed.outputs[0], [np.inf]

    def distance(value: float) -> float:
        if value >= min(too_hard):
            return np.inf
        other = optimum_of(replace(failed.problem, **changes(value)), failed.tol, quick=True)
        if not isinstance(other, Optimum) or other.solution.precision != FLOAT64:
            # Problems grow harder with the parameter, so no larger value is tried.
            too_hard.append(value if value > guess else np.inf)
            return np.inf
        f = other.at(output.Z)
        s, d, shifts = other.nearest(output, f)
        return float(np.linalg.norm(output.errors(output.aligned(s * f + d, 0, shifts))))

    return best_values(distance, guess, points=11)


def as_options(**options: str | float) -> str:
    """Options of `check`, as Python takes them and as the command line does."""
    python, flags = [], []
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if value is True:
            literal = "True"
        elif isinstance(value, str):
            literal, flag = f'"{value}"', f"{flag} {value}"
        else:
            literal, flag = "math.inf" if value == np.inf else f"{value:g}", f"{flag} {value:g}"
        python.append(f"{name}={literal}")
        flags.append(flag)
    return f"{', '.join(python)} ({' '.join(flags)})"
