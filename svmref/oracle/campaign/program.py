"""A program under test: how to load it, call it under a time limit, and say what went wrong."""

from __future__ import annotations

import contextvars
import ctypes
import importlib.util
import math
import sys
import threading
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array, as_number

if TYPE_CHECKING:
    from svmref.oracle.adapters.sklearn_fit import Capabilities
    from svmref.oracle.candidate import Candidate
    from svmref.problems import Problem

T = TypeVar("T")

#: The seconds that a program gets for each problem, unless the user chooses.
TIMEOUT = 10.0
CAMPAIGN, ADAPTERS = (str(Path(__file__).parents[1] / name) for name in ("campaign", "adapters"))
SHOWN_FRAMES = 6
#: Exceptions that come from a bug, and not from a program that declines its input.
ACCIDENTS = (ArithmeticError, AttributeError, LookupError, MemoryError, NameError, RecursionError)


@dataclass(eq=False)
class Fault(BaseException):
    """A run that went wrong before there was an answer to judge.

    It is no `Exception`, so that it passes through an audit from the program's own functions.

    Attributes:
        kind: "crash", "hang", "malformed" or "changed-input".
        message: What happened.
        where: The program's traceback, if it has one.
        variety: What tells two faults of one kind apart, such as the type of the exception.
        refusal: The exception as Python prints it, if programs decline their input with that type.
    """

    kind: str
    message: str
    where: str = ""
    variety: str = ""
    refusal: str = ""


class Hang(Fault):
    """A call that passed its time limit.

    Attributes:
        thread: The thread of the call, which native code can keep running.
    """

    def __init__(
        self, limit: float, where: str = "", thread: threading.Thread | None = None
    ) -> None:
        message = f"It gave no answer within {limit:g} s. If it is only slow, raise the timeout."
        super().__init__("hang", message, where)
        self.thread = thread


class Program(ABC):
    """A program under test.

    Attributes:
        starts: How many times a process was started for it.
    """

    starts = 0

    @abstractmethod
    def fit(self, problem: Problem, limit: float, seed: int = 0) -> Candidate:
        """Its answer within `limit` seconds, or a `Fault`. `seed` is for Python's generators."""

    def capabilities(self) -> Capabilities | None:
        """What it says that it can solve, if it is an estimator."""
        return None

    def is_stuck(self) -> bool:
        """Whether a call that ran out of time is still running in this process."""
        return False

    def output(self) -> str:
        """The end of what it printed during the last problem, if that was captured."""
        return ""

    def finish(self) -> None:  # noqa: B027 (optional)
        """End its process in good order. Raise a `Fault` if that shows one."""

    def close(self) -> None:  # noqa: B027 (optional)
        """End its process, whatever it is doing. The next `fit` starts another."""


def call(function: Callable[..., T], *arguments: Any, limit: float) -> T:
    """Call the program's function. An exception, or more than `limit` seconds, is a `Fault`."""
    return within(limit, lambda: guarded(function, *arguments))


def guarded(function: Callable[..., T], *arguments: Any) -> T:
    """Call the program's function, and turn whatever it raises into a `Fault`."""
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        what = "".join(traceback.format_exception_only(error)).strip()[:1000]
        where = _their_frames(traceback.extract_tb(error.__traceback__))
        refusal = "" if isinstance(error, (*ACCIDENTS, SystemExit)) else what
        raise Fault("crash", f"It raised {what}", where, type(error).__name__, refusal) from None


def as_limit(timeout: float | None) -> float:
    """A time limit in seconds. None means no limit."""
    return math.inf if timeout is None else as_number(timeout, "timeout", above=0, infinite=True)


def within(limit: float, function: Callable[[], T]) -> T:
    """Call the function on a thread of its own, and raise `Hang` after `limit` seconds."""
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
            where = _their_frames(traceback.extract_stack(frame))
            identity = ctypes.c_ulong(thread.ident or 0)
            # This raises inside the call, past any `except Exception` that it has.
            ctypes.pythonapi.PyThreadState_SetAsyncExc(identity, ctypes.py_object(BaseException))
    if frame is None:
        return result.result()
    thread.join(min(limit, 0.25))
    raise Hang(limit, where, thread)


def _their_frames(stack: traceback.StackSummary) -> str:
    """The last frames of a traceback, without those of the campaign that made the call."""
    ours = [i for i, frame in enumerate(stack) if frame.filename.startswith(CAMPAIGN)]
    theirs = [f for f in stack[max(ours, default=-1) + 1 :] if not f.filename.startswith(ADAPTERS)]
    return "".join(traceback.format_list(theirs[-SHOWN_FRAMES:]))


def require_unchanged(name: str, before: Array, after: Any) -> None:
    """Raise a `Fault` if the program has written to its copy of an array."""
    if np.array_equal(before, after):
        return
    how = f"its shape went from {before.shape} to {np.shape(after)}"
    if np.shape(after) == before.shape:
        at = np.argwhere(before != after)[0].tolist()
        how = f"{name}{at} went from {before[*at]} to {np.asarray(after)[*at]}"
    message = f"It changed {name} in place: {how}. Work on a copy."
    raise Fault("changed-input", message, variety=name)


def load(target: str) -> Any:
    """The object that "module:name" or "file.py:name" names. Loading it runs its module."""
    place, colon, name = target.rpartition(":")
    if not (place and colon and name):
        raise InvalidInput(f"{target!r} names no function: write module:name or file.py:name")
    is_file = place.endswith(".py")
    if is_file and not Path(place).is_file():
        raise InvalidInput(f"{place}: no such file")
    # As when Python runs a script or `-m`, the neighbours of the code can be imported.
    folder = str(Path(place).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        module = guarded(_run_file if is_file else importlib.import_module, place)
    except Fault as fault:
        message = f"{place} cannot be imported. {fault.message}"
        if "No module named 'sklearn'" in message:
            message += ". Install it with pip install scikit-learn"
        where = "".join(line for line in fault.where.splitlines(True) if "importlib" not in line)
        raise InvalidInput(f"{message}\n{where}".rstrip()) from None
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        names = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        raise InvalidInput(
            f"{place} has no {name!r}; it has {', '.join(names[:20]) or 'no functions'}"
        ) from None


def _run_file(path: str) -> Any:
    """Run a file as a module, without displacing any other module of the same name."""
    file = Path(path).resolve()
    taken = getattr(sys.modules.get(file.stem), "__file__", str(file)) != str(file)
    name = f"{file.stem}_checked" if taken else file.stem
    spec: Any = importlib.util.spec_from_file_location(name, file)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
