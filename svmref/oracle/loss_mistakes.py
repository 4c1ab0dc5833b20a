"""The usual mistakes in a multiclass hinge loss and its gradient, and the lines that mend them.

The loss is a sum over the points, divided by their number, plus a regulariser. So is the gradient.
A mistake is named only if the formula with that mistake gives the function's own answers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from svmref.learning import class_hinges, multiclass_hinge
from svmref.numerics.arrays import Array
from svmref.oracle.campaign.program import Fault
from svmref.oracle.report import Cause

PARTS = ("loss", "gradient")
#: The factors of reg·‖W‖² that courses use, and the right line for each part under each.
REGULARISERS = {
    1.0: {"loss": "loss += reg * np.sum(W * W)", "gradient": "dW += 2 * reg * W"},
    0.5: {"loss": "loss += 0.5 * reg * np.sum(W * W)", "gradient": "dW += reg * W"},
}
#: Answers may be computed in float32, or printed with six digits or six decimals.
RELATIVE_ERROR, ABSOLUTE_ERROR = 1e-5, 1e-6

#: The value of each part.
LossAnswer = dict[str, Array]
#: A way to compute the data term: a position in `sums_over_points`, and one in `divisors`.
Way = tuple[int, int]

_MARGINS = "margins = np.maximum(0, scores - scores[range(n), y][:, None] + 1)"
_OWN_MARGIN = "margins[range(n), y] = 0"
_MASK = "mask = 1.0 * (margins > 0)"
_OWN_MASK = "mask[range(n), y] = -mask.sum(axis=1)"
_MEAN = {"loss": "loss = margins.sum() / n", "gradient": "dW = X.T @ mask / n"}
_COUNT = "It must get −x once for each wrong class with a positive margin."

#: Each mistake in words, and the lines to write instead. With none, they are the regulariser's.
LOSS_MISTAKES: dict[str, tuple[str, list[str] | dict[str, str]]] = {
    "true-class-counted": (
        "the true class is counted with the wrong ones. Its margin is always 1: leave it out.",
        [_OWN_MARGIN],
    ),
    "ties-dropped": (
        "a wrong class is left out if its score equals the true class's. Find the true class by "
        "its index, and not by its value.",
        [_OWN_MARGIN],
    ),
    "no-margin": ("the margin lacks its + 1.", [_MARGINS]),
    "scores-swapped": ("the two scores are subtracted the wrong way round.", [_MARGINS]),
    "negative-margins": ("classes whose margin is not positive count too.", [_MARGINS, _MASK]),
    "largest-margin": (
        "only each point's largest margin counts, as in the Crammer–Singer loss.",
        [_MEAN["loss"], _MASK],
    ),
    "squared-hinge": ("the margins are squared.", [_MEAN["loss"], _MASK]),
    "no-data-term": ("nothing comes from the points.", _MEAN),
    "true-class-once": (f"a point's true class gets −x only once. {_COUNT}", [_OWN_MASK]),
    "true-class-missing": (f"a point's true class gets nothing. {_COUNT}", [_OWN_MASK]),
    "true-class-sign": (f"a point's true class gets +x. {_COUNT}", [_OWN_MASK]),
    "repeated-index": (
        "only the last point of each class reaches its true class's column, as NumPy's "
        "dW[:, y] -= … does not add up over a repeated index.",
        [_OWN_MASK, _MEAN["gradient"]],
    ),
    "margins-for-mask": ("x is weighted by the margin, where its weight should be 1.", [_MASK]),
    "sign": ("the points' terms have the wrong sign.", _MEAN),
    "sum-for-mean": ("the sum over the points is not divided by n to make a mean.", _MEAN),
    "wrong-divisor": ("the sum over the points is divided by another size than n.", _MEAN),
    "regulariser-missing": ("the regulariser is missing.", []),
    "regulariser-averaged": ("the regulariser is divided by n. Add it after taking the mean.", []),
    "regulariser-mismatch": (
        "the regulariser has another factor than in the loss: reg·‖W‖² has the gradient 2·reg·W, "
        "and ½·reg·‖W‖² has reg·W.",
        [],
    ),
    "regulariser-wrong": ("what is added for reg > 0 is not the regulariser's term.", []),
}
#: Layouts of other courses: the arrays that are transposed, the first label, and what to say.
LAYOUTS = [
    (
        "WX",
        0,
        "W is classes × features and X is features × points. Pass it W.T and X.T, and "
        "return the transpose of its gradient.",
    ),
    ("W", 0, "W is classes × features. Pass it W.T, and return the transpose of its gradient."),
    ("", 1, "the labels count from 1. Pass it y + 1."),
]


@dataclass(frozen=True, eq=False)
class LossInput:
    """The arguments of one call. W is features × classes, and y counts from 0."""

    W: Array
    X: Array
    y: Array
    reg: float

    @cached_property
    def own(self) -> Array:
        """Points × classes: whether it is the point's true class."""
        return np.eye(self.W.shape[1], dtype=bool)[self.y]

    @cached_property
    def leads(self) -> Array:
        """fⱼ − f_y: how far each class's score is ahead of the true class's."""
        scores = self.X @ self.W
        return scores - scores[self.own][:, None]

    @cached_property
    def score_sizes(self) -> Array:
        """The size of the terms in each 1 + fⱼ − f_y, which sets its rounding error."""
        sizes = np.abs(self.X) @ np.abs(self.W)
        return 1 + sizes + sizes[self.own][:, None]

    @cached_property
    def has_ties(self) -> bool:
        """Whether two classes have the same score at some point."""
        return not np.diff(np.sort(self.leads)).all()

    @cached_property
    def sums(self) -> list[tuple[str, LossAnswer]]:
        """The `sums_over_points` at this input."""
        return list(sums_over_points(self))

    def clear_of_kinks(self) -> Array:
        """For each point, whether rounding cannot change which of its margins are positive."""
        far = np.abs(1 + self.leads) > 10 * RELATIVE_ERROR * self.score_sizes
        return (far | self.own).all(axis=1)

    def right_answer(self, factor: float) -> LossAnswer:
        """The loss and its gradient, with the regulariser factor·reg·‖W‖²."""
        loss, gradient = multiclass_hinge(self.W, self.X, self.y, lam=2 * factor * self.reg)
        return {"loss": np.asarray(loss), "gradient": gradient}

    def wrong_parts(self, answer: LossAnswer, factor: float) -> set[str]:
        """Those parts of an answer that differ from the right one."""
        right = self.right_answer(factor)
        return {part for part in PARTS if not self.matches(part, answer[part], right[part])}

    def matches(self, part: str, given: Array, expected: Array) -> bool:
        """Whether two values of the loss, or of the gradient, differ only by rounding."""
        error = ABSOLUTE_ERROR + RELATIVE_ERROR * (self._term_sizes[part] + np.abs(expected))
        return bool((np.abs(given - expected) <= error).all())

    @cached_property
    def _term_sizes(self) -> LossAnswer:
        gradient = self.W.shape[1] * np.abs(self.X).mean(axis=0)[:, None]
        return {"loss": self.score_sizes.sum(axis=1).mean(), "gradient": gradient}


