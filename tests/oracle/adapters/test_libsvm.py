"""Models that the real `svm-train` wrote: the converged ones pass, and the others fail."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import svmref
from svmref import InvalidInput
from svmref.formats import read_model
from svmref.oracle.adapters.libsvm import audit_libsvm
from tests.libsvm_tools import sample, tool, write_data, write_gram

MACHINES = [(0, 2), (0, 4), (1, 2), (1, 3), (2, 1), (3, 1), (4, 1)]
FLAGS = {"C": "-c", "nu": "-n", "epsilon": "-p"}
SETTINGS = [{"C": 4}, {"nu": 0.6}, {"nu": 0.3}, {"C": 4, "epsilon": 0.2}, {"C": 4, "nu": 0.4}]
KERNELS = {
    "linear": "-t 0",
    "poly": "-t 1 -d 2 -r 1 -g 0.4",
    "rbf": "-t 2 -g 0.7",
    "stored": "-t 4",
}


@pytest.fixture
def train(tmp_path):
    def train(svm_type, X, y, flags="", **settings):
        write = write_gram if "-t 4" in flags else write_data
        given = [f"{FLAGS[k]} {v}" for k, v in (SETTINGS[svm_type] | settings).items()]
        words = " ".join([f"-s {svm_type} -e 1e-6", *given, flags]).split()
        tool("svm-train", *words, write(tmp_path / "data", X, y), tmp_path / "model")
        return read_model(tmp_path / "model")

    return train


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("svm_type", "classes"), MACHINES)
def test_converged_models_pass_with_their_settings_given_or_inferred(
    train, svm_type, classes, kernel
):
    X, y = sample(svm_type, classes)
    X = svmref.RBF(gamma=0.3)(X) if kernel == "stored" else X
    model = train(svm_type, X, y, KERNELS[kernel])
    stated, inferred = audit_libsvm(model, X, y, **SETTINGS[svm_type]), audit_libsvm(model, X, y)
    assert stated, stated
    assert "inferred" not in str(stated)
    assert inferred, inferred
    assert "inferred" in str(inferred)


@pytest.mark.parametrize(("svm_type", "classes"), MACHINES)
def test_the_inferred_values_are_the_ones_used(train, svm_type, classes):
    X, y = sample(svm_type, classes)
    model = train(svm_type, X, y)
    for missing, value in SETTINGS[svm_type].items():
        report = audit_libsvm(model, X, y, **SETTINGS[svm_type] | {missing: None})
        symbol = {"nu": "ν", "epsilon": "ε"}.get(missing, missing)
        assert report and f"{symbol} = {value} was inferred" in str(report)


@pytest.mark.parametrize(("svm_type", "classes"), MACHINES)
def test_models_trained_with_another_setting_fail(train, svm_type, classes):
    X, y = sample(svm_type, classes)
    for name, value in SETTINGS[svm_type].items():
        for factor in (0.7, 1.3):
            model = train(svm_type, X, y, **{name: value * factor})
            assert audit_libsvm(model, X, y, **SETTINGS[svm_type]).verdict == "fail"


@pytest.mark.parametrize(("svm_type", "classes"), MACHINES)
def test_models_stopped_early_fail_and_inference_does_not_save_them(train, svm_type, classes):
    X, y = sample(svm_type, classes)
    model = train(svm_type, X, y, "-e 0.5")
    assert audit_libsvm(model, X, y, **SETTINGS[svm_type]).verdict == "fail"
    assert audit_libsvm(model, X, y).verdict == "fail"


def test_the_cure_for_an_early_stop_is_a_smaller_e(train):
    X, y = sample(0)
    assert "-e" in str(audit_libsvm(train(0, X, y, "-e 0.5"), X, y, C=4))


@pytest.mark.parametrize("offset", [20200.34, -731000.2])
def test_a_bias_of_six_digits_stands_for_any_that_rounds_to_it(train, offset):
    X, y = sample(3)
    model = train(3, X, y + offset)
    (machine,) = model.machines

    def report(bias, **settings):
        rounded = replace(model, machines=(replace(machine, bias=float(f"{bias:g}")),))
        return audit_libsvm(rounded, X, y + offset, **settings)

    for passed in (report(machine.bias, **SETTINGS[3]), report(machine.bias)):
        assert passed and "6 digits" in str(passed)
    assert report(machine.bias * (1 + 1e-5), **SETTINGS[3]).verdict == "fail"


@pytest.mark.parametrize("classes", [2, 3])
def test_class_weights_are_given_or_inferred(train, classes):
    X, y = sample(0, classes)
    model = train(0, X, y, "-w5 3 -w-2 0.5", C=0.2)
    assert audit_libsvm(model, X, y, C=0.2, class_weight={5: 3, -2: 0.5})
    assert audit_libsvm(model, X, y, C=0.2).verdict == "fail"
    inferred = audit_libsvm(model, X, y)
    assert inferred and "0.1 for class -2, 0.6 for class 5" in str(inferred)


def test_options_that_the_tool_ignores_are_ignored_and_named(train):
    X, y = sample(1)
    report = audit_libsvm(train(1, X, y, "-w5 3"), X, y, nu=0.6, C=7, class_weight={5: 3})
    assert report and "C was given" in str(report) and "class weight was given" in str(report)
    report = audit_libsvm(train(0, X, y, "-w7 3"), X, y, C=4, class_weight={7: 3})
    assert report and "no class 7" in str(report)


@pytest.mark.parametrize("svm_type", range(5))
def test_duplicate_rows_and_another_order(train, svm_type):
    X, y = sample(svm_type, rows=120)
    X, order = X.round(), np.random.default_rng(0).permutation(120)
    model = train(svm_type, X, y)
    assert audit_libsvm(model, X[order], y[order], **SETTINGS[svm_type])
    assert audit_libsvm(model, X[order], y[order])


@pytest.mark.parametrize("labels", [(-1, 1), (0, 1), (1, 0), (2.7, 1.2)])
def test_whichever_label_comes_first(train, labels):
    X, y = sample(0)
    y = np.where(y == 5, *labels)
    assert audit_libsvm(train(0, X, y), X, y, C=4)


def test_precomputed_rows_are_found_by_their_serial_numbers(train):
    X, y = sample(0, 3)
    K, order = X @ X.T, np.random.default_rng(0).permutation(len(X))
    model = train(0, K, y, "-t 4")
    K = K[:, order]
    assert audit_libsvm(model, K[order], y[order], serials=tuple(order + 1), C=4)
    assert audit_libsvm(model, K[order], y[order], C=4).verdict == "fail"
    with pytest.raises(InvalidInput, match="is not in the data"):
        audit_libsvm(model, K[:9, :9], y[:9])


def test_a_model_with_no_support_vectors(train):
    X, y = sample(3)
    model = train(3, X, y, epsilon=50)
    assert audit_libsvm(model, X, y, C=4, epsilon=50)
    assert audit_libsvm(model, X, y, C=4, epsilon=0.2).verdict == "fail"


def test_one_damaged_pair_fails_the_model_and_is_named(train):
    X, y = sample(0, 4)
    model = train(0, X, y)
    *sound, last = model.machines
    damaged = replace(model, machines=(*sound, replace(last, bias=last.bias - 0.1)))
    report = audit_libsvm(damaged, X, y, C=4)
    assert [(f.id, f.where) for f in report.findings] == [("bias", "9 against 0")]


def test_the_sigmoid_kernel_is_inconclusive(train):
    X, y = sample(0)
    assert audit_libsvm(train(0, X, y, "-t 3"), X, y, C=4).verdict == "inconclusive"


def test_other_data_never_passes(train):
    X, y = sample(0)
    model = train(0, X, y)
    for other in [(sample(0, seed=1)[0], y), (X, y[::-1]), (X[:40], y[:40]), (X[:, :2], y)]:
        assert audit_libsvm(model, *other).verdict == "fail"
    with pytest.raises(InvalidInput, match="classes -2, 5, but the data has -1, 6"):
        audit_libsvm(model, X, y + 1)
    with pytest.raises(InvalidInput, match="needs the labels"):
        audit_libsvm(model, X)


def test_a_misspelt_setting_is_refused_and_not_inferred(train):
    X, y = sample(0)
    with pytest.raises(TypeError, match="'c'"):
        audit_libsvm(train(0, X, y), X, y, c=1000)


def test_the_audit_of_a_libsvm_model_loads_no_heavy_library(train, tmp_path):
    train(0, *sample(0, 3))
    code = """
import sys
from svmref.formats import read_data, read_model
from svmref.oracle.adapters.libsvm import audit_libsvm
data = read_data("data")
assert audit_libsvm(read_model("model"), data.X, data.y)
assert not {"scipy", "numba", "sklearn", "cvxpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, timeout=60)
