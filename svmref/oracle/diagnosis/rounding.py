"""Answers that are as right as the program's arithmetic allows, which is not right enough."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from svmref.kernels import RBF, squared_norms
from svmref.numerics.arrays import Array
from svmref.numerics.gram.base import SAFETY
from svmref.numerics.precision import FLOAT32_ROUNDING, FLOAT64
from svmref.numerics.response import Response
from svmref.oracle.audit.case import Case
from svmref.oracle.diagnosis.trial import Trial, Trials, infeasible, optimum

#: The most kernel values that are rounded to float32 in order to repeat a program's sums.
ROUNDED_ENTRIES = 500_000_000
#: Noise is a suspect once it is this share of the error, since a solver amplifies it.
SUSPECT = 0.1


def float32(case: Case) -> Trials:
    """LIBSVM keeps kernel values in float32, which moves g by about 6·10⁻⁸·max|K||c|."""
    if (found := _coef_and_error(case)) is None:
        return
    (coef, error), gram = found, case.problem.gram()
    scale = FLOAT32_ROUNDING / (SAFETY * FLOAT64.eps)
    noise = scale * gram.rounding(coef, enough=SUSPECT * error / scale)
    if noise <= SUSPECT * error:
        return
    advice = f"moves f by about {noise:.2g}. Centre and scale X, lower C, or use float64."
    support = coef.nonzero()[0]
    if case.answer.coef is not None and len(support) * len(coef) <= ROUNDED_ENTRIES:
        strips = np.array_split(gram.all_rows, len(support) * len(coef) // 2**20 + 1)
        blocks = (gram.block(rows, support) for rows in strips if len(rows))
        g = np.concatenate([K.astype(np.float32).astype(float) @ coef[support] for K in blocks])
        rounded = replace(case.evidence, response=Response(gram, g, rounding=0.0))
        if case.corrected(()).knowing(evidence=rounded).local:
            yield Trial(f"The answer is optimal for the kernel rounded to float32, which {advice}")
    yield Trial(f"A kernel in float32 could explain the error. It {advice}", tested=False)


def cancellation(case: Case) -> Trials:
    """‖x‖² + ‖z‖² − 2x·z has an error of about ε‖x‖², however near x is to z."""
    kernel = case.problem.kernel
    if not isinstance(kernel, RBF):
        return
    lost = min(FLOAT64.eps * kernel.gamma * float(squared_norms(case.problem.X).max()), 1)
    found = _coef_and_error(case) if lost > 1e-9 else None
    if found and (noise := lost * np.abs(found[0]).sum()) > SUSPECT * found[1]:
        message = (
            "The rows are so far from the origin that ‖x‖² + ‖z‖² − 2x·z cancels, which can move "
            f"f by {noise:.2g}. Centre X, or compute distances from the differences."
        )
        yield Trial(message, tested=False)


def _coef_and_error(case: Case) -> tuple[Array, float] | None:
    """The answer's coefficients, or else ours, and the error that rounding would have to make."""
    errors = [finding.size for finding in case.model.findings if finding.size]
    if not errors or infeasible(case):
        return None
    if case.answer.coef is not None:
        return FLOAT64.lift(case.answer.coef), max(errors)
    ours = optimum(case)
    return None if ours is None else (FLOAT64.lift(ours.solution.coef), max(errors))
