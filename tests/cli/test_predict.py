"""`svmref predict` and the LIBSVM export, against LIBSVM's and LIBLINEAR's own programs."""

import csv
from pathlib import Path

import numpy as np
import pytest

import svmref as library
from tests.libsvm_tools import sample, tool, write_data, write_gram

MACHINES = [(0, 2), (0, 4), (1, 2), (1, 3), (2, 2), (3, 2), (4, 2)]
KERNELS = ["-t 0", "-t 1 -d 2 -r 1", "-t 2 -g 0.5", "-t 3 -g 0.05", "-t 4"]


def train_and_test(svm_type, classes, kernel="", first_index=1):
    """Two files. The test file has a feature more, unless they hold kernel values."""
    (X, y), (Z, z) = sample(svm_type, classes), sample(svm_type, classes, rows=80, seed=1)
    if kernel == "-t 4":
        k = library.RBF(gamma=0.5)
        return write_gram(Path("train"), k(X), y), write_gram(Path("test"), k(Z, X), z)
    Z = np.c_[Z, np.linspace(0, 1, len(Z))]
    return write_data(Path("train"), X, y, first_index), write_data(Path("test"), Z, z, first_index)


def same_predictions(svmref, model, program="svm-predict", theirs="libsvm"):
    tool(program, "test", theirs, "theirs")
    assert svmref("predict", model, "test -o ours").status == 0
    return np.loadtxt("ours") == pytest.approx(np.loadtxt("theirs"), rel=1e-5, abs=1e-9)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("svm_type", "classes"), MACHINES)
def test_svm_predict_agrees_on_our_export_and_we_agree_on_its_model(
    svmref, svm_type, classes, kernel
):
    train_and_test(svm_type, classes, kernel)
    options = f"-s {svm_type} {kernel}"
    assert svmref("solve train -o saved --libsvm libsvm --allow-indefinite", options).status == 0
    assert same_predictions(svmref, "saved")
    tool("svm-train", *options.split(), "-b", int(svm_type != 2), "train", "libsvm")
    assert same_predictions(svmref, "libsvm")


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_those_of_svm_predict(svmref, classes):
    train_and_test(0, classes)
    tool("svm-train", "-b", 1, "train", "model")
    tool("svm-predict", "-b", 1, "test", "model", "theirs")
    svmref("predict model test -b 1 -o ours")
    ours, theirs = (Path(name).read_text().split() for name in ("ours", "theirs"))
    assert ours[: classes + 1] == theirs[: classes + 1]
    assert np.array(ours[1:], float) == pytest.approx(np.array(theirs[1:], float), rel=1e-5)
    tool("svm-train", "train", "model")
    assert "svm-train -b 1" in svmref("predict model test -b 1").err


@pytest.mark.parametrize("kernel", ["-t 0", "-t 1 -r 1", "-g 1", "-g 0.01"])
def test_an_exported_one_class_model_keeps_its_boundary_inside(svmref, kernel):
    X, y = sample(2, rows=100)
    write_data(Path("test"), X + 2, y)
    svmref("solve test -s 2 -n 0.05 -o saved --libsvm libsvm", kernel)
    assert same_predictions(svmref, "saved")
    assert (np.loadtxt("theirs") < 0).mean() <= 0.05


@pytest.mark.parametrize("kernel", ["-t 0", "-t 2"])
def test_index_0_may_be_in_the_data_and_in_no_support_vector(svmref, kernel):
    Path("train").write_text("-1 1:-1 2:1\n1 1:1 3:1\n")
    Path("test").write_text("1 0:0.5 1:2\n-1 1:-2\n1 0:3\n")
    tool("svm-train", "-s", 3, *kernel.split(), "train", "libsvm")
    assert same_predictions(svmref, "libsvm")


