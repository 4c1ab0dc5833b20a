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


def figure(name: str, caption_id: str) -> str:
    """The Axes or Figure that the function `name` of docs/figures returns."""
    with matplotlib.rc_context(STYLE):
        svg = _svg(evaluate(f"{name}()"), name)
    return f'<div class="drawing" role="img" aria-labelledby="{caption_id}">{svg}</div>'


def slider(name: str, caption_id: str, start: int, quantity: str) -> str:
    """The (label, drawing) frames that the function `name` yields, with a control to pick one.

    A screen reader calls the control by its `quantity`, or else by the caption.
    """
    with matplotlib.rc_context(STYLE):
        frames = [
            (escape(label), _svg(drawing, f"{name} {i}"))
            for i, (label, drawing) in enumerate(evaluate(f"list({name}())"))
        ]
    drawings = "".join(
        f'<div class="drawing" role="img" aria-label="{label}" aria-describedby="{caption_id}"'
        f"{'' if i == start else ' hidden'}>{svg}</div>"
        for i, (label, svg) in enumerate(frames)
    )
    label = frames[start][0]
    called = f'aria-label="{escape(quantity)}"' if quantity else f'aria-labelledby="{caption_id}"'
    control = (
        f'<input type="range" min="0" max="{len(frames) - 1}" value="{start}" autocomplete="off"'
        f' {called} aria-valuetext="{label}"><output aria-hidden="true">{label}</output>'
    )
    return f'<div class="slider">{drawings}{control}</div>'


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
    return svg.replace("<svg", '<svg aria-hidden="true" data-search-exclude', 1)
