"""`solve`, and the two solvers behind it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from svmref.errors import IndefiniteKernel, InvalidInput, SvmrefError
from svmref.multiclass import OnePerClass, OneVsOne
from svmref.numerics.arrays import Array, as_number
from svmref.numerics.precision import FLOAT64
from svmref.numerics.threads import serial_blas
from svmref.problems import Multiclass, Problem
from svmref.progress import progress
from svmref.solution import Solution
from svmref.solvers.answers import without_proof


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
        if problem.joint:
            from svmref.solvers.qp import solve_joint

            return solve_joint(problem, tol, steps)
        options: dict[str, Any] = {"cache_size": cache_size, "allow_indefinite": allow_indefinite}
        return _solve_machines(
            problem, partial(solve, method=method, tol=tol, max_iter=steps, **options)
        )
    if method == "qp":
        from svmref.solvers.qp import solve_by_qp

        return solve_by_qp(problem, tol, steps)

    from svmref.solvers.certified import solve_by_smo

    try:
        problem.require_convex()
    except IndefiniteKernel:
        if not allow_indefinite:
            raise
        return without_proof(solve_by_smo(problem, tol, steps, cache_size))
    return solve_by_smo(problem, tol, steps, cache_size)


def _solve_machines(
    problem: Multiclass, solve_one: Callable[[Problem], Solution]
) -> OneVsOne | OnePerClass:
    """In turn: small machines would only queue for the interpreter, and large ones use threads."""
    names, solutions, rows_of_each = problem.machine_names, [], []
    rows: Array | None = None
    with serial_blas(), progress("Solving", "machines", len(names)) as tick:
        try:
            for rows, machine in problem.machines():
                solutions.append(solve_one(machine))
                rows_of_each.append(rows)
                tick("")
        except SvmrefError as error:
            # The error should speak of the whole training set.
            if (witness := vars(error).get("witness")) is not None and rows is not None:
                vars(error)["witness"] = np.bincount(rows, FLOAT64.lift(witness), problem.n)
            if len(names) > 1:
                error.args = (f"for {names[len(solutions)]}: {error}",)
            raise
    if problem.strategy == "one-vs-one":
        return OneVsOne(problem.classes, tuple(solutions), tuple(rows_of_each), problem.n)
    return OnePerClass(problem.strategy, problem.classes, tuple(solutions))
