"""Finding the table in a CSV file: its separator, its title, its header and its rows."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.csv.cells import MISSING, folded, is_value, marks_of, number, tidy
from svmref.formats.data import NeedsChoice, Reading, Role
from svmref.quoting import shown

Row = tuple[int, list[str]]
"""A row's line number and its cells."""

SEPARATORS = "\t;|, "  # The earlier one wins a tie.
SAMPLE = 60  # Rows that decide the separator, the width and the header.
TARGET_NAMES = ("label", "labels", "class", "target")


@dataclass(frozen=True)
class CsvTable:
    """A table within a file's lines.

    Attributes:
        lines: The whole file.
        separator: The character between cells; a space stands for any run of blanks.
        width: The number of columns.
        names: The header's cells; empty if there is no header.
        start: The number of the line on which the data starts.
        title: The numbers of the lines above the table.
        reading: The user's choices.
        features: The positions of the feature columns in the model's order, once they are chosen.
        target: The position of the target column, if one is chosen.
    """

    lines: Sequence[str]
    separator: str
    width: int
    names: tuple[str, ...]
    start: int
    title: tuple[int, ...]
    reading: Reading
    features: Sequence[int] = ()
    target: int | None = None

    def choosing(self, features: Sequence[int], target: int | None) -> CsvTable:
        """The table with these columns as its features and its target."""
        return replace(self, features=[j for j in features if j != target], target=target)

    @property
    def roles(self) -> tuple[Role, ...]:
        """What each column is."""
        features = set(self.features)
        return tuple(
            "feature" if j in features else "target" if j == self.target else "ignored"
            for j in range(self.width)
        )

    def rows(self) -> Iterator[Row]:
        """The data rows, each exactly as wide as the table."""
        for line, cells in _split(self.lines, self.separator, self.start):
            if len(cells) == self.width:
                yield line, cells
            elif len(cells) > self.width and _used(cells) <= self.width:
                yield line, cells[: self.width]
            elif not _is_comment(cells):
                raise InvalidInput(
                    f"line {line}: the table has {self.width} columns, but this row has "
                    f"{_used(cells)}: {shown(self.separator.join(cells))}"
                )

    def is_empty(self, position: int) -> bool:
        """Whether a column has neither a name nor anything in it."""
        named = self.names and self.names[position]
        return not named and not any(cells[position].strip() for _, cells in self.rows())

    def is_text(self, position: int) -> bool:
        """Whether a column's first cells are none of them numbers."""
        return not any(marks_of(cells[position]) for _, cells in islice(self.rows(), SAMPLE))

    def column(self, position: int) -> str:
        """How a message refers to a column."""
        named = self.names and self.names[position]
        return f"column {shown(named) if named else position + 1}"


def _split(
    lines: Sequence[str], separator: str, start: int = 1, strict: bool = True
) -> Iterator[Row]:
    """The rows that are not blank, from line `start` on."""
    source: Iterator[str] = islice(lines, start - 1, None)
    if separator == " ":
        source = (line.replace("\t", " ").strip() for line in source)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=strict)
    line = start
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield line, cells
            line = start + reader.line_num
    except csv.Error as error:
        raise InvalidInput(f"line {line}: a quote is unclosed or misplaced ({error})") from None


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not is_value(cells[0])


def _used(cells: list[str]) -> int:
    """The number of cells, without any empty ones at the end."""
    return max(j for j, cell in enumerate(cells, 1) if cell.strip())


def _separator_score(lines: Sequence[str], separator: str) -> tuple[bool, float]:
    """Whether a separator cuts the first rows into numbers, and the share of cells that are."""
    rows = []
    with suppress(InvalidInput):  # A fault is reported later, if this separator wins.
        for _, cells in islice(_split(lines, separator, strict=False), SAMPLE):
            rows.append([bool(marks_of(cell)) for cell in cells[:20] if cell.strip()])
    numeric = [row for row in rows if any(row)]
    cuts = 2 * sum(len(row) > 1 for row in numeric) > len(numeric)
    return cuts, sum(map(sum, rows)) / max(sum(map(len, rows)), 1)


def _is_header(cells: list[str], below: Sequence[Row]) -> bool:
    """Whether the table's first row plainly holds names."""
    if any(map(marks_of, cells)):
        return any(
            folded(cell) in TARGET_NAMES and all(row[j : j + 1] != [cell] for _, row in below)
            for j, cell in enumerate(cells)
        )
    gaps = sum(is_value(cell) or not cell.strip() for cell in cells[1 : _used(cells)])
    return gaps + is_value(cells[0]) < max(_used(cells) - 1, 1)


def _may_have_numeric_names(reading: Reading) -> bool:
    """A test file's names are numbers only if its training table's were."""
    return not (reading.like and reading.like.roles) or any(map(marks_of, reading.like.names))


