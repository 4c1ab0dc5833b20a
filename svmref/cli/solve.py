"""`svmref solve`: train a machine on a data file, and print its certificate."""

from __future__ import annotations

import argparse
import dataclasses
import math
from typing import Any

import numpy as np

from svmref.certificate import Certificate
from svmref.cli import drawing, options
from svmref.cli.output import check_outputs, print_json
from svmref.cli.posing import Posed, pose
from svmref.errors import InvalidInput
from svmref.formats import SavedModel
from svmref.formats.export import check_exportable, export_libsvm
from svmref.formats.problem_json import kernel_to_json
from svmref.kernels import Linear
from svmref.multiclass import OneVsOne
from svmref.problems import PROBLEMS
from svmref.quoting import printable
from svmref.solution import Solution
from svmref.solvers import solve

#: More classes than this, with only a row or two in each, are taken for a mistake.
MANY_CLASSES = 20
#: The most features for which w is printed as text, and as JSON.
W_IN_TEXT, W_IN_JSON = 8, 100_000
SOLVER_OPTIONS = ("method", "tol", "max_iter", "cache_size", "allow_indefinite")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("data", metavar="DATA", help="a LIBSVM file, a CSV file or a problem in JSON")
    add("-o", "--output", metavar="MODEL", help="save the model as JSON, exact to the last bit")
    add("--libsvm", metavar="MODEL", help="export the model in LIBSVM's format")
    add("--plot", metavar="IMAGE", help="draw data of one or two features, as .png, .svg or .pdf")
    add("--json", action="store_true", help="print the result as JSON")
    options.add_problem_options(parser)
    options.add_data_options(parser)
    add = parser.add_argument_group("the solver").add_argument
    add("--method", choices=["smo", "qp"], help="SMO (the default), or a general QP solver")
    add("--tol", type=float, help="what must be proved, in units of f (default: 1e-6)")
    add("--max-iter", type=int, metavar="N", help="the most steps to take")
    add("--cache-size", "-m", type=float, metavar="MIB", help="memory for kernel values")
    add("--allow-indefinite", action="store_true", help="accept a KKT point, which proves nothing")


def run(args: argparse.Namespace) -> int:
    """Solve, write the files that were asked for, and print the result."""
    check_outputs([args.output, args.libsvm, args.plot], [args.data])
    posed = pose(args, {})
    if not (options.stated_task(args) or posed.data.settings):
        _refuse_measurements(posed)
    if args.libsvm:
        check_exportable(posed.kernel, posed.classes, posed.data.X.shape[1])
    if args.plot:
        drawing.check_drawable(posed, args.plot)
    kind = PROBLEMS[posed.task]
    scalars = {key: getattr(kind, key) for key in kind.scalar_names()} | posed.scalars
    model = _solve(posed, scalars, args)
    settings = scalars | ({"class_weight": posed.class_weight} if posed.class_weight else {})
    if args.output:
        SavedModel(model, posed.data.layout, settings).write(args.output)
    if args.libsvm:
        export_libsvm(model, args.libsvm, posed.data.layout)
    if args.plot:
        drawing.draw(posed, model, args.plot)
    if args.json:
        print_json(_statement(posed, model, settings) | _result(model))
    else:
        answer = _many(model) if isinstance(model, OneVsOne) else _one(model)
        for name, text in posed.summary(scalars) + answer + _proof(model.certificate):
            print(f"{name:<17}{printable(text)}")
    return 0


def _refuse_measurements(posed: Posed) -> None:
    """Refuse targets that look like measurements, as nobody said that they are classes."""
    y, counts = np.unique(posed.y, return_counts=True)
    if (y.dtype.kind == "f" and len(y) > 2) or (len(y) > MANY_CLASSES and np.median(counts) <= 2):
        raise InvalidInput(
            f"the target has {len(y)} distinct values in {counts.sum()} rows, and they do not look "
            "like classes; pass --task regression, another --label, or --task classification"
        )


def _solve(posed: Posed, scalars: dict[str, Any], args: argparse.Namespace) -> Solution | OneVsOne:
    how = {key: getattr(args, key) for key in SOLVER_OPTIONS if getattr(args, key) is not None}
    if not posed.multiclass:
        return solve(posed.problem(), **how)
    weights = posed.sample_weight
    return OneVsOne.solve(
        posed.data.X, posed.y, kernel=posed.kernel, sample_weight=weights, **scalars, **how
    )


def _statement(
    posed: Posed, model: Solution | OneVsOne, settings: dict[str, Any]
) -> dict[str, Any]:
    rows, features = posed.data.X.shape
    kernel = kernel_to_json(posed.kernel)
    shape = {"rows": rows, "features": features, "classes": model.classes}
    return {"task": posed.task, "kernel": kernel, **settings, **shape}


def _result(model: Solution | OneVsOne) -> dict[str, Any]:
    """The answer under the library's names."""
    result: dict[str, Any] = {"certificate": dataclasses.asdict(model.certificate)}
    if isinstance(model, OneVsOne):
        pairs = zip(model.solutions, model.rows, strict=True)
        each = [{"classes": s.classes, "rows": rows} | _result(s) for s, rows in pairs]
        return result | {"solutions": each}
    for key in ("bias", "bias_interval", "epsilon", "iterations", "support", "coef"):
        if getattr(model, key) is not None:
            result[key] = getattr(model, key)
    has_w = isinstance(model.kernel, Linear) and model.n_features <= W_IN_JSON
    return result | ({"w": model.w} if has_w else {})


def _one(solution: Solution) -> list[tuple[str, str]]:
    certificate, (least, greatest) = solution.certificate, map(float, solution.bias_interval)
    interval = f" (any from {least:.12g} to {greatest:.12g})" if least < greatest else ""
    lines = []
    if solution.classes is not None:
        lines += [("classes", "{} (f < 0), {} (f > 0)".format(*solution.classes.tolist()))]
    lines += [("objective", f"{certificate.dual:#.15g}")]
    lines += [("bias", f"{float(solution.bias):.12g}{interval}")]
    if solution.task == "nu-regression":
        lines += [("epsilon", f"{solution.epsilon:.12g}")]
    if isinstance(solution.kernel, Linear) and solution.n_features <= W_IN_TEXT:
        lines += [("w", ", ".join(f"{x:.6g}" for x in solution.w))]
    return [*lines, ("support vectors", str(len(solution.support)))]


def _many(model: OneVsOne) -> list[tuple[str, str]]:
    return [
        ("classes", f"{len(model.classes)}, one against one in {len(model.solutions)} pairs"),
        ("objective", f"{model.certificate.dual:#.15g} in all"),
        ("support vectors", str(len(model.layout.support))),
    ]


def _proof(certificate: Certificate) -> list[tuple[str, str]]:
    gap = certificate.relative_gap
    return [
        ("relative gap", f"{gap:.1e}" if gap < math.inf else "none: not proved optimal"),
        ("KKT violation", f"{certificate.kkt_violation:.1e}"),
        ("precision", certificate.precision),
    ]
