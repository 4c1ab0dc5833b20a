"""Audit a model that svmref saved, trusting nothing in it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from svmref.kernels import Precomputed
from svmref.multiclass import OneVsOne
from svmref.numerics.arrays import Array
from svmref.oracle.adapters.inference import audit_unstated
from svmref.oracle.adapters.parts import Part, Training, require_labels, wrong_data
from svmref.oracle.candidate import Candidate
from svmref.oracle.report import Report
from svmref.solution import Solution


def audit_saved(
    model: Solution | OneVsOne, training: Training, given: Mapping[str, float], tol: float
) -> Report:
    """Judge the model's coefficients, and its predictions too, with its certificate set aside."""
    if training.X.shape[1] != model.n_features:
        raise wrong_data(
            f"the model has {model.n_features} features, but the data has {training.X.shape[1]}"
        )
    if model.classes is not None:
        require_labels(model.classes.tolist(), training.y[training.weights > 0])
    return audit_unstated(training, list(_parts(model, training)), given, tol)


def _parts(model: Solution | OneVsOne, training: Training) -> Iterator[Part]:
    if isinstance(model, Solution):
        yield Part("", np.arange(len(training.weights)), _candidate(model))
        return
    for solution in model.solutions:
        classes: Array = np.asarray(solution.classes)
        rows = np.flatnonzero(np.isin(training.y, classes) & (training.weights > 0))
        yield Part("{} against {}".format(*classes.tolist()), rows, _candidate(solution))


def _candidate(solution: Solution) -> Candidate:
    """Support vectors are matched by value where there are any, so rows may come in any order."""
    shown = {"bias": solution.bias, "decision_function": solution.decision_function}
    if isinstance(solution.kernel, Precomputed):
        return Candidate(coef=solution.coef, **shown)
    coef = solution.coef[solution.support]
    return Candidate(support_vectors=solution.support_vectors, coef=coef, **shown)
