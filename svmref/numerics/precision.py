"""The arithmetics that one body of NumPy code runs in.

Beyond float64, arrays have dtype object and hold `gmpy2.mpfr` or, when exact, `gmpy2.mpq`.
Only conversion, ε, `exp` and `tanh` depend on the type, and they are all here.
"""

from __future__ import annotations

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from svmref.numerics.arrays import Array, as_vector, frozen, one_per_row

#: The most multiplications that one call may spend beyond float64: about half a minute.
MAX_PRECISE_WORK = 200_000_000
#: The relative error of rounding to float32, in which LIBSVM keeps its kernel values.
FLOAT32_ROUNDING = 2.0**-24


class Precision(NamedTuple):
    """An arithmetic, named by the bits in its significand. Infinitely many is rational."""

    bits: float

    def __str__(self) -> str:
        return {53: "float64", math.inf: "exact"}.get(self.bits, f"{self.bits}-bit")

    @property
    def eps(self) -> Any:
        """The distance from 1 to the next number."""
        return 0 if self == EXACT else 2.0 ** (1 - self.bits)

    @property
    def dtype(self) -> type:
        """The dtype of arrays in this arithmetic."""
        return np.float64 if self.bits == 53 else object

    def context(self) -> AbstractContextManager[Any]:
        """Compute inside this. Outside it, every operation on an `mpfr` rounds to 53 bits."""
        if self in (FLOAT64, EXACT):
            return nullcontext()
        import gmpy2

        return gmpy2.context(precision=self.bits)

    def lift(self, a: Any) -> Any:
        """An array or a number, converted to this arithmetic."""
        if self == FLOAT64:
            return np.asarray(a, dtype=np.float64)[()]
        import gmpy2

        def convert(x: Any) -> Any:
            if self != EXACT:
                return gmpy2.mpfr(x, self.bits)
            return x if abs(x) == math.inf else gmpy2.mpq(x)

        return np.frompyfunc(convert, 1, 1)(a)


FLOAT64 = Precision(53)
EXACT = Precision(math.inf)
#: The precisions that are tried in turn when rounding hides the answer.
PRECISIONS = (FLOAT64, Precision(256), Precision(1024))


def precision_of(a: Array) -> Precision:
    """The first of `PRECISIONS` that holds the entries of a."""
    if a.dtype != object:
        return FLOAT64
    bits = max((getattr(x, "precision", 54) for x in a.flat), default=53)
    return next((p for p in PRECISIONS if p.bits >= bits), PRECISIONS[-1])


def as_precise_vector(v: Any, name: str, rows: int) -> Array:
    """Like `as_vector`, but `mpfr` and rational entries keep their digits."""
    rounded, given = as_vector(v, name, rows), np.asarray(v)
    if given.dtype != object or all(isinstance(x, int | float | str) for x in given.flat):
        return rounded
    return frozen(precision_of(given).lift(one_per_row(given, name, rows)))


def like(number: float, a: Array) -> Any:
    """A constant that can join the arithmetic of a: a float would make rationals inexact."""
    return EXACT.lift(number) if a.dtype == object else number


def total(a: Array) -> Any:
    """The sum, rounded once."""
    return a.sum() if a.dtype == object else math.fsum(a[a != 0].tolist())


def exp(a: Array) -> Array:
    """eᵃ, entry by entry."""
    return _apply("exp", a)


def tanh(a: Array) -> Array:
    """tanh a, entry by entry."""
    return _apply("tanh", a)


def _apply(name: str, a: Array) -> Array:
    if a.dtype != object:
        return getattr(np, name)(a)
    import gmpy2

    return np.frompyfunc(getattr(gmpy2, name), 1, 1)(a)
