"""Put a user's text into a message, so that it stays text."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

#: Control characters, line separators, and the marks that reverse the direction of text.
CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def shown(text: object) -> str:
    """A user's text, quoted, escaped and cut to a length that suits a message."""
    text = str(text)
    return repr(text if len(text) <= 40 else text[:40] + "...")


def printable(text: object) -> str:
    """A user's text on one line, with nothing in it that a terminal would obey."""
    return CONTROLS.sub(lambda control: repr(control[0])[1:-1], str(text))


def listed(items: Sequence[object], quoted: Callable[[object], str] = shown) -> str:
    """The first few of a user's names or labels, for a message."""
    return ", ".join(map(quoted, items[:12])) + (", ..." if len(items) > 12 else "")
