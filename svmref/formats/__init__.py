"""Data files and model files: LIBSVM, LIBLINEAR, CSV and JSON."""

from svmref.formats.data import Data, Layout, Reading
from svmref.formats.export import export_libsvm
from svmref.formats.liblinear_model import LiblinearModel
from svmref.formats.libsvm_model import LibsvmModel
from svmref.formats.problem_json import problem_from_json, problem_to_json
from svmref.formats.read import read_data, read_model
from svmref.formats.saved import SavedModel, load, save

__all__ = [
    "Data",
    "Layout",
    "LiblinearModel",
    "LibsvmModel",
    "Reading",
    "SavedModel",
    "export_libsvm",
    "load",
    "problem_from_json",
    "problem_to_json",
    "read_data",
    "read_model",
    "save",
]
