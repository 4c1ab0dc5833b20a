"""LIBSVM's data files, `label index:value ...`, and the like rows of its model files."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.data import Data, Layout, NeedsChoice, Reading, whole_if_possible
from svmref.numerics.arrays import Array, Matrix, dense, is_sparse
from svmref.quoting import shown

Line = tuple[int, str]
"""A line's number in its file, and its text."""

INDEX_DIGITS = 15  # Such an index passes through float64 unchanged.
DENSE_CELLS = 2**18  # A matrix of this many cells is not worth loading SciPy for.
BATCH_CHARACTERS = 2**21  # So many are converted at a time.
MANY_NUMBERS = 2**16  # For fewer, SciPy's faster parser is not worth loading.
NUMBER = r"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+"
INDEX = rf"\+?[0-9]{{1,{INDEX_DIGITS}}}+"
FIRST_PAIR = re.compile(
    r"\s*+(?:(?:[^\s,;:]++|[\d,]++)\s++)?(?:qid|[-+]?\d++):[^\s,;]*+(?:,\d++)?(?!\S)"
)
#: A Matrix Market file has one number on each line, and no plus signs.
ONE_TO_A_LINE = str.maketrans(": \t\v\f\x1c\x1d\x1e\x1f", 9 * "\n", "+")
QUERY_ID = re.compile(r"(?<=\s)qid:-?\d+(?!\S)")


@dataclass(frozen=True, eq=False)
class SparseRows:
    """Rows in compressed sparse form, with the indices that the file gave them.

    Attributes:
        starts: Row i holds the entries from `starts[i]` up to `starts[i + 1]`.
        indices: Each entry's feature index.
        values: Each entry's value. Explicit zeros are kept.
    """

    starts: Array
    indices: Array
    values: Array

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def first_index(self) -> int:
        """0 if any row uses index 0, and otherwise 1."""
        return int(self.indices.min(initial=1))

    @property
    def last_index(self) -> int:
        """The largest index in use."""
        return int(self.indices.max(initial=0))

    def serials(self, most: int) -> Array:
        """Each row's value at index 0 if it is a whole number from 1 to `most`, and else 0."""
        at_zero, found = np.flatnonzero(self.indices == 0), np.zeros(len(self))
        found[self.starts.searchsorted(at_zero, "right") - 1] = self.values[at_zero]
        return np.where((found >= 1) & (found <= most) & (found % 1 == 0), found, 0).astype(
            np.int64
        )

    def matrix(self, first_index: int = 1, width: int = 1) -> Matrix:
        """The rows as a matrix: dense if small or well filled, and otherwise a CSR array.

        Args:
            first_index: The index that becomes column 0.
            width: The least number of columns. There are more if the rows need them.
        """
        shape = (len(self), max(width, self.last_index + 1 - first_index))
        columns = self.indices - first_index
        if math.prod(shape) > max(DENSE_CELLS, 3 * len(self.values)):
            from scipy.sparse import csr_array

            return csr_array((self.values, columns, self.starts), shape=shape)
        X = np.zeros(shape)
        X[np.repeat(np.arange(len(self)), np.diff(self.starts)), columns] = self.values
        return X


def is_libsvm_data(lines: Sequence[str]) -> bool:
    """Whether the first rows that hold more than a lone label mostly hold index:value pairs."""
    texts = (line.partition("#")[0].strip() for line in lines)
    sample = list(islice((text for text in texts if re.search(r"[\s,;:|]", text)), 100))
    return 2 * sum(bool(FIRST_PAIR.match(text)) for text in sample) >= max(len(sample), 1)


def parse_libsvm_data(lines: Sequence[str], reading: Reading) -> Data:
    """Parse a LIBSVM data file. Comments, blank lines and query ids are skipped."""
    if reading.label is not None or reading.ignore:
        raise InvalidInput("this is a LIBSVM file, so it has no columns to name or to ignore")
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
        return Data(dense(K), y, layout)
    first_index = _first_index(rows, body, reading)
    X = rows.matrix(first_index, reading.like.width if reading.like else 1)
    return Data(X, y, Layout(X.shape[1], first_index))


