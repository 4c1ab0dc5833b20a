"""Writing a model in LIBSVM's format, for `svm-predict` and the libraries that read it."""

from __future__ import annotations

import math
import sys
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.data import Layout
from svmref.formats.libsvm_data import format_rows
from svmref.formats.model_files import KERNEL_TYPES, SVM_TYPES
from svmref.formats.text import FilePath, write_text
from svmref.kernels import Kernel
from svmref.multiclass import OneVsOne
from svmref.numerics.arrays import Array, Matrix
from svmref.numerics.gram import gram_operator
from svmref.numerics.precision import FLOAT64
from svmref.problems import PROBLEMS
from svmref.quoting import shown
from svmref.solution import Solution

#: The most by which LIBSVM's arithmetic may move f, in units of the decision function.
TOLERANCE = 1e-6
#: LIBSVM keeps labels and feature indices in C's `int`.
INT_MAX = 2**31 - 1
#: A file's last header lines, and its support vectors' training rows, features and coefficients.
Contents = tuple[dict[str, Any], Array, Matrix, Array]


def export_libsvm(model: Solution | OneVsOne, path: FilePath, layout: Layout | None = None) -> None:
    """Write a model file on which `svm-predict` gives this model's predictions.

    Args:
        model: What `solve` returned.
        path: The file. A failure leaves any old one whole.
        layout: The training file's layout. Without it, features count from 1.

    Raises:
        InvalidInput: If LIBSVM lacks the kernel or the strategy, cannot hold the labels or the
            indices, or would lose the model to rounding in float64.
    """
    layout = layout or Layout(model.n_features)
    check_exportable(model.kernel, model.classes, layout.width, getattr(model, "strategy", None))
    contents = _contents_of_pairs(model) if isinstance(model, OneVsOne) else _contents(model)
    header, support, vectors, coef = contents
    if not model.kernel.takes_features:
        rows = [f"0:{layout.serials[i] if layout.serials else i + 1}" for i in support]
    else:
        rows = format_rows(vectors, 0 if layout.first_index == 0 else 1)
    lines = [
        f"svm_type {_key_of(SVM_TYPES, model.task)}",
        f"kernel_type {_key_of(KERNEL_TYPES, type(model.kernel))}",
        *(f"{key} {value!r}" for key, value in vars(model.kernel).items()),
        f"nr_class {coef.shape[1] + 1}",
        f"total_sv {len(rows)}",
        *(f"{key} {_words(values)}" for key, values in header.items()),
        "SV",
        *(f"{_words(c)} {row} " for c, row in zip(coef.tolist(), rows, strict=True)),
    ]
    write_text(path, "\n".join(lines) + "\n")


def check_exportable(
    kernel: Kernel, labels: Array | None, width: int, strategy: str | None
) -> None:
    """Refuse what LIBSVM's format cannot hold. All this is known before solving."""
    if strategy not in (None, OneVsOne.strategy):
        raise InvalidInput(f"LIBSVM's classes vote in pairs, so {strategy} cannot be exported")
    if type(kernel) not in KERNEL_TYPES.values():
        raise InvalidInput(f"LIBSVM has no {type(kernel).__name__} kernel to export to")
    if width > INT_MAX:
        raise InvalidInput(f"LIBSVM's feature indices stop at {INT_MAX:,}, short of {width:,}")
    for label in [] if labels is None else np.unique(labels).tolist():
        if not isinstance(label, int | float) or label % 1 or abs(label) > INT_MAX:
            raise InvalidInput(
                f"LIBSVM's labels are 32-bit whole numbers, so {shown(label)} cannot be exported; "
                "number the classes"
            )


def _float64_error(solution: Solution) -> float:
    """How far LIBSVM's rounding may move f. It sums without a centre, and the terms may cancel.

    Raises:
        InvalidInput: If that is too far.
    """
    c = solution.coef[solution.support]
    if not solution.kernel.takes_features or not len(c):
        error = 0.0 if solution.precision == FLOAT64 or not len(c) else math.inf
        unit = 1.0
    else:
        unit = _unit(solution)
        gram = gram_operator(solution.kernel, solution.support_vectors)
        error = gram.rounding(c, enough=TOLERANCE * unit)
    if error > TOLERANCE * unit:
        raise InvalidInput(
            "float64, in which LIBSVM computes, cannot carry this model: rounding could move its "
            f"decision values by {error:.2g}. Keep it in svmref's own format, "
            "or centre and scale the features"
        )
    return error


def _unit(solution: Solution) -> float:
    """The size of f that matters, as far as the support vectors show it."""
    if solution.classes is not None:
        return 1.0
    f, bias = solution.decision_function(solution.support_vectors), float(solution.bias)
    if PROBLEMS[solution.task].is_one_class:
        return float(np.abs(f - bias).max())
    return max(float(np.ptp(f)), solution.epsilon or 0.0) or 1.0


def _contents(solution: Solution) -> Contents:
    """The positive class comes first, since LIBSVM gives f > 0 to its first label.

    LIBSVM's one-class machine rejects its boundary, where ours accepts it. So that rho is lowered
    until the rows on the boundary have f > 0, despite rounding.
    """
    c, rho = FLOAT64.lift(solution.coef[solution.support]), -float(solution.bias)
    error = _float64_error(solution)
    if PROBLEMS[solution.task].is_one_class:
        rho = _just_below(rho - solution.boundary_width - error)
    header: dict[str, Any] = {"rho": [rho]}
    order = np.arange(len(c))
    if solution.classes is not None:
        order = np.argsort(c < 0, kind="stable")
        header["label"] = [int(label) for label in solution.classes[::-1]]
        header["nr_sv"] = [int((c > 0).sum()), int((c < 0).sum())]
    return header, solution.support[order], solution.support_vectors[order], c[order, None]


def _contents_of_pairs(model: OneVsOne) -> Contents:
    """The labels stay in order, so that tied votes go the same way, and so each f is negated.

    Each rho is lowered by one unit in its last place, so that f = 0 votes for the lesser label.
    """
    for solution in model.solutions:
        _float64_error(solution)
    header = {
        "rho": [_just_below(float(solution.bias)) for solution in model.solutions],
        "label": [int(label) for label in model.classes],
        "nr_sv": model.layout.counts,
    }
    return header, model.layout.support, model.layout.vectors, 0.0 - model.layout.coef


def _just_below(x: float) -> float:
    return x - max(math.ulp(x), sys.float_info.min)


def _key_of(table: dict[str, Any], value: Any) -> str:
    return next(key for key in table if table[key] == value)


def _words(values: Any) -> str:
    return " ".join(map(repr, values))
