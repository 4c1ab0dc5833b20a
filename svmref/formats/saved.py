"""svmref's own model files: versioned JSON that holds a model and how it was trained."""

from __future__ import annotations

import dataclasses
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

from svmref.errors import InvalidInput
from svmref.formats.data import Layout, Role
from svmref.formats.json_text import choice, fields, integers, loads, number, plain
from svmref.formats.problem_json import arguments
from svmref.formats.solution_json import (
    one_vs_one_from_json,
    one_vs_one_to_json,
    solution_from_json,
    solution_to_json,
)
from svmref.formats.text import FilePath, about, read_lines, write_text
from svmref.kernels import Kernel
from svmref.multiclass import OneVsOne
from svmref.problems import SCALARS
from svmref.solution import Solution

FORMAT, VERSION = "svmref-model", 1
ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True, eq=False)
class SavedModel:
    """A model, with what the command line knew of its training.

    Attributes:
        model: The trained machine.
        layout: Where the training file kept its features.
        settings: Whichever of C, nu, epsilon and class_weight were used.
    """

    model: Solution | OneVsOne
    layout: Layout
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def task(self) -> str:
        """The task's name."""
        return self.model.task

    @property
    def kernel(self) -> Kernel:
        """The model's kernel."""
        return self.model.kernel

    @property
    def labels(self) -> tuple[Any, ...]:
        """The classes in increasing order; empty for regression and one-class."""
        return () if self.model.classes is None else tuple(self.model.classes.tolist())

    def write(self, path: FilePath) -> None:
        """Write the file atomically."""
        layout = {key: x for key, x in dataclasses.asdict(self.layout).items() if x != ()}
        value = {"format": FORMAT, "version": VERSION, "settings": self.settings, "layout": layout}
        if isinstance(self.model, OneVsOne):
            value = plain(value) | {"one_vs_one": one_vs_one_to_json(self.model)}
        else:
            value = plain(value) | {"solution": solution_to_json(self.model)}
        write_text(path, json.dumps(value | {"crc32": _checksum(value)}, allow_nan=False) + "\n")


def save(model: Solution | OneVsOne, path: FilePath) -> None:
    """Save a solution as JSON, exact to the last bit. A failure leaves any old file whole.

    Args:
        model: What `solve` or `OneVsOne.solve` returned.
        path: The file. It is packed if its name ends in .gz, .bz2 or .xz.

    Raises:
        InvalidInput: If the kernel is a function of your own, or the file cannot be written.
    """
    if not isinstance(model, Solution | OneVsOne):
        raise InvalidInput(f"save takes a solution and then a path, not a {type(model).__name__}")
    SavedModel(model, Layout(model.n_features)).write(path)


def load(path: FilePath) -> Solution | OneVsOne:
    """Load a model that `save` or `svmref solve -o` wrote. Nothing in the file is executed.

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
    if value.get("version") != VERSION:
        raise InvalidInput(
            f"the model's format version is {json.dumps(value.get('version'))[:40]}, "
            f"but this svmref reads version {VERSION}; upgrade svmref"
        )
    kind = "one_vs_one" if "one_vs_one" in value else "solution"
    given = fields(value, "a model", ("format", "version", "settings", "layout", kind), ["crc32"])
    model = (solution_from_json if kind == "solution" else one_vs_one_from_json)(given[kind])
    saved = SavedModel(model, _layout(given["layout"], model.n_features), _settings(given))
    if verify and "crc32" in given and given.pop("crc32") != _checksum(given):
        raise InvalidInput(
            "the model is damaged: its contents do not match its checksum. "
            'If you edited it on purpose, delete the key "crc32"'
        )
    return saved


def _checksum(value: dict[str, Any]) -> int:
    """A checksum of the values, whatever the spacing and the order of keys."""
    return zlib.crc32(json.dumps(value, sort_keys=True).encode())


def _settings(model: dict[str, Any]) -> dict[str, Any]:
    given = fields(model["settings"], "settings", (), (*SCALARS, "class_weight"))
    weights = given.pop("class_weight", {})
    if not isinstance(weights, Mapping):
        raise InvalidInput("class_weight must be a JSON object")
    settings: dict[str, Any] = {key: number(x, key) for key, x in given.items()}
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
