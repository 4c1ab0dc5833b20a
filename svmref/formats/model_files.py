"""The model files that LIBSVM, LIBLINEAR and SVMlight write."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.data import Layout
from svmref.formats.libsvm_data import Line, SparseRows, parse_number, parse_rows
from svmref.formats.model import Machine, TrainedModel, bias_penalty_of, pair_machines
from svmref.formats.problem_json import arguments
from svmref.kernels import RBF, Kernel, Linear, Polynomial, Precomputed, Sigmoid
from svmref.numerics.arrays import Array, Matrix
from svmref.probability import Platt
from svmref.problems import PROBLEMS
from svmref.quoting import shown

#: The task of each of LIBSVM's svm_types, in the order of `svm-train -s`.
SVM_TYPES = {
    "c_svc": "classification",
    "nu_svc": "nu-classification",
    "one_class": "one-class",
    "epsilon_svr": "regression",
    "nu_svr": "nu-regression",
}
#: The class of each of its kernel_types, in the order of `svm-train -t`.
KERNEL_TYPES: dict[str, type[Kernel]] = {
    "linear": Linear,
    "polynomial": Polynomial,
    "rbf": RBF,
    "sigmoid": Sigmoid,
    "precomputed": Precomputed,
}
#: For each of LIBLINEAR's solver_types: its `-s`, its task, its loss, and whether it has ‖w‖₁.
SOLVER_TYPES = {
    "L2R_LR": (0, "classification", "logistic", False),
    "L2R_L2LOSS_SVC_DUAL": (1, "classification", "squared-hinge", False),
    "L2R_L2LOSS_SVC": (2, "classification", "squared-hinge", False),
    "L2R_L1LOSS_SVC_DUAL": (3, "classification", "hinge", False),
    "MCSVM_CS": (4, "classification", "hinge", False),
    "L1R_L2LOSS_SVC": (5, "classification", "squared-hinge", True),
    "L1R_LR": (6, "classification", "logistic", True),
    "L2R_LR_DUAL": (7, "classification", "logistic", False),
    "L2R_L2LOSS_SVR": (11, "regression", "squared-epsilon", False),
    "L2R_L2LOSS_SVR_DUAL": (12, "regression", "squared-epsilon", False),
    "L2R_L1LOSS_SVR_DUAL": (13, "regression", "epsilon", False),
    "ONECLASS_SVM": (21, "one-class", "hinge", False),
}
CRAMMER_SINGER = 4

LIBSVM_KEYS = (
    *("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"),
    *("label", "probA", "probB", "prob_density_marks", "nr_sv"),
)
LIBLINEAR_KEYS = ("solver_type", "nr_class", "label", "nr_feature", "bias", "rho")
#: What SVMlight's header lines hold, in order. The file itself names them only in comments.
SVMLIGHT_KEYS = ("version", "-t", "-d", "-g", "-s", "-r", "-u", "features", "rows", "count", "b")


@dataclass(frozen=True)
class Header:
    """The `key value ...` lines that start a model file: each key's line number and words."""

    fields: dict[str, tuple[int, list[str]]]

    def where(self, key: str) -> str:
        """The start of a message about a key."""
        return f"line {self.fields[key][0]}: {key}"

    def words(self, key: str, count: int) -> list[str]:
        """The key's values, of which there must be `count`."""
        if key not in self.fields:
            raise InvalidInput(f"the header has no {key} line")
        words = self.fields[key][1]
        if len(words) != count:
            raise InvalidInput(f"{self.where(key)} has {len(words)} values, but needs {count}")
        return words

    def choice(self, key: str, choices: Collection[str]) -> str:
        """The key's one value, which must be among `choices`."""
        (word,) = self.words(key, 1)
        if word not in choices:
            raise InvalidInput(f"{self.where(key)} {shown(word)} is none of {', '.join(choices)}")
        return word

    def numbers(self, key: str, count: int) -> tuple[float, ...]:
        """The key's values as finite numbers."""
        return tuple(parse_number(word, self.where(key)) for word in self.words(key, count))

    def integers(self, key: str, count: int, least: int | None = None) -> tuple[int, ...]:
        """The key's values as whole numbers."""
        values = self.numbers(key, count)
        for value in values:
            if not value.is_integer():
                raise InvalidInput(f"{self.where(key)} {value} is not a whole number")
            if least is not None and value < least:
                raise InvalidInput(f"{self.where(key)} is {value:g}, but must be at least {least}")
        return tuple(int(value) for value in values)

    def labels(self, task: str) -> tuple[int, ...]:
        """The labels in the file's order, or none if the task has none."""
        if not PROBLEMS[task].is_classification:
            return ()
        labels = self.integers("label", self.integers("nr_class", 1, least=1)[0])
        if len(set(labels)) < len(labels):
            raise InvalidInput(f"{self.where('label')} lists a class twice")
        if len(labels) == 1:
            raise InvalidInput("the model was trained on one class only, so it decides nothing")
        return labels


