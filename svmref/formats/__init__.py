"""Data files and model files: LIBSVM, LIBLINEAR, CSV and JSON."""

from svmref.formats.data import Data, Layout, Reading
from svmref.formats.liblinear_model import LiblinearModel
from svmref.formats.libsvm_model import LibsvmModel
from svmref.formats.read import read_data, read_model

__all__ = ["Data", "Layout", "LiblinearModel", "LibsvmModel", "Reading", "read_data", "read_model"]
