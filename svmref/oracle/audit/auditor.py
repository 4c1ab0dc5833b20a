"""`audit`: does an answer solve the stated problem?"""

from __future__ import annotations

from svmref.errors import InvalidInput
from svmref.numerics.arrays import as_number
from svmref.oracle.audit.case import Case
from svmref.oracle.audit.verdict import TOL, verdict
from svmref.oracle.candidate import Candidate
from svmref.oracle.report import Report
from svmref.problems import Problem
from svmref.solution import Solution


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
        from svmref.oracle.diagnosis.table import explain

        report += explain(case, report)
    return report
