"""What a campaign needs of the program under test, and the ways it can give no answer."""

from __future__ import annotations

import contextvars
import ctypes
import sys
import threading
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from svmref.oracle.candidate import Candidate
from svmref.problems import Problem

T = TypeVar("T")

#: The seconds that a program gets for each problem, unless the user chooses.
TIMEOUT = 10.0
CAMPAIGN, ADAPTERS = (str(Path(__file__).parents[1] / name) for name in ("campaign", "adapters"))
SHOWN_FRAMES = 6


class Fault(BaseException):
    """A run that went wrong before there was an answer to judge.

    It is no `Exception`, so that it passes through an audit from the program's own functions.

    Attributes:
        kind: "crash", "hang", "malformed" or "changed-input".
        message: What happened.
        where: The program's traceback, if it has one.
        variety: What tells two faults of one kind apart, such as the type of the exception.
    """

    def __init__(self, kind: str, message: str, where: str = "", variety: str = "") -> None:
        super().__init__(kind, message, where, variety)
        self.kind, self.message, self.where, self.variety = kind, message, where, variety


class Program(ABC):
    """A program under test.

    Attributes:
        starts: How many times a process was started for it.
    """

    starts = 0

    @abstractmethod
    def fit(self, problem: Problem, limit: float) -> Candidate:
        """Its answer within `limit` seconds, or a `Fault`."""

    def output(self) -> str:
        """The end of what it printed during the last problem, if that was captured."""
        return ""

    def finish(self) -> None:  # noqa: B027 (optional)
        """End its process in good order. Raise a `Fault` if that shows one."""

    def close(self) -> None:  # noqa: B027 (optional)
        """End its process, whatever it is doing. The next `fit` starts another."""


class Overrun(Exception):
    """A call passed its time limit.

    Attributes:
        where: The traceback of the call at that moment.
        stopped: Whether it could be stopped. Native code cannot.
    """

    def __init__(self, where: str, stopped: bool) -> None:
        self.where, self.stopped = where, stopped


class _Stop(BaseException):
    """Raised inside a call that has run out of time."""


def within(limit: float, function: Callable[[], T]) -> T:
    """Call the function on a thread of its own, and raise `Overrun` after `limit` seconds."""
    if limit >= threading.TIMEOUT_MAX:
        return function()
    result: Future[T] = Future()

    def work() -> None:
        try:
            result.set_result(function())
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    thread.start()
    try:
        thread.join(limit)
    finally:
        frame = None if result.done() else sys._current_frames().get(thread.ident or 0)
        if frame is not None:
            where = own_frames(traceback.extract_stack(frame))
            identity = ctypes.c_ulong(thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(identity, ctypes.py_object(_Stop))
    if frame is None:
        return result.result()
    thread.join(min(limit, 0.25))
    raise Overrun(where, stopped=not thread.is_alive())


def guarded(function: Callable[..., T], *arguments: Any) -> T:
    """Call the program's function, and turn whatever it raises into a `Fault`."""
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        what = "".join(traceback.format_exception_only(error)).strip()[:1000]
        where = own_frames(traceback.extract_tb(error.__traceback__))
        raise Fault("crash", f"It raised {what}", where, type(error).__name__) from None


def hang(limit: float, where: str = "", advice: str = "") -> Fault:
    """The fault of a program that ran out of time."""
    message = f"It gave no answer within {limit:g} s. If it is only slow, raise the timeout."
    return Fault("hang", f"{message} {advice}".strip(), where)


def own_frames(stack: Any) -> str:
    """The last frames of a traceback, without those of the campaign that made the call."""
    ours = [i for i, frame in enumerate(stack) if frame.filename.startswith(CAMPAIGN)]
    theirs = [f for f in stack[max(ours, default=-1) + 1 :] if not f.filename.startswith(ADAPTERS)]
    return "".join(traceback.format_list(theirs[-SHOWN_FRAMES:]))
