"""Loops compiled with Numba. With `NUMBA_DISABLE_JIT=1` they run as the Python that they are."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core.caching import FunctionCache
from numba.extending import intrinsic, overload

from svmref.numerics.arrays import Array, frozen
from svmref.tuning import LOWEST_EXPONENT

F = TypeVar("F", bound=Callable[..., Any])
#: Whether loops are really compiled. If not, NumPy is the faster way to a tile of kernel values.
ENABLED = not numba.config.DISABLE_JIT


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache on disk, except that a failure to write costs only a later compilation.

    Numba notices a change in a function's own file. This one also notices one in what it calls.
    """

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, data)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), _last_edit()


@cache
def _last_edit() -> float:
    package = Path(__file__).parents[1]
    patterns = "tuning.py", "dual.py", "numerics/**/*.py", "solvers/**/*.py"
    return max((path.stat().st_mtime for p in patterns for path in package.glob(p)), default=0)


def jit(function: F, **options: Any) -> F:
    """The function, compiled on its first call and cached on disk where that is possible."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(function, **options)
    with suppress(RuntimeError):  # Neither the package's folder nor the user's cache is writable.
        compiled._cache = _Cache(function)  # `cache=True` does this with Numba's class.
    return compiled


def jit_for_floats(function: F) -> F:
    """The function, compiled if its first argument holds floats. It takes precise numbers too."""
    compiled = jit(function)

    @wraps(function)
    def either(first: Array, *rest: Any) -> Any:
        return (function if first.dtype == object else compiled)(first, *rest)

    vars(either)["compiled"] = compiled  # This is the one that compiled code can call.
    return cast(F, either)


def gaussian(products: Array, left: Array, right: Array) -> Array:
    """exp(productsᵢⱼ − leftᵢ − rightⱼ) in place, for exponents up to about zero.

    Without AVX-512, NumPy's `exp` takes one number at a time, and most of a solve's time with it.
    """
    constants = EXP_IN_FLOAT64 if products.itemsize == 8 else EXP_IN_FLOAT32
    gaussian_loop(products, left, right, *constants)
    return products


def _exp_constants(real: Any, integer: Any, degree: int) -> tuple[Any, ...]:
    """Numba computes in float32 only with constants of that type, so they are passed in."""
    bits = np.finfo(real).nmant
    ln2_head = 0.693359375  # It has nine bits, so its product with k is exact.
    ln2_tail = -2.121944400546905827679e-4
    shifter = 1.5 * 2**bits + np.finfo(real).maxexp - 1
    reals = np.array([LOWEST_EXPONENT, 1 / math.log(2), shifter, ln2_head, ln2_tail], real)
    taylor = tuple(real(1 / math.factorial(k)) for k in range(degree, -1, -1))
    return frozen(reals), taylor, frozen(np.array([bits], integer))


EXP_IN_FLOAT64 = _exp_constants(np.float64, np.int64, 13)
EXP_IN_FLOAT32 = _exp_constants(np.float32, np.int32, 6)


@partial(jit, fastmath={"contract"})
def gaussian_loop(
    K: Array, left: Array, right: Array, reals: Array, taylor: Any, bits: Array
) -> None:
    """eˣ = 2ᵏ·eᵗ, where k is the whole number nearest to x / ln 2, and eᵗ is a Taylor sum.

    Adding `shifter` rounds to k and leaves k plus the exponent's bias in the low bits. Shifting
    those up makes the float 2ᵏ.
    """
    lowest, log2_e, shifter, ln2_head, ln2_tail = reals[0], reals[1], reals[2], reals[3], reals[4]
    t = np.empty(K.shape[1], K.dtype)
    for i in range(len(K)):
        row, left_i, shift = K[i], left[i], bits[0]
        as_integers = row.view(bits.dtype)
        for j in range(len(row)):
            x = max(row[j] - left_i - right[j], lowest)
            row[j] = x * log2_e + shifter
            k = row[j] - shifter
            as_integers[j] <<= shift
            t[j] = x - k * ln2_head - k * ln2_tail
        for j in range(len(row)):
            total = taylor[0]
            for n in range(1, len(taylor)):
                total = total * t[j] + taylor[n]
            row[j] *= total


@jit
def polynomial(products: Array, gamma: float, coef0: float, degree: int) -> Array:
    """(γ·products + coef0) ** degree in place, for a degree of 2 or more."""
    base = np.empty(products.shape[1], products.dtype)
    for i in range(len(products)):
        row = products[i]
        for j in range(len(row)):
            base[j] = gamma * row[j] + coef0
            row[j] = base[j] * base[j]
        for _ in range(degree - 2):
            for j in range(len(row)):
                row[j] *= base[j]
    return products


@partial(jit, fastmath={"contract"})
def subtract(y: Array, t: float, x: Array) -> None:
    """y −= t·x, with no temporary array."""
    for k in range(len(y)):
        y[k] -= t * x[k]


@jit
def sparse_products(A: tuple[Array, ...], B: tuple[Array, ...], out: Array) -> Array:
    """Add A @ B to a dense matrix. Each factor is the data, indices and indptr of a CSR matrix."""
    (a, a_columns, a_starts), (b, b_columns, b_starts) = A, B
    for i in range(len(out)):
        for k in range(a_starts[i], a_starts[i + 1]):
            feature, value = a_columns[k], a[k]
            for n in range(np.uint64(b_starts[feature]), np.uint64(b_starts[feature + 1])):
                out[i, np.uint64(b_columns[n])] += value * b[n]
    return out


@jit
def submatrix(K: Array, rows: Array, columns: Array) -> Array:
    """K[np.ix_(rows, columns)], several times as fast as NumPy makes it."""
    out = np.empty((len(rows), len(columns)))
    for i in range(len(rows)):
        for j in range(len(columns)):
            out[i, j] = K[rows[i], np.uint64(columns[j])]
    return out


def prefetch(array: Any, index: int) -> None:
    """In compiled code, ask memory for `array.flat[index]` ahead of its use. It reads nothing."""


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = context.make_array(signature.args[0])(context, builder, args[0]).data
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        address = builder.bitcast(builder.gep(start, [args[1]]), byte)
        hints = word(0), word(3), word(1)  # To be read; keep in every cache; data, not code.
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [byte], kind), [address, *hints]
        )
        return context.get_dummy_value()

    return numba.void(array, numba.intp), generate


overload(prefetch)(lambda array, index: lambda array, index: _prefetch(array, index))
