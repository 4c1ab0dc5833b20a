"""Mutate a part of the package with mutmut, and run that part's tests on each mutant.

Each part runs on a copy of its own, in `mutants/PART`.
"""

import ast
import os
import random
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]
LEAST_SCORE = 0.95
#: mutmut collects the tests more than once in a process, and each time pytest would escape a
#: Greek letter in a test's id again.
RAW_IDS = "disable_test_id_escaping_and_forfeit_all_rights_to_community_support=true"

#: For each part, the files to mutate under svmref, and the tests under tests that must notice.
PARTS = {
    "core": (
        "kernels.py features.py psd.py problems/*.py certificate.py solvers/smo.py",
        "test_kernels.py test_features.py test_psd.py test_problems.py test_certificate.py "
        "solvers/test_smo.py",
    ),
    "dual": ("dual.py", "test_dual.py test_problems.py test_certificate.py"),
    "gram": ("numerics/gram/*.py", "test_gram.py test_solution.py test_certificate.py"),
    "polish": ("solvers/polish.py", "solvers/test_polish.py"),
    "audit": (
        "oracle/audit/coefficients.py oracle/audit/function.py oracle/audit/residuals.py",
        "oracle/audit/test_rules.py oracle/audit/test_recorded.py oracle/audit/test_ports.py",
    ),
}


def run(part, sample, seed):
    """Print the part's survivors and its score, and say whether that is high enough."""
    copy = ROOT / "mutants" / part
    sources, tests = map(_paths, ("svmref", "tests"), PARTS[part])
    _prepare(copy, sources, tests)
    # Tests are much quicker with Numba, so it is off only where compiled code is mutated.
    compiled = any("@jit" in (ROOT / path).read_text("utf-8") for path in sources)
    os.environ["NUMBA_DISABLE_JIT"] = str(int(compiled))
    chosen = []
    if sample:
        # With a name that matches nothing, mutmut writes the mutants and stops before trying any.
        listing = _mutmut(copy, "run", "none", check=False, capture_output=True)
        names = sorted(_outcomes(copy))
        if not names:
            sys.exit(listing.stdout + listing.stderr)
        chosen = random.Random(seed).sample(names, min(sample, len(names)))
    if _mutmut(copy, "run", *chosen, check=False).returncode:
        sys.exit(f"mutmut failed. The tests of the part {part} must pass with no mutant in place.")

    everything = _outcomes(copy)
    outcomes = {name: everything[name] for name in sorted(chosen or everything)}
    for name, outcome in outcomes.items():
        if outcome not in ("killed", "timeout"):
            print(_mutmut(copy, "show", name, capture_output=True).stdout)
    counts = Counter(outcomes.values())
    killed = counts["killed"] + counts["timeout"]
    print(
        f"{part}: killed {killed} of the {len(outcomes)} mutants tried, of {len(everything)}; "
        f"{counts['timeout']} by hanging. That is {killed / len(outcomes):.1%}, "
        f"and {LEAST_SCORE:.0%} is needed."
    )
    return killed >= LEAST_SCORE * len(outcomes)


class Undecorate(ast.NodeTransformer):
    """Write `@d def f` as `def f` and then `f = d(f)`, since mutmut skips decorated functions."""

    def visit_FunctionDef(self, node):
        decorators, node.decorator_list = node.decorator_list[::-1], []
        calls = [f"{node.name} = {ast.unparse(d)}({node.name})" for d in decorators]
        return [node, *ast.parse("\n".join(calls)).body]


def _paths(folder, patterns):
    paths = []
    for pattern in patterns.split():
        matches = sorted((ROOT / folder).glob(pattern))
        if not matches:
            sys.exit(f"PARTS names {folder}/{pattern}, but there is no such file")
        paths += [path.relative_to(ROOT).as_posix() for path in matches]
    return paths


def _prepare(copy, sources, tests):
    shutil.rmtree(copy, ignore_errors=True)
    for folder in "svmref", "tests":
        shutil.copytree(ROOT / folder, copy / folder, ignore=lambda *_: ["__pycache__"])
    for path in (copy / source for source in sources):
        tree = Undecorate().visit(ast.parse(path.read_text(encoding="utf-8")))
        path.write_text(ast.unparse(tree), encoding="utf-8")
    settings = f"""
        [tool.mutmut]
        source_paths = ["svmref"]
        only_mutate = {sources}
        pytest_add_cli_args_test_selection = {tests}
        pytest_add_cli_args = ["--tb=no", "-W", "error::RuntimeWarning", "-o", "{RAW_IDS}"]
    """
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    (copy / "pyproject.toml").write_text(project + settings, encoding="utf-8")


def _mutmut(copy, *arguments, check=True, capture_output=False):
    command = [Path(sys.executable).with_name("mutmut"), *arguments]
    return subprocess.run(command, cwd=copy, check=check, capture_output=capture_output, text=True)


def _outcomes(copy):
    """What became of each mutant, by its name: "killed", "survived", "not checked" and so on."""
    lines = _mutmut(copy, "results", "--all=true", capture_output=True).stdout.splitlines()
    return dict(line.strip().split(": ") for line in lines if ": " in line)
