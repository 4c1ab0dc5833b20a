"""Data files and model files. The contents of a file tell its format."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from svmref.errors import InvalidInput
from svmref.formats.csv import parse_arff_data, parse_csv_data
from svmref.formats.data import Data, Layout, Reading
from svmref.formats.export import export_libsvm
from svmref.formats.json_text import loads
from svmref.formats.libsvm_data import is_libsvm_data, parse_libsvm_data
from svmref.formats.model import TrainedModel
from svmref.formats.model_files import (
    parse_liblinear_model,
    parse_libsvm_model,
    parse_svmlight_model,
)
from svmref.formats.problem_json import problem_arguments, problem_from_json, problem_to_json
from svmref.formats.saved import SavedModel, is_saved_model, load, save, saved_from_json
from svmref.formats.text import FilePath, about, read_lines
from svmref.quoting import shown

__all__ = [
    "Data",
    "Layout",
    "Reading",
    "SavedModel",
    "TrainedModel",
    "export_libsvm",
    "load",
    "problem_from_json",
    "problem_to_json",
    "read_data",
    "read_model",
    "save",
]

#: The first word of a LIBSVM, a LIBLINEAR and an SVMlight model.
MODEL_WORDS = ("svm_type", "solver_type", "SVM-light")
#: The tag with which OpenCV opens an SVM, in XML, YAML or JSON.
OPENCV_TAG = re.compile(r"opencv[-_]ml[-_]svm\b")


def read_data(path: FilePath, **choices: Any) -> Data:
    """Read a LIBSVM, CSV or ARFF file, or a problem in JSON, whole or not at all.

    Args:
        path: The file, in UTF-8. It is unpacked if its name ends in .gz, .bz2 or .xz.
        **choices: Any of the attributes of `Reading`, such as `label="species"`. For a test
            file, pass `like=training.layout`.

    Returns:
        The features, the targets, and the file's layout.

    Raises:
        InvalidInput: If the file is broken or ambiguous. The message gives the line and the cause.
    """
    reading = Reading(**choices)
    with about(path):
        lines = read_lines(path)
        value = loads("".join(lines)) if _is_json(lines) else None
        if _first_word(lines) in MODEL_WORDS or is_saved_model(value) or _is_opencv(lines):
            raise InvalidInput("this is a model, where data was expected; are the files swapped?")
        if value is not None:
            return _problem_data(value.get("problem", value))
        if _first_word(lines, skip="%").lower() == "@relation":
            return parse_arff_data(lines, reading)
        return (parse_libsvm_data if is_libsvm_data(lines) else parse_csv_data)(lines, reading)


def read_model(
    path: FilePath, verify: bool = True, *, regression: bool = False
) -> TrainedModel | dict[str, Any]:
    """Read a model file of LIBSVM, LIBLINEAR, SVMlight or svmref.

    Args:
        path: The file.
        verify: Refuse a model of svmref's that has changed since it was saved.
        regression: Whether an SVMlight model does regression. The other formats record that.

    Returns:
        The model, which is a `SavedModel` if svmref wrote it. Other JSON is returned as it is.

    Raises:
        InvalidInput: If the file is broken. The message gives the line and the cause.
    """
    with about(path):
        lines = read_lines(path)
        if _is_opencv(lines):
            raise InvalidInput(
                "this is an OpenCV model, which svmref does not read. To audit it, load it with "
                "cv2.ml.SVM_load, take rho, alpha, index = getDecisionFunction(0), and save a JSON "
                "candidate with support_vectors = getSupportVectors()[index[0]], coef = -alpha[0] "
                "and bias = rho. Negate both in regression and one-class. With the linear kernel, "
                "give w = -getSupportVectors()[0] in place of the first two"
            )
        if _is_json(lines):
            value = loads("".join(lines))
            return saved_from_json(value, verify) if is_saved_model(value) else value
        match word := _first_word(lines):
            case "svm_type":
                return parse_libsvm_model(lines)
            case "solver_type":
                return parse_liblinear_model(lines)
            case "SVM-light":
                return parse_svmlight_model(lines, regression)
        raise InvalidInput(
            f"not a model: it starts with {shown(word)}, and not with {', '.join(MODEL_WORDS)} "
            "or a brace; are the files swapped?"
        )


def _first_word(lines: Sequence[str], skip: str | tuple[str, ...] = ()) -> str:
    """The first word of the first line that is neither blank nor starts with `skip`."""
    texts = (line.lstrip() for line in lines)
    return next((t.split(maxsplit=1)[0] for t in texts if t and not t.startswith(skip)), "")


def _is_json(lines: Sequence[str]) -> bool:
    """Whether the file opens an object, even below a comment that JSON does not allow."""
    return _first_word(lines, skip=("//", "```")).startswith("{")


def _is_opencv(lines: Sequence[str]) -> bool:
    return any(OPENCV_TAG.search(line, endpos=200) for line in lines[:5])


def _problem_data(value: Any) -> Data:
    kind, settings = problem_arguments(value)
    X, y = settings.pop("X"), settings.pop("y", None)
    if y is not None and len(y) != X.shape[0]:
        raise InvalidInput(f"y has {len(y)} entries, but X has {X.shape[0]} rows")
    return Data(X, y, Layout(X.shape[1]), settings=settings | {"task": kind.task})
