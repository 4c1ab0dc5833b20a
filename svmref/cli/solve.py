"""`svmref solve`: train a machine on a data file, and print its certificate."""

from __future__ import annotations

import argparse
import dataclasses
import math
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from svmref.certificate import Certificate
from svmref.cli import options, print_json, print_result
from svmref.errors import InvalidInput
from svmref.formats import Data, SavedModel
from svmref.formats.export import check_exportable, export_libsvm
from svmref.formats.problem_json import kernel_to_json
from svmref.formats.text import check_outputs, replacing
from svmref.multiclass import MulticlassModel, OneVsOne
from svmref.problems import PROBLEMS, SCALARS, Problem
from svmref.quoting import printable
from svmref.solution import Solution
from svmref.solvers import solve

#: More classes than this, with only a row or two in each, are taken for a mistake.
MANY_CLASSES = 20
#: The most features for which w is printed as text, and as JSON.
W_IN_TEXT, W_IN_JSON = 8, 100_000
SOLVER_OPTIONS = ("method", "tol", "max_iter", "cache_size", "allow_indefinite")
IMAGE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def add_solve(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("data", metavar="DATA", help="a LIBSVM, CSV or ARFF file, or a problem in JSON")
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
    data = options.load_stated_data(args, {})
    _refuse_spare_scalars(data)
    if not (options.stated_task(args) or data.layout.is_json):
        _refuse_measurements(data)
    layout = data.layout
    if args.libsvm:
        check_exportable(data.kernel, data.classes, layout.width, data.settings.get("strategy"))
    if args.plot:
        _check_drawable(data, args.plot)
    problem = data.problem()
    how = {key: getattr(args, key) for key in SOLVER_OPTIONS if getattr(args, key) is not None}
    model = solve(problem, **how)
    settings = problem.settings
    if data.class_weight:
        settings["class_weight"] = data.class_weight
    if args.output:
        SavedModel(model, layout, settings).write(args.output)
    if args.libsvm:
        export_libsvm(model, args.libsvm, layout)
    if args.plot:
        _draw(data, problem, model, args.plot)
    if args.json:
        shape = {"rows": problem.n, "features": layout.width, "classes": model.classes}
        named = {"task": data.kind.task, "kernel": kernel_to_json(data.kernel)}
        print_json(named | settings | shape | _result(model))
    else:
        lines = options.summary(data, problem.settings)
        lines += _multiclass_lines(model) if data.multiclass else _solution_lines(problem, model)
        for name, text in lines + _certificate_lines(model.certificate):
            print_result(f"{name:<17}{printable(text)}")
    return 0


def _refuse_spare_scalars(data: Data) -> None:
    for key in SCALARS:
        if key in data.settings and key not in data.kind.scalar_names():
            tasks = " or ".join(
                task for task, kind in PROBLEMS.items() if key in kind.scalar_names()
            )
            raise InvalidInput(f"{data.kind.task} has no {key}; it belongs to --task {tasks}")


def _refuse_measurements(data: Data) -> None:
    """Refuse targets that look like measurements, as nobody said that they are classes."""
    y, counts = np.unique(data.targets, return_counts=True)
    if (y.dtype.kind == "f" and len(y) > 2) or (len(y) > MANY_CLASSES and np.median(counts) <= 2):
        raise InvalidInput(
            f"the target has {len(y)} distinct values in {counts.sum()} rows, and they do not look "
            "like classes; pass --task regression, another --label, or --task classification"
        )


def _result(model: Solution | MulticlassModel) -> dict[str, Any]:
    """The answer under the library's names."""
    result: dict[str, Any] = {"certificate": dataclasses.asdict(model.certificate)}
    if isinstance(model, MulticlassModel):
        if isinstance(model, OneVsOne):
            pairs = zip(model.solutions, model.rows, strict=True)
            names = [{"classes": solution.classes, "rows": rows} for solution, rows in pairs]
        else:
            names = [{"class": label} for label in model.classes]
        each = zip(names, model.solutions, strict=True)
        return result | {"solutions": [name | _result(solution) for name, solution in each]}
    for key in ("bias", "bias_interval", "epsilon", "iterations", "support", "coef"):
        if getattr(model, key) is not None:
            result[key] = getattr(model, key)
    has_w = model.kernel.linear and model.n_features <= W_IN_JSON
    return result | ({"w": model.w} if has_w else {})


def _solution_lines(problem: Problem, solution: Solution) -> list[tuple[str, str]]:
    certificate, (least, greatest) = solution.certificate, map(float, solution.bias_interval)
    interval = f" (any from {least:.12g} to {greatest:.12g})" if least < greatest else ""
    lines = []
    if solution.classes is not None:
        lines += [("classes", "{} (f < 0), {} (f > 0)".format(*solution.classes.tolist()))]
    lines += [("objective", f"{certificate.dual:#.15g}")]
    lines += [("bias", f"{float(solution.bias):.12g}{interval}")]
    if solution.epsilon is not None and problem.has_nu:
        lines += [("epsilon", f"{solution.epsilon:.12g}")]
    if solution.kernel.linear and solution.n_features <= W_IN_TEXT:
        lines += [("w", ", ".join(f"{x:.6g}" for x in solution.w))]
    return [*lines, ("support vectors", str(len(solution.support)))]


def _multiclass_lines(model: MulticlassModel) -> list[tuple[str, str]]:
    how = model.strategy
    if isinstance(model, OneVsOne):
        how = f"one against one in {len(model.solutions)} pairs"
    each = zip(model.solutions, model.rows, strict=True)
    support = np.unique(np.concatenate([rows[solution.support] for solution, rows in each]))
    return [
        ("classes", f"{len(model.classes)}, {how}"),
        ("objective", f"{model.certificate.dual:#.15g} in all"),
        ("support vectors", str(len(support))),
    ]


def _certificate_lines(certificate: Certificate) -> list[tuple[str, str]]:
    gap, ridge = certificate.relative_gap, certificate.ridge
    rounded = [("ridge", f"{ridge:.1e} added to the rounded Gram matrix")] if ridge else []
    return [
        ("relative gap", f"{gap:.1e}" if gap < math.inf else "none: not proved optimal"),
        ("KKT violation", f"{certificate.kkt_violation:.1e}"),
        ("precision", certificate.precision),
        *rounded,
    ]


def _check_drawable(data: Data, path: str) -> None:
    """Refuse, before solving, a picture that could not be made."""
    if find_spec("matplotlib") is None:
        raise InvalidInput("--plot needs matplotlib: pip install matplotlib")
    if Path(path).suffix.lower() not in IMAGE_SUFFIXES:
        raise InvalidInput(
            f"{path}: an image's name must end in one of {', '.join(IMAGE_SUFFIXES)}"
        )
    if not data.kernel.takes_features:
        raise InvalidInput("--plot draws features, and a precomputed kernel has none")
    if (width := data.layout.width) > 2:
        raise InvalidInput(f"--plot draws one or two features, but the data has {width}")


def _draw(data: Data, problem: Problem, model: Any, path: str) -> None:
    """Save the rows with the model's boundary, regions, tube or surface."""
    from matplotlib.figure import Figure

    from svmref import plot

    figure = Figure(layout="constrained")
    ax = figure.subplots()
    if data.multiclass:
        plot.regions(problem.X, data.targets, model.predict, ax=ax)
    elif not problem.is_regression:
        plot.boundary(problem, model, ax=ax)
    else:
        (plot.tube if model.n_features == 1 else plot.surface)(problem, model, ax=ax)
    for name, axis in zip(data.layout.feature_names, (ax.xaxis, ax.yaxis), strict=False):
        axis.set_label_text(name, parse_math=False)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150)
