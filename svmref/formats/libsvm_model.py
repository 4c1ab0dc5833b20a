"""The model files that LIBSVM's `svm-train` writes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.header import check_length, split_model
from svmref.formats.problem_json import arguments
from svmref.formats.rows import SparseRows, parse_rows
from svmref.kernels import RBF, Kernel, Linear, Polynomial, Precomputed, Sigmoid
from svmref.numerics.arrays import Array

TASKS = {
    "c_svc": "classification",
    "nu_svc": "nu-classification",
    "one_class": "one-class",
    "epsilon_svr": "regression",
    "nu_svr": "nu-regression",
}
"""Each svm_type's task, in the order of `svm-train -s`."""

KERNELS: dict[str, Any] = {
    "linear": Linear,
    "polynomial": Polynomial,
    "rbf": RBF,
    "sigmoid": Sigmoid,
    "precomputed": Precomputed,
}
"""Each kernel_type's class, in the order of `svm-train -t`."""

KEYS = (
    *("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"),
    *("label", "probA", "probB", "prob_density_marks", "nr_sv"),
)


@dataclass(frozen=True, eq=False)
class LibsvmModel:
    """The contents of a LIBSVM model file, which records neither C, ν, ε nor weights.

    Attributes:
        svm_type: A key of `TASKS`.
        kernel: The kernel, with its parameters.
        labels: The classes in the file's order; empty for regression and one-class.
        counts: How many support vectors each class has. They are grouped by class.
        rho: The negated bias of each decision function.
        coef: One row for each support vector, and one column fewer than there are classes.
            `svmref.pairs.unpack` splits it into pairs. A pair's f is positive for its first.
        vectors: The support vectors, which `svm-train` rounds to eight digits. With a
            precomputed kernel each is only its serial number, at index 0.
    """

    svm_type: str
    kernel: Kernel
    labels: tuple[int, ...]
    counts: tuple[int, ...]
    rho: tuple[float, ...]
    coef: Array
    vectors: SparseRows

    @property
    def task(self) -> str:
        """The task's name in a problem's JSON."""
        return TASKS[self.svm_type]


def parse_libsvm_model(lines: Sequence[str]) -> LibsvmModel:
    """Parse a LIBSVM model file. Its probability estimates, if any, are left out."""
    header, body = split_model(lines, KEYS, "SV")
    svm_type = header.choice("svm_type", TASKS)
    kind = KERNELS[header.choice("kernel_type", KERNELS)]
    kernel = kind(**{key: header.numbers(key, 1)[0] for key in arguments(kind)})
    (total,) = header.integers("total_sv", 1, least=0)
    labels = header.labels() if svm_type.endswith("svc") else ()
    counts = header.integers("nr_sv", len(labels), least=0) if labels else ()
    if labels and sum(counts) != total:
        raise InvalidInput(f"{header.where('nr_sv')} adds up to {sum(counts)}, not to {total}")
    classes = len(labels) or 2
    rho = header.numbers("rho", math.comb(classes, 2))
    check_length(body, total, "support vectors")
    coef, vectors = parse_rows(body, classes - 1, "coefficient")
    if kind is Precomputed:
        for (number, _), serial in zip(body, _serials(vectors), strict=True):
            if serial < 1 or not serial.is_integer():
                raise InvalidInput(f"line {number}: a precomputed kernel needs just 0:serial here")
    return LibsvmModel(svm_type, kernel, labels, counts, rho, coef, vectors)


def _serials(vectors: SparseRows) -> list[float]:
    """Each row's value at index 0, or zero if that is not its only entry."""
    return [
        float(vectors.values[start]) if size == 1 and vectors.indices[start] == 0 else 0.0
        for start, size in zip(vectors.starts, np.diff(vectors.starts), strict=False)
    ]
