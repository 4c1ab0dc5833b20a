"""What makes large problems fast. It wraps the plain solver, and has the same certificate.

A linear problem goes through w. Any other has its repeated rows merged. The lazy loop then takes
a problem of up to a few thousand variables, and working sets take the rest, and what it leaves.
"""

from __future__ import annotations

import math

import numpy as np

from svmref import tuning
from svmref.certificate import kkt_violation, relative_gap
from svmref.dual import Dual, bias_interval, group_limits, middle
from svmref.numerics.arrays import Array
from svmref.numerics.gram import Gram
from svmref.numerics.precision import FLOAT64
from svmref.solvers.large import linear
from svmref.solvers.large.lazy_loop import maximise_lazily
from svmref.solvers.large.lazy_rows import gram_product, hessian_for
from svmref.solvers.large.repeats import first_copies, solve_merged
from svmref.solvers.large.working_sets import Decomposition
from svmref.solvers.plain import (
    Budget,
    StoppingRule,
    cleaned,
    error_bounds,
    feasible_start,
    has_diverged,
)
from svmref.solvers.smo import Point


def solve_large(
    dual: Dual, gram: Gram, c: Array, budget: Budget, weights: Array, enough: float = 0.0
) -> tuple[Array, Array]:
    """The optimum from a feasible c, and its g = Kc. It holds no more than the budget allows.

    The linear methods stop when the gap is closed and the violation is `enough`, which is in
    units of ‖w‖² / Σ|c| if p = 0. Working sets go on to rounding level.
    """
    if enough and gram.kernel.linear and gram.precision == FLOAT64 and linear.suits(dual, gram.X):
        c, g, violation, is_solved = _solve_through_w(dual, gram, c, budget, enough)
        if is_solved:
            return c, g
        if violation <= 1e-3:  # It is too near the optimum to start afresh with merged rows.
            return _solve_by_passes(dual, gram, c, budget)
    if (first := first_copies(dual, gram)) is None:
        return _solve_by_passes(dual, gram, c, budget)

    def solve_afresh(merged: Dual, smaller: Gram) -> tuple[Array, Array]:
        return _solve_by_passes(merged, smaller, feasible_start(merged), budget)

    return solve_merged(dual, gram, first, weights, solve_afresh)


def _solve_through_w(
    dual: Dual, gram: Gram, c: Array, budget: Budget, enough: float
) -> tuple[Array, Array, float, bool]:
    """Where the linear methods get to: c, Kc, the KKT violation, and whether that is good enough.

    Their own estimate of the gap can be a little low. A stricter second run mends that.
    """
    for strictness in (1, 30):
        aims = enough / strictness, tuning.LINEAR_GAP / strictness
        reached = linear.maximise_linear(dual, gram.X, c, *aims, budget)
        c = c if has_diverged(dual, reached) else reached
        g = gram.matvec(dual.coef(c))
        biases = [middle(*limits) for limits in group_limits(dual, c, g)]
        biases = [bias_interval(dual, c, g)[0]] if dual.has_origin else biases
        violation = kkt_violation(dual, c, dual.residuals(g, biases))
        violation /= 1 if dual.p.any() else dual.coef(c) @ g / np.abs(c).sum()
        is_closed = relative_gap(dual, c, g, biases) <= 2 * tuning.LINEAR_GAP
        if (is_solved := violation <= 2 * enough and is_closed) or not violation <= 100 * enough:
            break
    return c, g, violation, is_solved


def _solve_by_passes(dual: Dual, gram: Gram, c: Array, budget: Budget) -> tuple[Array, Array]:
    """The lazy loop and then working sets, each checked against a gradient that is made afresh.

    A pass lets its own gradient drift, and leaves out the variables that it has shrunk. While the
    fresh one shows a violation that rounding does not explain, another pass shrinks fewer.
    """
    x = Point(dual.p.copy(), c.copy(), dual.lo, dual.hi, dual.groups)
    g = _lazy_pass(dual, gram, x, budget)
    if g is not None and _is_down_to_rounding(dual, gram, x) and _is_closed(dual, x, g):
        return x.c, g
    coef, previous = dual.coef(c), math.inf
    for count, factor in enumerate(tuning.PASS_FACTORS):
        decomposition = Decomposition(dual, gram, x, budget, count, has_gradient=g is not None)
        decomposition.run()
        before, coef = coef, dual.coef(cleaned(dual, x, decomposition.rule)).copy()
        # By linearity, the second pass can correct the first one's g with the columns it touched.
        is_correction = count == 1 and 8 * np.abs(coef - before).sum() < np.abs(coef).sum()
        matvec = decomposition.gram.matvec  # It may have stored the matrix.
        g = g + matvec(coef - before) if is_correction else matvec(coef)
        del decomposition, matvec  # The next pass needs their memory.
        budget.charge(gram.precision, gram.work(np.count_nonzero(coef)))
        x.r[:] = dual.gradient(x.c, g)
        done = _is_down_to_rounding(dual, gram, x) and (count > 0 or _is_closed(dual, x, g))
        violation = x.violation()[0]
        if done or not violation < previous / 2 or budget.spent:
            break
        is_near = _is_down_to_rounding(dual, gram, x, tuning.NEAR_ROUNDING)
        previous = violation if factor == math.inf or is_near else math.inf
    assert g is not None
    return x.c, g


def _lazy_pass(dual: Dual, gram: Gram, x: Point, budget: Budget) -> Array | None:
    """Move x as far as the lazy loop gets, and give its Kc; or None, if that loop does not suit."""
    if (H := hessian_for(dual, gram, x.c, tuning.lazy_entries(budget.entries))) is None:
        return None
    rule, start = StoppingRule(error_bounds(dual, gram), FLOAT64), x.c.copy()
    x.r[:] = dual.gradient(x.c, gram_product(H, dual, x.c))
    state = x.r, x.c, x.lo, x.hi, x.groups
    budget.steps += maximise_lazily(H, *state, rule.bounds, budget.steps_left)[0]
    x.c[:] = start if has_diverged(dual, x.c) else cleaned(dual, x, rule)
    g = gram_product(H, dual, x.c)
    x.r[:] = dual.gradient(x.c, g)
    return g


def _is_down_to_rounding(dual: Dual, gram: Gram, x: Point, factor: float = 1) -> bool:
    rule = StoppingRule(error_bounds(dual, gram), gram.precision)
    rule.is_met(x)
    return rule.violation <= factor * (gram.rounding(dual.coef(x.c), math.inf) + 4 * rule.level)


def _is_closed(dual: Dual, x: Point, g: Array) -> bool:
    return relative_gap(dual, x.c, g, x.violation()[1]) <= tuning.CLOSED_GAP
