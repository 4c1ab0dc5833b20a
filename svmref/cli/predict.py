"""`svmref predict`: apply a model to a data file."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np

from svmref.cli import options, print_json, print_notes, print_result
from svmref.errors import InvalidInput
from svmref.formats import TrainedModel, read_model
from svmref.formats.text import about, check_outputs, csv_text, write_text
from svmref.numerics.arrays import Array
from svmref.quoting import printable, shown

#: The separator in each kind of output file that a spreadsheet opens.
SEPARATORS = {".csv": ",", ".tsv": "\t"}


def add_predict(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("model", metavar="MODEL", help="a model saved by svmref, LIBSVM, LIBLINEAR or SVMlight")
    add("data", metavar="DATA", help="a LIBSVM, CSV or ARFF file, with or without targets")
    add("-o", "--output", metavar="FILE", help="write the predictions here, one to a line")
    more = parser.add_mutually_exclusive_group().add_argument
    more("--decision-values", action="store_true", help="follow each prediction with its f")
    more("-b", type=int, choices=(0, 1), help="1 gives the probabilities of a LIBSVM model")
    add("--regression", action="store_true", help="an SVMlight model does regression")
    add("--json", action="store_true", help="print the predictions and the score as JSON")
    options.add_data_options(parser)


def run(args: argparse.Namespace) -> int:
    """Print one prediction for each row, and a score if the file has targets."""
    check_outputs([args.output], [args.model, args.data])
    model = read_model(args.model, regression=args.regression)
    if isinstance(model, dict):
        raise InvalidInput(f"{args.model}: this JSON is not a model that svmref saved")
    print_notes(model.notes)
    data = options.load_data(args, model.kind, not model.kernel.takes_features, like=model.layout)
    with about(args.data):
        model, Z = model.aligned(data.X, data.layout.first_index)
    more: dict[str, Any] = {}
    if args.b:
        classes, values = np.array(model.labels or (1, -1)), model.probabilities(Z)
        predicted = classes[values.argmax(axis=1)] if model.labels else model.predict(Z)
        more = {"classes": classes, "probabilities": values}
        rows = [["labels", *classes.tolist()], *_rows(predicted, values)]
    elif args.decision_values:
        predicted, more["decision_function"] = model.predict(Z), model.decision_function(Z)
        rows = _rows(predicted, more["decision_function"])
    else:
        predicted = model.predict(Z)
        rows = _rows(predicted, np.empty((len(predicted), 0)))

    if model.labels and data.y is not None:
        _note_unknown_labels(model, data.y)
    score = model.score(predicted, data.y)
    summary = _in_words(score, len(predicted))
    if args.output:
        _write(args.output, rows)
    if args.json:
        print_json({"rows": len(predicted), **score, "predictions": predicted, **more})
    elif not args.output:
        print_result(_lines(rows))
        print(summary, end="\n" if summary else "", file=sys.stderr)
    elif summary:
        print_result(summary)
    return 0


def _rows(predicted: Array, values: Array) -> list[list[Any]]:
    each = (values[:, None] if values.ndim == 1 else values).tolist()
    return [[y, *row] for y, row in zip(predicted.tolist(), each, strict=True)]


def _lines(rows: list[list[Any]]) -> str:
    return "\n".join("\t".join(map(printable, row)) for row in rows)


def _write(path: str, rows: list[list[Any]]) -> None:
    tables = [SEPARATORS[s] for s in map(str.lower, Path(path).suffixes) if s in SEPARATORS]
    write_text(path, csv_text(rows, tables[-1]) if tables else _lines(rows) + "\n")


def _note_unknown_labels(model: TrainedModel, y: Array) -> None:
    known = {*model.labels, *map(str, model.labels)}
    unknown = [label for label in np.unique(y).tolist() if not {label, str(label)} & known]
    print_notes(f"the model has no class {shown(c)}; its rows count as wrong" for c in unknown[:3])


def _in_words(score: dict[str, Any], rows: int) -> str:
    match score:
        case {"outliers": outliers}:
            return f"{outliers} of {rows} rows are outliers"
        case {"mean_squared_error": error}:
            return f"mean squared error {error:g} on {rows} rows"
        case {"correct": correct}:
            return f"accuracy {100 * correct / rows:g}% ({correct} of {rows} rows)"
    return ""
