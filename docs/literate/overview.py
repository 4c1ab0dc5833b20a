"""The pages that gather the claims: their index, their map and the common mistakes."""

import itertools
from collections.abc import Iterator

from docs.literate.book import Book, Claim
from docs.literate.claims import Stash, aside, badge, star, test_listing
from docs.literate.syntax import wrap


def index(book: Book) -> str:
    """Every claim, by chapter, under an anchor that other pages and programs can cite."""
    parts = []
    for chapter, claims in _by_chapter(book):
        entries = [_entry(book, claim) for claim in claims]
        # Search leads to the claims themselves, and leaves this list out.
        parts.append(f'### {chapter} {{ #in-{_slug(claims[0])} data-search-exclude="true" }}')
        parts.append(wrap("section", 'data-search-exclude="true"', *entries))
    return "\n\n".join(parts)


def _entry(book: Book, claim: Claim) -> str:
    care = ' <span class="status warns">care</span>' if claim.care else ""
    name = f"**{claim.link()}**{star(claim)}<br>`{claim.id}` {badge(book, claim)}{care}"
    statement = wrap("div", 'class="says"', claim.statement)
    return wrap("div", f'class="entry" id="{claim.id}"', name, statement)


def mistakes(book: Book, stash: Stash) -> str:
    """Each loose statement, with its correction and the control that refutes it."""
    parts = []
    for claim in book.claims.values():
        if claim.care:
            controls = book.tests_of(claim).controls
            truth = f"**What holds: {claim.link()}.** {claim.statement}"
            argument = wrap(
                "div", 'class="argument"', claim.care, wrap("div", 'class="statement"', truth)
            )
            evidence = aside(*(stash(test_listing("Control", c, set(), True)) for c in controls))
            parts.append(f"## “{claim.myth}” {{ #{claim.id} .myth }}")
            parts.append(wrap("section", 'class="claim"', argument, evidence))
    return "\n\n".join(parts)


def dependency_map(book: Book) -> str:
    """A button for each claim, by chapter. assets/map.js shows what the chosen one is joined to."""
    chapters = [
        f"**{chapter}** {' '.join(map(_button, claims))}" for chapter, claims in _by_chapter(book)
    ]
    return wrap("nav", 'class="chapters" aria-label="Claims" data-search-exclude', *chapters)


def _button(claim: Claim) -> str:
    data = f'data-claim="{claim.id}" data-needs="{" ".join(claim.needs)}"'
    return f"<button {data}>{claim.title}{star(claim)}</button>"


def _by_chapter(book: Book) -> Iterator[tuple[str, list[Claim]]]:
    for chapter, claims in itertools.groupby(book.claims.values(), lambda claim: claim.chapter):
        yield chapter, list(claims)


def _slug(claim: Claim) -> str:
    return claim.page.removeprefix("book/").removesuffix(".md")
