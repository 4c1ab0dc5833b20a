"""The passes that turn a page's blocks, links, values and maths into Markdown and HTML."""

import itertools
import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from markdown import Extension, Markdown
from markdown.preprocessors import Preprocessor
from markdown.treeprocessors import Treeprocessor

from docs.literate import drawing, overview
from docs.literate.book import Book, current_book, prose
from docs.literate.claims import aside, claim_section, listing
from docs.literate.code_blocks import CodeBlocks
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
        """Each pass has its place among Markdown's own, which run from high priority to low."""
        book = current_book(Path(self.getConfig("root")).resolve(), self.getConfig("only"))
        # After fenced code is set aside (25), and before HTML blocks are read (20).
        md.preprocessors.register(_Expander(md, book), "literate", 22)
        md.treeprocessors.register(_Terms(md), "terms", 7)  # Before headings get their ids (5).
        md.postprocessors.register(CodeBlocks(md), "code_blocks", 10)  # Once code is back (30).
        md.ESCAPED_CHARS.append("$")


class _Expander(Preprocessor):
    def __init__(self, md: Markdown, book: Book) -> None:
        super().__init__(md)
        self.book = book
        self.stash = md.htmlStash.store
        self.exercises, self.figures = itertools.count(1), itertools.count(1)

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
            case "figure" | "slider":
                return self._figure(block)
            case "index":
                return overview.index(self.book)
            case "map":
                return overview.dependency_map(self.book)
            case "mistakes":
                return overview.mistakes(self.book, self.stash)
        raise Fault(f"there is no block of the kind {block.kind}")

    def _figure(self, block: Block) -> str:
        name, caption_id = block.argument, f"caption-{next(self.figures)}"
        if not block.body:
            raise Fault(f"the {block.kind} {name} has no caption, which screen readers need")
        if block.kind == "figure":
            html = drawing.figure(name, caption_id)
        else:
            start, quantity = int(block.options.get("start", 0)), block.options.get("name", "")
            html = drawing.slider(name, caption_id, start, quantity)
        caption = wrap("figcaption", f'class="caption" id="{caption_id}"', block.body)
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
    folded = wrap("details", 'class="fold"', "<summary>Solution</summary>", solution.strip())
    anchor = block.argument or f"exercise-{number}"
    stop = "" if title.endswith("?") else "."
    heading = f"**{number}. {title}{stop}**{{ #{anchor} }}"
    return wrap("div", 'class="exercise"', f"{heading} {question}", folded)


class _Terms(Treeprocessor):
    """Make each term of a definition list a heading, which links and searches can lead to."""

    def run(self, root: Element) -> None:
        for terms in list(root.iter("dl")):
            parts = list(terms)
            terms.clear()
            terms.tag = "div"
            terms.set("class", "terms")
            for part in parts:
                if part.tag == "dt":
                    SubElement(terms, "div")
                part.tag = "h4" if part.tag == "dt" else "div"
                terms[-1].append(part)
