"""`check_many`: the same campaign for several programs, and one table of the results."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from svmref.errors import InvalidInput
from svmref.formats.text import csv_text
from svmref.oracle.campaign.check import campaign
from svmref.oracle.campaign.outcome import Failure, Outcome
from svmref.oracle.campaign.text import paragraphs, table
from svmref.oracle.campaign.trial import name_of_program

COLUMNS = ("program", "verdict", "passed", "problems", "share", "cause")


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """The results of `check_many`. It is true only if every program passed or was accepted.

    Attributes:
        results: Each program's name and its outcome, or the error if it could not be run.
    """

    results: tuple[tuple[str, Outcome | InvalidInput], ...]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """Each program's name, verdict, problems passed and posed, their ratio, and cause."""
        return [dict(zip(COLUMNS, _row(*result), strict=True)) for result in self.results]

    @property
    def verdict(self) -> str:
        """The worst of the programs' verdicts. One that could not be run counts as failed."""
        verdicts = {"fail" if row["verdict"] == "error" else row["verdict"] for row in self.rows}
        return next(v for v in ("fail", "inconclusive", "accepted", "pass") if v in verdicts)

    def __bool__(self) -> bool:
        return self.verdict in ("pass", "accepted")

    def __str__(self) -> str:
        lines = [("program", "verdict", "passed", "cause")]
        for name, verdict, passed, posed, share, cause in (row.values() for row in self.rows):
            lines.append(
                (name, verdict, f"{passed} of {posed} ({share:.0%})" if posed else "", cause)
            )
        return paragraphs([table(lines)])

    __repr__ = __str__

    def to_csv(self) -> str:
        """The rows as CSV, in which no name can become a spreadsheet's formula."""
        return csv_text([COLUMNS, *(row.values() for row in self.rows)])

    def to_json(self) -> dict[str, Any]:
        """The verdict, and the rows as `programs`, each with its whole `outcome`."""
        outcomes = [o.to_json() if isinstance(o, Outcome) else None for _, o in self.results]
        rows = [row | {"outcome": o} for row, o in zip(self.rows, outcomes, strict=True)]
        return {"verdict": self.verdict, "programs": rows}


def check_many(programs: Iterable[Any] | Mapping[str, Any], **options: Any) -> Table:
    """Run the same campaign on each program, each in a process of its own.

    An estimator is not tried with further labels, classes and kernels here, so that it gets the
    same problems as the rest. A failure raises nothing: `assert table, table` is a test.

    Args:
        programs: Programs as `check` takes them, or a dict of them by name.
        **options: The arguments of `check`.

    Returns:
        A row for each program.

    Raises:
        InvalidInput: If there is no program, or all are refused for one reason, such as an option.
    """
    if isinstance(programs, str) or not isinstance(programs, Iterable):
        raise InvalidInput(f"check_many takes a list of programs, not {programs!r}")
    if isinstance(programs, Mapping):
        named = list(programs.items())
    else:
        named = [(name_of_program(program), program) for program in programs]
    if not named:
        raise InvalidInput("there is no program to check")
    options = {"isolate": True} | options
    results: list[tuple[str, Outcome | InvalidInput]] = []
    for name, program in named:
        try:
            results.append((name, campaign(program, optional=False, **options)))
        except InvalidInput as error:
            results.append((name, error))
    errors = [str(result) for _, result in results if isinstance(result, InvalidInput)]
    if errors == errors[:1] * len(results) and errors:
        raise InvalidInput(errors[0])
    return Table(tuple(results))


def _row(name: str, result: Outcome | InvalidInput) -> tuple[Any, ...]:
    if isinstance(result, InvalidInput):
        return name, "error", 0, 0, 0.0, str(result).partition("\n")[0]
    causes = [*map(_cause, result.failures), *(f"{c} (accepted)" for c in result.accepted)]
    causes += [f"too slow for {len(result.skipped)} large problems"] if result.skipped else []
    passed, share = len(result.passed), round(len(result.passed) / result.posed, 4)
    return name, result.verdict, passed, result.posed, share, "; ".join(dict.fromkeys(causes))


def _cause(failure: Failure) -> str:
    """Its cause, with a question mark unless certain; or else its kind."""
    if failure.kind != "wrong":
        return failure.kind
    ids = " or ".join(cause.id for cause in failure.report.causes)
    return ids if failure.certain else f"{ids}?" if ids else "unknown"
