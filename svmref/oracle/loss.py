"""Test a function that returns the multiclass hinge loss and its gradient."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, product
from typing import Any, TypeVar

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.json_text import plain
from svmref.numerics.arrays import Array
from svmref.oracle.campaign.command import Command
from svmref.oracle.campaign.outcome import CheckFailed
from svmref.oracle.campaign.program import TIMEOUT, Fault, as_limit, call, load, require_unchanged
from svmref.oracle.campaign.scope import as_count
from svmref.oracle.campaign.shrinking import (
    FEW_ENTRIES,
    rounded_at_once,
    rounded_in_turn,
    simplify,
    subsets,
    total_complexity,
)
from svmref.oracle.campaign.text import assignment, paragraphs
from svmref.oracle.candidate import plain_array
from svmref.oracle.loss_mistakes import (
    PARTS,
    REGULARISERS,
    Ask,
    Calls,
    LossAnswer,
    LossInput,
    diagnose_loss,
    other_layout,
)
from svmref.oracle.report import Finding, Report
from svmref.quoting import shown

T = TypeVar("T")

#: The points, features and classes of the inputs. Each shape is posed with and without reg.
SHAPES = [*product((3, 1, 2, 7), (2, 1, 5), (3, 2, 5)), (4, 4, 4), (20, 9, 10), (301, 70, 12)]
#: The most calls spent on shrinking a wrong answer, and a crash, which may restart a process.
SHRINK_CALLS, SHRINK_CRASHES = 500, 40
NOT_TRIED = "Not tried: inputs with a margin of exactly zero, where the loss has no gradient."
NAMES = "Here n counts the points, scores is X @ W, and margins and mask have its shape."


@dataclass(frozen=True, eq=False, repr=False)
class LossOutcome:
    """What `check_loss` found. It is true only on "pass".

    Attributes:
        report: The findings, and their causes.
        factor: The factor of reg·‖W‖² that the function uses, or seems to mean: 1 or 0.5.
        problem: The smallest failing input that was found, with `W`, `X`, `y` and `reg`.
        answer: The function's "loss" and "gradient" there, if it gave them.
    """

    report: Report
    factor: float = 1.0
    problem: LossInput | None = None
    answer: LossAnswer | None = None

    @property
    def verdict(self) -> str:
        """Either "pass" or "fail"."""
        return self.report.verdict

    @property
    def expected(self) -> LossAnswer | None:
        """The right "loss" and "gradient" at `problem`."""
        return None if self.problem is None else self.problem.right_answer(self.factor)

    def __bool__(self) -> bool:
        return bool(self.report)

    def __str__(self) -> str:
        said = [*self.report.confirmed, *(finding.message for finding in self.report.findings)]
        blocks = [f"{self.verdict.upper()}: {' '.join(said)}"]
        for cause in self.report.causes:
            words, *code = cause.message.split("\n")
            blocks.append("\n".join([textwrap.fill(f"Cause: {words}", 88), *code]))
        blocks += self.report.notes
        arguments = self.problem and _arguments(self.problem)
        examples = {"The smallest failing input:": arguments, "It returned:": self.answer}
        examples["The right answer:"] = self.answer and self.expected
        blocks += [_titled(title, values) for title, values in examples.items() if values]
        return paragraphs(blocks)

    __repr__ = __str__

    def to_json(self) -> dict[str, Any]:
        """The report's keys with `factor`, `problem`, `answer` and `expected`, in JSON's types."""
        problem = self.problem and _arguments(self.problem)
        more = {"problem": problem, "answer": self.answer, "expected": self.expected}
        return self.report.to_json() | plain({"factor": self.factor, **more})


def check_loss(function: Any, *, seed: int = 0, timeout: float | None = TIMEOUT) -> LossOutcome:
    """Test a function that returns the multiclass hinge loss and its gradient.

    The loss is the mean over the points of Σ max(0, 1 + fⱼ − f_y) over their wrong classes j, with
    the scores f = X @ W. To that it may add reg·‖W‖² or ½·reg·‖W‖², if its gradient agrees.

    Args:
        function: `function(W, X, y, reg)` returns `(loss, gradient)`. W is features × classes,
            X is points × features, and y counts from 0. It may take PyTorch tensors. It can
            also be named as "file.py:name", or be a `Command`.
        seed: The seed of the inputs.
        timeout: The seconds allowed for each call, or None for no limit.

    Returns:
        The outcome, if it is a pass.

    Raises:
        CheckFailed: If it is not. The message gives the causes and the smallest failing input.
    """
    if not (outcome := judge_loss(function, seed, timeout)):
        raise CheckFailed(outcome)
    return outcome


def judge_loss(function: Any, seed: int, timeout: float | None) -> LossOutcome:
    """The outcome of `check_loss`, whatever its verdict."""
    cases, limit = list(_draw(as_count(seed, "seed", 0))), as_limit(timeout)
    function = load(function) if isinstance(function, str) else function
    if isinstance(function, Command):
        with closing(function):
            outcome = _compare(partial(_ask_command, function, limit), cases)
            if outcome.answer is None and not outcome and function.output():
                printed = f"It printed:\n{function.output()}"
                outcome = replace(outcome, report=outcome.report.adding(notes=[printed]))
    elif callable(function):
        ask = partial(_ask_function, function, limit)
        outcome = _compare(partial(ask, convert=_array_type(ask, cases[0])), cases)
    else:
        raise InvalidInput(f"expected a function of (W, X, y, reg), not {type(function).__name__}")
    return outcome


def _draw(seed: int) -> Iterator[LossInput]:
    """Inputs that are clear of the hinge's kinks, where more than one gradient would be right.

    They range from the tiny weights and large pixel values with which training starts, through
    W = 0, to scores so far apart that many points have no loss.
    """
    rng = np.random.default_rng(seed)
    scales = [(1, 1), (0.3, 1), (1e-4, 100), (3, 2), (0, 1)]
    for k, ((n, d, classes), regularised) in enumerate(product(SHAPES, (False, True))):
        (w_scale, x_scale), rows = scales[k % len(scales)], np.zeros(0, dtype=int)
        reg = regularised * float(rng.uniform(0.1, 3)) * (1e4 if x_scale == 100 else 1)
        while len(rows) < n:
            W, X = rng.normal(0, w_scale, (d, classes)), rng.normal(0, x_scale, (2 * n, d))
            case = LossInput(W, X, rng.integers(classes, size=2 * n), reg)
            rows = np.flatnonzero(case.clear_of_kinks())[:n]
        yield replace(case, X=case.X[rows], y=case.y[rows])


def _compare(ask: Ask, cases: list[LossInput]) -> LossOutcome:
    calls: Calls = []
    for case in cases:
        try:
            calls.append((case, ask(case)))
        except Fault as fault:
            return _without_answer(ask, case, fault, cases)

    wrong = {
        k: [(case, given) for case, given in calls if case.wrong_parts(given, k)]
        for k in REGULARISERS
    }
    factor = min(wrong, key=lambda k: len(wrong[k]))
    if not wrong[factor]:
        term = "reg·‖W‖²" if factor == 1 else "½·reg·‖W‖²"
        said = f"The loss and its gradient are right on {len(calls)} inputs, with {term}."
        return LossOutcome(Report(confirmed=(said,), notes=(NOT_TRIED,)), factor)

    meant, causes = diagnose_loss(calls)
    factor, causes = meant or factor, causes or other_layout(ask, cases)
    findings, confirmed = [], []
    for part in PARTS:
        if failures := sum(part in case.wrong_parts(given, factor) for case, given in calls):
            said = f"The {part} is wrong on {failures} of {len(calls)} inputs."
            findings.append(Finding(part, said, "weston-watkins"))
        else:
            confirmed.append(f"The {part} is right.")
    notes = (NAMES,) if any(cause.id != "other-layout" for cause in causes) else ()
    report = Report(tuple(findings), (), tuple(causes), notes, tuple(confirmed))
    return LossOutcome(report, factor, *_smallest_wrong(ask, wrong[factor], factor))


def _without_answer(ask: Ask, case: LossInput, fault: Fault, cases: list[LossInput]) -> LossOutcome:
    """The outcome when the function crashes, hangs, changes its input or returns no answer."""

    def attempt(smaller: LossInput) -> tuple[LossInput, Fault] | None:
        try:
            ask(smaller)
        except Fault as other:
            if (other.kind, other.variety) == (fault.kind, fault.variety):
                return smaller, other
        return None

    causes = []
    if fault.kind != "hang":
        causes = other_layout(ask, cases)
        case, fault = _shrunk(case, attempt, SHRINK_CRASHES) or (case, fault)
    notes = (fault.where.rstrip(),) if fault.where else ()
    report = Report((Finding(fault.kind, fault.message),), causes=tuple(causes), notes=notes)
    return LossOutcome(report, problem=case)


def _smallest_wrong(ask: Ask, calls: Calls, factor: float) -> tuple[LossInput, LossAnswer]:
    """Shrink the first call that shows every wrong part, and keep those parts wrong."""
    case, answer = max(calls, key=lambda pair: len(pair[0].wrong_parts(pair[1], factor)))
    parts = case.wrong_parts(answer, factor)

    def attempt(smaller: LossInput) -> tuple[LossInput, LossAnswer] | None:
        with suppress(Fault):
            if smaller.wrong_parts(given := ask(smaller), factor) >= parts:
                return smaller, given
        return None

    return _shrunk(case, attempt, SHRINK_CALLS) or (case, answer)


def _shrunk(case: LossInput, attempt: Callable[[LossInput], T | None], most_calls: int) -> T | None:
    """What `attempt` gives at the simplest failing input that is found within so many calls."""
    calls = count()

    def within_bounds(case: LossInput) -> T | None:
        return attempt(case) if next(calls) < most_calls and case.clear_of_kinks().all() else None

    return [None, *simplify(case, [_smaller, _rounder], _size, within_bounds)][-1]


def _smaller(case: LossInput) -> Iterator[LossInput]:
    """The input with fewer features, fewer points or fewer classes."""
    W, X, y = case.W, case.X, case.y
    yield from (replace(case, W=W[kept], X=X[:, kept]) for kept in subsets(len(W)))
    yield from (replace(case, X=X[kept], y=y[kept]) for kept in subsets(len(y)))
    for kept in subsets(W.shape[1]):
        if len(kept) > 1 and np.isin(y, kept).all():
            yield replace(case, W=W[:, kept], y=np.searchsorted(kept, y))


def _rounder(case: LossInput) -> Iterator[LossInput]:
    yield from (replace(case, reg=reg) for reg in (0.0, 1.0))
    for rounded in (rounded_at_once, rounded_in_turn) if _is_small(case) else ():
        yield from (replace(case, W=W) for W in rounded(case.W))
        yield from (replace(case, X=X) for X in rounded(case.X))


def _size(case: LossInput) -> tuple[float, ...]:
    digits = sum(map(total_complexity, (case.W, case.X, case.reg))) if _is_small(case) else 0
    return *case.X.shape, case.W.shape[1], digits


def _is_small(case: LossInput) -> bool:
    return max(case.W.size, case.X.size) <= FEW_ENTRIES


def _array_type(ask: Callable[..., LossAnswer], case: LossInput) -> Callable[[Array], Any]:
    """How to hand the function an array: as it is, or as a tensor if it crashes without one."""
    if torch := sys.modules.get("torch"):
        try:
            ask(case, convert=np.asarray)
        except Fault as fault:
            if fault.variety in ("AttributeError", "TypeError"):
                return torch.from_numpy
    return np.asarray


def _ask_function(
    function: Callable[..., Any], limit: float, case: LossInput, convert: Callable[[Array], Any]
) -> LossAnswer:
    copies = {name: getattr(case, name).copy() for name in "WXy"}
    returned = call(function, *map(convert, copies.values()), case.reg, limit=limit)
    for name, array in copies.items():
        require_unchanged(name, getattr(case, name), array)
    if not isinstance(returned, tuple | list) or len(returned) != 2:
        raise Fault("malformed", f"It returned {shown(returned)}, not a pair (loss, gradient).")
    return _as_answer(case, *returned)


def _ask_command(command: Command, limit: float, case: LossInput) -> LossAnswer:
    reply = command.ask(_arguments(case), limit)
    if not isinstance(reply, dict) or not reply.keys() >= set(PARTS):
        raise Fault(
            "malformed", 'Its answer must be an object with the keys "loss" and "gradient".'
        )
    return _as_answer(case, reply["loss"], reply["gradient"])


def _as_answer(case: LossInput, loss: Any, gradient: Any) -> LossAnswer:
    answer = {}
    for part, value in zip(PARTS, (loss, gradient), strict=True):
        try:
            answer[part] = np.array([] if value is None else plain_array(value), dtype=float)
        except (TypeError, ValueError):
            raise Fault("malformed", f"Its {part} is not made of numbers.", variety=part) from None
    loss_shape, shape = (answer[part].shape for part in PARTS)
    if answer["loss"].size != 1:
        message = f"Its loss must be one number, and come first, but has shape {loss_shape}."
        raise Fault("malformed", message, variety="loss")
    if shape != case.W.shape:
        message = f"Its gradient has shape {shape}, but W has shape {case.W.shape}."
        raise Fault("malformed", message, variety="gradient")
    return answer | {"loss": answer["loss"].reshape(())}


def _arguments(case: LossInput) -> dict[str, Any]:
    return {"W": case.W, "X": case.X, "y": case.y, "reg": case.reg}


def _titled(title: str, values: dict[str, Any]) -> str:
    """The values under a title, as Python. Large arrays are left to the JSON form."""
    lines = [
        assignment(name, value, figures=7)
        if np.size(value) <= FEW_ENTRIES
        else f"    {name} has shape {np.shape(value)}"
        for name, value in values.items()
    ]
    return "\n".join([title, *lines])
