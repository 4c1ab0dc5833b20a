"""The rule behind a parameter that a program gets wrong.

On one tiny case, C = 2 in place of 1 may be twice the stated C, n times it, or a constant, and a
whole range of γ may give the same answer. Over many cases only one rule holds.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from svmref.oracle.report import Cause
from svmref.sklearn_terms import scale_gamma

#: The parameter that each of these causes fits.
PARAMETERS = {"other-C": "C", "other-nu": "nu", "other-epsilon": "epsilon", "other-gamma": "gamma"}
#: Rules in words, and as functions of the stated value and the problem.
FORMULAS: dict[str, Callable[[float, Any], float]] = {
    "n times the stated value": lambda x, p: x * p.n,
    "the reciprocal of the stated value": lambda x, p: 1 / (x or math.nan),
    "the stated value over the mean weight": lambda x, p: x / p.weights.mean(),
    "1/features, LIBSVM's default": lambda x, p: 1 / p.X.shape[1],
    "1/(features·variance), scikit-learn's default": lambda x, p: scale_gamma(p.X, None),
}
MULTIPLES = {0.5: "half", 2.0: "twice"}
#: A law must hold, to this relative error, on this many cases and on half of them all.
ACCURACY, LEAST_CASES = 0.01, 3


@dataclass(frozen=True)
class Law:
    """How the value that a program uses follows from the problem.

    Attributes:
        id: The cause whose parameter this is.
        words: The rule, for the report.
        formula: The rule, as a function of the stated value and the problem.
    """

    id: str
    words: str
    formula: Callable[[float, Any], float]

    def holds(self, problem: Any, cause: Cause) -> bool:
        """Whether the value that the cause found is the law's. Other causes break no law."""
        if cause.id != self.id or cause.value is None:
            return True
        expected = self.formula(_stated(problem, self.id), problem)
        return math.isclose(cause.value, expected, rel_tol=ACCURACY)

    def told(self, problem: Any, cause: Cause) -> Cause:
        """The cause, with the law in place of whatever this one case suggests."""
        if cause.id != self.id:
            return cause
        message = (
            f"The answer is optimal for {PARAMETERS[self.id]} = {cause.value:.4g}, not the stated "
            f"{_stated(problem, self.id):g}. Over the failing cases, it is {self.words}."
        )
        return replace(cause, message=message)


def law_of(cases: Sequence[tuple[Any, Cause]]) -> Law | None:
    """The law that most of the cases obey, if any. Each is a problem and a cause that fits it."""
    cases = [(problem, cause) for problem, cause in cases if cause.id in PARAMETERS]

    def votes(law: Law) -> int:
        return sum(cause.id == law.id and law.holds(problem, cause) for problem, cause in cases)

    best = max((law for case in cases for law in _guesses(*case)), key=votes, default=None)
    return best if best and votes(best) >= max(LEAST_CASES, len(cases) / 2) else None


def _guesses(problem: Any, cause: Cause) -> Iterator[Law]:
    value, stated = float(f"{cause.value:.3g}"), _stated(problem, cause.id)
    yield Law(cause.id, f"{value:g} whatever is stated", lambda x, p: value)
    if stated:
        ratio = float(f"{value / stated:.3g}")
        words = MULTIPLES.get(ratio, f"{ratio:g} times")
        yield Law(cause.id, f"{words} the stated value", lambda x, p: ratio * x)
    yield from (Law(cause.id, words, formula) for words, formula in FORMULAS.items())


def _stated(problem: Any, id: str) -> float:
    return getattr(problem.kernel if id == "other-gamma" else problem, PARAMETERS[id])
