"""The Python-Markdown extension that ties the book to the code and the tests.

docs/contributing.md describes what a page can say. A fault is logged as a warning, so that an
author sees them all at once and a strict build fails.
"""

from docs.literate.extension import Literate

makeExtension = Literate
