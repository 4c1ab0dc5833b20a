"""The figures and numbers of the site: one module for each page, run by the build."""

from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.figure import Figure


def canvas(columns: int = 1, rows: int = 1, height: float = 3.6, **options: Any) -> Any:
    """Axes as wide as the column of text: one, or an array as from `Figure.subplots`."""
    return Figure(figsize=(5.4, height), layout="constrained").subplots(rows, columns, **options)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table, for a page to place with `{{ module.function() }}`."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
