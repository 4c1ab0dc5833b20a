"""A Newton step on the free variables, for compiled code, which cannot call the polish.

It is a short cut and no more. It takes none of the polish's care over rounding, so where it makes
no headway its caller gives up, and working sets with the polish take over.
"""

from __future__ import annotations

from functools import partial

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

from svmref.numerics.arrays import Array
from svmref.numerics.compiled import jit, subtract
from svmref.tuning import LAZY_FREE

#: The share of its diagonal that is added to a block, which may be singular.
RIDGE = 1e-13


def _routine(library: str, name: str, arguments: int) -> types.ExternalFunction:
    """One of SciPy's Fortran routines. It goes by a name, since an address cannot be cached."""
    add_symbol(f"svmref_{name}", get_cython_function_address(f"scipy.linalg.{library}", name))
    return types.ExternalFunction(f"svmref_{name}", types.void(*[types.voidptr] * arguments))


_dpotrf, _dtrsv = _routine("cython_lapack", "dpotrf", 5), _routine("cython_blas", "dtrsv", 8)
_U, _N, _T = (np.array([ord(letter)], np.uint8) for letter in "UNT")
_ONE = np.ones(1, np.int32)


@partial(jit, fastmath={"reassoc", "contract"})
def newton_step(
    K: Array, r: Array, c: Array, lo: Array, hi: Array, groups: Array, max_steps: int
) -> int:
    """Go towards the maximum over the free variables, and hold each that meets a bound there.

    With their block LLᵀ, the step for z = Lᵀd is the gradient L⁻¹r, less its parts along the
    constraints: first the groups' sums, then the variables that are held. It changes c and r in
    place, and counts the straight pieces of its way.
    """
    free, f, mean = np.empty(len(c), np.int64), 0, 0.0
    for k in range(len(c)):
        mean += K[k, k] / len(c)
        free[f], f = k, f + (lo[k] < c[k] < hi[k])
    if not len(groups) < f <= LAZY_FREE:
        return 0
    L, vectors, sizes = np.empty((f, f)), np.empty((f + 5, f)), np.empty(2, np.int32)
    z, d, start, moves, normals = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4:]
    for k in range(f):
        for n in range(k + 1):
            # A constant within a group changes no step that keeps its sum. It makes the block
            # definite even if a variable has a row of zeros, as that of an absent bias has.
            i, j = free[k], np.uint64(free[n])
            L[k, n] = K[i, j] + (mean if groups[0, i] == groups[0, j] else 0.0)
        L[k, k] *= 1 + RIDGE
        z[k], start[k], moves[k] = r[free[k]], c[free[k]], 1.0
    sizes[0], order = f, sizes.ctypes
    _dpotrf(_U.ctypes, order, L.ctypes, order, sizes[1:].ctypes)
    if sizes[1]:  # The block is not definite.
        return 0
    _dtrsv(_U.ctypes, _T.ctypes, _N.ctypes, order, L.ctypes, order, z.ctypes, _ONE.ctypes)
    steps, blocked = 0, -1
    for count in range(f):
        normal = normals[count]
        for k in range(f):
            normal[k] = groups[count, free[k]] if count < len(groups) else k == blocked
        _dtrsv(_U.ctypes, _T.ctypes, _N.ctypes, order, L.ctypes, order, normal.ctypes, _ONE.ctypes)
        for n in range(2 * count):  # A second pass removes the rounding.
            _remove(normal, normals[n % count])
        for n in range(count + 1):
            _remove(z, normals[count - n])
        if count + 1 < len(groups):
            continue
        for k in range(f):
            d[k] = z[k]
        _dtrsv(_U.ctypes, _N.ctypes, _N.ctypes, order, L.ctypes, order, d.ctypes, _ONE.ctypes)
        t, blocked = _advance(c, lo, hi, groups, free, d, moves)
        steps += 1
        if blocked < 0 or steps == max_steps:
            break
        subtract(z, t, z)
    for k in range(f):
        subtract(r, c[free[k]] - start[k], K[free[k]])
    return steps


@partial(jit, fastmath={"reassoc", "contract"})
def _remove(v: Array, normal: Array) -> None:
    """Take from v its part along the normal, if that is not zero."""
    along, square = 0.0, 0.0
    for k in range(len(v)):
        along, square = along + v[k] * normal[k], square + normal[k] * normal[k]
    subtract(v, along / square if square > 0 else 0.0, normal)


@jit
def _advance(
    c: Array, lo: Array, hi: Array, groups: Array, free: Array, d: Array, moves: Array
) -> tuple[float, int]:
    """Add t·d to the free variables, for the largest t ≤ 1 in the box. Give t and what blocked it.

    First d is made to keep the groups' sums and the held variables, whatever its rounding errors.
    """
    for group in groups:
        total, count = 0.0, 1e-300
        for k in range(len(d)):
            share = moves[k] * group[free[k]]
            total, count = total + share * d[k], count + share
        for k in range(len(d)):
            d[k] = moves[k] * (d[k] - group[free[k]] * total / count)
    t, blocked = 1.0, -1
    for k in range(len(d)):
        room = hi[free[k]] - c[free[k]] if d[k] > 0 else c[free[k]] - lo[free[k]]
        if room < t * abs(d[k]):
            t, blocked = room / abs(d[k]), k
    for k in range(len(d)):
        j, change = free[k], d[k] * (np.inf if k == blocked else t)
        c[j] = min(max(c[j] + change, lo[j]), hi[j])
    if blocked >= 0:
        moves[blocked] = 0.0
    return t, blocked
