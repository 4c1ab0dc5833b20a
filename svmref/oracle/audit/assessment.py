"""The verdict on one answer to one problem, from top to bottom.

1. `assess` reads the candidate into plain arrays (`answer.py`) and calls its functions.
2. The answer's *model* is judged, along one of two paths. Coefficients are held to the KKT
   conditions (`residuals.py`, `coefficients.py`). Anything else is compared with a certified
   solution (`function.py`), and so are coefficients where the conditions leave a doubt.
3. The program's own *predictions* must follow from that model.

Errors are measured in the unit u of the decision function, which in classification is 1.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmref.certificate import GramProduct
from svmref.errors import InvalidInput, SvmrefError
from svmref.numerics.arrays import Array, Matrix, as_number
from svmref.numerics.precision import FLOAT64, Precision, precision_of
from svmref.oracle.audit.answer import Answer, read_answer
from svmref.oracle.audit.coefficients import judge_by_effect, judge_conditions, with_caveats
from svmref.oracle.audit.function import judge_output
from svmref.oracle.audit.multiclass import judge_multiclass
from svmref.oracle.audit.optimum import Optimum, optima_of, without_optimum
from svmref.oracle.audit.outputs import FEW, MANY, Output, boundary_probes, probes, read_outputs
from svmref.oracle.audit.residuals import Residuals, magnitude, product_to_tolerance, residuals_of
from svmref.oracle.candidate import Candidate
from svmref.oracle.report import Finding, Report, Unusable
from svmref.problems import Multiclass, Problem

#: The default tolerance, in units of the decision function: ten times LIBSVM's own.
TOL = 0.01
#: The largest. At twice this, f could be wrong by the whole margin.
MAX_TOL = 0.1


def as_tolerance(tol: Any) -> float:
    """A checked tolerance, which is too small to pass a constant model."""
    tol = as_number(tol, "tol", above=0)
    if tol > MAX_TOL:
        raise InvalidInput(
            f"tol must be at most {MAX_TOL}, not {tol:g}, or a constant model could pass. To judge "
            "an inexact solver, such as SGD, use check(..., approximate=True)"
        )
    return tol


def assess(
    problem: Problem,
    candidate: Candidate,
    tol: float = TOL,
    *,
    quick: bool = False,
    row_numbers: Array | None = None,
) -> Assessment:
    """Read a candidate and judge it. Each of its functions is called once.

    `quick` is as in `Assessment`, and `row_numbers` as in `Answer`.

    Raises:
        InvalidInput: If the candidate does not fit the problem.
    """
    a = Assessment(problem, Answer(), tol, quick, candidate.without_functions())
    try:
        answer, points = read_answer(problem, candidate, row_numbers), None
        if not answer.has_coef_or_w and candidate.decision_function is None and problem.labels:
            # Labels alone show only the boundary, so they are taken close to the optimal one.
            if not (a := a.with_optima()).optima:
                return a
            points = boundary_probes(problem, a.optima, tol)
        elif candidate.decision_function is not None or candidate.predict is not None:
            points = probes(problem, FEW if answer.has_coef_or_w else MANY)
        if points:
            answer = replace(answer, outputs=read_outputs(problem, candidate, *points, row_numbers))
    except Unusable as error:
        return replace(a, model_report=error.report)
    judged = _judge(replace(a, answer=answer))
    if answer.w is None or answer.w.shape != (problem.X.shape[1],) * 2:
        return judged
    # A square w may be machines × features or the reverse, so it is read in both ways.
    transposed = _judge(replace(a, answer=replace(answer, w=answer.w.T)))
    return min(judged, transposed, key=lambda a: sum(f.ratio or 1 for f in a.report.findings))


@np.errstate(over="ignore", invalid="ignore")
def _judge(a: Assessment, product: GramProduct | None = None) -> Assessment:
    """Fill in the reports on the model and on the predictions. `product` is Kc, if it is known."""
    if isinstance(a.problem, Multiclass):
        return judge_multiclass(a, a.problem)
    if a.answer.coef is None:
        a = _by_function(a)
        predictions = a.outputs[1:]  # The first output stood for the model.
    else:
        try:
            a = _by_coefficients(a, a.answer.coef, product)
        except Unusable as error:
            return replace(a, model_report=error.report)
        predictions = a.outputs
    if ridge := a.problem.ridge:
        note = (
            "The Gram matrix is indefinite only by its own rounding, so the verdict is on K + δI, "
            f"with δ = {ridge:.2g}."
        )
        a = replace(a, model_report=a.model_report.adding(notes=[note]))
    return a.with_predictions(map(a.wrong_prediction, predictions))


def _by_coefficients(a: Assessment, coef: Array, product: GramProduct | None) -> Assessment:
    """The first path: hold the coefficients and the bias to the KKT conditions."""
    product = product or product_to_tolerance(a.problem, coef, a.tol)
    answer = a.answer.with_implied_bias(a.problem, product.precision)
    r = residuals_of(a.problem, coef, answer.bias, a.tol, product, answer.row_numbers)
    if (report := judge_conditions(r)) is None:
        a = a.with_optima()
        report = judge_by_effect(a.optimum, answer, r) if a.optimum else a.model_report
    return replace(a, answer=answer, residuals=r, model_report=with_caveats(report, answer, r))


def _by_function(a: Assessment) -> Assessment:
    """The second path: compare the answer's first output with the optimum."""
    a = replace(a, answer=a.answer.with_implied_bias(a.problem)).with_optima()
    if a.optimum is None:
        return a
    return replace(a, model_report=judge_output(a.optimum, a.outputs[0], a.tol, a.answer.w))


