"""Tables of data: CSV files as spreadsheets, R and pandas save them, and Weka's ARFF files."""

from __future__ import annotations

import io
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import count, islice

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.csv import cells
from svmref.formats.csv.columns import choose_columns
from svmref.formats.csv.table import CsvTable, Row, find_table
from svmref.formats.data import Data, Layout, NeedsChoice, Reading, whole_if_possible
from svmref.numerics.arrays import Array

BATCH_CELLS = 2**16  # So many are converted at a time.
QUOTED = re.compile(r' *"([^"]*)"')
SINGLE_QUOTED = re.compile(r"(^|[,\t]) *'([^'\"]*)'")


def parse_csv_data(lines: Sequence[str], reading: Reading) -> Data:
    """Parse a CSV data file."""
    return _read_table(find_table(lines, reading))


def parse_arff_data(lines: Sequence[str], reading: Reading) -> Data:
    """Parse an ARFF file with SciPy, and choose its columns as those of a CSV file."""
    from scipy.io import arff

    filled = [(n, text) for n, line in enumerate(lines, 1) if (text := line.strip())[:1] not in "%"]
    start = next((n for n, text in filled if text.lower() == "@data"), len(lines))
    body = [(n, text) for n, text in filled if n > start]
    if not body or body[0][1].startswith("{"):
        raise InvalidInput("the ARFF file has no dense rows; sparse ones go in LIBSVM's format")
    # SciPy takes the quote mark from the first row, and expects " if that row has none.
    texts = (SINGLE_QUOTED.sub(r'\1"\2"', text) if n > start else text for n, text in filled)
    try:
        records, meta = arff.loadarff(io.StringIO("\n".join(texts)))
    except (OSError, ValueError, IndexError, NotImplementedError) as error:
        raise InvalidInput(f"SciPy cannot read this ARFF file ({error}); save it as CSV") from None
    names, rows = tuple(meta.names()), [""] * len(lines)
    for (number, text), record in zip(body, records.tolist(), strict=True):
        if re.sub(r"'[^']*'|\"[^\"]*\"", "", text).count(",") >= len(names):
            raise InvalidInput(f"line {number}: there are more values than attributes")
        words = (cell.decode() if isinstance(cell, bytes) else str(cell) for cell in record)
        rows[number - 1] = ",".join('"' + word.replace('"', '""') + '"' for word in words)
    return _read_table(CsvTable(rows, ",", len(names), names, body[0][0], (), reading))


def _read_table(table: CsvTable) -> Data:
    table = choose_columns(table)
    X, y = _read_plain(table) or _read_any(table)
    layout = Layout(len(table.features), roles=table.roles, names=table.names)
    notes = [f"skipped line {line} above the table" for line in table.title]
    if ignored := [table.column(j) for j, role in enumerate(layout.roles) if role == "ignored"]:
        notes.append(f"ignored {', '.join(ignored)}")
    return Data(X, y, layout, tuple(notes))


def _read_plain(table: CsvTable) -> tuple[Array, Array | None] | None:
    """X and y of a table of plain numbers, which NumPy parses. None for any other table."""
    if table.reading.decimal == "," or (table.separator == ";" and _decimal_mark(table) != "."):
        return None
    numeric, target = set(table.features), table.target
    if target is not None and (table.reading.target == "number" or not table.is_text(target)):
        numeric.add(target)
    # Any other column is read as a code for each distinct text.
    codes: dict[int, dict[str, int]] = {
        j: defaultdict(count().__next__) for j in range(table.width) if j not in numeric
    }
    try:
        values = np.loadtxt(
            table.lines,
            delimiter=table.separator.strip(" ") or None,
            comments=None,
            skiprows=table.start - 1,
            converters={j: code.__getitem__ for j, code in codes.items()},
            ndmin=2,
        )
    except (ValueError, TypeError):
        return None
    odd_quotes = any('"' in t and not QUOTED.fullmatch(t) for code in codes.values() for t in code)
    if odd_quotes or values.shape[1] != table.width or not np.isfinite(values).all():
        return None
    X = values.take(table.features, axis=1)
    if target is None or target in numeric:
        return X, None if target is None else whole_if_possible(values[:, target].copy())
    texts = [cells.tidy(text.replace('"', "")) for text in codes[target]]
    return X, _labels(table, target, texts, values[:, target].astype(int))


