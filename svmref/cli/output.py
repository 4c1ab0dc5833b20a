"""What all commands print, where they may write, and the status with which they exit."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol

from svmref.errors import InvalidInput

EXIT = {"pass": 0, "fail": 1, "inconclusive": 3}
BAD_INPUT = 2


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


def print_json(value: Any) -> None:
    """Print one strict JSON value."""
    from svmref.formats.json_text import dumps

    print(dumps(value))


def print_notes(notes: Iterable[str]) -> None:
    """Print remarks that are no part of the result."""
    for note in notes:
        print(f"svmref: note: {note}", file=sys.stderr)


def print_error(error: Exception, as_json: bool) -> None:
    """Print an error's cause. Under --json it is also the result, with any witness."""
    print(f"svmref: error: {error}", file=sys.stderr)
    if as_json:
        witness = getattr(error, "witness", None)
        print_json({"error": type(error).__name__, "message": str(error), "witness": witness})


def print_report(report: Judgement, as_json: bool) -> int:
    """Print the oracle's report, and return the exit status of its verdict."""
    if as_json:
        print_json(report.to_json())
    else:
        print(report)
    return EXIT[report.verdict]
