"""The old entry points, until their callers have moved to `causes`."""

from typing import Any

from svmref.oracle.audit.assessment import TOL, assess
from svmref.oracle.diagnosis.causes import CAUSES, causes_that_fit, diagnose

HYPOTHESES = CAUSES


def fitting(problem: Any, candidate: Any, among: Any = None, tol: float = TOL) -> Any:
    return tuple(
        causes_that_fit(assess(problem, candidate, tol), CAUSES if among is None else among)
    )


def leading(causes: Any) -> Any:
    causes = tuple(causes)
    return tuple(cause for cause in causes if cause.tested) or causes


def explain(case: Any, report: Any) -> Any:
    return diagnose(assess(case.problem, case.candidate, case.tol))
