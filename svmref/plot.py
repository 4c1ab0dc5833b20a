"""Figures of machines, Gram matrices and solver runs. They need the `plot` extra (matplotlib).

Each function draws on `ax`, or on a new pyplot figure, and returns the Axes. Limits that are
already set on `ax` are kept, and the drawing fills them.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.labels import as_labels
from svmref.numerics.arrays import Array, as_matrix, as_vector, dense
from svmref.problems import Problem, TwoClasses
from svmref.psd import check_psd
from svmref.solution import Solution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# These stand out on both white and dark paper. Classes differ in shape too, for the colour-blind.
BLUE, ORANGE, GREEN = "#3b8ed0", "#e8842c", "#2fa57c"
_COLOURS = (BLUE, ORANGE, GREEN, "#c765a8", "#c9a800", "#8c7ae6", "#d65454", "#8a8f98")
_MARKERS = "os^DvPX"
_GRID = 121


def points(X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Draw rows of one or two features, with a colour and a shape for each label."""
    X = _drawable(X, most=2)
    y = as_labels(y, len(X))
    ax = _frame(ax, X)
    _scatter(ax, _on_page(X, 0.0), y, np.unique(y))
    return ax


def boundary(problem: Problem, solution: Solution, *, ax: Axes | None = None) -> Axes:
    """Draw the boundary f = 0, the margins f = ±1 and the rows, with support vectors ringed.

    With one feature it draws the graph of f. A one-class machine has no margins. For more than
    two classes, use `regions`.

    Raises:
        InvalidInput: If the problem is a regression, or has more than two features.
    """
    if problem.is_regression:
        raise InvalidInput("a regression has no boundary; draw it with tube or surface")
    X = _rows(problem, solution, most=2)
    ax = _frame(ax, X)
    margins = [-1.0, 1.0] if problem.is_classification else []
    if X.shape[1] == 1:
        _graph(ax, solution)
        for level in [0.0, *margins]:
            ax.axhline(level, color="black", linewidth=0.7, linestyle="--" if level else "-")
        ax.set_ylabel("f(x)")
        ax.yaxis.set_visible(True)
        X = _on_page(X, solution.decision_function(X))
    else:
        x1, x2, Z = _grid(ax, 2)
        f = solution.decision_function(Z).reshape(x1.shape)
        reach = np.abs(f).max() + 1
        ax.contourf(x1, x2, f, [-reach, 0, reach], colors=[BLUE, ORANGE], alpha=0.13)
        for level in [0.0, *margins]:
            if f.min() < level < f.max():
                width, dashes = (0.7, "--") if level else (1.4, "-")
                ax.contour(x1, x2, f, [level], colors="black", linewidths=width, linestyles=dashes)
    _ring(ax, X[solution.support])
    if isinstance(problem, TwoClasses):
        _scatter(ax, X, problem.y, problem.classes)
    else:
        _dots(ax, X)
    return ax


def regions(X: Any, y: Any, predict: Callable[[Array], Any], *, ax: Axes | None = None) -> Axes:
    """Draw the rows over the regions that `predict` gives to each of any number of classes."""
    X = _drawable(X, most=2)
    y = as_labels(y, len(X))
    ax = _frame(ax, X)
    x1, x2, Z = _grid(ax, X.shape[1], 2 * _GRID)
    predicted = as_labels(predict(Z), len(Z)).reshape(x1.shape)
    classes = np.union1d(y, predicted)
    for label, colour in zip(classes, cycle(_COLOURS)):
        inside = (predicted == label).astype(float)
        ax.contourf(x1, x2, inside, [0.5, 1.5], colors=[colour], alpha=0.16)
    _scatter(ax, _on_page(X, 0.0), y, classes)
    return ax


def tube(problem: Problem, solution: Solution, *, ax: Axes | None = None) -> Axes:
    """Draw a regression on one feature: f, the tube f ± ε, and the support vectors ringed.

    Raises:
        InvalidInput: If the problem is not a regression, or has more than one feature.
    """
    if not problem.is_regression:
        raise InvalidInput("only a regression has a tube; draw a classifier with boundary")
    X = _rows(problem, solution, most=1)
    ax = _frame(ax, X)
    x, f = _graph(ax, solution)
    epsilon = float(solution.epsilon or 0)
    ax.fill_between(x, f - epsilon, f + epsilon, color=BLUE, alpha=0.2, linewidth=0)
    rows = _on_page(X, problem.targets)
    _dots(ax, rows)
    _ring(ax, rows[solution.support])
    ax.set_ylabel("y")
    ax.yaxis.set_visible(True)
    return ax


