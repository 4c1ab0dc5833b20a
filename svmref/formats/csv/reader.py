"""CSV data files, as spreadsheets, R and pandas save them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.csv import cells
from svmref.formats.csv.columns import choose_columns
from svmref.formats.csv.table import Table, find_table
from svmref.formats.data import Data, Layout, Reading, whole_if_possible
from svmref.numerics.arrays import Array

BATCH = 2**16  # Cells converted at a time.


@dataclass(frozen=True)
class Numbers:
    """Reads a table's cells as numbers.

    Attributes:
        table: The table.
        mark: The decimal mark.
        stated: Whether the user named the mark. If not, the other one may not be taken for a
            thousands mark in a cell where it could be a decimal mark too.
    """

    table: Table
    mark: str
    stated: bool

    def matrix(self, rows: Sequence[tuple[int, Any]], columns: Sequence[int]) -> Array:
        """The given columns of some rows. Plain numbers are converted all at once."""
        texts = [row[j] for _, row in rows for j in columns]
        joined = "\0".join(texts)
        if "_" not in joined and cells.OTHER_MARK[self.mark] not in joined:
            try:
                plain = joined.replace(",", ".").split("\0") if self.mark == "," else texts
                values = np.array(plain, dtype=float).reshape(len(rows), len(columns))
                if np.isfinite(values).all():
                    return values
            except ValueError:
                pass  # Cell by cell, the fault is found or turns out to be a rarer spelling.
        return np.array([[self._cell(line, row[j], j) for j in columns] for line, row in rows])

    def _cell(self, line: int, text: str, column: int) -> float:
        value = cells.number(text, self.mark)
        if value is None or not math.isfinite(value):
            reason = cells.why_no_number(text, self.mark) + self._hint(line, text, column)
        elif not self.stated and self.mark not in text and cells.has_two_readings(text):
            reason = cells.two_readings(text)
        else:
            return value
        raise InvalidInput(f"line {line}, {self.table.column(column)}: {reason}")

    def _hint(self, line: int, text: str, column: int) -> str:
        if line != self.table.start or cells.is_value(text):
            return ""
        if self.table.is_text(column):
            return (
                f"; this column holds no numbers, so make it the target with --label {column + 1} "
                f"or leave it out with --ignore {column + 1}"
            )
        if any(map(cells.marks_of, next(self.table.rows())[1])) and self.table.names:
            return ""
        if self.table.names:
            return "; if this row is a second header or holds units, delete it"
        return "; if this row is the header, pass --header"


def parse_csv_data(lines: Sequence[str], reading: Reading) -> Data:
    """Parse a CSV data file."""
    table = find_table(lines, reading.header)
    columns = choose_columns(table, reading)
    used = columns.features + ([] if columns.target is None else [columns.target])
    numbers = Numbers(table, reading.decimal or _mark(table, used), stated=bool(reading.decimal))
    blocks, targets, rows = [], [], table.rows()
    while batch := list(islice(rows, 1 + BATCH // table.width)):
        blocks.append(numbers.matrix(batch, columns.features))
        if columns.target is not None:
            targets += [(line, cells.tidy(row[columns.target])) for line, row in batch]
    if not blocks:
        raise InvalidInput("there are no rows below the header")
    y = None if columns.target is None else _targets(targets, columns.target, numbers, reading)
    layout = Layout(len(columns.features), roles=columns.roles(table.width), names=table.names)
    return Data(np.concatenate(blocks), y, layout, _notes(table, layout))


def _mark(table: Table, used: Sequence[int]) -> str:
    """The decimal mark. Most files can have only the point, and their cells need no search."""
    sign = '"' if table.separator == "," else ","
    rest = islice(table.lines, table.start - 1, None)
    if table.separator != ";" and not any(sign in line for line in rest):
        return "."
    every_cell = ((line, row[j]) for line, row in table.rows() for j in used)
    return cells.decimal_mark(every_cell, table.separator)


def _targets(
    targets: list[cells.Cell], column: int, numbers: Numbers, reading: Reading
) -> Array | None:
    """The target column as numbers if it can be, and otherwise as text."""
    distinct = {text for _, text in targets}
    if not reading.needs_target and all(text.casefold() in cells.MISSING for text in distinct):
        return None
    if reading.target == "number" or all(map(cells.marks_of, distinct)):
        rows = [(line, {column: text}) for line, text in targets]
        return whole_if_possible(numbers.matrix(rows, [column])[:, 0])
    cells.check_labels(targets, reading.exact_labels)
    return np.array([text for _, text in targets])


def _notes(table: Table, layout: Layout) -> tuple[str, ...]:
    ignored = [table.column(j) for j, role in enumerate(layout.roles) if role == "ignored"]
    notes = [f"skipped line {line} above the table" for line in table.title]
    return (*notes, *([f"ignored {', '.join(ignored)}"] if ignored else []))
