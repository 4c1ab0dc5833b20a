"""A solution or a model of many classes as a JSON object, exact to the last bit."""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from svmref.certificate import Certificate
from svmref.errors import InvalidInput
from svmref.formats.json_text import choice, fields, integers, number, numbers, plain
from svmref.formats.problem_json import (
    arguments,
    kernel_from_json,
    kernel_to_json,
    labels_from_json,
    labels_to_json,
    matrix_from_json,
    matrix_to_json,
    settings_from_json,
)
from svmref.multiclass import OnePerClass, OneVsOne
from svmref.numerics.arrays import Array, as_matrix, as_vector, frozen
from svmref.numerics.precision import EXACT, FLOAT64, PRECISIONS, Precision
from svmref.pairs import pairs_of
from svmref.problems import PROBLEMS, STRATEGIES
from svmref.solution import Solution

BY_NAME = {str(precision): precision for precision in PRECISIONS}
#: The part of the objective that each solution records.
OBJECTIVE_FIELDS = ("loss", "bias_penalty")
OPTIONAL = ("classes", "epsilon", "centre", *OBJECTIVE_FIELDS)
REQUIRED = ("precision", *(key for key in arguments(Solution) if key not in OPTIONAL))
MAX_ROWS = 10**8  # Predicting takes memory in proportion to the count that a file claims.
DECIMAL = re.compile(r"-?(inf|[0-9]+(\.[0-9]*)?(e[-+]?[0-9]{1,6})?)")


def objective_of(solution: Solution) -> dict[str, Any]:
    """Its loss and its bias penalty, where they are not the default."""
    return {key: getattr(solution, key) for key in OBJECTIVE_FIELDS if getattr(solution, key)}


def model_to_json(model: Solution | OneVsOne | OnePerClass) -> dict[str, Any]:
    """Every field of a model, under its key in `PARSERS`."""
    if isinstance(model, Solution):
        return {"solution": _solution_to_json(model)}
    value = {"classes": labels_to_json(model.classes)}
    solutions = {"solutions": [_solution_to_json(solution) for solution in model.solutions]}
    if isinstance(model, OneVsOne):
        return {"one_vs_one": {**value, "n": model.n, "rows": plain(model.rows), **solutions}}
    return {"one_per_class": {"strategy": model.strategy, **value, **solutions}}


def _to_digits(values: Any, precision: Precision) -> list[Any]:
    """Beyond float64, each number is a string with enough digits to fix all its bits."""
    return plain(values) if precision == FLOAT64 else [str(precision.lift(x)) for x in values]


def _from_digits(value: Any, what: str, precision: Precision) -> Array:
    if precision == FLOAT64:
        return numbers(value, what, 1)
    if not isinstance(value, list) or not all(
        isinstance(x, str) and DECIMAL.fullmatch(x) for x in value
    ):
        raise InvalidInput(f"in {precision} precision, {what} must hold numbers as strings")
    return precision.lift(np.array(value, dtype=object))


def _solution_to_json(solution: Solution) -> dict[str, Any]:
    """Every field of a solution."""
    precision = solution.precision
    bias, centred_bias = _to_digits([solution.bias, solution.centred_bias], precision)
    return {
        "task": solution.task,
        "kernel": kernel_to_json(solution.kernel),
        "classes": None if solution.classes is None else labels_to_json(solution.classes),
        "precision": str(precision),
        "bias": bias,
        "bias_interval": _to_digits(solution.bias_interval, precision),
        "epsilon": solution.epsilon,
        "centre": plain(solution.centre),
        "centred_bias": centred_bias,
        "certificate": plain(_certificate_to_json(solution.certificate)),
        "iterations": int(solution.iterations),
        "coef": _to_digits(solution.coef, precision),
        "support_vectors": matrix_to_json(solution.support_vectors),
        **plain(objective_of(solution)),
    }


