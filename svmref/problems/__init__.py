"""The machines: their arguments, checked, and their reduction to the one dual."""

from typing import Any

from svmref.problems.base import OBJECTIVE, SCALARS, Problem, as_weights
from svmref.problems.classification import Classification, NuClassification, TwoClasses
from svmref.problems.multiclass import JOINT, STRATEGIES, Multiclass
from svmref.problems.one_class import OneClass
from svmref.problems.regression import NuRegression, RealTargets, Regression

#: Each machine by its task, in the order of `svm-train -s`.
PROBLEMS: dict[str, Any] = {
    kind.task: kind
    for kind in (Classification, NuClassification, OneClass, Regression, NuRegression)
}
#: Every kind of problem by its task.
TASKS: dict[str, type[Problem]] = PROBLEMS | {Multiclass.task: Multiclass}

__all__ = [
    "JOINT",
    "OBJECTIVE",
    "PROBLEMS",
    "SCALARS",
    "STRATEGIES",
    "TASKS",
    "Classification",
    "Multiclass",
    "NuClassification",
    "NuRegression",
    "OneClass",
    "Problem",
    "RealTargets",
    "Regression",
    "TwoClasses",
    "as_weights",
]
