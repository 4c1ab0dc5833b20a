"""The figures show the machine that they are given."""

import io
from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse
from matplotlib import pyplot
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import svmref
from svmref import plot

X = np.array([[0.0, 0], [-1, 1], [2, 0], [3, 2]])
Y = np.array([-1, -1, 1, 1])
LINE = np.array([[0.0], [1], [3], [4]])


@pytest.fixture
def ax():
    """Axes that must also render without a fault once the test has drawn on them."""
    axes = Figure().subplots()
    yield axes
    axes.figure.savefig(io.BytesIO(), format="png")


def solved(problem):
    return problem, svmref.solve(problem)


def level_curves(ax):
    curves = (c for c in ax.collections if isinstance(c, ContourSet) and not c.filled)
    return {curve.levels[0]: curve.get_paths()[0].vertices for curve in curves}


def ringed(ax):
    [rings] = (c for c in ax.collections if c.get_zorder() == 4)
    return np.asarray(rings.get_offsets())


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_boundary_and_margins_lie_where_they_should(ax, form):
    plot.boundary(*solved(svmref.Classification(form(X), Y, C=10)), ax=ax)
    curves = level_curves(ax)
    for level in (-1, 0, 1):
        assert_allclose(curves[level][:, 0], 1 + level, atol=1e-9)
    assert_allclose(ringed(ax), [[0, 0], [2, 0]])


def test_one_feature_shows_the_graph_of_f(ax):
    plot.boundary(*solved(svmref.Classification(LINE, Y, C=10)), ax=ax)
    x, f = ax.lines[0].get_data()
    assert_allclose(f, x - 2, atol=1e-9)
    assert_allclose(ringed(ax), [[1, -1], [3, 1]])


def test_one_class_has_no_margins(ax):
    plot.boundary(*solved(svmref.OneClass(X, kernel=svmref.RBF(0.2), nu=1)), ax=ax)
    assert list(level_curves(ax)) == [0]


def test_limits_already_set_are_filled(ax):
    ax.set(xlim=(-9, 9), ylim=(-7, 7))
    plot.boundary(*solved(svmref.Classification(X, Y)), ax=ax)
    assert np.ptp(level_curves(ax)[0][:, 1]) == pytest.approx(14)


def test_equal_rows_can_be_drawn(ax):
    plot.boundary(*solved(svmref.Classification([[1, 1], [1, 1]], [0, 1])), ax=ax)
    assert level_curves(ax) == {}


@pytest.mark.parametrize("rows", [X, LINE])
def test_regions_follow_predict(ax, rows):
    plot.regions(rows, [0, 0, 1, 2], lambda Z: np.digitize(Z[:, 0], [1, 2.5]), ax=ax)
    middle = [c for c in ax.collections if isinstance(c, ContourSet)][1].get_paths()[0].vertices
    assert_allclose([middle[:, 0].min(), middle[:, 0].max()], [1, 2.5], atol=0.02)


def test_labels_stay_text(ax):
    labels = [r"$\nonsense{$", "$5 to $9", "<b>", "_hidden"]
    plot.points(X, labels, ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == sorted(labels)


def test_tube_has_half_width_epsilon(ax):
    plot.tube(*solved(svmref.Regression(LINE, [0, 1, 3, 4], C=10, epsilon=0.5)), ax=ax)
    x, edge = ax.collections[0].get_paths()[0].vertices.T
    assert_allclose(np.abs(edge - (0.75 * x + 0.5)), 0.5)
    assert_allclose(ringed(ax), [[0, 0], [4, 4]])


@pytest.mark.parametrize("y", [X[:, 0], np.full(4, 7.0)])
def test_surface_and_rows_share_one_scale(ax, y):
    plot.surface(*solved(svmref.Regression(X, y, C=10)), ax=ax)
    bands, rows, _ = ax.collections
    assert rows.norm is bands.norm
    assert bands.levels[0] <= y.min() <= y.max() <= bands.levels[-1]
    assert_allclose(rows.get_array(), y)


@pytest.mark.parametrize("eigenvalues", [[3, 1, -2], [0, 0, 0]])
def test_spectrum(ax, eigenvalues):
    plot.spectrum(np.diag(eigenvalues[::-1]), ax=ax)
    assert_allclose(ax.collections[0].get_offsets()[:, 1], eigenvalues)


@pytest.mark.parametrize("height", [1.8, 2.4, 5])
@pytest.mark.parametrize("eigenvalues", [[50, 1e-3, 0], [50, 0, -20], [1e9, 1, -1e-4], [1e-9] * 3])
def test_the_ticks_of_a_spectrum_stand_apart(eigenvalues, height):
    figure = Figure(figsize=(3, height), layout="constrained")
    rotation = np.linalg.qr(np.vander([1.0, 2, 3]))[0]
    ax = plot.spectrum(rotation * eigenvalues @ rotation.T, ax=figure.subplots())
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert len(boxes) >= 2
    assert all(below.y1 <= above.y0 for below, above in pairwise(boxes))


@pytest.mark.parametrize(("gaps", "closed"), [([np.inf, 2, 1e-9, 0], [3]), ([0], [0])])
def test_convergence_marks_a_closed_gap(ax, gaps, closed):
    plot.convergence(gaps, ax=ax)
    assert_allclose(ax.lines[0].get_ydata()[:-1], gaps[:-1])
    assert list(ax.lines[1].get_xdata()) == closed


def test_a_figure_is_made_when_none_is_given():
    pyplot.switch_backend("agg")
    assert plot.points(X, Y).figure is pyplot.gcf()
    pyplot.close()


@pytest.mark.parametrize(
    ("draw", "problem", "message"),
    [
        (plot.boundary, svmref.Classification(np.eye(4), Y), "one or two features"),
        (plot.boundary, svmref.Regression(LINE, Y), "draw it with tube"),
        (plot.boundary, svmref.OneClass(np.eye(2), kernel=svmref.Precomputed()), "precomputed"),
        (plot.boundary, svmref.Multiclass(X, [0, 1, 2, 2]), "with regions"),
        (plot.surface, svmref.Regression(LINE, Y), "on two features"),
        (plot.tube, svmref.Regression(X, Y), "one feature"),
        (plot.tube, svmref.Classification(LINE, Y), "only a regression"),
    ],
)
def test_what_cannot_be_drawn_is_refused(ax, draw, problem, message):
    with pytest.raises(svmref.InvalidInput, match=message):
        draw(*solved(problem), ax=ax)


def test_another_problems_solution_is_refused(ax):
    other = svmref.solve(svmref.Classification(X[1:], Y[1:]))
    with pytest.raises(svmref.InvalidInput, match="another problem"):
        plot.boundary(svmref.Classification(X, Y), other, ax=ax)
