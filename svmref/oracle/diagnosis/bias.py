"""Wrong formulas for the bias, where the coefficients are optimal."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmref.numerics.arrays import Array
from svmref.oracle.audit.assessment import Assessment, assess
from svmref.oracle.audit.residuals import Residuals, residuals_of
from svmref.oracle.candidate import Candidate
from svmref.oracle.diagnosis.fitting import rounding_error
from svmref.oracle.diagnosis.hypothesis import (
    Hypotheses,
    Hypothesis,
    Rank,
    Test,
    cheap_optimum,
    mistake,
)
from svmref.problems import (
    Problem,
    TwoClasses,
)

#: Programs count a row as a support vector when its α is above one of these.
THRESHOLDS = (0, 1e-10, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3)


def right_formula(problem: Problem) -> str:
    """Advice that holds with no free support vector, and with α just off its bounds.

    The slope of the hinge loss in b is the count of the values y − g below b, less the count of
    the positive rows. So the best b is an order statistic, whatever the multipliers are.
    """
    where = "With g = Σ coef·k at each training row,"
    if problem.bias_penalty:
        if problem.bias_penalty == math.inf:
            return "This machine has no bias, so return b = 0."
        return "Under the penalty β, the bias is Σ coef/β."
    if problem.has_nu:
        return ""
    if problem.squared_loss:
        tube = " − ε·sign(coef)" if problem.is_regression else ""
        return f"{where} take b = y − g − coef/(2C·weight){tube} at the row of the largest |coef|."
    if (problem.weights != 1).any():
        values = "y − g ± ε" if problem.is_regression else "y − g"
        return f"{where} take as b that one of the values {values} which gives the least loss."
    if problem.is_regression:
        return f"{where} take as b the median of the 2n values y − g − ε and y − g + ε."
    return (
        f"{where} and p rows labelled +1, take b midway between the p-th smallest value of y − g "
        "and the next. That needs no threshold on α, and no free support vector."
    )


@dataclass(frozen=True, eq=False)
class WrongBias:
    """A wrong bias beside optimal coefficients, and the terms that formulas for it use.

    Attributes:
        r: The residuals of optimal coefficients.
        bias: The answer's bias.
        tolerance: How near a formula must come to it.
    """

    r: Residuals
    bias: float
    tolerance: float

    @property
    def errors(self) -> Array:
        """y − g at each row."""
        y = self.r.problem.targets
        return (0 if y is None else y) - self.r.g

    @property
    def tube(self) -> Array:
        """ε·sign(c), which is zero outside regression."""
        return (self.r.epsilon or self.r.problem.scalars.get("epsilon", 0)) * np.sign(self.r.coef)

    @property
    def biases(self) -> Array:
        """The bias that each row would give, were it a free support vector."""
        return self.errors - self.tube

    @property
    def bounded(self) -> Array:
        """Whether each row's multiplier is at C, or as near as an interior point leaves it."""
        return np.abs(self.r.coef) > (1 - 1e-3) * (self.r.hi - self.r.lo)[: self.r.problem.n]

    def supports(self) -> Iterator[Array]:
        """The rows that a program may count as support vectors, for each usual threshold."""
        size = np.abs(self.r.coef)
        cuts = (*THRESHOLDS, 1e-4 * size.max(), 1e-6 * size.max())
        chosen = {int(np.sum(size > cut)): cut for cut in cuts}
        return (np.flatnonzero(size > cut) for count, cut in chosen.items() if count)

    def is_among(self, values: Iterable[float]) -> bool:
        """Whether one of these values is the answer's bias."""
        return any(abs(value - self.bias) <= self.tolerance for value in values)


def formula(
    id: str, advice: str = "", **fields: Any
) -> Callable[[Callable[[WrongBias], str]], Test]:
    """Enter a wrong formula. Its function says what is wrong if it gives the answer's bias."""

    def enter(fault_of: Callable[[WrongBias], str]) -> Test:
        @mistake(id, about="bias", **fields)
        def test(problem: Problem, failed: Assessment) -> Hypotheses:
            if (b := _wrong_bias(failed)) and (fault := fault_of(b)):
                yield Hypothesis(f"{fault} {advice or right_formula(problem)}".strip())

        return test

    return enter


@formula("bias-missing")
def missing(b: WrongBias) -> str:
    return "The bias is missing: it is zero." if b.is_among([0]) else ""


@formula("bias-negated", "Negate it, since here f(x) = Σ coef·k + bias.")
def negated(b: WrongBias) -> str:
    (least, most), r = b.r.best_biases, b.r
    fits = least - r.limit <= -b.bias - r.offset <= most + r.limit
    return "The bias is negated, as LIBSVM's rho and Platt's threshold are." if fits else ""


@formula("bias-all-support")
def all_support(b: WrongBias) -> str:
    if not b.is_among(b.biases[rows].mean() for rows in b.supports()):
        return ""
    return "The bias equals the mean over all support vectors, though not all lie on the margin."


