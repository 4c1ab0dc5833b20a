"""Why an inexact solver misses its objective: it minimises another one, or needs more steps.

A solver that minimises another objective keeps a missed share under the stated one, and has a far
smaller share under its own.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from svmref.errors import SvmrefError
from svmref.numerics.arrays import Array, spaced
from svmref.oracle.audit.approximate import (
    MEDIAN_LIMIT,
    TAIL_LIMIT,
    Share,
    lambda_of,
    median_and_tail,
    percent,
    total_loss,
    typical_shares,
    within_limits,
)
from svmref.oracle.report import Cause, as_arguments
from svmref.problems import Problem, TwoClasses

#: Another objective explains the answers if their shares under it are this many times smaller.
#: One whose shares are within the second factor of the best one's is named as well.
FAR_BETTER, ABOUT_AS_GOOD = 5, 2
#: Other objectives are tried on this many problems.
SAMPLE_SIZE = 15
#: The causes that only inexact solvers have. They share the rest with `diagnosis`.
INEXACT_CAUSES = ("partial-decay", "no-step", "perceptron", "diverges", "inexact")


class Change(NamedTuple):
    """One way in which a program's objective may differ from the stated one.

    Attributes:
        id: The id of its cause.
        parameter: The argument of the problem that differs.
        value: Its other value, given an answer.
        words: The other objective, for the message.
        advice: How to mend the program, or to test it as what it is.
    """

    id: str
    parameter: str
    value: Callable[[Share], Any]
    words: str
    advice: str


def explain_shares(shares: Sequence[Share]) -> tuple[Cause, ...]:
    """The objective that the answers minimise, if it is another; or else what was seen."""
    sample = [shares[i] for i in spaced(len(shares), SAMPLE_SIZE)]

    @cache
    def under(changes: tuple[Change, ...]) -> Array:
        """The sample's shares under these changes. With none, under the stated objective."""
        return np.array([_share_under(s, changes) if changes else s.value for s in sample])

    def median(changes: tuple[Change, ...]) -> float:
        return median_and_tail(under(changes))[0]

    def fraction_explained(changes: tuple[Change, ...]) -> float:
        return float(np.mean((under(changes) <= MEDIAN_LIMIT) & (under(()) > 2 * TAIL_LIMIT)))

    problem = shares[0].problem
    singles = [(change,) for change in (*_other_lambdas(problem), *_other_objectives(problem))]
    ranked: list[tuple[Change, ...]] = sorted(singles, key=median)
    if not within_limits(*median_and_tail(under(ranked[0]))):  # Try two changes at once.
        pairs = (a + b for a in ranked[:2] for b in singles if a[0].parameter != b[0].parameter)
        pair = min(pairs, key=median)
        ranked = [pair] if FAR_BETTER * median(pair) <= median(ranked[0]) else ranked
    most = min(median(()) / FAR_BETTER, ABOUT_AS_GOOD * median(ranked[0]))
    found = [changes for changes in ranked if median(changes) <= most]
    # Under a much larger λ the bias may hardly have moved, and then only some problems fit.
    if not found and fraction_explained(best := max(singles, key=fraction_explained)) >= 0.2:
        found = [best]
    causes = [_cause(changes, median(()), *median_and_tail(under(changes))) for changes in found]
    return tuple(causes or [_observation(shares)])


def _share_under(share: Share, changes: Sequence[Change]) -> float:
    """The share of the same answer, had the problem stated another objective."""
    settings = {change.parameter: change.value(share) for change in changes}
    try:
        return replace(share, problem=share.problem.but(**settings)).value
    except SvmrefError:
        return math.inf


def _cause(changes: Sequence[Change], stated: float, median: float, tail: float) -> Cause:
    passes = within_limits(median, tail)
    message = (
        f"It {'minimises' if passes else 'comes far nearer to minimising'} another objective, with "
        f"{' and '.join(change.words for change in changes)}. Under that one it misses "
        f"{percent(median)}, in place of {percent(stated)}. "
        + " ".join(change.advice for change in changes)
        + ("" if passes else " It may need more steps too.")
    )
    return Cause(changes[0].id, message, tested=passes, also=changes[1].id if changes[1:] else "")


