"""Solve the machines of a multiclass problem together, to share threads and the cost of Python.

Each small pair takes one compiled call, in any thread. Their duals are the columns of one stack,
padded with variables that cannot leave zero, so one pass of the certificate's formulas judges them
all. An answer is kept only if float64 certifies it. The caller solves the others in the usual way.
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
from svmref.errors import InvalidInput, SvmrefError
from svmref.numerics import compiled
from svmref.numerics.arrays import Array, frozen, is_sparse
from svmref.numerics.gram import Gram
from svmref.numerics.gram.base import SAFETY
from svmref.numerics.precision import FLOAT64
from svmref.numerics.threads import even_slices, for_each
from svmref.pairs import pairs_of
from svmref.problems import Multiclass
from svmref.solution import Solution
from svmref.solvers.certified import solve_by_smo
from svmref.solvers.large.lazy_loop import maximise_lazily
from svmref.solvers.large.lazy_rows import empty_hessian, formula_of, product, whole_hessian
from svmref.solvers.plain import LEAST_ENTRIES, Budget


def solve_together(
    problem: Multiclass, tol: float, budget: Budget, tick: Callable[[str], None]
) -> dict[int, Solution]:
    """The solution of each machine that these ways suit, by its number."""
    solved = solve_pairs(problem, tol, budget, tick)
    rest = [k for k in range(len(problem.machine_rows)) if k not in solved]
    is_plain = problem.kernel.linear and not (problem.has_nu or problem.hard_margin)
    if is_plain and len(rest) > 1 and tuning.side_by_side_pays(problem.X.size):
        solved |= _solve_side_by_side(problem, rest, tol, budget, tick)
    return solved


def _solve_side_by_side(
    problem: Multiclass, numbers: list[int], tol: float, budget: Budget, tick: Callable[[str], None]
) -> dict[int, Solution]:
    """Under the linear kernel a solve has no use for threads, so each machine can have one.

    One that needs more digits or many sweeps is left out, since Ctrl-C would wait for it.
    """
    solved, budgets, entries = {}, {}, max(_share(budget), LEAST_ENTRIES)
    for k in numbers:
        steps = min(budget.max_steps, tuning.SIDE_BY_SIDE_SWEEPS * len(problem.machine_rows[k]))
        budgets[k] = Budget(steps, entries, max_precise_work=0)

    def attempt(k: int) -> None:
        with suppress(SvmrefError):
            solution = solve_by_smo(problem.machine(k), tol, budgets[k])
            if not budgets[k].spent and solution.certificate.relative_gap <= 2 * tuning.LINEAR_GAP:
                solved[k] = solution
                tick("")

    def stop_all() -> None:
        for own in budgets.values():
            own.max_steps = 0

    for_each(attempt, numbers, most=tuning.MACHINES_AT_ONCE, on_failure=stop_all)
    return solved


def solve_pairs(
    problem: Multiclass, tol: float, budget: Budget, tick: Callable[[str], None]
) -> dict[int, Solution]:
    """The solution of each pair that suits the stack, by its number."""
    is_plain = not (problem.has_nu or problem.hard_margin or problem.bias_penalty)
    pays = tuning.stacking_pays(len(problem.classes), problem.n) and compiled.ENABLED
    if not (problem.by_votes and is_plain and problem.kernel.psd and pays):
        return {}
    sizes, solved = np.array([len(rows) for rows in problem.machine_rows]), {}
    # If the kernel overflows, it does so again for some pair, whose error can say which.
    with suppress(InvalidInput), np.errstate(all="ignore"):
        gram = problem.gram().compile()
        whole = min(tuning.WHOLE_PAIR, math.isqrt(tuning.lazy_entries(_share(budget))))
        if gram.kernel.linear and is_sparse(gram.X):  # Sweeps through w are quicker.
            whole = min(whole, tuning.SMALL_DUAL)
        fits = [m <= whole or formula_of(gram, m, is_pair=True) for m in sizes.tolist()]
        suited = [k for k in sizes.argsort() if fits[k]]
        blocks = ClassBlocks(gram, _share(budget) // len(problem.classes))
        most = 1 + tuning.STACK_ENTRIES // sizes[suited].max(initial=1)
        of_all_rows = problem.against_rest(0).dual()
        for some in even_slices(len(suited), most):
            stack = _stack(problem, suited[some], of_all_rows)
            c, g, steps = _maximise_each(stack, blocks, budget)
            rounding = SAFETY * FLOAT64.eps * np.vecdot(gram.column_bounds[stack.row], np.abs(c))
            for k, interval, bias, proof in _certified_columns(stack.dual, c.T, g.T, rounding, tol):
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


def _share(budget: Budget) -> int:
    """The entries of the cache for each machine that runs at once, and for the classes' blocks."""
    return budget.entries // (tuning.MACHINES_AT_ONCE + 1)


