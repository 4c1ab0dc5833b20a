"""What a program gives at some points, and how far that is from another function."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmref.dual import middle
from svmref.numerics.arrays import Array, Matrix, is_sparse
from svmref.oracle.report import Finding, worst

NO_BIAS = "No bias was given, so f is known only up to a constant."


@dataclass(frozen=True, eq=False)
class Output:
    """A program's values of f, or its labels.

    Attributes:
        name: What gave them, such as "predict".
        Z: The points.
        rows: For each point its training row, or −1.
        values: The values of f, with a column for each machine of a `Multiclass`. A label is +1
            or −1, or 0 if it is neither of the problem's. In a `Multiclass` it is the position of
            its class, or −1.
        labels: The labels as given, or None if the values are those of f.
        thorough: Whether the points cover the training rows and the space around them.
        floating: Whether the values lack a bias, and so stand for f only up to a constant.
    """

    name: str
    Z: Matrix
    rows: Array
    values: Array
    labels: Array | None = None
    thorough: bool = True
    floating: bool = False

    @property
    def doubts(self) -> tuple[str, ...]:
        """What these values of f cannot show, even if they are right."""
        doubts = [NO_BIAS] if self.floating else []
        if not self.thorough:
            doubts.append(
                "Values at so few points do not fix f. Give coef and bias, or list the training "
                "rows and as many others in points."
            )
        return tuple(doubts)

    def column(self, m: int) -> Output:
        """The values of machine m alone."""
        return replace(self, values=self.values[:, m])

    def as_labels(self) -> Output:
        """The labels that these values of f imply."""
        return replace(self, values=np.where(self.values > 0, 1.0, -1.0), labels=self.values)

    def errors(self, f: Array) -> Array:
        """How far f must move at each point to agree with this output."""
        low, high = self._moves(f)
        return np.maximum(np.maximum(low, -high), 0)

    def aligned(self, f: Array, allowed: Any, shifts: tuple[float, float] = (0, 0)) -> Array:
        """f + d, for the d in `shifts` that best keeps the errors within what is allowed."""
        low, high = self._moves(f)
        inside = 0.999 * allowed  # The end of a half-line must not round to beyond it.
        d = middle(float((low - inside).max()), float((high + inside).min()))
        if self.floating:
            return f + d
        return f + min(max(d, shifts[0]), shifts[1])

    def mismatch(self, f: Array, allowed: Any, id: str, claim: str, source: str) -> Finding | None:
        """The finding, if any error is more than is allowed. `source` says who has f."""
        errors = self.errors(f)
        allowed = np.broadcast_to(allowed, errors.shape)
        if (errors <= allowed).all():
            return None
        excess = np.nan_to_num(errors / np.maximum(allowed, 1e-300) - 1, nan=math.inf)
        k = self.worst_point(excess)
        given = self.describe(k, is_foreign=self.labels is not None and self.values[k] == 0)
        message = f"{given}, but {source} f(x) = {f[k]:.6g}. {self.count(excess > 0)}"
        rows = worst(excess, self.rows)
        return Finding(id, message, claim, float(errors[k]), float(allowed[k]), rows)

    def worst_point(self, excess: Array) -> int:
        """The training row with the most excess or, if none has any, the point that has."""
        at_rows = np.where(self.rows >= 0, excess, 0)
        return int((at_rows if at_rows.max() > 0 else excess).argmax())

    def describe(self, k: int, is_foreign: bool) -> str:
        """What the program gives at point k, and whether that is no label of the problem."""
        if self.rows[k] >= 0:
            place = f"row {self.rows[k]}"
        elif is_sparse(self.Z) or self.Z.shape[1] > 6:
            place = "a point between or near the rows"
        else:
            place = f"x = ({', '.join(f'{x:.6g}' for x in self.Z[k])})"
        given = (self.values if self.labels is None else self.labels).tolist()[k]
        shown = f"{given:.6g}" if isinstance(given, float) else f"{given!r:.40}"
        remark = " (which is not one of the labels)" if is_foreign else ""
        return f"At {place}, {self.name} gives {shown}{remark}"

    def count(self, wrong: Array) -> str:
        """A sentence that says how many of the points are wrong."""
        spared = self.rows.max() >= 0 > self.rows[wrong].max()
        rest = ", none of them a training row" if spared else ""
        return f"They disagree at {np.count_nonzero(wrong)} of {len(wrong)} points{rest}."

    def _moves(self, f: Array) -> tuple[Array, Array]:
        """The least and the most that can be added to f at each point to agree with the output."""
        if self.labels is None:
            return self.values - f, self.values - f
        return np.where(self.values < 0, -math.inf, -f), np.where(self.values > 0, math.inf, -f)
