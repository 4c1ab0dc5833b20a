"""Wrong formulas for the bias, where the coefficients are optimal."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64
from svmref.oracle.audit.assessment import Assessment, assess
from svmref.oracle.audit.residuals import Residuals, residuals_of
from svmref.oracle.candidate import Candidate
from svmref.oracle.diagnosis.fitting import rounding_error
from svmref.oracle.diagnosis.hypothesis import Hypotheses, Hypothesis, Rank, Test, mistake, optimum
from svmref.problems import Problem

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
class Terms:
    """What formulas for the bias are made of.

    Attributes:
        problem: The problem.
        r: The residuals of optimal coefficients.
        bias: The answer's bias.
        close: How near a formula must come to it.
    """

    problem: Problem
    r: Residuals
    bias: float
    close: float

    @property
    def coef(self) -> Array:
        return FLOAT64.lift(self.r.coef)

    @property
    def errors(self) -> Array:
        """y − g at each row."""
        y = self.problem.targets
        return (0 if y is None else y) - FLOAT64.lift(self.r.product.g)

    @property
    def tube(self) -> Array:
        """ε·sign(c), which is zero outside regression."""
        return (self.r.epsilon or self.problem.scalars.get("epsilon", 0)) * np.sign(self.coef)

    @property
    def biases(self) -> Array:
        """The bias that each row would give, were it a free support vector."""
        return self.errors - self.tube

    @property
    def bounded(self) -> Array:
        """Whether each row's multiplier is at C, or as near as an interior point leaves it."""
        return np.abs(self.coef) > (1 - 1e-3) * (self.r.hi - self.r.lo)[: self.problem.n]

    def supports(self) -> Iterator[Array]:
        """The rows that a program may count as support vectors, for each usual threshold."""
        size = np.abs(self.coef)
        cuts = (*THRESHOLDS, 1e-4 * size.max(), 1e-6 * size.max())
        chosen = {int(np.sum(size > cut)): cut for cut in cuts}
        return (np.flatnonzero(size > cut) for count, cut in chosen.items() if count)

    def among(self, values: Iterable[float]) -> bool:
        """Whether one of these values is the answer's bias."""
        return any(abs(value - self.bias) <= self.close for value in values)


def formula(id: str, advice: str = "") -> Callable[[Callable[[Terms], str]], Test]:
    """Enter a wrong formula. Its function says what is wrong if it gives the answer's bias."""

    def enter(fault_of: Callable[[Terms], str]) -> Test:
        @mistake(id, about="bias")
        def test(failed: Assessment) -> Hypotheses:
            terms = _terms(failed) if failed.broken == {"bias"} else None
            if terms and (fault := fault_of(terms)):
                yield Hypothesis(f"{fault} {advice or right_formula(failed.problem)}".strip())

        return test

    return enter


@formula("bias-missing")
def missing(terms: Terms) -> str:
    return "The bias is missing: it is zero." if terms.among([0]) else ""


@formula("bias-negated", "Negate it, since here f(x) = Σ coef·k + bias.")
def negated(terms: Terms) -> str:
    (least, most), r = terms.r.best_biases, terms.r
    fits = least - r.limit <= -terms.bias - r.anchor <= most + r.limit
    return "The bias is negated, as LIBSVM's rho and Platt's threshold are." if fits else ""


@formula("bias-all-support")
def all_support(terms: Terms) -> str:
    if not terms.among(terms.biases[rows].mean() for rows in terms.supports()):
        return ""
    return "The bias equals the mean over all support vectors, though not all lie on the margin."


@formula("bias-at-bound")
def at_bound(terms: Terms) -> str:
    bounded = terms.bounded
    # Among many rows, one is near any bias by chance. So all but the first and last must be exact.
    close = np.full(len(bounded), terms.close / max(int(bounded.sum()), 1))
    close[[row for rows in terms.supports() for row in (rows[0], rows[-1])]] = terms.close
    for row in np.flatnonzero(bounded & (np.abs(terms.biases - terms.bias) <= close)):
        return (
            f"The bias was taken from one support vector, row {row}, which is not on the margin: "
            "its α is C, or so near C that only a threshold tells them apart."
        )
    return ""


