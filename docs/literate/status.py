"""Which tests pass, found by running them."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from docs.literate.faults import report


def passing_tests(root: Path, files: Iterable[Path]) -> set[str]:
    """Run the files and name the tests that passed. A skipped test has not passed."""
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.xml")
        options = ["-q", "--tb=short", "--continue-on-collection-errors", f"--junitxml={results}"]
        run = subprocess.run(
            [sys.executable, "-m", "pytest", *options, *map(str, files)],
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