@formula("bias-at-bound")
def at_bound(b: WrongBias) -> str:
    bounded = b.bounded
    # Among many rows, one is near any bias by chance. So all but the first and last must be exact.
    tolerance = np.full(len(bounded), b.tolerance / max(int(bounded.sum()), 1))
    tolerance[[row for rows in b.supports() for row in (rows[0], rows[-1])]] = b.tolerance
    for row in np.flatnonzero(bounded & (np.abs(b.biases - b.bias) <= tolerance)).tolist():
        return (
            f"The bias was taken from one support vector, row {b.r.number(row)}, which is not on "
            "the margin: its α is C, or so near C that only a threshold tells them apart."
        )
    return ""


@formula("bias-from-signs", on=TwoClasses)
def from_signs(b: WrongBias) -> str:
    y, g = b.r.problem.alpha_signs, b.r.g
    # The sign of a g that is zero but for rounding may have come out either way.
    signs = [np.sign(g), *(np.where(np.abs(g) < 1e-9, zero, np.sign(g)) for zero in (-1, 0, 1))]
    if not b.is_among((y - sign)[rows].mean() for rows in b.supports() for sign in signs):
        return ""
    return "The bias is the mean of y − sign(g) over the support vectors: a label stands for g."


@formula("bias-all-rows")
def all_rows(b: WrongBias) -> str:
    errors, y = b.errors, b.r.problem.targets
    if b.is_among([errors.mean()]):
        return "The bias is the mean of y − g over all rows, though not all lie on the margin."
    if y is not None and b.is_among([errors.sum(), y.sum() - y.mean() + errors.mean()]):
        return "The bias is a sum over all rows, with terms that were never averaged."
    return ""


@formula("bias-hard-margin", on=TwoClasses)
def hard_margin(b: WrongBias) -> str:
    y, errors = b.r.problem.alpha_signs, b.errors
    if not b.is_among([(errors[y > 0].max() + errors[y < 0].min()) / 2]):
        return ""
    return "The bias lies midway between the classes' extremes of g, as only a hard margin's does."


@formula("bias-epsilon")
def without_epsilon(b: WrongBias) -> str:
    if not b.tube.any():
        return ""
    sets = [part for rows in b.supports() for part in (rows, rows[~b.bounded[rows]])]
    faults = {"leaves out ε": b.errors, "gives ε the wrong sign": b.errors + b.tube}
    for fault, each in faults.items():
        if b.is_among(x for rows in sets if len(rows) for x in (each[rows].mean(), each[rows[0]])):
            return f"The bias {fault}."
    return ""


@formula("bias-rounded", "Keep all its digits.")
def rounded(b: WrongBias) -> str:
    (least, most), bias = b.r.best_biases, b.bias - b.r.offset
    for digits in range(4, 8):
        allowed = rounding_error(b.bias, digits)
        if allowed and max(least - bias, bias - most) <= allowed + b.r.limit < abs(b.bias) / 1000:
            return f"The bias is the optimal one, rounded to {digits} digits."
    return ""


@mistake("no-free-support")
def mean_of_nothing(problem: Problem, failed: Assessment) -> Hypotheses:
    given = failed.candidate
    if "not-finite" not in failed.broken or given is None or given.bias is None:
        return
    ours = cheap_optimum(failed) if np.isnan(np.asarray(given.bias, float)).all() else None
    if ours is None:
        return
    r = residuals_of(problem, ours.solution.coef, None, failed.tol)
    numbers = {name: getattr(given, name) for name in ("coef", "alpha", "support", "w")}
    rest = assess(problem, Candidate(**numbers), failed.tol, quick=True)
    if not rest.broken and (np.minimum(*r.freedom) < 0.01).all():
        yield Hypothesis(
            "The rest is optimal, but the bias is NaN, as a mean over the free support vectors is "
            f"when there are none: here every α is 0 or C. {right_formula(problem)}".strip()
        )


@mistake("bias-formula", Rank.SYMPTOM, about="bias")
def unknown_formula(problem: Problem, failed: Assessment) -> Hypotheses:
    if failed.broken == {"bias"}:
        message = f"Only the bias is wrong, by no known formula. {right_formula(problem)}"
        yield Hypothesis(message.strip(), tested=False)


def _wrong_bias(failed: Assessment) -> WrongBias | None:
    """Where the answer shows no coefficients, ours stand in, and the match is less exact."""
    if failed.broken != {"bias"}:
        return None
    if (r := failed.residuals) is not None:
        return WrongBias(r, float(failed.answer.bias), r.limit / 5)
    if (ours := cheap_optimum(failed)) is None:
        return None
    output, solution = failed.outputs[0], ours.solution
    shift = float(np.mean(output.values - ours.at(output.Z)))
    r = residuals_of(
        failed.problem, solution.coef, solution.bias, failed.tol, row_numbers=output.row_numbers
    )
    return WrongBias(r, float(solution.bias) + shift, r.limit / 2)
