"""g = Kc at the training rows, in as high a precision as it takes to trust it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from svmref.numerics.arrays import Array
from svmref.numerics.gram import Gram
from svmref.numerics.precision import MAX_PRECISE_WORK, PRECISIONS, Precision, precision_of
from svmref.problems import Problem


@dataclass(frozen=True, eq=False)
class Response:
    """The decision values without their bias, recomputed from the data.

    Attributes:
        gram: The operator that made them.
        g: Kc at each training row, in the operator's precision.
        rounding: An estimate from above of the rounding error in g.
    """

    gram: Gram
    g: Array
    rounding: float

    @property
    def precision(self) -> Precision:
        """The arithmetic of g. Work on g inside its `context()`."""
        return self.gram.precision


def respond(problem: Problem, coef: Array, tol: float) -> Response:
    """Kc with a rounding error of at most tol·u, unless that is past the limit on precise work.

    The caller must count `rounding`, which says how well it went.
    """
    for precision in PRECISIONS:
        with precision.context():
            gram = problem.gram(precision)
            g = gram.matvec(precision.lift(coef))
            enough = tol * problem.unit(g)
            response = Response(gram, g, gram.rounding(coef, enough))
        trusted = response.rounding <= enough and precision >= precision_of(coef)
        if trusted or not affordable(gram, coef):
            break
    return response


def affordable(gram: Gram, coef: Array) -> bool:
    """Whether a few products with these coefficients fit the limit on work beyond float64."""
    return 3 * gram.work(np.count_nonzero(coef)) + 16 * gram.X.size <= MAX_PRECISE_WORK
