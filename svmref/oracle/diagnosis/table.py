"""Why does an answer fail? A table of known mistakes, each reported only if it fits."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from svmref.errors import InvalidInput
from svmref.oracle.audit.answer import Unusable
from svmref.oracle.audit.case import Case
from svmref.oracle.audit.verdict import TOL, verdict
from svmref.oracle.candidate import Candidate
from svmref.oracle.diagnosis import (
    bias,
    conventions,
    kernel,
    objective,
    problem,
    rounding,
    scaling,
    solver,
)
from svmref.oracle.diagnosis.trial import SEARCHED_ROWS, SOLVED_ROWS, Trial, Trials, broken, holds
from svmref.oracle.report import Cause, Report
from svmref.problems import Problem


@dataclass(frozen=True)
class Hypothesis:
    """A known mistake.

    Attributes:
        tests: Each proposes trials. The hypothesis fits if one of those passes.
        covers: The more general hypotheses that need no mention when this one fits.
        restates: Whether it changes the problem, so that an answer without coefficients needs
            another solve.
    """

    tests: tuple[Callable[[Case], Trials], ...]
    covers: tuple[str, ...] = ()
    restates: bool = False


def _of_answer(*tests: Callable[[Case], Trials], covers: tuple[str, ...] = ()) -> Hypothesis:
    return Hypothesis(tests, covers)


def _of_problem(test: Callable[[Case], Trials], *covers: str) -> Hypothesis:
    return Hypothesis((test,), covers, restates=True)


#: A parameter that is fitted can explain any one number, such as a bias. A formula says more.
FITTED = ("other-C", "class-weights", "other-nu", "other-epsilon", "other-gamma", "rescaled")
ROUNDING = ("float32", "cancellation")
FORMULAS = {
    "bias-negated": bias.negated,
    "bias-all-support": bias.all_support,
    "bias-at-bound": bias.at_bound,
    "bias-from-signs": bias.from_signs,
    "bias-all-rows": bias.all_rows,
    "bias-hard-margin": bias.hard_margin,
    "bias-epsilon": bias.without_epsilon,
}

#: Every hypothesis by its id, in the order in which causes are shown.
HYPOTHESES: dict[str, Hypothesis] = {
    "no-margin": _of_answer(problem.no_margin, covers=FITTED),
    "bias-missing": _of_answer(bias.zero, objective.no_bias, covers=FITTED),
    **{id: _of_answer(test, covers=FITTED) for id, test in FORMULAS.items()},
    "bias-regularised": _of_answer(objective.penalised_bias),
    "squared-hinge": _of_answer(objective.squared_loss),
    "mean-loss": _of_problem(problem.mean_loss, "other-C", "class-weights"),
    "weights-ignored": _of_problem(problem.weights_ignored, "other-C", "class-weights"),
    "weights-swapped": _of_problem(problem.weights_swapped, "other-C", "class-weights"),
    "epsilon-halved": _of_problem(problem.epsilon_halved, "other-epsilon"),
    "epsilon-doubled": _of_problem(problem.epsilon_doubled, "other-epsilon"),
    "labels-flipped": _of_problem(problem.labels_flipped),
    "alpha-unsigned": _of_answer(conventions.alpha_unsigned),
    "alpha-signed": _of_answer(conventions.alpha_signed),
    "coef-negated": _of_answer(conventions.coef_negated),
    "one-based": _of_answer(conventions.one_based),
    "gamma-sigma": _of_problem(kernel.gamma_sigma, "other-gamma"),
    "distance-not-squared": _of_problem(kernel.distance_not_squared),
    "other-coef0": _of_problem(kernel.other_coef0),
    "other-degree": _of_problem(kernel.other_degree),
    "kernel-ignored": _of_problem(kernel.kernel_ignored),
    "standardised": _of_problem(scaling.standardised),
    "min-max": _of_problem(scaling.min_max),
    "float32": _of_answer(rounding.float32),
    "cancellation": _of_answer(rounding.cancellation),
    "dropped-small": _of_answer(solver.dropped_small),
    "predictions-negated": _of_answer(conventions.predictions_negated),
    "predictions-bias": _of_answer(conventions.predictions_bias),
    "other-C": _of_problem(problem.other_C, "class-weights"),
    "class-weights": _of_problem(problem.class_weights),
    "other-nu": _of_problem(problem.other_nu),
    "other-epsilon": _of_problem(problem.other_epsilon),
    "other-gamma": _of_problem(kernel.other_gamma),
    "rescaled": _of_answer(conventions.rescaled),
    "outside-box": _of_answer(solver.outside_box),
    "unbalanced": _of_answer(solver.unbalanced),
    "stopped-early": _of_answer(solver.stopped_early),
    "bias-formula": _of_answer(solver.bias_formula),
}


def fitting(
    problem: Problem, candidate: Candidate, among: Collection[str] | None = None, tol: float = TOL
) -> tuple[Cause, ...]:
    """Every cause that fits a failing answer, even where a sharper one does too.

    Args:
        problem: The stated problem.
        candidate: The answer. If it does not fail, nothing fits.
        among: The ids of the hypotheses to test. By default, all.
        tol: The audit's tolerance.
    """
    for id in among or ():
        if id not in HYPOTHESES:
            raise InvalidInput(f"there is no hypothesis {id!r}; they are {', '.join(HYPOTHESES)}")
    case = Case(problem, candidate, tol)
    report = verdict(case)
    return _causes(case, report, HYPOTHESES if among is None else among) if report.findings else ()


def leading(causes: Iterable[Cause]) -> tuple[Cause, ...]:
    """The causes worth showing: none that a sharper one covers, and symptoms only alone."""
    causes = sorted(causes, key=lambda cause: list(HYPOTHESES).index(cause.id))
    tested = [cause for cause in causes if cause.tested]
    covered = {id for cause in tested for id in HYPOTHESES[cause.id].covers}
    # Where rounding is as large as the error, anything else may fit by chance.
    shown = [cause for cause in causes if cause.tested or not tested or cause.id in ROUNDING]
    return tuple(cause for cause in shown if cause.id not in covered)


def explain(case: Case, report: Report) -> Report:
    """The causes of a failing report."""
    causes = leading(_causes(case, report, HYPOTHESES))
    if any(cause.tested for cause in causes) or not _too_large(case, SEARCHED_ROWS):
        return Report(causes=causes)
    note = (
        f"Without coefficients, not every cause is tried beyond {SEARCHED_ROWS:,} rows. "
        "Give coef and bias, or audit a fit on fewer rows."
    )
    return Report(causes=causes, notes=(note,))


@np.errstate(all="ignore")
def _causes(case: Case, report: Report, among: Collection[str]) -> tuple[Cause, ...]:
    if any(finding.id == "not-finite" for finding in report.findings):
        return ()
    case, causes, halves = _sharpened(case, report), [], []
    for id, hypothesis in HYPOTHESES.items():
        if id not in among or (hypothesis.restates and _too_large(case, SOLVED_ROWS)):
            continue
        for trial in _trials(hypothesis, case):
            with suppress(InvalidInput, Unusable):
                if trial.case is None or _passes(trial.case, case):
                    causes.append(Cause(id, trial.message, trial.value, trial.tested))
                    break
                if id not in FITTED and broken(trial.case) == {"bias"}:
                    halves.append((id, trial))
    if not any(cause.tested for cause in causes):
        causes[:0] = _with_a_wrong_bias(case, halves)
    return tuple(causes)


def _sharpened(case: Case, report: Report) -> Case:
    """A near miss can be mended by chance, so a cause must cut the error to a quarter at least."""
    excess = max(
        (f.size / f.tolerance for f in report.findings if f.size and f.tolerance), default=4
    )
    known = case.known("answer", "outputs", "evidence", "optimum")
    # What is to be explained is the failure as it was found.
    known |= case.known("model", "predictions")
    return replace(case, tol=case.tol * min(1, excess / 4), frugal=True).knowing(**known)


def _trials(hypothesis: Hypothesis, case: Case) -> Iterator[Trial]:
    """A test ends when it proposes an invalid problem, or needs an answer that cannot be read."""
    for test in hypothesis.tests:
        with suppress(InvalidInput, Unusable):
            yield from test(case)


def _passes(variant: Case, original: Case) -> bool:
    """The predictions may follow either model, as a program can export what it does not use."""
    if variant.answer.findings or not holds(variant):
        return False
    return not variant.predictions.findings or not original.predictions.findings


def _with_a_wrong_bias(case: Case, halves: list[tuple[str, Trial]]) -> list[Cause]:
    """Two mistakes at once: one explains the coefficients, and a known formula the bias."""
    causes: dict[str, Cause] = {}
    with suppress(Unusable):
        for id, trial in halves if broken(case) - {"bias"} else ():
            assert trial.case is not None
            for second in (t for test in FORMULAS.values() for t in test(trial.case)):
                message = f"There are two mistakes. {trial.message} {second.message}"
                causes.setdefault(id, Cause(id, message, trial.value))
    return list(causes.values())


def _too_large(case: Case, rows: int) -> bool:
    given = case.candidate
    return given.coef is None and given.alpha is None and case.problem.n > rows