def _solution_from_json(value: Any) -> Solution:
    """The solution that `_solution_to_json` described, with its parts checked to fit together."""
    given = fields(value, "a solution", REQUIRED, OPTIONAL)
    task = choice(given["task"], "task", PROBLEMS)
    precision = BY_NAME[choice(given["precision"], "precision", BY_NAME)]
    coef = _from_digits(given["coef"], "coef", precision)
    biases = _from_digits([given["bias"], given["centred_bias"]], "bias", precision)
    interval = _from_digits(given["bias_interval"], "bias_interval", precision)
    vectors = as_matrix(matrix_from_json(given["support_vectors"], "support_vectors"))
    kernel = kernel_from_json(given["kernel"])
    classes = labels_from_json(given["classes"], "classes") if "classes" in given else None
    centre = numbers(given["centre"], "centre", 1) if "centre" in given else None
    two_classes = classes is not None and len(set(classes)) == len(classes) == 2
    faults = {
        "coef and bias must be finite": not np.isfinite(FLOAT64.lift([*coef, *biases])).all(),
        "bias_interval must have two ends": len(interval) != 2,
        "each non-zero coef needs one support vector": np.count_nonzero(coef) != vectors.shape[0],
        "only a classifier has classes, and it has two": (
            not two_classes if PROBLEMS[task].is_classification else classes is not None
        ),
        "only the linear kernel has a centre": centre is not None and not kernel.linear,
    }
    for rule, broken in faults.items():
        if broken:
            raise InvalidInput(f"the solution is damaged: {rule}")
    bias, centred_bias = biases.tolist()
    return Solution(
        task=task,
        kernel=kernel,
        coef=frozen(coef),
        bias=bias,
        bias_interval=tuple(interval.tolist()),
        certificate=_certificate(given["certificate"]),
        support_vectors=vectors,
        classes=None if classes is None else frozen(classes),
        epsilon=number(given["epsilon"], "epsilon") if "epsilon" in given else None,
        centre=None if centre is None else as_vector(centre, "centre", vectors.shape[1]),
        centred_bias=centred_bias,
        iterations=_count(given, "iterations"),
        **settings_from_json({k: given[k] for k in OBJECTIVE_FIELDS if k in given}, PROBLEMS[task]),
    )


def _one_vs_one_from_json(value: Any) -> OneVsOne:
    given = fields(value, "a one-vs-one model", arguments(OneVsOne))
    classes, n = labels_from_json(given["classes"], "classes"), _count(given, "n")
    solutions = _solutions(given["solutions"], math.comb(len(classes), 2))
    if not isinstance(given["rows"], list) or len(given["rows"]) != len(solutions):
        raise InvalidInput("the model is damaged: each pair of classes needs its rows")
    if n > MAX_ROWS:
        raise InvalidInput(f"the model is damaged: it claims {n:,} training rows")
    rows = tuple(frozen(integers(part, "rows")) for part in given["rows"])
    for pair, solution, members in zip(pairs_of(len(classes)), solutions, rows, strict=True):
        fits = len(members) == len(solution.coef) and (members < n).all()
        if not fits or not np.array_equal(np.asarray(solution.classes), classes[list(pair)]):
            raise InvalidInput(f"the model is damaged: the solution for pair {pair} does not fit")
    return OneVsOne(frozen(classes), solutions, rows, n)


def _one_per_class_from_json(value: Any) -> OnePerClass:
    given = fields(value, "a model of one function a class", arguments(OnePerClass))
    classes = labels_from_json(given["classes"], "classes")
    solutions = _solutions(given["solutions"], len(classes))
    if len({len(solution.coef) for solution in solutions}) > 1 or len(set(classes)) < len(classes):
        raise InvalidInput("the model is damaged: its classes or its solutions do not fit together")
    return OnePerClass(
        choice(given["strategy"], "strategy", STRATEGIES[1:]), frozen(classes), solutions
    )


def _solutions(value: Any, count: int) -> tuple[Solution, ...]:
    """So many solutions, with one task, one kernel and one width."""
    solutions = tuple(map(_solution_from_json, value)) if isinstance(value, list) else ()
    kinds = {(s.task, s.kernel, s.support_vectors.shape[1]) for s in solutions}
    if len(solutions) != count or len(kinds) != 1:
        raise InvalidInput(f"the model is damaged: its classes need {count} solutions of one kind")
    return solutions


#: The key under which a file holds each kind of model, and the function that reads it.
PARSERS: dict[str, Callable[[Any], Solution | OneVsOne | OnePerClass]] = {
    "solution": _solution_from_json,
    "one_vs_one": _one_vs_one_from_json,
    "one_per_class": _one_per_class_from_json,
}


def _count(given: dict[str, Any], key: str) -> int:
    return int(integers([given[key]], key)[0])


def _certificate_to_json(certificate: Certificate) -> dict[str, Any]:
    """A ridge of zero is left out, so that readers which know of none can open the file."""
    return {key: x for key, x in dataclasses.asdict(certificate).items() if key != "ridge" or x}


def _certificate(value: Any) -> Certificate:
    required = [key for key in arguments(Certificate) if key != "ridge"]
    given = fields(value, "a certificate", required, ["ridge"])
    precision = choice(given.pop("precision"), "precision", [*BY_NAME, str(EXACT)])
    return Certificate(precision=precision, **{key: number(x, key) for key, x in given.items()})
