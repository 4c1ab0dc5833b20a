"""The built site in a real browser. `SITE_DIR` names a build to use in place of a new one."""

import functools
import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
NO_SEARCH = {"config": {"lang": ["en"], "separator": " ", "pipeline": [], "fields": {}}, "docs": []}


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The folder of the built site. Parallel workers share one build."""
    if "SITE_DIR" in os.environ:
        return ROOT / os.environ["SITE_DIR"]
    fcntl = pytest.importorskip("fcntl", reason="on Windows, build the site and set SITE_DIR")
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "site"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            command = [sys.executable, "-m", "mkdocs", "build", "-d", folder]
            subprocess.run(command, cwd=ROOT, check=True)
    return folder


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs Chromium (Debian: chromium)")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def served(folder):
    handler = functools.partial(QuietHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


@pytest.fixture
def visit(browser, request):
    """Open a page of the site, or of another `folder`, in a new tab. Options go to Playwright.

    `tab.faults` lists its script errors and its requests to other hosts, which are refused.
    """
    with ExitStack() as stack:

        def open_tab(page, width=1280, *, folder=None, search=False, **options):
            home = stack.enter_context(served(folder or request.getfixturevalue("site")))
            size = {"width": width, "height": 900}
            tab = stack.enter_context(browser.new_page(base_url=home, viewport=size, **options))
            tab.set_default_timeout(120_000)  # Other tests may be using every core.
            tab.home, tab.faults = home, []
            watch(tab)
            if not search:  # Every page would otherwise index the whole site.
                tab.route("**/search_index.json", lambda route: route.fulfill(json=NO_SEARCH))
            tab.goto(page)
            return tab

        yield open_tab


def watch(tab):
    def refuse(route):
        tab.faults.append(f"outside request: {route.request.url}")
        route.abort()

    def note(message):
        if message.type == "error":
            tab.faults.append(f"console error: {message.text} at {message.location['url']}")

    tab.route(lambda url: not url.startswith(tab.home), refuse)
    tab.on("console", note)
    tab.on("pageerror", lambda error: tab.faults.append(f"script error: {error}"))
