"""Solve the pairs of a one-vs-one problem together, so that they share the cost of Python.

Each pair takes one compiled call, in any thread. Their duals are the columns of one stack, padded
with variables that cannot leave zero, so one pass of the certificate's formulas judges them all.
An answer is kept only if it is plainly good. The caller solves the other pairs in the usual way.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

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
    problem: Multiclass, tol: float, budget: Budget, tick: Callable[[str], None]
) -> dict[int, Solution]:
    """The solution of each pair that this way suits, by its number. Each has the whole budget."""
    is_plain = not (problem.has_nu or problem.hard_margin or problem.bias_penalty)
    pays = tuning.stacking_pays(len(problem.classes), problem.n) and compiled.ENABLED
    if not (problem.by_votes and is_plain and problem.kernel.psd and pays):
        return {}
    sizes, solved = np.array([len(rows) for rows in problem.machine_rows]), {}
    # If the kernel overflows, it does so again for some pair, whose error can say which.
    with suppress(InvalidInput), np.errstate(all="ignore"):
        room = min(budget.entries // tuning.PAIRS_AT_ONCE // 2, tuning.LAZY_ENTRIES)
        whole, gram = min(tuning.WHOLE_HESSIAN, math.isqrt(room)), problem.gram().compile()
        suited = [k for k in sizes.argsort() if sizes[k] <= whole or formula_of(gram, sizes[k])]
        most = 1 + tuning.STACK_ENTRIES // sizes[suited].max(initial=1)
        of_all_rows = problem.against_rest(0).dual()
        for some in even_slices(len(suited), most):
            stack = _stack(problem, suited[some], of_all_rows)
            c, g, steps = _maximise_each(stack, gram, room, budget.max_steps)
            rounding = SAFETY * FLOAT64.eps * np.vecdot(gram.column_bounds[stack.row], np.abs(c))
            for k, interval, bias, proof in _plainly_good(stack.dual, c.T, g.T, rounding, tol):
                answer = c[k], int(steps[k]), interval, bias, proof
                solved[int(suited[some][k])] = _solution(problem, stack, k, *answer)
                tick("")
    return solved


class Stack(NamedTuple):
    """Some pairs, padded to one length.

    Attributes:
        dual: Their duals, one in each column.
        row: For each pair, the training row of each variable.
        sizes: How many of those are real.
        labels: Each pair's negative and positive label.
    """

    dual: Dual
    row: Array
    sizes: list[int]
    labels: Array


def _stack(problem: Multiclass, numbers: list[int], of_all_rows: Dual) -> Stack:
    """The pairs' duals come from one of all the rows: another label only mirrors a row's box."""
    members = [problem.machine_rows[k] for k in numbers]
    sizes = [len(rows) for rows in members]
    is_real = np.arange(m := max(sizes)) < np.array(sizes)[:, None]
    row = np.zeros(is_real.shape, int)
    row[is_real] = np.concatenate(members)
    labels = frozen(problem.classes[np.array(pairs_of(len(problem.classes)))[numbers]])
    p = np.where(problem.y[row] == labels[:, 1:], 1.0, -1.0)
    is_same, lo, hi = p == of_all_rows.p[row], of_all_rows.lo[row], of_all_rows.hi[row]
    lo, hi = np.where(is_real, np.where(is_same, [lo, hi], [-hi, -lo]), 0.0)
    groups, D = np.ones((1, m, 1), bool), of_all_rows.diagonal[row]
    return Stack(
        Dual(p.T, lo.T, hi.T, groups, np.zeros(1), np.arange(m), m, D.T), row, sizes, labels
    )


def _maximise_each(stack: Stack, gram: Gram, room: int, max_steps: int) -> tuple[Array, ...]:
    """Each pair's c and Kc, as rows, and its steps. Kc is NaN where the lazy loop stops short."""
    dual, row, sizes, _ = stack
    bounds, diagonals = gram.column_bounds[row] + dual.diagonal.T, gram.diagonal()[row]
    c, g, steps = np.zeros(row.shape), np.zeros(row.shape), np.zeros(len(row), int)

    def maximise(k: int) -> None:
        n = sizes[k]
        rows, diagonal, D = row[k, :n], diagonals[k, :n], dual.diagonal[:n, k]
        if formula := formula_of(gram, n):
            H = empty_hessian(gram.X[rows], formula, diagonal, D, room)
        else:
            H = whole_hessian(gram.block(rows, rows), diagonal, D)
            H.store.flat[:: n + 1] += D
        r, lo, hi, groups = (
            dual.p[:n, k].copy(),
            dual.lo[:n, k],
            dual.hi[:n, k],
            np.ones((1, n), bool),
        )
        steps[k], is_solved = maximise_lazily(
            H, r, c[k, :n], lo, hi, groups, bounds[k, :n], max_steps
        )
        g[k, :n] = product(H, c[k, :n]) if is_solved else math.nan

    threaded = gram.thread_safe and row.size > tuning.THREADED_STACK
    for_each(maximise, range(len(row)), threaded, most=tuning.PAIRS_AT_ONCE)
    return c, g, steps


def _plainly_good(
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
            figures.append(str(FLOAT64))
            yield k, (low, high), bias, Certificate(*figures)


def _solution(
    problem: Multiclass,
    stack: Stack,
    k: int,
    c: Array,
    steps: int,
    interval: tuple[float, float],
    bias: float,
    certificate: Certificate,
) -> Solution:
    support = stack.row[k][c != 0]
    return Solution(
        task="classification",
        kernel=problem.kernel,
        coef=frozen(c[: stack.sizes[k]] + 0),  # Adding zero turns −0.0 into 0.0.
        bias=bias,
        bias_interval=interval,
        certificate=certificate,
        support_vectors=problem.kernel.support_vectors(problem.X, support),
        classes=stack.labels[k],
        epsilon=None,
        centre=None,
        centred_bias=bias,
        iterations=steps,
        loss=problem.loss if problem.squared_loss else None,
    )
