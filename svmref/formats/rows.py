"""Lines of `number ... index:value ...`, the rows of LIBSVM's data and model files."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array, Matrix, is_sparse
from svmref.quoting import shown

Line = tuple[int, str]
"""A line's number in its file, and its text."""

INDEX_DIGITS = 15  # Such an index passes through float64 unchanged.
SMALL = 2**18  # A matrix of this many cells is not worth loading SciPy for.
BATCH = 2**18  # Characters converted at a time.
NUMBER = r"[-+.0-9eE]++"
INDEX = rf"\+?[0-9]{{1,{INDEX_DIGITS}}}+"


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

    def matrix(self, first_index: int = 1, width: int = 1) -> Matrix:
        """The rows as a matrix: dense if small or well filled, and otherwise a CSR array.

        Args:
            first_index: The index that becomes column 0.
            width: The least number of columns. There are more if the rows need them.
        """
        if self.first_index < first_index:
            raise InvalidInput("feature index 0 is used here, but the data counts from 1")
        shape = (len(self), max(width, self.last_index + 1 - first_index))
        columns = self.indices - first_index
        if math.prod(shape) > max(SMALL, 3 * len(self.values)):
            from scipy.sparse import csr_array

            return csr_array((self.values, columns, self.starts), shape=shape)
        dense = np.zeros(shape)
        dense[np.repeat(np.arange(len(self)), np.diff(self.starts)), columns] = self.values
        return dense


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
    batches = np.cumsum([len(text) for _, text in lines]) // BATCH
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
    shape = re.compile(rf"(?:{NUMBER}(?:\s++|$)){{{leading}}}(?:{INDEX}:{NUMBER}\s*+)*+")
    if not all(map(shape.fullmatch, texts)):
        raise ValueError("malformed line")
    numbers = np.array(" ".join(texts).replace(":", " ").split(), dtype=float)
    sizes = leading + 2 * counts
    head = (np.cumsum(sizes) - sizes)[:, None] + np.arange(leading)
    pairs = np.delete(numbers, head.ravel()).reshape(-1, 2)
    row = np.repeat(np.arange(len(texts)), counts)
    rising = (np.diff(pairs[:, 0]) > 0) | (np.diff(row) > 0)
    if not (rising.all() and np.isfinite(numbers).all()):
        raise ValueError("unsorted indices or overflow")
    return numbers[head], pairs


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


def widened(X: Matrix, width: int) -> Matrix:
    """X with columns of zeros added, since sparse files leave out what is zero."""
    if X.shape[1] >= width:
        return X
    if not is_sparse(X) and X.shape[0] * width <= 2 * X.size + SMALL:
        return np.pad(X, [(0, 0), (0, width - X.shape[1])])
    from scipy.sparse import csr_array

    X = csr_array(X)
    return csr_array((X.data, X.indices, X.indptr), (X.shape[0], width))


def format_rows(X: Matrix, first_index: int = 1) -> list[str]:
    """Each row's non-zero entries as index:value text that reads back to the same bits."""
    from scipy.sparse import csr_array

    X = csr_array(X).sorted_indices()
    indices, values = (X.indices.astype(np.int64) + first_index).tolist(), X.data.tolist()
    pairs = [f"{index}:{value!r}" for index, value in zip(indices, values, strict=True)]
    return [" ".join(pairs[i:j]) for i, j in pairwise(X.indptr.tolist())]
