"""Mutate the core with mutmut, list the survivors, and fail if too many live.

It runs on a copy in `mutants/`. Arguments go to `mutmut run`.
"""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
COPY = ROOT / "mutants"
MODULES = ["kernels", "features", "psd", "problems", "certificate", "solvers/smo"]
LEAST_SCORE = 0.95


class Undecorate(ast.NodeTransformer):
    """Write `@d def f` as `def f` and then `f = d(f)`, since mutmut skips decorated functions."""

    def visit_FunctionDef(self, node):
        decorators, node.decorator_list = node.decorator_list[::-1], []
        calls = [f"{node.name} = {ast.unparse(d)}({node.name})" for d in decorators]
        return [node, *ast.parse("\n".join(calls)).body]


def prepare():
    shutil.rmtree(COPY, ignore_errors=True)
    for folder in "svmref", "tests":
        shutil.copytree(ROOT / folder, COPY / folder, ignore=lambda *_: ["__pycache__"])
    sources = [
        str(path.relative_to(COPY))
        for module in MODULES
        for pattern in (f"{module}.py", f"{module}/*.py")
        for path in sorted((COPY / "svmref").glob(pattern))
    ]
    for path in (COPY / source for source in sources):
        tree = Undecorate().visit(ast.parse(path.read_text(encoding="utf-8")))
        path.write_text(ast.unparse(tree), encoding="utf-8")
    tests = [str(Path("tests", m).with_name(f"test_{Path(m).name}.py")) for m in MODULES]
    settings = f"""
        [tool.mutmut]
        source_paths = ["svmref"]
        only_mutate = {sources}
        pytest_add_cli_args_test_selection = {tests}
        pytest_add_cli_args = ["--tb=no", "-W", "error::RuntimeWarning"]
    """
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    (COPY / "pyproject.toml").write_text(project + settings, encoding="utf-8")


def mutmut(*arguments):
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    command = [Path(sys.executable).with_name("mutmut"), *arguments]
    subprocess.run(command, cwd=COPY, env=environment, check=True)


def main():
    prepare()
    mutmut("run", *sys.argv[1:])
    mutmut("results")
    mutmut("export-cicd-stats")
    counts = json.loads((COPY / "mutants" / "mutmut-cicd-stats.json").read_text())
    killed, total = counts["killed"] + counts["timeout"], counts["total"]
    print(
        f"Killed {killed} of {total} mutants, {counts['timeout']} by hanging: {killed / total:.1%}"
    )
    print("To see a survivor, run `mutmut show NAME` in mutants/.")
    if killed < LEAST_SCORE * total:
        sys.exit(f"The score must be at least {LEAST_SCORE:.0%}.")


if __name__ == "__main__":
    main()
