"""`svmref audit`: judge whether a model file solves the problem on its training data."""

from __future__ import annotations

import argparse
import math
from dataclasses import replace
from typing import Any

from svmref.cli import options
from svmref.cli.options import StatedProblem, read_stated_problem
from svmref.cli.output import print_notes, print_report
from svmref.errors import InvalidInput
from svmref.formats import TrainedModel, read_model
from svmref.formats.model import bias_penalty_of
from svmref.formats.text import about
from svmref.kernels import Kernel, Linear
from svmref.numerics.arrays import as_matrix
from svmref.oracle.adapters.liblinear import audit_liblinear
from svmref.oracle.adapters.libsvm import audit_libsvm
from svmref.oracle.adapters.model import audit_model, candidate_model
from svmref.oracle.adapters.training import Training
from svmref.oracle.audit import audit
from svmref.oracle.audit.assessment import TOL
from svmref.oracle.candidate import Candidate
from svmref.oracle.report import Finding, Report

#: Old versions of LIBSVM write a kernel's parameters with six digits.
SAME_PARAMETER = 1e-5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.epilog = (
        "C, nu and epsilon are inferred from the model unless given. The options of svm-train and "
        "of LIBLINEAR's train can be pasted as they are; -e, -m, -h, -b and -q have no effect."
    )
    add = parser.add_argument
    add("data", metavar="DATA", help="the training data: LIBSVM, CSV, ARFF or a problem in JSON")
    add(
        "model",
        metavar="MODEL",
        help="a LIBSVM, LIBLINEAR, SVMlight or svmref model, or a JSON candidate",
    )
    add("--tol", type=float, default=TOL, help=f"tolerance, in units of f (default: {TOL})")
    add("--json", action="store_true", help="print the report as JSON")
    add("-B", type=float, dest="constant", metavar="V", help="LIBLINEAR's constant feature")
    add("-R", action="store_true", dest="free_bias", help="LIBLINEAR's unpenalised bias")
    add("-e", "-m", "-b", type=float, help=argparse.SUPPRESS)
    add("-q", action="store_true", help=argparse.SUPPRESS)
    options.add_problem_options(parser)
    options.add_data_options(parser)


def run(args: argparse.Namespace) -> int:
    """Print the report, and return its verdict as the exit status."""
    if args.free_bias or args.constant is not None:
        if args.bias_penalty is not None:
            raise InvalidInput("--bias-penalty says the same as -B and -R; give one or the other")
        args.bias_penalty = 0.0 if args.free_bias else bias_penalty_of(args.constant)
    regression = args.task == "regression" or args.svm_type == 3
    model = read_model(args.model, verify=False, regression=regression)
    if isinstance(model, dict):
        stated, report = _audit_candidate(model, args)
    else:
        print_notes(model.notes)
        stated = _stated_problem(model, args)
        report = _audit_file(model, stated, args)
    problem = "; ".join(text for _, text in stated.summary(stated.settings))
    return print_report(report.adding(notes=[f"The problem: {problem}."]), args.json)


def _stated_problem(model: TrainedModel, args: argparse.Namespace) -> StatedProblem:
    """What the options and the model's file state. They must agree on the kind of machine."""
    if model.source == "liblinear":
        if args.svm_type not in (None, model.solver):
            raise InvalidInput(
                f"the model was trained with -s {model.solver}, not -s {args.svm_type}"
            )
        if args.loss not in (None, model.settings.get("loss")):
            raise InvalidInput(f"the model's solver, -s {model.solver}, has no {args.loss} loss")
        args.svm_type = args.loss = None  # Here -s named a solver, not a task.
    known = {"task": model.task, "kernel": model.kernel}
    if model.source == "svmref":
        stated = read_stated_problem(args, known | model.settings, like=model.layout)
    else:
        stated = read_stated_problem(args, known)
    if stated.kind is not model.kind:
        raise InvalidInput(
            f"the model does {model.task}, but the stated task is {stated.kind.task}"
        )
    strategy = model.settings.get("strategy", "one-vs-one")
    if (other := stated.settings.get("strategy", strategy)) != strategy:
        raise InvalidInput(f"the model is {strategy}, but the stated strategy is {other}")
    return stated


def _audit_file(model: TrainedModel, stated: StatedProblem, args: argparse.Namespace) -> Report:
    if not _same(model.kernel, stated.kernel):
        message = f"The model's kernel is {model.kernel}, but {stated.kernel} was stated."
        return Report(findings=(Finding("settings", message),))
    data, layout = stated.data, stated.data.layout
    if model.source == "svmref":
        return audit_model(model, _training(stated), args.tol)
    if stated.own_weights is not None:
        raise InvalidInput("the problem has sample weights, which the training tool does not take")
    given = {key: x for key, x in stated.settings.items() if key != "strategy"}
    given |= {"class_weight": stated.class_weight, "tol": args.tol}
    if model.source == "liblinear":
        if layout.first_index == 0:
            raise InvalidInput("the data counts features from 0, which LIBLINEAR cannot train on")
        given.pop("loss", None)
        return audit_liblinear(model, data.X, data.y, **given)
    first_index = layout.first_index
    if first_index is None:
        first_index = 0 if args.zero_based or model.layout.first_index == 0 else 1
    # The stated kernel may have the digits that an old file lacks.
    model, serials = replace(model, kernel=stated.kernel), layout.serials or None
    return audit_libsvm(model, data.X, data.y, first_index=first_index, serials=serials, **given)


def _audit_candidate(
    value: dict[str, Any], args: argparse.Namespace
) -> tuple[StatedProblem, Report]:
    with about(args.model):
        candidate = Candidate.from_json(value.get("candidate", value))
    known = {} if candidate.w is None else {"kernel": Linear()}
    stated = read_stated_problem(args, known)
    if not (known or stated.data.settings or args.kernel or args.gamma or args.sigma):
        raise InvalidInput("a JSON candidate does not record its kernel; name it with --kernel")
    if not stated.multiclass:
        layout = stated.data.layout
        model = candidate_model(candidate, stated.kind, stated.kernel, stated.classes, layout)
        return stated, audit_model(model, _training(stated), args.tol)
    if not stated.settings.keys() >= set(stated.kind.scalar_names()):
        raise InvalidInput("a candidate of several machines needs its -C or --nu stated")
    return stated, audit(stated.problem(), candidate, tol=args.tol)


def _same(kernel: Kernel, other: Kernel) -> bool:
    return type(kernel) is type(other) and all(
        math.isclose(value, getattr(other, name), rel_tol=SAME_PARAMETER)
        for name, value in vars(kernel).items()
    )


def _training(stated: StatedProblem) -> Training:
    X, y = as_matrix(stated.data.X), None if stated.kind.is_one_class else stated.y
    return Training(X, y, stated.settings, stated.own_weights, stated.class_weight)
