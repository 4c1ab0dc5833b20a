"""The problems of a campaign: many small ones, and a few aimed at faults that small ones hide."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice, product
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import KERNELS, RBF, Kernel, Linear, Polynomial, Precomputed
from svmref.numerics.arrays import Array
from svmref.oracle.campaign import datasets
from svmref.oracle.campaign.datasets import Sampler, Shape
from svmref.oracle.campaign.scope import Scope
from svmref.oracle.campaign.trial import LABELS, Purpose, Trial
from svmref.problems import TASKS, Classification, Problem

MAX_SMALL_ROWS = 60
#: So many draws in a row are refused only if the choices suit none of the data.
MAX_DRAWS = 300
#: With few of these equal to 1, a program that ignores or squares a parameter is soon caught.
COSTS = [1, 10, 0.1, 2, 0.5, 5, 100, 1000, 0.05, 0.01, 0.001]
MILD_COSTS, LARGE_COST = [1, 2, 0.5], 100
#: λ = 1/(Cn) for inexact solvers, whose steps grow in number as λ falls.
LAMBDAS = [0.2, 0.3, 0.1, 0.5, 0.2, 0.3, 0.05]
GAMMAS = [1, 2, 0.5, 0.25, 0.1, 0.05]
WEIGHTS = [1, 2, 0.5, 3, 0.25, 10]
#: Odd sizes, each a little past a power of two, so that a last block is never full.
WIDTHS, HEIGHTS = [37, 71, 135], [277, 541]
#: The last eighth of the problems of each task and kernel have these purposes in turn.
TARGETED = [
    Purpose.SAME_ROWS,
    Purpose.WIDE,
    Purpose.MANY_ROWS,
    Purpose.NEAR_DUPLICATES,
    Purpose.MANY_STEPS,
]


def draw_trials(scope: Scope, count: int, seed: int) -> Iterator[Trial]:
    """`count` problems, small ones first, with the tasks and kernels in turn.

    They depend on nothing but the arguments. Hypothesis's own seeded draws would not do, as it
    mixes in constants from whatever source files are imported, the program's among them.
    """
    rng, choices = Sampler.seeded(seed), scope.combinations
    each = 0 if scope.approximate else count // len(choices) // 8
    for index in range(count - each * len(choices)):
        most = 4 + round((MAX_SMALL_ROWS - 4) * min(1.25 * index / count, 1) ** 2)
        # An estimator's optional tasks and kernels take every fifth turn, and so do other labels.
        turn, place = divmod(index, 5)
        (task, kernel), purpose = choices[index % len(choices)], Purpose.SMALL
        if place == 4 and scope.optional:
            task, kernel = scope.optional[turn % len(scope.optional)]
            purpose = Purpose.MULTICLASS if TASKS[task].is_multiclass else Purpose.POLY
        problem = _small(rng, scope, task, kernel, MAX_SMALL_ROWS if scope.approximate else most)
        if place == 2 and scope.other_labels:
            purpose = list(LABELS)[turn % len(LABELS)]
            problem = problem.but(y=np.take(LABELS[purpose], problem.arrays["y"] > 0))
        yield Trial(problem, purpose)
    purposes = list(islice(cycle(TARGETED), each))
    for purpose in Purpose:
        for turn, (task, kernel) in product(range(purposes.count(purpose)), choices):
            targeted = _targeted(rng, scope, task, kernel, purpose, turn)
            yield targeted or Trial(_small(rng, scope, task, kernel, MAX_SMALL_ROWS))


def _small(rng: Sampler, scope: Scope, task: str, kernel: str, most: int) -> Problem:
    if scope.approximate and scope.C:  # Only the number of rows can then keep λ = 1/(Cn) above 0.1.
        most = min(most, max(round(10 / scope.C), 10))
    most = min(most, scope.max_rows or most)
    least = 2 * most // 5 if scope.approximate else most // 3
    for _ in range(MAX_DRAWS):
        if problem := draw_problem(rng, scope, task, kernel, rng.roll(max(2, least), most)):
            return problem
    raise InvalidInput(
        f"no {task} problem of the {scope.level} level could be drawn with this {kernel} kernel "
        "and the other choices; give the kernel's name alone, or milder parameters"
    )


def _targeted(
    rng: Sampler, scope: Scope, task: str, kernel: str, purpose: Purpose, turn: int
) -> Trial | None:
    """A problem with this purpose, or None if the scope has none."""
    if purpose is Purpose.MANY_STEPS:
        possible = TASKS[task] is Classification and KERNELS[kernel].linear and not scope.separable
        return _many_steps(rng, scope) if possible else None
    n, d = rng.roll(20, 40), rng.pick([2, 1, 3, 5])
    if purpose is Purpose.MANY_ROWS:
        n, d = HEIGHTS[turn % len(HEIGHTS)], d + 1
    elif purpose is Purpose.WIDE:
        d = WIDTHS[turn % len(WIDTHS)]
    elif purpose is Purpose.NEAR_DUPLICATES:
        d = 1 + turn % 2  # With one feature, every program rounds the curvature as we do.
    if n > (scope.max_rows or n) or (purpose is Purpose.WIDE and d > (scope.max_features or d)):
        return None
    draws = (draw_problem(rng, scope, task, kernel, n, d, datasets.overlapping) for _ in range(5))
    problems: Iterator[Problem] = filter(None, draws)
    if purpose is Purpose.NEAR_DUPLICATES:
        if TASKS[task].is_multiclass or not KERNELS[kernel].takes_features or scope.separable:
            return None
        problems = filter(scope.admits, (datasets.with_near_duplicates(rng, p) for p in problems))
    if (problem := next(problems, None)) is None:
        return None
    after = _earlier(rng, scope, problem, turn) if purpose is Purpose.SAME_ROWS else None
    return Trial(problem, purpose, after)


def _many_steps(rng: Sampler, scope: Scope) -> Trial | None:
    X, y = datasets.slow_to_converge(rng)
    settings: dict[str, Any] = {"C": datasets.SLOW_COST} | scope.settings(Classification.task)
    X = X * math.sqrt(datasets.SLOW_COST / settings["C"])  # Scaling X by s acts as s² times C.
    v = np.ones(len(y)) if scope.weights else None
    problem = Classification(X, y, sample_weight=v, **settings)
    return Trial(problem, Purpose.MANY_STEPS) if scope.admits(problem) else None


def _earlier(rng: Sampler, scope: Scope, problem: Problem, turn: int) -> Problem:
    """The same rows with, in turn, another kernel, another C or ν, and another γ."""
    kernel, parameters = problem.kernel, vars(problem.kernel)
    changes: list[dict[str, Any]] = []
    others = [k for k in scope.kernels if k != kernel.name and KERNELS[k].takes_features]
    if others and kernel.takes_features:
        name = rng.pick(others)
        changes.append({"kernel": rng.pick(scope.fixed_as(name) or [_kernel(rng, name, 1)])})
    if scope.C is None:
        name = "nu" if problem.has_nu else "C"
        changes.append({name: problem.scalars[name] * (0.5 if problem.has_nu else 4)})
    if "gamma" in parameters and not scope.fixed_as(kernel.name):
        changes.append({"kernel": type(kernel)(**parameters | {"gamma": parameters["gamma"] / 2})})
    variants = [replace(problem, **change) for change in changes]
    first = turn % max(len(variants), 1)
    return next(filter(scope.admits, variants[first:] + variants[:first]), problem)


def draw_problem(
    rng: Sampler,
    scope: Scope,
    task: str,
    kernel: str,
    n: int,
    d: int | None = None,
    shape: Shape | None = None,
) -> Problem | None:
    """A problem of n rows that the scope admits or, seldom, None.

    With a `shape`, the parameters are mild and the hard level changes nothing.
    """
    try:
        problem = _problem(rng, scope, task, kernel, n, d, shape)
        if scope.level == "hard" and shape is None:
            problem = replace(datasets.hardened(rng, problem), **scope.settings(task))
    except InvalidInput:
        return None
    if not KERNELS[kernel].takes_features:
        problem = replace(problem, X=problem.kernel(problem.X), kernel=Precomputed())
    elif fixed := scope.fixed_as(kernel):
        problem = replace(problem, kernel=rng.pick(fixed))
    variants = [problem] if scope.approximate else _milder_variants(problem)
    return next(filter(scope.admits, variants), None)


def _problem(
    rng: Sampler, scope: Scope, task: str, kernel: str, n: int, d: int | None, shape: Shape | None
) -> Problem:
    kind, mild = TASKS[task], shape is not None or scope.approximate
    shape = datasets.separable if scope.separable else shape or rng.pick(datasets.SHAPES)
    d = d or rng.pick([2, 3, 5, 7] if scope.approximate else [1, 2, 2, 2, 3, 3, 5, 8])
    d = max(min(d, scope.max_features or d), scope.min_features)
    if kind.is_multiclass:
        X, labels = datasets.clusters(rng, n, d, scope.separable)
    elif scope.approximate:
        X, labels = datasets.clouds(rng, n, d, scope.separable)
    else:
        X, labels = datasets.scattered(rng, n, d, shape)
    X = X / 2 ** (d // 8).bit_length() if d > 8 else X  # Long rows keep a modest length.
    y = datasets.targets(rng, X, labels) if kind.is_regression else labels
    scale = 1 if KERNELS[kernel] is Polynomial or mild else rng.pick([1, 1, 1, 1, 10, 0.1])
    given: dict[str, Any] = {
        "X": X if mild else np.round(X * scale, 6) + 0,  # Adding zero turns −0.0 into 0.0.
        "kernel": _kernel(rng, kernel, scale),
        "sample_weight": _weights(rng, labels) if scope.weights else None,
    }
    if not kind.is_one_class:
        given["y"] = np.round(y, 6) + 0
    scalars = {
        "C": rng.pick(MILD_COSTS if mild else COSTS),
        "epsilon": rng.pick([0.5, 0.1, 1, 0.25, 0.01, 0, 3]),
        "nu": rng.pick([0.5, 0.25, 0.75, 0.1, 0.4, 0.9]),
    }
    v = given["sample_weight"] if scope.weights else np.ones(n)
    if scope.approximate:
        scalars["C"] = float(f"{1 / (rng.pick(LAMBDAS) * v.sum()):.2g}")
    if kind.is_classification:
        totals = np.bincount(np.unique(labels, return_inverse=True)[1], v)
        most = 2 * totals.min() / (totals.min() + totals.max())
        scalars["nu"] = float(f"{scalars['nu'] * most:.2g}")
    given |= {name: scalars[name] for name in scope.scalar_names(task)}
    return kind(**given | scope.settings(task))


def _kernel(rng: Sampler, name: str, scale: float) -> Kernel:
    kind = KERNELS[name] if KERNELS[name].takes_features else rng.pick([Linear, RBF])
    if kind is RBF:
        return RBF(gamma=round(rng.pick(GAMMAS) / scale**2, 6))
    if kind is Polynomial:
        return Polynomial(rng.pick([2, 3, 1, 4]), rng.pick(GAMMAS[2:]), rng.pick([1, 0, 2, 0.5]))
    return kind()


def _weights(rng: Sampler, labels: Array) -> Array:
    if rng.roll(0, 2) == 2:
        return np.where(labels > 0, rng.pick(WEIGHTS), rng.pick(WEIGHTS))
    return rng.picks(WEIGHTS, len(labels))


def _milder_variants(problem: Problem) -> Iterator[Problem]:
    """The problem, and then variants that float32 and a loose tolerance disturb less."""
    yield problem
    if problem.kernel.linear and LARGE_COST <= problem.scalars.get("C", 0) < math.inf:
        # Rows a tenth the size act like a hundredth of C, and the large bound is still reached.
        yield replace(problem, X=np.round(problem.X / 10, 7))
    for power in (1, 2, 3):
        if C := problem.scalars.get("C"):
            yield problem.but(C=float(f"{min(C, 1e4) / 10**power:.6g}"))
        else:
            yield problem.but(nu=float(f"{(0.3 * power) * problem.max_nu:.2g}"))
