"""What the chapters claim, joined to the tests."""

import functools
import graphlib
import importlib
import re
import sys
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docs.literate.faults import Fault, report
from docs.literate.source import ClaimTests, claim_tests
from docs.literate.status import passing_tests, stamp
from docs.literate.syntax import BLOCK, Block, names

OPTIONS = {"title", "code", "needs", "star", "myth"}
CODE = ("svmref", "tests", "docs/figures", "docs/examples")

_imported: dict[Path, Hashable] = {}  # For each root, the state of the code that was imported.


@dataclass(frozen=True)
class Claim:
    """A claim as its chapter states it. `myth` is the loose form that `care` corrects."""

    id: str
    page: str
    chapter: str
    title: str
    statement: str
    derivation: str
    code: tuple[str, ...]
    needs: tuple[str, ...]
    star: bool
    myth: str
    care: str

    def link(self, text: str = "") -> str:
        """A Markdown link to the claim that works from any page."""
        return f"[{text or self.title}](/{self.page}#{self.id})"

    def map_link(self) -> str:
        """A Markdown link to the map of claims, with this one chosen."""
        return f"[Show on the map](/claims.md?claim={self.id}#map)"


class Book:
    """All claims under `root`. With `only`, just that page's claims are checked and run."""

    def __init__(self, root: Path, only: str) -> None:
        self.root = root
        self.tests = claim_tests(root)
        self.claims: dict[str, Claim] = {}
        for path in _chapters(root):
            for claim in _claims_in(path.read_text("utf-8"), f"book/{path.name}"):
                if self.claims.setdefault(claim.id, claim) is not claim:
                    report(f"claim {claim.id} is stated twice")
        self.checked = [claim for claim in self.claims.values() if only in ("", claim.page)]
        self._check(whole=not only)

    def __getitem__(self, claim_id: str) -> Claim:
        if claim_id not in self.claims:
            raise Fault(f"no chapter states the claim {claim_id}")
        return self.claims[claim_id]

    def tests_of(self, claim: Claim) -> ClaimTests:
        """The claim's test and controls."""
        if claim.id not in self.tests:
            raise Fault(f"claim {claim.id} has no test")
        return self.tests[claim.id]

    def holds(self, claim: Claim) -> bool:
        """Whether the claim's test passed and its controls were rejected, in this build."""
        tests = self.tests_of(claim)
        return all(test.name in self._passing for test in [tests.test, *tests.controls])

    @functools.cached_property
    def _passing(self) -> set[str]:
        files = {self.tests[claim.id].path for claim in self.checked if claim.id in self.tests}
        return passing_tests(self.root, frozenset(files))

    def _check(self, whole: bool) -> None:
        for claim in self.checked:
            lacks = {
                "title": not claim.title,
                "statement": not claim.statement,
                "code": not claim.code,
                "control": claim.id in self.tests and not self.tests[claim.id].controls,
                "`Care:` paragraph for its myth": claim.myth and not claim.care,
                "`myth:` for its Care paragraph": claim.care and not claim.myth,
            }
            for part in filter(lacks.get, lacks):
                report(f"claim {claim.id} has no {part}")
        if whole:
            for claim_id in sorted(self.tests.keys() - self.claims.keys()):
                report(f"no page shows the test of claim {claim_id}")
        try:
            graphlib.TopologicalSorter({c.id: c.needs for c in self.checked}).prepare()
        except graphlib.CycleError as error:
            report(f"claims rest on each other: {' → '.join(error.args[1])}")


def current_book(root: Path, only: str) -> Book:
    """The book, read again only when a file has changed, as happens under `mkdocs serve`."""
    code = stamp(root, *(f"{folder}/**/*.py" for folder in CODE))
    if _imported.setdefault(root, code) != code:
        _imported[root] = code
        _forget_modules(root)
    return _book(root, only, (code, stamp(root, "docs/book/*.md", "mkdocs.yml")))


@functools.lru_cache(maxsize=1)
def _book(root: Path, only: str, _stamp: Hashable) -> Book:
    return Book(root, only)


def _forget_modules(root: Path) -> None:
    """Make the next import read the source afresh, for every module that the pages show or run."""
    for name, module in list(sys.modules.items()):
        path = Path(getattr(module, "__file__", None) or "")
        if any(path.is_relative_to(root / folder) for folder in CODE):
            del sys.modules[name]
            # `from package import module` would otherwise find the old one on its package.
            package, _, attribute = name.rpartition(".")
            if package in sys.modules:
                vars(sys.modules[package]).pop(attribute, None)
    importlib.invalidate_caches()


def prose(block: Block) -> dict[str, Any]:
    """Split a claim's body into its statement, its derivation and its Care paragraphs."""
    argument, _, care = block.body.partition("\n\nCare:")
    statement, _, derivation = argument.partition("\n\n")
    return {"statement": statement, "derivation": derivation, "care": care.strip()}


def _chapters(root: Path) -> list[Path]:
    """The chapters, in the order in which mkdocs.yml names them."""
    config = (root / "mkdocs.yml").read_text("utf-8")
    return sorted(root.glob("docs/book/*.md"), key=lambda path: config.find(f"book/{path.name}"))


def _claims_in(text: str, page: str) -> list[Claim]:
    heading = re.search(r"^# (.+)", text, re.MULTILINE)
    blocks = [Block.of(match) for match in BLOCK.finditer(text)]
    chapter = heading[1] if heading else page
    return [_claim(block, page, chapter) for block in blocks if block.kind == "claim"]


def _claim(block: Block, page: str, chapter: str) -> Claim:
    for option in block.options.keys() - OPTIONS:
        report(f"claim {block.argument} has the unknown option {option}")
    return Claim(
        id=block.argument,
        page=page,
        chapter=chapter,
        title=block.options.get("title", ""),
        code=names(block.options.get("code", "")),
        needs=names(block.options.get("needs", "")),
        star=block.options.get("star") == "yes",
        myth=block.options.get("myth", ""),
        **prose(block),
    )
