"""`svmref predict`: apply a model to a data file."""

from __future__ import annotations

import argparse
import sys
from typing import Any

import numpy as np

from svmref.cli import options
from svmref.cli.output import check_outputs, print_json, print_notes
from svmref.errors import InvalidInput
from svmref.formats import read_model
from svmref.formats.prediction import Prediction, predict, scores, training_layout
from svmref.formats.text import about, write_text
from svmref.kernels import Precomputed
from svmref.quoting import printable, shown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model saved by svmref, LIBSVM or LIBLINEAR")
    add("data", metavar="DATA", help="a LIBSVM or CSV file, with or without targets")
    add("-o", "--output", metavar="FILE", help="write the predictions here, one to a line")
    add("--decision-values", action="store_true", help="follow each prediction with its f")
    add("--json", action="store_true", help="print the predictions and the score as JSON")
    options.add_data_options(parser)


def run(args: argparse.Namespace) -> int:
    """Print one prediction for each row, and a score if the file has targets."""
    check_outputs([args.output], [args.model, args.data])
    model = read_model(args.model)
    if isinstance(model, dict):
        raise InvalidInput(f"{args.model}: this JSON is not a model that svmref saved")
    precomputed = isinstance(model.kernel, Precomputed)
    data = options.load_data(args, model.task, precomputed, like=training_layout(model))
    with about(args.data):
        prediction = predict(model, data, values=args.decision_values)
    if model.labels and data.y is not None:
        known = {*model.labels, *map(str, model.labels)}
        unseen = [c for c in np.unique(data.y).tolist() if not {c, str(c)} & known]
        print_notes(
            f"the model has no class {shown(c)}; its rows count as wrong" for c in unseen[:3]
        )
    score = scores(model.task, prediction.y, data.y)
    if args.output:
        write_text(args.output, _lines(prediction, args.decision_values))
    if args.json:
        values = {"decision_function": prediction.f} if args.decision_values else {}
        print_json({"rows": len(prediction.y), **score, "predictions": prediction.y, **values})
        return 0
    if not args.output:
        print(_lines(prediction, args.decision_values), end="", flush=True)
    if score:
        print(_summary(score, len(prediction.y)), file=sys.stdout if args.output else sys.stderr)
    return 0


def _lines(prediction: Prediction, values: bool) -> str:
    lines = [printable(y) for y in prediction.y.tolist()]
    if values and prediction.f is not None:
        rows = prediction.f.reshape(len(lines), -1).tolist()
        lines = ["\t".join([y, *map(repr, f)]) for y, f in zip(lines, rows, strict=True)]
    return "\n".join(lines) + "\n"


def _summary(score: dict[str, Any], rows: int) -> str:
    if "accuracy" in score:
        return f"accuracy {100 * score['accuracy']:g}% ({score['correct']} of {rows} rows)"
    if "outliers" in score:
        return f"{score['outliers']} of {rows} rows are outliers"
    return f"mean squared error {score['mean_squared_error']:g} on {rows} rows"
