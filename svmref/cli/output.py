"""What all commands print, where they may write, and the status with which they exit."""

from __future__ import annotations

import errno
import os
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, Protocol

from svmref.errors import InvalidInput
from svmref.quoting import printable

EXIT = {"pass": 0, "accepted": 0, "fail": 1, "inconclusive": 3}
BAD_INPUT = 2
STDOUT, STDERR = 1, 2

#: Inside `results_only`, the results that wait for standard output. It is empty elsewhere.
_waiting: list[list[str]] = []


class Judgement(Protocol):
    """Any of the oracle's reports."""

    @property
    def verdict(self) -> str: ...

    def to_json(self) -> dict[str, Any]: ...


def check_outputs(outputs: Sequence[str | None], inputs: Sequence[str]) -> None:
    """Refuse, before any work, to write over an input, twice to one file, or into no folder."""
    written = set()
    for path in (Path(name) for name in outputs if name is not None):
        try:
            if path.is_dir() or not path.parent.is_dir():
                raise InvalidInput(f"{path}: cannot be written: it is not a file in any folder")
            if path.is_file() and any(Path(n).exists() and path.samefile(n) for n in inputs):
                raise InvalidInput(f"{path}: this is an input, so it will not be overwritten")
            if path.resolve() in written:
                raise InvalidInput(f"{path}: two outputs cannot share one file")
            written.add(path.resolve())
        except (OSError, RuntimeError) as error:
            raise InvalidInput(f"{path}: cannot be written: {error}") from None


@contextmanager
def results_only() -> Iterator[None]:
    """Keep standard output for `print_result`, whose text is written when the block ends.

    Whatever else is printed meanwhile, even by a user's native code, goes to standard error.
    """
    saved = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    _waiting.append([])
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, STDOUT)
        os.close(saved)
        for text in _waiting.pop():
            print_result(text)


def print_result(result: object) -> None:
    """Print one or more lines of the command's result."""
    if _waiting:
        _waiting[-1].append(str(result))
        return
    try:
        print(result, flush=True)
    except OSError as error:
        if error.errno in (errno.EPIPE, errno.EINVAL):  # Windows gives EINVAL for a closed pipe.
            raise BrokenPipeError from error
        raise InvalidInput(f"the output cannot be written: {error.strerror}") from None


def print_json(value: Any) -> None:
    """Print one strict JSON value."""
    from svmref.formats.json_text import dumps

    print_result(dumps(value))


def print_notes(notes: Iterable[str]) -> None:
    """Print remarks that are no part of the result."""
    for note in notes:
        print(f"svmref: note: {note}", file=sys.stderr)


def print_error(error: Exception, as_json: bool) -> None:
    """Print an error's cause. Under --json it is also the result, with any witness."""
    from svmref.formats.data import NeedsChoice

    message = error.reworded(_as_option) if isinstance(error, NeedsChoice) else str(error)
    print(f"svmref: error: {message}", file=sys.stderr)
    if as_json:
        witness = getattr(error, "witness", None)
        name = "InvalidInput" if isinstance(error, NeedsChoice) else type(error).__name__
        print_json({"error": name, "message": message, "witness": witness})


def _as_option(name: str, value: object) -> str:
    """An argument of `read_data` as it is typed on the command line."""
    option = name.replace("_", "-")
    if name == "precomputed":
        return "--kernel precomputed"
    if isinstance(value, bool):
        return f"--{option}" if value else f"--no-{option}"
    values = value if isinstance(value, list) else [value]
    return " ".join(f"--{option} {shlex.quote(printable(item))}" for item in values)


def print_report(report: Judgement, as_json: bool) -> int:
    """Print the oracle's report, and return the exit status of its verdict."""
    if as_json:
        print_json(report.to_json())
    else:
        print_result(report)
    return EXIT[report.verdict]
