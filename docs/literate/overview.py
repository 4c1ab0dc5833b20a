"""The pages that gather the claims: their index, their map and the common mistakes."""

import itertools
import re
from collections.abc import Iterator

import pygraphviz

from docs.literate.book import Book, Claim
from docs.literate.claims import Stash, aside, badge, star, test_listing
from docs.literate.syntax import wrap


def index(book: Book) -> str:
    """Every claim, by chapter, under an anchor that other pages and programs can cite."""
    parts = []
    for chapter, claims in _by_chapter(book):
        parts.append(f"### {chapter} {{ #in-{_slug(claims[0])} }}")
        for claim in claims:
            care = ' <span class="status warns">care</span>' if claim.care else ""
            name = f"**{claim.link()}**{star(claim)}<br>`{claim.id}` {badge(book, claim)}{care}"
            statement = wrap("div", 'class="says"', claim.statement)
            parts.append(wrap("div", f'class="entry" id="{claim.id}"', name, statement))
    return "\n\n".join(parts)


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
    """An SVG of what rests on what, for a page at the top level of the site."""
    graph = pygraphviz.AGraph(directed=True, bgcolor="transparent")
    graph.graph_attr.update(nodesep=0.08, ranksep=0.45)
    graph.node_attr.update(shape="box", style="rounded", fontname="Helvetica", fontsize=12)
    graph.node_attr.update(height=0.28, margin="0.06,0.02")
    graph.edge_attr.update(arrowsize=0.5)
    key = []
    for number, (chapter, claims) in enumerate(_by_chapter(book)):
        hue = (250 + 137 * number) % 360  # The golden angle keeps any number of hues apart.
        key.append(f'<span style="--hue: {hue}">{chapter}</span>')
        for claim in claims:
            link = {"href": f"../book/{_slug(claim)}/#{claim.id}", "class": f"hue-{hue}"}
            graph.add_node(claim.id, label=claim.id + " ★" * claim.star, **link)
    graph.add_edges_from((need, c.id) for c in book.claims.values() for need in c.needs)
    svg = graph.tred(copy=True).draw(format="svg", prog="dot").decode()
    svg = re.sub(r'(?s)<!--.*?-->| id="[^"]*"', "", svg[svg.index("<svg") :])
    svg = re.sub(r' hue(?:-|&#45;)(\d+)"', r'" style="--hue: \1"', svg)
    return f'<div class="map" data-search-exclude><p>{" ".join(key)}</p>{svg}</div>'


def _by_chapter(book: Book) -> Iterator[tuple[str, list[Claim]]]:
    for chapter, claims in itertools.groupby(book.claims.values(), lambda claim: claim.chapter):
        yield chapter, list(claims)


def _slug(claim: Claim) -> str:
    return claim.page.removeprefix("book/").removesuffix(".md")
