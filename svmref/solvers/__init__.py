"""`solve`, and the two solvers behind it."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from svmref.errors import IndefiniteKernel, Infeasible, InvalidInput, SvmrefError
from svmref.multiclass import OnePerClass, OneVsOne
from svmref.numerics.arrays import Array, as_number
from svmref.numerics.precision import FLOAT64
from svmref.numerics.threads import serial_blas
from svmref.problems import Multiclass, Problem
from svmref.progress import progress
from svmref.solvers.answers import without_proof
from svmref.solvers.hulls import inseparable


def solve(
    problem: Problem,
    method: Literal["smo", "qp"] = "smo",
    *,
    tol: float = 1e-6,
    max_iter: int | None = None,
    cache_size: float = 1024,
    allow_indefinite: bool = False,
) -> Any:
    """Solve the problem to rounding level, and certify the answer.

    Args:
        problem: Any of the five machines, or a `Multiclass`.
        method: "smo" for SMO with its active-set finish, or "qp" for cvxpy with Clarabel.
            Crammer–Singer and Weston–Watkins always go to the QP.
        tol: What must be proved, which is not where iteration stops. SMO returns only when the
            KKT violation plus the rounding error is at most `tol` units of the decision
            function, and raises its precision if it must. The QP needs that relative gap.
        max_iter: The most steps to take. By default, ten million plus 2,000 for each row.
        cache_size: The most memory for kernel values, in MiB.
        allow_indefinite: With SMO, accept a kernel that is not PSD and return a KKT point. It
            need not be optimal, so its certificate has an infinite gap.

    Returns:
        A `Solution`. For a `Multiclass`, a `OneVsOne` or, under the other three strategies,
        a `OnePerClass`.

    Raises:
        InvalidInput: For an indefinite kernel, a ν with no margin, or input past a limit.
        Infeasible: For a hard margin on classes that cannot be separated.
        NotCertified: If the best answer found falls short of `tol`.
    """
    if not isinstance(problem, Problem):
        raise InvalidInput(
            f"solve takes a problem such as Classification(X, y), not {type(problem).__name__}"
        )
    if method not in ("smo", "qp"):
        raise InvalidInput(f'method must be "smo" or "qp", not {method!r}')
    tol = as_number(tol, "tol", above=0)
    steps = None if max_iter is None else int(min(as_number(max_iter, "max_iter", above=-1), 2**62))
    cache_size = as_number(cache_size, "cache_size", above=0)
    if isinstance(problem, Multiclass):
        return _solve_machines(problem, method, tol, steps, cache_size, allow_indefinite)
    if method == "qp":
        from svmref.solvers.qp import solve_by_qp

        return solve_by_qp(problem, tol, steps)

    from svmref.solvers.certified import solve_by_smo
    from svmref.solvers.plain import Budget

    budget = Budget.of(problem.n, steps, cache_size)
    try:
        problem.require_convex()
    except IndefiniteKernel:
        if not allow_indefinite:
            raise
        return without_proof(solve_by_smo(problem, tol, budget))
    return solve_by_smo(problem, tol, budget)


def _solve_machines(
    problem: Multiclass,
    method: Literal["smo", "qp"],
    tol: float,
    steps: int | None,
    cache_size: float,
    allow_indefinite: bool,
) -> OneVsOne | OnePerClass:
    """Some machines are solved together. The others take turns, each with all the threads."""
    if problem.joint:
        from svmref.solvers.qp import solve_joint

        return solve_joint(problem, tol, steps)
    # These load SciPy's BLAS, which must be there before `serial_blas` can limit it.
    from svmref.solvers.large.multiclass import solve_together
    from svmref.solvers.plain import Budget

    count, budget = len(problem.machine_rows), Budget.of(problem.n, steps, cache_size)
    options: dict[str, Any] = {"cache_size": cache_size, "allow_indefinite": allow_indefinite}
    with serial_blas(), progress("Solving", "machines", count) as tick:
        solved = solve_together(problem, tol, budget, tick) if method == "smo" else {}
        for k in (k for k in range(count) if k not in solved):
            try:
                solved[k] = solve(problem.machine(k), method, tol=tol, max_iter=steps, **options)
            except SvmrefError as error:
                _name_machine_in(error, problem, k)
                raise
            tick("")
    solutions = tuple(solved[k] for k in range(count))
    if problem.by_votes:
        return OneVsOne(problem.classes, solutions, tuple(problem.machine_rows), problem.n)
    return OnePerClass(problem.strategy, problem.classes, solutions)


def _name_machine_in(error: SvmrefError, problem: Multiclass, k: int) -> None:
    """Make the kth machine's error name that machine, and number its rows as the problem does."""

    def on_all_rows(values: Array) -> Array:
        return np.bincount(problem.machine_rows[k], FLOAT64.lift(values), problem.n)

    if isinstance(error, IndefiniteKernel | Infeasible) and error.witness is not None:
        error.witness = on_all_rows(error.witness)
        if isinstance(error, Infeasible):
            error.args = inseparable(on_all_rows(problem.machine(k).signs), error.witness).args
    if len(problem.machine_rows) > 1:
        error.args = (f"for {problem.machine_names[k]}: {error}",)
