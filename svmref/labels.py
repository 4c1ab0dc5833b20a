"""Class labels: numbers or text, kept as the user gave them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array, as_number, as_vector, frozen, one_per_row


def as_labels(y: Any, rows: int) -> Array:
    """A copy of y, which must hold one label for each row and none that is missing."""
    try:
        labels = np.array(y)
    except ValueError as error:
        raise InvalidInput(f"y must hold one label for each row: {error}") from None
    labels = one_per_row(labels, "y", rows)
    if labels.dtype == object or (labels.dtype.kind == "U" and not isinstance(y, np.ndarray)):
        labels = _of_one_kind(np.array(y, dtype=object).reshape(rows))
    if labels.dtype.kind not in "biuUS":
        as_vector(labels, "y", rows)
    return frozen(labels)


def classes_of(labels: Array) -> Array:
    """The distinct labels in increasing order. There must be at least two."""
    classes = np.unique(labels)
    if len(classes) < 2:
        raise InvalidInput(
            f"y has only one class, {classes.tolist()[0]!r}; at least two are needed"
        )
    return frozen(classes)


def class_factors(class_weight: Any, y: Array, v: Array | None = None) -> dict[Any, float]:
    """The factor that `class_weight` gives each label in y, whose rows have the weights v."""
    classes, code = np.unique(y, return_inverse=True)
    labels, totals = classes.tolist(), np.bincount(code, v).tolist()
    if class_weight is None:
        return dict.fromkeys(labels, 1.0)
    if isinstance(class_weight, str) and class_weight == "balanced":
        share = sum(totals) / sum(total > 0 for total in totals)
        return {c: share / total if total else 0.0 for c, total in zip(labels, totals, strict=True)}
    if not isinstance(class_weight, Mapping):
        raise InvalidInput(
            f'class_weight must be "balanced" or a dict from labels to weights, '
            f"not {class_weight!r}"
        )
    # A fold may lack a class, so a spare key is a slip only if some label has no weight.
    unknown = [key for key in class_weight if key not in labels]
    if unknown and not all(label in class_weight for label in labels):
        raise InvalidInput(f"class_weight has the key {unknown[0]!r}, but the labels are {labels}")
    factors = {c: as_number(class_weight.get(c, 1), f"the weight of class {c!r}") for c in labels}
    if negative := [label for label, factor in factors.items() if factor < 0]:
        raise InvalidInput(f"the weight of class {negative[0]!r} is negative")
    return factors


def class_weighted(factors: Mapping[Any, float], y: Array, v: Array | None = None) -> Array:
    """Each row's weight v times the factor of its label, which is 1 where none is given."""
    classes, code = np.unique(y, return_inverse=True)
    each = np.array([factors.get(label, 1.0) for label in classes.tolist()])[code]
    return each if v is None else each * v


def _of_one_kind(labels: Array) -> Array:
    """NumPy would turn a NaN among text labels into a class called "nan"."""
    text = [isinstance(label, str) for label in labels]
    if any(text) and not all(text):
        i = text.index(False)
        raise InvalidInput(f"y[{i}] is {labels[i]!r}, but other labels are text: is it missing?")
    return np.array(labels.tolist())