class ClassBlocks:
    """The Gram matrices of pairs.

    A class's own block recurs in each of its pairs, so it is kept if it has at most `entries`.
    """

    def __init__(self, gram: Gram, entries: int) -> None:
        self.gram, self.entries = gram, entries
        self._kept: dict[int, Array] = {}

    def of_pair(self, first: Array, second: Array) -> Array:
        """The Gram matrix of one class's rows, followed by another's."""
        across = self.gram.block(first, second)
        return np.block([[self._own(first), across], [across.T, self._own(second)]])

    def _own(self, rows: Array) -> Array:
        if (K := self._kept.get(rows[0])) is None:
            K = self.gram.block(rows, rows)
            if K.size <= self.entries:
                self._kept[rows[0]] = K
        return K


def _maximise_each(stack: Stack, blocks: ClassBlocks, budget: Budget) -> tuple[Array, ...]:
    """Each pair's c and Kc, as rows, and its steps. Kc is NaN where the lazy loop stops short."""
    (dual, row, sizes, _), gram, room = stack, blocks.gram, tuning.lazy_entries(_share(budget))
    columns = dual.p.T, dual.lo.T, dual.hi.T, dual.diagonal.T
    variables = np.stack([*columns, gram.diagonal()[row], gram.column_bounds[row]], axis=1)
    c, g, steps = np.zeros(row.shape), np.zeros(row.shape), np.zeros(len(row), int)

    def maximise(k: int) -> None:
        order = dual.p[: sizes[k], k].argsort(kind="stable")  # The negative class comes first.
        rows, (r, lo, hi, D, diagonal, bounds) = row[k, order], variables[k].take(order, axis=1)
        if formula := formula_of(gram, len(rows), is_pair=True):
            H = empty_hessian(gram.X[rows], formula, diagonal, D, room)
        else:
            H = whole_hessian(blocks.of_pair(rows[r < 0], rows[r > 0]), diagonal, D)
            H.store.flat[:: len(rows) + 1] += D
        own, group = np.zeros(len(rows)), np.ones((1, len(rows)), bool)
        steps[k], is_solved = maximise_lazily(
            H, r, own, lo, hi, group, bounds + D, budget.max_steps
        )
        c[k, order], g[k, order] = own, product(H, own) if is_solved else math.nan

    threaded = gram.thread_safe and row.size > tuning.THREADED_STACK
    for_each(maximise, range(len(row)), threaded, most=tuning.MACHINES_AT_ONCE)
    return c, g, steps


def _certified_columns(
    dual: Dual, c: Array, g: Array, rounding: Array, tol: float
) -> Iterator[tuple[int, tuple[float, float], float, Certificate]]:
    """The column, bias interval, bias and certificate of each answer that float64 certifies.

    It must be feasible, with no coefficient only a rounding error off a bound, and well within tol.
    """
    least, greatest = bias_limits(dual.gradient(c, g), c, dual.lo, dual.hi, np.True_)
    b, size = (least + greatest) / 2, np.abs(c)
    violation, rounding = np.maximum(least - b, 0), rounding + 2 * FLOAT64.eps * np.abs(b)
    gap, value = slackness(dual, c, dual.residuals(g, [b])).sum(axis=0), dual_value(dual, c, g, [b])
    noise = ULPS * FLOAT64.eps * size.sum(axis=0)
    is_clean = (dual.snapped(c, ULPS * FLOAT64.eps * size.max(axis=0)) == c).all(axis=0)
    is_good = is_clean & (np.abs(c.sum(axis=0)) <= noise) & (violation + rounding <= tol / 100)
    is_good &= gap <= min(tol, tuning.CLOSED_GAP) * value
    low, high = np.minimum(least, b), np.maximum(greatest, b)
    columns = (np.array([low, high, b, value, gap, violation, rounding]).T + 0.0).tolist()
    for k in is_good.nonzero()[0].tolist():
        low, high, b, value, gap, violation, rounding = columns[k]
        certificate = Certificate(
            primal=value + gap,
            dual=value,
            gap=gap,
            relative_gap=gap / (value + gap) if gap else 0.0,
            kkt_violation=violation,
            infeasibility=0.0,
            rounding=rounding,
            precision=str(FLOAT64),
        )
        yield k, (low, high), b, certificate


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
