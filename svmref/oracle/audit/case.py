"""One answer to one problem, judged in three parts: coefficients, bias and predictions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmref.numerics.arrays import Array, Matrix
from svmref.numerics.precision import FLOAT64, precision_of
from svmref.oracle.audit.comparison import Optimum, compare, optimum_of
from svmref.oracle.audit.evidence import Evidence, decision_values, gather
from svmref.oracle.audit.old_answer import Answer, Unusable, read_answer
from svmref.oracle.audit.old_outputs import Output, outputs_of, plane
from svmref.oracle.audit.rules import FUNCTION, judge, only_crumbs, stray_effect
from svmref.oracle.audit.standing import Standing, stand
from svmref.oracle.candidate import Candidate
from svmref.oracle.report import Finding, Report
from svmref.problems import NuClassification, Problem, RealTargets


@dataclass(frozen=True, eq=False)
class Case:
    """A problem and a candidate. Each costly step is taken when first needed, and only once.

    Attributes:
        problem: The stated problem.
        candidate: The answer, as it was given.
        tol: The tolerance, in units u.
        frugal: Whether to give up soon on a solution to compare with, as a diagnosis does.
    """

    problem: Problem
    candidate: Candidate
    tol: float
    frugal: bool = False

    def restated(self, **changes: Any) -> Case:
        """The same answer to a problem with other arguments."""
        case = replace(self, problem=replace(self.problem, **changes))
        if not changes.keys() & {"X", "y", "sample_weight"}:
            case.knowing(answer=self.answer)
        if "X" in changes:
            return case
        new, old = case.answer.coef, self.answer.coef
        same_coef = new is not None and old is not None and np.array_equal(new, old)
        if same_coef and "kernel" not in changes:
            case.knowing(evidence=self.evidence)
        return case.knowing(outputs=self.outputs)

    def corrected(self, outputs: tuple[Output, ...] | None = None, **numbers: Any) -> Case:
        """The same problem, with other numbers in the answer or other outputs."""
        case = replace(self).knowing(answer=replace(self.answer, **numbers))
        case.knowing(**self.known("optimum"))
        if "coef" not in numbers and self.answer.coef is not None:
            case.knowing(evidence=self.evidence)
        return case.knowing(outputs=self.outputs if outputs is None else outputs)

    def knowing(self, **steps: Any) -> Case:
        """This case, spared the steps whose results are given."""
        vars(self).update(steps)
        return self

    def known(self, *steps: str) -> dict[str, Any]:
        """The results of those of these steps that have been taken."""
        return {step: vars(self)[step] for step in steps if step in vars(self)}

    @cached_property
    def answer(self) -> Answer:
        """The candidate's numbers."""
        return read_answer(self.problem, self.candidate)

    @cached_property
    def outputs(self) -> tuple[Output, ...]:
        """What its w, decision_function and predict give."""
        return outputs_of(self.problem, self.candidate, self.answer, self.tol)

    @cached_property
    def evidence(self) -> Evidence:
        """g = Kc, and the geometry of the data."""
        assert self.answer.coef is not None
        return gather(self.problem, self.answer.coef, self.tol)

    @cached_property
    def bias(self) -> Any:
        """The bias as given or, failing that, the one that the program's own values imply."""
        valued = [o for o in self.outputs if o.labels is None and not o.floating]
        if self.answer.bias is not None or self.answer.coef is None or not valued:
            return self.answer.bias
        output, precision = valued[0], self.evidence.response.precision
        with precision.context():
            bias = precision.lift(0.0)
            for _ in range(2):  # The second pass finds the digits that a huge bias hid.
                bias += float(np.median(output.values - self.f(output.Z, bias)))
        return bias

    @cached_property
    def standing(self) -> Standing:
        """The residuals of the coefficients, and their room to move."""
        if isinstance(self.problem, NuClassification) and not self.evidence.coef.any():
            message = "Every coefficient is zero, but at least a share ν must not be."
            raise Unusable(Finding("balance", message, "nu-property"))
        standing = stand(self.problem, self.evidence, self.bias, self.tol)
        if not np.isfinite(standing.t).all():
            raise Unusable(Finding("not-finite", "The coefficients are so large that f overflows."))
        return standing

    @cached_property
    def local(self) -> Report:
        """What the KKT conditions say, row by row."""
        return judge(self.problem, self.standing)

    @cached_property
    def optimum(self) -> Optimum | Report:
        """Our own solution, or the report that says why there is none."""
        return optimum_of(self.problem, self.tol, self.frugal)

    @cached_property
    def model(self) -> Report:
        """The report on the coefficients and the bias or, without them, on the first output."""
        if self.answer.coef is None:
            return self._compared(self.outputs[0], self.tol, self.answer.w)
        report = self.local
        if report and stray_effect(self.standing) > FUNCTION * self.tol * self.standing.u:
            second = self._second_opinion(self.tol)
            report = report if second.confirmed and not second.findings else second
        elif [f.id for f in report.findings] == ["optimality"] and self._crumbs_are_harmless():
            crumbs = "The coefficients are optimal but for crumbs, and f is that of the optimum."
            report = Report(confirmed=(crumbs,))
        if self.bias is None:
            return report.adding(doubts=["No bias was given, so f is known only up to a constant."])
        return report

    @cached_property
    def predictions(self) -> Report:
        """Whether the program's other outputs follow from its coefficients, or from its first."""
        others = self.outputs if self.answer.coef is not None else self.outputs[1:]
        findings = tuple(filter(None, map(self.departure, others)))
        agreed = "The program's own predictions follow from its model."
        return Report(findings, confirmed=(agreed,) * bool(others and not findings))

    def f(self, Z: Matrix, bias: Any) -> Array:
        """The answer's own function at the points Z, with the given bias."""
        if self.answer.coef is not None:
            precision = self.evidence.response.precision
            return decision_values(self.problem, self.answer.coef, bias, Z, precision)
        if self.answer.w is not None:
            return plane(self.problem, self.answer.w, bias, Z, self.tol)
        return self.outputs[0].values

    def departure(self, output: Output) -> Finding | None:
        """How an output differs from the answer's own function, if it does."""
        unbiased = self.bias is None and (self.answer.coef is not None or self.answer.w is not None)
        f = self.f(output.Z, self.bias or 0.0)
        allowed = self._agreement(f)
        output = replace(output, floating=output.floating or unbiased)
        errors = output.errors(f, allowed)
        if (errors <= allowed).all():
            return None
        by = (
            "its coefficients give"
            if self.answer.coef is not None
            else f"{self.outputs[0].name} gives"
        )
        if output.name.startswith("w"):
            return output.finding("w", "w-recovery", f, errors, allowed, by)
        return output.finding("predictions", "sparse-decision", f, errors, allowed, by)

    def _agreement(self, f: Array) -> Any:
        """How far two computations of one f may differ.

        Under a small C all of f is smaller than u, and its sign still decides each label.
        """
        coef, size = self.answer.coef, np.abs(f)
        if coef is not None:
            bounds = self.evidence.response.gram.column_bounds
            u, terms = self.standing.u, float(np.abs(FLOAT64.lift(coef)) @ bounds)
        else:
            ours = self.optimum
            u, terms = ours.u if isinstance(ours, Optimum) else size.max() or 1.0, 0.0
        if isinstance(self.problem, RealTargets):
            return self.tol * u
        digits = min(1e-6 * (terms + u), self.tol * u)
        return np.maximum(self.tol * np.maximum(size, min(u, size.max())), digits)

    def _compared(self, output: Output, tol: float, w: Array | None = None) -> Report:
        if isinstance(self.optimum, Report):
            return self.optimum
        return compare(self.optimum, output, tol, w)

    def _crumbs_are_harmless(self) -> bool:
        if not only_crumbs(self.problem, self.standing):
            return False
        second = self._second_opinion(self.tol / FUNCTION)
        return bool(second.confirmed) and not second.findings

    def _second_opinion(self, tol: float) -> Report:
        """Compare f with the optimum. It is a sum over the rows, so its values there fix it."""
        response, rows = self.evidence.response, np.flatnonzero(self.problem.weights)
        precision = max(response.precision, precision_of(np.array([self.bias])))
        with precision.context():
            f = FLOAT64.lift(response.g[rows] + precision.lift(self.bias or 0.0))
        output = Output("the answer", self.problem.X[rows], rows, f, floating=self.bias is None)
        return self._compared(output, tol)
