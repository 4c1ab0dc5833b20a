"""LIBSVM data files: one row to a line, as `label index:value ...`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice, pairwise

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.data import Data, Layout, Reading, whole_if_possible
from svmref.formats.rows import Line, SparseRows, parse_rows
from svmref.numerics.arrays import Array

FIRST_PAIR = re.compile(
    r"\s*+(?:(?:[^\s,;:]++|[\d,]++)\s++)?(?:qid|[-+]?\d++):[^\s,;]*+(?:,\d++)?(?!\S)"
)
QUERY_ID = re.compile(r"(?<=\s)qid:-?\d+(?!\S)")


def is_libsvm_data(lines: Sequence[str]) -> bool:
    """Whether the first rows that hold more than a lone label mostly hold index:value pairs."""
    texts = (line.partition("#")[0].strip() for line in lines)
    sample = list(islice((text for text in texts if re.search(r"[\s,;:|]", text)), 100))
    return 2 * sum(bool(FIRST_PAIR.match(text)) for text in sample) >= max(len(sample), 1)


def parse_libsvm_data(lines: Sequence[str], reading: Reading) -> Data:
    """Parse a LIBSVM data file. Comments, blank lines and query ids are skipped."""
    if reading.label is not None or reading.ignore:
        raise InvalidInput("this is a LIBSVM file, but --label and --ignore name CSV columns")
    body = [(n, text) for n, line in enumerate(lines, 1) if (text := _content(line, reading))]
    labelled = reading.needs_target or ":" not in body[0][1].split(maxsplit=1)[0]
    if not labelled:
        _refuse_gaps(lines, body)
    heads, rows = parse_rows(body, int(labelled), "label")
    y = whole_if_possible(heads[:, 0]) if labelled else None
    if reading.precomputed and (rows.first_index == 0 or reading.like):
        serials = _serials(rows, body, reading.like)
        K = rows.matrix(0)[:, serials]
        layout = Layout(len(serials), first_index=1, serials=tuple(serials.tolist()))
        return Data(K if isinstance(K, np.ndarray) else K.toarray(), y, layout)
    first_index = _first_index(rows, body, reading)
    X = rows.matrix(first_index, reading.like.width if reading.like else 1)
    return Data(X, y, Layout(X.shape[1], first_index))


def _content(line: str, reading: Reading) -> str:
    text = line.partition("#")[0]
    if reading.precomputed and reading.like:
        text = text.replace("0:?", "0:0", 1)  # LIBSVM's README writes test rows in this way.
    return (QUERY_ID.sub("", text, count=1) if "qid:" in text else text).strip()


def _refuse_gaps(lines: Sequence[str], body: Sequence[Line]) -> None:
    for (above, _), (below, _) in pairwise(body):
        if any(line.isspace() for line in lines[above : below - 1]):
            raise InvalidInput(
                f"line {above + 1}: without labels, a blank line may be a row of zeros; "
                "delete it, or write 1:0"
            )


def _first_index(rows: SparseRows, body: Sequence[Line], reading: Reading) -> int:
    """The index of the first feature. A test file must count as its training file did."""
    own = 0 if reading.zero_based else rows.first_index
    if reading.like is None:
        if not reading.zero_based and _looks_precomputed(rows):
            raise InvalidInput(
                "index 0 numbers the rows, as in a precomputed kernel's file; "
                "pass --kernel precomputed, or --zero-based if it is a feature"
            )
        return own
    if reading.like.first_index == 1 and own == 0:
        row = next((i for i, (_, text) in enumerate(body) if re.search(r"(^|\s)0:", text)), 0)
        raise InvalidInput(
            f"line {body[row][0]}: this file counts features from 0, but the training file "
            "counted from 1; renumber it, or solve with --zero-based if both count from 0"
        )
    return own if reading.like.first_index is None else reading.like.first_index


def _looks_precomputed(rows: SparseRows) -> bool:
    n = len(rows)
    numbered = np.array_equal(rows.values[rows.indices == 0], np.arange(1, n + 1))
    return numbered and n > 2 and rows.last_index == n


def _serials(rows: SparseRows, body: Sequence[Line], like: Layout | None) -> Array:
    """For each training row, the index at which every line holds its kernel value."""
    needed = max(like.serials, default=like.width) if like else 0
    if rows.last_index < needed:
        raise InvalidInput(f"the rows hold {rows.last_index} kernel values, but need {needed}")
    if rows.last_index > len(rows.values):
        raise InvalidInput(f"index {rows.last_index} is too large for a precomputed kernel's file")
    if like:
        return np.array(like.serials) if like.serials else np.arange(1, like.width + 1)
    for (number, _), (start, end) in zip(body, pairwise(rows.starts), strict=True):
        serial = rows.values[start] if end > start and rows.indices[start] == 0 else 0
        if not (1 <= serial <= rows.last_index and serial % 1 == 0):
            raise InvalidInput(
                f"line {number}: a precomputed kernel's row starts with 0:serial, "
                f"a whole number from 1 to {rows.last_index}"
            )
    return rows.values[rows.starts[:-1]].astype(np.int64)
