"""What the multipliers alone show about a solver: a broken constraint, or a step that is due.

Everything is told in the terms of Platt's SMO. A variable c of the dual is the multiplier α = yc,
and the dual's gradient is −E. A step on the pair i, j moves αⱼ by yⱼ(Eᵢ − Eⱼ)/η, clips it to
[L, H], and moves αᵢ so as to keep the sum.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64
from svmref.oracle.audit.assessment import Assessment
from svmref.oracle.audit.residuals import Residuals
from svmref.oracle.diagnosis.hypothesis import (
    Hypotheses,
    Hypothesis,
    Rank,
    infeasible,
    mistake,
    more_than_bias,
    steps_of,
)
from svmref.problems import (
    Problem,
    TwoClasses,
)

#: The pairs that are looked at are among so many of the variables that most want to rise, and fall.
WORST_VARIABLES = 128
#: The largest violation that a solver's stopping tolerance is taken to allow.
LOOSEST_TOLERANCE = 0.5
OUTSIDE_BOX = (
    "The solver lets a multiplier go outside its box, 0 ≤ α ≤ C·weight. In SMO, it is the limits "
    "L and H of each step that keep both multipliers inside."
)
ZERO_ETA_ADVICE = (
    "Never skip a pair for its η, or test η == 0. Use max(η, 1e-12), which steps to L or H."
)


@dataclass(frozen=True, eq=False)
class SmoPairs:
    """The pairs of each variable in `i` with each in `j`. A step adds d to cⱼ, and −d to cᵢ."""

    r: Residuals
    i: Array
    j: Array

    @property
    def E(self) -> Array:
        """Each variable's error f − y. Without a bias it is g − y, as only differences matter."""
        return (-self.r.offset if self.r.bias is None else self.r.bias) - self.r.t

    def curvatures(self) -> tuple[Array, Array]:
        """η = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ, with any diagonal D, and whether it is zero but for rounding."""
        r, n = self.r, self.r.problem.n
        a, b = r.row[self.i], r.row[self.j]
        K = FLOAT64.lift(r.product.gram.block(a % n, b % n)) * np.outer(a < n, b < n)
        own = np.append(FLOAT64.lift(r.product.gram.diagonal()), 0)[r.row] + r.diagonal
        ends = own[self.i, None] + own[self.j]
        return ends - 2 * K, ends - 2 * K <= 1e-12 * np.abs(ends)

    def limits(self) -> tuple[Array, Array]:
        """The least and the greatest d that keep both variables in their boxes."""
        r, i, j = self.r, self.i[:, None], self.j
        return -np.minimum(r.room_to_fall[j], r.room_to_rise[i]), np.minimum(
            r.room_to_rise[j], r.room_to_fall[i]
        )

    def slopes(self) -> Array:
        """Eⱼ − Eᵢ, the rate at which the dual rises as cᵢ does."""
        return self.E[self.j] - self.E[self.i, None]

    def moves(self, differences: Any = None) -> Array:
        """The right d of each pair, or the one that other values of Eᵢ − Eⱼ lead to."""
        differences = -self.slopes() if differences is None else differences
        return np.clip(differences / np.maximum(self.curvatures()[0], 1e-100), *self.limits())

    def table(self, after: Array | None = None) -> str:
        """The first pair and its right step, beside the variables `after` the program's own."""
        pair, d = np.array([self.i[0], self.j[0]]), self.moves()[0, 0]
        y, c = self.r.signs[pair], self.r.c[pair]
        eta, zero_eta = (values[0, 0] for values in self.curvatures())
        L, H = sorted(y[1] * (c[1] + end[0, 0]) for end in self.limits())
        i, j = (self.r.number(k) if self.r.of_rows[k] else "the bias" for k in pair)
        lines = [
            f"i = {i}, j = {j}   y = {_two(y)}   E = {_two(self.E[pair])}",
            f"η = {0 if zero_eta else eta:.4g}   L = {L + 0:.4g}   H = {H + 0:.4g}",
            f"before      α_i, α_j = {_two(y * c)}",
            f"right step  α_i, α_j = {_two(y * (c + np.array([-d, d])))}",
        ]
        if after is not None:
            lines.append(f"its step    α_i, α_j = {_two(y * after[pair])}")
        return "".join(f"\n  {line}" for line in lines)


def _two(values: Array) -> str:
    return ", ".join(f"{x + 0:.4g}" for x in values * (np.abs(values) > 1e-12 * abs(values).max()))


# A constraint is broken.


@mistake("starts-at-one", on=TwoClasses)
def starts_at_one(problem: TwoClasses, failed: Assessment) -> Hypotheses:
    """Steps on pairs keep whatever sum the start had, and leave some rows where they began."""
    r, y = failed.residuals, problem.signs
    if r is None or not infeasible(failed):
        return
    untouched = (r.c[: len(y)] == y).any()
    kept = abs(r.imbalance - y.sum()) < 1e-6 * len(y)
    if kept and (y.sum() or untouched) and steps_of(failed) is None:
        yield Hypothesis(
            f"The multipliers start at 1: Σαy = Σy = {y.sum():g}, as it is then, and steps on "
            "pairs keep that sum. Start at α = 0, which meets every constraint."
        )


@mistake("negative-curvature", Rank.PATTERN)
def negative_curvature(problem: Problem, failed: Assessment) -> Hypotheses:
    if (r := failed.residuals) and "box" in failed.broken:
        worst = np.argsort(np.minimum(r.room_to_rise, r.room_to_fall))[:2]
        if SmoPairs(r, worst[:1], worst[1:]).curvatures()[1].all():
            i, j = map(r.number, worst)
            message = (
                f"Rows {i} and {j} are furthest outside their box, and so alike that their η is "
                f"zero, or by rounding just below it. {ZERO_ETA_ADVICE}"
            )
            yield Hypothesis(message, tested=False)


