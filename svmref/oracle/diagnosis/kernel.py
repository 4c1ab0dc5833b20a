"""Answers that are optimal for another kernel, or for the stated one as it was rounded."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from svmref.certificate import GramProduct
from svmref.kernels import RBF, DistanceKernel, Kernel, Linear, Polynomial, squared_norms
from svmref.numerics.arrays import Array, Matrix, spaced
from svmref.numerics.gram import gram_operator
from svmref.numerics.gram.base import SAFETY
from svmref.numerics.precision import FLOAT32_ROUNDING, FLOAT64, exp
from svmref.oracle.audit.assessment import Assessment
from svmref.oracle.audit.coefficients import kkt_findings
from svmref.oracle.audit.residuals import Residuals, residuals_of
from svmref.oracle.diagnosis.fitting import best_values
from svmref.oracle.diagnosis.hypothesis import (
    Hypotheses,
    Hypothesis,
    Rank,
    cheap_optimum,
    for_problem,
    infeasible,
    mistake,
    more_than_bias,
    search_parameter,
)
from svmref.oracle.report import as_arguments
from svmref.problems import (
    Problem,
)

#: Above this many rows, another kernel is first tried on a sample of them.
SCREENED_ROWS = 256
#: The most kernel values that are rounded to float32 in order to repeat a program's sums.
ROUNDED_ENTRIES = 500_000_000
#: Rounding is a suspect once it is this share of the error, since a solver amplifies it.
SUSPECT_SHARE = 0.1


@dataclass(frozen=True)
class Exponential(DistanceKernel):
    """k(x, z) = exp(−γ‖x − z‖): RBF with its distance not squared."""

    gamma: float
    psd = True

    def of_squared_distance(self, d2: Array) -> Array:
        return exp(-self.gamma * d2**0.5)


@mistake("gamma-sigma", on=Problem)
def gamma_sigma(problem: Problem, failed: Assessment) -> Hypotheses:
    if isinstance(kernel := problem.kernel, RBF):
        gamma = kernel.gamma
        confusions = {
            "exp(−d²/(2γ²))": 0.5 / gamma / gamma,
            "exp(−d²/γ²)": 1 / gamma / gamma,
            "exp(−d²/(2γ))": 0.5 / gamma,
            "exp(−d²/γ)": 1 / gamma,
            "exp(−σd²)": kernel.sigma,
        }
        for form, other in confusions.items():
            message = (
                f"gamma is confused with the width sigma: the answer is optimal for {form}, that "
                f"is for γ = {other:g}. Here k = exp(−γd²) with γ = 1/(2σ²) = {gamma:g}."
            )
            yield from _for_kernel(failed, RBF(other), message, other, form)


@mistake("other-gamma", Rank.FITTED, about="gamma")
def other_gamma(problem: Problem, failed: Assessment) -> Hypotheses:
    kernel, X = problem.kernel, problem.X
    if not isinstance(kernel, RBF | Polynomial) or infeasible(failed):
        return
    if failed.residuals is None:
        found = search_parameter(
            failed, kernel.gamma, lambda x: {"kernel": replace(kernel, gamma=x)}
        )
    else:
        misfit = sampled_misfit(failed.residuals)
        # Where every multiplier is on a bound, only the program's own values tell γ.
        own = [o for o in failed.answer.outputs if o.labels is None and failed.wrong_prediction(o)]

        def errors(gamma: float) -> Iterator[float]:
            other = replace(problem, kernel=replace(kernel, gamma=gamma))
            yield misfit(other.kernel, X)
            for o in own:
                yield np.abs(o.values[-32:] - failed.answer.decision_values(other, o.Z[-32:])).max()

        found = best_values(lambda gamma: max(errors(gamma)), kernel.gamma, points=43)
    for gamma in found:
        message = f"The answer is optimal for gamma = {gamma:.4g}, not the stated {kernel.gamma:g}."
        yield from _for_kernel(failed, replace(kernel, gamma=gamma), message, gamma)


@mistake("distance-not-squared", on=Problem)
def distance_not_squared(problem: Problem, failed: Assessment) -> Hypotheses:
    if isinstance(kernel := problem.kernel, RBF):
        rates = {"γ": kernel.gamma, "√γ": math.sqrt(kernel.gamma), "√(2γ)": 1 / kernel.sigma}
        for name, rate in rates.items():
            message = (
                "The distance is not squared: the answer is optimal for the kernel "
                f"exp(−{name}·‖x − z‖). RBF is exp(−γ‖x − z‖²)."
            )
            yield from _for_kernel(failed, Exponential(rate), message, form=name)


@mistake("other-coef0", on=Problem)
def other_coef0(problem: Problem, failed: Assessment) -> Hypotheses:
    if isinstance(kernel := problem.kernel, Polynomial):
        for coef0 in sorted({0.0, 1.0, kernel.gamma * kernel.coef0}):
            message = f"The answer is optimal for coef0 = {coef0:g}, not {kernel.coef0:g}."
            yield from _for_kernel(failed, replace(kernel, coef0=coef0), message, coef0)


@mistake("other-degree", on=Problem)
def other_degree(problem: Problem, failed: Assessment) -> Hypotheses:
    if isinstance(kernel := problem.kernel, Polynomial):
        for degree in sorted({1, 2, 3, max(kernel.degree - 1, 1), kernel.degree + 1}):
            message = f"The answer is optimal for degree {degree}, not {kernel.degree}."
            yield from _for_kernel(failed, replace(kernel, degree=degree), message, degree)


@mistake("kernel-ignored", on=Problem)
def kernel_ignored(problem: Problem, failed: Assessment) -> Hypotheses:
    if problem.kernel.takes_features:
        message = (
            "The kernel is ignored: the answer is optimal for the linear kernel. If the program "
            f"has no other, test it with {as_arguments(kernels='linear')}."
        )
        yield from _for_kernel(failed, Linear(), message)


@mistake("other-kernel", Rank.PATTERN)
def other_kernel(problem: Problem, failed: Assessment) -> Hypotheses:
    """The solver did its work, if the program's own values of f meet the KKT conditions."""
    r = failed.residuals
    if r is None or r.bias is None or infeasible(failed) or not more_than_bias(failed):
        return
    for output in failed.answer.outputs:
        known = output.rows >= 0
        if output.labels is None and known.any():
            errors = np.full(problem.n + 1, math.nan)
            errors[output.rows[known]] = (output.values - failed.f(output.Z))[known]
            if np.nanmax(replace(r, t=r.t - errors[r.row]).violations(r.bias)) <= r.limit:
                yield Hypothesis(
                    f"By the program's own {output.name}, its multipliers are optimal. So the "
                    "solver is right, but its kernel values are not those of the stated kernel "
                    "on the stated rows."
                )


