"""Test whether a function is a kernel, and find the smallest set of points on which it is not."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array, as_matrix, dense
from svmref.oracle.campaign.kernel_laws import Breach, Sampled, first_breach
from svmref.oracle.campaign.program import TIMEOUT, Fault
from svmref.oracle.campaign.scope import as_count, as_limit
from svmref.oracle.campaign.shapes import Dice
from svmref.oracle.campaign.simpler import (
    descend,
    narrower,
    rounded_at_once,
    rounded_in_turn,
    subsets,
    total_ugliness,
)
from svmref.oracle.campaign.source import literal
from svmref.progress import progress

SETS, MAX_POINTS, MAX_FEATURES = 300, 64, 10_000
#: Powers of two, so that sums and products of the coordinates are exact.
SCALES = [1, 1 / 2, 1 / 4, 2, 4, 1 / 16, 16, 1 / 128, 128]
ADVICE = {
    "crash": "If it takes a fixed number of features, or only positive ones, say so with "
    "features= or positive=True (--features, --positive).",
    "not-finite": "If it is meant for positive features only, pass positive=True (--positive).",
}


@dataclass(frozen=True, eq=False)
class KernelReport:
    """What `check_kernel` found. It is true only on "pass".

    Attributes:
        verdict: "pass", "fail" or "inconclusive".
        message: The finding, in words.
        sets: How many sets of points were judged.
        kind: The law that is broken: "not-psd", "asymmetric", "inconsistent", "not-finite",
            "crash", "hang" or "malformed".
        points: The smallest failing set of points that was found.
        matrix: Their Gram matrix K.
        witness: For "not-psd", a vector v with vᵀKv < 0.
    """

    verdict: str
    message: str
    sets: int
    kind: str | None = None
    points: Array | None = None
    matrix: Array | None = None
    witness: Array | None = None

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __str__(self) -> str:
        arrays = {"points": self.points, "K": self.matrix, "v": self.witness}
        shown = [
            f"    {name} = {literal(a, len(name) + 7, figures=17 if name != 'K' else 6)}"
            for name, a in arrays.items()
            if a is not None
        ]
        return "\n".join([f"{self.verdict.upper()}: {self.message}", *[""] * bool(shown), *shown])

    def to_json(self) -> dict[str, Any]:
        """The attributes, as a dict."""
        return dict(vars(self))


def check_kernel(
    kernel: Callable[[Any, Any], Any],
    X: Any = None,
    *,
    features: int | None = None,
    positive: bool = False,
    examples: int = SETS,
    seed: int = 0,
    timeout: float | None = TIMEOUT,
) -> KernelReport:
    """Search for points on which a function is not symmetric and positive semidefinite.

    A failure is a counterexample. A pass is evidence, since only finitely many sets are tried.

    Args:
        kernel: k(x, z) for two vectors, or k(X, Z) for two matrices.
        X: Rows from which to draw the points. Without them, points of many scales are made up.
        features: The number of features. By default it varies from 1 to 8.
        positive: Make up positive features only, as a histogram kernel needs.
        examples: How many sets of points to draw. A few regular grids are tried as well.
        seed: The seed of the draws.
        timeout: The seconds allowed for each matrix, or None for no limit.
    """
    if not callable(kernel) or isinstance(kernel, type):
        raise InvalidInput(f"the kernel must be a function of two arguments, not {kernel!r}")
    if X is not None and (features is not None or positive):
        raise InvalidInput("the data fixes the points, so features and positive do not apply")
    rows = None if X is None else as_matrix(X)
    features = features if rows is None else rows.shape[1]
    if features is not None and as_count(features, "features") > MAX_FEATURES:
        raise InvalidInput(f"a kernel is tested on at most {MAX_FEATURES:,} features")
    count = as_count(examples, "examples")
    dice = Dice(random.Random(as_count(seed, "seed", 0)).randint)

    def sets() -> Iterator[Array]:
        yield from (_draw(dice, index / count, rows, features, positive) for index in range(count))
        yield from _lattices(features) if rows is None else ()

    sampled = _sampled(kernel, next(sets()), as_limit(timeout))
    unproven: list[Breach] = []
    with progress("checking", "sets") as tick:
        for tried, points in enumerate(sets(), 1):
            breach = first_breach(sampled, points)
            if breach and breach.proven:
                if breach.kind != "hang":
                    points = _shrunk(sampled, points, breach.kind, rows is None, features, positive)
                    breach = first_breach(sampled, points) or breach
                message = f"{breach.message}\n{_remark(sampled, breach, sets())}".rstrip()
                found = breach.kind, points, breach.matrix, breach.witness
                return KernelReport("fail", message, tried - _overflows(unproven), *found)
            if breach:
                unproven.append(replace(breach, matrix=None))
            tick("")
    return _without_counterexample(unproven, tried, made_up=rows is None)


def _without_counterexample(unproven: list[Breach], tried: int, made_up: bool) -> KernelReport:
    """A pass, unless there was a near miss, or overflow on the user's rows or on most sets."""
    overflows = _overflows(unproven)
    judged = tried - overflows
    if overflows and (not made_up or 2 * overflows > tried):
        doubt = f"It is not finite on {overflows} of {tried} sets of points."
        return KernelReport("inconclusive", doubt, judged)
    if doubts := [breach.message for breach in unproven if breach.kind == "doubtful"]:
        return KernelReport("inconclusive", doubts[0], judged)
    message = f"It is symmetric and positive semidefinite on {judged} sets of points."
    message += f" It overflows on {overflows} more." * bool(overflows)
    return KernelReport("pass", message, judged)


