"""`svmref check`, `svmref kernel` and `svmref vectors`."""

import csv
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from svmref.cli import main
from tests.oracle.campaign.test_command import EXAMPLES, ends


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_scikit_learn_passes(svmref):
    run = svmref("check sklearn.svm:SVC")
    assert (run.status, run.err) == (0, "")
    assert run.out.startswith("PASS: sklearn.svm:SVC solved all 200 problems.")


def test_the_example_with_a_mean_bias_fails_on_a_few_points(svmref):
    run = svmref("check --json", Path(f"{EXAMPLES}/mean_bias.py:fit"))
    (failure,) = run.json["failures"]
    assert (run.status, failure["report"]["causes"][0]["id"]) == (1, "bias-all-support")
    assert len(failure["problem"]["X"]) <= 4
    exec(failure["test"], module := {})
    with pytest.raises(AssertionError, match="bias"):
        module["test_bias_all_support"]()


def test_advice_in_python_is_also_given_as_an_option(svmref):
    Path("p.py").write_text(
        "import svmref\nfit = lambda p: svmref.solve(p.but(bias_penalty=float('inf')))\n"
        "k = lambda x, z: (x * z).sum() ** 0.5"
    )
    run = svmref("check p.py:fit --examples 8 --kernels linear")
    assert "bias_penalty=math.inf is --bias-penalty inf" in run.err
    assert "positive=True is --positive" in svmref("kernel p.py:k").err


def test_options_choose_the_problems_and_printing_does_not_spoil_the_json(svmref):
    Path("noisy.py").write_text(
        "import svmref\nprint('loading')\n"
        "def fit(problem):\n    print(problem.sample_weight[0])\n    return svmref.solve(problem)"
    )
    options = "--task regression --task one-class --kernels poly --weights --examples 6 --seed 5"
    result = svmref(f"check noisy:fit --json {options}").json
    assert (result["verdict"], result["seed"]) == ("pass", 5)
    assert [(row["task"], row["kernel"], row["pass"]) for row in result["tally"]] == [
        ("regression", "poly", 3),
        ("one-class", "poly", 3),
    ]


def test_an_answer_without_a_bias_exits_as_inconclusive_whatever_its_file_is_called(svmref):
    source = "import svmref\nfit = lambda p: svmref.Candidate(coef=svmref.solve(p).coef)"
    Path("json.py").write_text(source)
    assert svmref("check json.py:fit --examples 4").status == 3


PROGRAMS = """
import os, svmref

def logged(name, problem):
    with open(name, "a") as log:
        print(problem.X.tolist(), problem.C, file=log)
    return svmref.solve(problem)

def right(problem):
    return logged("right", problem)

def negated(problem):
    solution = logged("negated", problem)
    return svmref.Candidate(coef=solution.coef, bias=-solution.bias)

def dies(problem):
    os._exit(3)
"""


def test_several_programs_get_the_same_problems_and_one_table(svmref):
    Path("=p.py").write_text(PROGRAMS)
    programs = "=p.py:dies =p.py:negated absent.py:fit =p.py:right"
    run = svmref(f"check {programs} --command cat --examples 12 --csv")
    header, *rows = csv.reader(run.out.splitlines())
    assert (run.status, header) == (
        1,
        ["program", "verdict", "passed", "problems", "share", "cause"],
    )
    assert [(row[1], row[5]) for row in rows] == [
        ("fail", "crash"),
        ("fail", "bias-negated"),
        ("error", "absent.py: no such file"),
        ("pass", ""),
        ("fail", "malformed"),
    ]
    assert rows[3][2:5] == ["12", "12", "1.0"] and not rows[3][0].startswith("=")
    assert Path("negated").read_text().startswith(Path("right").read_text())

    run = svmref("check =p.py:negated =p.py:right --examples 12 --accept bias-negated --json")
    assert (run.status, [row["verdict"] for row in run.json["programs"]]) == (
        0,
        ["accepted", "pass"],
    )


def test_the_options_reach_a_command(svmref):
    options = "--loss squared-hinge --bias-penalty inf --strategy one-vs-rest -C 2 --min-features 3"
    svmref(f"check {options} --examples 2 --command", Path("head -n 1 > seen"))
    seen = json.loads(Path("seen").read_text())
    expected = {"loss": "squared-hinge", "bias_penalty": "inf", "strategy": "one-vs-rest", "C": 2}
    assert expected.items() <= seen.items() and len(seen["X"][0]) >= 3


def test_kernel_takes_lines_or_objects_and_native_output_does_not_spoil_the_json(capfd, tmp_path):
    (tmp_path / "k.py").write_text(
        "import os\nSETS = [{1}, {1, 2}]\n"
        "def k(a, b):\n    os.write(1, b'log')\n    return len(set(a) & set(b))"
    )
    (tmp_path / "words").write_text("cat\ncart\n")
    for points in (["--lines", f"{tmp_path}/words"], ["--objects", f"{tmp_path}/k.py:SETS"]):
        assert main(["kernel", f"{tmp_path}/k.py:k", *points, "--json", "--examples", "5"]) == 0
        assert json.loads(capfd.readouterr().out)["verdict"] == "pass"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("check", "required"),
        ("check fit", "module:name"),
        ("check absent.py:fit", "no such file"),
        ("check absent:fit", "No module named 'absent'"),
        ("check broken.py:fit", "SyntaxError"),
        ("check math:fit", "has no 'fit'"),
        ("check math:pi", "must be a function"),
        ("check sklearn.tree:DecisionTreeClassifier", "not a support vector machine"),
        ("check --command no-such-program-here", "cannot be run"),
        ("check sklearn.svm:SVC --kernels cubic", "linear, poly, rbf"),
        ("kernel math:sqrt", "neither on two matrices nor on two vectors"),
        ("vectors -o absent/vectors.json", "cannot be written"),
    ],
)
def test_bad_input_is_named(svmref, arguments, words):
    Path("broken.py").write_text("def fit(:")
    run = svmref(arguments)
    assert (run.status, run.out) == (2, "")
    assert words in run.err


@pytest.mark.skipif(sys.platform != "linux", reason="uses sh and /proc")
def test_ending_a_campaign_ends_its_program(tmp_path):
    pid = tmp_path / "pid"
    command = ["check", "--timeout", "600", "--command", f"read x; echo $$ > {pid}; exec sleep 600"]
    with subprocess.Popen([sys.executable, "-m", "svmref", *command]) as campaign:
        while campaign.poll() is None and not (pid.exists() and pid.read_text()):
            time.sleep(0.05)
        campaign.send_signal(signal.SIGTERM)
    assert ends(pid.read_text().strip())


def test_kernel_gives_a_verdict_and_a_witness(svmref):
    Path("similar.py").write_text("import numpy as np\nk = lambda x, z: np.minimum(x, z).sum()")
    Path("rows.csv").write_text("a,b,y\n1,2,0\n3,1,1\n2,2,0\n")
    run = svmref("kernel similar.py:k --json")
    assert (run.status, run.json["points"], run.json["witness"]) == (1, [[-1]], [1])
    assert svmref("kernel similar.py:k --positive --features 1 --examples 9").status == 0
    assert svmref("kernel similar.py:k rows.csv").out.startswith("PASS")


def test_vectors_go_to_a_file_or_to_standard_output(svmref):
    assert svmref("vectors -o vectors.json").status == 0
    assert json.loads(Path("vectors.json").read_text()) == svmref("vectors").json
    assert len(svmref("vectors --tasks one-class").json["vectors"]) == 1
