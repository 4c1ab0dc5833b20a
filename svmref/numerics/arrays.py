"""Turn what users pass into private, read-only, finite arrays, or say what is wrong.

The few operations that dense and sparse rows spell differently are here too.
"""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmref.errors import InvalidInput

Array: TypeAlias = NDArray[Any]
#: Rows of data: a two-dimensional NumPy array or a SciPy CSR array.
Matrix: TypeAlias = Any


def is_sparse(X: object) -> bool:
    """Whether X is a SciPy sparse matrix, found without importing SciPy."""
    return hasattr(X, "tocsr")


def dense(X: Matrix) -> Array:
    """X as a NumPy array."""
    return X.toarray() if is_sparse(X) else X


def frozen(a: Array) -> Array:
    """The same array, made read-only."""
    a.flags.writeable = False
    return a


def as_matrix(X: Any, name: str = "X", *, keep: bool = True) -> Matrix:
    """X in float64, finite and two-dimensional; a copy if it is to `keep`. Sparse stays sparse."""
    if is_sparse(X):
        return _as_csr(X, name)
    X = _as_floats(X, name) if keep else _as_floats(X, name, copy=None).view()
    if X.ndim != 2:
        if X.size == 0:
            raise InvalidInput(f"{name} has no rows")
        hint = (
            "; for a single feature use reshape(-1, 1), and for a single row [row]"
            if X.ndim == 1
            else ""
        )
        raise InvalidInput(f"{name} must be rows × features, but has shape {X.shape}{hint}")
    return frozen(_finite(X, name))


def as_vector(v: Any, name: str, rows: int) -> Array:
    """A float64 copy of v, which must hold one finite number for each row."""
    return frozen(_finite(one_per_row(_as_floats(v, name), name, rows), name))


def one_per_row(v: Array, name: str, rows: int) -> Array:
    """v as a vector, given that it is a vector or a column with that many entries."""
    if v.shape not in ((rows,), (rows, 1)):
        raise InvalidInput(f"{name} has shape {v.shape}, but X has {rows} rows: one entry for each")
    return v.reshape(rows)


def as_number(value: Any, name: str, *, above: float = -math.inf, infinite: bool = False) -> float:
    """value as a float, which must exceed `above` and be finite unless `infinite` is set."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        raise InvalidInput(f"{name} must be a number, not {value!r}") from None
    if math.isnan(number) or (math.isinf(number) and not infinite):
        raise InvalidInput(f"{name} must be a finite number, not {number}")
    if number <= above:
        bound = "positive" if above == 0 else f"greater than {above:g}"
        raise InvalidInput(f"{name} must be {bound}, not {number:g}")
    return number


def used_columns(*matrices: Matrix) -> tuple[Array, list[Matrix]]:
    """The columns in which any matrix has an entry, and each matrix cut down to those, as CSR.

    This costs nothing for the empty columns, however many there are.
    """
    from scipy.sparse import csr_array

    parts = [csr_array(M) for M in matrices]
    indices = np.concatenate([M.indices for M in parts])
    if parts[0].shape[1] <= 8 * len(indices):  # A table of all columns is quicker than sorting.
        is_used = np.bincount(indices) > 0
        used, place = is_used.nonzero()[0], (is_used.cumsum() - 1).astype(indices.dtype).take
    else:
        used = np.unique(indices)
        place = used.searchsorted
    return used, [
        csr_array((M.data, place(M.indices), M.indptr), (M.shape[0], len(used))) for M in parts
    ]


def stacked(matrices: list[Matrix]) -> Matrix:
    """The rows of them all, one below the other. They are all dense or all sparse."""
    if len(matrices) == 1:
        return matrices[0]
    if not is_sparse(matrices[0]):
        return np.concatenate(matrices)
    from scipy.sparse import vstack

    return vstack(matrices, format="csr")


def spaced(n: int, most: int) -> Array:
    """At most so many of the numbers below n, evenly spaced."""
    return np.arange(min(n, most)) * n // max(min(n, most), 1)


def largest(values: Array, count: int) -> Array:
    """The positions of so many of the largest values, leaving out any that are −∞."""
    finite = (values > -math.inf).nonzero()[0]
    return finite if count >= len(finite) else finite[values[finite].argpartition(-count)[-count:]]


def square(store: Array, size: int) -> Array:
    """The start of a flat array, seen as a square matrix."""
    return store[: size * size].reshape(size, size)


def row_kinds(X: Matrix) -> Array:
    """A number for each row, the same exactly when the rows are equal."""
    keys: Any
    if is_sparse(X):
        rows = (slice(a, b) for a, b in zip(X.indptr[:-1], X.indptr[1:], strict=True))
        stored = ((X.indices[row][X.data[row] != 0], X.data[row][X.data[row] != 0]) for row in rows)
        keys = np.array([i.tobytes() + v.tobytes() for i, v in stored], dtype=object)
    else:
        keys = np.ascontiguousarray(X + 0.0).view(f"V{8 * X.shape[1]}").ravel()
    return np.unique(keys, return_inverse=True)[1]


def _as_floats(values: Any, name: str, copy: bool | None = True) -> Array:
    if np.ma.is_masked(values):
        raise InvalidInput(f"{name} has masked (missing) entries")
    try:
        values = np.asarray(values)
        if values.dtype.kind not in "cmM":
            return np.array(values, dtype=np.float64, order="C", copy=copy)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(f"{name} must be a regular array of numbers: {error}") from None
    raise InvalidInput(f"{name} must hold real numbers, not {values.dtype}")


def _as_csr(X: Any, name: str) -> Matrix:
    from scipy.sparse import csr_array

    if X.ndim != 2:
        raise InvalidInput(f"{name} must be rows × features, but has shape {X.shape}")
    X = csr_array(X, copy=True)
    X.data = _as_floats(X.data, name, copy=None)
    X.sum_duplicates()
    for k in np.flatnonzero(~np.isfinite(X.data))[:1]:
        raise _not_finite(name, X.data[k], (X.indptr.searchsorted(k, "right") - 1, X.indices[k]))
    return X


def _finite(a: Array, name: str) -> Array:
    if not np.isfinite(a).all():
        where = tuple(np.argwhere(~np.isfinite(a))[0])
        raise _not_finite(name, a[where], where)
    return a


def _not_finite(name: str, value: float, where: tuple[int, ...]) -> InvalidInput:
    what = "NaN" if math.isnan(value) else "infinite"
    return InvalidInput(f"{name}[{', '.join(map(str, where))}] is {what}; values must be finite")
