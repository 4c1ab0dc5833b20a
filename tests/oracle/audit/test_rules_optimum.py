"""The optimum that an answer is compared with: its tolerances, and its equally good neighbours."""

from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from pytest import approx

from svmref import Infeasible, Multiclass, NuClassification, NuRegression, solve
from svmref.oracle.audit.function import compare_values, nearest_optimal, shape_doubts
from svmref.oracle.audit.optimum import Optimum, optima_of, quick_optimum, without_optimum
from svmref.oracle.report import Finding, Report
from tests.oracle.audit.on_paper import CLOUD, LINE, PLANE, TOL, labels, optimum, values

#: No row is free, so each margin may lie anywhere between two rows: from 1 to 3, and −1 to −5.
SCALABLE = NuClassification([[-5], [-1], [1], [3]], [-1, -1, 1, 1], nu=0.5)


def test_the_unit_is_that_of_f_without_its_bias():
    assert optimum(replace(CLOUD, X=CLOUD.X / 4)).u == approx(30 / 16)


def test_f_at_the_rows_is_computed_once():
    ours = optimum(PLANE)
    assert ours.at(PLANE.X) is ours.f


@pytest.mark.parametrize(("bias", "digit"), [(-3, 3e-6), (99, 8e-6)])
def test_noise_is_our_own_error_and_the_seventh_digit_of_the_bias(bias, digit, monkeypatch):
    monkeypatch.setattr(type(LINE), "ridge", 1e-7)
    solution = SimpleNamespace(
        certificate=SimpleNamespace(rounding=2e-6, kkt_violation=5e-6),
        coef=np.array([-4, 1, 3]),
        bias=bias,
        decision_function=lambda _: np.array([0, 1, -(2.0**32)]),
    )
    noise = Optimum(LINE, solution, np.arange(3)).noise
    assert noise == approx(10 * (2e-6 + 5e-6 + 2.0**-20) + 4e-7 + digit, rel=1e-12)


def test_differences_within_the_noise_are_no_variation():
    assert optimum(LINE, f=np.array([0, 0.5, 9]), noise=1).variation == 8.5


@pytest.mark.parametrize(
    ("variation", "noise", "of_a_row", "of_a_probe"),
    [
        (99, 0, 0.4, 0.4),
        (2, 0, 0.1, 0.1),
        (0.01, 0, 0.001, 0.04),
        (0.001, 0, 0.00025, 0.04),
        (0.001, 0.03, 0.03, 0.04),
    ],
)
def test_the_bands_in_which_a_label_is_free(variation, noise, of_a_row, of_a_probe):
    ours = optimum(LINE, variation=variation, noise=noise)
    assert (ours.row_band(0.01), ours.probe_band(0.01)) == approx((of_a_row, of_a_probe))


@pytest.mark.parametrize(
    ("problem", "shifts"),
    [
        (PLANE, (0, 0)),
        (CLOUD, (-2.5, 2.5)),
        (NuRegression(LINE.X, LINE.y, C=1 / 8, nu=2 / 3), (-3.5, 3.5)),
        (NuRegression(np.zeros((2, 1)), [0, 6], nu=1), (-3, 3)),
        (NuRegression([[0], [1], [1]], [0, 5, 9], C=99, nu=1), (0, 0)),
    ],
)
def test_the_shifts_that_keep_f_optimal(problem, shifts):
    assert optimum(problem).shifts == approx(shifts, abs=1e-9)


def test_a_penalised_bias_has_no_room():
    assert optimum(replace(PLANE, C=1e-3, bias_penalty=1)).edges == [(0, 0)]


def test_our_own_bias_is_always_among_the_shifts():
    assert optimum(PLANE, edges=[(1, 2), (3, 6)]).shifts == (0, 4)
    assert optimum(PLANE, edges=[(-6, -3), (-2, -1)]).shifts == (-4, 0)


