"""The verdict on one answer to one problem, from top to bottom.

An answer's *model* is judged first, along one of two paths. Coefficients are held to the KKT
conditions, and compared with the optimum only where those leave a doubt. Anything else is compared
with the optimum. Then the program's own *predictions* must follow from that model.

Errors are measured in the `unit` u of the decision function, which in classification is 1.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmref.certificate import GramProduct
from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array, Matrix, as_number
from svmref.numerics.precision import FLOAT64, Precision, precision_of
from svmref.oracle.audit.answer import Answer, Unusable, read_answer, read_outputs
from svmref.oracle.audit.coefficients import judge_coefficients
from svmref.oracle.audit.function import Optimum, judge_function, optima_of
from svmref.oracle.audit.multiclass import compare_joint, compare_votes, judge_vote, machine_answer
from svmref.oracle.audit.outputs import Output
from svmref.oracle.audit.probes import FEW, MANY, boundary_probes, probes
from svmref.oracle.audit.residuals import Residuals, magnitude, product_to_tolerance, residuals_of
from svmref.oracle.candidate import Candidate
from svmref.oracle.report import Finding, Report
from svmref.problems import Multiclass, Problem
from svmref.progress import progress

#: The default tolerance, in units of the decision function: ten times LIBSVM's own.
TOL = 0.01
#: The largest. At twice this, f could be wrong by the whole margin.
MAX_TOL = 0.1

_RIDGE_NOTE = (
    "The Gram matrix is indefinite only by its own rounding, so the verdict is on K + δI, "
    "with δ = {:.2g}."
)


@dataclass(frozen=True, eq=False)
class Assessment:
    """An answer, the verdict on it, and what was computed on the way.

    Attributes:
        problem: The stated problem.
        answer: The answer, as plain arrays.
        tol: The tolerance, in units u.
        quick: Whether to give up soon on a solution to compare with, as a diagnosis does.
        candidate: The answer as it was given, without its functions, if that leaves anything.
        model: The report on the coefficients and the bias or, without them, on the first output.
        predictions: The report on the other outputs.
        residuals: The KKT residuals, if there are coefficients.
        optima: Our own solution of each machine, if it was needed and there is one.
        machines: The assessment of each pair or class of a `Multiclass` that is not joint.
    """

    problem: Problem
    answer: Answer
    tol: float
    quick: bool = False
    candidate: Candidate | None = None
    model: Report = field(default_factory=Report)
    predictions: Report = field(default_factory=Report)
    residuals: Residuals | None = None
    optima: Sequence[Optimum] = ()
    machines: tuple[Assessment, ...] = ()

    @property
    def report(self) -> Report:
        """The whole verdict, without a diagnosis."""
        return Report(self.answer.findings) + self.model + self.predictions

    @property
    def broken(self) -> set[str]:
        """The ids of the rules that the model breaks."""
        return {finding.id for finding in self.model.findings}

    @property
    def holds(self) -> bool:
        """Whether the model is right as far as it was shown, which may be too little to pass."""
        right = bool(self.model.confirmed) and not self.model.findings
        return right and all(m.holds for m in self.machines if m.outputs or m.residuals)

    @property
    def optimum(self) -> Optimum | None:
        """Our own solution of a problem that is one machine, if it was needed and there is one."""
        return self.optima[0] if self.optima and not isinstance(self.problem, Multiclass) else None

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
        if answer.coef is not None or not problem.weights.all() or answer.w.ndim > 1:
            Z, rows = probes(problem, MANY if answer.coef is None else FEW)
        return (replace(answer, coef=None).as_output(problem, Z, rows), *answer.outputs)

    def f(self, Z: Matrix) -> Array:
        """The answer's own function at the points Z. Without coef or w, at its first output's."""
        if not self.answer.has_formula:
            return self.outputs[0].values
        return self.answer.decision_values(self.problem, Z, self.precision)

    def departure(self, output: Output) -> Finding | None:
        """How an output differs from the answer's own function, if it does."""
        f, answer = self.f(output.Z), self.answer
        allowed = _allowed_departure(self, f)
        f = replace(output, floating=answer.lacks_bias).aligned(f, allowed)
        source = f"{self.outputs[0].name} gives" if answer.coef is None else "its coefficients give"
        if output not in answer.outputs:  # It is w·x + b, to be checked against coef.
            return output.mismatch(f, allowed, "w", "w-recovery", source)
        return output.mismatch(f, allowed, "predictions", "sparse-decision", source)

    def with_problem(self, **changes: Any) -> Assessment:
        """The same answer to a problem with other arguments, judged quickly."""
        problem = replace(self.problem, **changes)
        same_gram = not changes.keys() & {"X", "kernel"} and problem.ridge == self.problem.ridge
        product = self.residuals.product if self.residuals and same_gram else None
        answer = self.answer
        if "bias_penalty" in changes and self.candidate and self.candidate.bias is None:
            answer = replace(answer, bias=None)  # The old penalty may have implied it.
        return _judge(Assessment(problem, answer, self.tol, True, self.candidate), product)

    def with_answer(self, **changes: Any) -> Assessment:
        """The same problem with other fields in the answer, judged quickly."""
        answer = replace(self.answer, **changes)
        product = self.residuals.product if self.residuals and "coef" not in changes else None
        a = Assessment(self.problem, answer, self.tol, True, self.candidate, optima=self.optima)
        return _judge(a, product)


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
    problem: Problem, given: Candidate | Answer, tol: float = TOL, *, quick: bool = False
) -> Assessment:
    """Read an answer and judge it. Each of a candidate's functions is called once.

    Raises:
        InvalidInput: If the candidate does not fit the problem.
    """
    if isinstance(given, Answer):
        return _judge(Assessment(problem, given, tol, quick))
    a = Assessment(problem, Answer(), tol, quick, given.without_functions())
    try:
        answer = read_answer(problem, given)
        if not (answer.has_formula or given.decision_function is not None or problem.is_regression):
            # Labels alone show only the boundary, so they are taken close to the optimal one.
            optima = optima_of(problem, tol, quick)
            if isinstance(optima, Report):
                return replace(a, model=optima)
            a, points = replace(a, optima=optima), boundary_probes(problem, optima, tol)
            answer = replace(answer, outputs=read_outputs(problem, given, *points))
        elif given.decision_function is not None or given.predict is not None:
            points = probes(problem, FEW if answer.has_formula else MANY)
            answer = replace(answer, outputs=read_outputs(problem, given, *points))
    except Unusable as error:
        return replace(a, model=Report((error.finding,)))
    readings = [answer]
    if answer.w is not None and answer.w.shape == (problem.X.shape[1],) * 2:
        readings.append(replace(answer, w=answer.w.T))  # Its shape does not tell which is meant.
    return min((_judge(replace(a, answer=reading)) for reading in readings), key=_total_error)


