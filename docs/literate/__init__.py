"""The Python-Markdown extension that ties the book to the code and the tests.

docs/contributing.md describes what a page can say. A fault is logged as a warning, so that an
author sees them all at once and a strict build fails.
"""

from typing import Any


def makeExtension(**options: Any) -> Any:
    """Markdown's entry point. The import is late, since the claims' tests use `syntax` alone."""
    from docs.literate.extension import Literate

    return Literate(**options)