#: Each input that the function was given, with its answer.
Calls = list[tuple[LossInput, LossAnswer]]
#: A call of the function under test. It raises a `Fault` if there is no answer.
Ask = Callable[[LossInput], LossAnswer]


def sums_over_points(case: LossInput) -> Iterator[tuple[str, LossAnswer]]:
    """The loss and gradient summed over the points: first rightly, then under each mistake."""
    own, leads = case.own, case.leads
    margins = class_hinges(case.X @ case.W, case.y)
    mask = 1.0 * (margins > 0)
    count = mask.sum(axis=1, keepdims=True)

    def sums(losses: Array, slopes: Array, own_slope: Array | None = None) -> LossAnswer:
        own_slope = -slopes.sum(axis=1, keepdims=True) if own_slope is None else own_slope
        return {"loss": losses.sum(), "gradient": case.X.T @ np.where(own, own_slope, slopes)}

    def hinges_of(values: Array, sign: int = 1) -> LossAnswer:
        counted = ~own & (values > 0)
        return sums(values * counted, sign * counted)

    largest = np.eye(own.shape[1])[margins.argmax(axis=1)]
    is_last = own[::-1].cumsum(axis=0)[::-1] == 1
    yield "", sums(margins, mask)
    yield "true-class-counted", sums(margins + own, mask, -count - 1)
    yield "true-class-counted", sums(margins + own, mask, -count + 1)
    yield "ties-dropped", hinges_of(margins * (leads != 0))
    yield "no-margin", hinges_of(leads)
    yield "scores-swapped", hinges_of(1 - leads)
    yield "scores-swapped", hinges_of(1 - leads, sign=-1)
    yield "negative-margins", sums((1 + leads) * ~own, 1.0 * ~own)
    yield "negative-margins", sums((1 + leads) * ~own, 1.0 * ~own, 0 * count - own.shape[1])
    yield "largest-margin", hinges_of(margins * largest)
    yield "squared-hinge", sums(margins**2, 2 * margins)
    yield "no-data-term", hinges_of(0 * margins)
    yield "true-class-once", sums(margins, mask, -np.sign(count))
    yield "true-class-once", sums(margins, mask, -np.ones_like(count))
    yield "true-class-missing", sums(margins, mask, 0 * count)
    yield "true-class-sign", sums(margins, mask, count)
    yield "repeated-index", sums(margins, mask, -count * is_last)
    yield "margins-for-mask", sums(margins, margins)
    yield "sign", sums(-margins, -mask)