def _total_error(a: Assessment) -> float:
    """The sum of the findings' sizes, each as a multiple of its tolerance."""
    return sum(f.size / f.tolerance if f.size and f.tolerance else 1 for f in a.report.findings)


@np.errstate(over="ignore", invalid="ignore")
def _judge(a: Assessment, product: GramProduct | None = None) -> Assessment:
    """Fill in the reports on the model and on the predictions. `product` saves Kc."""
    if isinstance(a.problem, Multiclass):
        return _judge_multiclass(a, a.problem)
    if a.answer.coef is None:
        a = _by_function(a)
        predictions = a.outputs[1:]  # The first output stood for the model.
    else:
        try:
            a = _by_coefficients(
                a, product or product_to_tolerance(a.problem, a.answer.coef, a.tol)
            )
        except Unusable as error:
            return replace(a, model=Report((error.finding,)))
        predictions = a.outputs
    notes = [_RIDGE_NOTE.format(a.problem.ridge)] if a.problem.ridge else []
    on_predictions = _on_predictions([a.departure(output) for output in predictions])
    return replace(a, model=a.model.adding(notes=notes), predictions=on_predictions)


def _by_coefficients(a: Assessment, product: GramProduct) -> Assessment:
    """The first path: hold the coefficients and the bias to the KKT conditions."""
    problem, answer = a.problem, a.answer.with_implied_bias(a.problem, product.precision)
    assert answer.coef is not None
    residuals = residuals_of(problem, answer.coef, answer.bias, a.tol, product)
    model, optimum = judge_coefficients(problem, answer, residuals, a.optimum, a.quick)
    optima = [optimum] if optimum else []
    return replace(a, answer=answer, residuals=residuals, model=model, optima=optima)


