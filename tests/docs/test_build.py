"""A small book builds, each kind of fault in it fails the build, and a server follows its edits."""

import os
import re
import socket
import subprocess
import sys
from http.client import HTTPConnection
from pathlib import Path

import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import Abort

ROOT = Path(__file__).parents[2]

CHAPTER = r"""# Squares

## Square sign

Here $x^2 = {{ 1.5e-7:.1e }}$ or {{ -0.25:.2f }}, `$x$` is code, and \$5 is money.
See [[square-sign]].

/// claim square-sign
title: The sign of a square
code: statistics.fmean
star: yes
myth: A square is positive.

No square is negative: $x^2 \ge 0$.

Both factors have one sign, so
$$|x| \cdot |x| = x^2.$$

```text
a fence
```

Care: zero is a square.
///

/// exercise
title: Cubes

Is $x^3$ ever negative?

Solution: Yes, it is {{ (-2) ** 3 }} at −2.
///
"""
CONTROL = '''
@control(test_square_sign)
def test_square_sign_control():
    """Cube instead."""
    return pinned(x=-1).but(power=cube)
'''
TESTS = f"""
from statistics import fmean
from hypothesis import strategies as st
from tests.claims.harness import claim, control, pinned

def cube(x):
    return x**3

@claim(x=st.integers(-9, 9))
def test_square_sign(x, power=lambda x: x * x):
    assert fmean([power(x)]) >= 0
{CONTROL}"""


def write_book(root, chapter, tests):
    """A book of one chapter, under the site's own settings."""
    files = {
        "docs/index.md": "# Home\n\n## Install",
        "docs/book/squares.md": chapter,
        "docs/book/mistakes.md": "# Mistakes\n\n/// mistakes\n///",
        "tests/claims/test_a.py": tests,
        "mkdocs.yml": f"INHERIT: {ROOT / 'mkdocs.yml'}\nwatch: [tests/claims]\nplugins: []\n"
        "nav: [index.md, book/squares.md, book/mistakes.md, claims.md]",
    }
    for name in ("docs/claims.md", "docs/overrides/main.html"):
        files[name] = (ROOT / name).read_text("utf-8")
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")


@pytest.fixture
def built(tmp_path, monkeypatch):
    """Build the small book after one edit to its page or tests."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))

    def build_with(old="", new=""):
        assert old in CHAPTER + TESTS
        write_book(tmp_path, CHAPTER.replace(old, new), TESTS.replace(old, new))
        config = load_config(str(tmp_path / "mkdocs.yml"))
        config.mdx_configs["docs.literate"] = {"root": str(tmp_path)}
        build(config)
        return lambda page: (tmp_path / "site" / page / "index.html").read_text("utf-8")

    return build_with


def test_a_sound_book_builds(built):
    page = built()
    chapter = page("book/squares")
    assert chapter.count('id="square-sign"') == 1
    assert '<h4 id="square-sign">The sign of a square' in chapter
    assert '<span class="status passes">' in chapter
    assert "pytest tests/claims/test_a.py --claim square-sign" in chapter
    for function in ("fmean", "test_square_sign", "test_square_sign_control", "cube"):
        assert f'<span class="nf">{function}</span>' in chapter
    assert "×</mo><msup><mn>10</mn>" in chapter
    assert "or −0.25, <code>$x$</code> is code, and $5 is money" in chapter
    assert ">a fence" in chapter
    assert '<strong id="exercise-1">1. Cubes.</strong>' in chapter
    assert '<details class="fold">\n<summary>Solution</summary>\n<p>Yes, it is −8' in chapter
    assert 'id="square-sign"' in page("claims")
    assert 'href="../book/squares/#square-sign"' in page("claims")
    assert "zero is a square" in page("book/mistakes")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("code: statistics.fmean\n", "", "claim square-sign has no code"),
        (TESTS, "", "claim square-sign has no test"),
        (CONTROL, "", "claim square-sign has no control"),
        (CHAPTER, "# Squares", "no page shows the test of claim square-sign"),
        ("statistics.fmean", "statistics.fmeant", "no source for the name statistics.fmeant"),
        (r"\ge", r"\gee", r"bad TeX in $x^2 \gee 0$"),
        (r"\ge 0$", r"\ge 0", "a $ is not closed"),
        ("[[square-sign]]", "[[cube-sign]]", "no chapter states the claim cube-sign"),
        ("star: yes", "needs: cube-sign", "cube-sign, which square-sign needs"),
        ("star: yes", "needs: square-sign", "claims rest on each other"),
        ("star: yes", "stars: yes", "unknown option stars"),
        ("-0.25", "nowhere.value", "cannot compute"),
        ("square.\n///", "square.", "not closed"),
        ("Solution: Yes", "Yes", "exercise 1 needs"),
        ("fmean([power(x)])", "power(x)", "runs the listing statistics.fmean"),
        ("## Square sign", "/// figure a.b\n///", "the figure a.b has no caption"),
        ("x * x", "-x * x", "claim square-sign does not pass"),
        ("x**3", "x**4", "the claim accepts its negative control"),
        ("    assert", "    __import__('pytest').skip()\n    assert", "does not pass"),
    ],
    ids=lambda text: text[:30],
)
def test_a_fault_fails_the_build(built, caplog, old, new, message):
    with pytest.raises(Abort):
        built(old, new)
    assert message in caplog.text


class Server:
    """`mkdocs serve` as `nox -s serve` starts it."""

    def __init__(self, root):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.process = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "mkdocs",
                "serve",
                "--no-strict",
                "-a",
                f"127.0.0.1:{self.port}",
            ],
            cwd=root,
            env=os.environ | {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"},
            stderr=subprocess.PIPE,
            text=True,
        )

    def get(self, path):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=300)  # In case it hangs.
        connection.request("GET", path)
        return connection.getresponse().read().decode()

    def page_after(self, path, old, new):
        """Edit a file, wait for the next build as a browser does, and give the chapter's text."""
        build_number = re.search(r"livereload\((\d+)", self.get("/book/squares/"))[1]
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
        self.get(f"/livereload/{build_number}/0")
        return re.sub(r"<[^>]+>", "", self.get("/book/squares/"))


@pytest.fixture
def server(tmp_path):
    tests = TESTS.replace("fmean([power(x)])", "same(power(x))") + "\ndef same(x):\n    return x\n"
    write_book(tmp_path, CHAPTER.replace("statistics.fmean", "tests.claims.test_a.same"), tests)
    server = Server(tmp_path)
    with server.process:
        try:
            assert any("Serving on" in line for line in server.process.stderr)
            yield server
        finally:
            server.process.terminate()


def test_a_running_server_shows_edited_and_added_helpers(server, tmp_path):
    tests, chapter = tmp_path / "tests/claims/test_a.py", tmp_path / "docs/book/squares.md"
    # A name that does not exist yet is a fault, after which the server goes on.
    assert "(missing)" in server.page_after(
        chapter, "test_a.same", "test_a.same, tests.claims.test_a.twice"
    )
    # The new helper takes the lines on which the old one stood.
    both = "def twice(x):\n    return 2 * x\n\ndef same(x):\n    return twice(x) // 2"
    page = server.page_after(tests, "def same(x):\n    return x", both)
    assert "test_a.samedef same(x):\n    return twice(x) // 2" in page
    assert "test_a.twicedef twice(x):\n    return 2 * x" in page
    assert "#square-signpasses" in page
    page = server.page_after(tests, "2 * x", "-2 * x")
    assert "return -2 * x" in page
    assert "#square-signfails" in page