def divisors(case: LossInput) -> list[tuple[str, int]]:
    """What the sums are divided by: first rightly, then under each mistake."""
    (n, d), classes = case.X.shape, case.W.shape[1]
    wrong = [("wrong-divisor", size) for size in (classes, d, n * classes, n * n)]
    return [("", n), ("sum-for-mean", 1), *wrong]


def data_term(case: LossInput, part: str, way: Way) -> Array:
    """A part without its regulariser, computed in that way."""
    return case.sums[way[0]][1][part] / divisors(case)[way[1]][1]


def regulariser(case: LossInput, part: str, factor: float) -> Array:
    """factor·reg·‖W‖², or its gradient."""
    return factor * case.reg * (np.sum(case.W**2) if part == "loss" else 2 * case.W)


def diagnose_loss(calls: Calls) -> tuple[float | None, list[Cause]]:
    """The factor of reg·‖W‖² that the function means, if it shows one, and its mistakes."""
    parts_with: dict[str, list[str]] = {}
    meant = None
    for part in PARTS:
        fitting = _fitting_ways(calls, part)
        if not fitting:
            continue
        # Prefer a mistake that the loss has shown already.
        best = min(fitting, key=lambda k: (len(fitting[k] - parts_with.keys()), len(fitting[k])))
        factor, in_regulariser = _fitting_regulariser(calls, part, best)
        meant = meant or factor
        if not in_regulariser and factor != meant:
            in_regulariser = "regulariser-mismatch"
        for mistake in filter(None, [*sorted(fitting[best]), in_regulariser]):
            parts_with.setdefault(mistake, []).append(part)
    return meant, [_cause(mistake, parts, meant or 1.0) for mistake, parts in parts_with.items()]


def other_layout(ask: Ask, cases: list[LossInput]) -> list[Cause]:
    """The cause, if the function is right when its arrays are laid out as other courses have it."""

    def is_right(transposed: str, first_label: int, factor: float, case: LossInput) -> bool:
        turned = {name: getattr(case, name).T for name in transposed}
        answer = ask(replace(case, y=case.y + first_label, **turned))
        gradient = answer["gradient"].T if transposed else answer["gradient"]
        return not case.wrong_parts(answer | {"gradient": gradient}, factor)

    for (transposed, first_label, words), factor in product(LAYOUTS, REGULARISERS):
        with suppress(Fault):
            if all(is_right(transposed, first_label, factor, case) for case in cases):
                return [Cause("other-layout", f"It is right if {words}")]
    return []


def _fitting_ways(calls: Calls, part: str) -> dict[Way, set[str]]:
    """The ways to compute a part that fit every call with reg = 0, each with its mistakes.

    Some mistakes have a kink where scores tie, so such calls only choose among those that fit.
    """
    first = calls[0][0]
    fitting = {
        (i, j): {in_sum, in_divisor} - {""}
        for i, (in_sum, _) in enumerate(first.sums)
        for j, (in_divisor, _) in enumerate(divisors(first))
    }
    for case, answer in sorted(calls, key=lambda call: call[0].has_ties):
        if case.reg == 0:
            fit = [w for w in fitting if case.matches(part, answer[part], data_term(case, part, w))]
            if fit or not case.has_ties:
                fitting = {way: fitting[way] for way in fit}
    return fitting


def _fitting_regulariser(calls: Calls, part: str, way: Way) -> tuple[float | None, str]:
    """The factor and the mistake, if any, in what the function adds to its data term."""
    rests = [
        (case, answer[part], data_term(case, part, way))
        for case, answer in calls
        if case.reg and not case.has_ties
    ]
    options = [(factor, "", 0) for factor in REGULARISERS] + [(0.0, "regulariser-missing", 0)]
    options += [(factor, "regulariser-averaged", 1) for factor in REGULARISERS]
    for factor, mistake, power in options:
        if all(
            case.matches(part, given, data + regulariser(case, part, factor / len(case.y) ** power))
            for case, given, data in rests
        ):
            return factor or None, mistake
    return None, "regulariser-wrong"


def _cause(mistake: str, parts: list[str], factor: float) -> Cause:
    words, lines = LOSS_MISTAKES[mistake]
    lines = lines or REGULARISERS[factor]
    code = [lines[part] for part in parts] if isinstance(lines, dict) else lines
    where = " and ".join(f"the {part}" for part in parts)
    message = "\n    ".join([f"In {where}, {words} Write:", *code])
    return Cause(mistake, message, tested=mistake != "regulariser-wrong")
