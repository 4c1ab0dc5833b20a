"""Put a user's text into a message, so that it stays text."""

from __future__ import annotations

from collections.abc import Sequence


def shown(text: object) -> str:
    """A user's text, quoted, escaped and cut to a length that suits a message."""
    text = str(text)
    return repr(text if len(text) <= 40 else text[:40] + "...")


def printable(text: object) -> str:
    """A user's text on one line, with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def listed(items: Sequence[object]) -> str:
    """The first few of a user's names or labels, for a message."""
    return ", ".join(map(shown, items[:12])) + ", ..." * (len(items) > 12)