def _overflows(breaches: list[Breach]) -> int:
    return sum(breach.kind == "overflow" for breach in breaches)


def _lattices(features: int | None) -> Iterator[Array]:
    """Regular grids, which alone expose some kernels that vanish beyond a distance."""
    for side, d in ((8, 2), (4, 3), (2, 6)):
        if d <= (features or d):
            grid = np.indices((side,) * d).reshape(d, -1).T
            grid = np.pad(grid, [(0, 0), (0, (features or d) - d)]) + 1
            yield from (grid * round(2 ** (k / 2), 2) for k in range(-6, 5))


def _draw(dice: Dice, share: float, rows: Any, features: int | None, positive: bool) -> Array:
    """Distinct rows of the data, or points with no zero in them. Small sets come first."""
    n = dice.roll(2, 3 + round((MAX_POINTS - 3) * share**3))
    if rows is not None:
        if not rows.shape[0]:
            raise InvalidInput("X has no rows")
        return dense(rows[sorted({dice.roll(0, rows.shape[0] - 1) for _ in range(n)})])
    d, grain = features or dice.pick([1, 2, 2, 3, 4, 8]), dice.pick([1, 2, 16])
    X = dice.grid(n, d, reach=2, grain=grain) + 0.5 / grain
    return (np.abs(X) if positive else X) * dice.pick(SCALES)


def _sampled(kernel: Callable[[Any, Any], Any], points: Array, limit: float) -> Sampled:
    """Tell a function of matrices from one of vectors, by the shape of what it returns."""
    d = points.shape[1]
    X, Z = (points[np.arange(n) % len(points)] for n in [k for k in (2, 3, 4) if k != d][:2])
    forms, faults = [Sampled(kernel, pairwise, limit) for pairwise in (False, True)], []
    for form in forms:
        try:
            form(X, Z)
        except Fault as fault:
            if fault.kind == "hang" or fault.variety == "OverflowError":
                return form
            faults.append(fault.message)
        else:
            return form
    raise InvalidInput(
        f"the kernel works neither on two matrices nor on two vectors, with {d} features.\n"
        f"  As k(X, Z): {faults[0]}\n  As k(x, z): {faults[1]}\n{ADVICE['crash']}"
    )


def _shrunk(
    kernel: Sampled, points: Array, kind: str, made_up: bool, features: int | None, positive: bool
) -> Array:
    def fewer(X: Array) -> Iterator[Array]:
        return (X[rows] for rows in subsets(len(X)))

    def fails(X: Array) -> bool:
        breach = None if positive and X.min() <= 0 else first_breach(kernel, X)
        return breach is not None and breach.kind == kind

    moves: list[Callable[[Array], Iterator[Array]]] = [fewer]
    if made_up:
        moves += [*[narrower] * (features is None), rounded_at_once, rounded_in_turn]
    return descend(points, moves, lambda X: (*X.shape, total_ugliness(X)), fails)


def _remark(kernel: Sampled, breach: Breach, sets: Iterator[Array]) -> str:
    if breach.kind != "not-psd":
        return ADVICE.get(breach.kind, "")
    on_zero_sums = (first_breach(kernel, points, zero_sum=True) for points in sets)
    if any(other and other.proven for other in on_zero_sums):
        return ""
    return "No v with Σv = 0 was found, so an SVM with a bias may still be convex under it."