def _by_function(a: Assessment) -> Assessment:
    """The second path: compare the answer's first output with the optimum."""
    a = replace(a, answer=a.answer.with_implied_bias(a.problem))
    model, optimum = judge_function(a.problem, a.outputs[0], a.answer.w, a.tol, a.optimum, a.quick)
    return replace(a, model=model, optima=[optimum] if optimum else [])


def _judge_multiclass(a: Assessment, problem: Multiclass) -> Assessment:
    """Judge each machine, or the joint model, and then the choice of a class."""
    labels = next((output for output in a.answer.outputs if output.labels is not None), None)
    only_labels = labels and not a.answer.has_formula and len(a.answer.outputs) == 1
    if problem.joint or only_labels:
        optima = a.optima or optima_of(problem, a.tol, a.quick)
        if isinstance(optima, Report):
            return replace(a, model=optima)
        a = replace(a, optima=optima)
    if labels and only_labels:
        machines = [Assessment(o.problem, Answer(), a.tol, optima=[o]) for o in a.optima]
        model = compare_votes(problem, a.optima, labels, a.tol)
        return replace(a, model=model, machines=() if problem.joint else tuple(machines))

    a = _judge_joint(a, problem) if problem.joint else _judge_machines(a, problem)
    if labels is None or a.answer.lacks_bias or "not-finite" in a.broken:
        return a
    f = a.f(labels.Z)
    allowed = np.column_stack([_allowed_departure(a, column) for column in f.T])
    vote = judge_vote(problem, labels, f - allowed, f + allowed, "predictions", "its model chooses")
    return replace(a, predictions=_on_predictions([*a.predictions.findings, vote]))


def _judge_machines(a: Assessment, problem: Multiclass) -> Assessment:
    """Each pair or class is judged as a problem of two classes."""
    names, machines, rows_of = problem.machine_names, {}, {}
    with progress("Auditing", "machines", len(names)) as tick:
        for m, (rows, machine) in enumerate(problem.machines()):
            answer, rows_of[names[m]] = machine_answer(problem, a.answer, m, rows), rows
            machines[names[m]] = assess(machine, answer, a.tol, quick=a.quick)
            tick("")
    models = {name: Report(m.answer.findings) + m.model for name, m in machines.items()}
    predictions = {name: m.predictions for name, m in machines.items()}
    a = replace(a, machines=tuple(machines.values()))
    return replace(
        a,
        answer=a.answer.with_implied_bias(problem, a.precision),
        model=Report.merge(models, rows_of),
        predictions=Report(Report.merge(predictions, rows_of).findings),
    )


def _judge_joint(a: Assessment, problem: Multiclass) -> Assessment:
    """The functions of the classes are compared with the optimum, whatever form they come in."""
    a = replace(a, answer=a.answer.with_implied_bias(problem, a.precision))
    outputs = [output for output in a.outputs if output.labels is None]
    if a.answer.coef is not None:
        outputs.insert(0, a.answer.as_output(problem, *probes(problem, MANY), a.precision))
    model = compare_joint(problem, a.optima, outputs[0], a.tol).adding(doubts=outputs[0].doubts)
    departures = (
        output.column(m).mismatch(
            f, _allowed_departure(a, f), "predictions", "sparse-decision", "its model has"
        )
        for output in outputs[1:]
        for m, f in enumerate(a.f(output.Z).T)
    )
    return replace(a, model=model, predictions=_on_predictions(list(departures)))


def _on_predictions(departures: list[Finding | None]) -> Report:
    """The report on some outputs, given for each how it departs from the model, if it does."""
    if departures and not any(departures):
        return Report(confirmed=("The program's own predictions follow from its model.",))
    return Report(tuple(filter(None, departures)))


def _allowed_departure(a: Assessment, f: Array) -> Array:
    """How far a program's predictions may be from the values f of its own model.

    Under a small C all of f is smaller than u, and its sign still decides each label. So the
    largest |f| then replaces u, down to the error of summing f's terms to six digits.
    """
    r, size = a.residuals, magnitude(a.problem, f, f)
    u = r.u if r else a.optimum.u if a.optimum else a.problem.unit(f)
    if a.problem.is_regression:
        return a.tol * np.maximum(u, size)
    terms = float(np.abs(FLOAT64.lift(r.coef)) @ r.product.gram.column_bounds) if r else 0
    digits = min(1e-6 * (terms + u), a.tol * u)
    return np.maximum(a.tol * np.maximum(size, min(u, size.max())), digits)
