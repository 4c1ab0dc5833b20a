"""What a reader does with a page: copy, print, search, move a slider, and use the map of claims."""

import code
import graphlib
import itertools
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from docs.literate.book import Book
from docs.literate.source import source_of

ROOT = Path(__file__).parents[2]
HIT = '.md-search-result__item > a:not(:has([data-md-score="0.00"]))'
CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}


@pytest.fixture(scope="module")
def book():
    return Book(ROOT, only="")


def copied(tab, block):
    block.locator("[data-md-type=copy], .md-clipboard").click()
    return tab.evaluate("navigator.clipboard.readText()")


def test_each_block_of_a_claim_copies_its_own_text(visit, book):
    claim = book["kkt-slackness"]
    tests = book.tests_of(claim)
    tab = visit("book/kkt/", **CLIPBOARD)
    section = tab.locator(".claim:has(#kkt-slackness)")
    section.evaluate("node => node.querySelectorAll('details').forEach(d => d.open = true)")
    *listings, command = (copied(tab, block) for block in section.locator(".highlight").all())
    wanted = [*map(source_of, claim.code), tests.test.source, *(c.source for c in tests.controls)]
    for text, source in zip(listings, wanted, strict=True):
        assert text.endswith(source.rstrip())  # Helpers may come before a test.
    assert command == "pytest tests/claims/test_kkt.py --claim kkt-slackness"


def test_a_python_session_copies_what_can_be_pasted(visit, capsys):
    tab = visit("", **CLIPBOARD)
    typed = copied(tab, tab.locator(".language-pycon").first)
    console = code.InteractiveConsole()
    for line in typed.splitlines():
        console.push(line)
    assert capsys.readouterr() == ("[1. 0.] -1.0 [0 2]\nTrue\n", "")


def test_a_shell_session_copies_its_commands_alone(visit):
    tab = visit("guides/other-languages/", **CLIPBOARD)
    first, second = (copied(tab, tab.locator(".language-console").nth(i)) for i in (0, 1))
    assert first == 'node --version\nsvmref check --command "node docs/examples/fit.js"'
    assert re.fullmatch(r"echo '.*' \\\n +'.*' \| node docs/examples/fit.js", second)


def test_paper_gets_dark_ink_in_the_dark_scheme(visit):
    tab = visit("book/kkt/", color_scheme="dark")
    inked = tab.locator("article :is(h1, h4, p, p a, td, math, summary, code span, svg text)")
    brightness = """nodes => nodes.map(node => {
        const [r, g, b] = getComputedStyle(node).color.match(/[\\d.]+/g).map(Number);
        return 0.3 * r + 0.6 * g + 0.1 * b;
    })"""
    assert min(inked.evaluate_all(brightness)) > 100
    tab.emulate_media(media="print")
    assert max(inked.evaluate_all(brightness)) < 140


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Debian's poppler-utils")
def test_paper_has_every_listing_whole_and_under_its_heading(visit, book):
    pdf = visit("book/kkt/").pdf(format="A4")
    text = subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=pdf).decode()
    for sheet in text.split("\f")[:-1]:
        last_line = sheet.strip().splitlines()[-1].strip()
        assert not re.match(r"#[a-z-]+ +.? ?passes|(Code|Test|Control|Run) ", last_line)
    printed = "".join(text.split())
    for claim in book.claims.values():
        if claim.page == "book/kkt.md":
            for test in [book.tests_of(claim).test, *book.tests_of(claim).controls]:
                assert f"def{test.name}(" in printed
                assert "".join(test.source.splitlines()[-1].split()) in printed


def hits(tab, query):
    """The addresses that a search shows unfolded, without the page titles that group them."""
    box = tab.locator("[data-md-component=search-query]")
    for text, count in [("zzzz", "No matching documents"), (query, r"\d+ matching")]:
        box.fill(text)
        box.press("End")  # The theme searches when a key is released.
        tab.locator(".md-search-result__meta", has_text=re.compile(count)).wait_for()
    tab.locator(".md-search-result__item").first.wait_for()
    return tab.locator(HIT).evaluate_all("links => links.map(a => a.pathname + a.hash)")


