"""The one JSON shape of a problem: its task, its kernel, and the arguments of its class."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.json_text import choice, dumps, fields, integers, number, numbers, plain
from svmref.kernels import KERNELS, Kernel
from svmref.numerics.arrays import Array, Matrix, is_sparse
from svmref.problems import OBJECTIVE, SCALARS, STRATEGIES, TASKS, Multiclass, Problem


def arguments(kind: Any) -> list[str]:
    """The names of a kernel's or a problem's arguments."""
    return [field.name for field in dataclasses.fields(kind)]


def kernel_to_json(kernel: Kernel) -> dict[str, Any]:
    """A kernel's name and parameters."""
    if KERNELS.get(kernel.name) is not type(kernel):
        raise InvalidInput(
            "a kernel of your own is code, which a file cannot hold; "
            "use its Gram matrix with Precomputed()"
        )
    return {"name": kernel.name, **vars(kernel)}


def kernel_from_json(value: Any) -> Kernel:
    """The kernel that `kernel_to_json` described. Libraries' defaults differ, so it has none."""
    if not isinstance(value, Mapping):
        raise InvalidInput('kernel must be an object such as {"name": "rbf", "gamma": 0.5}')
    name = choice(value.get("name"), "the kernel's name", KERNELS)
    keys = ["sigma"] if name == "rbf" and "sigma" in value else arguments(KERNELS[name])
    given = fields(value, f"the {name} kernel", ["name", *keys])
    return KERNELS[name](**{key: number(given[key], key) for key in keys})


def matrix_to_json(X: Matrix) -> Any:
    """A list of rows or, if X is sparse or has no rows, its compressed sparse rows."""
    if not is_sparse(X) and len(X):
        return plain(X)
    from scipy.sparse import csr_array

    X = csr_array(X)
    return plain({"shape": X.shape, "indptr": X.indptr, "indices": X.indices, "data": X.data})


def matrix_from_json(value: Any, what: str) -> Matrix:
    """The matrix that `matrix_to_json` described."""
    if not isinstance(value, Mapping):
        return np.empty((0, 0)) if value == [] else numbers(value, what, 2)
    from scipy.sparse import csr_array

    given = fields(value, what, ["shape", "indptr", "indices", "data"])
    shape, indptr, indices = (
        integers(given[key], f"{what}.{key}") for key in ("shape", "indptr", "indices")
    )
    data = numbers(given["data"], f"{what}.data", 1)
    if len(shape) != 2 or len(indptr) != shape[0] + 1 or indptr[-1] != len(data):
        raise InvalidInput(f"{what}.indptr does not fit its shape and its data")
    if (np.diff(indptr) < 0).any() or (indices >= shape[1]).any():
        raise InvalidInput(f"{what} has falling row starts, or indices beyond its shape")
    try:
        return csr_array((data, indices, indptr), shape=tuple(shape))
    except ValueError as error:
        raise InvalidInput(f"{what} is not a valid sparse matrix: {error}") from None


def labels_to_json(labels: Array) -> list[Any]:
    """Labels, which must be numbers, text or truth values."""
    if labels.dtype.kind not in "biufU":
        raise InvalidInput(f"JSON cannot hold labels of type {labels.dtype}; use numbers or str")
    return plain(labels)


def labels_from_json(value: Any, what: str) -> Array:
    """Labels that are all numbers, all text or all truth values."""
    if not isinstance(value, list):
        raise InvalidInput(f"{what} must be a list")
    kinds = [float if type(label) is int else type(label) for label in value]
    for i, kind in enumerate(kinds):
        if kind not in (float, str, bool) or kind is not kinds[0]:
            raise InvalidInput(
                f"{what}[{i}] is {dumps(value[i])[:40]}; use all numbers or all text"
            )
    return np.array(value)


def problem_to_json(problem: Problem) -> dict[str, Any]:
    """A problem as a JSON object. A hard margin has `"C": "inf"`.

    The keys `loss`, `bias_penalty` and `strategy` appear only where they are not the default.
    """
    value = {"task": problem.task, "X": matrix_to_json(problem.X)}
    if not problem.is_one_class:
        value["y"] = labels_to_json(problem.arrays["y"])
    value["kernel"] = kernel_to_json(problem.kernel)
    value |= plain(problem.settings)
    if problem.sample_weight is not None:
        value["sample_weight"] = plain(problem.sample_weight)
    return value


def settings_from_json(given: Mapping[str, Any], kind: type[Problem]) -> dict[str, Any]:
    """Whichever of a problem's `settings` a JSON object holds."""
    names = {"loss": kind.losses, "strategy": STRATEGIES}
    settings = {key: choice(given[key], key, names[key]) for key in names if key in given}
    numeric = [key for key in (*SCALARS, "bias_penalty") if key in given]
    return {key: number(given[key], key) for key in numeric} | settings


def problem_arguments(value: Any) -> tuple[type[Problem], dict[str, Any]]:
    """The class of the problem that a JSON object describes, and the arguments for it."""
    if not isinstance(value, Mapping):
        raise InvalidInput("a problem must be a JSON object")
    kind = TASKS[choice(value.get("task"), "task", TASKS)]
    optional = ["sample_weight", *OBJECTIVE]
    if kind is Multiclass:
        optional.append("C" if "nu" in value else "nu")
    required = ["task", *(key for key in arguments(kind) if key not in optional)]
    optional = [key for key in arguments(kind) if key in optional]
    given = fields(value, f"a {kind.task} problem", required, optional)
    result = {"X": matrix_from_json(given["X"], "X"), "kernel": kernel_from_json(given["kernel"])}
    if kind.is_classification:
        result["y"] = labels_from_json(given["y"], "y")
    for key in {"y", "sample_weight"} & given.keys() - result.keys():
        result[key] = numbers(given[key], key, 1)
    return kind, result | settings_from_json(given, kind)


def problem_from_json(value: Any) -> Problem:
    """The problem that a JSON object describes.

    Only `sample_weight`, `loss`, `bias_penalty` and `strategy` may be left out.
    """
    kind, given = problem_arguments(value)
    return kind(**given)
