"""A Python function as the program under test: in this process, or isolated in a child process.

The child is a fresh interpreter that imports the program itself, since the threads that an import
starts do not survive a fork. Requests go to it as pickles. Its replies are JSON, because nothing
that a program under test has written is unpickled.
"""

from __future__ import annotations

import copy
import faulthandler
import io
import json
import multiprocessing
import os
import pickle
import random
import sys
import threading
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, astuple, replace
from fractions import Fraction
from functools import partial
from inspect import signature
from typing import Any

import cloudpickle
import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import Matrix, dense, is_sparse
from svmref.numerics.precision import Precision
from svmref.oracle.adapters.sklearn_fit import (
    Capabilities,
    EstimatorFit,
    fit_function,
    is_estimator,
)
from svmref.oracle.campaign.command import STEPS_BYTES, Process, piped
from svmref.oracle.campaign.program import (
    Fault,
    Hang,
    Program,
    call,
    guarded,
    load,
    require_unchanged,
)
from svmref.oracle.candidate import Candidate, plain_array
from svmref.problems import Problem

#: The arrays of a problem that a program might write to.
INPUTS = ("X", "y", "sample_weight", "signs", "weights")
EXAMPLE = """\
    def fit(problem):
        alpha, b = train(problem.X, problem.y, problem.C, problem.kernel)
        return svmref.Candidate(alpha=alpha, bias=b)"""
#: The seconds that importing the program may take, on top of the limit for a problem.
IMPORT_SECONDS = 30.0
CHILD = (
    f"import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; import {__name__} as m; m.serve()"
)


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
        for name in INPUTS:
            if isinstance(before := getattr(problem, name, None), np.ndarray):
                require_unchanged(f"problem.{name}", before, vars(given).get(name, ()))
        candidate = _as_candidate(answer)
        functions = {name: f for name, f in vars(candidate).items() if callable(f)}
        timed = {name: partial(self._predict, f, limit) for name, f in functions.items()}
        return replace(candidate, **timed)

    def _predict(self, function: Callable[[Any], Any], limit: float, Z: Matrix) -> Any:
        try:
            return plain_array(self._call(function, limit, Z.copy()))
        except Fault as fault:
            fault.refusal = ""  # It has accepted the problem already.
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


class Isolated(Process):
    """A function in a child process, so that native code which crashes or hangs is a finding.

    `given` is as for `InProcess`, and `limit` is the time for a problem.
    """

    def __init__(self, given: Any, limit: float) -> None:
        self.given, self.limit = given, limit
        self._pickled: bytes | None = None
        try:
            self._pickled = cloudpickle.dumps(given)
        except (pickle.PicklingError, TypeError, ValueError) as error:
            self._use_fork(str(error))
        self.start()

    def _use_fork(self, reason: str) -> None:
        """A function that holds a native handle or a lock reaches a child only through a fork."""
        if sys.platform != "linux":
            raise InvalidInput(
                f"the program cannot be sent to another process ({reason}); give its name, as "
                '"file.py:name", and that process will import it'
            )
        self._pickled = None
        self.close()

    def launch(self) -> Any:
        if self._pickled is None:
            return _Fork(self.given)
        child = piped([sys.executable, "-P", "-c", CHILD, *map(str, sys.path)])
        assert child.stdin is not None
        with suppress(OSError):  # If it has died, the first request will say how.
            child.stdin.write(b64encode(self._pickled) + b"\n")
            child.stdin.flush()
        return child

    def capabilities(self) -> Capabilities | None:
        """Wait until the program has been imported."""
        try:
            found = self._ask("capabilities", self.limit + IMPORT_SECONDS)
        except Fault as fault:
            said = f"the program cannot be imported. {fault.message}\n{self.output()}"
            raise InvalidInput(said.rstrip()) from None
        return found and Capabilities(**found)

    def fit(self, problem: Problem, limit: float, seed: int = 0) -> Candidate:
        if self.start() or not self.answers:
            self.capabilities()
        fields, functions = self._ask("fit", limit, (problem, seed))
        return Candidate(**fields, **{name: partial(self._ask, name, limit) for name in functions})

    def _ask(self, name: str, limit: float, argument: Any = None) -> Any:
        request = b64encode(cloudpickle.dumps((name, limit, argument)))
        try:
            # The child times itself, so as to say where it hung. This limit is for when it cannot.
            line = self.exchange(request, limit + min(limit, 1), STEPS_BYTES)
        except Hang:
            raise Hang(limit) from None
        reply = json.loads(line, object_hook=_decoded)
        if reply.get("stuck"):
            self.close()
        if "unreadable" in reply:
            self._use_fork(reply["unreadable"])
            return self._ask(name, limit, argument)
        if "invalid" in reply:
            raise InvalidInput(reply["invalid"])
        if "fault" in reply:
            raise Fault(*reply["fault"])
        return reply["value"]