def test_a_search_finds_the_thing_named_among_its_first_three_hits(visit, book):
    wanted = {
        "complementary slackness": "/book/kkt/#kkt-slackness",
        "bias": "/book/duality/#bias",
        "gamma": "/book/(rbf|experiments)/#.*gamma.*",
        "audit": "/reference/api/#svmref.audit",
        "svmref.check": "/reference/api/#svmref.check",
        "Classification": "/reference/api/#svmref.Classification",
        "SVC": "/reference/api/#svmref.estimators.SVC",
    }
    wanted |= {c.id: f"/{c.page.removesuffix('.md')}/#{c.id}" for c in book.claims.values()}
    tab = visit("contributing/", search=True)
    found = {query: hits(tab, query)[:3] for query in wanted}
    missed = {q: at for q, at in found.items() if not any(re.fullmatch(wanted[q], a) for a in at)}
    assert not missed


@pytest.mark.parametrize("query", ["软间隔", "高斯核", "kkt-slackness"])
def test_a_hit_lands_on_its_heading(visit, query):
    tab = visit("contributing/", search=True)
    hits(tab, query)
    tab.locator(f'{HIT}[href*="#"]').first.click()
    tab.wait_for_url("**/book/**")
    tab.evaluate("document.fonts.ready")
    heading = tab.locator("h4:target")
    assert query in heading.text_content()
    assert 48 <= heading.bounding_box()["y"] < 200  # Just under the bar at the top.


def spoken(tab, role):
    """The names that a screen reader is given for the page's elements of one role."""
    nodes = tab.context.new_cdp_session(tab).send("Accessibility.getFullAXTree")["nodes"]
    return [n["name"]["value"] for n in nodes if not n["ignored"] and n["role"]["value"] == role]


def test_figures_and_sliders_have_names_and_values(visit):
    tab = visit("book/experiments/")
    images, sliders = spoken(tab, "image"), spoken(tab, "slider")
    assert len(images) >= tab.locator(".plot").count() > len(sliders) > 0
    assert all(sliders)
    for figure in tab.locator(".plot:not(:has(.slider))").all():
        opening = re.match(r"[\w ]+", figure.locator(".caption").inner_text())[0].strip()
        assert any(name.strip().startswith(opening) for name in images)
    assert "0.2" not in spoken(tab, "StaticText")  # A tick label.

    slider = tab.locator(".slider").first
    control, frame = slider.locator("input"), slider.locator(".drawing:visible")
    seen = []
    for _ in range(2):
        label = slider.locator("output").inner_text()
        assert control.get_attribute("aria-valuetext") == label
        assert label in spoken(tab, "image")
        seen.append((label, frame.inner_html()))
        control.press("ArrowRight")
    assert all(before != after for before, after in zip(*seen, strict=True))


def test_the_dual_is_seen_to_rise_at_every_step_of_the_smo_slider(visit):
    frames = visit("book/smo/").locator(".slider .drawing")
    labels = frames.evaluate_all("frames => frames.map(frame => frame.ariaLabel)")
    duals = [float(re.search(r"D = ([\d.]+)", label)[1]) for label in labels]
    assert len(duals) > 5
    assert all(before < after for before, after in itertools.pairwise(duals))


def prerequisites(book):
    """For each claim, all that it rests on."""
    found = {}
    needs = {claim.id: claim.needs for claim in book.claims.values()}
    for claim_id in graphlib.TopologicalSorter(needs).static_order():
        found[claim_id] = set(needs[claim_id]).union(*(found[need] for need in needs[claim_id]))
    return found


@pytest.mark.parametrize("width", [390, 1280])
def test_choosing_a_claim_shows_what_it_rests_on_and_what_rests_on_it(visit, book, width):
    tab = visit("claims/?claim=bias#map", width, has_touch=True)
    panel, below = tab.locator(".chosen"), prerequisites(book)

    def ids(selector):
        return set(tab.locator(selector).evaluate_all("all => all.map(b => b.dataset.claim)"))

    def assert_shows(chosen):
        above = {other for other in below if chosen in below[other]}
        assert ids(".chapters [aria-pressed=true]") == {chosen}
        assert ids(".chapters .before") == ids(".chosen .before") == below[chosen]
        assert ids(".chapters .after") == ids(".chosen .after") == above
        assert ids(".chosen .before:visible") == set(book[chosen].needs)
        assert panel.locator(".statement a").first.get_attribute("href").endswith(f"#{chosen}")
        assert 0 <= panel.bounding_box()["y"] < 600
        assert f"claim={chosen}" in tab.url

    assert ids(".chapters button") == set(book.claims)
    assert_shows("bias")
    tab.locator(".chapters [data-claim=smo-step]").tap()
    assert_shows("smo-step")
    panel.locator("select").select_option("kkt-slackness")
    assert_shows("kkt-slackness")
    panel.locator("[data-claim=strong-duality]").press("Enter")
    assert_shows("strong-duality")
    assert not tab.faults
