"""`svmref audit`: judge whether a model file solves the problem on its training data."""

from __future__ import annotations

import argparse
import math
from typing import Any

import numpy as np

from svmref.cli import options
from svmref.cli.output import print_report
from svmref.cli.posing import Posed, pose
from svmref.errors import InvalidInput
from svmref.formats import LiblinearModel, LibsvmModel, SavedModel, read_model
from svmref.formats.liblinear_model import SOLVERS
from svmref.formats.text import about
from svmref.kernels import Kernel, Linear
from svmref.numerics.arrays import as_matrix
from svmref.oracle.adapters.inference import audit_unstated
from svmref.oracle.adapters.libsvm import audit_libsvm
from svmref.oracle.adapters.parts import Part, Training
from svmref.oracle.adapters.saved import audit_saved
from svmref.oracle.audit.verdict import TOL
from svmref.oracle.candidate import Candidate
from svmref.oracle.report import Finding, Report
from svmref.problems import PROBLEMS

#: Old versions of LIBSVM write a kernel's parameters with six digits.
SAME_PARAMETER = 1e-5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.epilog = (
        "C, nu and epsilon are inferred from the model unless given. The options of svm-train and "
        "of LIBLINEAR's train can be pasted as they are; -e, -m, -h, -b and -q have no effect."
    )
    add = parser.add_argument
    add("data", metavar="DATA", help="the training data: LIBSVM, CSV or a problem in JSON")
    add("model", metavar="MODEL", help="a LIBSVM, LIBLINEAR or svmref model, or a JSON candidate")
    add("--tol", type=float, default=TOL, help=f"tolerance, in units of f (default: {TOL})")
    add("--json", action="store_true", help="print the report as JSON")
    add("-B", type=float, dest="bias_feature", metavar="V", help="LIBLINEAR's constant feature")
    add("-e", "-m", "-b", type=float, help=argparse.SUPPRESS)
    add("-q", action="store_true", help=argparse.SUPPRESS)
    options.add_problem_options(parser)
    options.add_data_options(parser)


def run(args: argparse.Namespace) -> int:
    """Print the report, and return its verdict as the exit status."""
    model = read_model(args.model, verify=False)
    if isinstance(model, dict):
        return print_report(_audit_candidate(model, args), args.json)
    differences = []
    if isinstance(model, LiblinearModel):
        differences = _liblinear_differences(model, args)
        args.svm_type = None  # Here -s named a solver, not a task.
    known = {"task": model.task, "kernel": model.kernel}
    if isinstance(model, SavedModel):
        posed = pose(args, known | model.settings, like=model.layout)
    else:
        posed = pose(args, known, spare_scalars=True)
    if posed.task != model.task:
        raise InvalidInput(f"the model does {model.task}, but the stated task is {posed.task}")
    if not _same(model.kernel, posed.kernel):
        differences += [f"The model's kernel is {model.kernel}, but {posed.kernel} was stated."]
    if differences:
        report = Report(findings=tuple(Finding("settings", text) for text in differences))
    elif isinstance(model, SavedModel):
        report = audit_saved(model.model, _training(posed), posed.scalars, args.tol)
    else:
        report = _audit_tool(model, posed, args)
    return print_report(report.adding(notes=[_stated(posed)]), args.json)


def _audit_candidate(value: dict[str, Any], args: argparse.Namespace) -> Report:
    with about(args.model):
        candidate = Candidate.from_json(value.get("candidate", value))
    known = {} if candidate.w is None else {"kernel": Linear()}
    posed = pose(args, known)
    if not (known or posed.data.settings or args.kernel or args.gamma or args.sigma):
        raise InvalidInput("a JSON candidate does not record its kernel; name it with --kernel")
    if posed.multiclass:
        raise InvalidInput("a JSON candidate is one machine, but the data has over two classes")
    whole = Part("", np.arange(posed.data.X.shape[0]), candidate)
    report = audit_unstated(_training(posed), [whole], posed.scalars, args.tol)
    return report.adding(notes=[_stated(posed)])


def _audit_tool(
    model: LibsvmModel | LiblinearModel, posed: Posed, args: argparse.Namespace
) -> Report:
    data, layout = posed.data, posed.data.layout
    if "sample_weight" in data.settings:
        raise InvalidInput("the problem has sample weights, which LIBSVM and LIBLINEAR do not take")
    given: dict[str, Any] = {"class_weight": posed.class_weight, "tol": args.tol, **posed.scalars}
    if isinstance(model, LiblinearModel):
        from svmref.oracle.adapters.liblinear import audit_liblinear

        if layout.first_index == 0:
            raise InvalidInput("the data counts features from 0, which LIBLINEAR cannot train on")
        return audit_liblinear(model, data.X, data.y, **given)
    first_index = layout.first_index
    if first_index is None:
        first_index = 0 if args.zero_based else model.vectors.first_index
    serials = layout.serials or None
    return audit_libsvm(model, data.X, data.y, first_index=first_index, serials=serials, **given)


def _liblinear_differences(model: LiblinearModel, args: argparse.Namespace) -> list[str]:
    """The model file records -s and -B, so they need only agree with it."""
    if args.svm_type not in (None, SOLVERS[model.solver_type]):
        raise InvalidInput(
            f"the model was trained with -s {SOLVERS[model.solver_type]}, not -s {args.svm_type}"
        )
    recorded = -1 if model.bias_feature is None else model.bias_feature
    stated = recorded if args.bias_feature is None else args.bias_feature
    if max(stated, recorded) < 0 or math.isclose(stated, recorded, rel_tol=SAME_PARAMETER):
        return []
    return [f"The model was trained with -B {recorded:g}, but -B {stated:g} was stated."]


def _same(kernel: Kernel, other: Kernel) -> bool:
    return type(kernel) is type(other) and all(
        math.isclose(value, getattr(other, name), rel_tol=SAME_PARAMETER)
        for name, value in vars(kernel).items()
    )


def _training(posed: Posed) -> Training:
    X, weights = as_matrix(posed.data.X), posed.sample_weight
    y = None if posed.task == "one-class" else posed.y
    weights = np.ones(X.shape[0]) if weights is None else weights
    return Training(PROBLEMS[posed.task], X, y, posed.kernel, weights)


def _stated(posed: Posed) -> str:
    return f"The problem: {'; '.join(text for _, text in posed.summary(posed.scalars))}."
