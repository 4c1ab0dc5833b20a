"""LIBSVM and LIBLINEAR model files. `tests/cli/test_predict.py` tries the real programs' own."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import svmref
from svmref.formats import export_libsvm, read_model
from tests.formats.damage import damaged
from tests.libsvm_tools import sample

LIBSVM = """svm_type c_svc
kernel_type polynomial
degree 2
gamma 0.5
coef0 1
nr_class 3
total_sv 4
rho 0.25 -0.5 0.75
label 7 -1 3
probA -1 -2 -3
nr_sv 1 2 1
SV
1 0.5 1:1.25 3:2.5
-1 0 2:1.75
0 0.25
-0.5 -0.25 1:3.125
"""
LIBLINEAR = """solver_type L2R_L1LOSS_SVC_DUAL
nr_class 2
label 1 -1
nr_feature 2
bias 4
w
0.125
-1.375
0.625
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n\n"])
def test_the_fields(file, line_end):
    model = read_model(file(LIBSVM.replace("\n", line_end)))
    assert (model.task, model.kernel) == ("classification", svmref.Polynomial(2, 0.5, 1))
    assert (model.labels, model.counts, model.rho) == ((7, -1, 3), (1, 2, 1), (0.25, -0.5, 0.75))
    assert model.coef.tolist() == [[1, 0.5], [-1, 0], [0, 0.25], [-0.5, -0.25]]
    assert model.vectors.matrix()[:, 0].tolist() == [1.25, 0, 0, 3.125]
    model = read_model(file(LIBLINEAR.replace("\n", line_end)))
    assert (model.w.tolist(), model.intercept.tolist()) == ([[0.125], [-1.375]], [2.5])


def test_liblinear_s_one_class_model_subtracts_rho(file):
    text = "solver_type ONECLASS_SVM\nnr_class 2\nnr_feature 1\nbias -1\nrho 3\nw\n2\n"
    model = read_model(file(text))
    assert (model.task, model.intercept.tolist(), model.bias_feature) == ("one-class", [-3], None)


@pytest.mark.parametrize(
    ("text", "old", "new", "cause"),
    [
        (LIBSVM, "c_svc", "svc", "line 1: svm_type 'svc' is none of"),
        (LIBSVM, "gamma 0.5\n", "", "no gamma line"),
        (LIBSVM, "coef0 1", "gamma 1", "line 5: gamma is given twice"),
        (LIBSVM, "rho 0.25", "rho -nan", "line 8: rho '-nan' is NaN"),
        (LIBSVM, "rho 0.25", "rho", "line 8: rho has 2 values"),
        (LIBSVM, "label 7", "label 3", "line 9: label lists a class twice"),
        (LIBSVM, "label 7", "label 7.5", "line 9: .*not a whole number"),
        (LIBSVM, "nr_sv 1", "nr_sv 2", "line 11: nr_sv adds up to 5"),
        (LIBSVM, "nr_sv 1 2", "nr_sv -1 4", "line 11: .*at least 0"),
        (LIBSVM, "SV\n", "", "line 12: expected a header key"),
        (LIBSVM, "-1 0 2", "-1 2", "line 14: a coefficient is missing"),
        (LIBSVM, "0 0.25\n", "", "cut short after 3 of 4"),
        (LIBSVM, "0 0.25\n", "0 0.25\n0 1\n", "line 17: the header promises only 4"),
        (LIBSVM, "polynomial", "precomputed", "line 13: .*0:serial"),
        (LIBSVM, "nr_class 3", "nr_class 1000000000", "needs 1000000000"),
        (LIBLINEAR, "2\nlabel 1 -1", "1\nlabel 1", "one class only"),
        (LIBLINEAR, "0.125", "0.125 1:2", "line 7: .*only numbers"),
        (LIBLINEAR, "nr_feature 2", "nr_feature 1000000000000", "cut short"),
    ],
    ids=lambda text: text[:20],
)
def test_a_broken_model_is_named_with_its_cause(file, text, old, new, cause):
    with pytest.raises(svmref.InvalidInput, match=cause):
        read_model(file(text.replace(old, new)))


@pytest.mark.parametrize("text", [LIBSVM, LIBLINEAR], ids=["LIBSVM", "LIBLINEAR"])
def test_a_model_that_is_cut_short_within_a_word_or_a_line_end_is_refused(file, text):
    for length in range(len(text)):
        if text[length - 1] != " ":
            with pytest.raises(svmref.InvalidInput):
                read_model(file(text[:length]))


@given(damaged(LIBSVM) | damaged(LIBLINEAR))
def test_a_damaged_model_is_refused_or_read_as_written(file, content):
    try:
        model = read_model(file(content))
    except svmref.InvalidInput:
        return
    words = content.split()
    if hasattr(model, "coef"):
        written = [float(w) for w in words[words.index(b"SV") + 1 :] if b":" not in w]
        assert model.coef.ravel().tolist() == written
    else:
        written = [float(w) for w in words[words.index(b"w") + 1 :]]
        assert model.w.ravel().tolist() == written[: model.w.size]


@given(st.integers(0, 999))
def test_an_export_reads_back_exactly(file, seed):
    problem = svmref.Regression(*sample(3, rows=12, seed=seed), kernel=svmref.RBF(1 / 3))
    solution = svmref.solve(problem)
    export_libsvm(solution, path := file(""))
    model = read_model(path)
    assert (model.kernel, model.rho) == (solution.kernel, (-solution.bias,))
    assert np.array_equal(model.coef[:, 0], solution.coef[solution.support])
    assert np.array_equal(model.vectors.matrix(width=3), solution.support_vectors)
