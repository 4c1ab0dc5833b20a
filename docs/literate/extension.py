"""The passes that turn a page's blocks, links, values and maths into Markdown and HTML."""

import itertools
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from markdown import Extension, Markdown
from markdown.preprocessors import Preprocessor

from docs.literate import drawing, overview
from docs.literate.book import Book, current_book, prose
from docs.literate.claims import aside, claim_section, listing
from docs.literate.faults import Fault, report
from docs.literate.inline import with_maths, with_values
from docs.literate.source import source_of
from docs.literate.syntax import BLOCK, Block, names, outside_code, wrap

REFERENCE = outside_code(r"\[\[(?P<id>[a-z][a-z0-9-]+)(?:\|(?P<text>[^\]]+))?\]\]")


class Literate(Extension):
    """The extension, as mkdocs.yml names it."""

    def __init__(self, **options: Any) -> None:
        self.config = {
            "root": [".", "The folder that holds mkdocs.yml, docs and tests"],
            "only": ["", "The one page whose claims are checked; by default, all"],
        }
        super().__init__(**options)

    def extendMarkdown(self, md: Markdown) -> None:
        """Run after fenced code is set aside (25), and before HTML blocks are read (20)."""
        book = current_book(Path(self.getConfig("root")).resolve(), self.getConfig("only"))
        md.preprocessors.register(_Expander(md, book), "literate", 22)
        md.ESCAPED_CHARS.append("$")


class _Expander(Preprocessor):
    def __init__(self, md: Markdown, book: Book) -> None:
        super().__init__(md)
        self.book = book
        self.stash = md.htmlStash.store
        self.exercises = itertools.count(1)

    def run(self, lines: list[str]) -> list[str]:
        text = BLOCK.sub(self._block, "\n".join(lines))
        for stray in re.findall(r"^///.*", text, re.MULTILINE):
            report(f"a block is nested or not closed: {stray}")
        text = REFERENCE.sub(self._reference, with_values(text))
        return with_maths(text, self.stash).split("\n")

    def _block(self, match: re.Match[str]) -> str:
        try:
            return f"\n{self._expand(Block.of(match))}\n"
        except Fault as fault:
            return report(fault)

    def _expand(self, block: Block) -> str:
        match block.kind:
            case "claim":
                # Read from the block itself, where fenced code is already set aside.
                claim = replace(self.book[block.argument], **prose(block))
                return claim_section(self.book, claim, self.stash)
            case "source":
                code = (listing("Code", name, source_of(name)) for name in names(block.argument))
                argument = wrap("div", 'class="argument"', block.body)
                return wrap("section", 'class="claim"', argument, aside(*map(self.stash, code)))
            case "exercise":
                return _exercise(block, next(self.exercises))
            case "figure":
                return self._figure(drawing.figure(block.argument), block.body)
            case "slider":
                start = int(block.options.get("start", 0))
                return self._figure(drawing.slider(block.argument, start), block.body)
            case "index":
                return overview.index(self.book)
            case "map":
                return self.stash(overview.dependency_map(self.book))
            case "mistakes":
                return overview.mistakes(self.book, self.stash)
        raise Fault(f"there is no block of the kind {block.kind}")

    def _figure(self, html: str, caption: str) -> str:
        caption = wrap("figcaption", 'class="caption"', caption)
        return wrap("figure", 'class="plot"', self.stash(html), caption)

    def _reference(self, match: re.Match[str]) -> str:
        if match["code"]:
            return match[0]
        try:
            return self.book[match["id"]].link(match["text"])
        except Fault as fault:
            return report(fault)


def _exercise(block: Block, number: int) -> str:
    """A numbered question, with its solution folded."""
    question, _, solution = block.body.partition("\n\nSolution:")
    title = block.options.get("title")
    if not title or not solution.strip():
        raise Fault(f"exercise {number} needs a `title:` and a `Solution:` paragraph")
    folded = wrap("details", 'class="solution"', "<summary>Solution</summary>", solution.strip())
    anchor = block.argument or f"exercise-{number}"
    attributes = f'class="exercise" id="{anchor}"'
    return wrap("div", attributes, f"**{number}. {title}.** {question}", folded)
