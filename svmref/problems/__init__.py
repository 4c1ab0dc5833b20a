"""The five machines: their arguments, checked, and their reduction to the one dual."""

from svmref.problems.base import Problem, as_weights
from svmref.problems.classification import Classification, NuClassification, TwoClasses
from svmref.problems.one_class import OneClass
from svmref.problems.regression import NuRegression, RealTargets, Regression

__all__ = [
    "Classification",
    "NuClassification",
    "NuRegression",
    "OneClass",
    "Problem",
    "RealTargets",
    "Regression",
    "TwoClasses",
    "as_weights",
]
