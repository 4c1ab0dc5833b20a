"""What an audit found, as data, as text, as JSON and as HTML."""

from __future__ import annotations

import html
import math
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

from svmref.numerics.arrays import Array
from svmref.quoting import printable

#: The most rows that a finding names.
WORST_ROWS = 5
#: The most findings, and the most notes, that text and HTML show. JSON holds them all.
SHOWN = 12


@dataclass(frozen=True)
class Finding:
    """One way in which an answer is wrong.

    Attributes:
        id: The rule that is broken, such as "box" or "bias".
        message: What is wrong, in a sentence or two.
        claim: The id of the claim in the book that the answer breaks.
        size: How large the error is.
        tolerance: How large it may be.
        rows: The training rows where it is worst, counted from 0, worst first.
        where: Which machine of a multiclass model is meant.
    """

    id: str
    message: str
    claim: str | None = None
    size: float | None = None
    tolerance: float | None = None
    rows: tuple[int, ...] = ()
    where: str = ""

    @property
    def address(self) -> str | None:
        """Where the book states the claim, relative to the root of the site."""
        return self.claim and f"claims/#{self.claim}"

    @property
    def ratio(self) -> float | None:
        """The size as a multiple of the tolerance, if it has both."""
        return self.size / self.tolerance if self.size and self.tolerance else None

    @property
    def details(self) -> str:
        """The size, the tolerance, the worst rows and the claim, on one line."""
        parts = {
            "size": None if self.size is None else f"{self.size:.3g}",
            "tolerance": None if self.tolerance is None else f"{self.tolerance:.3g}",
            "worst rows" if len(self.rows) > 1 else "row": ", ".join(map(str, self.rows)),
            "see the book's claim": self.claim and f'"{self.claim}"',
        }
        return "; ".join(f"{name} {value}" for name, value in parts.items() if value)

    def __str__(self) -> str:
        details = f" ({self.details})" if self.details else ""
        return encodable(_prefixed(self.where, self.message) + details)


@dataclass(frozen=True)
class Cause:
    """A mistake that would explain the findings.

    Attributes:
        id: The hypothesis, such as "bias-negated" or "other-C".
        message: The explanation, and what to change.
        value: The parameter that was found, such as the other C.
        tested: Whether the answer passes once this mistake is allowed for. If not, the cause only
            says what was seen.
        also: The id of a second mistake, without which this one does not explain the answer.
    """

    id: str
    message: str
    value: float | None = None
    tested: bool = True
    also: str = ""

    def __str__(self) -> str:
        return encodable(self.message)


@dataclass(frozen=True, repr=False)
class Report:
    """The result of an audit. It is true only when the verdict is "pass".

    Attributes:
        findings: What is wrong.
        doubts: What could not be decided, and why.
        causes: The mistakes that would explain the findings, the most specific first.
        notes: Remarks that do not bear on the verdict.
        confirmed: What was found to be right.
    """

    findings: tuple[Finding, ...] = ()
    doubts: tuple[str, ...] = ()
    causes: tuple[Cause, ...] = ()
    notes: tuple[str, ...] = ()
    confirmed: tuple[str, ...] = ()

    @property
    def verdict(self) -> Literal["pass", "fail", "inconclusive"]:
        """With any finding, "fail"; else with any doubt, "inconclusive"; else "pass"."""
        return "fail" if self.findings else "inconclusive" if self.doubts else "pass"

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def adding(self, **more: Iterable[Any]) -> Report:
        """This report with more `findings`, `doubts`, `causes`, `notes` or `confirmed`."""
        return replace(self, **{name: (*getattr(self, name), *more[name]) for name in more})

    def __add__(self, other: Report) -> Report:
        return self.adding(**vars(other))

    @staticmethod
    def merge(reports: Mapping[str, Report], rows: Mapping[str, Any] | None = None) -> Report:
        """One report on several machines, which passes only if each does.

        Args:
            reports: Each machine's report, by name.
            rows: For each name, the rows of the whole data that its machine was trained on.
                Each finding's `rows` are turned into those.
        """
        if not reports:
            return Report(doubts=("There was no machine to judge.",))
        findings = [
            replace(f, where=name, rows=tuple(int(rows[name][i]) if rows else i for i in f.rows))
            for name, report in reports.items()
            for f in report.findings
        ]
        passed = sum(map(bool, reports.values()))
        return Report(
            findings=tuple(findings),
            doubts=_remarks({name: report.doubts for name, report in reports.items()}),
            causes=_common_causes([report for report in reports.values() if report.findings]),
            notes=_remarks({name: report.notes for name, report in reports.items()}),
            confirmed=(f"Machines that pass: {passed} of {len(reports)}.",),
        )

    def to_json(self) -> dict[str, Any]:
        """The report in the types of strict JSON."""
        from svmref.formats.json_text import plain

        findings = [{**asdict(finding), "address": finding.address} for finding in self.findings]
        return plain({"verdict": self.verdict, **asdict(self), "findings": findings})

    def __str__(self) -> str:
        lines = [f"{self.verdict.upper()}: {_HEADLINES[self.verdict]}"]
        for label, text, details in self._entries():
            lines.append(f"  {label}{text}")
            lines += [f"      {line}" for line in details.splitlines()]
        return encodable("\n".join(map(printable, lines)))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        items = "".join(
            f"<li><b>{label}</b>{html.escape(text)}"
            + (f"<pre>{html.escape(details)}</pre>" if details else "")
            + "</li>"
            for label, text, details in self._entries()
        )
        return (
            f'<div style="border-left: 4px solid {_COLOURS[self.verdict]}; padding-left: 1em">'
            f"<p><b>{self.verdict.upper()}</b>: {_HEADLINES[self.verdict]}</p>"
            f"<ul>{items}</ul></div>"
        )

    def _entries(self) -> Iterator[tuple[str, str, str]]:
        """A label, a text and its details, for each line that a reader is shown."""
        yield from (("", text, "") for text in self.confirmed)
        for finding in self.findings[:SHOWN]:
            yield "Wrong: ", _prefixed(finding.where, finding.message), finding.details
        if len(self.findings) > SHOWN:
            yield "", f"There are {len(self.findings) - SHOWN} more findings.", ""
        several = sum(cause.tested for cause in self.causes) > 1
        if several:
            yield "", "Several causes fit, and this answer does not tell them apart.", ""
        for cause in self.causes:
            label = "Possible cause: " if several else "Likely cause: "
            text, _, details = cause.message.partition("\n")
            yield label if cause.tested else "Seen: ", text, details
        yield from (("Undecided: ", text, "") for text in self.doubts)
        yield from (("Note: ", text, "") for text in self.notes[:SHOWN])
        if len(self.notes) > SHOWN:
            yield "", f"There are {len(self.notes) - SHOWN} more notes.", ""


