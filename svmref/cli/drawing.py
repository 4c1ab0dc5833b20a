"""The picture that `svmref solve --plot` saves."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from svmref.cli.posing import Posed
from svmref.errors import InvalidInput
from svmref.formats.text import replacing
from svmref.kernels import Precomputed
from svmref.multiclass import OneVsOne
from svmref.solution import Solution

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def check_drawable(posed: Posed, path: str) -> None:
    """Refuse, before solving, a picture that could not be made."""
    if find_spec("matplotlib") is None:
        raise InvalidInput("--plot needs matplotlib: pip install matplotlib")
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InvalidInput(f"{path}: an image's name must end in one of {', '.join(SUFFIXES)}")
    if isinstance(posed.kernel, Precomputed):
        raise InvalidInput("--plot draws features, and a precomputed kernel has none")
    if posed.data.X.shape[1] > 2:
        raise InvalidInput(
            f"--plot draws one or two features, but the data has {posed.data.X.shape[1]}"
        )


def draw(posed: Posed, model: Solution | OneVsOne, path: str) -> None:
    """Save the rows with the model's boundary, regions, tube or surface."""
    from matplotlib.figure import Figure

    from svmref import plot

    figure = Figure(layout="constrained")
    ax = figure.subplots()
    if isinstance(model, OneVsOne):
        plot.regions(posed.data.X, posed.y, model.predict, ax=ax)
    elif "regression" not in posed.task:
        plot.boundary(posed.problem(), model, ax=ax)
    else:
        (plot.tube if model.n_features == 1 else plot.surface)(posed.problem(), model, ax=ax)
    layout = posed.data.layout
    names = [
        name for name, role in zip(layout.names, layout.roles, strict=False) if role == "feature"
    ]
    for name, axis in zip(names, (ax.xaxis, ax.yaxis), strict=False):
        axis.set_label_text(name, parse_math=False)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=150)
