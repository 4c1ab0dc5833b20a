"""Answers that are right for another kernel."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from svmref.kernels import RBF, DistanceKernel, Kernel, Linear, Polynomial, Precomputed
from svmref.numerics.arrays import Array, Matrix, spaced
from svmref.numerics.gram import gram_operator
from svmref.numerics.precision import FLOAT64, exp
from svmref.oracle.audit.case import Case
from svmref.oracle.diagnosis.search import relation, resolved, search
from svmref.oracle.diagnosis.trial import Trial, Trials, infeasible
from svmref.sklearn_terms import scale_gamma

#: Above this many rows, a kernel is first tried on a sample of them.
SCREENED_ROWS = 256


@dataclass(frozen=True)
class Exponential(DistanceKernel):
    """k(x, z) = exp(−γ‖x − z‖): RBF with its distance not squared."""

    gamma: float
    psd = True

    def of_squared_distance(self, d2: Array) -> Array:
        return exp(-self.gamma * d2**0.5)


def gamma_sigma(case: Case) -> Trials:
    if isinstance(kernel := case.problem.kernel, RBF):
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
                f"gamma is confused with the width sigma: the answer is optimal for {form}, "
                f"that is for γ = {other:g}. Here k = exp(−γd²) with γ = 1/(2σ²) = {gamma:g}."
            )
            yield from _under(case, RBF(other), message, other)


def other_gamma(case: Case) -> Trials:
    kernel, features = case.problem.kernel, case.problem.X.shape[1]
    if not isinstance(kernel, RBF | Polynomial) or infeasible(case):
        return
    if case.answer.coef is None:
        found = resolved(case, kernel.gamma, lambda x: {"kernel": replace(kernel, gamma=x)})
    else:
        misfit = _sampled_misfit(case)
        found = search(lambda x: misfit(replace(kernel, gamma=x), case.problem.X), kernel.gamma)
    defaults = {
        "1/features, LIBSVM's default": 1 / features,
        "scikit-learn's default": scale_gamma(case.problem.X, None),
    }
    for gamma in found:
        named = [
            f" ({name})" for name, x in defaults.items() if math.isclose(x, gamma, rel_tol=1e-3)
        ]
        message = (
            f"The answer is optimal for gamma = {gamma:.4g}{''.join(named[:1])}"
            f"{relation(gamma, kernel.gamma)}."
        )
        yield from _under(case, replace(kernel, gamma=gamma), message, gamma)


def distance_not_squared(case: Case) -> Trials:
    if isinstance(kernel := case.problem.kernel, RBF):
        rates = {"γ": kernel.gamma, "√γ": math.sqrt(kernel.gamma), "√(2γ)": 1 / kernel.sigma}
        for name, rate in rates.items():
            message = (
                "The distance is not squared: the answer is optimal for the kernel "
                f"exp(−{name}·‖x − z‖). RBF is exp(−γ‖x − z‖²)."
            )
            yield from _under(case, Exponential(rate), message)


def other_coef0(case: Case) -> Trials:
    if isinstance(kernel := case.problem.kernel, Polynomial):
        for coef0 in {0.0, 1.0, kernel.gamma * kernel.coef0} - {kernel.coef0}:
            message = f"The answer is optimal for coef0 = {coef0:g}, not {kernel.coef0:g}."
            yield from _under(case, replace(kernel, coef0=coef0), message, coef0)


def other_degree(case: Case) -> Trials:
    if isinstance(kernel := case.problem.kernel, Polynomial):
        for degree in {1, 2, 3, kernel.degree - 1, kernel.degree + 1} - {0, kernel.degree}:
            message = f"The answer is optimal for degree {degree}, not {kernel.degree}."
            yield from _under(case, replace(kernel, degree=degree), message, degree)


def kernel_ignored(case: Case) -> Trials:
    if not isinstance(case.problem.kernel, Linear | Precomputed):
        message = "The kernel is ignored: the answer is optimal for the linear kernel."
        yield from _under(case, Linear(), message)


def _under(case: Case, kernel: Kernel, message: str, value: float | None = None) -> Trials:
    if kernel != case.problem.kernel and promising(case, kernel, case.problem.X):
        yield Trial(message, case.restated(kernel=kernel), value)


def promising(case: Case, kernel: Kernel, X: Matrix) -> bool:
    """A cheap test that spares a large problem most of its Gram products."""
    if infeasible(case):
        return False
    if case.answer.coef is None or case.problem.n <= SCREENED_ROWS:
        return True
    return _sampled_misfit(case, with_bias=False)(kernel, X) <= 2 * case.tol * case.standing.u


def _sampled_misfit(case: Case, with_bias: bool = True) -> Callable[[Kernel, Matrix], float]:
    """How far another kernel leaves the KKT conditions, and the program's own values, unmet.

    It looks at a sample of the variables, half of them free ones.
    """
    s, coef = case.standing, FLOAT64.lift(case.answer.coef)
    rise, fall = (freedom > 0.5 for freedom in s.freedom)
    free, support = np.flatnonzero(rise & fall), coef.nonzero()[0]
    j = np.union1d(free[spaced(len(free), 48)], spaced(len(s.c), 64))
    p = s.t[j] + FLOAT64.lift(case.evidence.response.g)[s.row[j]]
    # Under ν-regression the tube's edges move apart with the kernel, so each has its own bias.
    sides = [np.True_] if s.epsilon is None else [s.hi[j] > 0, s.lo[j] < 0]
    bias = s.bias if with_bias and s.epsilon is None else None
    valued = [o for o in case.outputs if o.labels is None and with_bias and case.departure(o)]

    def misfit(kernel: Kernel, X: Matrix) -> float:
        def g(Z: Matrix) -> Array:
            return gram_operator(kernel, X[support], Z).matvec(coef[support])

        t, errors = p - g(X[s.row[j]]), []
        for side in sides:
            least = t.max(where=rise[j] & side, initial=-math.inf)
            most = t.min(where=fall[j] & side, initial=math.inf)
            errors.append((least - most) / 2 if bias is None else max(least - bias, bias - most))
        errors += [np.abs(o.values[:32] - g(o.Z[:32]) - float(case.bias)).max() for o in valued]
        return float(max(errors))

    return misfit