@mistake("outside-box", Rank.SYMPTOM)
def outside_box(problem: Problem, failed: Assessment) -> Hypotheses:
    if "box" in failed.broken:
        yield Hypothesis(OUTSIDE_BOX, tested=False)


@mistake("unbalanced", Rank.SYMPTOM)
def unbalanced(problem: Problem, failed: Assessment) -> Hypotheses:
    if "balance" in failed.broken:
        message = (
            "The coefficients do not have the sum that the equality constraint asks for. In SMO, "
            "that holds if the start meets it and each step moves two of them by opposite amounts."
        )
        yield Hypothesis(message, tested=False)


# The multipliers are feasible, but a step is still due.


@mistake("zero-curvature", Rank.PATTERN)
def zero_curvature(problem: Problem, failed: Assessment) -> Hypotheses:
    if found := _violations(failed):
        pairs, violating = found
        zero_eta = violating & pairs.curvatures()[1]
        if zero_eta.any():
            yield _stopped(pairs, zero_eta, f"at a pair whose η is zero. {ZERO_ETA_ADVICE}")


@mistake("tiny-steps", Rank.PATTERN, least_cases=4)
def tiny_steps(problem: Problem, failed: Assessment) -> Hypotheses:
    """Platt skips a step below 0.001 of α, and the simplified SMO one below 0.00001."""
    if found := _violations(failed):
        pairs, violating = found
        slopes = pairs.slopes() * violating
        tiny = np.abs(pairs.moves()) <= 1e-3 * (1 + 2 * np.abs(pairs.r.c[pairs.j]))
        if (worst := tiny & (slopes >= 0.999 * slopes.max())).any():
            advice = "Do not skip a step for being small: where η is large, it moves f a long way."
            yield _stopped(pairs, worst, f"where the step that is due is tiny. {advice}")


@mistake("loose-tolerance", Rank.PATTERN, least_cases=8)
def loose_tolerance(problem: Problem, failed: Assessment) -> Hypotheses:
    if found := _violations(failed):
        pairs, violating = found
        if pairs.slopes()[violating].max() <= LOOSEST_TOLERANCE * pairs.r.u:
            advice = "If that is its tolerance, lower it until no pair is more than 0.001 apart."
            yield _stopped(pairs, violating, f"once |E_i − E_j| was small for each pair. {advice}")


@mistake("one-partner", Rank.PATTERN, least_cases=8)
def one_partner(problem: Problem, failed: Assessment) -> Hypotheses:
    """Platt's first choice of partner has the largest |Eᵢ − Eⱼ|, and often cannot move.

    Whatever its bias, a solver finds one row of each violating pair to break the KKT conditions.
    Some choose among all rows, and some among the support vectors.
    """
    if found := _violations(failed):
        pairs, violating = found
        rows, E = np.append(pairs.i, pairs.j), pairs.E
        stuck = np.zeros(len(rows), bool)
        for pool in filter(len, (np.arange(len(E)), np.flatnonzero(pairs.r.c))):
            partners = pool[np.abs(E[rows, None] - E[pool]).argmax(axis=1)]
            stuck |= np.abs(replace(pairs, i=rows, j=partners).moves().diagonal()) < 1e-5
        if (stuck[: len(pairs.i), None] | stuck[len(pairs.i) :])[violating].all():
            fault = (
                "where the violating rows cannot move with the partner of the largest |E_i − E_j|. "
                "If that is the one partner that it tries, go on to try every other."
            )
            yield _stopped(pairs, violating, fault)


@mistake("stopped-early", Rank.SYMPTOM)
def stopped_early(problem: Problem, failed: Assessment) -> Hypotheses:
    if found := _violations(failed):
        pairs, violating = found
        if pairs.r.c.any():
            fault = "or works with other numbers: the multipliers are feasible, but not optimal."
        else:
            fault = "before its first step: every multiplier is zero."
        yield _stopped(pairs, violating, fault)


def _violations(failed: Assessment) -> tuple[SmoPairs, Array] | None:
    """The pairs that may violate the KKT conditions, worst first, and which do; if any does."""
    r = failed.residuals
    if r is None or infeasible(failed) or not more_than_bias(failed):
        return None
    rise, fall = r.freedom
    # A variable with little room to move counts as violating less.
    i = np.argsort(r.limit / rise - r.t, kind="stable")[:WORST_VARIABLES]
    j = np.argsort(r.limit / fall + r.t, kind="stable")[:WORST_VARIABLES]
    pairs = SmoPairs(r, i, j)
    sizes = pairs.slopes() * np.minimum(rise[i, None], fall[j])
    if failed.problem.has_nu:  # Each sign has a sum of its own.
        sizes *= r.signs[i, None] == r.signs[j]
    return (pairs, sizes >= min(r.limit, sizes.max())) if sizes.max() > 0 else None


def _stopped(pairs: SmoPairs, among: Array, fault: str) -> Hypothesis:
    """What was seen, with the first of these pairs."""
    a, b = np.argwhere(among)[0]
    table = replace(pairs, i=pairs.i[[a]], j=pairs.j[[b]]).table()
    message = f"The solver stopped early, {fault} This pair still violates the KKT conditions:"
    return Hypothesis(message + table, tested=False)