def surface(problem: Problem, solution: Solution, *, ax: Axes | None = None) -> Axes:
    """Draw a regression on two features: f in colour, and each row coloured by its target.

    Raises:
        InvalidInput: If the problem is not a regression on two features.
    """
    X = _rows(problem, solution, most=2)
    if not problem.is_regression or X.shape[1] != 2:
        raise InvalidInput("only a regression on two features has a surface; try tube or boundary")
    ax = _frame(ax, X)
    from matplotlib.ticker import MaxNLocator

    x1, x2, Z = _grid(ax, 2)
    f = solution.decision_function(Z).reshape(x1.shape)
    y = np.asarray(problem.targets)
    values = np.append(f, y)
    bands = ax.contourf(x1, x2, f, MaxNLocator(14).tick_values(values.min(), values.max()))
    rows = ax.scatter(X[:, 0], X[:, 1], s=18, c=y, edgecolors="white", linewidths=0.4)
    rows.set_norm(bands.norm)
    _ring(ax, X[solution.support])
    ax.figure.colorbar(bands, ax=ax, label="f(x) and y")
    return ax


def spectrum(K: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the eigenvalues of a Gram matrix, largest first, on a logarithmic scale for each sign.

    The grey band is what rounding can explain. An eigenvalue below it shows that K is not PSD.
    """
    tolerance = check_psd(K).tolerance
    eigenvalues = np.linalg.eigvalsh(dense(as_matrix(K, "K")))[::-1]
    ax = _axes(ax)
    least_power = int(np.ceil(np.log10(tolerance or 1)))
    ax.set_yscale("symlog", linthresh=10.0**least_power, linscale=1)
    ax.axhspan(-tolerance, tolerance, color="grey", alpha=0.25, linewidth=0)
    colours = np.where(eigenvalues < -tolerance, ORANGE, BLUE).tolist()
    ax.scatter(np.arange(1, len(K) + 1), eigenvalues, s=14, c=colours, linewidths=0, zorder=3)
    ax.set(xlabel="rank", ylabel="eigenvalue")
    ax.update_datalim([(1, 0)])  # Zero is always in view.
    ax.autoscale_view()
    ax.set_yticks(_powers_of_ten(ax, least_power))
    ax.locator_params(axis="x", integer=True)
    return ax


def convergence(gaps: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the duality gap after each step of a solver, on a logarithmic scale.

    A gap of zero, which that scale cannot show, is marked on the bottom edge. An infinite gap,
    as a hard margin has before its first separating plane, is left out.
    """
    gaps = np.asarray(gaps, dtype=float)
    as_vector(np.where(gaps == np.inf, 0, gaps), "gaps", gaps.size)
    ax = _axes(ax)
    ax.plot(np.where(gaps > 0, gaps, np.nan), color=BLUE, marker="." if len(gaps) <= 60 else "")
    closed = np.flatnonzero(gaps <= 0)
    edge = ax.get_xaxis_transform()
    ax.plot(closed, 0 * closed, "v", color=GREEN, transform=edge, clip_on=False)
    if not np.any((gaps > 0) & (gaps < np.inf)):
        ax.set_ylim(1e-16, 1)
    ax.set(xlabel="step", ylabel="duality gap", yscale="log")
    ax.locator_params(axis="x", integer=True)
    return ax


def _powers_of_ten(ax: Axes, least_power: int) -> list[float]:
    """Ticks that fit a symmetric logarithmic axis. Matplotlib's own crowd together around zero."""
    lo, hi = ax.get_ylim()
    # How far each end is from zero, in decades. The linear part counts as one.
    decades = np.log10(np.maximum([abs(lo), hi], 10.0**least_power)) - least_power + 1
    stride = int(np.ceil(decades.sum() / np.clip(ax.yaxis.get_tick_space() - 2, 2, 8)))
    powers = 10.0 ** (least_power - 1 + np.arange(int(decades.max()), 0.7 * stride, -stride))
    return [tick for tick in [*-powers, 0.0, *powers[::-1]] if lo <= tick <= hi]


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError("svmref.plot needs matplotlib: pip install matplotlib") from error
    return pyplot.subplots(layout="constrained")[1]


def _drawable(X: Any, most: int) -> Array:
    X = as_matrix(X)
    if not X.shape[0] or not 1 <= X.shape[1] <= most:
        features = "one feature" if most == 1 else "one or two features"
        raise InvalidInput(f"this figure needs rows of {features}, but X has shape {X.shape}")
    return dense(X)


def _rows(problem: Problem, solution: Solution, most: int) -> Array:
    if not isinstance(solution, Solution):
        raise InvalidInput("this figure shows one machine; draw a multiclass model with regions")
    if not problem.kernel.takes_features:
        raise InvalidInput("a precomputed kernel has no features to draw; try spectrum")
    if (solution.task, len(solution.coef)) != (problem.task, problem.n):
        raise InvalidInput("the solution belongs to another problem")
    return _drawable(problem.X, most)


def _frame(ax: Axes | None, X: Array) -> Axes:
    """Axes that enclose the rows. Features on like scales get equal units, so angles are true."""
    ax = _axes(ax)
    span = np.ptp(X, axis=0)
    alike = len(span) == 2 and span.max() <= 4 * span.min()
    pad = 0.12 * np.where(span > 0, span.max() if alike else span, np.maximum(np.abs(X[0]), 8))
    lo, hi = X.min(axis=0) - pad, X.max(axis=0) + pad
    if ax.get_autoscalex_on():
        ax.set_xlim(lo[0], hi[0])
    if len(span) == 1:
        ax.set_xlabel("x")
        ax.yaxis.set_visible(False)
        return ax
    if ax.get_autoscaley_on():
        ax.set_ylim(lo[1], hi[1])
    ax.set(xlabel="x₁", ylabel="x₂")
    if alike:
        ax.set_aspect("equal")
    return ax


def _grid(ax: Axes, features: int, size: int = _GRID) -> tuple[Array, Array, Array]:
    """A mesh over the Axes, and its nodes as rows with that many features."""
    heights = np.linspace(*ax.get_ylim(), size) if features == 2 else np.array([-1.0, 1.0])
    x1, x2 = np.meshgrid(np.linspace(*ax.get_xlim(), size), heights)
    return x1, x2, np.column_stack([x1.ravel(), x2.ravel()])[:, :features]


def _graph(ax: Axes, solution: Solution) -> tuple[Array, Array]:
    x = np.linspace(*ax.get_xlim(), 3 * _GRID)
    f = solution.decision_function(x[:, None])
    ax.plot(x, f, color="black", linewidth=1.4)
    return x, f


def _on_page(X: Array, height: Any) -> Array:
    """Rows as positions: those of one feature stand at `height`."""
    return X if X.shape[1] == 2 else np.column_stack([X, np.broadcast_to(height, len(X))])


def _dots(ax: Axes, rows: Array, colour: str = ORANGE, marker: str = "o") -> Any:
    x1, x2 = rows.T
    return ax.scatter(x1, x2, s=18, c=colour, marker=marker, linewidths=0, zorder=3)


def _ring(ax: Axes, rows: Array) -> None:
    x1, x2 = rows.T
    ax.scatter(x1, x2, s=75, facecolors="none", edgecolors="black", linewidths=0.7, zorder=4)


def _scatter(ax: Axes, rows: Array, y: Array, classes: Array) -> None:
    handles = [
        _dots(ax, rows[y == label], colour, marker)
        for label, colour, marker in zip(classes, cycle(_COLOURS), cycle(_MARKERS))
    ]
    legend = ax.legend(
        handles,
        ["label"] * len(classes),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=1 + (len(classes) - 1) // 14,
        frameon=False,
        handletextpad=0,
        borderaxespad=0,
    )
    # Set afterwards, so that matplotlib neither hides "_a" nor reads "$a$" as a formula.
    for text, label in zip(legend.get_texts(), classes.tolist(), strict=True):
        name = str(label).removesuffix(".0") if isinstance(label, float) else str(label)
        text.set(text=name, parse_math=False, usetex=False)
