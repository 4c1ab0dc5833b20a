"""Class labels: numbers or text, kept as the user gave them."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmref.arrays import Array, as_vector, frozen, one_per_row
from svmref.errors import InvalidInput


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


def _of_one_kind(labels: Array) -> Array:
    """NumPy would turn a NaN among text labels into a class called "nan"."""
    text = [isinstance(label, str) for label in labels]
    if any(text) and not all(text):
        i = text.index(False)
        raise InvalidInput(f"y[{i}] is {labels[i]!r}, but other labels are text: is it missing?")
    return np.array(labels.tolist())
