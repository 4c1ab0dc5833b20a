"""Which functions are kernels."""

from typing import Any

import numpy as np

from docs.figures import canvas
from docs.figures.datasets import circles
from docs.figures.experiments import draw
from svmref import RBF, Linear, NegativeDistance, Polynomial, Sigmoid, check_psd, plot
from svmref.numerics.arrays import Array
from svmref.psd import PSDResult

RINGS = circles(0)
TRAP = Sigmoid()([[1], [-1], [20], [-20]])
LABELS = np.array([1, 1, -1, -1])
KKT_POINTS = np.array([1, 1, -1, -1]), np.array([1, 0, -1, 0])
C = 20


def spectra() -> Any:
    kernels = {
        "(1 + x·z)²": Polynomial(2),
        "RBF": RBF(1),
        "−‖x − z‖": NegativeDistance(),
        "tanh(x·z)": Sigmoid(),
    }
    axes = canvas(2, 2, height=4.8)
    for ax, (name, kernel) in zip(axes.flat, kernels.items(), strict=True):
        plot.spectrum(kernel(RINGS[0]), ax=ax).set(title=name, xlabel="", ylabel="")
    return axes[0, 0]


def large_linear() -> PSDResult:
    return check_psd(Linear()(1e8 * RINGS[0]))


def small_distance() -> PSDResult:
    return check_psd(NegativeDistance()(1e-3 * RINGS[0]))


def distance_machine() -> Any:
    ax = canvas(height=3.2)
    draw(RINGS, NegativeDistance(), ax)
    return ax


def dual_value(c: Array) -> float:
    """The dual of the four points under the sigmoid kernel, at C times c."""
    return C * c @ LABELS - C * C * c @ TRAP @ c / 2


def two_summits() -> Any:
    first, second = KKT_POINTS
    t, ax = np.linspace(0, 1, 101), canvas(height=2.6)
    values = [dual_value(first + s * (second - first)) for s in t]
    ax.plot(t, values, color=plot.BLUE)
    ax.scatter([0, 1], [values[0], values[-1]], color=plot.ORANGE, zorder=3)
    ax.set_xticks([0, 1], ["first", "second"])
    ax.set(xlabel="the line between the two KKT points", ylabel="dual value")
    return ax


def least_on_line(gamma: float, q: float) -> float:
    """The least eigenvalue of (1 + γxz)^q on the points 0, 1 and 2."""
    return check_psd((1 + gamma * np.outer(range(3), range(3))) ** q).min_eigenvalue


def least_quadratic() -> float:
    return check_psd(Polynomial(2)(RINGS[0])).min_eigenvalue