@dataclass(frozen=True, eq=False)
class Assessment:
    """An answer, the verdict on it, and what was computed on the way.

    Attributes:
        problem: The stated problem.
        answer: The answer, as plain arrays.
        tol: The tolerance, in units u.
        quick: Whether to give up soon on a solution to compare with, as a diagnosis does.
        candidate: The answer as it was given, without its functions, if that leaves anything.
        model_report: On the coefficients and the bias or, without them, on the first output.
        prediction_report: On the other outputs.
        residuals: The KKT residuals, if there are coefficients.
        optima: Our own solution of each machine, if it was needed and there is one.
        machines: The assessment of each pair or class of a `Multiclass`, if it shows them.
    """

    problem: Problem
    answer: Answer
    tol: float
    quick: bool = False
    candidate: Candidate | None = None
    model_report: Report = field(default_factory=Report)
    prediction_report: Report = field(default_factory=Report)
    residuals: Residuals | None = None
    optima: Sequence[Optimum] = ()
    machines: tuple[Assessment, ...] = ()

    @property
    def report(self) -> Report:
        """The whole verdict, without a diagnosis."""
        return Report(self.answer.findings) + self.model_report + self.prediction_report

    @property
    def broken(self) -> set[str]:
        """The ids of the rules that the model breaks."""
        return {finding.id for finding in self.model_report.findings}

    @property
    def model_is_right(self) -> bool:
        """Whether the model is right as far as it was shown, which may be too little to pass."""
        right = bool(self.model_report.confirmed) and not self.model_report.findings
        return right and all(machine.model_is_right for machine in self.machines)

    @property
    def optimum(self) -> Optimum | None:
        """Our own solution of a problem that is one machine, if it was needed and there is one."""
        return self.optima[0] if self.optima and not self.problem.is_multiclass else None

    @property
    def precision(self) -> Precision:
        """The precision in which f must be summed. Without residuals, that of the coefficients."""
        if self.machines:
            return max(machine.precision for machine in self.machines)
        if self.residuals:
            return self.residuals.product.precision
        return FLOAT64 if self.answer.coef is None else precision_of(self.answer.coef)

    @cached_property
    def outputs(self) -> tuple[Output, ...]:
        """What the answer's w, decision_function and predict give, in that order."""
        problem, answer = self.problem, self.answer
        if answer.w is None:
            return answer.outputs
        Z, rows = problem.X, np.arange(problem.n)
        if answer.coef is not None or not problem.weights.all() or problem.is_multiclass:
            Z, rows = probes(problem, MANY if answer.coef is None else FEW)
        return (replace(answer, coef=None).as_output(problem, Z, rows), *answer.outputs)

    def f(self, Z: Matrix) -> Array:
        """The model's values at the points Z. Without coef or w, Z must be its first output's."""
        if not self.answer.has_coef_or_w:
            return self.outputs[0].values
        return self.answer.decision_values(self.problem, Z, self.precision)

    def wrong_prediction(self, output: Output) -> Finding | None:
        """The finding, if this output does not follow from the model."""
        f, answer = self.f(output.Z), self.answer
        allowed = self.prediction_tolerance(f)
        f = replace(output, lacks_bias=answer.lacks_bias).aligned(f, allowed)
        source = f"{self.outputs[0].name} gives" if answer.coef is None else "its coefficients give"
        if answer.w is not None and output is self.outputs[0]:  # w·x + b, against coef.
            return output.mismatch(f, allowed, "w", "w-recovery", source)
        return output.mismatch(f, allowed, "predictions", "sparse-decision", source)

    def prediction_tolerance(self, f: Array) -> Array:
        """How far a program's predictions may be from the values f of its own model.

        Under a small C all of f is smaller than u, and its sign still decides each label. So the
        largest |f| then replaces u, down to the error of summing f's terms to six digits.
        """
        r, size = self.residuals, magnitude(self.problem, f, f)
        u = r.u if r else self.optimum.u if self.optimum else self.problem.unit(f)
        if self.problem.is_regression:
            return self.tol * np.maximum(u, size)
        terms = float(np.abs(r.coef) @ r.product.gram.column_bounds) if r else 0
        six_digits = min(1e-6 * (terms + u), self.tol * u)
        return np.maximum(self.tol * np.maximum(size, min(u, size.max())), six_digits)

    def with_optima(self) -> Assessment:
        """With our own solutions or, if there are none, with a `model_report` that says why."""
        try:
            optima = self.optima or optima_of(self.problem, self.tol, self.quick)
        except SvmrefError as error:
            return replace(self, model_report=without_optimum(error))
        return replace(self, optima=optima)

    def with_predictions(self, checks: Iterable[Finding | None]) -> Assessment:
        """With the report on the predictions, given each one's finding or None if it is right."""
        checks = list(checks)
        if checks and not any(checks):
            follow = "The program's own predictions follow from its model."
            return replace(self, prediction_report=Report(confirmed=(follow,)))
        return replace(self, prediction_report=Report(tuple(filter(None, checks))))

    def judge_another(self, problem: Problem, answer: Answer) -> Assessment:
        """Any other answer to any other problem, at the same tolerance."""
        return _judge(Assessment(problem, answer, self.tol, self.quick))

    def with_problem(self, **changes: Any) -> Assessment:
        """The same answer to a problem with other arguments, judged quickly."""
        problem, answer = self.problem.but(**changes), self.answer
        same_gram = not changes.keys() & {"X", "kernel"} and problem.ridge == self.problem.ridge
        product = self.residuals.product if self.residuals and same_gram else None
        if "bias_penalty" in changes and self.candidate and self.candidate.bias is None:
            answer = replace(answer, bias=None)  # The old penalty may have implied it.
        return _judge(Assessment(problem, answer, self.tol, True, self.candidate), product)

    def with_answer(self, **changes: Any) -> Assessment:
        """The same problem with other fields in the answer, judged quickly."""
        answer = replace(self.answer, **changes)
        product = self.residuals.product if self.residuals and "coef" not in changes else None
        a = Assessment(self.problem, answer, self.tol, True, self.candidate, optima=self.optima)
        return _judge(a, product)
