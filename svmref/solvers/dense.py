"""Solve the dual on a dense Gram block, by SMO and the finish in turn.

SMO's steps are cheap and the finish's are decisive. The choice between them rests on a fixed
model of their cost in nanoseconds, not on the clock, so equal inputs take equal paths.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg.blas import dnrm2

from svmref.dual import spread
from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64, Precision
from svmref.solvers.budget import Budget
from svmref.solvers.finish import finish
from svmref.solvers.point import Point, largest
from svmref.solvers.smo import smo

#: The finish takes the free variables, and this many violators on each side.
VIOLATORS = 4


@dataclass(frozen=True, eq=False)
class Block:
    """The dual with all but some variables held still.

    Attributes:
        K: The Gram matrix of those variables.
        x: The variables.
        bounds: Their columns' `Gram.column_bounds`.
        precision: The arithmetic.
        spare: Memory for the finish's factor. The finish takes no more variables than fit.
    """

    K: Array
    x: Point
    bounds: Array
    precision: Precision
    spare: Array


def noise(c: Array, bounds: Array, biases: list[Any], precision: Precision) -> Any:
    """The typical rounding error of r. A violation this small means nothing."""
    sizes = FLOAT64.lift(c) * bounds
    return 2 * precision.eps * (dnrm2(sizes) + max(map(abs, biases)))


def solve_dense(block: Block, target: Any, budget: Budget) -> None:
    """Bring the violation down to the target or to rounding level, changing x in place.

    Each time that SMO fails to end the job, twice as many finishes follow it, so a problem that
    is too badly conditioned for SMO is solved by the finish alone.
    """
    x, in_a_row, finishes_left, leeway = block.x, 1, 0, 1
    for _ in range(100 + 20 * len(x.c)):
        if block.precision == FLOAT64 and not finishes_left:
            if _smo_while_it_pays(block, target, leeway, budget):
                return
            finishes_left = min(in_a_row, 1 + 300**2 // (1 + int(x.free.sum())) ** 2)
            in_a_row *= 2
        violation, biases = x.state()
        floor = noise(x.c, block.bounds, biases, block.precision)
        if budget.spent or violation <= max(target, leeway * floor):
            return
        if violation <= 1000 * leeway * floor:
            leeway *= 2  # The floor is only an estimate, so do not insist on it.
        before = x.c.copy()
        _finish_free_and_violators(block, VIOLATORS, floor, budget)
        if (x.c == before).all():
            # Several violators can all be pinned before any moves. A single pair cannot.
            _finish_free_and_violators(block, 1, floor, budget)
        finishes_left -= 1


def _finish_free_and_violators(block: Block, count: int, floor: Any, budget: Budget) -> None:
    """The violators are the worst on each side, in the group that has the worst of all."""
    x, chosen, pulls = block.x, block.x.free, block.x.pulls()
    group = x.groups[x.groups[:, np.maximum(*pulls).argmax()].argmax()]
    for pull in pulls:
        worst = largest(np.where(group & ~x.free, pull, -math.inf), count)
        chosen[worst[pull[worst] > floor / 4]] = True
    f = int(chosen.sum())
    steps = finish(
        block.K, x, chosen.nonzero()[0], floor, block.precision, budget.steps_left, block.spare
    )
    budget.steps += max(steps, 1)
    budget.charge(block.precision, f**3 // 6 + 3 * f * f * steps + 3 * f * len(x.c) + 2000 * steps)


def _smo_while_it_pays(block: Block, target: float, leeway: float, budget: Budget) -> bool:
    """Run SMO in bursts until it is done, which gives True, or the finish looks cheaper."""
    x, m = block.x, len(block.K)
    step_cost, burst, steps = m + 60, 300 + m, 0
    first, biases = x.state()
    # At c = 0 the estimate of the noise is zero, so the scale of r must stand in.
    violation, target = 0.0, max(target, 8 * FLOAT64.eps * first)
    while not budget.spent:
        floor = leeway * noise(x.c, block.bounds, biases, FLOAT64)
        tol = max(target, floor)
        # Equal rows can trade their rounding errors for ever. Going by stages leaves them out.
        stage, was_free, allowed = max(tol, violation / 1000), x.free, min(burst, budget.steps_left)
        # Less its bias r is small, so the many tiny updates to it are not rounded away.
        r = x.r - (b := spread(x.groups, biases))
        taken = smo(block.K, r, x.c, x.lo, x.hi, x.groups, float(stage), allowed)
        np.add(r, b, out=x.r)
        budget.steps += taken
        steps += taken
        if taken < allowed and stage == tol:
            return True
        before, (violation, biases) = violation, x.state()
        if violation <= tol:
            return True
        if 0 < before / 2 < violation <= 1000 * floor:
            leeway *= 2
        rate = math.log(max(first / violation, 1)) / (steps * step_cost)
        to_go = math.log(violation / (tol or 1e-300)) / rate if rate else math.inf
        if _finish_is_cheaper(block, was_free, spent=steps * step_cost, to_go=to_go):
            return False
        burst = min(max(250, m // 2, steps // 4), 300_000_000 // step_cost)
    return True


def _finish_is_cheaper(block: Block, was_free: Array, spent: float, to_go: float) -> bool:
    """Weigh a factor and its pins against what SMO has spent, and would at its rate so far.

    It expects as many pins as variables that met or left a bound in the last burst. While those
    would cost more than SMO has, more SMO is the cheaper way to settle them.
    """
    free = block.x.free
    f, pins = int(free.sum()), int((free != was_free).sum()) + 2
    factor_cost, pin_cost = 150_000 + 3 * f * f + f**3 / 300, pins * (25_000 + f * f / 5)
    fits = min(len(free), f + 2 * VIOLATORS) ** 2 <= len(block.spare)
    return fits and factor_cost + pin_cost < 2 * to_go and pin_cost < spent
