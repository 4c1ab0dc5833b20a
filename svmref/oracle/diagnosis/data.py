"""Answers that are optimal for other data: scaled unasked, or with features or rows left out."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import Precomputed
from svmref.numerics.arrays import Array, dense, is_sparse
from svmref.numerics.precision import FLOAT64
from svmref.oracle.audit.assessment import Assessment, assess
from svmref.oracle.diagnosis.fitting import best_values
from svmref.oracle.diagnosis.hypothesis import (
    SOLVED_ROWS,
    Hypotheses,
    Hypothesis,
    Rank,
    can_restate,
    for_problem,
    infeasible,
    mistake,
)
from svmref.oracle.diagnosis.kernel import promising, sampled_misfit

#: The most entries of a sparse X that are made dense in order to scale them.
DENSE_ENTRIES = 20_000_000
#: The sizes of the blocks in which programs take features or rows.
BLOCKS = (4, 8, 16, 32, 64, 128, 256)
UNSCALE = "That is another problem, so turn the scaling off, or scale the data yourself."


@mistake("standardised", on="either")
def standardised(failed: Assessment) -> Hypotheses:
    if (X := _features(failed)) is not None:
        for centre, how in ((X.mean(axis=0), "centred and scaled"), (0 * X[0], "scaled")):
            message = (
                f"The features are standardised unasked: the answer is optimal once each is {how} "
                f"to variance 1. {UNSCALE}"
            )
            for ddof in range(min(len(X), 2)):
                for changed in _scaled(failed, centre, X.std(axis=0, ddof=ddof)):
                    yield Hypothesis(message, changed, form=how)


@mistake("min-max", on="either")
def min_max(failed: Assessment) -> Hypotheses:
    if (X := _features(failed)) is not None:
        least, extent = X.min(axis=0), np.ptp(X, axis=0)
        ranges = {"[0, 1]": (least, extent), "[−1, 1]": (least + extent / 2, extent / 2)}
        for ends, (centre, scale) in ranges.items():
            message = (
                "The features are min-max scaled unasked: the answer is optimal once each is "
                f"scaled to {ends}. {UNSCALE}"
            )
            yield from (Hypothesis(message, a, form=ends) for a in _scaled(failed, centre, scale))


@mistake("unit-rows", on="either")
def unit_rows(failed: Assessment) -> Hypotheses:
    def normalised(Z: Array) -> Array:
        lengths = np.linalg.norm(Z, axis=1, keepdims=True)
        return Z / np.where(lengths > 0, lengths, 1)

    message = f"The answer is optimal once each row is scaled to unit length. {UNSCALE}"
    if _features(failed) is not None:
        yield from (Hypothesis(message, changed) for changed in _mapped(failed, normalised))


@mistake("kernel-scale", Rank.FITTED)
def kernel_scale(failed: Assessment) -> Hypotheses:
    """Under any other kernel this is another γ, and without coefficients it is another C."""
    problem = failed.problem
    if failed.residuals is None or not problem.kernel.linear or infeasible(failed):
        return
    if (X := _features(failed)) is not None:
        misfit = sampled_misfit(failed)
        for scale in best_values(lambda s: misfit(problem.kernel, X / s), 1, points=29):
            message = (
                f"The answer is optimal once X is divided by {scale:.4g}, as by MATLAB's "
                f"KernelScale. {UNSCALE}"
            )
            scaled = _scaled(failed, 0 * X[0], np.full(X.shape[1], scale))
            yield from (Hypothesis(message, changed, scale) for changed in scaled)


@mistake("standardised-targets")
def standardised_targets(failed: Assessment) -> Hypotheses:
    """R's e1071 and kernlab scale y along with X, and their predictions undo that."""
    problem, y = failed.problem, failed.problem.targets
    if y is None or not problem.is_regression or not np.ptp(y):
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
            if start.answer.coef is not None or start.answer.w is not None:
                outputs = tuple(
                    replace(o, values=(o.values - mean) / s) for o in start.answer.outputs
                )
                changed = start.with_problem(y=(y - mean) / s).with_answer(outputs=outputs)
                yield Hypothesis(message, changed, form=what)


@mistake("features-dropped", on="either")
def features_dropped(failed: Assessment) -> Hypotheses:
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
def rows_dropped(failed: Assessment) -> Hypotheses:
    """A loop over whole blocks leaves the last rows out of the solver, or out of its matrix."""
    problem, n = failed.problem, failed.problem.n
    for kept in sorted({n - 1, *(n // size * size for size in BLOCKS)} - {0, n}):
        counted = np.arange(n) < kept
        message = (
            f"Rows are left out: the answer is optimal if {{}} after the first {kept} of {n}. "
            "The loop over the rows must reach the last one."
        )
        weights = problem.weights * counted
        yield from for_problem(failed, message.format("no row counts"), sample_weight=weights)
        if failed.residuals is not None and n <= SOLVED_ROWS and failed.broken:
            K = problem.gram().matrix() * np.outer(counted, counted)
            other = replace(problem, X=K, kernel=Precomputed())
            changed = assess(
                other, replace(failed.answer, w=None, outputs=()), failed.tol, quick=True
            )
            yield Hypothesis(message.format("the kernel is zero at the rows"), changed)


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
    yield from _mapped(failed, lambda Z: (Z - centre) / scale)
    if answer.w is not None:
        w = FLOAT64.lift(answer.w)
        bias = None if answer.bias is None else answer.bias + w @ centre
        yield from _mapped(failed, lambda Z: (Z - centre) / scale, w=w * scale, bias=bias)


def _mapped(
    failed: Assessment, to: Callable[[Array], Array], **numbers: Any
) -> Iterator[Assessment]:
    """The answer on other rows. Support vectors that matched no row may match those."""
    X = to(dense(failed.problem.X))
    if promising(failed, failed.problem.kernel, X):
        outputs = tuple(replace(o, Z=to(dense(o.Z))) for o in failed.answer.outputs)
        answer = replace(failed.answer, outputs=outputs, rounded=None, **numbers)
        unmatched = failed.candidate if "support" in failed.broken else None
        with suppress(InvalidInput):
            yield assess(replace(failed.problem, X=X), unmatched or answer, failed.tol, quick=True)
