"""What all commands print, and the status with which they exit."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any, Protocol

EXIT = {"pass": 0, "fail": 1, "inconclusive": 3}
BAD_INPUT = 2


class Judgement(Protocol):
    """Any of the oracle's reports."""

    @property
    def verdict(self) -> str: ...

    def to_json(self) -> dict[str, Any]: ...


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
