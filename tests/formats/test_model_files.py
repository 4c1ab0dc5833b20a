"""Other programs' model files. `tests/cli/test_predict.py` tries the real programs' own."""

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
SVMLIGHT = """SVM-light Version V6.02
1 # kernel type
2 # kernel parameter -d
7 # kernel parameter -g
0.5 # kernel parameter -s
1 # kernel parameter -r
empty# kernel parameter -u
2 # highest feature index
4 # number of training documents
3 # number of support vectors plus 1
0.25 # threshold b, each following line is a SV (starting with alpha*y)
0.5 1:2 2:1 #
-0.5 1:1 # a remark
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n\n"])
def test_the_fields(file, line_end):
    model = read_model(file(LIBSVM.replace("\n", line_end)))
    assert (model.task, model.kernel) == ("classification", svmref.Polynomial(2, 0.5, 1))
    assert [(m.classes, m.bias, m.coef.tolist()) for m in model.machines] == [
        ((7, -1), -0.25, [1, -1]),
        ((7, 3), 0.5, [0.5, -0.5]),
        ((-1, 3), -0.75, [0.25, -0.25]),
    ]
    assert model.machines[1].support_vectors.tolist() == [[1.25, 0, 2.5], [3.125, 0, 0]]
    model = read_model(file(LIBLINEAR.replace("\n", line_end)))
    assert [(m.w.tolist(), m.bias) for m in model.machines] == [([0.125, -1.375], 2.5)]
    assert model.settings == {"loss": "hinge", "bias_penalty": 1 / 16}


def test_liblinear_s_one_class_model_subtracts_rho(file):
    text = "solver_type ONECLASS_SVM\nnr_class 2\nnr_feature 1\nbias -1\nrho 3\nw\n2\n"
    assert read_model(file(text)).predict(np.array([[1], [1.5], [2]])).tolist() == [-1, -1, 1]


def test_svmlight_s_kernels_take_their_scale_from_s_or_g_and_b_is_subtracted(file):
    Z = np.array([[2.0, 0], [0, 0]])
    assert read_model(file(SVMLIGHT)).predict(Z).tolist() == [1, -1]
    values = read_model(file(SVMLIGHT), regression=True).predict(Z)
    assert values == pytest.approx([(9 - 4) / 2 - 0.25, -0.25])
    assert read_model(file(SVMLIGHT.replace("1 # kernel type", "2"))).kernel == svmref.RBF(7)


def test_one_class_probabilities_are_the_decile_of_f(file):
    header = "svm_type one_class\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 0\n"
    marks = "prob_density_marks -5 -4 -3 -2 -1 1 2 3 4 5\n"
    model = read_model(file(header + marks + "SV\n1 1:1\n"))
    inside = model.probabilities(np.array([[-9], [-4.5], [0], [4.5], [9]]))[:, 0]
    assert inside.tolist() == [0.001, 0.1, 0.5, 0.9, 0.999]


@pytest.mark.parametrize(
    "text",
    [
        '<?xml version="1.0"?>\n<opencv_storage>\n<opencv_ml_svm>\n',
        "%YAML:1.0\n---\nopencv_ml_svm:\n   format: 3\n",
        "%YAML:1.0\nmy_svm: !!opencv-ml-svm\n",
        '{\n    "opencv_ml_svm": {"format": 3}\n}\n',
    ],
)
def test_an_opencv_model_is_told_how_to_become_a_candidate(file, text):
    with pytest.raises(svmref.InvalidInput, match=r"OpenCV model.*getDecisionFunction"):
        read_model(file(text))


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
        (SVMLIGHT, "1 # kernel type", "4 # kernel type", "line 2: -t '4' is none of"),
        (SVMLIGHT, "-0.5 1:1 # a remark\n", "", "cut short after 1 of 2"),
        (LIBLINEAR, "2\nlabel 1 -1", "1\nlabel 1", "one class only"),
        (LIBLINEAR, "0.125", "0.125 1:2", "line 7: .*only numbers"),
        (LIBLINEAR, "nr_feature 2", "nr_feature 1000000000000", "cut short"),
    ],
    ids=lambda text: text[:20],
)
def test_a_broken_model_is_named_with_its_cause(file, text, old, new, cause):
    with pytest.raises(svmref.InvalidInput, match=cause):
        read_model(file(text.replace(old, new)))


def numbers(model):
    """Every coefficient or weight of a model that is not zero."""
    each = [m.w if m.coef is None else m.coef for m in model.machines]
    return sorted(x for x in np.concatenate(each).tolist() if x)


@pytest.mark.parametrize("space", ["", " "], ids=["by hand", "as the tools write"])
@pytest.mark.parametrize("text", [LIBSVM, LIBLINEAR], ids=["LIBSVM", "LIBLINEAR"])
def test_a_model_may_lose_its_line_end_but_nothing_before_its_last_number(file, text, space):
    text = text.replace("3.125", "3.125 3:4.5").replace("0.25\n", "0.25 3:1\n")
    text = text.replace("2:1.75", "3:1.75").replace("\n", space + "\n")
    whole = numbers(read_model(file(text)))
    assert numbers(read_model(file(text[:-1]))) == numbers(read_model(file(text.strip()))) == whole
    for length in range(text.rindex(text.split()[-1].split(":")[-1]) + 1):
        with pytest.raises(svmref.InvalidInput):
            read_model(file(text[:length]))


def test_a_sparse_last_line_is_whole_only_if_the_tool_did_not_leave_it_open(file):
    assert read_model(file(LIBSVM.strip())).machines[1].support_vectors[1, 0] == 3.125
    with pytest.raises(svmref.InvalidInput, match="add a line end"):
        read_model(file(LIBSVM[:-1] + " "))


@given(damaged(LIBSVM) | damaged(LIBLINEAR))
def test_a_damaged_model_is_refused_or_read_as_written(file, content):
    try:
        model = read_model(file(content))
    except svmref.InvalidInput:
        return
    words = content.split()
    if model.source == "libsvm":
        written = [float(w) for w in words[words.index(b"SV") + 1 :] if b":" not in w]
    else:
        written = [float(w) for w in words[words.index(b"w") + 1 :]][: model.layout.width]
    assert numbers(model) == sorted(x for x in written if x)


@given(st.integers(0, 999))
def test_an_export_reads_back_exactly(file, seed):
    problem = svmref.Regression(*sample(3, rows=12, seed=seed), kernel=svmref.RBF(1 / 3))
    solution = svmref.solve(problem)
    export_libsvm(solution, path := file(""))
    model = read_model(path).widened(3)
    (machine,) = model.machines
    assert (model.kernel, machine.bias) == (solution.kernel, solution.bias)
    assert np.array_equal(machine.coef, solution.coef[solution.support])
    assert np.array_equal(machine.support_vectors, solution.support_vectors)
