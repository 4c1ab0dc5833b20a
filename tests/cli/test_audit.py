"""`svmref audit` on the real programs' models, on our own, and on candidates in JSON."""

import json
from pathlib import Path

import numpy as np
import pytest

import svmref as library
from tests.libsvm_tools import sample, tool, write_data, write_gram

# Each machine's options, and others that must not pass for them.
MACHINES = [
    (0, 2, "-c 4", "-c 2"),
    (0, 4, "-c 4 -w5 2 -w-2 0.5", "-c 4"),
    (1, 2, "-n 0.6", "-n 0.7"),
    (1, 3, "-n 0.7", "-n 0.8"),
    (2, 2, "-n 0.3", "-n 0.4"),
    (3, 2, "-c 2 -p 0.2", "-c 2 -p 0.3"),
    (4, 2, "-c 2 -n 0.4", "-c 4 -n 0.4"),
]
KERNELS = ["-t 0", "-t 1 -d 2 -r 1", "-t 2 -g 0.5", "-t 4"]


def training_file(svm_type, classes, kernel=""):
    X, y = sample(svm_type, classes)
    if kernel == "-t 4":
        return write_gram(Path("data"), library.RBF(gamma=0.5)(X), y)
    return write_data(Path("data"), X + 2 * (svm_type == 2), y)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("svm_type", "classes", "right", "wrong"), MACHINES)
def test_libsvm_s_models(svmref, svm_type, classes, right, wrong, kernel):
    training_file(svm_type, classes, kernel)
    options = f"-s {svm_type} {kernel} {right} -m 40 -h 0 -q"
    tool("svm-train", *options.split(), "-e", 1e-5, "data", "model")
    stated, inferred = svmref("audit data model -e 1e-5", options), svmref("audit data model")
    assert (stated.status, inferred.status) == (0, 0), stated.out + inferred.out
    assert "inferred" in inferred.out
    assert "inferred" not in stated.out
    assert svmref("audit data model", wrong).status == 1


@pytest.mark.parametrize(("svm_type", "classes", "right", "_"), MACHINES)
def test_a_model_that_stopped_early_fails(svmref, svm_type, classes, right, _):
    training_file(svm_type, classes)
    tool("svm-train", "-s", svm_type, *right.split(), "-e", 0.5, "data", "model")
    assert svmref("audit data model", right).status == svmref("audit data model").status == 1


@pytest.mark.parametrize("options", ["-g 0", "-t 1 -d 0", "-w7 3", "-s 3 -w1 2 -n 0.3"])
def test_whatever_svm_train_takes_can_be_pasted(svmref, options):
    tool("svm-train", *options.split(), "-e", 1e-5, training_file(0, 2), "model")
    assert svmref("audit data model -c 1", options).status == 0


def test_an_svmlight_model(svmref):
    """On the points 0, 1 | 2, 3 with C = 1, w = 1 and b = 1.5."""
    Path("data").write_text("-1 1:0\n-1 1:1\n1 1:2\n1 1:3\n")
    header = "SVM-light Version V6.02\n0 #\n3 #\n1 #\n1 #\n1 #\nempty#\n1 #\n4 #\n3 #\n1.5 #\n"
    Path("model").write_text(header + "1 1:2 #\n-1 1:1 #\n")
    assert svmref("audit data model -c 1").status == 0
    assert svmref("audit data model -c 2").status == 1
    assert svmref("predict model data --regression").out == "-1.5\n-0.5\n0.5\n1.5\n"
    Path("data").write_text("-1.5 1:0\n-0.6 1:1\n0.6 1:2\n1.5 1:3\n")
    assert svmref("audit data model --task regression -c 1 -p 0.1").status == 0


def test_a_precomputed_file_may_hold_some_rows_in_any_order(svmref):
    lines = training_file(0, 2, "-t 4").read_text().splitlines(keepends=True)
    Path("data").write_text("".join(lines[:20:-1]))
    tool("svm-train", "-t", 4, "data", "model")
    assert svmref("audit data model -c 1").status == 0
    svmref("solve data -t 4 -o saved --libsvm exported")
    assert svmref("audit data saved").status == svmref("audit data exported -c 1").status == 0


def test_the_data_may_be_zero_based_or_csv(svmref):
    X, y = sample(0)
    tool("svm-train", write_data(Path("data"), X, y, first_index=0), "model")
    np.savetxt("data.csv", np.c_[y, X], delimiter=";")
    assert svmref("audit data model").status == 0
    assert svmref("audit data.csv model --label 1").status == 0


