"""Mistakes in the bias, given optimal coefficients."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import wraps

import numpy as np

from svmref.numerics.arrays import Array
from svmref.oracle.audit.case import Case
from svmref.oracle.audit.standing import Standing
from svmref.oracle.diagnosis.trial import Trial, Trials, broken, optimum
from svmref.problems import Problem, RealTargets, TwoClasses

#: Programs count a row as a support vector when |c| is above one of these.
THRESHOLDS = (0, 1e-10, 1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3)


@dataclass(frozen=True, eq=False)
class Terms:
    """What formulas for the bias are made of.

    Attributes:
        problem: The problem.
        s: The standing of optimal coefficients.
        bias: The answer's bias.
        close: How near a formula must come to it.
    """

    problem: Problem
    s: Standing
    bias: float
    close: float

    @property
    def t(self) -> Array:
        """The bias that each variable would give, were it free."""
        return self.s.t + self.s.anchor

    @property
    def misses(self) -> Array:
        """y − g for each row."""
        return self.t.reshape(-1, self.problem.n).mean(axis=0)

    def supports(self) -> Iterator[Array]:
        """The variables that a program may count as support, for each usual threshold."""
        size = np.abs(self.s.c)
        cuts = (*THRESHOLDS, 1e-4 * size.max(), 1e-6 * size.max())
        chosen = {int(np.sum(size > cut)): cut for cut in cuts}
        return (np.flatnonzero(size > cut) for count, cut in chosen.items() if count)

    def among(self, values: Iterable[float]) -> bool:
        """Whether one of these values is the answer's bias."""
        return any(abs(value - self.bias) <= self.close for value in values)


def formula(explain: Callable[[Terms], str | None]) -> Callable[[Case], Trials]:
    """A hypothesis that holds when only the bias is wrong, and a known formula gives it."""

    @wraps(explain)
    def trials(case: Case) -> Trials:
        terms = _terms(case) if broken(case) == {"bias"} else None
        if terms and (message := explain(terms)):
            yield Trial(message)

    return trials


@formula
def all_support(terms: Terms) -> str | None:
    if not terms.among(terms.t[support].mean() for support in terms.supports()):
        return None
    return (
        "The bias equals the mean over all support vectors, including those at the bound C; "
        "average only the free ones."
    )


@formula
def at_bound(terms: Terms) -> str | None:
    s = terms.s
    bounded = np.abs(s.c) > (1 - 1e-3) * (s.hi - s.lo)
    ends = [j for support in terms.supports() for j in (support[0], support[-1]) if bounded[j]]
    # Among many rows, one is near any bias by chance. So all but the first and last must be exact.
    close = np.full(len(bounded), terms.close / max(int(bounded.sum()), 1))
    close[ends] = terms.close
    for j in np.flatnonzero(bounded & (np.abs(terms.t - terms.bias) <= close))[:1]:
        return (
            f"The bias was taken from one support vector (row {s.row[j]}) that is at its bound "
            "C, and so not on the margin; use a free one, with 0 < α < C."
        )
    return None


@formula
def negated(terms: Terms) -> str | None:
    s = terms.s
    least, most = s.best_biases
    if not least - s.tol * s.u <= -terms.bias - s.anchor <= most + s.tol * s.u:
        return None
    return (
        "The bias is negated. LIBSVM's rho and Platt's threshold are −b, "
        "but here f(x) = Σ coef·k + bias."
    )


@formula
def zero(terms: Terms) -> str | None:
    if not terms.among([0]):
        return None
    return "The bias is missing: it is zero. Compute it from the free support vectors."


@formula
def from_signs(terms: Terms) -> str | None:
    if not isinstance(terms.problem, TwoClasses):
        return None
    y = terms.problem.signs
    g = y - terms.t
    # The sign of a g that is zero but for rounding may have come out either way.
    signs = [np.sign(g), *(np.where(np.abs(g) < 1e-9, zero, np.sign(g)) for zero in (-1, 0, 1))]
    if not terms.among(
        (y - sign)[support].mean() for support in terms.supports() for sign in signs
    ):
        return None
    return (
        "The bias is the mean of y − sign(g) over the support vectors. Average y − g, with the "
        "decision value g = Σ coef·k and not its predicted label, over the free ones."
    )


@formula
def all_rows(terms: Terms) -> str | None:
    misses, y = terms.misses, getattr(terms.problem, "signs", np.zeros(1))
    if terms.among([misses.mean()]):
        return "The bias is the mean of y − g over all rows; average only the free support vectors."
    if terms.among([misses.sum(), y.sum() - y.mean() + misses.mean()]):
        return (
            "The bias is a sum over all rows, with terms that were never averaged. "
            "Take the mean of y − g over the free support vectors only."
        )
    return None


@formula
def hard_margin(terms: Terms) -> str | None:
    if not isinstance(terms.problem, TwoClasses):
        return None
    s = terms.s
    if not terms.among([(terms.t[s.hi > 0].max() + terms.t[s.lo < 0].min()) / 2]):
        return None
    return (
        "The bias lies midway between the classes' extreme values of g, which is right only under "
        "a hard margin; take it from the free support vectors."
    )


@formula
def without_epsilon(terms: Terms) -> str | None:
    if not isinstance(terms.problem, RealTargets):
        return None
    s = terms.s
    misses, free = terms.misses[s.row], np.abs(s.c) < (1 - 1e-3) * (s.hi - s.lo)
    sets = [chosen for support in terms.supports() for chosen in (support, support[free[support]])]
    for fault, b in (("leaves out ε", misses), ("gives ε the wrong sign", 2 * misses - terms.t)):
        if terms.among(v for j in sets if len(j) for v in (b[j].mean(), b[j[s.row[j].argmin()]])):
            return f"The bias {fault}. A free support vector gives b = y − g − ε·sign(c)."
    return None


def _terms(case: Case) -> Terms | None:
    """Where the answer shows no coefficients, ours stand in, and the match is less exact."""
    if case.answer.coef is not None:
        s = case.standing
        return Terms(case.problem, s, float(case.bias), s.tol * s.u / 5)
    if (ours := optimum(case)) is None:
        return None
    output, solution = case.outputs[0], ours.solution
    shift = float(np.mean(output.values - solution.decision_function(output.Z)))
    s = case.corrected((), coef=solution.coef, bias=solution.bias, w=None).standing
    return Terms(case.problem, s, float(solution.bias) + shift, s.tol * s.u / 2)
