"""svmref's own model files: versioned JSON that holds a model and how it was trained."""

from __future__ import annotations

import dataclasses
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

from svmref.errors import InvalidInput
from svmref.formats.data import Layout, Role
from svmref.formats.json_text import choice, fields, integers, loads, number, plain
from svmref.formats.libsvm_data import padded
from svmref.formats.model import Machine, TrainedModel
from svmref.formats.problem_json import arguments, settings_from_json
from svmref.formats.solution_json import PARSERS, model_to_json, objective_of
from svmref.formats.text import FilePath, about, read_lines, write_text
from svmref.multiclass import OnePerClass, OneVsOne
from svmref.numerics.arrays import Array, Matrix
from svmref.problems import OBJECTIVE, PROBLEMS, SCALARS
from svmref.solution import Solution

FORMAT, VERSIONS = "svmref-model", (1, 2)
ROLES: tuple[Role, ...] = get_args(Role)

Solved = Solution | OneVsOne | OnePerClass


@dataclass(frozen=True, eq=False, init=False)
class SavedModel(TrainedModel):
    """One of svmref's own models, with what the command line knew of its training.

    Args:
        model: What `solve` returned.
        layout: Where the training file kept its features.
        settings: The problem's `settings`, and any `class_weight`.
    """

    model: Solved

    def __init__(
        self, model: Solved, layout: Layout, settings: Mapping[str, Any] | None = None
    ) -> None:
        objective = objective_of(model if isinstance(model, Solution) else model.solutions[0])
        if isinstance(model, OnePerClass):
            objective["strategy"] = model.strategy
        vars(self).update(model=model)
        super().__init__(
            source="svmref",
            task=model.task,
            kernel=model.kernel,
            labels=() if model.classes is None else tuple(model.classes.tolist()),
            machines=_machines(model),
            layout=layout,
            settings={**(settings or {}), **objective},
        )

    def decision_function(self, Z: Matrix) -> Array:
        """f at each row of Z, in the precision of the solve."""
        return self.model.decision_function(Z)

    def predict(self, Z: Matrix) -> Array:
        """The model's label or value at each row of Z."""
        return self.model.predict(Z)

    def widened(self, width: int, before: int = 0) -> SavedModel:
        def wider(solution: Solution) -> Solution:
            return replace(
                solution, support_vectors=padded(solution.support_vectors, width, before)
            )

        model = self.model
        if isinstance(model, Solution):
            model = wider(model)
        else:
            model = replace(model, solutions=tuple(map(wider, model.solutions)))
        return SavedModel(model, replace(self.layout, width=width), self.settings)

    def write(self, path: FilePath) -> None:
        """Write the file atomically, in the oldest version of the format that can hold it."""
        layout = {key: x for key, x in dataclasses.asdict(self.layout).items() if x != ()}
        solutions = [self.model] if isinstance(self.model, Solution) else self.model.solutions
        ridged = any(solution.certificate.ridge for solution in solutions)
        version = 2 if ridged or self.settings.keys() & OBJECTIVE else 1
        value = {"format": FORMAT, "version": version, "settings": self.settings, "layout": layout}
        value = plain(value) | model_to_json(self.model)
        write_text(path, json.dumps(value | {"crc32": _checksum(value)}, allow_nan=False) + "\n")


def _machines(model: Solved) -> tuple[Machine, ...]:
    if isinstance(model, Solution):
        return (_machine(model, model.classes),)
    if isinstance(model, OneVsOne):
        pairs = zip(model.solutions, model.rows, strict=True)
        return tuple(_machine(solution, solution.classes, rows) for solution, rows in pairs)
    machines = tuple(map(_machine, model.solutions, model.classes[:, None]))
    if model.strategy == "one-vs-rest":
        return machines
    # A joint problem's answer has one coefficient for each class and each row.
    return tuple(
        replace(m, support=s.support) for m, s in zip(machines, model.solutions, strict=True)
    )