def test_another_kernel_fails_and_an_indefinite_one_is_inconclusive(svmref):
    tool("svm-train", "-t", 3, "-g", 2, training_file(0, 2), "model")
    assert svmref("audit data model --json").json["verdict"] == "inconclusive"
    assert svmref("audit data model").status == 3
    assert svmref("audit data model -g 1").status == svmref("audit data model -t 0").status == 1


@pytest.mark.parametrize(
    ("options", "classes"),
    [("-s 2", 2), ("-s 3 -B 1", 2), ("-s 2 -B 2", 3), ("-s 11 -B 1 -p 0.2", 0)],
)
def test_liblinear_s_models(svmref, options, classes):
    training_file(0 if classes else 3, classes or 2)
    tool("liblinear-train", *options.split(), "-c", 0.1, "-e", 1e-6, "data", "model")
    assert svmref("audit data model -c 0.1", options).status == 0
    assert svmref("audit data model -c 0.01", options).status == 1
    assert svmref("audit data model -c 0.1", options, "-B 7").status == 1
    assert svmref("audit data model -s 5").status == 2


@pytest.mark.parametrize("kernel", ["-t 0", "-t 2", "-t 4"])
@pytest.mark.parametrize(("svm_type", "classes", "right", "wrong"), MACHINES)
def test_our_own_models(svmref, svm_type, classes, right, wrong, kernel):
    training_file(svm_type, classes, kernel)
    svmref(f"solve data -s {svm_type} -o saved --libsvm exported", kernel, right)
    saved = svmref("audit data saved")
    assert (saved.status, "inferred" in saved.out) == (0, False), saved.out
    assert svmref("audit data exported", right).status == 0
    assert svmref("audit data saved", wrong, "-w5 1" * (classes == 4)).status == 1


@pytest.mark.parametrize("key", ["bias", "centred_bias"])
def test_a_saved_certificate_is_not_believed(svmref, key):
    svmref("solve", training_file(0, 2), "-o saved")
    model = json.loads(Path("saved").read_text())
    model["solution"][key] += 0.3
    Path("saved").write_text(json.dumps(model))
    assert svmref("audit data saved").status == 1


def test_a_model_saved_from_python_far_from_the_origin(svmref):
    X, y = sample(0)
    library.save(library.solve(library.Classification(X + 1e9, y, C=3)), "saved")
    result = svmref("audit", write_data(Path("data"), X[::-1] + 1e9, y[::-1]), "saved")
    assert result.status == 0, result.out
    assert "C = 3 was inferred" in result.out


@pytest.mark.parametrize(
    ("candidate", "options", "status"),
    [
        ({"coef": [1, 0, -0.5, -0.5], "bias": -3}, "-t 0", 0),
        ({"coef": [1, 0, -0.5, -0.5], "bias": 3}, "-t 0", 1),
        ({"coef": [1, 0, -0.5, -0.5], "bias": -3}, "-t 0 -C 0.5", 1),
        ({"coef": [1, 0, -0.5, "nan"], "bias": -3}, "-t 0", 1),
        ({"w": [1, 1], "bias": -3}, "-C inf", 0),
        ({"predict": ["up", "up", "down", "down"]}, "-t 0 -C 5", 3),
        ({"w": [1, 1], "bias": -3}, "", 2),
        ({"coef": [1, 0, -0.5, -0.5], "bias": -3}, "", 2),
        ({"coef": [1, -1], "bias": -3}, "-t 0", 2),
        ({"coef": [1, 0, -0.5, -0.5], "rho": 3}, "-t 0", 2),
    ],
)
def test_candidates(svmref, candidate, options, status):
    Path("a.csv").write_text("2,2,up\n4,3,up\n0,2,down\n2,0,down\n")
    Path("b.json").write_text(json.dumps(candidate))
    assert svmref("audit a.csv b.json", options).status == status


def test_the_recorded_answers(svmref, recorded):
    for case in recorded("answers"):
        Path("case.json").write_text(json.dumps(case))
        result = svmref("audit case.json case.json --json")
        assert result.json["verdict"] == case["verdict"], case["name"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("model data", "swapped"),
        ("data model -s 3", "stated task is regression"),
        ("data model -C -1", "C must be positive"),
        ("other model", "classes"),
    ],
)
def test_bad_input_exits_2(svmref, command, cause):
    svmref("solve", training_file(0, 2), "--libsvm model")
    write_data(Path("other"), *sample(0, classes=3))
    result = svmref("audit", command)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
