"""A trained model and its training data, as one problem and one answer for each machine."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.data import Data, Layout
from svmref.formats.model import Machine, TrainedModel
from svmref.labels import as_labels
from svmref.numerics.arrays import Array, Matrix, as_vector
from svmref.oracle.candidate import Candidate
from svmref.problems import Multiclass, Problem
from svmref.quoting import listed


class Part(NamedTuple):
    """One machine of a model, ready to audit. `rows` are the training rows of its problem."""

    name: str
    rows: Array
    problem: Problem
    candidate: Candidate


def known_settings(model: TrainedModel, data: Data) -> dict[str, Any]:
    """The arguments of each machine's problem that are stated, or else that the model records."""
    known, wanted = model.settings | data.parameters, model.kind.scalar_names()
    return {name: known[name] for name in (*wanted, "loss", "bias_penalty") if name in known}


def parts_of(model: TrainedModel, data: Data) -> Iterator[Part]:
    """Each machine's problem and answer. A joint model is one part."""
    X, n, settings = data.X, data.X.shape[0], known_settings(model, data)
    if model.joint:
        v, settings["strategy"] = data.weights, model.settings["strategy"]
        joint = Multiclass(X, data.targets, kernel=model.kernel, sample_weight=v, **settings)
        answer = stacked_candidate(model.machines, n)
        if not model.only_planes:  # It predicts from its own copy of the support vectors.
            answer = replace(answer, decision_function=model.decision_function)
        yield Part("", np.arange(n), joint, answer)
        return
    for machine in model.machines:
        rows, v = machine.rows(data.y, n), data.weights
        arrays = [X if len(rows) == n else model.kernel.subset(X, rows)]
        if len(machine.classes) == 1:
            (label,) = machine.classes
            arrays.append(np.where(data.y == label, 1, -1))
            if model.source != "svmref":  # LIBLINEAR gives the rest no class weights.
                v = data.stating(class_weight={label: data.class_weight.get(label, 1)}).weights
        elif not model.kind.is_one_class:
            arrays.append(data.targets[rows])
        weights = None if (v == 1).all() else v[rows]
        problem = model.kind(*arrays, kernel=model.kernel, sample_weight=weights, **settings)
        sides = [*sorted(machine.classes, key=model.labels.index), "the rest"]
        name = "{} against {}".format(*sides) if machine.classes else ""
        yield Part(name, rows, problem, _candidate(machine, rows))


def stacked_candidate(machines: Sequence[Machine], n: int) -> Candidate:
    """The answer to a `Multiclass` problem on n rows, with a row for each machine."""
    machines = sorted(map(_positive_for_greater, machines), key=lambda m: m.classes[::-1])
    bias = np.array([machine.bias for machine in machines])
    if machines[0].coef is None:
        return Candidate(w=np.array([machine.w for machine in machines]), bias=bias)
    coef = np.zeros((len(machines), n), np.result_type(bias, float))  # Objects beyond float64.
    for row, machine in zip(coef, machines, strict=True):
        row[machine.support] = machine.coef
    return Candidate(coef=coef, bias=bias)


def training_data(kind: type[Problem], X: Matrix, y: Any, **settings: Any) -> Data:
    """The rows that a model was trained on, with the targets that its kind of problem needs."""
    if kind.is_one_class:
        y = None
    elif y is None:
        raise InvalidInput(f"the audit of a {kind.task} model needs the labels or targets y")
    else:
        y = as_vector(y, "y", X.shape[0]) if kind.is_regression else as_labels(y, X.shape[0])
    return Data(X, y, Layout(X.shape[1])).stating(**settings)


def wrong_data(difference: str) -> InvalidInput:
    """The refusal of data that cannot be what the model was trained on."""
    return InvalidInput(f"{difference}. An audit needs the very data that the model was trained on")


def require_labels(labels: Sequence[Any], y: Array) -> None:
    """Refuse data whose classes are not the model's."""
    found = np.unique(y).tolist()
    if set(found) != set(labels):
        ours, theirs = listed(sorted(labels), quoted=repr), listed(found, quoted=repr)
        raise wrong_data(f"the model has the classes {ours}, but the data has {theirs}")


def _positive_for_greater(machine: Machine) -> Machine:
    flipped = len(machine.classes) == 2 and machine.classes[0] < machine.classes[1]
    return machine.negated() if flipped else machine


def _candidate(machine: Machine, rows: Array) -> Candidate:
    m = _positive_for_greater(machine)
    support = None if m.support is None else rows.searchsorted(m.support)
    numbers = {"coef": m.coef, "support_vectors": m.support_vectors, "w": m.w, "bias": m.bias}
    return Candidate(**{**numbers, "support": support, **m.extra})
