"""The live figure: what it shows agrees with `solve`, by mouse, touch and keyboard."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import svmref
from svmref import RBF, Classification, Linear, Polynomial

POINT = re.compile(r"Point \d+ at \((.+), (.+)\), y = (.+), α = (.+)")
TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Figure:
    """The figure as a reader sees or hears it."""

    def __init__(self, tab):
        self.tab = tab

    def settle(self):
        self.tab.locator(".playground[aria-busy=false]").wait_for()
        assert not self.tab.faults

    def text(self, name):
        self.settle()
        return self.tab.locator(f"[data-shows={name}]").inner_text().replace("−", "-")

    def points(self):
        """X, y and α."""
        self.settle()
        labels = self.tab.locator(".points .point").evaluate_all("all => all.map(p => p.ariaLabel)")
        table = np.array([POINT.match(label.replace("−", "-")).groups() for label in labels], float)
        return table[:, :2], table[:, 2], table[:, 3]

    def problem(self):
        X, y, _ = self.points()
        C, gamma = (float(self.tab.inner_text(f"[name={n}-value]")) for n in ("C", "gamma"))
        kernels = {"linear": Linear(), "poly": Polynomial(3, gamma, 1), "rbf": RBF(gamma)}
        return Classification(X, y, C=C, kernel=kernels[self.tab.input_value("[name=kernel]")])

    def curve(self, name):
        """The vertices of a curve that lie within the picture."""
        path = self.tab.get_attribute(f".{name}", "d")
        vertices = np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", path), float)
        left, top, width, height = map(float, self.tab.get_attribute(".picture", "viewBox").split())
        low, high = (left, -top - height), (left + width, -top)
        return vertices[((low <= vertices) & (vertices <= high)).all(axis=1)]

    def pixel(self, x):
        """Where a place in the plane is on the screen."""
        return self.tab.locator(".points").evaluate(
            """(plane, x) => {
                const place = new DOMPoint(...x).matrixTransform(plane.getScreenCTM());
                return {x: place.x, y: place.y};
            }""",
            [float(u) for u in x],
        )

    def press(self, name):
        self.tab.get_by_role("button", name=name, exact=True).click()

    def assert_optimal(self):
        solution = svmref.solve(self.problem())
        for objective in ("primal", "dual"):
            assert float(self.text(objective)) == pytest.approx(solution.certificate.dual, rel=1e-5)
        assert self.text("gap").startswith("under")
        least, greatest = solution.bias_interval
        assert least - 1e-4 <= float(self.text("bias")) <= greatest + 1e-4
        return solution


@pytest.fixture
def figure(visit):
    return lambda query="", **options: Figure(visit(f"book/playground/?{query}", **options))


@pytest.mark.parametrize(
    "query", ["", "data=circles", "data=spirals&gamma=2", "data=circles&kernel=poly&gamma=0.3"]
)
def test_numbers_and_curves_agree_with_solve(figure, query):
    shown = figure(query)
    solution = shown.assert_optimal()
    if "poly" not in query:  # With ten features and more support vectors, α need not be unique.
        assert shown.points()[2] == pytest.approx(np.abs(solution.coef), rel=1e-4, abs=1e-5)
    # The curves join values on a grid by straight lines.
    assert solution.decision_function(shown.curve("boundary")) == pytest.approx(0, abs=0.03)
    margins = solution.decision_function(shown.curve("margins"))
    assert np.abs(margins) == pytest.approx(1, abs=0.03)
    assert margins.min() < 0 < margins.max()


def test_the_mouse_drags_relabels_adds_and_removes(figure):
    shown = figure()
    mouse = shown.tab.mouse
    mouse.move(**shown.pixel([4, 3]))
    mouse.down()
    mouse.move(**shown.pixel([1, 3]), steps=5)
    mouse.up()
    mouse.click(**shown.pixel([4, 0]))
    mouse.dblclick(**shown.pixel([2, 0]))
    X, y, _ = shown.points()
    assert pytest.approx(X, abs=0.03) == np.array([[2, 2], [1, 3], [0, 2], [2, 0], [4, 0]])
    assert y.tolist() == [1, 1, -1, 1, 1]
    shown.assert_optimal()
    mouse.click(**shown.pixel([0, 2]))
    shown.press("Remove")
    assert shown.text("status") == "Add a point of each class."
    shown.press("Reset")
    assert len(shown.points()[0]) == 4


def test_a_finger_drags_a_point_and_not_the_page(figure):
    shown = figure(width=390, has_touch=True, is_mobile=True)
    shown.settle()
    screen = shown.tab.context.new_cdp_session(shown.tab)
    path = [("touchStart", [[2, 0]]), ("touchMove", [[2, 1]]), ("touchMove", [[3, 4]])]
    for kind, places in [*path, ("touchEnd", [])]:
        touches = list(map(shown.pixel, places))
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
    assert shown.tab.evaluate("scrollY") == 0
    shown.tab.touchscreen.tap(**shown.pixel([0, 0]))
    shown.tab.get_by_role("button", name="Relabel", exact=True).tap()
    X, y, _ = shown.points()
    assert X[3:] == pytest.approx(np.array([[3, 4], [0, 0]]), abs=0.05)
    assert y[4] == -1
    shown.assert_optimal()


def test_the_keyboard_does_it_all(figure):
    shown = figure()
    shown.settle()
    shown.tab.focus("[name=kernel]")
    for key in ["Shift+Tab", "ArrowRight", "Shift+ArrowUp", "n", "Space", "p", "p", "Delete"]:
        shown.tab.keyboard.press(key)
    shown.tab.press("[name=add]", "Enter")
    shown.tab.keyboard.press("ArrowLeft")
    shown.tab.press("[name=C]", "PageDown")
    X, y, _ = shown.points()
    assert X.tolist() == [[2.1, 2.5], [4, 3], [0, 2], [1.9, 1.5]]
    assert y.tolist() == [1, -1, -1, 1]
    assert shown.problem().C < 10
    shown.assert_optimal()


def test_each_step_changes_the_named_pair_and_raises_the_dual(figure):
    shown = figure("data=circles&step=0")
    assert shown.text("dual") == "0"
    for _ in range(5):
        pair = {int(i) - 1 for i in re.findall(r"\d+", shown.text("status"))[1:]}
        alpha, dual = shown.points()[2], float(shown.text("dual"))
        shown.press("Step through SMO")
        assert set(np.flatnonzero(shown.points()[2] != alpha)) == pair
        assert dual < float(shown.text("dual")) < float(shown.text("primal"))
    shown.press("Run to the end")
    shown.assert_optimal()


@pytest.mark.parametrize("bug", ["mean-bias", "half-c", "early-stop"])
def test_a_bug_keeps_the_accuracy_and_opens_the_gap(figure, bug):
    shown = figure(f"data=circles&bug={bug}")
    problem, (_, y, alpha) = shown.problem(), shown.points()
    assert int(shown.text("accuracy").split()[0]) >= 97
    f = problem.kernel(problem.X) @ (alpha * y)
    hinges = np.maximum(0, 1 - y * (f + float(shown.text("bias"))))
    gap = (alpha * y) @ f + problem.C * hinges.sum() - alpha.sum()
    assert gap > 0.01 * float(shown.text("primal"))
    assert float(shown.text("gap").partition(",")[0]) == pytest.approx(gap, rel=0.01)
    right = svmref.solve(problem).decision_function(shown.curve("right-boundary"))
    assert right == pytest.approx(0, abs=0.03)


def test_a_drag_among_100_points_is_drawn_at_once_even_if_the_solve_is_long(figure):
    shown = figure("data=circles&kernel=linear&C=1000")
    tab, point = shown.tab, shown.tab.locator(".points .point").first
    shown.settle()
    assert tab.locator(".points .point").count() == 100
    point.hover(force=True)
    tab.mouse.down()
    for x in ([3, 3], [-3, 2], [0, -3]):
        before = tab.inner_text("[data-shows=primal]")
        tab.mouse.move(**shown.pixel(x))
        tab.evaluate(TWO_FRAMES)
        place = re.findall(r"-?[\d.]+", tab.get_attribute(".point.selected", "transform"))
        assert list(map(float, place)) == pytest.approx(x, abs=0.1)
        assert tab.inner_text("[data-shows=primal]") != before
    tab.mouse.up()
    shown.assert_optimal()


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_the_oracle_passes_the_solver_that_the_page_loads(site):
    assert '<script src="../../examples/fit.js">' in (
        site / "book/playground/index.html"
    ).read_text("utf-8")
    program = svmref.Command(f'node "{Path(site, "examples/fit.js")}"')
    assert svmref.check(program, kernels=["linear", "poly", "rbf"], examples=90).passed