def _read_any(table: CsvTable) -> tuple[Array, Array | None]:
    """X and y, with numbers spelled in any known way. A fault is named with its line."""
    mark, target = _decimal_mark(table), table.target
    blocks, targets, rows = [], [], table.rows()
    while batch := list(islice(rows, 1 + BATCH_CELLS // table.width)):
        blocks.append(_numbers(table, batch, table.features, mark))
        targets += [] if target is None else [cells.tidy(row[target]) for _, row in batch]
    if not blocks:
        raise InvalidInput("there are no rows below the header")
    X, texts = np.concatenate(blocks), list(dict.fromkeys(targets))
    if target is None or _no_targets(texts, table.reading):
        return X, None
    if table.reading.target == "number" or all(map(cells.marks_of, texts)):
        return X, whole_if_possible(_numbers(table, [*table.rows()], [target], mark)[:, 0])
    code = {text: k for k, text in enumerate(texts)}
    return X, _labels(table, target, texts, np.array([code[text] for text in targets]))


def _decimal_mark(table: CsvTable) -> str:
    """The decimal mark: the stated one, or that of the table's numbers."""
    used = [*table.features, *([] if table.target is None else [table.target])]
    every_cell = ((line, row[j]) for line, row in table.rows() for j in used)
    return table.reading.decimal or cells.decimal_mark(every_cell, table.separator)


def _numbers(table: CsvTable, rows: Sequence[Row], columns: Sequence[int], mark: str) -> Array:
    """The given columns of some rows. Numbers without thousands marks are converted at once."""
    joined = "\0".join(row[j] for _, row in rows for j in columns)
    if "_" not in joined and cells.OTHER_MARK[mark] not in joined:
        try:
            values = np.array(joined.replace(",", ".").split("\0"), dtype=float)
            if np.isfinite(values).all():
                return values.reshape(len(rows), len(columns))
        except ValueError:
            pass  # Cell by cell, the fault is found or turns out to be a rarer spelling.
    return np.array([[_number(table, row, j, mark) for j in columns] for row in rows])


def _number(table: CsvTable, row: Row, column: int, mark: str) -> float:
    line, text = row[0], row[1][column]
    value, where = cells.number(text, mark), f"line {line}, {table.column(column)}"
    if value is not None and math.isfinite(value):
        if not table.reading.decimal and mark not in text and cells.has_two_readings(text):
            raise cells.two_readings(where, text)
        return value
    cause = f"{where}: {cells.why_no_number(text, mark)}"
    if line != table.start or cells.is_value(text):
        raise InvalidInput(cause)
    if table.is_text(column):
        raise NeedsChoice(
            f"{cause}, nor are the cells below it", ("label", column + 1), ("ignore", [column + 1])
        )
    if not table.names:
        raise NeedsChoice(f"{cause}, so this row may be the header", ("header", True))
    if not any(map(cells.marks_of, row[1])):
        cause += "; if this row is a second header or holds units, delete it"
    raise InvalidInput(cause)


def _no_targets(texts: Sequence[str], reading: Reading) -> bool:
    """A test file may leave its whole target column blank."""
    return not reading.needs_target and all(text.casefold() in cells.MISSING for text in texts)


def _labels(table: CsvTable, column: int, texts: Sequence[str], code: Array) -> Array | None:
    """The text labels `texts[code]`, checked."""
    if _no_targets(texts, table.reading):
        return None
    counts: dict[str, int] = defaultdict(int)
    for text, rows in zip(texts, np.bincount(code).tolist(), strict=True):
        counts[text] += rows

    def line_of(label: str) -> int:
        return next(line for line, row in table.rows() if cells.tidy(row[column]) == label)

    cells.check_labels(counts, line_of, table.reading.exact_labels)
    return np.array(texts)[code]
