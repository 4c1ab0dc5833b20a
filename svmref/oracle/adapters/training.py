"""A trained model and its training data, as one problem and one answer for each machine."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.model import Machine, TrainedModel
from svmref.labels import class_weighted
from svmref.numerics.arrays import Array, Matrix
from svmref.oracle.candidate import Candidate
from svmref.problems import Multiclass, Problem
from svmref.quoting import listed


@dataclass(frozen=True, eq=False)
class Training:
    """What a model is said to have been trained on.

    Attributes:
        X: The rows, checked; or their Gram matrix.
        y: Their labels or targets, checked; None in one-class.
        settings: Those of a problem's `settings` that are known. They overrule the model's.
        sample_weight: The rows' own weights.
        class_weight: A factor for the weights of each label's rows, 1 where none is given.
        weighs_rest: Whether those factors also act on the rest, in one class against the rest.
            In LIBLINEAR they do not.
    """

    X: Matrix
    y: Any
    settings: Mapping[str, Any] = field(default_factory=dict)
    sample_weight: Array | None = None
    class_weight: Mapping[Any, float] = field(default_factory=dict)
    weighs_rest: bool = True

    def weights(self, only: tuple[Any, ...] = ()) -> Array:
        """Each row's own weight times its class's. If classes are named, `only` theirs count."""
        v = np.ones(self.X.shape[0]) if self.sample_weight is None else self.sample_weight
        factors = {c: factor for c, factor in self.class_weight.items() if not only or c in only}
        return class_weighted(factors, self.y, v) if factors else v

    def stating(self, **settings: Any) -> Training:
        """The same training, with these settings too."""
        return replace(self, settings={**self.settings, **settings})


class Part(NamedTuple):
    """One machine of a model, ready to audit. `rows` are the training rows of its problem."""

    name: str
    rows: Array
    problem: Problem
    candidate: Candidate


def known_settings(model: TrainedModel, training: Training) -> dict[str, Any]:
    """The arguments of each machine's problem that are stated, or that the model records."""
    stated = {name: value for name, value in training.settings.items() if value is not None}
    known, wanted = model.settings | stated, (*model.kind.scalar_names(), "loss", "bias_penalty")
    return {name: known[name] for name in wanted if name in known}


def parts_of(model: TrainedModel, training: Training) -> Iterator[Part]:
    """Each machine's problem and answer. A joint model is one part."""
    X, n, settings = training.X, training.X.shape[0], known_settings(model, training)
    if model.joint:
        v, settings["strategy"] = training.weights(), model.settings["strategy"]
        joint = Multiclass(X, training.y, kernel=model.kernel, sample_weight=v, **settings)
        answer = stacked_candidate(model.machines, n)
        if not model.only_planes:  # It predicts from its own copy of the support vectors.
            answer = replace(answer, decision_function=model.decision_function)
        yield Part("", np.arange(n), joint, answer)
        return
    for machine in model.machines:
        rows, against_rest = machine.rows(training.y, n), len(machine.classes) == 1
        data = [X if len(rows) == n else model.kernel.subset(X, rows)]
        if against_rest:
            data.append(np.where(training.y == machine.classes[0], 1, -1))
        elif not model.kind.is_one_class:
            data.append(training.y[rows])
        v = training.weights(machine.classes if against_rest and not training.weighs_rest else ())
        weights = None if (v == 1).all() else v[rows]
        problem = model.kind(*data, kernel=model.kernel, sample_weight=weights, **settings)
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
