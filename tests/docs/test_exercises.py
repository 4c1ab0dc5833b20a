"""Each programming exercise's solution passes the command that marks it, and its skeleton fails."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOLUTIONS = sorted(ROOT.glob("docs/examples/exercises/*_solution.py"))
NAMES = [path.stem.removesuffix("_solution") for path in SOLUTIONS]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("suffix", "status"), [("_solution", 0), ("", 1)], ids=["solution", "skeleton"]
)
def test_the_marking_command_tells_the_solution_from_the_skeleton(name, suffix, status, tmp_path):
    skeleton = ROOT / "docs/examples/exercises" / f"{name}.py"
    (command,) = re.findall(r"(?m)^ +(svmref .+)$", skeleton.read_text("utf-8"))
    shutil.copy(skeleton.with_stem(name + suffix), tmp_path / skeleton.name)
    run = subprocess.run(
        [sys.executable, "-m", *command.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == status, run.stdout + run.stderr
    assert run.stdout.startswith("FAIL" if status else "PASS")


@pytest.mark.parametrize("name", NAMES)
def test_a_chapter_sets_the_exercise(name):
    book = "".join(path.read_text("utf-8") for path in ROOT.glob("docs/book/*.md"))
    assert f"exercises/{name}.py" in book
    assert f"exercises/{name}_solution.py" in book
