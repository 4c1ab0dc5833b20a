"""A program in a process of its own, which reads a line for each problem and writes a line back."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from abc import abstractmethod
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import IO, Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.json_text import dumps, loads
from svmref.formats.problem_json import problem_to_json
from svmref.numerics.arrays import Matrix, dense
from svmref.oracle.campaign.program import Fault, Hang, Program, within
from svmref.oracle.candidate import Candidate
from svmref.problems import Problem
from svmref.quoting import shown

#: An answer may take a mebibyte more than ten times its problem. One with steps may take 1 GiB.
BASE_ANSWER_BYTES, STEPS_BYTES = 1 << 20, 1 << 30
#: How much of standard error is kept, and how much of that is shown.
KEPT_BYTES, SHOWN_LINES = 4096, 20
#: The seconds that a process gets to end by itself once its input is closed.
GRACE = 1.0
ONE_LINE = "Write one line of JSON for each problem, and anything else to standard error."


class Process(Program):
    """A child process that is started when it is needed, and again after it has died or hung.

    Attributes:
        answers: How many lines the present process has answered.
    """

    answers = 0
    _child: Any = None
    _errors: deque[int]
    _drainer: threading.Thread | None = None

    @abstractmethod
    def launch(self) -> Any:
        """A new process, as a `Popen` with all three streams piped."""

    def start(self) -> bool:
        """Start the process unless it is running, and say whether it had to be started."""
        if self._child is not None:
            return False
        self._child = self.launch()
        self._errors, self.answers = deque(maxlen=KEPT_BYTES), 0
        arguments = self._child.stderr, self._errors
        self._drainer = threading.Thread(target=_drain, args=arguments, daemon=True)
        self._drainer.start()
        self.starts += 1
        return True

    def exchange(self, request: bytes, limit: float, most: int) -> bytes:
        """Send a line, and return the line that comes back, which may have `most` bytes."""
        self.start()
        if self.answers:
            self._errors.clear()
        try:
            line = within(limit, partial(_exchange, self._child, request, most))
        except Fault:
            self.close()
            raise
        if not line:
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(GRACE)
            status = self._child.poll()
            self.close()
            raise self.death(status)
        self.answers += 1
        return line

    def death(self, status: int | None) -> Fault:
        """The fault of a process that ended with this status, in place of an answer."""
        if status is None:
            ending = "closed its output"
        elif status < 0:
            ending = f"was ended by a signal ({signal.strsignal(-status)})"
        else:
            ending = f"exited with status {status}"
        return Fault("crash", f"Its process {ending} without an answer.", variety=str(status))

    def output(self) -> str:
        if self._drainer is None:
            return ""
        self._drainer.join(0.01)  # The last lines may still be on their way.
        return "\n".join(bytes(self._errors).decode(errors="replace").splitlines()[-SHOWN_LINES:])

    def close(self) -> None:
        if (child := self._child) is None:
            return
        self._child = None
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(child.pid)], capture_output=True)
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
        child.kill()
        child.wait()
        for stream in (child.stdin, child.stdout):
            # Closing waits for any thread that is still blocked on the stream.
            with suppress(OSError, Hang):
                within(GRACE, stream.close)


class Command(Process):
    """A program in any language, for `svmref.check`.

    It is started once. It reads each problem as a line of JSON from standard input, and writes
    the fields of a `Candidate` as a line of JSON to standard output.

    Args:
        command: A line for the shell, or a program and its arguments.
    """

    def __init__(self, command: str | Sequence[str]) -> None:
        self.command = command if isinstance(command, str) else [str(word) for word in command]
        if not "".join(self.command).strip():
            raise InvalidInput("the command is empty")
        self._takes_points: bool | None = None

    def __repr__(self) -> str:
        return f"svmref.Command({self.command!r})"

    def __str__(self) -> str:
        return self.command if isinstance(self.command, str) else " ".join(self.command)

    def launch(self) -> subprocess.Popen[bytes]:
        return piped(self.command)

    def ask(self, request: dict[str, Any], limit: float) -> Any:
        """Send a JSON object, and return the JSON value that comes back."""
        line = dumps(request).encode()
        try:
            reply = self.exchange(line, limit, BASE_ANSWER_BYTES + 10 * len(line))
        except Hang as hang:
            advice = " It must answer each line as it arrives, end the answer's line, and flush."
            raise Fault("hang", hang.message + ("" if self.answers else advice)) from None
        text = reply.decode("utf-8-sig", errors="replace").strip()
        try:
            answer = loads(text)
        except InvalidInput as error:
            self.close()
            message = f"It wrote {shown(text)}, which is not JSON ({error}). {ONE_LINE}"
            raise Fault("malformed", message, variety="text") from None
        if isinstance(answer, dict) and answer.get("error") is not None:
            raise Fault("crash", f"It reported an error: {str(answer['error'])[:1000]}")
        return answer

    def fit(self, problem: Problem, limit: float, seed: int = 0) -> Candidate:
        """Its answer. If that is predictions alone, it is asked for more, at `points`."""
        request = problem_to_json(problem)
        answer = self._answer(request, limit)
        given = {name for name, value in vars(answer).items() if value is not None}
        if not given <= {"predict", "decision_function"}:
            return answer

        def predictions(name: str, Z: Matrix) -> Any:
            return getattr(self._answer(request | {"points": dense(Z)}, limit), name)

        if self._takes_points is None:
            # A program that ignores the key answers for the n training rows again.
            one_more, self._takes_points = problem.X[[0, *range(problem.n)]], False
            with suppress(Fault):
                shape = np.shape(predictions(min(given), one_more))
                self._takes_points = shape[:1] == (problem.n + 1,)
        if not self._takes_points:
            return answer
        return Candidate(**{name: partial(predictions, name) for name in given})

    def finish(self) -> None:
        """Close its input. A line that is left over shows that answers were out of step."""
        if (child := self._child) is None:
            return
        with suppress(OSError):
            child.stdin.close()
        try:
            extra = within(GRACE, partial(_next_line, child.stdout, BASE_ANSWER_BYTES))
        except Hang:
            extra = b""
        self.close()
        if extra:
            said = shown(extra.decode(errors="replace").strip())
            message = f"It wrote more lines than it was sent, such as {said}. {ONE_LINE}"
            raise Fault("malformed", message, variety="extra")

    def death(self, status: int | None) -> Fault:
        if self.starts == 1 and not self.answers and self._was_not_found(status):
            raise InvalidInput(f"the command cannot be run: {self.output()}")
        fault = super().death(status)
        if status == 0:
            fault.message += " It must answer line after line, until its input ends."
        return fault

    def _was_not_found(self, status: int | None) -> bool:
        """A POSIX shell says so with 126 or 127, but cmd.exe with 1, as any crash might."""
        if sys.platform == "win32" and status == 1 and isinstance(self.command, str):
            program = re.split(r'"([^"]*)"|\s', self.command.strip(), maxsplit=1)
            return not shutil.which(program[0] or program[1])
        return status in (126, 127, 9009)

    def _answer(self, request: dict[str, Any], limit: float) -> Candidate:
        answer = self.ask(request, limit)
        try:
            return Candidate.from_json(answer)
        except InvalidInput as error:
            raise Fault("malformed", f"Its answer cannot be used: {error}.") from None


def piped(command: str | list[str]) -> subprocess.Popen[bytes]:
    """Start a command in a process group of its own, so that all that it starts can be ended."""
    pipe, shell = subprocess.PIPE, isinstance(command, str)
    try:
        return subprocess.Popen(
            command, shell=shell, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
    except (OSError, ValueError) as error:
        raise InvalidInput(f"the command cannot be run: {error}") from None


def _exchange(child: Any, request: bytes, most: int) -> bytes:
    with suppress(OSError):  # If it has gone, what it wrote first says more than the closed pipe.
        child.stdin.write(request + b"\n")
        child.stdin.flush()
    line = _next_line(child.stdout, most)
    if len(line) == most and not line.endswith(b"\n") and b'"steps"' in line:
        line, most = line + child.stdout.readline(STEPS_BYTES), most + STEPS_BYTES
    if len(line) == most and not line.endswith(b"\n"):
        raise Fault("malformed", f"Its output ran past {most:,} bytes on one line. {ONE_LINE}")
    return line


def _next_line(stream: IO[bytes], most: int) -> bytes:
    """The next line that is not blank, cut to `most` bytes; or nothing at the stream's end."""
    while (line := stream.readline(most)).isspace() and len(line) < most:
        pass
    return line


def _drain(stream: IO[bytes], kept: deque[int]) -> None:
    """Read a stream so that its writer never blocks, and keep only the end."""
    with stream:
        while chunk := os.read(stream.fileno(), 1 << 16):
            kept.extend(chunk[-KEPT_BYTES:])