def _refuse_numeric_names(table: CsvTable) -> None:
    """Refuse a first row that could name the columns by numbers, such as years or wavelengths.

    pandas counts 0, 1, 2, … Other such names are distinct, and either the target's is a word that
    is none of the labels, or they run in order and are nothing like the numbers below them.
    """
    line, cells = next(table.rows(), (0, []))
    values = _numbers_in(cells)
    words = [j for j, cell in enumerate(cells) if cell.strip() and not is_value(cell)]
    counted = len(values) > 2 and not words and values == list(range(len(values)))
    distinct = len(set(values)) == len(values) > 1
    named = distinct and (_starts_with_a_name(table, words[-1]) if words else _stands_apart(table))
    if counted or named:
        raise NeedsChoice(
            f"line {line}: these numbers may be the names of the columns, or a row of data",
            ("header", True),
            ("header", False),
        )


def _starts_with_a_name(table: CsvTable, column: int) -> bool:
    """Whether the column's cells repeat as labels do, but its first one never occurs again."""
    cells = (tidy(row[column]) for _, row in table.rows())
    first, *below = islice(cells, SAMPLE)
    return len(set(below)) < len(below) and first not in below and first not in cells


def _stands_apart(table: CsvTable) -> bool:
    """Whether the first row rises or falls, and lies far outside the range of every column."""
    first, *below = (_numbers_in(cells) for _, cells in islice(table.rows(), SAMPLE))
    below = [row for row in below if len(row) == len(first)]
    if min(len(first), len(below)) < 3 or sorted(first) not in (first, first[::-1]):
        return False
    least, greatest = np.min(below, axis=0), np.max(below, axis=0)
    return bool((np.maximum(least - first, first - greatest) > 10 * (greatest - least)).all())


def _numbers_in(cells: list[str]) -> list[float]:
    values = (number(cell, marks[0]) for cell in cells if (marks := marks_of(cell)))
    return [value for value in values if value is not None]


def _is_title(cells: list[str], width: int) -> bool:
    """Whether a row above the table is a title or a note, rather than a damaged row of it."""
    filled = [cell for cell in cells if cell.strip()]
    if _is_comment(cells) and len(cells) != width:
        return True
    if is_value(filled[0]):
        return False
    return len(filled) == 1 < width - (not cells[0]) or len(filled) == 2 < width - 1


def find_table(lines: Sequence[str], reading: Reading) -> CsvTable:
    """Locate the table."""
    declared = re.fullmatch(r'"?sep=([^"\n])"?\n?', lines[0], re.IGNORECASE)  # Excel's own line.
    separator = (
        declared[1] if declared else max(SEPARATORS, key=lambda s: _separator_score(lines, s))
    )
    sample = list(islice(_split(lines, separator, 2 if declared else 1), SAMPLE))
    numeric = [cells for _, cells in sample if any(map(marks_of, cells))]
    if not numeric:
        raise InvalidInput("there are no rows of numbers; expected a LIBSVM or CSV data file")
    widths = Counter(map(_used, numeric))
    width = max(widths, key=lambda used: (widths[used], used))
    first = _first_row(sample, width, separator)
    (line, cells), below = sample[first], sample[first + 1 :]
    title = tuple(row[0] for row in sample[:first])
    header = _is_header(cells, below) if reading.header is None else reading.header
    if not header:
        table = CsvTable(lines, separator, width, (), line, title, reading)
        if reading.header is None and _may_have_numeric_names(reading):
            _refuse_numeric_names(table)
        return table
    names = [tidy(cell) for cell in cells]
    if names[0].startswith("# ") or (names[0] == "#" and separator == " "):  # NumPy's savetxt.
        names = [name for name in [names[0][2:]] if name] + names[1:]
    if not below:
        raise InvalidInput(f"line {line}: there are no rows below the header")
    if len(names) < width:
        raise InvalidInput(
            f"line {line}: the header has {len(names)} names, but the rows have {width} cells"
        )
    width = max(width, _used(names))
    return CsvTable(lines, separator, width, tuple(names[:width]), below[0][0], title, reading)


def _first_row(sample: Sequence[Row], width: int, separator: str) -> int:
    """The position in the sample of the header or, without one, of the first data row."""
    for position, (line, cells) in enumerate(sample):
        if separator == " " and cells[0] == "#" and len(cells) == width + 1:
            return position
        below = sample[position + 1 :]
        set_apart = _used(cells) != width or bool(below and below[0][0] > line + 1)
        prose = set_apart and not is_value(cells[0]) and _has_names(below, width)
        if not (prose or _is_title(cells, width)):
            return position
    return 0


def _has_names(rows: Sequence[Row], width: int) -> bool:
    """Whether the first full row holds nothing but names."""
    full = next((cells for _, cells in rows if _used(cells) == width), ["0"])
    return not any(marks_of(cell) or folded(cell) in MISSING - {"", "na"} for cell in full)
