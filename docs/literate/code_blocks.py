"""A last pass over a page's code blocks, so that they wrap well and copy what is to be typed."""

import doctest
import re
from html import escape, unescape

from markdown.postprocessors import Postprocessor

BLOCK = re.compile(
    r'<div class="(?P<classes>[^"]*highlight)">(?P<head>(?:<span class="filename">.*?</span>)?'
    r'<pre><span></span><code>)(?!<span class="line)(?P<code>(?s:.*?))</code>'
)
COMMAND = re.compile(r"^\$ (?P<typed>(?:.*\\\n)*.*)\n(?P<shown>(?:(?!\$ ).*\n)*)", re.MULTILINE)
COLUMNS = re.compile(r"\S  +[^\s#]")


class CodeBlocks(Postprocessor):
    """Rewrite each highlighted block."""

    def run(self, text: str) -> str:
        return BLOCK.sub(_rewritten, text)


def _rewritten(block: re.Match[str]) -> str:
    classes, code = block["classes"].split(), block["code"]
    typed = ""
    if "language-console" in classes:
        typed = "\n".join(command["typed"] for command in COMMAND.finditer(_plain(code)))
    elif "language-pycon" in classes:
        typed = _statements(_plain(code))
    # The theme's copy button prefers data-copy to the text on the page.
    copy = f' data-copy="{escape(typed)}"' if typed else ""
    may_hold_tables = bool(typed) or "language-text" in classes
    lines = "".join(_line(line, may_hold_tables) for line in code.splitlines(keepends=True))
    return f'<div class="{block["classes"]}"{copy}>{block["head"]}{lines}</code>'


def _statements(session: str) -> str:
    """The input of a Python session. A blank line ends each statement of several lines."""
    sources = [example.source for example in doctest.DocTestParser().get_examples(session)]
    return "".join(source + "\n" if source.count("\n") > 1 else source for source in sources)


def _line(html: str, may_hold_tables: bool) -> str:
    """A line that wraps under its own indentation. A row of a printed table does not wrap."""
    text = _plain(html)
    if may_hold_tables and COLUMNS.search(text):
        return f'<span class="line row">{html}</span>'
    indent = len(text) - len(text.lstrip(" "))
    return f'<span class="line" style="--indent:{indent}">{html}</span>'


def _plain(html: str) -> str:
    return unescape(re.sub(r"<[^>]+>", "", html))