@pytest.mark.parametrize(
    ("margins", "nearest"),
    [((-1, 1), (-1, 1)), ((-4, 1.5), (-4, 1.5)), ((-9, 0.5), (-5, 1)), ((-0.5, 9), (-1, 3))],
)
def test_a_nu_classifier_may_put_its_margins_anywhere_between_the_rows(margins, nearest):
    def through(low, high):
        return (2 * SCALABLE.X[:, 0] - low - high) / (high - low)

    ours, output = optimum(SCALABLE), values(SCALABLE, through(*margins))
    s, d, shifts = nearest_optimal(ours, output, ours.f)
    assert (s * ours.f + d, shifts) == (approx(through(*nearest)), (0, 0))
    w = np.array([2 / (margins[1] - margins[0])])
    assert bool(compare_values(ours, output, TOL, w=w)) == (margins == nearest)


def test_values_far_beyond_the_margins_count_less_in_choosing_the_scale():
    ours, f = optimum(SCALABLE, edges=[(-9, 0), (0, 9)]), np.array([-4, -0.5, 1.5, 3])
    given = np.array([-5, -0.25, 1, 2])
    expected = np.polyfit(f, given, 1, w=1 / np.maximum(np.abs(f), 1))
    assert nearest_optimal(ours, values(SCALABLE, given), f)[:2] == approx(expected)


def test_the_scale_is_left_alone_for_labels_and_for_values_that_do_not_rise_with_f():
    ours = optimum(SCALABLE)
    assert nearest_optimal(ours, labels(SCALABLE, ours.f), ours.f) == (1, 0, ours.shifts)
    for given in -ours.f, 0 * ours.f:
        assert nearest_optimal(ours, values(SCALABLE, given), ours.f) == (1, 0, (0, 0))


def test_without_a_bias_only_the_scale_is_chosen():
    ours = optimum(SCALABLE, variation=0.5)
    output = values(SCALABLE, 1.5 * ours.f + 9, {7: 0}, lacks_bias=True)
    assert nearest_optimal(ours, values(SCALABLE, output.values[:4], lacks_bias=True), ours.f)[
        :2
    ] == approx((1.5, 0))
    assert not shape_doubts(ours, output)


def test_each_machine_has_an_optimum_and_its_rows():
    problem = Multiclass([[0], [2], [4]], list("abc"))
    assert [o.rows.tolist() for o in optima_of(problem, TOL)] == [[0, 1], [0, 2], [1, 2]]
    joint = optima_of(replace(problem, strategy="crammer-singer"), TOL)
    assert [(o.rows.tolist(), o.shifts, o.f.shape) for o in joint] == [
        ([0, 1, 2], (0, 0), (3,))
    ] * 3


def test_the_optimum_is_solved_to_a_hundredth_of_the_tolerance(monkeypatch):
    monkeypatch.setattr("svmref.solvers.solve", solver := Mock(wraps=solve))
    optima_of(PLANE, 0.5)
    solver.assert_called_once_with(PLANE, tol=0.005)


def test_a_quick_optimum_is_coarser_and_has_limits_on_its_work(monkeypatch):
    monkeypatch.setattr("svmref.solvers.certified.solve_by_smo", solver := Mock())
    assert quick_optimum(PLANE, 0.5).solution is solver.return_value
    _, tol, budget = solver.call_args.args
    assert (tol, 10_000 < budget.max_steps < 20_000) == (0.05, True)
    assert (0 < budget.entries <= 2**24, 0 < budget.max_precise_work <= 1e6) == (True, True)


def test_with_no_optimum_an_answer_fails_only_if_none_exists():
    assert quick_optimum(replace(PLANE, y=[1, -1, 1], C=np.inf), TOL) is None
    with pytest.raises(Infeasible) as raised:
        optima_of(replace(PLANE, y=[1, -1, 1], C=np.inf), TOL)
    message = "No plane separates the classes, so the hard margin has no solution to return."
    finding = Finding("infeasible", message, "hard-infeasible")
    assert without_optimum(raised.value) == Report((finding,))
    doubt = "There is no certified solution to compare with: too hard."
    assert without_optimum(ValueError("too hard")) == Report(doubts=(doubt,))
