"""The verdict on a case: its three parts together, and what limits them."""

from __future__ import annotations

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import Precomputed
from svmref.numerics.arrays import spaced
from svmref.numerics.gram import gram_operator
from svmref.oracle.audit.case import Case
from svmref.oracle.audit.old_answer import Unusable
from svmref.oracle.audit.rules import FUNCTION
from svmref.oracle.report import Report

#: The default tolerance, in units of the decision function: ten times LIBSVM's own.
TOL = 0.01


def verdict(case: Case) -> Report:
    """The report on a case, without a diagnosis."""
    try:
        answer, _ = case.answer, case.outputs
        with np.errstate(over="ignore", invalid="ignore"):
            report = _model(case) + case.predictions
    except Unusable as unusable:
        return Report(findings=(unusable.finding,))
    if answer.ambiguous and report.findings:
        doubt = (
            "The support vectors are rounded so much that they fit several rows. With the nearest "
            "rows the answer fails. Give the rows as support, or more digits."
        )
        report = Report(doubts=(doubt,))
    return Report(findings=answer.findings, notes=_rounded(case)) + report


def _model(case: Case) -> Report:
    try:
        case.problem.require_convex()
    except InvalidInput as error:
        return _not_convex(case, error)
    return case.model


def _not_convex(case: Case, error: InvalidInput) -> Report:
    """KKT points need not be optimal, so what the rules say is only a remark."""
    report = Report(doubts=(f"{str(error)[0].upper()}{str(error)[1:]}.",))
    if case.answer.coef is None:
        return report
    met = "The answer meets the KKT conditions, as a solver for convex problems would leave it."
    broken = [f"It is not even a KKT point. {f.message}" for f in case.local.findings]
    return report.adding(notes=broken or [met])


def _rounded(case: Case) -> tuple[str, ...]:
    """The verdict is on the training rows that were meant. Say if the rounding matters."""
    if case.answer.rounded is None or isinstance(case.problem.kernel, Precomputed):
        return ()
    V, values = case.answer.rounded
    Z = case.problem.X[spaced(case.problem.n, 32)]
    moved = np.abs(gram_operator(case.problem.kernel, V, Z).matvec(values) - case.f(Z, 0.0)).max()
    if moved <= FUNCTION * case.tol * case.standing.u:
        return ()
    return (
        "The support vectors were matched to the training rows, and the verdict is on those rows. "
        f"Their rounding moves f by {moved:.3g}, so keep more digits in a model that predicts.",
    )
