"""The former home of `solve_by_smo`, until its callers have moved."""

from typing import Any

from svmref.solvers import certified


def solve_by_smo(problem: Any, tol: float, budget: Any) -> Any:
    limits = budget.max_steps, budget.entries / 2**17, budget.max_precise_work
    return certified.solve_by_smo(problem, tol, *limits)
