"""The figure on the front page."""

from typing import Any

from docs.figures import canvas
from docs.figures.datasets import spirals
from docs.figures.experiments import draw
from svmref import RBF


def cover() -> Any:
    ax = canvas(height=3.3)
    ax.set(xlim=(-5.6, 5.6), ylim=(-3.4, 3.4))
    draw(spirals(12), RBF(0.6), ax, C=100)
    return ax