def serve(given: Any = None) -> None:
    """The child's side: answer each request. Without `given`, the first line is the program."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr = open(2, "w", 1, "utf-8", "replace", closefd=False)  # noqa: SIM115
    faulthandler.enable(all_threads=False)
    candidate, send = None, partial(print, file=replies, flush=True)
    try:
        if given is None:
            given = guarded(pickle.loads, b64decode(requests.readline()))
    except Fault as fault:
        send(json.dumps({"unreadable": fault.message}))
        return
    try:
        program = InProcess(given)
    except InvalidInput as error:
        send(json.dumps({"invalid": str(error)}))
        return
    for line in requests:
        name, limit, argument = pickle.loads(b64decode(line))
        try:
            if name == "capabilities":
                value: Any = (found := program.capabilities()) and asdict(found)
            elif name == "fit":
                candidate = program.fit(argument[0], limit, seed=argument[1])
                fields = {k: v for k, v in vars(candidate).items() if not callable(v)}
                value = fields, [name for name in vars(candidate) if name not in fields]
            else:
                value = getattr(candidate, name)(argument)
            reply = json.dumps({"value": value}, default=_encoded)
        except Fault as fault:
            reply = json.dumps({"fault": astuple(fault), "stuck": program.is_stuck()})
        send(reply)


def _encoded(value: Any) -> Any:
    """An array or a number of any precision, in JSON's types."""
    value = dense(value) if is_sparse(value) else value
    if type(value) is np.ndarray and value.dtype != object:
        np.save(file := io.BytesIO(), value, allow_pickle=False)
        return {"npy": b64encode(file.getvalue()).decode()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if hasattr(value, "as_integer_ratio"):
        ratio = [int(part) for part in guarded(value.as_integer_ratio)]
        return {"ratio": ratio, "bits": getattr(value, "precision", None)}
    raise Fault(
        "malformed", f"Its answer holds a {type(value).__name__}, where numbers are needed."
    )


def _decoded(value: dict[str, Any]) -> Any:
    if "npy" in value:
        return np.load(io.BytesIO(b64decode(value["npy"])), allow_pickle=False)
    if "ratio" in value:
        number = Fraction(*value["ratio"])
        return Precision(value["bits"]).lift(number) if value["bits"] else number
    return value


class _Fork:
    """A forked child that looks like a `Popen`."""

    def __init__(self, given: Any) -> None:
        (requests, stdin), (stdout, replies), (stderr, errors) = os.pipe(), os.pipe(), os.pipe()

        def run() -> None:
            os.setsid()
            os.close(stdin)
            for number, end in enumerate((requests, replies, errors)):
                os.dup2(end, number)
            serve(given)

        self._process = multiprocessing.get_context("fork").Process(target=run)
        self._process.start()
        for end in (requests, replies, errors):
            os.close(end)
        self.stdin, self.stdout, self.stderr = map(
            os.fdopen, (stdin, stdout, stderr), ("wb", "rb", "rb")
        )
        self.pid, self.wait, self.kill = self._process.pid, self._process.join, self._process.kill

    def poll(self) -> int | None:
        return self._process.exitcode