def _content(line: str, reading: Reading) -> str:
    text = line.partition("#")[0]
    if reading.precomputed and reading.like:
        text = text.replace("0:?", "0:0", 1)  # LIBSVM's README writes test rows in this way.
    return (QUERY_ID.sub("", text, count=1) if "q" in text else text).strip()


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
            raise NeedsChoice(
                "index 0 numbers the rows, as in a precomputed kernel's file, but may be a feature",
                ("precomputed", True),
                ("zero_based", True),
            )
        return own
    if reading.like.first_index == 1 and own == 0:
        row = next((i for i, (_, text) in enumerate(body) if re.search(r"(^|\s)0:", text)), 0)
        raise InvalidInput(
            f"line {body[row][0]}: this file counts features from 0, but the training file "
            "counted from 1; renumber it, or train again with both counted from 0"
        )
    return own if reading.like.first_index is None else reading.like.first_index


def _looks_precomputed(rows: SparseRows) -> bool:
    n = len(rows)
    return rows.last_index == n > 2 and np.array_equal(rows.serials(n), np.arange(1, n + 1))


def _serials(rows: SparseRows, body: Sequence[Line], like: Layout | None) -> Array:
    """For each training row, the index at which every line holds its kernel value."""
    needed = max(like.serials, default=like.width) if like else 0
    if rows.last_index < needed:
        raise InvalidInput(f"the rows hold {rows.last_index} kernel values, but need {needed}")
    if rows.last_index > len(rows.values):
        raise InvalidInput(f"index {rows.last_index} is too large for a precomputed kernel's file")
    if like:
        return np.array(like.serials) if like.serials else np.arange(1, like.width + 1)
    if not (serials := rows.serials(most=rows.last_index)).all():
        line = body[int(serials.argmin())][0]
        raise InvalidInput(
            f"line {line}: a precomputed kernel's row starts with 0:serial, "
            f"a whole number from 1 to {rows.last_index}"
        )
    return serials


def parse_rows(lines: Sequence[Line], leading: int, name: str) -> tuple[Array, SparseRows]:
    """Parse lines that each hold `leading` numbers and then index:value pairs.

    Args:
        lines: The lines, stripped and without comments.
        leading: How many plain numbers start each line.
        name: What messages call those numbers.

    Returns:
        The plain numbers, one row for each line, and the pairs.
    """
    counts = np.array([text.count(":") for _, text in lines], dtype=np.int64)
    starts = np.concatenate([[0], np.cumsum(counts)])
    heads = np.empty((len(lines), leading))
    rows = SparseRows(starts, np.empty(starts[-1], dtype=np.int64), np.empty(starts[-1]))
    batches = np.cumsum([len(text) for _, text in lines]) // BATCH_CHARACTERS
    for i, j in pairwise([0, *(np.flatnonzero(np.diff(batches)) + 1), len(lines)]):
        try:
            heads[i:j], pairs = _convert([text for _, text in lines[i:j]], leading, counts[i:j])
        except ValueError:
            for line in lines[i:j]:
                _check_line(line, leading, name)
            raise
        rows.indices[starts[i] : starts[j]] = pairs[:, 0]
        rows.values[starts[i] : starts[j]] = pairs[:, 1]
    return heads, rows


