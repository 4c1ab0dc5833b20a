"""Which tests pass, found by running them."""

import functools
import re
import subprocess
import sys
import tempfile
from collections.abc import Hashable
from pathlib import Path
from xml.etree import ElementTree

from docs.literate.faults import report


def stamp(root: Path, *patterns: str) -> Hashable:
    """A value that changes whenever one of the matching files does."""
    return frozenset((path, path.stat().st_mtime_ns) for p in patterns for path in root.glob(p))


def passing_tests(root: Path, files: frozenset[Path]) -> set[str]:
    """Name the tests in the files that pass. They run again only if some code has changed."""
    code = stamp(root, "svmref/**/*.py", "tests/**/*.py", "docs/figures/*.py", "docs/examples/*.py")
    # A claim's test is held to these two options, but not to the prose around them.
    chapters = "".join(path.read_text("utf-8") for path in sorted(root.glob("docs/book/*.md")))
    options = tuple(re.findall(r"(?m)^(?:/// claim|code:|star:) .*", chapters))
    return _run(root, files, (code, options)) if files else set()


@functools.lru_cache(maxsize=1)
def _run(root: Path, files: frozenset[Path], _code: Hashable) -> set[str]:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.xml")
        options = ["-q", "--tb=short", "--continue-on-collection-errors", f"--junitxml={results}"]
        if len(files) > 1:
            options += ["--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"]
        run = subprocess.run(
            [sys.executable, "-m", "pytest", *options, *sorted(files)],
            cwd=root,
            capture_output=True,
            text=True,
        )
        if run.returncode:
            report(f"the claims' tests failed:\n{run.stdout}{run.stderr}")
        if not results.exists():
            return set()
        return {
            case.attrib["name"]
            for case in ElementTree.parse(results).iter("testcase")
            if not any(child.tag in ("failure", "error", "skipped") for child in case)
        }
