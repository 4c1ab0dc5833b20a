"""What the known mistakes are made of: each has a test, which proposes hypotheses."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum
from types import UnionType
from typing import Any, Literal

import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64
from svmref.oracle.audit.assessment import Assessment
from svmref.oracle.audit.function import nearest_optimal
from svmref.oracle.audit.optimum import Optimum, quick_optimum
from svmref.oracle.audit.outputs import Output
from svmref.oracle.diagnosis.fitting import best_values
from svmref.problems import (
    OneClass,
    Problem,
    RealTargets,
    TwoClasses,
)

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
#: A function of a problem and of a failed assessment of an answer to it.
Test = Callable[..., Hypotheses]
#: Any problem but a `Multiclass`.
OneMachine = TwoClasses | RealTargets | OneClass


@dataclass(frozen=True)
class Mistake:
    """A known mistake.

    Attributes:
        id: The id of its cause.
        test: Proposes hypotheses about a failed assessment.
        rank: How much it says when one of them holds.
        on: The class of the problems in which it can be made.
        about: The part of the machine that is wrong, if it is one of these.
        least_cases: How many failures must all fit it, since a single one may do so by chance.
    """

    id: str
    test: Test
    rank: Rank = Rank.NAMED
    on: type[Problem] | UnionType = OneMachine
    about: Literal["objective", "bias", "C", "nu", "epsilon", "gamma", None] = None
    least_cases: int = 1

    def hypotheses(self, failed: Assessment) -> Hypotheses:
        """The test's hypotheses. They end where one would state an invalid problem."""
        if isinstance(failed.problem, self.on):
            with suppress(InvalidInput):
                yield from self.test(failed.problem, failed)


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


def more_than_bias(failed: Assessment) -> bool:
    """Whether anything is wrong with the model besides its bias."""
    return bool(failed.broken - {"bias"})


def map_values(failed: Assessment, change: Callable[[Array], Array]) -> tuple[Output, ...]:
    """The answer's outputs with this change to their values of f. Labels stay as they are."""
    outputs = failed.answer.outputs
    return tuple(replace(o, values=change(o.values)) if o.labels is None else o for o in outputs)


def steps_of(failed: Assessment) -> Array | None:
    """The answer's steps, unless they are one array that was appended again and again."""
    steps = failed.answer.steps
    aliased = steps is not None and len(steps) > 1 and steps.any() and (steps == steps[0]).all()
    return None if aliased else steps


def cheap_optimum(failed: Assessment) -> Optimum | None:
    """Our own solution, if there is one and it is cheap or already at hand."""
    if failed.optimum is not None or failed.problem.n > SOLVED_ROWS:
        return failed.optimum
    return quick_optimum(failed.problem, failed.tol)


def search_parameter(
    failed: Assessment, guess: float, changes: Callable[[float], dict[str, Any]]
) -> list[float]:
    """The value, if any, whose optimum is nearest to an answer that shows no coefficients."""
    if not can_restate(failed) or failed.optimum is None or failed.problem.n > SEARCHED_ROWS:
        return []
    output, too_hard = failed.outputs[0], np.inf

    def distance(value: float) -> float:
        nonlocal too_hard
        if value >= too_hard:
            return np.inf
        other = quick_optimum(failed.problem.but(**changes(value)), failed.tol)
        if other is None or other.solution.precision != FLOAT64:
            # Problems grow harder with the parameter, so no larger value is tried.
            too_hard = value if value > guess else too_hard
            return np.inf
        f = other.at(output.Z)
        s, d, shifts = nearest_optimal(other, output, f)
        return float(np.linalg.norm(output.errors(output.aligned(s * f + d, 0, shifts))))

    return best_values(distance, guess, points=11)
