"""Audits of other libraries' models.

A file or a fitted estimator first becomes a `TrainedModel`, and `model.audit_model` judges that.
`libsvm`, `liblinear` and `sklearn_audit` add what is peculiar to each library. The two functions
here choose among them for whatever a model file holds.
"""

from __future__ import annotations

import math
from dataclasses import replace

from svmref.errors import InvalidInput
from svmref.formats.data import Data
from svmref.formats.model import Machine, TrainedModel
from svmref.kernels import Kernel
from svmref.oracle.adapters.liblinear import audit_liblinear
from svmref.oracle.adapters.libsvm import audit_libsvm
from svmref.oracle.adapters.model import audit_model
from svmref.oracle.audit import audit
from svmref.oracle.candidate import Candidate
from svmref.oracle.report import Finding, Report

#: Old versions of LIBSVM write a kernel's parameters with six digits.
SAME_PARAMETER = 1e-5


def audit_file(model: TrainedModel, data: Data, tol: float, zero_based: bool = False) -> Report:
    """Judge a model from `read_model`. With `zero_based`, a table's first column is feature 0."""
    if data.kind is not model.kind:
        raise InvalidInput(f"the model does {model.task}, but the stated task is {data.kind.task}")
    given, strategy = data.parameters, model.settings.get("strategy", "one-vs-one")
    if (other := given.pop("strategy", strategy)) != strategy:
        raise InvalidInput(f"the model is {strategy}, but the stated strategy is {other}")
    if not _same(model.kernel, data.kernel):
        message = f"The model's kernel is {model.kernel}, but {data.kernel} was stated."
        return Report(findings=(Finding("settings", message),))
    if model.source == "svmref":
        return audit_model(model, data, tol)
    if data.sample_weight is not None:
        raise InvalidInput("the problem has sample weights, which the training tool does not take")
    given |= {"class_weight": data.class_weight, "tol": tol}
    first_index = data.layout.first_index
    if model.source == "liblinear":
        if first_index == 0:
            raise InvalidInput("the data counts features from 0, which LIBLINEAR cannot train on")
        given.pop("loss", None)
        return audit_liblinear(model, data.X, data.y, **given)
    if first_index is None:
        first_index = 0 if zero_based or model.layout.first_index == 0 else 1
    # The stated kernel may have the digits that an old file lacks.
    model, serials = replace(model, kernel=data.kernel), data.layout.serials or None
    return audit_libsvm(model, data.X, data.y, first_index=first_index, serials=serials, **given)


def audit_candidate(candidate: Candidate, data: Data, tol: float) -> Report:
    """Judge a candidate. If it is one machine, whichever of C, ν and ε is missing is inferred."""
    if not data.multiclass:
        labels = () if data.classes is None else tuple(data.classes.tolist())
        given = {name: value for name, value in vars(candidate).items() if value is not None}
        model = TrainedModel(
            source="candidate",
            task=data.kind.task,
            kernel=data.kernel,
            labels=labels,
            machines=(Machine(classes=labels[::-1], extra=given),),
            layout=data.layout,
        )
        return audit_model(model, data, tol)
    if not data.parameters.keys() >= set(data.kind.scalar_names()):
        raise InvalidInput("a candidate of several machines needs its C or nu stated")
    return audit(data.problem(), candidate, tol=tol)


def _same(kernel: Kernel, other: Kernel) -> bool:
    return type(kernel) is type(other) and all(
        math.isclose(value, getattr(other, name), rel_tol=SAME_PARAMETER)
        for name, value in vars(kernel).items()
    )
