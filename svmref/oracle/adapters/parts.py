"""A whole model as its machines: each pair of classes is a problem with an answer of its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import Kernel
from svmref.numerics.arrays import Array, Matrix
from svmref.oracle.audit.auditor import audit
from svmref.oracle.candidate import Candidate
from svmref.oracle.report import WORST_ROWS, Finding, Report
from svmref.pairs import pairs_of, rows_of, unpack
from svmref.problems import OneClass, Problem
from svmref.progress import progress

#: The most failed machines of one model for which a cause is sought.
DIAGNOSED = 4


@dataclass(frozen=True, eq=False)
class Training:
    """What a model was trained on, but for C, ν and ε. The weights include any class weights."""

    machine: Any
    X: Matrix
    y: Any
    kernel: Kernel
    weights: Array

    def problem(self, rows: Array, settings: Mapping[str, float]) -> Problem:
        """The problem on these rows."""
        X = self.X if len(rows) == len(self.weights) else rows_of(self.X, rows, self.kernel)
        data = [X] if self.machine is OneClass else [X, self.y[rows]]
        weights = self.weights[rows] if (self.weights != 1).any() else None
        return self.machine(*data, kernel=self.kernel, sample_weight=weights, **settings)


@dataclass(frozen=True, eq=False)
class Part:
    """One machine of a model: its name, its training rows, and its answer on those rows."""

    name: str
    rows: Array
    candidate: Candidate

    def showing(self, **more: Any) -> Part:
        """This part, with more fields in its answer."""
        return replace(self, candidate=replace(self.candidate, **more))


@dataclass(frozen=True, eq=False)
class DualModel:
    """A model in the layout that LIBSVM and scikit-learn share.

    Attributes:
        labels: The classes in the model's order; empty for regression and one-class.
        counts: How many support vectors each class has.
        coef: A row for each support vector, with a column for each other class.
        biases: Each machine's bias. With `coef`, it is positive for the pair's first class.
        support: The training row of each support vector or, if those are not known, None.
        vectors: The support vectors, where `support` is None.
    """

    labels: Sequence[Any]
    counts: Sequence[int]
    coef: Array
    biases: Array
    support: Array | None = None
    vectors: Matrix = None

    def parts(self, training: Training) -> Iterator[Part]:
        """Its machines, each turned to be positive for its greater label."""
        if not self.labels:
            rows, everyone = np.arange(len(training.weights)), np.arange(len(self.coef))
            yield Part("", rows, self._answer(rows, everyone, self.coef[:, 0], self.biases[0]))
            return
        members = [np.flatnonzero(training.y == label) for label in self.labels]
        machines = zip(unpack(self.coef, self.counts), self.biases, strict=True)
        for (i, j), ((both, coef), bias) in zip(pairs_of(len(members)), machines, strict=True):
            first, second = self.labels[i], self.labels[j]
            sign, rows = 1 if first > second else -1, np.sort(np.append(members[i], members[j]))
            answer = self._answer(rows, both[coef != 0], sign * coef[coef != 0], sign * bias)
            yield Part(f"{first} against {second}", rows, answer)

    def mislabelled(self, y: Array) -> Array:
        """The support rows whose label in y is not the class under which the model lists them."""
        if self.support is None or not self.labels:
            return np.empty(0, int)
        return self.support[y[self.support] != np.repeat(self.labels, self.counts)]

    def _answer(self, rows: Array, chosen: Array, coef: Array, bias: float) -> Candidate:
        if self.support is None:
            return Candidate(support_vectors=self.vectors[chosen], coef=coef, bias=bias)
        return Candidate(support=rows.searchsorted(self.support[chosen]), coef=coef, bias=bias)


def audit_parts(
    training: Training, parts: Sequence[Part], settings: Mapping[str, float], tol: float
) -> Report:
    """Audit every machine. The model passes only if each does."""
    reports: dict[str, Report] = {}
    diagnosed: dict[str, Report] = {}
    with progress("Auditing", "machines", len(parts)) as tick:
        for part in parts:
            problem, diagnose = training.problem(part.rows, settings), len(diagnosed) < DIAGNOSED
            report = audit(problem, part.candidate, tol=tol, diagnose=diagnose)
            if len(parts) == 1:
                return report
            reports[part.name] = report
            if diagnose and report.findings:
                diagnosed[part.name] = report
            tick("")
    merged = Report.merge(reports, {part.name: part.rows for part in parts})
    return replace(merged, causes=Report.merge(diagnosed).causes)


def wrong_data(difference: str) -> InvalidInput:
    """The refusal of data that cannot be what the model was trained on."""
    return InvalidInput(f"{difference}. An audit needs the very data that the model was trained on")


def require_labels(labels: Sequence[Any], y: Array) -> None:
    """Refuse data whose classes are not the model's."""
    found = np.unique(y).tolist()
    if set(found) != set(labels):
        raise wrong_data(
            f"the model has the classes {_listed(sorted(labels))}, but the data has "
            f"{_listed(found)}"
        )


def unmatched_support(fault: str, rows: Array) -> Report:
    """The report on a model whose support vectors, at these rows, do not agree with the data."""
    message = (
        f"{len(rows)} support vectors {fault}. Either the model is damaged, or this is not the "
        "data that it was trained on, in the same order and with the same preprocessing."
    )
    shown = tuple(rows[:WORST_ROWS].tolist())
    return Report(findings=(Finding("support", message, "sparse-decision", rows=shown),))


def _listed(labels: Sequence[Any]) -> str:
    return ", ".join(map(repr, labels[:8])) + f" and {len(labels) - 8} more" * (len(labels) > 8)
