"""Reading a data file or a model file, whose format is told by its contents."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from svmref.errors import InvalidInput
from svmref.formats.csv.reader import parse_csv_data
from svmref.formats.data import Data, Layout, Reading
from svmref.formats.json_text import loads
from svmref.formats.liblinear_model import LiblinearModel, parse_liblinear_model
from svmref.formats.libsvm_data import is_libsvm_data, parse_libsvm_data
from svmref.formats.libsvm_model import LibsvmModel, parse_libsvm_model
from svmref.formats.problem_json import problem_arguments
from svmref.formats.saved import SavedModel, is_saved_model, saved_from_json
from svmref.formats.text import FilePath, about, read_lines
from svmref.quoting import shown

ModelFile = LibsvmModel | LiblinearModel | SavedModel | dict[str, Any]

MODEL_PARSERS: dict[str, Any] = {
    "svm_type": parse_libsvm_model,
    "solver_type": parse_liblinear_model,
}


def _first_word(lines: Sequence[str]) -> str:
    return next(line for line in lines if line.strip()).split(maxsplit=1)[0]


def _is_json(lines: Sequence[str]) -> bool:
    """Whether the file opens an object, even below a comment that JSON does not allow."""
    texts = (line.lstrip() for line in lines if not line.startswith(("//", "```")))
    return next(filter(None, texts), "").startswith("{")


def read_data(path: FilePath, **choices: Any) -> Data:
    """Read a LIBSVM file, a CSV file or a problem in JSON, whole or not at all.

    Args:
        path: The file, in UTF-8. It is unpacked if its name ends in .gz, .bz2 or .xz.
        **choices: Any of the attributes of `Reading`, such as `label="species"`. For a test
            file, pass `like=training.layout`.

    Raises:
        InvalidInput: If the file is broken or ambiguous. The message gives the line and the cause.
    """
    reading = Reading(**choices)
    with about(path):
        lines = read_lines(path)
        value = loads("".join(lines)) if _is_json(lines) else None
        if _first_word(lines) in MODEL_PARSERS or is_saved_model(value):
            raise InvalidInput("this is a model, where data was expected; are the files swapped?")
        if value is not None:
            return _problem_data(value.get("problem", value))
        return (parse_libsvm_data if is_libsvm_data(lines) else parse_csv_data)(lines, reading)


def _problem_data(value: Any) -> Data:
    kind, settings = problem_arguments(value)
    X, y = settings.pop("X"), settings.pop("y", None)
    if y is not None and len(y) != X.shape[0]:
        raise InvalidInput(f"y has {len(y)} entries, but X has {X.shape[0]} rows")
    return Data(X, y, Layout(X.shape[1]), settings=settings | {"task": kind.task})


def read_model(path: FilePath, verify: bool = True) -> ModelFile:
    """Read a model file of LIBSVM, LIBLINEAR or svmref. Other JSON objects are returned as is.

    Args:
        path: The file.
        verify: Refuse a model of svmref's that has changed since it was saved.

    Raises:
        InvalidInput: If the file is broken. The message gives the line and the cause.
    """
    with about(path):
        lines = read_lines(path)
        if _is_json(lines):
            value = loads("".join(lines))
            return saved_from_json(value, verify) if is_saved_model(value) else value
        word = _first_word(lines)
        if word not in MODEL_PARSERS:
            raise InvalidInput(
                f"not a model: it starts with {shown(word)}, where LIBSVM has svm_type, "
                "LIBLINEAR has solver_type and JSON has a brace; are the files swapped?"
            )
        return MODEL_PARSERS[word](lines)
