"""`svmref solve`, against known answers and on bad input."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest

import svmref as library
from svmref.formats import problem_to_json
from tests.libsvm_tools import sample, write_data

SQUARE = "x,y,side\n2,2,up\n4,3,up\n0,2,down\n2,0,down\n"
XOR = "1 1:1 2:1\n1 1:-1 2:-1\n-1 1:1 2:-1\n-1 1:-1 2:1\n"


def test_a_problem_that_can_be_solved_on_paper(svmref):
    Path("a.csv").write_text(SQUARE)
    result = svmref("solve a.csv --kernel linear -C inf --json").json
    assert (result["C"], result["classes"]) == ("inf", ["down", "up"])
    assert [*result["w"], result["bias"]] == pytest.approx([1, 1, -3])
    assert result["certificate"]["primal"] == pytest.approx(1)
    text = svmref("solve a.csv --kernel linear -C inf").out
    assert "target in column 'side'" in text
    assert "down (f < 0), up (f > 0)" in text


def test_heart_scale(svmref, shared):
    text = svmref("solve", shared / "data/heart_scale", "--kernel rbf -C 1").out
    assert "100.877291556940" in text
    assert "-0.424507713074" in text


@pytest.mark.parametrize(
    ("svm_type", "options", "kind", "scalars"),
    [
        (0, "", library.Classification, {}),
        (0, "-c 4 --method qp", library.Classification, {"C": 4}),
        (1, "-s 1 -n 0.3", library.NuClassification, {"nu": 0.3}),
        (2, "--task one-class --nu 0.2", library.OneClass, {"nu": 0.2}),
        (3, "--task Regression -p 0.2", library.Regression, {"epsilon": 0.2}),
        (4, "--task nu_regression -C 2", library.NuRegression, {"C": 2}),
    ],
)
def test_each_task_is_the_library_s_with_libsvm_s_kernel(svmref, svm_type, options, kind, scalars):
    X, y = sample(svm_type)
    data = [X] if svm_type == 2 else [X, y]
    expected = library.solve(kind(*data, kernel=library.RBF(gamma=1 / 3), **scalars))
    result = svmref("solve", write_data(Path("a"), X, y), options, "--json").json
    assert result["certificate"]["dual"] == pytest.approx(expected.certificate.dual, rel=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("weighing", ["-w-2 3", "--class-weight -2=3", "--class-weight=-2.0=3"])
def test_a_class_weight_is_repetition(svmref, classes, weighing):
    X, y = sample(0, classes)
    rows = np.repeat(np.arange(len(y)), np.where(y == -2, 3, 1))
    weighted = svmref("solve", write_data(Path("a"), X, y), weighing, "--json").json
    repeated = svmref("solve", write_data(Path("b"), X[rows], y[rows]), "--json").json
    assert weighted["certificate"]["dual"] == pytest.approx(repeated["certificate"]["dual"])


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, {"loss": "squared-hinge", "bias_penalty": math.inf}),
        (3, {"loss": "least-squares", "bias_penalty": 1}),
        (3, {"strategy": "one-vs-rest"}),
        (2, {"strategy": "crammer-singer", "bias_penalty": 1}),
    ],
)
def test_each_objective_is_solved_saved_applied_and_audited(svmref, classes, settings):
    X, y = sample(0, classes, rows=30)
    expected = library.solve(library.Multiclass(X, y, kernel=library.RBF(1 / 3), **settings))
    options = [f"--{key.replace('_', '-')} {value}" for key, value in settings.items()]
    result = svmref("solve", write_data(Path("a"), X, y), *options, "-o m --json").json
    assert result["certificate"]["dual"] == pytest.approx(expected.certificate.dual)
    assert svmref("predict m a --json").json["predictions"] == expected.predict(X).tolist()
    assert svmref("audit a m").status == 0
    assert svmref("audit a m --bias-penalty 30 -C 3").status == 1


def test_svm_train_s_odd_options_mean_what_they_do_there(svmref):
    write_data(Path("a"), *sample(0))
    plain, absent = svmref("solve a"), svmref("solve a -w7 2")
    assert svmref("solve a -g 0").out == absent.out == plain.out
    assert "no class" in absent.err
    assert svmref("solve a -t 1 -d 0 --json").json["certificate"]["dual"] == pytest.approx(60)


def test_balanced_weights_even_out_the_classes(svmref):
    Path("a.csv").write_text(SQUARE + "5,5,up\n6,6,up\n")
    result = svmref("solve a.csv --class-weight balanced --json").json
    assert result["class_weight"] == {"down": 1.5, "up": 0.75}


def test_a_problem_in_json_brings_its_settings_and_options_overrule_them(svmref):
    X, y = sample(3)
    settings = {"kernel": library.Polynomial(2), "epsilon": 0.3, "sample_weight": 1 + X[:, 0] ** 2}
    Path("a.json").write_text(json.dumps(problem_to_json(library.Regression(X, y, **settings))))
    for options, C in [("", 1), ("-C 5", 5)]:
        expected = library.solve(library.Regression(X, y, C=C, **settings))
        assert svmref("solve a.json --json", options).json["bias"] == expected.bias


def test_a_huge_feature_index_is_solved(svmref):
    Path("a").write_text("1 1000000000000:1\n-1 1:1\n")
    result = svmref("solve a -t 0 -C 10 -o m --json").json
    assert result["certificate"]["dual"] == pytest.approx(1)
    assert svmref("predict m a").out == "1\n-1\n"


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (XOR + "1 1:nan\n", "", "line 5.*NaN"),
        (SQUARE + "inf,1,up\n", "", "line 6.*infinite"),
        (SQUARE + "1,up\n", "", "line 6.*has 2"),
        ("x,y,side\n", "", "no rows"),
        ("", "", "empty"),
        ("1 1:1\n1 1:2\n", "", "only one class"),
        (XOR, "-C 0", "C must be positive"),
        (XOR, "-C -1e-3", "C must be positive"),
        (XOR, "-C nan", "C must be"),
        (XOR, "--gamma -1", "gamma must be positive"),
        (XOR, "-w1 -2", "negative"),
        (XOR, "--class-weight 7=2", "no class '7'"),
        (XOR, "--class-weight 2", "LABEL=W"),
        (XOR, "-s 3 --class-weight 1=2", "no classes"),
        (XOR, "--nu 0.3", "has no nu"),
        (XOR, "-s 1 --loss squared-hinge", "ν takes only"),
        (XOR, "--loss log", "must be one of 'hinge'"),
        (XOR, "-s 3 --strategy one-vs-rest", "no --strategy"),
        (XOR, "--strategy one-vs-rest --libsvm m", "cannot be exported"),
        ("0,1,2\n5,6,1\n7,8,0\n", "", "pass --header or --no-header$"),
        ("id,a,y\nr1,5,1\nr2,7,0\n", "", "pass --label 1 or --ignore 1$"),
        (XOR, "-s 9", "from 0 to 4"),
        (XOR, "-t 0 --sigma 1", "rbf kernel only"),
        (XOR, "-t 0 -C inf", "separa"),
        (XOR, "-t 1 -d 2 -r -5", "indefinite"),
        (XOR, "--label 1", "LIBSVM file"),
        ("1 0:1 1:0 2:1\n-1 0:2 1:1 2:0\n", "-t 4", "indefinite"),
        ("0.1 1:1\n0.2 1:2\n0.3 1:3\n", "", "--task regression"),
        ("".join(f"{i} 1:{i}\n" for i in range(30)), "", "--task regression"),
        (SQUARE, "--task regression", "line 2.*'up' is not a number"),
        (SQUARE, "--libsvm m", "'down' cannot be exported"),
        (XOR, "-t negative-distance --libsvm m", "no NegativeDistance"),
        (XOR + "1 3:1\n", "--plot p.png", "one or two features"),
        (XOR, "--plot p.txt", "must end in"),
        (XOR, "-o a", "is an input"),
        (XOR, "--libsvm ./a", "is an input"),
        (XOR, "-o m --libsvm m", "share one file"),
        (XOR, "-o absent/m", "cannot be written"),
        ('{"task": "classification", "X": [[1]]}', "", "needs a value for"),
        ("svm_type c_svc\n", "", "this is a model"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_writes_nothing(svmref, text, options, cause):
    Path("a").write_text(text)
    result = svmref("solve a", options)
    assert (result.status, result.out) == (2, "")
    assert re.search(f"^svmref: error: .*{cause}", result.err)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("a", text)]


def test_an_error_under_json_carries_its_witness(svmref):
    Path("a").write_text(XOR)
    result = svmref("solve a -t 0 -C inf --json")
    assert (result.status, result.json["error"]) == (2, "Infeasible")
    assert result.json["witness"] == pytest.approx([0.5] * 4)


def test_an_uncertified_answer_exits_3_and_is_not_saved(svmref):
    result = svmref("solve", write_data(Path("a"), *sample(0)), "--max-iter 2 -o m")
    assert (result.status, result.out, Path("m").exists()) == (3, "", False)


def test_a_kkt_point_is_not_called_optimal(svmref):
    Path("a").write_text(XOR)
    command = "solve a -t 1 -d 2 -r -5 --allow-indefinite"
    assert "not proved optimal" in svmref(command).out
    assert float(svmref(command, "--json").json["certificate"]["gap"]) == math.inf


@pytest.mark.parametrize("features", [1, 2])
@pytest.mark.parametrize(("svm_type", "classes"), [(0, 2), (0, 3), (2, 2), (3, 2)])
def test_plots(svmref, features, svm_type, classes):
    X, y = sample(svm_type, classes, rows=20)
    header = ",".join([*[r"$\price$", "size"][:features], "label"])
    np.savetxt("a.csv", np.c_[X[:, :features], y], delimiter=",", header=header)
    assert svmref(f"solve a.csv -s {svm_type} --plot p.svg").status == 0
    assert r"$\price$" in Path("p.svg").read_text()


def test_labels_cannot_command_the_terminal(svmref):
    Path("a.csv").write_text(SQUARE.replace("up", "\x1b[2Jup"))
    assert "\x1b" not in svmref("solve a.csv -o m").out + svmref("predict m a.csv").out
