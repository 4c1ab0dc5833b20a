"""A Hessian whose rows are made one at a time, so that SMO pays only for those that it needs."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from svmref import tuning
from svmref.dual import Dual
from svmref.kernels import RBF, Polynomial
from svmref.numerics import compiled
from svmref.numerics.arrays import Array, is_sparse
from svmref.numerics.compiled import EXP_IN_FLOAT64, gaussian_loop, jit, polynomial, subtract
from svmref.numerics.gram import Gram
from svmref.numerics.precision import FLOAT64
from svmref.solvers.plain import hessian

#: So many rows are added up at a time, since one long sum would gather more rounding error.
ROWS_IN_A_SUM = 32
#: A kernel's γ, κ and degree. The linear kernel has degree 1, and RBF has `GAUSSIAN` in its place.
Formula = tuple[float, float, int]
GAUSSIAN = 0


class LazyHessian(NamedTuple):
    """K + D for m variables on n training rows. `H[i]` is row i, in compiled code too.

    Attributes:
        features: The training rows, as columns.
        formula: Their kernel.
        diagonal: That of K alone, at each variable.
        D: The dual's diagonal.
        store: The rows that have been made, and a last row of zeros.
        place: Each row's place in the store, or −1 until it is made. Last, how many have been.
    """

    features: Array
    formula: Formula
    diagonal: Array
    D: Array
    store: Array
    place: Array

    def __getitem__(self, i: Any) -> Any:
        return self.store[self.place[i]]


@overload(operator.getitem, strict=False)  # type: ignore[untyped-decorator]
def _compiled_getitem(self: Any, i: Any) -> Any:
    return LazyHessian.__getitem__ if getattr(self, "instance_class", None) is LazyHessian else None


def hessian_for(dual: Dual, gram: Gram, c: Array, room: int) -> LazyHessian | None:
    """The Hessian with the rows that c needs, if what SMO will need may fit in so many entries."""
    m = len(c)
    if gram.precision != FLOAT64 or not compiled.ENABLED:  # As Python, the loops are too slow.
        return None
    needed = int(np.count_nonzero((c != 0) | ((dual.lo < 0) & (dual.hi > 0))))
    if (formula := formula_of(gram, m)) and min(2 * needed + 16, m) * m <= room:
        H = empty_hessian(gram.X, formula, dual.at_variables(gram.diagonal()), dual.diagonal, room)
        make_rows(H, c.nonzero()[0])
        return H
    if m > tuning.WHOLE_HESSIAN or m * m > room:
        return None
    K = gram.matrix()
    return whole_hessian(hessian(dual, K), dual.at_variables(K.diagonal()), dual.diagonal)


def formula_of(gram: Gram, m: int, is_pair: bool = False) -> Formula | None:
    """The kernel's formula, if making its rows one at a time pays for m variables."""
    kernel, X = gram.kernel, gram.X
    if not kernel.has_formula or is_sparse(X) or not tuning.lazy_rows_pay(m, X.shape[1], is_pair):
        return None
    if isinstance(kernel, Polynomial):
        has_loop = 2 <= kernel.degree <= tuning.MAX_LOOP_DEGREE
        return (kernel.gamma, kernel.coef0, kernel.degree) if has_loop else None
    if isinstance(kernel, RBF):
        return kernel.gamma, 0.0, GAUSSIAN
    return (1.0, 0.0, 1) if kernel.linear else None


def empty_hessian(X: Array, formula: Formula, diagonal: Array, D: Array, most: int) -> LazyHessian:
    """The Hessian of the training rows X, with no row made yet and room for `most` entries."""
    m = len(D)
    store = np.empty((min(m, most // m) + 1, m))
    place = np.full(m + 1, -1)
    store[-1], place[-1] = 0, 0
    return LazyHessian(X.T.copy(), formula, diagonal, D, store, place)


def whole_hessian(H: Array, diagonal: Array, D: Array) -> LazyHessian:
    """A matrix K + D that is already made, in the same form."""
    return LazyHessian(np.empty((0, 0)), (0.0, 0.0, 0), diagonal, D, H, np.arange(len(H) + 1))


def gram_product(H: LazyHessian, dual: Dual, c: Array) -> Array:
    """g = Kc at the training rows. A row's two variables are added first, as they can cancel."""
    coef = dual.at_variables(dual.coef(c))
    return product(H, np.where(np.sign(c) == np.sign(coef), coef, 0.0))[: dual.rows]


@jit
def product(H: LazyHessian, c: Array) -> Array:
    """Kc at each variable, without D. The rows where c is not zero must have been made."""
    total, part, count = np.zeros(len(c)), np.zeros(len(c)), 0
    for j in range(len(c)):
        if c[j] != 0:
            own, count = part[j] + c[j] * H.diagonal[j], count + 1
            subtract(part, -c[j], H.store[H.place[j]])
            part[j] = own
        if count == ROWS_IN_A_SUM or j == len(c) - 1:
            for k in range(len(c)):
                total[k], part[k] = total[k] + part[k], 0.0
            count = 0
    return total


@partial(jit, fastmath={"contract"})
def make_rows(H: LazyHessian, variables: Array) -> bool:
    """Make those of the variables' rows that are missing. Say whether the store had room."""
    features, (gamma, coef0, degree), _, D, store, place = H
    d, n = features.shape
    for j in variables:
        if place[j] >= 0:
            continue
        if place[-1] == len(store) - 1:
            return False
        row, sums, i = store[place[-1]], np.zeros((1, n)), j % n
        place[j], place[-1], total = place[-1], place[-1] + 1, sums[0]
        for t in range(0, d - 3, 4):  # Four features at a time, so that the total is written less.
            a, b, c, e = features[t], features[t + 1], features[t + 2], features[t + 3]
            a_i, b_i, c_i, e_i = a[i], b[i], c[i], e[i]
            for k in range(n):
                first = _term(a[k], a_i, degree) + _term(b[k], b_i, degree)
                total[k] += first + _term(c[k], c_i, degree) + _term(e[k], e_i, degree)
        for t in range(d - d % 4, d):
            a, a_i = features[t], features[t, i]
            for k in range(n):
                total[k] += _term(a[k], a_i, degree)
        if degree == GAUSSIAN:
            for k in range(n):
                total[k] *= -gamma
            gaussian_loop(sums, store[-1], store[-1], *EXP_IN_FLOAT64)
        elif degree > 1:
            polynomial(sums, gamma, coef0, degree)
        # Regression has two variables for each training row. The origin's is last, and has zeros.
        row[-1], is_origin = 0.0, j == len(row) // n * n
        for copy in range(len(row) // n):
            part = row[copy * n :]
            for k in range(n):
                part[k] = 0.0 if is_origin else total[k]
        row[j] += D[j]
    return True


@partial(jit, fastmath={"contract"})
def _term(x: float, z: float, degree: int) -> float:
    """One feature's share of x·z or, for the Gaussian kernel, of ‖x − z‖²."""
    return (x - z) * (x - z) if degree == GAUSSIAN else x * z