@formula("bias-from-signs")
def from_signs(terms: Terms) -> str:
    y = terms.problem.targets
    if y is None or not terms.problem.is_classification:
        return ""
    g = y - terms.errors
    # The sign of a g that is zero but for rounding may have come out either way.
    signs = [np.sign(g), *(np.where(np.abs(g) < 1e-9, zero, np.sign(g)) for zero in (-1, 0, 1))]
    if not terms.among((y - sign)[rows].mean() for rows in terms.supports() for sign in signs):
        return ""
    return "The bias is the mean of y − sign(g) over the support vectors: a label stands for g."


@formula("bias-all-rows")
def all_rows(terms: Terms) -> str:
    errors, y = terms.errors, terms.problem.targets
    if terms.among([errors.mean()]):
        return "The bias is the mean of y − g over all rows, though not all lie on the margin."
    if y is not None and terms.among([errors.sum(), y.sum() - y.mean() + errors.mean()]):
        return "The bias is a sum over all rows, with terms that were never averaged."
    return ""


@formula("bias-hard-margin")
def hard_margin(terms: Terms) -> str:
    y, errors = terms.problem.targets, terms.errors
    if y is None or not terms.problem.is_classification:
        return ""
    if not terms.among([(errors[y > 0].max() + errors[y < 0].min()) / 2]):
        return ""
    return "The bias lies midway between the classes' extremes of g, as only a hard margin's does."


@formula("bias-epsilon")
def without_epsilon(terms: Terms) -> str:
    if not terms.tube.any():
        return ""
    sets = [part for rows in terms.supports() for part in (rows, rows[~terms.bounded[rows]])]
    faults = {"leaves out ε": terms.errors, "gives ε the wrong sign": terms.errors + terms.tube}
    for fault, b in faults.items():
        if terms.among(
            value for rows in sets if len(rows) for value in (b[rows].mean(), b[rows[0]])
        ):
            return f"The bias {fault}."
    return ""


@formula("bias-rounded", "Keep all its digits.")
def rounded(terms: Terms) -> str:
    (least, most), b = terms.r.best_biases, terms.bias
    for digits in range(4, 8):
        half_unit = rounding_error(b, digits)
        error = max(least - (b - terms.r.anchor), b - terms.r.anchor - most)
        if half_unit and error <= half_unit + terms.r.limit < abs(b) / 1000:
            return f"The bias is the optimal one, rounded to {digits} digits."
    return ""


@mistake("no-free-support")
def mean_of_nothing(failed: Assessment) -> Hypotheses:
    given = failed.candidate
    if "not-finite" not in failed.broken or given is None or given.bias is None:
        return
    ours = optimum(failed) if np.isnan(np.asarray(given.bias, float)).all() else None
    if ours is None:
        return
    r = residuals_of(failed.problem, ours.solution.coef, None, failed.tol)
    numbers = {name: getattr(given, name) for name in ("coef", "alpha", "support", "w")}
    rest = assess(failed.problem, Candidate(**numbers), failed.tol, quick=True)
    if not rest.broken and (np.minimum(*r.freedom) < 0.01).all():
        yield Hypothesis(
            "The rest is optimal, but the bias is NaN, as a mean over the free support vectors is "
            f"when there are none: here every α is 0 or C. {right_formula(failed.problem)}".strip()
        )


@mistake("bias-formula", Rank.SYMPTOM, about="bias")
def unknown_formula(failed: Assessment) -> Hypotheses:
    if failed.broken == {"bias"}:
        message = f"Only the bias is wrong, by no known formula. {right_formula(failed.problem)}"
        yield Hypothesis(message.strip(), tested=False)


def _terms(failed: Assessment) -> Terms | None:
    """Where the answer shows no coefficients, ours stand in, and the match is less exact."""
    if (r := failed.residuals) is not None:
        return Terms(failed.problem, r, float(failed.answer.bias), r.limit / 5)
    if (ours := optimum(failed)) is None:
        return None
    output, solution = failed.outputs[0], ours.solution
    shift = float(np.mean(output.values - ours.at(output.Z)))
    r = residuals_of(failed.problem, solution.coef, solution.bias, failed.tol)
    return Terms(failed.problem, r, float(solution.bias) + shift, r.limit / 2)
