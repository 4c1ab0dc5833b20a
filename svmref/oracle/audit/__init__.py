"""`audit`: does an answer solve the stated problem? The steps are in `assessment.py`."""

from __future__ import annotations

from contextlib import suppress

from svmref.errors import InvalidInput, SvmrefError
from svmref.numerics.arrays import Matrix
from svmref.oracle.audit.assessment import TOL, as_tolerance, assess
from svmref.oracle.audit.optimum import optima_of
from svmref.oracle.audit.outputs import boundary_probes, probes
from svmref.oracle.candidate import Candidate, Predictor
from svmref.oracle.report import Report
from svmref.problems import Problem


def audit(
    problem: Problem,
    candidate: Candidate | Predictor,
    *,
    tol: float = TOL,
    diagnose: bool = True,
) -> Report:
    """Judge whether an answer solves the problem and, if it does not, look for the cause.

    Args:
        problem: The problem that the program was asked to solve.
        candidate: Its answer, a model that `solve` returned, or any fitted model with `predict`.
        tol: The largest KKT residual that passes, in units of the decision function; at most 0.1.
            The function itself may differ from the optimum by five times as much.
        diagnose: Whether to test the known mistakes on an answer that fails.

    Returns:
        The verdict, what is wrong, and why.

    Raises:
        InvalidInput: If the candidate does not fit the problem, as when a list is too short.
    """
    assessment = assess(_checked(problem), Candidate.of(candidate), as_tolerance(tol))
    if not (diagnose and assessment.report.findings):
        return assessment.report
    from svmref.oracle import diagnosis

    return assessment.report + diagnosis.diagnose(assessment)


def probe_points(problem: Problem, *, tol: float = TOL) -> Matrix:
    """The points at which to run a program that `audit` cannot call, and that shows only `predict`.

    Give its results as `Candidate(predict=results, points=points)`.

    Args:
        problem: The problem that the program's model should solve.
        tol: The tolerance that `audit` will be given.

    Returns:
        The training rows, points among them, and points on each side of the optimal boundary.
    """
    optima, tol = [], as_tolerance(tol)
    if _checked(problem).labels:
        with suppress(SvmrefError):
            optima = optima_of(problem, tol)
    if not optima:
        return probes(problem, (problem.n, problem.n))[0]
    return boundary_probes(problem, optima, tol)[0]


def _checked(problem: Problem) -> Problem:
    if not isinstance(problem, Problem):
        kind = type(problem).__name__
        raise InvalidInput(f"audit takes a problem such as Classification(X, y), not {kind}")
    return problem
