"""`audit`: does an answer solve the stated problem?"""

from __future__ import annotations

import numpy as np

from svmref.arrays import as_number
from svmref.errors import InvalidInput
from svmref.gram import gram_operator
from svmref.kernels import Precomputed
from svmref.oracle.answer import Unusable
from svmref.oracle.candidate import Candidate
from svmref.oracle.case import Case
from svmref.oracle.evidence import spaced
from svmref.oracle.report import Report
from svmref.oracle.rules import FUNCTION
from svmref.problems import Problem
from svmref.solution import Solution

#: The default tolerance, in units of the decision function: ten times LIBSVM's own.
TOL = 0.01


def audit(
    problem: Problem, candidate: Candidate | Solution, *, tol: float = TOL, diagnose: bool = True
) -> Report:
    """Judge whether an answer solves the problem and, if it does not, look for the cause.

    Args:
        problem: The problem that the program was asked to solve.
        candidate: Its answer.
        tol: The largest KKT residual that passes, in units of the decision function. Every other
            tolerance is in proportion to it.
        diagnose: Whether to test the known mistakes on an answer that fails.

    Raises:
        InvalidInput: If the candidate does not fit the problem, as when a list is too short.
    """
    if not isinstance(problem, Problem):
        kind = type(problem).__name__
        raise InvalidInput(f"audit takes a problem such as Classification(X, y), not {kind}")
    if isinstance(candidate, Solution):
        candidate = Candidate(coef=candidate.coef, bias=candidate.bias)
    if not isinstance(candidate, Candidate):
        kind = type(candidate).__name__
        raise InvalidInput(f"an answer must be a Candidate(coef=..., bias=...), not {kind}")
    case = Case(problem, candidate, as_number(tol, "tol", above=0))
    report = verdict(case)
    if diagnose and report.findings:
        from svmref.oracle.diagnosis import explain

        report += explain(case, report)
    return report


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
