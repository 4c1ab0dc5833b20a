"""The cells of a table as numbers and labels."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from svmref.errors import InvalidInput
from svmref.quoting import shown

Cell = tuple[int, str]
"""A cell's line number and its text."""

MISSING = {"", "?", "na", "n/a", "nan", "null", "#n/a"}
TOTALS = {"total", "totals", "sum", "mean", "average"}
NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)
LOOK_ALIKES = str.maketrans("−－＋．，", "--+.,")
OTHER_MARK = {".": ",", ",": "."}
SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{other}'’\xa0\u202f]\d{{3}})+(?:[{mark}]\d*+)?"
        rf"|(?:\d++(?:[{mark}]\d*+)?|[{mark}]\d++)(?:[eE][-+]?\d++)?)"
    )
    for mark, other in OTHER_MARK.items()
}


def _plain(text: str) -> str:
    return text.strip().translate(LOOK_ALIKES)


def number(text: str, mark: str) -> float | None:
    """The number that a cell spells with this decimal mark, thousands grouped or not."""
    text = _plain(text)
    if not SPELLINGS[mark].fullmatch(text):
        return None
    return float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))


def marks_of(text: str) -> list[str]:
    """The decimal marks under which a cell is a number."""
    text = _plain(text)
    return [mark for mark, spelling in SPELLINGS.items() if spelling.fullmatch(text)]


def is_value(text: str) -> bool:
    """Whether a cell holds a number or stands in for one, as NaN and n/a do."""
    key = folded(text)
    return bool(key and (marks_of(text) or key in MISSING or NOT_FINITE.fullmatch(key)))


def has_two_readings(text: str) -> bool:
    """Whether a cell, such as 1,234, is another number under each decimal mark."""
    return len({number(text, mark) for mark in SPELLINGS} - {None}) == 2


def decimal_mark(cells: Iterable[Cell], separator: str) -> str:
    """The mark that the first unmistakable number uses.

    If there is none, 1,234 is ambiguous. So is 1.234 between semicolons, the separator of the
    countries that write a thousand in that way.
    """
    doubtful = None
    for line, text in cells:
        if "," in text or "." in text:
            marks = marks_of(text)
            if len(marks) == 1:
                return marks[0]
            if marks and not doubtful and ("," in text or separator == ";"):
                doubtful = line, text
    if doubtful:
        raise InvalidInput(f"line {doubtful[0]}: {two_readings(doubtful[1])}")
    return "."


def two_readings(text: str) -> str:
    """The message for a cell that has two readings."""
    return (
        f"{shown(text)} is ambiguous, as its mark may set off decimals or thousands; "
        "name the decimal mark with --decimal . or --decimal ,"
    )


def why_no_number(text: str, mark: str) -> str:
    """The reason that a cell gives no finite number."""
    text = text.strip()
    if not text:
        return "the cell is empty; fill in missing values or delete their rows"
    if NOT_FINITE.fullmatch(text) or number(text, mark) is not None:
        return f"{shown(text)} is NaN or infinite, not a finite number"
    if text.casefold() in MISSING:
        return f"{shown(text)} is not a number; fill in missing values or delete their rows"
    if marks_of(text):
        return f"{shown(text)} does not use the file's decimal mark, {mark!r}"
    return f"{shown(text)} is not a number"


def tidy(text: str) -> str:
    """Text without surrounding space, and with each accent spelled in one way."""
    return unicodedata.normalize("NFC", text.strip())


def folded(text: str) -> str:
    """Text reduced so that spellings which a person would take for the same are equal."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def check_labels(cells: Sequence[Cell], exact: bool) -> None:
    """Refuse an empty text label and, unless `exact`, one that is more likely a slip."""
    counts = Counter(text for _, text in cells)
    first_lines = {text: line for line, text in reversed(cells)}
    words = [text for text in counts if not marks_of(text)]
    seen: dict[str, str] = {}
    for text, count in counts.items():
        key, where = folded(text), f"line {first_lines[text]}: the target"
        if not text:
            raise InvalidInput(f"{where} is empty")
        other = seen.setdefault(key.rstrip("."), text)
        slips = {
            "is missing or not finite": key in MISSING or NOT_FINITE.fullmatch(key),
            f"is another spelling of {shown(other)} on line {first_lines[other]}": other != text,
            "is the only one that is not a number": count == 1 < len(counts) - 1
            and words == [text],
            "looks like a row of totals": count == 1 and key in TOTALS,
        }
        for slip, found in slips.items():
            if found and not exact:
                raise InvalidInput(
                    f"{where} {shown(text)} {slip}; "
                    "if it is a class of its own, pass --exact-labels"
                )
