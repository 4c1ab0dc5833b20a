"""`check`: pose drawn problems to a program, and fail on the smallest that it gets wrong."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.oracle.audit.assessment import TOL
from svmref.oracle.campaign.failures import accepted_cause, accepted_names, failure_of, failures_of
from svmref.oracle.campaign.generate import draw_trials
from svmref.oracle.campaign.outcome import CheckFailed, Outcome
from svmref.oracle.campaign.program import TIMEOUT
from svmref.oracle.campaign.scope import Kernels, Names, Scope, as_count
from svmref.oracle.campaign.trial import (
    AFTER_HANG_SECONDS,
    LARGE,
    OPTIONAL,
    Purpose,
    Subject,
    Trial,
)
from svmref.oracle.report import Report
from svmref.problems import JOINT, STRATEGIES, Classification, Problem
from svmref.progress import progress
from svmref.solvers import solve

#: The problems for each task and kernel, for exact solvers and for inexact ones.
EXAMPLES, APPROXIMATE_EXAMPLES = 100, 40
#: After the first failure, so many more problems are posed, to find other kinds.
MORE_PROBLEMS = 400
#: A hang or the death of a process costs seconds, so the campaign ends after this many.
MAX_INTERRUPTIONS = 8
#: One hang is enough. Later problems get little time, so running out of it proves nothing.
CUT_SHORT = Report(doubts=("It gave no answer in the short time that is allowed after a hang.",))


def check(
    fit: Any,
    *,
    tasks: Names | None = None,
    kernels: Kernels | None = None,
    loss: str | None = None,
    bias_penalty: float | None = None,
    strategy: str | None = None,
    approximate: bool = False,
    weights: bool = False,
    separable: bool = False,
    C: float | None = None,
    min_features: int = 1,
    max_features: int | None = None,
    max_rows: int | None = None,
    level: str = "default",
    seed: int = 0,
    examples: int | None = None,
    tol: float = TOL,
    timeout: float | None = TIMEOUT,
    isolate: bool = False,
    accept: Names = (),
) -> Outcome:
    """Test an SVM program on drawn problems: most of up to 60 rows, and a few large ones.

    Equal arguments give equal problems. Two classes are labelled −1.0 and +1.0, and more are
    numbered from 0. An estimator states its own task and objective, and is also tried with other
    labels, more classes and the polynomial kernel.

    Args:
        fit: A function from a problem to a `Candidate`, a scikit-learn estimator or its class,
            a `Command`, or a name such as "module:name" or "file.py:name".
        tasks: Any of "classification" (the default), "regression", "nu-classification",
            "nu-regression" and "one-class", or "all" for those five; and "multiclass".
        kernels: Any of "linear", "rbf", "poly", "negative-distance" and "precomputed", or "all".
            By default, linear and RBF. A kernel such as `RBF(gamma=0.5)` keeps its parameters.
        loss: The loss that the program means to minimise, as in `Classification` or `Regression`.
        bias_penalty: The β of its term ½βb². It is `math.inf` for a program with no bias.
        strategy: How it treats more than two classes, as in `Multiclass`.
        approximate: Judge an inexact solver, such as SGD, by the share of the objective that it
            misses, on problems where a short run can converge. The default kernel is then linear.
        weights: Whether problems have a `sample_weight`.
        separable: Pose only classes that can be separated, with C = ∞ unless `C` is given.
        C: The one C to pose, for a program that has it built in.
        min_features: The fewest features that the program takes.
        max_features: The most features that it takes.
        max_rows: The most rows that it takes.
        level: "default" draws problems that a right solver passes even with float32 kernels and
            a stopping tolerance of 0.001. "hard" adds huge offsets, mixed scales, extreme
            parameters and the hard margin.
        seed: The seed of the draws.
        examples: How many problems to pose. By default, 100 for each task and kernel, or 40 if
            `approximate`.
        tol: The audit's tolerance, in units of the decision function.
        timeout: The seconds allowed for each problem, or None for no limit.
        isolate: Run a Python program in a process of its own, so that native code which crashes,
            or hangs while it holds the interpreter, is a finding like any other.
        accept: Known causes, or kinds of failure such as "hang", that do not fail the run.

    Returns:
        The outcome, whose verdict is "pass" or "accepted".

    Raises:
        CheckFailed: If any answer is wrong, or too few could be judged.
    """
    arguments = dict(locals())
    __tracebackhide__ = True  # pytest then shows the caller's line, and not this source.
    return _passed(campaign(**arguments))


def check_one(
    fit: Any,
    problem: Problem,
    *,
    after: Problem | None = None,
    approximate: bool = False,
    tol: float = TOL,
    timeout: float | None = TIMEOUT,
    isolate: bool = False,
) -> Outcome:
    """Test a program on one given problem, as in a regression test or under Hypothesis's `given`.

    Args:
        fit: The program, as in `check`.
        problem: The problem, which is not shrunk.
        after: A problem on the same rows to pose first, to test for state left from that call.
        approximate: Judge the answer by the share of the objective that it misses.
        tol: The audit's tolerance.
        timeout: The seconds allowed, or None for no limit.
        isolate: Run a Python program in a process of its own.

    Returns:
        The outcome, which has passed.

    Raises:
        CheckFailed: If the answer is wrong, or cannot be judged.
    """
    __tracebackhide__ = True
    if not isinstance(problem, Problem) or not isinstance(after, Problem | None):
        given = after if isinstance(problem, Problem) else problem
        raise InvalidInput(f"check_one takes a problem such as Classification(X, y), not {given!r}")
    subject = Subject.of(fit, tol, timeout, isolate)
    with closing(subject.program) as program:
        estimator = program.capabilities()
        subject.approximate = approximate or bool(estimator and estimator.approximate)
        trial = replace(subject.run(Trial(problem, after=after)), output=program.output())
        trial = subject.finish(trial) or trial
    failures = (failure_of(trial),) if trial.kind else ()
    return _passed(Outcome(subject, None, None, (trial,), failures))


def _passed(outcome: Outcome) -> Outcome:
    __tracebackhide__ = True
    if not outcome:
        raise CheckFailed(outcome)
    return outcome


def campaign(
    fit: Any,
    *,
    seed: int = 0,
    examples: int | None = None,
    tol: float = TOL,
    timeout: float | None = TIMEOUT,
    isolate: bool = False,
    accept: Names = (),
    optional: bool = True,
    **choices: Any,
) -> Outcome:
    """The outcome of `check`, whatever its verdict. `optional` is as in `Scope`."""
    seed, accept = as_count(seed, "seed", 0), accepted_names(accept)
    subject = Subject.of(fit, tol, timeout, isolate)
    with closing(subject.program) as program:
        solve(Classification(np.eye(2), np.arange(2)))  # Our solver loads while the program does.
        scope = Scope.of(program.capabilities(), **choices)
        scope = scope if optional else replace(scope, optional=(), other_labels=False)
        subject.approximate, least = scope.approximate, len(scope.combinations)
        if examples is None:
            examples = least * (APPROXIMATE_EXAMPLES if scope.approximate else EXAMPLES)
        count = as_count(examples, "examples, which must cover each task and kernel,", least)
        trials = _run_all(subject, draw_trials(scope, count, seed), count, accept)
        if scope.optional and "strategy" not in scope.objective:
            trials = _under_its_own_strategy(subject, trials)
        skipped = _skipped(trials)
        judged = [trial for trial in trials if trial not in skipped]
        judged, failures = failures_of(subject, scope, judged, accept)
    return Outcome(subject, scope, seed, tuple(judged), failures, tuple(skipped))


def _run_all(
    subject: Subject, drawn: Iterable[Trial], count: int, accept: frozenset[str]
) -> list[Trial]:
    """Run the program on each problem. Where it stops depends on counts, and not on the clock."""
    trials: list[Trial] = []
    too_slow: dict[Purpose, Trial] = {}
    failed, hangs, last = 0, 0, count
    with progress("checking", "problems", count) as tick:
        for trial in drawn:
            purpose = trial.purpose
            if purpose in too_slow:
                trials.append(replace(too_slow[purpose], problem=trial.problem))
                continue
            short_limit = AFTER_HANG_SECONDS if hangs and purpose not in LARGE else None
            trial = subject.run(trial, short_limit)
            trial = replace(trial, accepted=accepted_cause(subject, trial, trials, accept))
            if trial.kind == "hang" and purpose in LARGE:
                too_slow[purpose] = trial
            elif trial.kind == "hang":
                hangs += 1
                trial = replace(trial, report=CUT_SHORT, fault=None) if short_limit else trial
            trials.append(trial)
            if trial.kind and not trial.accepted and purpose not in OPTIONAL + LARGE:
                failed, last = failed + 1, min(last, len(trials) + MORE_PROBLEMS)
            tick(f"{failed} failed")
            restarts = subject.program.starts - 1 - len(too_slow)
            interrupted = max(hangs, restarts) >= MAX_INTERRUPTIONS or subject.program.is_stuck()
            if interrupted or len(trials) == last:
                break
    return trials


def _under_its_own_strategy(subject: Subject, trials: list[Trial]) -> list[Trial]:
    """An estimator that does not show its strategy is judged by the one that suits it best."""
    best = [trial for trial in trials if trial.purpose is Purpose.MULTICLASS]
    for strategy in list(STRATEGIES)[1:]:
        if not any(trial.kind == "wrong" for trial in best):
            break
        if best[0].problem.has_nu and strategy in JOINT:
            break
        again = [subject.run(replace(t, problem=t.problem.but(strategy=strategy))) for t in best]
        best = min(best, again, key=lambda trials: sum(bool(trial.kind) for trial in trials))
    return [trial for trial in trials if trial.purpose is not Purpose.MULTICLASS] + best


def _skipped(trials: list[Trial]) -> list[Trial]:
    """Large problems for which it was too slow, and optional ones that it always refused."""
    taken = {trial.purpose for trial in trials if not (trial.fault and trial.fault.refusal)}
    return [
        trial
        for trial in trials
        if (trial.purpose in LARGE and trial.kind == "hang")
        or (trial.purpose in OPTIONAL and trial.purpose not in taken)
    ]
