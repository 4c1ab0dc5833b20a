"""The cells of a table as numbers and labels."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping

from svmref.errors import InvalidInput
from svmref.formats.data import NeedsChoice
from svmref.quoting import shown

MISSING = {"", "?", "na", "n/a", "nan", "null", "#n/a"}
TOTALS = {"total", "totals", "sum", "mean", "average"}
NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)
#: What a spreadsheet saves for a formula that failed: #DIV/0!, #NAME?, #NV, Err:502 or ####.
SHEET_ERROR = re.compile(r"#\S+[!?]|#N/?[ABDV]|##+|Err:\d+", re.IGNORECASE)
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
    """Whether a cell holds a number or stands in for one, as NaN, n/a and #REF! do."""
    key = folded(text)
    stands_in = key in MISSING or NOT_FINITE.fullmatch(key) or SHEET_ERROR.fullmatch(key)
    return bool(key and (stands_in or marks_of(text)))


def has_two_readings(text: str) -> bool:
    """Whether a cell, such as 1,234, is another number under each decimal mark."""
    return len({number(text, mark) for mark in SPELLINGS} - {None}) == 2


def decimal_mark(cells: Iterable[tuple[int, str]], separator: str) -> str:
    """The mark that the first unmistakable number uses. Each cell comes with its line number.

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
        raise two_readings(f"line {doubtful[0]}", doubtful[1])
    return "."


def two_readings(where: str, text: str) -> NeedsChoice:
    """The refusal of a cell that has two readings."""
    return NeedsChoice(
        f"{where}: {shown(text)} is ambiguous, as its mark may set off decimals or thousands",
        ("decimal", "."),
        ("decimal", ","),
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
    if SHEET_ERROR.fullmatch(text):
        return f"{shown(text)} is a spreadsheet's error, not a number; mend its formula"
    if marks_of(text):
        return f"{shown(text)} does not use the file's decimal mark, {mark!r}"
    return f"{shown(text)} is not a number"


def tidy(text: str) -> str:
    """Text without surrounding space, and with each accent spelled in one way."""
    return unicodedata.normalize("NFC", text.strip())


def folded(text: str) -> str:
    """Text reduced so that spellings which a person would take for the same are equal."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def check_labels(counts: Mapping[str, int], line_of: Callable[[str], int], exact: bool) -> None:
    """Refuse an empty text label and, unless `exact`, one that is more likely a mistake.

    Args:
        counts: How many rows have each label.
        line_of: Finds the first line that has a label.
        exact: Whether the user vouches for the labels.
    """
    if "" in counts:
        raise InvalidInput(f"line {line_of('')}: the target is empty")
    if exact:
        return
    words = [text for text in counts if not marks_of(text)]
    spellings: dict[str, str] = {}
    for text, count in counts.items():
        key = folded(text)
        if key in MISSING or NOT_FINITE.fullmatch(key):
            fault = "is missing or not finite"
        elif SHEET_ERROR.fullmatch(key):
            fault = "is a spreadsheet's error"
        elif (other := spellings.setdefault(key.rstrip("."), text)) != text:
            fault = f"is another spelling of {shown(other)} on line {line_of(other)}"
        elif count == 1 and words == [text] and len(counts) > 2:
            fault = "is the only one that is not a number"
        elif count == 1 and key in TOTALS:
            fault = "looks like a row of totals"
        else:
            continue
        raise NeedsChoice(
            f"line {line_of(text)}: the target {shown(text)} {fault}, unless it is a class",
            ("exact_labels", True),
        )
