"""Solve the pairs of a one-vs-one problem together, so that they share the cost of Python.

Each pair takes one compiled call, in any thread. Their duals are the columns of one stack, padded
with variables that cannot leave zero, so one pass of the certificate's formulas judges them all.
An answer is kept only if it is plainly good. The caller solves the other pairs in the usual way.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from svmref import tuning
from svmref.certificate import Certificate, dual_value, slackness
from svmref.dual import ULPS, Dual, bias_limits
from svmref.errors import InvalidInput
from svmref.numerics import compiled
from svmref.numerics.arrays import Array, frozen
from svmref.numerics.gram import Gram
from svmref.numerics.gram.base import SAFETY
from svmref.numerics.precision import FLOAT64
from svmref.numerics.threads import even_slices, for_each
from svmref.pairs import pairs_of
from svmref.problems import Multiclass
from svmref.solution import Solution
from svmref.solvers.large.lazy_loop import maximise_lazily
from svmref.solvers.large.lazy_rows import empty_hessian, formula_of, product, whole_hessian
from svmref.solvers.plain import Budget


def solve_pairs(
    problem: Multiclass,
    tol: float,
    max_steps: int | None,
    cache_size: float,
    tick: Callable[[str], None],
) -> dict[int, Solution]:
    """The solution of each pair that this way suits, by its number. It ticks for each."""
    plain = problem.by_votes and not (problem.has_nu or problem.hard_margin or problem.bias_penalty)
    pays = tuning.stacking_pays(len(problem.classes), problem.n) and compiled.ENABLED
    if not (plain and pays and problem.kernel.psd):
        return {}
    budget, solved = Budget.of(problem.n, max_steps, cache_size), {}
    sizes = np.array([len(rows) for rows in problem.machine_rows])
    whole = min(tuning.WHOLE_HESSIAN, math.isqrt(budget.entries // 4))
    # If the kernel overflows, it does so again for some pair, whose error can say which.
    with suppress(InvalidInput), np.errstate(all="ignore"):
        gram, of_rows = problem.gram().compile(), problem.against_rest(0).dual()
        suited = [k for k in sizes.argsort() if sizes[k] <= whole or formula_of(gram, sizes[k])]
        for some in even_slices(
            len(suited), 1 + tuning.STACK_ENTRIES // sizes[suited].max(initial=1)
        ):
            for k, solution in _solve_stack(problem, suited[some], of_rows, gram, tol, budget):
                solved[k] = solution
                tick("")
    return solved


def _solve_stack(
    problem: Multiclass, numbers: list[int], of_rows: Dual, gram: Gram, tol: float, budget: Budget
) -> Iterator[tuple[int, Solution]]:
    members = [problem.machine_rows[k] for k in numbers]
    is_real = np.arange(len(members[-1])) < np.array([len(rows) for rows in members])[:, None]
    row = np.zeros(is_real.shape, int)
    row[is_real] = np.concatenate(members)
    labels = frozen(problem.classes[np.array(pairs_of(len(problem.classes)))[numbers]])
    dual = _stack(of_rows, row, problem.y[row] == labels[:, 1:], is_real)
    bounds, diagonal = gram.column_bounds[row] + dual.diagonal.T, gram.diagonal()[row]
    c, g, steps = np.zeros(row.shape), np.zeros(row.shape), np.full(len(row), -1)

    room = min(budget.entries // 4, tuning.LAZY_ENTRIES)

    def solve_one(k: int) -> None:
        rows, real = members[k], slice(len(members[k]))
        D, K_diagonal = dual.diagonal[real, k], diagonal[k, real]
        if formula := formula_of(gram, len(rows)):
            H = empty_hessian(gram.X[rows], formula, K_diagonal, D, room)
        else:
            H = whole_hessian(gram.block(rows, rows), K_diagonal, D)
            H.store.flat[:: len(rows) + 1] += D
        box = dual.lo[real, k], dual.hi[real, k], np.ones((1, len(rows)), bool)
        state = dual.p[real, k].copy(), c[k, real], *box
        taken, is_solved = maximise_lazily(H, *state, bounds[k, real], budget.max_steps)
        if is_solved:
            g[k, real], steps[k] = product(H, c[k, real]), taken

    for_each(solve_one, range(len(row)), gram.thread_safe and row.size > tuning.THREADED_STACK)
    rounding = SAFETY * FLOAT64.eps * np.vecdot(gram.column_bounds[row], np.abs(c))
    for k, interval, bias, certificate in _certified(dual, c.T, g.T, rounding, tol):
        if steps[k] >= 0:
            coef, rows = frozen(c[k, : len(members[k])] + 0), members[k]
            yield (
                numbers[k],
                Solution(
                    task="classification",
                    kernel=problem.kernel,
                    coef=coef,
                    bias=bias,
                    bias_interval=interval,
                    certificate=certificate,
                    support_vectors=problem.kernel.support_vectors(problem.X, rows[coef != 0]),
                    classes=labels[k],
                    epsilon=None,
                    centre=None,
                    centred_bias=bias,
                    iterations=int(steps[k]),
                    loss=problem.loss if problem.squared_loss else None,
                ),
            )


def _stack(of_rows: Dual, row: Array, is_positive: Array, is_real: Array) -> Dual:
    """The pairs' duals as columns, from a dual of all the rows. Another label mirrors a box."""
    is_same, lo, hi = is_positive == (of_rows.p[row] > 0), of_rows.lo[row], of_rows.hi[row]
    lo, hi = (np.where(is_real, np.where(is_same, a, -b), 0) + 0.0 for a, b in ((lo, hi), (hi, lo)))
    p, m = np.where(is_positive, 1.0, -1.0), row.shape[1]
    groups = np.ones((1, m, 1), bool)
    return Dual(p.T, lo.T, hi.T, groups, np.zeros(1), np.arange(m), m, of_rows.diagonal[row].T)


def _certified(
    dual: Dual, c: Array, g: Array, rounding: Array, tol: float
) -> Iterator[tuple[int, tuple[float, float], float, Certificate]]:
    """The column, bias interval, bias and certificate of each answer that is plainly good.

    That is feasible, with no coefficient a mere rounding error off a bound, and well within tol.
    """
    least, greatest = bias_limits(dual.gradient(c, g), c, dual.lo, dual.hi, np.True_)
    b, size = (least + greatest) / 2, np.abs(c)
    violation, rounding = np.maximum(least - b, 0), rounding + 2 * FLOAT64.eps * np.abs(b)
    gap, value = slackness(dual, c, dual.residuals(g, [b])).sum(axis=0), dual_value(dual, c, g, [b])
    noise = ULPS * FLOAT64.eps * size.sum(axis=0)
    is_clean = (dual.snapped(c, ULPS * FLOAT64.eps * size.max(axis=0)) == c).all(axis=0)
    is_good = is_clean & (np.abs(c.sum(axis=0)) <= noise) & (violation + rounding <= tol / 100)
    is_good &= gap <= min(tol, tuning.CLOSED_GAP) * value
    ends = np.minimum(least, b), np.maximum(greatest, b), b
    proof = value + gap, value, gap, gap / (value + gap), violation, 0 * gap, rounding
    for k, (low, high, bias, *figures) in enumerate((np.array(ends + proof).T + 0.0).tolist()):
        if is_good[k]:
            yield k, (low, high), bias, Certificate(*figures, precision=str(FLOAT64))
