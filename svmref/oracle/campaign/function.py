"""Run a Python function as the program under test, in this process or in a child of it."""

from __future__ import annotations

import copy
import faulthandler
import multiprocessing
import os
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from svmref.numerics.arrays import Array
from svmref.oracle.campaign.processes import Tail, ending, kill_group
from svmref.oracle.campaign.program import Fault, Overrun, Program, guarded, hang, within
from svmref.oracle.candidate import Candidate
from svmref.problems import Problem
from svmref.solution import Solution

Fit = Callable[[Any], Any]

#: Elsewhere a process cannot be forked, or not safely once it has used the system's libraries.
CAN_ISOLATE = sys.platform == "linux"
INPUTS = ("X", "y", "sample_weight", "signs", "weights")
FUNCTIONS = ("decision_function", "predict")


class InProcess(Program):
    """A function in this process, where a debugger and a test's fixtures can reach it."""

    def __init__(self, function: Fit) -> None:
        self.function = function
        self.stuck = False

    def fit(self, problem: Problem, limit: float) -> Candidate:
        given = _writable(problem)
        with _seeded():
            answer = self._call(self.function, limit, given)
        _require_unchanged(problem, given)
        own = _as_candidate(answer)
        return _with_functions(own, lambda name: partial(self._call, getattr(own, name), limit))

    def _call(self, function: Fit, limit: float, argument: Any) -> Any:
        argument = argument.copy() if isinstance(argument, np.ndarray) else argument
        try:
            return within(limit, lambda: guarded(function, argument))
        except Overrun as overrun:
            self.stuck |= not overrun.stopped
            raise hang(limit, overrun.where) from None


class Isolated(Program):
    """A function in a forked process, which survives native code that crashes or never returns."""

    def __init__(self, function: Fit) -> None:
        self.function = function
        self._child: Any = None
        self._tail: Tail | None = None

    def fit(self, problem: Problem, limit: float) -> Candidate:
        if self._child is None:
            self._start()
        assert self._tail is not None
        self._tail.clear()
        candidate = self._ask("fit", limit, problem)
        return _with_functions(candidate, lambda name: partial(self._ask, name, limit))

    def output(self) -> str:
        return self._tail.text() if self._tail else ""

    def close(self) -> None:
        if self._child is not None:
            kill_group(self._child.pid)
            self._child.kill()
            self._child.join()
            self._pipe.close()
            self._child = None

    def _start(self) -> None:
        context = multiprocessing.get_context("fork")
        self._pipe, theirs = context.Pipe()
        reading, writing = os.pipe()
        self._child = context.Process(target=self._serve, args=(theirs, writing))
        self._child.start()
        theirs.close()
        os.close(writing)
        self._tail = Tail(os.fdopen(reading, "rb"))
        self.starts += 1

    def _ask(self, name: str, limit: float, argument: Any) -> Any:
        try:
            self._pipe.send((name, limit, argument))
            # The child times itself, so as to say where it hung. This wait is for when it cannot.
            ready = self._pipe.poll(min(limit + min(limit, 1), 1e6))
            reply = self._pipe.recv() if ready else hang(limit)
        except (EOFError, OSError):
            self._child.join(1)
            status = self._child.exitcode
            self.close()
            raise Fault("crash", f"Its process {ending(status)}.", variety=str(status)) from None
        if isinstance(reply, Fault):
            if reply.kind == "hang":
                self.close()
            raise reply
        return reply

    def _serve(self, pipe: Any, output: int) -> None:
        os.setsid()
        self._pipe.close()
        os.dup2(output, 1)
        os.dup2(output, 2)
        sys.stdout = sys.stderr = os.fdopen(output, "w", buffering=1, errors="replace")
        faulthandler.enable(all_threads=False)
        program, candidate = InProcess(self.function), None
        with suppress(EOFError):
            while True:
                name, limit, argument = pipe.recv()
                try:
                    if name == "fit":
                        candidate = program.fit(argument, limit)
                        pipe.send(_with_functions(candidate, lambda name: _stand_in))
                    else:
                        pipe.send(getattr(candidate, name)(argument))
                except Fault as fault:
                    pipe.send(fault)
                except (pickle.PicklingError, TypeError, AttributeError) as error:
                    pipe.send(Fault("malformed", f"Its answer is not made of numbers: {error}"))


class Function(InProcess):
    """A function that runs in this process until native code hangs, and then in a child."""

    def __init__(self, function: Fit) -> None:
        super().__init__(function)
        self._isolated = Isolated(function)

    def fit(self, problem: Problem, limit: float) -> Candidate:
        if self.stuck and CAN_ISOLATE:
            return self._isolated.fit(problem, limit)
        return super().fit(problem, limit)

    def close(self) -> None:
        self._isolated.close()


def _stand_in(Z: Array) -> None:
    """Marks a function that stays in the child process."""


def _with_functions(candidate: Candidate, wrap: Callable[[str], Any]) -> Candidate:
    """The candidate with each of its functions replaced by `wrap(name)`."""
    wrapped = {name: wrap(name) for name in FUNCTIONS if callable(getattr(candidate, name))}
    return replace(candidate, **wrapped) if wrapped else candidate


def _as_candidate(answer: Any) -> Candidate:
    if isinstance(answer, Solution):
        return Candidate(coef=answer.coef, bias=answer.bias)
    if not isinstance(answer, Candidate):
        what = "None" if answer is None else f"a {type(answer).__name__}"
        raise Fault("malformed", f"It returned {what}, not svmref.Candidate(coef=..., bias=...).")
    return answer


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
def _seeded() -> Iterator[None]:
    """Seed the global generators, so that a solver that picks pairs at random repeats itself."""
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
