"""One claim in its chapter: the argument on one side, the evidence on the other."""

from collections.abc import Callable
from html import escape

from docs.literate.book import Book, Claim
from docs.literate.faults import Fault, report
from docs.literate.source import Test, highlighted, source_of
from docs.literate.syntax import wrap

Stash = Callable[[str], str]
LONG = 24  # Code past this many lines starts folded, so that the test stays in sight.


def claim_section(book: Book, claim: Claim, stash: Stash) -> str:
    """The claim as Markdown."""
    care = f"**Care.** It is often said: “{claim.myth}” {claim.care}" if claim.care else ""
    # Search finds headings, so the id is part of this one. No element around code may have an id:
    # the theme would give it to every code block inside, and each would copy the first.
    heading = f"#### {claim.title}{star(claim)} <code hidden>{claim.id}</code> {{ #{claim.id} }}"
    argument = wrap(
        "div",
        'class="argument"',
        heading,
        wrap("div", 'class="statement"', claim.statement),
        claim.derivation,
        care and wrap("div", 'class="care"', care),
    )
    listings = stash(_listings(book, claim))
    evidence = aside(listings, _command(book, claim, stash), _rests_on(book, claim))
    return wrap("section", 'class="claim"', argument, evidence)


def star(claim: Claim) -> str:
    """The mark of a headline claim."""
    mark = ' <span class="star" title="A headline claim" data-search-exclude>★</span>'
    return mark if claim.star else ""


def badge(book: Book, claim: Claim) -> str:
    """The outcome of the claim's tests in this build."""
    word = "passes" if book.holds(claim) else "fails"
    return f'<span class="status {word}">{word}</span>'


def listing(role: str, title: str, code: str, is_open: bool = True) -> str:
    """Code under a heading that folds it."""
    return (
        f'<details class="listing"{" open" * is_open}>'
        f"<summary><b>{role}</b> {escape(title)}</summary>{highlighted(code)}</details>"
    )


def test_listing(role: str, test: Test, shown: set[str], is_open: bool) -> str:
    """A test after those of its helpers that are not yet `shown`."""
    helpers = [code for name, code in test.helpers.items() if name not in shown]
    title = test.summary if role == "Control" else test.name
    return listing(role, title, "\n\n".join([*helpers, test.source]), is_open)


def aside(*parts: str) -> str:
    """The column that holds code."""
    return wrap("aside", 'class="evidence" data-search-exclude="true"', *parts)


def _listings(book: Book, claim: Claim) -> str:
    tests = book.tests_of(claim)
    if not book.holds(claim):
        report(f"claim {claim.id} does not pass its tests")
    code = {name: source_of(name) for name in claim.code}
    shown = {name.rpartition(".")[2] for name in code if name.startswith("tests.")}
    lines = 0
    listings: list[str] = []
    for name, text in code.items():
        lines += text.count("\n")
        listings.append(listing("Code", name, text, is_open=lines <= LONG or not listings))
    parts = [
        f'<p class="label"><a href="#{claim.id}">#{claim.id}</a>{badge(book, claim)}</p>',
        *listings,
        test_listing("Test", tests.test, shown, is_open=True),
        *(
            test_listing("Control", control, shown | tests.test.helpers.keys(), is_open=False)
            for control in tests.controls
        ),
    ]
    return "".join(parts)


def _command(book: Book, claim: Claim, stash: Stash) -> str:
    command = f"pytest {book.tests_of(claim).path.as_posix()} --claim {claim.id}"
    where = "**Run** in a [clone of the repository](/index.md#install)"
    return wrap("div", 'class="run"', where, stash(highlighted(command, "text")))


def _rests_on(book: Book, claim: Claim) -> str:
    links = []
    for need in claim.needs:
        try:
            links.append(book[need].link())
        except Fault as fault:
            report(f"{fault}, which {claim.id} needs")
    needs = f"**Rests on** {' · '.join(links)} · " if links else ""
    return f"{needs}{claim.map_link()}\n{{ .needs }}"
