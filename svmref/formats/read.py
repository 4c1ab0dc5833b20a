"""Reading a file whose format is told by its contents."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from svmref.errors import InvalidInput
from svmref.formats.csv_data import parse_csv_data
from svmref.formats.data import Data, Reading
from svmref.formats.liblinear_model import LiblinearModel, parse_liblinear_model
from svmref.formats.libsvm_data import is_libsvm_data, parse_libsvm_data
from svmref.formats.libsvm_model import LibsvmModel, parse_libsvm_model
from svmref.formats.text import FilePath, about, read_lines


def _first_word(lines: Sequence[str]) -> str:
    return next(line for line in lines if line.strip()).split(maxsplit=1)[0]


def read_data(path: FilePath, **choices: Any) -> Data:
    with about(path):
        lines = read_lines(path)
        parse = parse_libsvm_data if is_libsvm_data(lines) else parse_csv_data
        return parse(lines, Reading(**choices))


def read_model(path: FilePath) -> LibsvmModel | LiblinearModel:
    with about(path):
        lines = read_lines(path)
        if _first_word(lines) == "svm_type":
            return parse_libsvm_model(lines)
        if _first_word(lines) == "solver_type":
            return parse_liblinear_model(lines)
        raise InvalidInput("not a model file")
