"""Answers that are optimal for other data: scaled, cut short, or with other weights or labels."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import Precomputed
from svmref.numerics.arrays import Array, dense, is_sparse
from svmref.numerics.precision import FLOAT64
from svmref.oracle.audit.assessment import Assessment, assess
from svmref.oracle.diagnosis.fitting import best_values, class_costs
from svmref.oracle.diagnosis.hypothesis import (
    SOLVED_ROWS,
    Hypotheses,
    Hypothesis,
    Rank,
    can_restate,
    for_problem,
    infeasible,
    map_values,
    mistake,
)
from svmref.oracle.diagnosis.kernel import passes_screening, sampled_misfit
from svmref.problems import (
    Classification,
    Problem,
    RealTargets,
    TwoClasses,
)

#: The most entries of a sparse X that are made dense in order to scale them.
DENSE_ENTRIES = 20_000_000
#: The sizes of the blocks in which programs take features or rows.
BLOCKS = (4, 8, 16, 32, 64, 128, 256)
UNSCALE = "That is another problem, so turn the scaling off, or scale the data yourself."


@mistake("standardised", on=Problem)
def standardised(problem: Problem, failed: Assessment) -> Hypotheses:
    if (X := _features(failed)) is not None:
        for centre, how in ((X.mean(axis=0), "centred and scaled"), (0 * X[0], "scaled")):
            message = (
                f"The features are standardised unasked: the answer is optimal once each is {how} "
                f"to variance 1. {UNSCALE}"
            )
            for ddof in range(min(len(X), 2)):
                for changed in _scaled(failed, centre, X.std(axis=0, ddof=ddof)):
                    yield Hypothesis(message, changed, form=how)


@mistake("min-max", on=Problem)
def min_max(problem: Problem, failed: Assessment) -> Hypotheses:
    if (X := _features(failed)) is not None:
        least, extent = X.min(axis=0), np.ptp(X, axis=0)
        ranges = {"[0, 1]": (least, extent), "[−1, 1]": (least + extent / 2, extent / 2)}
        for ends, (centre, scale) in ranges.items():
            message = (
                "The features are min-max scaled unasked: the answer is optimal once each is "
                f"scaled to {ends}. {UNSCALE}"
            )
            yield from (Hypothesis(message, a, form=ends) for a in _scaled(failed, centre, scale))


@mistake("unit-rows", on=Problem)
def unit_rows(problem: Problem, failed: Assessment) -> Hypotheses:
    def normalised(Z: Array) -> Array:
        lengths = np.linalg.norm(Z, axis=1, keepdims=True)
        return Z / np.where(lengths > 0, lengths, 1)

    message = f"The answer is optimal once each row is scaled to unit length. {UNSCALE}"
    if _features(failed) is not None:
        yield from (Hypothesis(message, changed) for changed in _mapped(failed, normalised))


@mistake("kernel-scale", Rank.FITTED)
def kernel_scale(problem: Problem, failed: Assessment) -> Hypotheses:
    """Under any other kernel this is another γ, and without coefficients it is another C."""
    if failed.residuals is None or not problem.kernel.linear or infeasible(failed):
        return
    if (X := _features(failed)) is not None:
        misfit = sampled_misfit(failed.residuals)
        for scale in best_values(lambda s: misfit(problem.kernel, X / s), 1, points=29):
            message = (
                f"The answer is optimal once X is divided by {scale:.4g}, as by MATLAB's "
                f"KernelScale. {UNSCALE}"
            )
            scaled = _scaled(failed, 0 * X[0], np.full(X.shape[1], scale))
            yield from (Hypothesis(message, changed, scale) for changed in scaled)


@mistake("standardised-targets", on=RealTargets)
def standardised_targets(problem: RealTargets, failed: Assessment) -> Hypotheses:
    """R's e1071 and kernlab scale y along with X, and their predictions undo that."""
    if not np.ptp(y := problem.y):
        return
    for ddof in (1, 0):
        mean, s = y.mean(), y.std(ddof=ddof)
        starts = [("The targets", failed)] if can_restate(failed) else []
        if (X := _features(failed)) is not None:
            scaled = _scaled(failed, X.mean(axis=0), X.std(axis=0, ddof=ddof))
            starts += [("The features and the targets", changed) for changed in scaled]
        for what, start in starts:
            message = (
                f"{what} are standardised unasked, as R's libraries do: the answer is optimal "
                f"for (y − {mean:.4g})/{s:.4g}, so C and ε are in those units. {UNSCALE}"
            )
            # The model may be in the units of y, or else in the standardised ones.
            in_y = {name: s * value for name, value in problem.scalars.items() if name != "nu"}
            yield Hypothesis(message, start.with_problem(**in_y), form=what)
            if start.answer.has_coef_or_w:
                outputs = map_values(start, partial(_rescaled, centre=mean, scale=s))
                changed = start.with_problem(y=(y - mean) / s).with_answer(outputs=outputs)
                yield Hypothesis(message, changed, form=what)


