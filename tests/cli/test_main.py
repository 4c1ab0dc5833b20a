"""The command line as a process: how it starts and how it stops."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import svmref as library
from svmref.cli import COMMANDS, solve


def python(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120} | options
    return subprocess.run([sys.executable, *arguments], text=True, check=False, **options)


def loaded_by(*arguments):
    """The packages that a successful command imports."""
    result = python("-X", "importtime", "-m", "svmref", *arguments)
    assert result.returncode == 0, result.stdout
    return {line.split("|")[-1].strip().partition(".")[0] for line in result.stderr.splitlines()}


def test_version_and_usage(svmref):
    assert svmref("--version").out == f"svmref {library.__version__}\n"
    assert svmref().status == svmref("train").status == svmref("solve").status == 2


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(svmref, command):
    assert command in svmref("--help").out
    assert svmref(command, "--help").out.startswith(f"usage: svmref {command}")


def test_help_loads_no_library():
    assert "numpy" not in loaded_by("--help")


def test_auditing_a_small_file_loads_only_numpy(tmp_path):
    (tmp_path / "data").write_text("1 1:1\n-1 1:-1\n")
    header = "svm_type c_svc\nkernel_type rbf\ngamma 1\nnr_class 2\ntotal_sv 2\nrho 0\n"
    (tmp_path / "model").write_text(header + "label 1 -1\nnr_sv 1 1\nSV\n1 1:1\n-1 1:-1\n")
    loaded = loaded_by("audit", tmp_path / "data", tmp_path / "model")
    assert "numpy" in loaded
    assert not loaded & {"scipy", "pandas", "numba", "cvxpy", "hypothesis", "sklearn", "gmpy2"}


def test_an_interruption_is_quiet(svmref, monkeypatch):
    def interrupted(args):
        raise KeyboardInterrupt

    monkeypatch.setattr(solve, "run", interrupted)
    result = svmref("solve data")
    assert (result.status, result.err) == (130, "")


def test_a_crash_is_not_the_verdict_fail(svmref, monkeypatch):
    monkeypatch.setattr(solve, "run", lambda args: 1 / 0)
    result = svmref("solve data")
    assert result.status == 70
    assert "ZeroDivisionError" in result.err


@pytest.mark.parametrize("arguments", [["--help"], ["predict", "model", "data"]])
def test_a_closed_pipe_is_quiet(svmref, tmp_path, arguments):
    (tmp_path / "data").write_text("1 1:1\n-1 1:-1\n")
    svmref("solve data -o model")
    reader, writer = os.pipe()
    os.close(reader)
    result = python("-m", "svmref", *arguments, stdout=writer)
    os.close(writer)
    assert result.stderr == ""


@pytest.mark.skipif(os.name != "posix", reason="finds printf in the running program")
def test_what_native_code_prints_stays_out_of_the_result(tmp_path):
    code = "import ctypes, os\nctypes.CDLL(None).printf(b'buffered')\nos.write(1, b'direct')\n"
    (tmp_path / "mine.py").write_text(code + "def k(x, z): return float(x @ z)\n")
    result = python("-m", "svmref", "kernel", "mine.py:k", "--examples=2", "--json", cwd=tmp_path)
    assert json.loads(result.stdout)["verdict"] == "pass"
    assert "direct" in result.stderr


@pytest.mark.parametrize(("number", "status"), [(errno.EINVAL, 141), (errno.ENOSPC, 2)])
def test_output_that_cannot_be_written_is_not_our_fault(svmref, monkeypatch, number, status):
    """Windows reports a closed pipe as EINVAL."""

    def refuse(text):
        raise OSError(number, os.strerror(number))

    Path("data").write_text("1 1:1\n-1 1:-1\n")
    monkeypatch.setattr(sys.stdout, "write", refuse)
    assert svmref("solve data").status == status


def test_an_ascii_terminal_gets_escapes(svmref, tmp_path):
    (tmp_path / "data").write_text("1,é\n-1,猫\n", encoding="utf-8")
    svmref("solve data -o model")
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert python("-m", "svmref", "predict", "model", "data", env=ascii_only).stdout == (
        "\\xe9\n\\u732b\n"
    )
