"""Run any program under test through its standard streams, one line of JSON each way."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from svmref.errors import InvalidInput
from svmref.formats.json_text import dumps, loads
from svmref.formats.problem_json import problem_to_json
from svmref.oracle.campaign.processes import Tail, ending, kill_group
from svmref.oracle.campaign.program import Fault, Overrun, Program, hang, within
from svmref.oracle.candidate import Candidate
from svmref.problems import Problem
from svmref.quoting import shown

#: An answer may take a mebibyte, and ten times the size of its problem on top.
BASE_ANSWER_BYTES = 1 << 20
#: The seconds that a process gets to end by itself once its input is closed.
GRACE = 1.0
#: How a shell says that it could not find, or could not execute, the command.
NOT_RUNNABLE = (126, 127)
ONE_LINE = "Write one line of JSON for each problem, and anything else to standard error."


class Command(Program):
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
        self._process: subprocess.Popen[bytes] | None = None
        self._tail: Tail | None = None
        self._answers = 0

    def __repr__(self) -> str:
        return f"svmref.Command({self.command!r})"

    def fit(self, problem: Problem, limit: float) -> Candidate:
        process = self._process or self._start()
        assert self._tail is not None
        if self._answers:
            self._tail.clear()
        request = f"{dumps(problem_to_json(problem))}\n".encode()
        try:
            answer = _parsed(within(limit, lambda: _exchange(process, request)))
        except Overrun:
            self.close()
            advice = "It must answer each line as it arrives, end the answer's line, and flush."
            raise hang(limit, advice="" if self._answers else advice) from None
        except EOFError:
            raise self._death(process) from None
        except Fault:
            self.close()
            raise
        self._answers += 1
        return _as_candidate(answer)

    def output(self) -> str:
        return self._tail.text() if self._tail else ""

    def finish(self) -> None:
        """Close its input. A line that is left over shows that answers were out of step."""
        if (process := self._process) is None:
            return
        assert process.stdin is not None
        try:
            with suppress(OSError):
                process.stdin.close()
            with suppress(Overrun):
                extra = within(GRACE, lambda: _next_line(process.stdout, BASE_ANSWER_BYTES))
                if extra:
                    said = shown(extra.decode(errors="replace").strip())
                    message = f"It wrote more lines than it was sent, such as {said}. {ONE_LINE}"
                    raise Fault("malformed", message, variety="extra")
        finally:
            self.close()

    def close(self) -> None:
        if (process := self._process) is not None:
            self._process = None
            kill_group(process.pid)
            process.wait()
            for stream in filter(None, (process.stdin, process.stdout)):
                # Closing waits for any thread that is still blocked on the stream.
                with suppress(OSError, Overrun):
                    within(GRACE, stream.close)

    def _start(self) -> subprocess.Popen[bytes]:
        try:
            self._process = subprocess.Popen(
                self.command,
                shell=isinstance(self.command, str),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise InvalidInput(f"the command cannot be run: {error}") from None
        assert self._process.stderr is not None
        self._tail, self._answers = Tail(self._process.stderr), 0
        self.starts += 1
        return self._process

    def _death(self, process: subprocess.Popen[bytes]) -> Fault:
        with suppress(subprocess.TimeoutExpired):
            process.wait(GRACE)
        status = process.poll()
        self.close()
        if status in NOT_RUNNABLE and self.starts == 1 and not self._answers:
            raise InvalidInput(f"the command cannot be run: {self.output()}")
        message = f"It {ending(status)} without an answer."
        if status == 0:
            message += " It must answer line after line, until its input ends."
        return Fault("crash", message, variety=str(status))


def _exchange(process: subprocess.Popen[bytes], request: bytes) -> bytes:
    assert process.stdin is not None
    with suppress(OSError):  # If it has gone, what it wrote first says more than the broken pipe.
        process.stdin.write(request)
        process.stdin.flush()
    most = BASE_ANSWER_BYTES + 10 * len(request)
    line = _next_line(process.stdout, most)
    if not line:
        raise EOFError
    if len(line) == most:
        raise Fault("malformed", f"Its output ran past {most:,} bytes on one line. {ONE_LINE}")
    return line


def _next_line(stream: IO[bytes] | None, most: int) -> bytes:
    """The next line that is not blank, cut to `most` bytes; or nothing at the stream's end."""
    assert stream is not None
    while (line := stream.readline(most)).isspace() and len(line) < most:
        pass
    return line


def _parsed(line: bytes) -> object:
    text = line.decode("utf-8-sig", errors="replace").strip()
    try:
        return loads(text)
    except InvalidInput as error:
        message = f"It wrote {shown(text)}, which is not JSON ({error.args[0]}). {ONE_LINE}"
        raise Fault("malformed", message, variety="text") from None


def _as_candidate(answer: object) -> Candidate:
    if isinstance(answer, dict) and answer.get("error") is not None:
        raise Fault("crash", f"It reported an error: {str(answer['error'])[:1000]}")
    try:
        return Candidate.from_json(answer)
    except InvalidInput as error:
        raise Fault("malformed", f"Its answer cannot be used: {error}.") from None
