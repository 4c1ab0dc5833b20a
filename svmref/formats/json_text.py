"""Strict JSON, with arrays, and checked access to the objects that it holds."""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Mapping
from typing import Any, TypeVar, cast

import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array
from svmref.quoting import shown

Name = TypeVar("Name", bound=str)

NOT_FINITE = ("inf", "-inf", "nan")
"""The strings that stand for the numbers that JSON lacks."""


def plain(value: Any) -> Any:
    """A value in JSON's own types. Arrays become lists, and infinity becomes "inf"."""
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "biuU" or (value.dtype == float and np.isfinite(value).all()):
            return value.tolist()
        value = value.tolist()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return float(value) if math.isfinite(value) else str(float(value))


def dumps(value: Any) -> str:
    """JSON text that any parser accepts, and from which each float64 reads back exactly."""
    return json.dumps(plain(value), allow_nan=False)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = {}
    for key, value in pairs:
        if key in result:
            raise InvalidInput(f"the key {shown(key)} is given twice")
        result[key] = value
    return result


def loads(text: str) -> Any:
    """The value of a JSON text."""
    try:
        return json.loads(text, object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        rest = text[error.pos :].strip().partition("\n")[0]
        found = f"at {shown(rest)}" if rest else "but the text ends"
        raise InvalidInput(
            f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}, {found}"
        ) from None
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"unusable JSON: {error}") from None


def fields(
    value: Any, what: str, required: Collection[str], optional: Collection[str] = ()
) -> dict[str, Any]:
    """An object's members that are not null. A missing or unknown key is an error."""
    if not isinstance(value, Mapping):
        raise InvalidInput(f"{what} must be a JSON object, not {shown(value)}")
    for key in value:
        if key not in required and key not in optional:
            known = ", ".join([*required, *optional])
            raise InvalidInput(f"{what} has no use for the key {shown(key)}; its keys are {known}")
    for key in required:
        if value.get(key) is None:
            raise InvalidInput(f"{what} needs a value for the key {key!r}")
    return {key: item for key, item in value.items() if item is not None}


def choice(value: Any, what: str, choices: Collection[Name]) -> Name:
    """A string that must be among `choices`, in any letter case."""
    name = value.strip().lower() if isinstance(value, str) else ""
    if name not in choices:
        given = "is missing" if value is None else f"is {shown(value)}"
        raise InvalidInput(f"{what} {given}, but must be one of {', '.join(choices)}")
    return cast(Name, name)


def numbers(value: Any, what: str, ndim: int) -> Array:
    """A number, a list or a list of equally long lists, as float64."""
    entries = np.array(value, dtype=object)
    if entries.ndim != ndim:
        shape = ("a number", "a list of numbers", "a list of equally long lists of numbers")[ndim]
        raise InvalidInput(f"{what} must be {shape}")
    if not set(map(type, entries.flat)) <= {int, float}:
        for position, entry in np.ndenumerate(entries):
            if type(entry) not in (int, float) and entry not in NOT_FINITE:
                where = what + "".join(f"[{i}]" for i in position)
                raise InvalidInput(f"{where} is {dumps(entry)[:40]}, not a number")
    try:
        return entries.astype(float)
    except OverflowError:
        raise InvalidInput(f"{what} holds a number too large for float64") from None


def number(value: Any, what: str) -> float:
    """One number."""
    return float(numbers(value, what, 0))


def integers(value: Any, what: str) -> Array:
    """A list of whole numbers, none negative."""
    entries = numbers(value, what, 1)
    if not np.all((entries >= 0) & (entries <= 2**53) & (entries == np.round(entries))):
        raise InvalidInput(f"{what} must hold whole numbers, none negative")
    return entries.astype(np.int64)