def _observation(shares: Sequence[Share]) -> Cause:
    """What can be said of answers that minimise no objective that was tried."""
    if not any(share.squared_norm for share in shares):
        message = (
            "It returns w = 0, so no step was taken or kept. A test for y·f < 0, where y·f < 1 is "
            "meant, never fires at the start w = 0, b = 0."
        )
        return Cause("no-step", message, tested=False)
    if shares[0].problem.is_classification and _ignores_margin(shares):
        message = (
            "It gains nothing on a constant model, but comes near the optimum of a perceptron's "
            "margin of 0. Step on every row with y·f < 1, and not only on those with y·f < 0."
        )
        return Cause("perceptron", message, tested=False)
    if 4 * (useless := sum(share.value >= 1 for share in shares)) > len(shares):
        message = (
            f"It does no better than a constant model on {useless} of {len(shares)} problems. A "
            "wrong sign in the labels or in a step does that, and so do too large a step size and "
            "far too few steps."
        )
        return Cause("diverges", message, tested=False)
    message = (
        "No other λ, loss or bias fits far better, so more steps may be all that is needed. Try "
        "ten times as many, with a step size that falls, such as 1/(λt). A right solver's share "
        "then shrinks several times over, and a faulty one's hardly moves."
    )
    return Cause("inexact", message, tested=False)


def _other_lambdas(problem: Problem) -> Iterator[Change]:
    def lambda_times(id: str, factor: Callable[..., float], words: str, advice: str) -> Change:
        return Change(id, "C", lambda s: s.problem.scalars["C"] / factor(s), words, advice)

    advice = "The regulariser is ½λ‖w‖², with λ = 1/(Cn), and its gradient is λw."
    for k in (2, 0.5, 4, 0.25):
        words = f"{k:g}λ in place of λ, which is {1 / k:g}C in place of C"
        yield lambda_times("other-C", lambda s, k=k: k, words, advice)
    advice = "Use λ = 1/(Cn) with the mean loss, or C with the summed loss."
    yield lambda_times(
        "mean-loss", lambda s: s.problem.n, "λ = 1/C, which is C/n in place of C", advice
    )
    yield lambda_times(
        "other-C", lambda s: 1 / s.problem.n, "λ/n, which is nC in place of C", advice
    )
    yield Change("other-C", "C", lambda s: lambda_of(s.problem), "C itself as λ", advice)
    if isinstance(problem, TwoClasses):
        advice = "Shrink w at every step, whatever y·f is."
        words = "w shrunk only at the steps where y·f < 1"
        yield lambda_times("partial-decay", lambda s: max(_fraction_inside(s), 0.01), words, advice)
        words = "w shrunk only at the steps where y·f ≥ 1"
        yield lambda_times(
            "partial-decay", lambda s: max(1 - _fraction_inside(s), 0.01), words, advice
        )


def _fraction_inside(share: Share) -> float:
    """The fraction of the rows that lie inside the margin."""
    return float(np.mean(share.problem.targets * share.f < 1))


def _other_objectives(problem: Problem) -> Iterator[Change]:
    def declared(id: str, name: str, value: Any, words: str) -> Change:
        advice = f"If that is meant, say {as_arguments(**{name: value})}."
        return Change(id, name, lambda share: value, words, advice)

    ids = ("loss-not-squared", "squared-hinge", "least-squares")  # In the order of `losses`.
    for id, loss in zip(ids, problem.losses, strict=False):
        if loss != problem.loss:
            yield declared(id, "loss", loss, f"the {loss} loss")
    for id, beta, words in (
        ("bias-free", 0, "a free bias"),
        ("bias-regularised", 1, "a bias that is regularised like w"),
        ("bias-missing", math.inf, "no bias"),
    ):
        if beta != problem.bias_penalty:
            yield declared(id, "bias_penalty", beta, words)


def _ignores_margin(shares: Sequence[Share]) -> bool:
    """Whether the answers nearly minimise ½‖w‖² + C Σ v·max(0, −yf), whose optimum is zero."""

    def share_at_margin_zero(share: Share) -> float:
        # Magnified a thousandfold, f sees the margin of 1 as 0.001.
        P = share.squared_norm / 2 + total_loss(share.problem, 1000 * share.f) / 1000
        return P / (share.references[1] - share.references[0] or math.inf)

    at_zero = median_and_tail([share_at_margin_zero(share) for share in shares])[0]
    return 0 < FAR_BETTER * at_zero <= typical_shares(shares)[0]
