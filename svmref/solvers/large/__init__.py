"""What makes large problems fast. It wraps the plain solver, and changes no answer."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from svmref import tuning
from svmref.certificate import kkt_violation, relative_gap
from svmref.dual import ULPS, Dual, bias_interval, group_limits, middle
from svmref.numerics import compiled
from svmref.numerics.arrays import Array, is_sparse, row_kinds
from svmref.numerics.gram import Gram, gram_operator
from svmref.numerics.precision import FLOAT64
from svmref.solvers.large import linear
from svmref.solvers.large.lazy_loop import maximise_lazily
from svmref.solvers.large.lazy_rows import (
    LazyHessian,
    empty_hessian,
    formula_of,
    make_rows,
    product,
    whole_hessian,
)
from svmref.solvers.large.working_sets import Decomposition
from svmref.solvers.plain import (
    Budget,
    StoppingRule,
    cleaned,
    error_bounds,
    feasible_start,
    has_diverged,
    hessian,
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
    first = _first_copies(dual, gram)
    if first is None:
        return _solve_by_passes(dual, gram, c, budget)
    return _solve_merged(dual, gram, first, weights, budget)


def _solve_through_w(
    dual: Dual, gram: Gram, c: Array, budget: Budget, enough: float
) -> tuple[Array, Array, float, bool]:
    """Where the linear methods get to: c, Kc, the KKT violation, and whether that is good enough.

    Their own estimate of the gap can be a little low. A stricter second run mends that.
    """
    for strictness in (1, 30):
        aims = enough / strictness, tuning.LINEAR_GAP / strictness
        reached, steps = linear.maximise_linear(dual, gram.X, c, *aims, budget.steps_left)
        budget.steps += steps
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
    """Decomposition, checked each time against a gradient that is made afresh from the data.

    A pass lets its own gradient drift, and leaves out the variables that it has shrunk. While the
    fresh one shows a violation that rounding does not explain, another pass shrinks fewer.
    """
    x, g = Point(dual.p.copy(), c.copy(), dual.lo, dual.hi, dual.groups), None
    if (H := _lazy_hessian(dual, gram, c, budget)) is not None:
        g, is_solved = _solve_lazily(dual, gram, H, x, budget)
        if is_solved:
            return x.c, g
    coef, previous = dual.coef(c), math.inf
    for count, factor in enumerate(tuning.PASS_FACTORS):
        decomposition = Decomposition(dual, gram, x, budget, factor, has_gradient=g is not None)
        decomposition.run()
        source = decomposition.gram  # It may have stored the matrix.
        before, coef = coef, dual.coef(cleaned(dual, x, decomposition.rule)).copy()
        # By linearity, the second pass can correct the first one's g with the columns it touched.
        is_correction = (
            g is not None and count == 1 and 8 * np.abs(coef - before).sum() < np.abs(coef).sum()
        )
        g = g + source.matvec(coef - before) if is_correction else source.matvec(coef)
        budget.charge(gram.precision, gram.work(np.count_nonzero(coef)))
        x.r[:] = dual.gradient(x.c, g)
        violation, biases = x.violation()
        rounding = gram.rounding(coef, math.inf) + 4 * decomposition.rule.level
        done = violation <= rounding and (
            count > 0 or relative_gap(dual, x.c, g, biases) <= tuning.CLOSED_GAP
        )
        if done or not violation < previous / 2 or budget.spent:
            break
        previous = violation if factor == math.inf or violation < 1000 * rounding else math.inf
    return x.c, g


def _lazy_hessian(dual: Dual, gram: Gram, c: Array, budget: Budget) -> LazyHessian | None:
    """The Hessian with the rows that c needs, if the problem is small enough for the lazy loop."""
    m, room = len(c), min(budget.entries // 2, tuning.LAZY_ENTRIES)
    if gram.precision != FLOAT64 or not compiled.ENABLED:
        return None
    formula = formula_of(gram, m)
    # A row with no bound at zero will be a support vector.
    needed = np.count_nonzero((c != 0) | ((dual.lo < 0) & (dual.hi > 0)))
    if formula and min(2 * needed + 16, m) * m <= room:
        H = empty_hessian(gram.X, formula, dual.at_variables(gram.diagonal()), dual.diagonal, room)
        make_rows(H, c.nonzero()[0])
        return H
    if m <= tuning.WHOLE_HESSIAN and m * m <= room:
        K = gram.matrix()
        return whole_hessian(hessian(dual, K), dual.at_variables(K.diagonal()), dual.diagonal)
    return None


def _solve_lazily(
    dual: Dual, gram: Gram, H: LazyHessian, x: Point, budget: Budget
) -> tuple[Array, bool]:
    """Move x as far as the lazy loop gets. Give its Kc, and whether that is the optimum."""
    rule, start = StoppingRule(error_bounds(dual, gram), FLOAT64), x.c.copy()
    x.r[:] = dual.gradient(x.c, product(H, x.c)[: dual.rows])
    steps, is_solved = maximise_lazily(
        H, x.r, x.c, x.lo, x.hi, x.groups, rule.bounds, budget.steps_left
    )
    budget.steps += steps
    x.c[:] = start if has_diverged(dual, x.c) else cleaned(dual, x, rule)
    g = product(H, x.c)[: dual.rows]
    x.r[:] = dual.gradient(x.c, g)
    rule.is_met(x)
    is_level = rule.violation <= gram.rounding(dual.coef(x.c), math.inf) + 4 * rule.level
    return g, is_solved and is_level and relative_gap(
        dual, x.c, g, rule.biases
    ) <= tuning.CLOSED_GAP


def _solve_merged(
    dual: Dual, gram: Gram, first: Array, weights: Array, budget: Budget
) -> tuple[Array, Array]:
    """Solve for each repeated row once, and let its copies share the coefficient by weight.

    That is the same problem, since a weight means repetition. It has fewer kernel values, and
    none of the flat directions between copies that the polish would follow one by one.
    """
    rows, kind = np.unique(first, return_inverse=True)
    share = weights / np.where(weights > 0, _sums(kind, weights)[kind], 1)
    share, row = np.append(share, 1)[dual.row], np.append(kind, len(rows))[dual.row]
    # In regression each row has a second variable, and those follow all the first ones.
    merged_into = row % len(rows) + len(rows) * (np.arange(len(row)) // dual.rows)
    kept = np.unique(merged_into, return_index=True)[1]
    merged = replace(
        dual,
        p=dual.p[kept],
        lo=_sums(merged_into, dual.lo),
        hi=_sums(merged_into, dual.hi),
        groups=dual.groups.take(kept, axis=1),
        row=row[kept],
        rows=len(rows),
        diagonal=_sums(merged_into, dual.diagonal * share**2),
    )
    smaller = gram_operator(gram.kernel, gram.X[rows]).compile()
    c, g = _solve_by_passes(merged, smaller, feasible_start(merged), budget)
    shared = c[merged_into] * share
    shared = np.where((c == merged.hi)[merged_into], dual.hi, shared)
    shared = np.where((c == merged.lo)[merged_into], dual.lo, shared)
    return dual.settled(shared, slack=ULPS / 4 * gram.precision.eps * np.abs(c).sum()), g[kind]


def _sums(kind: Array, values: Array) -> Array:
    """The sum for each kind. `np.bincount` adds one by one, and so loses digits on many copies."""
    order = np.argsort(kind, kind="stable")
    return np.add.reduceat(values[order], np.flatnonzero(np.diff(kind[order], prepend=-1)))


def _first_copies(dual: Dual, gram: Gram) -> Array | None:
    """For each row, the first with its features and target; None if under 1% are repeats.

    One random projection finds the suspects, so that only they are compared in full.
    """
    X, n = gram.X, dual.rows
    if n < tuning.MIN_ROWS_TO_MERGE or gram.precision != FLOAT64 or not gram.kernel.has_formula:
        return None
    direction = np.random.default_rng(0).normal(size=X.shape[1])
    projection = X @ direction if is_sparse(X) else np.vecdot(X, direction)
    ordered = np.sort(projection)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeated) < n / 100:
        return None
    suspects = np.isin(projection, repeated).nonzero()[0]
    p = dual.p[dual.row < n].reshape(-1, n)
    targets = np.column_stack([p.T, dual.groups[0, :n]])[suspects]
    both = row_kinds(np.column_stack([row_kinds(X[suspects]), targets]))
    first = np.arange(n)
    first[suspects] = suspects[np.unique(both, return_index=True)[1]][both]
    return first
