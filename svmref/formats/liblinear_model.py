"""The model files that LIBLINEAR's `train` writes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from svmref.errors import InvalidInput
from svmref.formats.header import check_length, split_model
from svmref.formats.rows import parse_rows
from svmref.kernels import Linear
from svmref.numerics.arrays import Array

SOLVERS = {
    "L2R_LR": 0,
    "L2R_L2LOSS_SVC_DUAL": 1,
    "L2R_L2LOSS_SVC": 2,
    "L2R_L1LOSS_SVC_DUAL": 3,
    "MCSVM_CS": 4,
    "L1R_L2LOSS_SVC": 5,
    "L1R_LR": 6,
    "L2R_LR_DUAL": 7,
    "L2R_L2LOSS_SVR": 11,
    "L2R_L2LOSS_SVR_DUAL": 12,
    "L2R_L1LOSS_SVR_DUAL": 13,
    "ONECLASS_SVM": 21,
}
"""Each solver_type's number in `train -s`."""

KEYS = ("solver_type", "nr_class", "label", "nr_feature", "bias", "rho")


@dataclass(frozen=True, eq=False)
class LiblinearModel:
    """The contents of a LIBLINEAR model file, which records neither C, ν, ε nor weights.

    Attributes:
        solver_type: A key of `SOLVERS`.
        labels: The classes in the file's order; empty for regression and one-class.
        w: One row for each feature, from index 1, and one column for each decision function.
            A single column is positive for the first label; several are one for each class.
        intercept: The constant term of each decision function.
        bias_feature: The value of the constant feature that `-B` appended, or None. Its weight,
            `intercept / bias_feature`, was penalised like any other.
    """

    solver_type: str
    labels: tuple[int, ...]
    w: Array
    intercept: Array
    bias_feature: float | None

    kernel = Linear()

    @property
    def task(self) -> str:
        """The task's name in a problem's JSON."""
        return _task(self.solver_type)


def _task(solver_type: str) -> str:
    if solver_type == "ONECLASS_SVM":
        return "one-class"
    return "regression" if "SVR" in solver_type else "classification"


def parse_liblinear_model(lines: Sequence[str]) -> LiblinearModel:
    """Parse a LIBLINEAR model file."""
    header, body = split_model(lines, KEYS, "w")
    solver_type = header.choice("solver_type", SOLVERS)
    task = _task(solver_type)
    labels = header.labels() if task == "classification" else ()
    (features,) = header.integers("nr_feature", 1, least=0)
    (bias,) = header.numbers("bias", 1)
    (rho,) = header.numbers("rho", 1) if task == "one-class" else (0.0,)
    check_length(body, features + (bias >= 0), "lines of weights")
    for number, text in body:
        if ":" in text:
            raise InvalidInput(f"line {number}: a line of weights holds only numbers")
    columns = len(labels) if len(labels) > 2 or solver_type == "MCSVM_CS" else 1
    w, _ = parse_rows(body, columns, "weight")
    intercept = bias * w[features:].sum(axis=0) - rho
    return LiblinearModel(solver_type, labels, w[:features], intercept, bias if bias >= 0 else None)
