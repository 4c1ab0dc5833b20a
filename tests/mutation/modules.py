"""The parts of the package that are mutated, and the tests that must notice in each."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]

#: For each part, the files to mutate under svmref, and the tests under tests.
PARTS = {
    "kernels": ("kernels.py features.py psd.py", "test_kernels.py test_features.py test_psd.py"),
    "problems": ("problems/*.py", "test_problems*.py test_certificate.py test_multiclass.py"),
    "certificate": ("certificate.py", "test_certificate.py"),
    "smo": ("solvers/smo.py", "solvers/test_smo.py"),
    "dual": ("dual.py", "test_dual.py test_problems.py test_certificate.py"),
    "gram": ("numerics/gram/__init__.py numerics/gram/base.py", "test_gram*.py"),
    "triangle": ("numerics/gram/triangle.py", "test_triangle.py"),
    "polish": ("solvers/polish.py", "solvers/test_polish.py"),
    "audit": (
        "oracle/audit/coefficients.py oracle/audit/function.py oracle/audit/optimum.py "
        "oracle/audit/residuals.py",
        "oracle/audit/test_residuals.py oracle/audit/test_rules_*.py",
    ),
}


def run(part, sample, seed, survivors):
    """Print the part's survivors and its score, and say whether that is high enough."""
    sources, tests = map(_paths, ("svmref", "tests"), PARTS[part])
    # Tests are much quicker with Numba, so it is off only where compiled code is mutated.
    compiled = any("@jit" in (ROOT / path).read_text("utf-8") for path in sources)
    command = [sys.executable, "-m", "pytest", *tests, "-p", "tests.mutation.plugin"]
    command += ["-q", "--capture=no", "--assert=plain", "-W", "error::RuntimeWarning"]
    command += [f"--part={part}", f"--sample={sample or 0}", f"--seed={seed}"]
    command += [f"--mutate={path}" for path in sources] + (["--survivors"] if survivors else [])
    environment = os.environ | {"NUMBA_DISABLE_JIT": str(int(compiled))}
    return subprocess.run(command, cwd=ROOT, env=environment, check=False).returncode == 0


def _paths(folder, patterns):
    paths = []
    for pattern in patterns.split():
        matches = sorted((ROOT / folder).glob(pattern))
        if not matches:
            sys.exit(f"PARTS names {folder}/{pattern}, but there is no such file")
        paths += [path.relative_to(ROOT).as_posix() for path in matches]
    return paths