def parse_libsvm_model(lines: Sequence[str]) -> TrainedModel:
    """Parse a model of `svm-train`, which records neither C, ν, ε nor class weights."""
    header, body = _split(lines, LIBSVM_KEYS, "SV")
    task = SVM_TYPES[header.choice("svm_type", SVM_TYPES)]
    kind = KERNEL_TYPES[header.choice("kernel_type", KERNEL_TYPES)]
    kernel = kind(**{key: header.numbers(key, 1)[0] for key in arguments(kind)})
    (total,) = header.integers("total_sv", 1, least=0)
    labels = header.labels(task)
    counts = header.integers("nr_sv", len(labels), least=0) if labels else ()
    if labels and sum(counts) != total:
        raise InvalidInput(f"{header.where('nr_sv')} adds up to {sum(counts)}, not to {total}")
    classes = len(labels) or 2
    biases = [-rho for rho in header.numbers("rho", math.comb(classes, 2))]
    coef, vectors = _support_vectors(lines, body, total, classes - 1)
    if kernel.takes_features:
        layout, X = _features(vectors)
        machines = pair_machines(labels, counts, coef, biases, support_vectors=X)
    else:
        serials = _serials(body, vectors)
        layout = Layout(int(serials.max(initial=1)))
        machines = pair_machines(labels, counts, coef, biases, support=serials - 1)
    model = TrainedModel(
        source="libsvm",
        task=task,
        kernel=kernel,
        labels=labels,
        machines=tuple(machines),
        layout=layout,
    )
    with suppress(InvalidInput):  # The estimates are optional, and LIBSVM may write NaN in them.
        if model.kind.is_one_class:
            return replace(model, deciles=header.numbers("prob_density_marks", 10))
        A, B = (header.numbers(key, len(biases)) for key in ("probA", "probB"))
        return replace(model, sigmoids=tuple(map(Platt, A, B)))
    return model


def parse_liblinear_model(lines: Sequence[str]) -> TrainedModel:
    """Parse a model of LIBLINEAR's `train`, which records neither C, ν, ε, weights nor `-R`."""
    header, body = _split(lines, LIBLINEAR_KEYS, "w")
    solver, task, loss, l1 = SOLVER_TYPES[header.choice("solver_type", SOLVER_TYPES)]
    labels, one_class = header.labels(task), PROBLEMS[task].is_one_class
    (features,) = header.integers("nr_feature", 1, least=0)
    (constant,) = header.numbers("bias", 1)
    (rho,) = header.numbers("rho", 1) if one_class else (0.0,)
    _check_length(body, features + (constant >= 0), "lines of weights")
    per_class = len(labels) > 2 or solver == CRAMMER_SINGER
    W, pairs = parse_rows(body, len(labels) if per_class else 1, "weight")
    if len(pairs.values):
        line = body[np.diff(pairs.starts).argmax()][0]
        raise InvalidInput(f"line {line}: a line of weights holds only numbers")
    biases = constant * W[features:].sum(axis=0) - rho + 0.0
    normals = W[:features].T.copy() if features else np.zeros((len(biases), 1))
    classes = [(label,) for label in labels] if per_class else [labels]
    settings: dict[str, Any] = {"loss": loss, "bias_penalty": bias_penalty_of(constant)}
    if per_class:
        settings["strategy"] = "crammer-singer" if solver == CRAMMER_SINGER else "one-vs-rest"
    return TrainedModel(
        source="liblinear",
        task=task,
        kernel=Linear(),
        labels=labels,
        machines=tuple(
            Machine(classes=c, w=w, bias=b)
            for c, w, b in zip(classes, normals, biases, strict=True)
        ),
        layout=Layout(normals.shape[1], first_index=1),
        settings={} if one_class else settings,
        l1=l1,
        solver=solver,
    )


