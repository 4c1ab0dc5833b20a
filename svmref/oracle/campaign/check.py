"""`check`: pose drawn problems to a program, and fail on the smallest that it gets wrong."""

from __future__ import annotations

import math
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from typing import Any

from svmref.errors import InvalidInput
from svmref.oracle.audit.verdict import TOL
from svmref.oracle.campaign.drawing import campaign_problems
from svmref.oracle.campaign.inquest import HANG_HURRY, inquest
from svmref.oracle.campaign.outcome import CheckFailed, Failure, Outcome
from svmref.oracle.campaign.program import TIMEOUT
from svmref.oracle.campaign.scope import Kernels, Names, Scope, as_count
from svmref.oracle.campaign.targets import Subject
from svmref.oracle.campaign.trial import Runner, Trial
from svmref.oracle.diagnosis.table import leading
from svmref.problems import Problem
from svmref.progress import progress

EXAMPLES_OF_EACH_KIND = 100
#: After a failure, the search for other kinds ends with the first of these to run out. The
#: seconds are the program's own, so that a busy machine seldom changes the result.
MORE_PROBLEMS, MORE_SECONDS, MORE_STARTS = 400, 5.0, 8
#: The most kinds of failure that are shrunk and shown.
MAX_FAILURES = 4


def check(
    fit: Any,
    *,
    tasks: Names | None = None,
    kernels: Kernels | None = None,
    weights: bool = False,
    level: str = "default",
    seed: int = 0,
    examples: int | None = None,
    tol: float = TOL,
    timeout: float | None = TIMEOUT,
    isolate: bool = False,
) -> Outcome:
    """Test an SVM program on drawn problems of up to 60 rows.

    Equal arguments give equal problems. Labels are −1.0 and +1.0.

    Args:
        fit: A function from a problem to a `Candidate`, a scikit-learn estimator or its class,
            a `Command`, or a name such as "module:name" or "file.py:name".
        tasks: Any of "classification", "regression", "nu-classification", "nu-regression" and
            "one-class", or "all". By default an estimator's own task, or else classification.
        kernels: Any of "linear", "rbf", "poly", "negative-distance" and "precomputed", or "all".
            By default, linear and RBF. A kernel such as `RBF(gamma=0.5)` keeps its parameters.
        weights: Whether problems have a `sample_weight`.
        level: "default" draws problems that a right solver passes even with float32 kernels and
            a stopping tolerance of 0.001. "hard" adds huge offsets, mixed scales, extreme
            parameters and the hard margin.
        seed: The seed of the draws.
        examples: How many problems to pose. By default, 100 for each task and kernel.
        tol: The audit's tolerance, in units of the decision function.
        timeout: The seconds allowed for each problem, or None for no limit.
        isolate: Run a Python program in a forked process (Linux only), so that native code which
            crashes, or hangs while it holds the interpreter, is a finding like any other.

    Returns:
        The outcome, which has passed.

    Raises:
        CheckFailed: If any answer is wrong, or too few could be judged.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line, and not this source.
    subject = Subject.of(fit, tol, timeout, isolate)
    scope = subject.scope(tasks, kernels, weights, level)
    kinds, seed = len(scope.kinds), as_count(seed, "seed", 0)
    count = EXAMPLES_OF_EACH_KIND * kinds if examples is None else examples
    count = as_count(count, "examples, which must cover each task and kernel,", kinds)
    with closing(subject.program) as program:
        runner = Runner(program, subject.limit, subject.tol)
        trials = _pose(runner, scope, count, seed)
        failures = _failures(runner, scope, trials)
    return _passed(Outcome(subject, scope, seed, tuple(trials), failures))


def check_one(
    fit: Any,
    problem: Problem,
    *,
    tol: float = TOL,
    timeout: float | None = TIMEOUT,
    isolate: bool = False,
) -> Outcome:
    """Test a program on one given problem, as in a regression test or under Hypothesis's `given`.

    The arguments are those of `check`. Nothing is shrunk.

    Raises:
        CheckFailed: If the answer is wrong, or cannot be judged.
    """
    __tracebackhide__ = True
    if not isinstance(problem, Problem):
        raise InvalidInput(
            f"check_one takes a problem such as Classification(X, y), not {problem!r}"
        )
    subject = Subject.of(fit, tol, timeout, isolate)
    with closing(subject.program) as program:
        runner = Runner(program, subject.limit, subject.tol)
        trial = replace(runner.run(problem), output=program.output())
        causes = leading(runner.causes(trial).values())
        trial = runner.finish(trial) or trial.adding(causes=causes)
    failures = (Failure.of(trial, 1),) if trial.kind else ()
    return _passed(Outcome(subject, None, None, (trial,), failures))


def _passed(outcome: Outcome) -> Outcome:
    __tracebackhide__ = True
    if not outcome:
        raise CheckFailed(outcome)
    return outcome


def _pose(runner: Runner, scope: Scope, count: int, seed: int) -> list[Trial]:
    """Run the program on each problem, until going on would only cost time."""
    trials: list[Trial] = []
    failures, hurry, most_trials, most_seconds = 0, None, count, math.inf
    with progress("checking", "problems", count) as tick:
        for problem in campaign_problems(scope, count, seed):
            trial = runner.run(problem, hurry)
            # One hang is enough. Later problems get little time, which proves no hang.
            if trial.kind != "hang" or hurry is None:
                trials.append(trial)
            hurry = HANG_HURRY if trial.kind == "hang" else hurry
            if trial.kind:
                failures += 1
                most_trials = min(most_trials, len(trials) + MORE_PROBLEMS)
                most_seconds = min(most_seconds, runner.spent + MORE_SECONDS)
            tick(f"{failures} failed")
            restless = runner.program.starts > MORE_STARTS
            if len(trials) == most_trials or runner.spent > most_seconds or restless:
                break
    return trials


def _failures(runner: Runner, scope: Scope, trials: list[Trial]) -> tuple[Failure, ...]:
    """Each way in which the trials failed, on its smallest case. Wrong answers come first."""
    if (out_of_step := runner.finish(trials[0])) is not None:
        return (Failure.of(out_of_step, len(trials)),)
    groups = defaultdict(list)
    for trial in trials:
        if trial.kind:
            groups[trial.signature].append(trial)
    ordered = sorted(groups.values(), key=lambda group: group[0].kind != "wrong")
    return tuple(inquest(runner, scope, group) for group in ordered[:MAX_FAILURES])
