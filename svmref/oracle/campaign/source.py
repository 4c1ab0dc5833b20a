"""Write arrays and problems as Python that a person can read, and that rebuilds them exactly."""

from __future__ import annotations

import math
import re
import textwrap
from typing import Any

import numpy as np

from svmref.formats.problem_json import arguments
from svmref.numerics.arrays import dense
from svmref.problems import Problem, TwoClasses

WIDTH = 88


def literal(values: Any, indent: int = 0, figures: int = 17, point: bool = False) -> str:
    """A number or an array as a literal, whose later lines start at column `indent`."""
    values = np.asarray(dense(values))
    if values.ndim == 0:
        return _number(values.item(), figures).removesuffix("" if point else ".0")
    items = [literal(item, indent + 1, figures, point) for item in values]
    text, margin = ", ".join(items), "\n" + " " * (indent + 1)
    if indent + len(text) + 3 > WIDTH:
        if values.ndim > 1:
            text = f",{margin}".join(items)
        else:
            text = margin.join(textwrap.wrap(text, WIDTH - indent - 3, break_on_hyphens=False))
    return f"[{text}]"


def problem_source(problem: Problem, indent: int = 0) -> str:
    """The call that makes the problem, to follow text that is indented by `indent`."""
    lines = [f"svmref.{type(problem).__name__}("]
    for name in sorted(arguments(problem), key=lambda name: name not in ("X", "y")):
        value = getattr(problem, name)
        if name == "kernel":
            given = ", ".join(f"{key}={literal(number)}" for key, number in vars(value).items())
            lines.append(f"    kernel=svmref.{type(value).__name__}({given}),")
        elif value is not None:
            # Labels keep their type, and a program may treat whole numbers differently.
            point = name == "y" and isinstance(problem, TwoClasses)
            lines.append(f"    {name}={literal(value, indent + len(name) + 5, point=point)},")
    return f"\n{' ' * indent}".join([*lines, ")"])


def regression_test(name: str, problem: Problem, preamble: str, program: str, options: str) -> str:
    """A pytest module in which `program` must solve the problem. `preamble` defines its name."""
    words = "_".join(re.findall(r"[a-z0-9]+", name.lower()))
    return (
        f"import svmref\n{preamble}\n\n"
        f"def test_{words}():\n"
        f"    problem = {problem_source(problem, 4)}\n"
        f"    svmref.check_one({program}, problem{options})"
    )


def _number(x: Any, figures: int) -> str:
    x = float(x)
    if not math.isfinite(x):
        return f'float("{x}")'
    return repr(float(f"{x:.{figures}g}") + 0)