class Unusable(Exception):
    """An answer is so wrong that no rule can be applied to it. `report` holds the one finding."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.report = Report((finding,))


_HEADLINES = {
    "pass": "the answer solves the stated problem.",
    "fail": "the answer does not solve the stated problem.",
    "inconclusive": "the answer can be neither passed nor failed.",
}
_COLOURS = {"pass": "#009e73", "fail": "#d55e00", "inconclusive": "#e69f00"}
_SPELLINGS = {"−": "-", "≤": "<=", "≥": ">=", "≠": "!=", "·": "*", "×": "x", "½": "1/2", "²": "^2"}
_SPELLINGS |= {"ᵢ": "_i", "ⱼ": "_j", "ᵀ": "^T", "‖": "||", "∞": "inf", "…": "...", "Σ": "sum "}


def encodable(text: str) -> str:
    """The text, with each character spelled out that standard output cannot encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return "".join(c if c.encode(encoding, "ignore") else _spelled(c) for c in text)


def _spelled(character: str) -> str:
    name = unicodedata.name(character, "").replace("LAMDA", "LAMBDA")
    if character not in _SPELLINGS and name.startswith("GREEK"):
        return name.split()[-1].lower()
    return _SPELLINGS.get(character, ascii(character)[1:-1])


def worst(excess: Array, rows: Array) -> tuple[int, ...]:
    """The rows at which the excess is positive, worst first. A negative row is none."""
    over = np.flatnonzero((excess > 0) & (rows >= 0))
    order = over[np.argsort(-excess[over], kind="stable")[: 2 * WORST_ROWS]]
    return tuple(dict.fromkeys(rows[order].tolist()))[:WORST_ROWS]


def distinguishable(*values: float) -> list[str]:
    """The values with as many digits as it takes to tell the first from the others."""
    for digits in range(3, 18):
        shown = [f"{value + 0.0:.{digits}g}" for value in values]
        if shown[0] not in shown[1:]:
            break
    return shown


def as_arguments(**arguments: str | float) -> str:
    """Keyword arguments as they are written in Python, for a message that advises them."""

    def literal(value: str | float) -> str:
        if isinstance(value, str):
            return f'"{value}"'
        return "True" if value is True else "math.inf" if value == math.inf else f"{value:g}"

    return ", ".join(f"{name}={literal(value)}" for name, value in arguments.items())


def _prefixed(where: str, text: str) -> str:
    return f"[{where}] {text}" if where else text


def _remarks(by_machine: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
    """Each remark once, with the machines it is about unless that is all of them."""
    about: dict[str, list[str]] = {}
    for name, remarks in by_machine.items():
        for remark in remarks:
            about.setdefault(remark, []).append(name)
    return tuple(
        _prefixed("" if len(names) == len(by_machine) else ", ".join(names), remark)
        for remark, names in about.items()
    )


def _common_causes(failed: list[Report]) -> tuple[Cause, ...]:
    """The causes that fit every failed machine for which a tested one was found."""
    explained = [r for r in failed if any(cause.tested for cause in r.causes)]
    if 2 * len(explained) < len(failed):
        explained = [r for r in failed if r.causes and r not in explained]
    ids = [{cause.id for cause in report.causes} for report in explained]
    return tuple(c for r in explained[:1] for c in r.causes if all(c.id in each for each in ids))
