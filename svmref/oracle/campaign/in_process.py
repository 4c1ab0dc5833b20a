"""A Python function as the program under test, called in this process."""

from __future__ import annotations

import copy
import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.oracle.adapters.sklearn_fit import (
    Capabilities,
    EstimatorFit,
    fit_function,
    is_estimator,
)
from svmref.oracle.campaign.program import Fault, Hang, Program, call, load
from svmref.oracle.candidate import Candidate, plain_array
from svmref.problems import Problem

INPUTS = ("X", "y", "sample_weight", "signs", "weights")
EXAMPLE = """\
    def fit(problem):
        alpha, b = train(problem.X, problem.y, problem.C, problem.kernel)
        return svmref.Candidate(alpha=alpha, bias=b)"""


class InProcess(Program):
    """A function in this process, where a debugger and a test's fixtures can reach it.

    Args:
        given: A function of a problem, an estimator, or the name of either.
    """

    def __init__(self, given: Any) -> None:
        self.function = _as_function(load(given) if isinstance(given, str) else given)
        self._overran: threading.Thread | None = None

    def capabilities(self) -> Capabilities | None:
        return self.function.capabilities if isinstance(self.function, EstimatorFit) else None

    def is_stuck(self) -> bool:
        return self._overran is not None and self._overran.is_alive()

    def fit(self, problem: Problem, limit: float, seed: int = 0) -> Candidate:
        given = _writable(problem)
        with _seeded(seed):
            answer = self._call(self.function, limit, given)
        _require_unchanged(problem, given)
        candidate = _as_candidate(answer)
        functions = {name: f for name, f in vars(candidate).items() if callable(f)}
        timed = {name: partial(self._predict, f, limit) for name, f in functions.items()}
        return replace(candidate, **timed)

    def _predict(self, function: Callable[[Any], Any], limit: float, Z: Any) -> Any:
        try:
            return plain_array(self._call(function, limit, Z.copy()))
        except Fault as fault:
            fault.refusal = False  # It has accepted the problem already.
            raise

    def _call(self, function: Callable[[Any], Any], limit: float, argument: Any) -> Any:
        try:
            return call(function, argument, limit=limit)
        except Hang as hang:
            self._overran = hang.thread
            raise


def _as_function(given: Any) -> Callable[[Any], Any]:
    if is_estimator(given) or (callable(given) and not _takes(given, 1) and _takes(given, 0)):
        return fit_function(given)
    if callable(given) and _takes(given, 1):
        return given
    found = f"a function of {signature(given)}" if callable(given) else f"a {type(given).__name__}"
    raise InvalidInput(
        f"the program must be a function of one problem, an estimator or a Command, not {found}. "
        f"For example:\n{EXAMPLE}"
    )


def _as_candidate(answer: Any) -> Candidate:
    try:
        return Candidate.of(answer)
    except InvalidInput:
        what = "None" if answer is None else f"a {type(answer).__name__}"
        message = f"It returned {what}, not svmref.Candidate(coef=..., bias=...)."
        raise Fault("malformed", message) from None


def _takes(function: Any, count: int) -> bool:
    """Whether it can be called with this many arguments, as far as its signature tells."""
    try:
        signature(function).bind(*range(count))
    except ValueError:
        return True
    except TypeError:
        return False
    return True


def _writable(problem: Problem) -> Problem:
    """A twin with writable arrays, as a program would get from its own callers."""
    twin = copy.copy(problem)
    for name in INPUTS:
        if (array := getattr(problem, name, None)) is not None:
            vars(twin)[name] = array.copy()
    return twin


def _require_unchanged(problem: Problem, given: Problem) -> None:
    for name in INPUTS:
        before, after = getattr(problem, name, None), vars(given).get(name, ())
        if not isinstance(before, np.ndarray) or np.array_equal(before, after):
            continue
        how = f"its shape went from {before.shape} to {np.shape(after)}"
        if np.shape(after) == before.shape:
            at = np.argwhere(before != after)[0].tolist()
            how = f"{name}{at} went from {before[*at]} to {np.asarray(after)[*at]}"
        message = f"It changed problem.{name} in place: {how}. Work on a copy."
        raise Fault("changed-input", message, variety=name)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, so that a solver that picks pairs at random repeats itself."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
