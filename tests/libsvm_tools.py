"""Running LIBSVM's and LIBLINEAR's own programs, and data for them and for scikit-learn."""

import shutil
import subprocess

import numpy as np
import pytest

from svmref.formats.libsvm_data import format_rows

#: Each of scikit-learn's machines, with the `classes` of its `data`.
ESTIMATORS = [("SVC", 2), ("SVC", 4), ("NuSVC", 2), ("NuSVC", 3), ("SVR", 0), ("NuSVR", 0)]
ESTIMATORS += [("OneClassSVM", 1)]


def tool(name, *arguments):
    """Run a program and give its output, or skip the test where it is not installed."""
    if not shutil.which(name):
        pytest.skip(f"needs {name}, from Debian's libsvm-tools or liblinear-tools")
    command = [name, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, timeout=60).stdout


def write_data(path, X, y, first_index=1):
    """Save rows as a LIBSVM data file."""
    rows = zip(np.asarray(y).tolist(), format_rows(X, first_index), strict=True)
    path.write_text("".join(f"{label} {row}\n" for label, row in rows))
    return path


def write_gram(path, K, y):
    """Save kernel values as LIBSVM wants them: with serial numbers, and with every zero."""
    lines = (
        f"{label} 0:{i} " + " ".join(f"{j}:{k!r}" for j, k in enumerate(row, 1)) + "\n"
        for i, (label, row) in enumerate(zip(y.tolist(), K.tolist(), strict=True), 1)
    )
    path.write_text("".join(lines))
    return path


def sample(svm_type, classes=2, rows=60, seed=0):
    """Overlapping classes whose labels are not in order, or a noisy curve for -s 3 and -s 4."""
    rng = np.random.default_rng(seed)
    group = np.arange(rows) % classes
    X = rng.normal(size=(rows, 3)) + 1.5 * np.eye(4, 3)[group] + 0.5
    X[rng.random(X.shape) < 0.15] = 0
    if svm_type >= 3:
        return X, np.sin(X[:, 0]) + X[:, 1] + rng.normal(scale=0.3, size=rows)
    return X, np.array([5, -2, 9, 0])[group]


def data(classes):
    """A `sample` with so many classes or, for none, with real targets."""
    return sample(0 if classes else 3, max(classes, 1))
