"""The examples in the README and the docs run, and print what they say they print."""

import doctest
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import matplotlib
import pytest

from docs.literate.code_blocks import COMMAND

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r"^( *)(`{3,})(\w*)(.*)\n((?:.*\n)*?)\1\2$", re.MULTILINE)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_page(text, name):
    variables = {"__name__": "__main__"}
    for fence in FENCE.finditer(text):
        _, _, language, options, code = fence.groups()
        line = text.count("\n", 0, fence.start()) + 1
        code = re.sub(
            r'--8<-- "(.+)"\n',
            lambda snippet: (ROOT / snippet[1]).read_text("utf-8"),
            textwrap.dedent(code),
        )
        if title := re.search(r'title="([\w.-]+\.\w+)"', options):
            Path(title[1]).write_text(code, "utf-8")
        elif language == "python":
            exec(compile("\n" * line + code, name, "exec"), variables)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(code, variables, name, name, line)
            test.globs = variables  # In place of doctest's copy.
            result = doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False)
            assert not result.failed, f"{name}:{line} prints something else"
        elif language == "console":
            run_commands(code)


def run_commands(transcript):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command, shown in COMMAND.findall(transcript):
        run = subprocess.run(
            command,
            shell=True,
            env=os.environ | {"PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        if run.returncode == 127 and not command.startswith(("svmref", "python")):
            pytest.skip(f"needs a program that is not installed: {command}")
        matches = doctest.OutputChecker().check_output(shown, run.stdout, FLAGS)
        assert matches if shown.strip() else run.returncode == 0, f"$ {command}\n{run.stdout}"
        if "Traceback" not in shown:  # Or `...` would match a crash after some right output.
            assert not re.search(r"^(Traceback|Node\.js v)", run.stdout, re.MULTILINE), run.stdout


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    matplotlib.use("agg")


PAGES = [
    path.relative_to(ROOT).as_posix()
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    if re.search(r"```(python|pycon|console)", path.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES)
def test_examples(page):
    run_page((ROOT / page).read_text("utf-8"), str(ROOT / page))


@pytest.mark.parametrize(
    "example",
    [
        "```python\nassert 1 + 1 == 3\n```",
        "```pycon\n>>> 1 + 1\n3\n```",
        "```console\n$ echo 2\n3\n```",
        "```console\n$ exit 1\n```",
        "```console\n$ python -uc 'print(2); 1 / 0'\n2\n...\n```",
        '```text title="a.txt"\n2\n```\n\n  ```console\n  $ cat a.txt\n  3\n  ```',
    ],
)
def test_a_wrong_example_fails(example):
    with pytest.raises(AssertionError):
        run_page(example, "page.md")
