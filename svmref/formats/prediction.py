"""Applying a model file to a data file, whose rows may be wider than the training rows were."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.data import Data, Layout
from svmref.formats.liblinear_model import LiblinearModel
from svmref.formats.libsvm_model import LibsvmModel
from svmref.formats.rows import widened
from svmref.formats.saved import SavedModel
from svmref.kernels import DistanceKernel, Precomputed
from svmref.multiclass import OneVsOne
from svmref.numerics.arrays import Array, Matrix
from svmref.numerics.gram import gram_operator
from svmref.pairs import unpack, votes

Predictor = SavedModel | LibsvmModel | LiblinearModel


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a model says of some rows.

    Attributes:
        y: Each row's label or value.
        f: Each row's decision value, or one column for each of the model's decision functions.
            It is None where it was not asked for and would cost more.
    """

    y: Array
    f: Array | None


def training_layout(model: Predictor) -> Layout:
    """All that a model file tells of its training file's layout."""
    if isinstance(model, SavedModel):
        return model.layout
    if isinstance(model, LiblinearModel):
        return Layout(max(len(model.w), 1), first_index=1)
    if isinstance(model.kernel, Precomputed):
        return Layout(int(model.vectors.values.max(initial=1)))
    if model.vectors.first_index == 0:
        return Layout(model.vectors.last_index + 1, first_index=0)
    return Layout(max(model.vectors.last_index, 1))


def predict(model: Predictor, data: Data, values: bool = False) -> Prediction:
    """The predictions for data that was read with `like=training_layout(model)`."""
    width, training = data.X.shape[1], training_layout(model)
    sparse_files = data.layout.first_index is not None and not training.roles
    open_ended = sparse_files or isinstance(model, LibsvmModel)  # Its vectors show no width.
    if width < training.width or (width > training.width and not open_ended):
        raise InvalidInput(f"the model has {training.width} features, but the data has {width}")
    if isinstance(model, SavedModel):
        machine, Z = _of_one_width(model.model, data.X)
        return Prediction(machine.predict(Z), machine.decision_function(Z) if values else None)
    if isinstance(model, LibsvmModel):
        f = _kernel_values(model, data)
        choices = votes(f <= 0, len(model.labels)).argmax(axis=1) if model.labels else None
    else:
        f = data.X[:, : len(model.w)] @ model.w + model.intercept
        choices = f.argmax(axis=1) if len(model.labels) > 2 else (f[:, 0] <= 0).astype(int)
    if not np.isfinite(f).all():
        raise InvalidInput("the decision values overflow float64; scale the data as in training")
    if model.labels:
        y = np.array(model.labels)[choices]
    else:
        y = np.where(f[:, 0] > 0, 1, -1) if model.task == "one-class" else f[:, 0]
    return Prediction(y, f[:, 0] if f.shape[1] == 1 else f)


def _of_one_width(model: Any, Z: Matrix) -> tuple[Any, Matrix]:
    """A model and rows of one width. Features beyond the training file's were zero in it.

    They add nothing to an inner product, but they do add to a distance.
    """
    if Z.shape[1] == model.n_features:
        return model, Z
    if not isinstance(model.kernel, DistanceKernel):
        return model, Z[:, : model.n_features]
    if isinstance(model, OneVsOne):
        return replace(model, solutions=tuple(_of_one_width(s, Z)[0] for s in model.solutions)), Z
    return replace(model, support_vectors=widened(model.support_vectors, Z.shape[1])), Z


def _kernel_values(model: LibsvmModel, data: Data) -> Array:
    if isinstance(model.kernel, Precomputed):
        X = model.vectors.values.astype(int) - 1
    else:
        zero_based = 0 in (data.layout.first_index, model.vectors.first_index)
        X = model.vectors.matrix(0 if zero_based else 1, data.X.shape[1])
    gram, n = gram_operator(model.kernel, X, data.X), len(model.vectors)
    machines = (
        unpack(model.coef, model.counts) if model.labels else [(np.arange(n), model.coef[:, 0])]
    )
    sums = [gram.matvec(np.bincount(rows, coef, minlength=n)) for rows, coef in machines]
    return np.column_stack(sums) - model.rho


def scores(task: str, predicted: Array, y: Array | None) -> dict[str, Any]:
    """How predictions compare with a file's own targets, if it has them."""
    if task == "one-class":
        return {"outliers": int((predicted < 0).sum())}
    if y is None:
        return {}
    if "regression" in task:
        return {"mean_squared_error": float(np.mean((predicted - y) ** 2))}
    if "U" in (y.dtype.kind, predicted.dtype.kind):
        y, predicted = y.astype(str), predicted.astype(str)
    correct = int((predicted == y).sum())
    return {"accuracy": correct / len(y), "correct": correct}
