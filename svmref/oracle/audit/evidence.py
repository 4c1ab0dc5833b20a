"""All that the rules need from the kernel: g = Kc, and the scales on which c moves f."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmref.kernels import Precomputed
from svmref.numerics.arrays import Array, Matrix, spaced
from svmref.numerics.gram import Gram, gram_operator
from svmref.numerics.precision import FLOAT64, LADDER, Precision
from svmref.numerics.response import Response, respond
from svmref.problems import OneClass, Problem
from svmref.psd import centred

#: Our own rounding is negligible below this share of a tolerance.
NEGLIGIBLE = 0.01
#: How many evenly spaced rows stand for the data when its shape is measured.
SAMPLE = 64
#: No one-class unit is capped below this, as LIBSVM's own tolerance is absolute.
ONE_CLASS_UNIT = 5.0


@dataclass(frozen=True)
class Geometry:
    """How the training rows lie in feature space.

    Attributes:
        kappa: κ, the largest squared distance from their mean.
        typical: Half the median squared distance between two of them, which no outlier inflates.
        leverage: How much f changes from row to row for each unit by which Σc is off. It is about
            κ near the origin, and grows with the distance of the mean from it.
    """

    kappa: float
    typical: float
    leverage: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """Coefficients, their response g = Kc, and the geometry of the data."""

    coef: Array
    response: Response
    geometry: Geometry


def gather(problem: Problem, coef: Array, tol: float) -> Evidence:
    """One Gram product, in a precision that makes its rounding negligible beside tol·u."""
    response = respond(problem, coef, NEGLIGIBLE * tol)
    shape = geometry(problem, response.gram.column_bounds)
    share = unit(problem, response.g, shape) / problem.unit(response.g)
    if share < 1 and response.rounding > NEGLIGIBLE * tol * share * problem.unit(response.g):
        response = respond(problem, coef, NEGLIGIBLE * tol * share)
    return Evidence(coef, response, shape)


def unit(problem: Problem, g: Array, shape: Geometry) -> float:
    """The problem's unit u, with a cap for one-class.

    There u = max|g| grows with the rows and with any offset, while f = g − ρ may not. The cap is
    the largest of a tenth of f's spread, the effect of a typical row, and `ONE_CLASS_UNIT`.
    """
    u = problem.unit(g)
    if not isinstance(problem, OneClass):
        return u
    counted = problem.weights > 0
    one_row = shape.typical * median(problem.weights[counted])
    return min(u, max(ONE_CLASS_UNIT, one_row, deviation(FLOAT64.lift(g)[counted]) / 10))


def median(values: Array) -> float:
    """A middle value. It spares the import that `np.median` makes on its first call."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def deviation(values: Array) -> float:
    """The median distance from the median."""
    return median(np.abs(values - median(values)))


def geometry(problem: Problem, sizes: Array) -> Geometry:
    """Measure a sample of the rows that count, with those whose `sizes` are the most extreme."""
    rows = np.flatnonzero(problem.weights)
    if len(rows) > SAMPLE:
        extremes = np.argpartition(sizes[rows], (2, -4))[np.arange(-4, 2)]
        rows = rows[np.union1d(spaced(len(rows), SAMPLE), extremes)]
    for precision in LADDER:
        with precision.context():
            gram = gram_at(problem, rows, problem.X[rows], precision)
            K = gram.block(gram.all_rows, gram.all_rows)
            means = K.mean(axis=1)
            inner, tilt = FLOAT64.lift(centred(K)), float(means.max() - means.min()) / 2
        lengths = inner.diagonal()
        # Centring cancels for data far from the origin, and then takes more digits.
        resolved = lengths.max() > 1e3 * precision.eps * float(np.abs(K).max())
        if resolved or _all_equal(problem, rows):
            break
    halves = np.sort(((lengths + lengths[:, None]) / 2 - inner).ravel())
    kappa = max(float(np.abs(lengths).max()), 1e-150)
    return Geometry(kappa, float(halves[(len(halves) + len(rows) - 1) // 2]), max(kappa, tilt))


def gram_at(problem: Problem, rows: Array, Z: Matrix, precision: Precision = FLOAT64) -> Gram:
    """The operator between any points Z and some training rows."""
    X = rows if isinstance(problem.kernel, Precomputed) else problem.X[rows]
    return gram_operator(problem.kernel, X, Z, precision)


def decision_values(
    problem: Problem, coef: Array, bias: Any, Z: Matrix, precision: Precision = FLOAT64
) -> Array:
    """f at any points Z, computed in the given precision and returned in float64."""
    support = coef.nonzero()[0]
    with precision.context():
        g = gram_at(problem, support, Z, precision).matvec(precision.lift(coef[support]))
        return FLOAT64.lift(g + precision.lift(bias))


def _all_equal(problem: Problem, rows: Array) -> bool:
    return abs(problem.X[rows] - problem.X[rows[:1].repeat(len(rows))]).sum() == 0
