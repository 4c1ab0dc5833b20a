"""The docs' instructions that test_examples.py cannot run: installing, and adding a claim."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
INSTALL = re.compile(r"pip install ([^`&#\n]+)")


def requirements(arguments):
    """What `pip install` is asked for. The folder `.` stands for this project's requirements."""
    for word in shlex.split(arguments):
        if word.startswith("."):
            extras = Requirement("svmref" + word[1:]).extras
            yield from PROJECT["dependencies"]
            yield from (
                text for extra in extras for text in PROJECT["optional-dependencies"][extra]
            )
        elif not word.startswith("-"):
            yield word


def link_installed(wanted, folder):
    """Fill a folder with the wanted packages and all that they need, from those installed here."""
    waiting, seen = [Requirement(text) for text in wanted], set()
    while waiting:
        requirement = waiting.pop()
        if str(requirement) in seen:
            continue
        seen.add(str(requirement))
        package = distribution(requirement.name)
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (folder / top).exists():
                (folder / top).symlink_to(package.locate_file(top))
        for need in map(Requirement, package.requires or []):
            extras = [{"extra": extra} for extra in ["", *requirement.extras]]
            if not need.marker or any(map(need.marker.evaluate, extras)):
                waiting.append(need)


def test_every_install_line_installs_this_clone_with_extras_that_exist():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    lines = [line for page in pages for line in INSTALL.findall(page.read_text("utf-8"))]
    assert len(lines) > 3
    for line in lines:
        assert not re.search(r"\bsvmref\b", line), "svmref is not published"
        assert list(requirements(line))


def test_a_claim_passes_with_only_what_the_home_page_installs(tmp_path):
    page = (ROOT / "docs/index.md").read_text("utf-8")
    link_installed(requirements(INSTALL.search(page)[1]), tmp_path)
    command = re.search(r"^pytest .* --claim .*", page, re.MULTILINE)[0]
    # -S leaves out this environment's own packages.
    for arguments in [command, "pytest tests/claims --collect-only"]:
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        run = [sys.executable, "-S", "-m", *arguments.split(), "-q"]
        subprocess.run(run, cwd=ROOT, env=environment, check=True)


def test_the_example_of_a_new_claim_builds(tmp_path):
    for folder in ("docs", "tests/claims"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for name in ("mkdocs.yml", "pyproject.toml", "tests/conftest.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / "svmref").symlink_to(ROOT / "svmref")
    page = (ROOT / "docs/contributing.md").read_text("utf-8")
    steps = page.partition("## Add a claim")[2].partition("\n## ")[0]
    for name, text in re.findall(r'(?s)```\w+ title="(.+?)"\n(.*?)```', steps):
        assert not (tmp_path / name).exists()
        (tmp_path / name).write_text(text, "utf-8")
    for command in re.search(r"(?s)```sh\n(.*?)```", steps)[1].splitlines():
        module = command.removeprefix("python -m ").split()
        subprocess.run([sys.executable, "-m", *module], cwd=tmp_path, check=True)
    [built] = tmp_path.glob("build/preview/book/*/index.html")
    assert '<span class="status passes">' in built.read_text("utf-8")


def test_every_path_in_the_layout_exists():
    layout = (ROOT / "docs/contributing.md").read_text("utf-8").partition("## Add a claim")[0]
    named = set(re.findall(r"`([\w/]+(?:\.py|/))`", layout)) - {"site/"}
    folders = [ROOT, *(path.parent for path in ROOT.glob("svmref/**/__init__.py"))]
    assert len(named) > 20
    assert not {name for name in named if not any((f / name).exists() for f in folders)}


def test_guides_state_the_limits_that_readers_ran_into():
    validate = (ROOT / "docs/guides/validate.md").read_text("utf-8")
    assert ">>> run()" not in validate or re.search(r"interactive\s+session", validate)
    assert "skl2onnx" in (ROOT / "docs/guides/scikit-learn.md").read_text("utf-8")
