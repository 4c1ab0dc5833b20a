"""Answers that are right for features that the program scaled on its own."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from svmref.kernels import Precomputed
from svmref.numerics.arrays import Array, dense, is_sparse
from svmref.numerics.precision import FLOAT64
from svmref.oracle.audit.answer import Unusable
from svmref.oracle.audit.case import Case
from svmref.oracle.diagnosis.kernel import promising
from svmref.oracle.diagnosis.trial import Trial, Trials

#: The most entries of a sparse X that are made dense in order to scale them.
DENSE_ENTRIES = 20_000_000


def standardised(case: Case) -> Trials:
    message = (
        "The features are standardised unasked: the answer is optimal once each is {}scaled to "
        "variance 1. That is another problem, so turn the scaling off or scale X yourself."
    )
    for X in _dense_features(case):
        deviations = [X.std(axis=0, ddof=ddof) for ddof in range(min(len(X), 2))]
        yield from _rescaled(case, X.mean(axis=0), deviations, message.format("centred and "))
        yield from _rescaled(case, 0 * X[0], deviations, message.format(""))


def min_max(case: Case) -> Trials:
    message = (
        "The features are min-max scaled unasked: the answer is optimal once each is scaled to "
        "{}. That is another problem, so turn the scaling off or scale X yourself."
    )
    for X in _dense_features(case):
        least, extent = X.min(axis=0), np.ptp(X, axis=0)
        yield from _rescaled(case, least, [extent], message.format("[0, 1]"))
        yield from _rescaled(case, least + extent / 2, [extent / 2], message.format("[−1, 1]"))


def _dense_features(case: Case) -> list[Array]:
    X = case.problem.X
    too_large = is_sparse(X) and math.prod(X.shape) > DENSE_ENTRIES
    return [] if too_large or isinstance(case.problem.kernel, Precomputed) else [dense(X)]


def _rescaled(case: Case, centre: Array, scales: Iterable[Array], message: str) -> Trials:
    for scale in scales:
        for variant in _variants(case, centre, np.where(scale > 0, scale, 1)):
            yield Trial(message, variant)


def _variants(case: Case, centre: Array, scale: Array) -> list[Case]:
    """The case on (X − centre) / scale. Its vectors and w may be in either set of coordinates."""
    X = (dense(case.problem.X) - centre) / scale
    try:
        answer = case.answer
    except Unusable:
        return [_model_alone(case, X)]
    if not promising(case, case.problem.kernel, X):
        return []
    if answer.w is None:
        outputs = tuple(replace(o, Z=(dense(o.Z) - centre) / scale) for o in case.outputs)
        return [case.restated(X=X).knowing(answer=answer, outputs=outputs)]
    w = FLOAT64.lift(answer.w)
    bias = None if answer.bias is None else answer.bias + w @ centre
    return [_model_alone(case, X), _model_alone(case, X, w=w * scale, bias=bias)]


def _model_alone(case: Case, X: Array, **numbers: object) -> Case:
    """The program's functions expect rows as they were, so they are left out."""
    model = replace(case.candidate, decision_function=None, predict=None, points=None, **numbers)
    return replace(case, candidate=model).restated(X=X)
