"""Figures and sliders, as inline SVG that takes its ink and paper from the page."""

import io
import re
from html import escape
from typing import Any

import matplotlib

from docs.literate.inline import evaluate

STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "font.size": 10,
    "legend.frameon": False,
    "svg.fonttype": "none",
}


def figure(name: str) -> str:
    """The Axes or Figure that the function `name` of docs/figures returns."""
    with matplotlib.rc_context(STYLE):
        return f'<div class="drawing">{_svg(evaluate(f"{name}()"), name)}</div>'


def slider(name: str, start: int) -> str:
    """The (label, drawing) frames that the function `name` yields, with a control to pick one."""
    with matplotlib.rc_context(STYLE):
        labels, drawings = zip(*evaluate(f"list({name}())"), strict=True)
        frames = "".join(
            f'<div class="drawing" data-label="{escape(label)}"{" hidden" * (i != start)}>'
            f"{_svg(drawing, f'{name} {i}')}</div>"
            for i, (label, drawing) in enumerate(zip(labels, drawings, strict=True))
        )
    return (
        f'<div class="slider">{frames}<label>'
        f'<input type="range" min="0" max="{len(labels) - 1}" value="{start}" autocomplete="off">'
        f"<output>{escape(labels[start])}</output></label></div>"
    )


def _svg(drawing: Any, salt: str) -> str:
    buffer = io.StringIO()
    # The salt keeps the ids of clip paths and markers apart when a page has several drawings.
    with matplotlib.rc_context({"svg.hashsalt": salt}):
        drawing.figure.savefig(buffer, format="svg", transparent=True)
    svg = buffer.getvalue()
    svg = svg[svg.index("<svg") :]
    for pattern, replacement in [
        (r"(?s)<(metadata|style)\b.*?</\1>", ""),
        (r'<g id="[^"]*"', "<g"),
        (r"font-family: [^;\"]*;?", ""),
        (r"#000000", "currentColor"),
        (r"#ffffff", "var(--md-default-bg-color)"),
        (r"(?<=[\d]\.\d\d)\d{4}\b(?![^<]*</t)", ""),  # Hundredths of a point are enough.
        (r"\s+", " "),
    ]:
        svg = re.sub(pattern, replacement, svg)
    return svg.replace("<svg", '<svg role="img" data-search-exclude', 1)
