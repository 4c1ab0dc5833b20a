"""What every program shares: the limit on its size, its data, and the call to Clarabel."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np

from svmref.errors import InvalidInput, NotCertified
from svmref.numerics.arrays import Array, dense, is_sparse, used_columns
from svmref.numerics.precision import FLOAT64
from svmref.numerics.threads import serial_blas
from svmref.problems import Multiclass, Problem
from svmref.psd import centred

#: The most training rows for the QP, which takes n² memory and n³ time.
MAX_QP_ROWS = 2_000
#: Clarabel stops by itself when it makes no more progress, so it is asked for all it can give.
SETTINGS = {
    **dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-13),
    **dict.fromkeys(["tol_infeas_abs", "tol_infeas_rel"], 1e-15),
    **dict.fromkeys(["iterative_refinement_abstol", "iterative_refinement_reltol"], 1e-15),
    "iterative_refinement_max_iter": 30,
    "iterative_refinement_stop_ratio": 1.5,
    "max_threads": 1,
}
_STRICT = dict.fromkeys(["reduced_tol_gap_abs", "reduced_tol_gap_rel", "reduced_tol_feas"], 1e-9)
#: Now and then it stalls short of the optimum, and another path gets there. The last is lenient.
PATHS: list[dict[str, Any]] = [
    _STRICT,
    _STRICT | {"equilibrate_enable": False, "max_step_fraction": 0.9},
    _STRICT | {"static_regularization_constant": 1e-11, "max_step_fraction": 0.8},
    {"max_step_fraction": 0.9},
]


def require_solvable(problem: Problem) -> None:
    """Refuse a problem that is past the QP's limit, overflows float64 or is not convex."""
    if isinstance(problem, Multiclass):
        raise InvalidInput("this program has two classes at most; give a Multiclass to solve")
    if problem.n > MAX_QP_ROWS:
        raise InvalidInput(
            f"the QP takes at most {MAX_QP_ROWS:,} rows, not {problem.n:,}, as it needs "
            'n² memory and n³ time; use method="smo"'
        )
    require_finite_and_convex(problem)


def require_finite_and_convex(problem: Problem) -> None:
    """Refuse a problem that overflows float64 or is not convex."""
    if not np.isfinite(problem.gram(FLOAT64, problem.centre).column_bounds).all():
        raise InvalidInput(f"{problem.kernel} overflows float64 on this data; scale the features")
    problem.require_convex()


def gram_matrix(problem: Problem, rows: Array) -> Array:
    """The Gram matrix of these rows, about the problem's centre, exactly symmetric."""
    K = problem.gram(FLOAT64, problem.centre).block(rows, rows)
    return (K + K.T) / 2


def linear_features(problem: Problem, rows: Array) -> Array | None:
    """The rows about the problem's centre, if the kernel is linear and they are narrow."""
    if not problem.kernel.linear:
        return None
    X = used_columns(problem.X)[1][0] if is_sparse(problem.X) else problem.X
    if not 0 < X.shape[1] <= len(rows):
        return None
    return dense(X[rows]) - (0 if problem.centre is None else problem.centre)


def split_off_mean(K: Array) -> tuple[Array, Array]:
    """K̃ and a such that Kᵢⱼ = K̃ᵢⱼ + aᵢ + aⱼ. K̃ is PSD if K is PSD on Σc = 0."""
    return centred(K), K.mean(axis=1) - K.mean() / 2


def run(objective: Any, constraints: list[Any], max_iter: int | None = None) -> tuple[float, int]:
    """Solve a program, leaving the result in its variables. Give its value and the steps taken.

    An iterate that stalled is never given, but one that the caller's `max_iter` cut short is.
    """
    program = cp.Problem(objective, constraints)
    limit = {} if max_iter is None else {"max_iter": min(max_iter, 10_000)}
    for path in PATHS:
        settings = SETTINGS | path | limit
        # These are the steps of `program.solve`, which would also warn about inexact answers.
        data, chain, inverse = program.get_problem_data(cp.CLARABEL, solver_opts=settings)
        with serial_blas(), np.errstate(all="ignore"):
            raw = chain.solve_via_data(program, data, solver_opts=settings)
            cut_short = str(raw.status) == "MaxIterations" and max_iter is not None
            if cut_short or str(raw.status) in ("Solved", "AlmostSolved"):
                program.unpack(chain.invert(raw, inverse))
                return float(program.value), int(raw.iterations)
    raise NotCertified(
        f"the QP has no answer: Clarabel ended with {raw.status}. "
        'Standardise the features, or use method="smo", which can raise its precision'
    )


def per_row(values: Any, rows: Array, n: int) -> Array:
    """One value for each training row, with zero where the program left the row out."""
    return np.bincount(rows, values, minlength=n)