def test_labels_come_back_as_they_were_and_stay_text_in_a_spreadsheet(svmref):
    labels = ["京\u3000都", "non\xa0spam", "Smith, J", 'a 5" disk', "=1+1"]
    with Path("a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["x", "label"], *enumerate(labels)])
    svmref("solve a.csv -t 0 -C inf -o m")
    assert svmref("predict m a.csv").out == "".join(f"{label}\n" for label in labels)
    svmref("predict m a.csv --decision-values -o out.csv")
    with Path("out.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    assert [(row[0], len(row)) for row in rows] == [(c, 11) for c in [*labels[:4], "'=1+1"]]


def test_zero_based_files_keep_their_indices(svmref):
    train_and_test(3, 2, first_index=0)
    Z, z = sample(3)
    write_data(Path("test"), Z * [0, 1, 1], z, first_index=0)
    svmref("solve train -s 3 -o saved --libsvm libsvm")
    assert same_predictions(svmref, "saved")
    assert same_predictions(svmref, "libsvm")


@pytest.mark.parametrize("third", ["", "3 1:9\n"])
def test_a_row_exactly_on_the_boundary_goes_the_same_way(svmref, third):
    Path("train").write_text("1 1:-1\n2 1:1\n" + third)
    Path("test").write_text("1 1:0\n")
    svmref("solve train -t 0 -o saved --libsvm libsvm")
    assert same_predictions(svmref, "saved")


@pytest.mark.parametrize(
    ("options", "classes"),
    [("-s 1", 2), ("-s 3 -B 2", 2), ("-s 2 -B 1", 3), ("-s 4", 2), ("-s 4", 4), ("-s 13 -B 1", 0)],
)
def test_we_agree_with_liblinear_on_its_model(svmref, options, classes):
    train_and_test(0 if classes else 3, classes or 2)
    tool("liblinear-train", *options.split(), "train", "model")
    assert same_predictions(svmref, "model", "liblinear-predict", "model")


def test_a_model_that_float64_cannot_carry_is_saved_but_not_exported(svmref):
    X, y = sample(0)
    result = svmref("solve", write_data(Path("a"), X + 1e9, y), "-t 0 -o saved --libsvm libsvm")
    assert (result.status, Path("libsvm").exists()) == (2, False)
    assert "cannot carry" in result.err
    expected = library.solve(library.Classification(X + 1e9, y)).predict(X + 1e9)
    assert svmref("predict saved a --json").json["predictions"] == expected.tolist()


def test_csv_columns_are_matched_by_name(svmref):
    Path("train.csv").write_text("x,y,side\n2,2,up\n4,3,up\n0,2,down\n2,0,down\n")
    Path("test.csv").write_text("Side;Y;X\nup;0;4\nup;0;1,5\nleft;9;9\n")
    svmref("solve train.csv -t 0 -C inf -o m.json.gz")
    result = svmref("predict m.json.gz test.csv")
    assert result.out == "up\ndown\nup\n"
    assert "no class 'left'" in result.err
    assert "accuracy 33.3333% (1 of 3 rows)" in result.err
    values = svmref("predict m.json.gz test.csv --json --decision-values").json
    assert values["decision_function"] == pytest.approx([1, -1.5, 15])
    Path("test.csv").write_text("4,0\n")
    label, f = svmref("predict m.json.gz test.csv --decision-values").out.split("\t")
    assert (label, float(f)) == ("up", pytest.approx(1))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("test saved", "swapped"),
        ("saved saved", "swapped"),
        ("absent test", "absent: cannot be read"),
        ("saved test -o saved", "is an input"),
        ("saved narrow.csv", "3 features"),
        ("other.json test", "not a model"),
    ],
)
def test_bad_input_exits_2(svmref, command, cause):
    train_and_test(0, 2)
    svmref("solve train -o saved")
    Path("narrow.csv").write_text("1,2\n")
    Path("other.json").write_text('{"coef": [1]}')
    result = svmref("predict", command)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


@pytest.mark.parametrize(
    ("name", "scaled", "options", "percent"),
    [
        ("svmguide1", False, "", "66.925"),
        ("svmguide1", True, "", "96.125"),
        ("svmguide1", True, "-c 2 -g 2", "96.875"),
        ("svmguide3", False, "", "2.43902"),
        ("svmguide3", True, "", "12.1951"),
        ("svmguide3", True, "-c 128 -g 0.125", "87.8049"),
        ("a1a", False, "", "83.5864"),
    ],
)
def test_published_accuracies(svmref, shared, name, scaled, options, percent):
    train, (test,) = shared / "data" / name, (shared / "data").glob(f"{name}.t*")
    if scaled:
        Path("train").write_bytes(tool("svm-scale", "-s", "ranges", train))
        Path("test").write_bytes(tool("svm-scale", "-r", "ranges", test))
        train, test = "train", "test"
    svmref("solve", train, options, "-o m")
    assert f"accuracy {percent}%" in svmref("predict m", test).err