@mistake("float32")
def float32(problem: Problem, failed: Assessment) -> Hypotheses:
    """LIBSVM keeps kernel values in float32, which moves g by about 6·10⁻⁸·max|K||c|."""
    if (found := _coef_and_error(failed)) is None:
        return
    (coef, error), gram = found, problem.gram()
    scale = FLOAT32_ROUNDING / (SAFETY * FLOAT64.eps)
    noise = scale * gram.rounding(coef, enough=SUSPECT_SHARE * error / scale)
    if noise <= SUSPECT_SHARE * error:
        return
    effect = f"moves f by about {noise:.2g}. Centre and scale X, lower C, or use float64."
    support = coef.nonzero()[0]
    if failed.residuals is not None and len(support) * len(coef) <= ROUNDED_ENTRIES:
        strips = np.array_split(gram.all_rows, len(support) * len(coef) // 2**20 + 1)
        blocks = (gram.block(rows, support) for rows in strips if len(rows))
        g = np.concatenate([K.astype(np.float32).astype(float) @ coef[support] for K in blocks])
        r = residuals_of(problem, coef, failed.answer.bias, failed.tol, GramProduct(gram, g, 0))
        if not kkt_findings(r):
            yield Hypothesis(f"The answer is optimal for the kernel in float32, which {effect}")
    yield Hypothesis(f"A kernel in float32 could explain the error. It {effect}", tested=False)


@mistake("cancellation")
def cancellation(problem: Problem, failed: Assessment) -> Hypotheses:
    """‖x‖² + ‖z‖² − 2x·z has an error of about ε‖x‖², however near x is to z."""
    if not isinstance(kernel := problem.kernel, RBF):
        return
    lost = min(FLOAT64.eps * kernel.gamma * float(squared_norms(problem.X).max()), 1)
    found = _coef_and_error(failed) if lost > 1e-9 else None
    if found and (noise := lost * np.abs(found[0]).sum()) > SUSPECT_SHARE * found[1]:
        message = (
            "The rows are so far from the origin that ‖x‖² + ‖z‖² − 2x·z cancels, which can move "
            f"f by {noise:.2g}. Centre X, or compute distances from the differences."
        )
        yield Hypothesis(message, tested=False)


def passes_screening(failed: Assessment, kernel: Kernel, X: Matrix) -> bool:
    """A cheap test of a kernel and rows, which spares a large problem most of its products Kc."""
    r = failed.residuals
    if r is None or failed.problem.n <= SCREENED_ROWS:
        return True
    return not infeasible(failed) and sampled_misfit(r, with_bias=False)(kernel, X) <= 2 * r.limit


def sampled_misfit(r: Residuals, with_bias: bool = True) -> Callable[[Kernel, Matrix], float]:
    """How far another kernel, or other rows, leave the KKT conditions unmet.

    It looks at a sample of the variables, half of them free ones.
    """
    rise, fall = ((freedom > 0.5) & r.of_rows for freedom in r.freedom)
    free, support = np.flatnonzero(rise & fall), r.coef.nonzero()[0]
    j = np.union1d(free[spaced(len(free), 48)], spaced(int(r.of_rows.sum()), 64))
    p = r.t[j] + r.g[r.row[j]]
    # Under ν-regression the tube's edges move apart with the kernel, so each has its own bias.
    sides = [np.True_] if r.epsilon is None else [r.hi[j] > 0, r.lo[j] < 0]
    bias = r.bias if with_bias and r.epsilon is None else None

    def misfit(kernel: Kernel, X: Matrix) -> float:
        t, errors = p - gram_operator(kernel, X[support], X[r.row[j]]).matvec(r.coef[support]), []
        for side in sides:
            least = t.max(where=rise[j] & side, initial=-math.inf)
            most = t.min(where=fall[j] & side, initial=math.inf)
            errors.append((least - most) / 2 if bias is None else max(least - bias, bias - most))
        return float(max(errors))

    return misfit


def _for_kernel(
    failed: Assessment, kernel: Kernel, message: str, value: float | None = None, form: str = ""
) -> Hypotheses:
    if kernel != failed.problem.kernel and passes_screening(failed, kernel, failed.problem.X):
        yield from for_problem(failed, message, value, form, kernel=kernel)


def _coef_and_error(failed: Assessment) -> tuple[Array, float] | None:
    """The answer's coefficients, or else ours, and the error that rounding would have to make."""
    errors = [finding.size for finding in failed.model_report.findings if finding.size]
    if not errors or infeasible(failed):
        return None
    if failed.residuals:
        return failed.residuals.coef, max(errors)
    ours = cheap_optimum(failed)
    return (FLOAT64.lift(ours.solution.coef), max(errors)) if ours else None