@mistake("features-dropped", on=Problem)
def features_dropped(problem: Problem, failed: Assessment) -> Hypotheses:
    if (X := _features(failed)) is not None:
        d = X.shape[1]
        counts = {d - 1, *BLOCKS, *(d // size * size for size in BLOCKS)}
        kept = {f"the first {k}": np.arange(d) < k for k in sorted(counts) if 0 < k < d}
        for words, mask in (kept | {"all but the first": np.arange(d) > 0}).items():
            message = (
                f"Features are left out: the answer is optimal for {words} of the {d} features. "
                "The kernel must sum over them all."
            )
            mapped = _mapped(failed, mask.__mul__) if mask.any() else ()
            yield from (Hypothesis(message, changed) for changed in mapped)


@mistake("rows-dropped")
def rows_dropped(problem: Problem, failed: Assessment) -> Hypotheses:
    """A loop over whole blocks leaves the last rows out of the solver, or out of its matrix."""
    n = problem.n
    for kept in sorted({n - 1, *(n // size * size for size in BLOCKS)} - {0, n}):
        counted = np.arange(n) < kept
        message = (
            f"Rows are left out: the answer is optimal if {{}} after the first {kept} of the "
            f"machine's {n}. "
            "The loop over the rows must reach the last one."
        )
        weights = problem.weights * counted
        yield from for_problem(failed, message.format("no row counts"), sample_weight=weights)
        if failed.residuals is not None and n <= SOLVED_ROWS and failed.broken:
            K = problem.gram().matrix() * np.outer(counted, counted)
            other = replace(problem, X=K, kernel=Precomputed())
            changed = failed.judge_another(other, replace(failed.answer, w=None, outputs=()))
            yield Hypothesis(message.format("the kernel is zero at the rows"), changed)


@mistake("weights-ignored", on=Problem)
def weights_ignored(problem: Problem, failed: Assessment) -> Hypotheses:
    if (problem.weights != 1).any():
        message = (
            "The weights are ignored: the answer is optimal if every row has weight 1. "
            "A row's weight multiplies its C."
        )
        yield from for_problem(failed, message, sample_weight=None)


@mistake("weights-swapped", on=TwoClasses)
def weights_swapped(problem: TwoClasses, failed: Assessment) -> Hypotheses:
    if (problem.weights != 1).any():
        v, positive = problem.weights, problem.signs > 0
        ratio = v[~positive].mean() / v[positive].mean()
        message = "The weights are swapped: the answer is optimal if each class has the other's."
        yield from for_problem(failed, message, sample_weight=v * ratio**problem.signs)


@mistake("class-weights", Rank.COMBINED, on=Classification)
def class_weights(problem: Classification, failed: Assessment) -> Hypotheses:
    """Weights that nobody asked for lift one class's multipliers past their bound."""
    if failed.residuals is None or "box" not in failed.broken:
        return
    low, high = class_costs(problem, failed.residuals.coef)
    if min(low, high) > 0 and not math.isclose(low, high, rel_tol=0.01):
        negative, positive = problem.labels
        message = (
            "The classes are weighted: the answer is optimal if each has its own C, "
            f"{low:.4g} for class {negative!r:.40} and {high:.4g} for class {positive!r:.40}. "
            "Turn the class weights off."
        )
        weights = problem.weights * np.where(problem.signs > 0, high, low)
        yield from for_problem(failed, message, C=1, sample_weight=weights)


@mistake("labels-flipped", on=TwoClasses)
def labels_flipped(problem: TwoClasses, failed: Assessment) -> Hypotheses:
    negative, positive = problem.labels
    message = (
        f"The labels are flipped: the answer is optimal if {negative!r:.40} is the positive "
        f"class. Here f is positive for the greater label, {positive!r:.40}."
    )
    yield from for_problem(failed, message, y=-problem.signs)


def _features(failed: Assessment) -> Array | None:
    """X as a dense matrix, or None where it cannot be changed."""
    X = failed.problem.X
    too_large = is_sparse(X) and math.prod(X.shape) > DENSE_ENTRIES
    worthwhile = can_restate(failed) or "support" in failed.broken
    changeable = failed.problem.kernel.takes_features and not too_large
    return dense(X) if worthwhile and changeable else None


def _scaled(failed: Assessment, centre: Array, scale: Array) -> Iterator[Assessment]:
    """The answer on (X − centre)/scale. Its w may be in either set of coordinates."""
    answer, scale = failed.answer, np.where(scale > 0, scale, 1)
    to = partial(_rescaled, centre=centre, scale=scale)
    yield from _mapped(failed, to)
    if answer.w is not None:
        w = FLOAT64.lift(answer.w)
        bias = None if answer.bias is None else answer.bias + w @ centre
        yield from _mapped(failed, to, w=w * scale, bias=bias)


def _rescaled(values: Array, centre: Any, scale: Any) -> Array:
    return (values - centre) / scale


def _mapped(
    failed: Assessment, to: Callable[[Array], Array], **numbers: Any
) -> Iterator[Assessment]:
    """The answer on other rows. Support vectors that matched no row may match those."""
    X = to(dense(failed.problem.X))
    if not passes_screening(failed, failed.problem.kernel, X):
        return
    outputs = tuple(replace(o, Z=to(dense(o.Z))) for o in failed.answer.outputs)
    answer = replace(failed.answer, outputs=outputs, rounded_vectors=None, **numbers)
    with suppress(InvalidInput):
        if failed.candidate and "support" in failed.broken:
            yield assess(failed.problem.but(X=X), failed.candidate, failed.tol, quick=True)
        else:
            yield failed.judge_another(failed.problem.but(X=X), answer)