def _machine(solution: Solution, classes: Array | None, rows: Array | None = None) -> Machine:
    """A solution on these training rows, or on all. Its last class is the positive one."""
    machine = Machine(
        classes=() if classes is None else tuple(classes[::-1].tolist()),
        bias=solution.bias,
        coef=solution.coef[solution.support],
        extra={"decision_function": solution.decision_function},
    )
    if solution.kernel.takes_features:  # The vectors identify the rows, in any order.
        return replace(machine, support_vectors=solution.support_vectors)
    if rows is None:
        return replace(machine, support=solution.support)
    return replace(machine, support=rows[solution.support], extra={})


def save(model: Solved, path: FilePath) -> None:
    """Save a solution as JSON, exact to the last bit. A failure leaves any old file whole.

    Args:
        model: What `solve` returned.
        path: The file. It is packed if its name ends in .gz, .bz2 or .xz.

    Raises:
        InvalidInput: If the kernel is a function of your own, or the file cannot be written.
    """
    if not isinstance(model, Solved):
        raise InvalidInput(f"save takes a solution and then a path, not a {type(model).__name__}")
    SavedModel(model, Layout(model.n_features)).write(path)


def load(path: FilePath) -> Solved:
    """Load a model that `save` or `svmref solve -o` wrote. Nothing in the file is executed.

    Args:
        path: The file.

    Returns:
        The `Solution`, `OneVsOne` or `OnePerClass` that was saved.

    Raises:
        InvalidInput: If the file is no such model, is damaged, or is of a newer version.
    """
    with about(path):
        return saved_from_json(loads("".join(read_lines(path)))).model


def is_saved_model(value: Any) -> bool:
    """Whether a JSON value says that it is one of svmref's models."""
    return isinstance(value, Mapping) and value.get("format") == FORMAT


def saved_from_json(value: Any, verify: bool = True) -> SavedModel:
    """The model in a file's JSON value. `verify` refuses one that has been changed."""
    if not is_saved_model(value):
        raise InvalidInput(f'not a model saved by svmref: it lacks "format": "{FORMAT}"')
    if value.get("version") not in VERSIONS:
        raise InvalidInput(
            f"the model's format version is {json.dumps(value.get('version'))[:40]}, "
            f"but this svmref reads up to version {VERSIONS[-1]}; upgrade svmref"
        )
    kind = next((key for key in PARSERS if key in value), "solution")
    given = fields(value, "a model", ("format", "version", "settings", "layout", kind), ["crc32"])
    model = PARSERS[kind](given[kind])
    settings = _settings(given["settings"], model.task)
    saved = SavedModel(model, _layout(given["layout"], model.n_features), settings)
    if verify and "crc32" in given and given.pop("crc32") != _checksum(given):
        raise InvalidInput(
            "the model is damaged: its contents do not match its checksum. "
            'If you edited it on purpose, delete the key "crc32"'
        )
    return saved


def _checksum(value: dict[str, Any]) -> int:
    """A checksum of the values, whatever the spacing and the order of keys."""
    return zlib.crc32(json.dumps(value, sort_keys=True).encode())


def _settings(value: Any, task: str) -> dict[str, Any]:
    given = fields(value, "settings", (), (*SCALARS, "class_weight", *OBJECTIVE))
    weights = given.pop("class_weight", {})
    if not isinstance(weights, Mapping):
        raise InvalidInput("class_weight must be a JSON object")
    settings = settings_from_json(given, PROBLEMS[task])
    if weights:
        settings["class_weight"] = {key: number(x, "class_weight") for key, x in weights.items()}
    return settings


def _layout(value: Any, width: int) -> Layout:
    given = fields(value, "layout", ["width"], arguments(Layout))
    roles, names = (given.get(key, []) for key in ("roles", "names"))
    if not (isinstance(roles, list) and isinstance(names, list)):
        raise InvalidInput("the layout's roles and names must be lists")
    layout = Layout(
        width,
        given.get("first_index"),
        tuple(integers(given.get("serials", []), "serials").tolist()),
        tuple(choice(role, "a column's role", ROLES) for role in roles),
        tuple(map(str, names)),
    )
    counts = {number(given["width"], "width"), len(layout.serials) or width}
    counts.add(roles.count("feature") if roles else width)
    if counts != {width} or len(names) not in (0, len(roles)):
        raise InvalidInput(f"the layout does not fit a model of {width} features")
    if layout.first_index not in (None, 0, 1):
        raise InvalidInput("the layout's first_index must be 0 or 1")
    return layout
