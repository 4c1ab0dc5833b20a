"""The built site in a real browser. `SITE_DIR` names a build to use in place of a new one."""

import functools
import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urldefrag

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
RAW = re.compile(r"\\[a-zA-Z]{2,}|\$\S|\{\{ |\[\[[a-z-]+[]|]|^///", re.MULTILINE)
SURVEY = """async () => {
    await document.fonts.ready;
    const all = (selector, root = document) => [...root.querySelectorAll(selector)];
    const prose = document.body.cloneNode(true);
    all("pre, code, script, style", prose).forEach(node => node.remove());
    const target = a => a.getAttribute("href") ?? a.getAttribute("xlink:href");
    return {
        prose: prose.textContent,
        overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
        ids: all("[id]").map(node => node.id),
        links: all("a").filter(target).map(a => new URL(target(a), location).href),
    };
}"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium (Debian: chromium)")


@contextmanager
def browsing(site):
    """A browser tab, and the address at which `site` is served to it."""
    handler = functools.partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            tab = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
            tab.set_default_timeout(120_000)  # Other tests may be using every core.
            yield tab, f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def faults_of(site, tab, home):
    """Open every page at both widths, and list what is wrong."""
    faults, ids, links = [], {}, set()

    def refuse(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    def note(message):
        if message.type == "error":
            faults.append(f"console error: {message.text} at {message.location['url']}")

    tab.route(lambda url: not url.startswith(home), refuse)
    tab.on("console", note)
    tab.on("pageerror", lambda error: faults.append(f"script error: {error}"))
    for path in sorted(site.rglob("*.html")):
        url = home + path.relative_to(site).as_posix().removesuffix("index.html")
        for width in (1440, 390):
            tab.set_viewport_size({"width": width, "height": 900})
            tab.goto(url)
            page = tab.evaluate(SURVEY)
            if page["overflow"] > 0:
                faults.append(f"sideways scroll: {url} at {width}")
        faults += [f"raw markup: {raw} in {url}" for raw in RAW.findall(page["prose"])]
        ids[url] = set(page["ids"])
        links |= {(url, link) for link in page["links"] if link.startswith(home)}
    for url, link in sorted(links):
        target, anchor = urldefrag(unquote(link))
        is_file = (site / target.removeprefix(home)).is_file()
        if not (anchor in ids.get(target, ()) if anchor else target in ids or is_file):
            faults.append(f"dead link: {link} in {url}")
    return faults


@pytest.fixture
def site(tmp_path):
    if "SITE_DIR" in os.environ:
        return ROOT / os.environ["SITE_DIR"]
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "-d", tmp_path], cwd=ROOT, check=True)
    return tmp_path


def test_the_site(site):
    """One test, so that parallel workers do not each build the site."""
    with browsing(site) as (tab, home):
        faults = faults_of(site, tab, home)
        assert not faults, "\n".join(faults)

        tab.goto(home + "book/experiments/")
        slider = tab.locator(".slider").first
        frame, label = slider.locator(".drawing:visible"), slider.locator("output")
        before = frame.inner_html(), label.inner_text()
        slider.locator("input").press("ArrowRight")
        assert frame.inner_html() != before[0]
        assert label.inner_text() == frame.get_attribute("data-label") != before[1]

        argument, evidence = tab.locator(".argument").first, tab.locator(".evidence").first
        assert evidence.bounding_box()["x"] == argument.bounding_box()["x"]
        tab.set_viewport_size({"width": 1440, "height": 900})
        tab.reload()
        assert evidence.bounding_box()["y"] == argument.bounding_box()["y"]


def test_each_kind_of_fault_is_seen(tmp_path):
    with browsing(tmp_path) as (tab, home):
        another_origin = home.replace("127.0.0.1", "localhost")
        (tmp_path / "index.html").write_text(
            rf"""<img src="{another_origin}a.png"><script>missing()</script>
            <p style="width: 500px">\alpha</p><svg><a xlink:href="#nowhere"></a></svg>"""
        )
        kinds = {fault.partition(":")[0] for fault in faults_of(tmp_path, tab, home)}
    assert kinds == {
        "console error",
        "dead link",
        "outside request",
        "raw markup",
        "script error",
        "sideways scroll",
    }