def parse_svmlight_model(lines: Sequence[str], regression: bool) -> TrainedModel:
    """Parse a model of `svm_learn`, which does not even record whether it does regression."""
    filled = [(n, line.partition("#")[0].strip()) for n, line in _filled(lines)]
    header = Header(
        {key: (n, text.split()) for key, (n, text) in zip(SVMLIGHT_KEYS, filled, strict=False)}
    )
    kind = list(KERNEL_TYPES.values())[int(header.choice("-t", list("0123")))]
    keys = {"degree": "-d", "gamma": "-g" if kind is RBF else "-s", "coef0": "-r"}
    kernel = kind(**{name: header.numbers(keys[name], 1)[0] for name in arguments(kind)})
    (count,), (b,) = header.integers("count", 1, least=1), header.numbers("b", 1)
    coef, vectors = _support_vectors(lines, filled[len(SVMLIGHT_KEYS) :], count - 1, 1)
    (layout, X), labels = _features(vectors), () if regression else (1, -1)
    note = "an SVMlight model does not record its task; it was read as a classifier"
    return TrainedModel(
        source="svmlight",
        task="regression" if regression else "classification",
        kernel=kernel,
        labels=labels,
        machines=(Machine(classes=labels, bias=-b, coef=coef[:, 0], support_vectors=X),),
        layout=layout,
        notes=() if regression else (note,),
    )


def _filled(lines: Sequence[str]) -> list[Line]:
    return [(number, text) for number, line in enumerate(lines, 1) if (text := line.strip())]


def _split(lines: Sequence[str], keys: Collection[str], end: str) -> tuple[Header, list[Line]]:
    """Split a model file at the line `end` into its header and the lines that follow."""
    filled = _filled(lines)
    fields: dict[str, tuple[int, list[str]]] = {}
    for position, (number, text) in enumerate(filled):
        if text == end:
            return Header(fields), filled[position + 1 :]
        key, *words = text.split()
        if key not in keys:
            raise InvalidInput(f"line {number}: expected a header key or {end}, not {shown(key)}")
        if key in fields:
            raise InvalidInput(f"line {number}: {key} is given twice")
        fields[key] = number, words
    raise InvalidInput(f"line {len(lines)}: the file ends before its {end} line; it is cut short")


def _check_length(body: Sequence[Line], expected: int, what: str) -> None:
    """Refuse a body that has more or fewer lines than the header promised."""
    if len(body) > expected:
        raise InvalidInput(f"line {body[expected][0]}: the header promises only {expected} {what}")
    if len(body) < expected:
        where = f"line {body[-1][0]}: " if body else ""
        raise InvalidInput(f"{where}the file is cut short after {len(body)} of {expected} {what}")


def _support_vectors(
    lines: Sequence[str], body: Sequence[Line], total: int, columns: int
) -> tuple[Array, SparseRows]:
    """The coefficients and the vectors of a model's last lines, which must be whole."""
    _check_length(body, total, "support vectors")
    coef, vectors = parse_rows(body, columns, "coefficient")
    if total and not lines[-1].endswith("\n") and _may_be_cut(lines, body, vectors):
        raise InvalidInput(
            f"line {len(lines)}: the file stops in mid-line, before the last feature, so it may "
            "be cut short; if it is whole, add a line end"
        )
    return coef, vectors


def _may_be_cut(lines: Sequence[str], body: Sequence[Line], vectors: SparseRows) -> bool:
    """Whether a last line that has no line end may have lost features.

    The tools put a space after every feature, so there only the highest index shows that the line
    is whole. In other files, a line is taken as whole if it goes as far as any other.
    """
    if lines[-1].isspace() or "#" in lines[-1]:
        return False
    ends = np.append(-1, vectors.indices)[vectors.starts[1:]]
    *others, last = np.where(np.diff(vectors.starts) > 0, ends, -1).tolist()
    spaced = any(lines[number - 1].endswith((" ", " \n", "#\n")) for number, _ in body)
    return last < (max if spaced else min)(others, default=0)


def _features(vectors: SparseRows) -> tuple[Layout, Matrix]:
    """Support vectors show that the data counted from 0 only if one of them uses that index."""
    X = vectors.matrix(vectors.first_index)
    return Layout(X.shape[1], first_index=0 if vectors.first_index == 0 else None), X


def _serials(body: Sequence[Line], vectors: SparseRows) -> Array:
    """With a precomputed kernel, each support vector is only its row's serial number."""
    serials = vectors.serials(most=2**53) * (np.diff(vectors.starts) == 1)
    if not serials.all():
        line = body[int(serials.argmin())][0]
        raise InvalidInput(f"line {line}: a precomputed kernel needs just 0:serial here")
    return serials