def _convert(texts: list[str], leading: int, counts: Array) -> tuple[Array, Array]:
    """Convert many lines at once. Any fault is a ValueError, which `_check_line` explains."""
    shape = re.compile(rf"(?:{NUMBER}(?:\s++|$)){{{leading}}}(?:{INDEX}:{NUMBER}(?:\s++|$))*+")
    if not all(map(shape.fullmatch, texts)):
        raise ValueError("malformed line")
    sizes = leading + 2 * counts
    numbers = _floats(" ".join(texts), sizes.sum())
    head = (np.cumsum(sizes) - sizes)[:, None] + np.arange(leading)
    pairs = np.delete(numbers, head.ravel()).reshape(-1, 2)
    row = np.repeat(np.arange(len(texts)), counts)
    rising = (np.diff(pairs[:, 0]) > 0) | (np.diff(row) > 0)
    if not (rising.all() and np.isfinite(numbers).all()):
        raise ValueError("unsorted indices or overflow")
    return numbers[head], pairs


def _floats(text: str, count: int) -> Array:
    """The `count` numbers in a text that holds nothing else but blanks and colons."""
    if count < MANY_NUMBERS or not text.isascii():
        return np.array(text.replace(":", " ").split(), dtype=float)
    from scipy.io import mmread

    # Its Matrix Market reader is five times as fast as NumPy's, and differs only on −0.
    header = f"%%MatrixMarket matrix array real general\n{count} 1\n"
    return mmread(io.BytesIO(f"{header}{text.translate(ONE_TO_A_LINE)}\n".encode())).ravel()


def parse_number(word: str, what: str) -> float:
    """The finite number that `word` spells. `what` starts the message if there is none."""
    try:
        value = float(word) if word.isascii() and "_" not in word else None
    except ValueError:
        value = None
    if value is None:
        raise InvalidInput(f"{what} {shown(word)} is not a number")
    if not math.isfinite(value):
        raise InvalidInput(f"{what} {shown(word)} is NaN or infinite, not a finite number")
    return value


def _check_line(line: Line, leading: int, name: str) -> None:
    """Raise an error that names the line's first fault, if it has one."""
    where, words = f"line {line[0]}:", line[1].split()
    if len(words) < leading or any(":" in word for word in words[:leading]):
        raise InvalidInput(f"{where} a {name} is missing; the line must start with {leading}")
    for word in words[:leading]:
        if re.fullmatch(r"\d+(,\d+)+", word):
            raise InvalidInput(f"{where} {shown(word)} is a list of {name}s or has a decimal comma")
        parse_number(word, f"{where} the {name}")
    previous = -1
    for word in words[leading:]:
        index, colon, value = word.partition(":")
        if not colon:
            raise InvalidInput(f"{where} {shown(word)} has no colon; expected index:value")
        if not re.fullmatch(INDEX, index):
            raise InvalidInput(
                f"{where} the index {shown(index)} is not a whole number "
                f"from 0 up to {INDEX_DIGITS} digits"
            )
        if int(index) <= previous:
            fault = "is repeated" if int(index) == previous else f"comes after {previous}"
            raise InvalidInput(f"{where} index {index} {fault}; indices must be in ascending order")
        parse_number(value, f"{where} feature {index}'s value")
        previous = int(index)


def padded(X: Matrix, width: int, before: int = 0) -> Matrix:
    """X with columns of zeros added up to this width, `before` of them in front."""
    if X.shape[1] == width:
        return X
    if not is_sparse(X) and X.shape[0] * width <= 2 * X.size + DENSE_CELLS:
        return np.pad(X, [(0, 0), (before, width - before - X.shape[1])])
    from scipy.sparse import csr_array

    X = csr_array(X)
    return csr_array((X.data, X.indices + before, X.indptr), (X.shape[0], width))


def format_rows(X: Matrix, first_index: int = 1) -> list[str]:
    """Each row's non-zero entries as index:value text that reads back to the same bits."""
    from scipy.sparse import csr_array

    X = csr_array(X).sorted_indices()
    indices, values = (X.indices.astype(np.int64) + first_index).tolist(), X.data.tolist()
    pairs = [f"{index}:{value!r}" for index, value in zip(indices, values, strict=True)]
    return [" ".join(pairs[i:j]) for i, j in pairwise(X.indptr.tolist())]
