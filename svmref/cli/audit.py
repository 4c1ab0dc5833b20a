"""`svmref audit`: judge whether a model file solves the problem on its training data."""

from __future__ import annotations

import argparse

from svmref.cli import options, print_notes, print_report
from svmref.errors import InvalidInput
from svmref.formats import Data, TrainedModel, read_model
from svmref.formats.model import bias_penalty_of
from svmref.formats.text import about
from svmref.kernels import Linear
from svmref.oracle.adapters import audit_candidate, audit_file
from svmref.oracle.audit.assessment import TOL
from svmref.oracle.candidate import Candidate


def add_audit(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.set_defaults(run=run)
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
        with about(args.model):
            candidate = Candidate.from_json(model.get("candidate", model))
        data = _data_for_candidate(candidate, args)
        report = audit_candidate(candidate, data, args.tol)
    else:
        print_notes(model.notes)
        data = _data_for_model(model, args)
        report = audit_file(model, data, args.tol, args.zero_based)
    problem = "; ".join(text for _, text in options.summary(data, data.parameters))
    return print_report(report.adding(notes=[f"The problem: {problem}."]), args, str(report))


def _data_for_candidate(candidate: Candidate, args: argparse.Namespace) -> Data:
    data = options.load_stated_data(args, {} if candidate.w is None else {"kernel": Linear()})
    if candidate.w is None and not (data.layout.is_json or args.kernel or args.gamma or args.sigma):
        raise InvalidInput("a JSON candidate does not record its kernel; name it with --kernel")
    return data


def _data_for_model(model: TrainedModel, args: argparse.Namespace) -> Data:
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
        return options.load_stated_data(args, known | model.settings, like=model.layout)
    return options.load_stated_data(args, known)
