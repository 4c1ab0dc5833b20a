"""Problems and models in JSON: exact round trips, old files and damaged ones."""

import dataclasses
import json
import math
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import svmref
from svmref.formats import problem_from_json, problem_to_json, read_data, read_model
from svmref.problems import Multiclass
from tests.formats.damage import damaged, mutated
from tests.libsvm_tools import sample

FIXTURES = Path(__file__).with_name("version_1")
KERNELS = [
    svmref.Linear(),
    svmref.RBF(sigma=0.7),
    svmref.Polynomial(2, 0.1, 1 / 3),
    svmref.NegativeDistance(),
    svmref.Precomputed(),
]


def contents(value):
    """Everything in a value, down to types and bits, in a form that == compares."""
    if dataclasses.is_dataclass(value):
        return type(value), [contents(getattr(value, f.name)) for f in dataclasses.fields(value)]
    if scipy.sparse.issparse(value):
        return value.shape, contents((value.indptr, value.indices, value.data))
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.kind, contents(value.ravel().tolist())
    if isinstance(value, list | tuple):
        return [contents(item) for item in value]
    return repr(float(value) if isinstance(value, float) else value)


@st.composite
def problems(draw):
    svm_type, kernel = draw(st.integers(0, 4)), draw(st.sampled_from(KERNELS))
    X, y = sample(svm_type, rows=12, seed=draw(st.integers(0, 999)))
    X = svmref.RBF(1)(X) if kernel == svmref.Precomputed() else X
    X = scipy.sparse.csr_array(X) if draw(st.booleans()) else X
    weights = draw(st.sampled_from([None, np.arange(12) / 7]))
    labels = draw(st.sampled_from([y, y / 3, y > 0, np.where(y > 0, "inf", 'é"\n')]))
    settings = {"kernel": kernel, "sample_weight": weights}
    return [
        lambda: svmref.Classification(X, labels, C=1 / 3, **settings),
        lambda: svmref.NuClassification(X, labels, nu=0.9, **settings),
        lambda: svmref.OneClass(X, nu=0.1, **settings),
        lambda: svmref.Regression(X, y, epsilon=draw(st.sampled_from([0.1, 99])), **settings),
        lambda: svmref.NuRegression(X, y, C=3, nu=0.3, **settings),
    ][svm_type]()


def reloaded(model, file):
    svmref.save(model, path := file("", "model.json"))
    return svmref.load(path)


@given(problems())
def test_a_problem_survives_strict_json(problem):
    text = json.dumps(problem_to_json(problem), allow_nan=False)
    assert contents(problem_from_json(json.loads(text))) == contents(problem)


@given(problems())
def test_a_solution_is_saved_to_the_last_bit(file, problem):
    solution = svmref.solve(problem)
    loaded = reloaded(solution, file)
    assert np.array_equal(loaded.predict(problem.X), solution.predict(problem.X))
    if not len(solution.support):  # No rows are always stored as sparse.
        loaded = dataclasses.replace(loaded, support_vectors=solution.support_vectors)
    assert contents(loaded) == contents(solution)


def test_high_precision_and_the_centre_are_kept(file):
    X, y = sample(0, rows=20)
    solution = svmref.solve(svmref.Classification(X + 1e6, y, C=1e13))
    assert solution.coef.dtype == object
    assert solution.centre is not None
    assert contents(reloaded(solution, file)) == contents(solution)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_one_vs_one_model_is_saved_to_the_last_bit(file, kernel):
    X, y = sample(0, classes=3, rows=15)
    X = svmref.RBF(1)(X) if kernel == svmref.Precomputed() else X
    model = svmref.OneVsOne.solve(X, y, kernel=kernel)
    assert contents(reloaded(model, file)) == contents(model)


@pytest.mark.parametrize(
    ("settings", "version"),
    [
        ({}, 1),
        ({"nu": 0.8}, 1),
        ({"loss": "least-squares"}, 2),
        ({"strategy": "one-vs-rest", "bias_penalty": math.inf}, 2),
        ({"strategy": "weston-watkins"}, 2),
    ],
)
def test_every_objective_is_saved_in_the_oldest_version_that_holds_it(file, settings, version):
    model = svmref.solve(Multiclass(*sample(0, classes=3, rows=15), **settings))
    svmref.save(model, path := file("", "model.json"))
    assert json.loads(path.read_text())["version"] == version
    assert contents(svmref.load(path)) == contents(model)
    assert read_model(path).settings == {key: settings[key] for key in settings.keys() - {"nu"}}


@pytest.mark.parametrize("name", ["binary.json", "precise.json", "one_vs_one.json"])
def test_a_model_of_version_1_is_written_back_as_it_was(file, name):
    read_model(FIXTURES / name).write(path := file(""))
    assert json.loads(path.read_text()) == json.loads((FIXTURES / name).read_text())


def test_what_cannot_be_saved_leaves_the_old_file(file):
    path = file("old")
    solution = svmref.solve(svmref.Classification(*sample(0), kernel=lambda X, Z: X @ Z.T))
    with pytest.raises(svmref.InvalidInput, match="kernel of your own"):
        svmref.save(solution, path)
    assert path.read_text() == "old"


def test_models_of_version_1_always_load():
    """Each is the hard margin of a few points, whose answer is known on paper."""
    for name, offset in [("binary.json", 0), ("precise.json", 1e9)]:
        model = svmref.load(FIXTURES / name)
        Z = np.array([[4, 3], [0, 2]]) + offset
        assert model.decision_function(Z) == pytest.approx([4, -1])
        assert model.predict(Z).tolist() == ["up", "down"]
    assert str(model.precision) == "256-bit"
    model = svmref.load(FIXTURES / "one_vs_one.json")
    assert model.predict([[0.9], [1.1], [3.1]]).tolist() == [1, 2, 3]


def test_a_newer_version_and_a_changed_number_are_refused(file):
    value = json.loads((FIXTURES / "binary.json").read_text())
    assert svmref.load(file(json.dumps(value, indent=2, sort_keys=True))).bias == -3
    with pytest.raises(svmref.InvalidInput, match="version is 3"):
        svmref.load(file(json.dumps(value | {"version": 3})))
    value["solution"]["bias"] = -4
    with pytest.raises(svmref.InvalidInput, match="checksum"):
        svmref.load(file(json.dumps(value)))


@pytest.mark.parametrize("name", ["binary.json", "precise.json", "one_vs_one.json"])
@given(data=st.data())
def test_a_damaged_model_is_refused_or_unchanged(file, name, data):
    text = (FIXTURES / name).read_text()
    try:
        model = svmref.load(file(data.draw(damaged(text) | mutated(text))))
    except svmref.InvalidInput:
        return
    assert contents(model) == contents(svmref.load(FIXTURES / name))


@pytest.mark.parametrize("name", ["binary.json", "precise.json", "one_vs_one.json"])
@given(data=st.data())
def test_an_edited_model_is_refused_or_usable(file, name, data):
    path = file(data.draw(mutated((FIXTURES / name).read_text())))
    try:
        model = read_model(path, verify=False)
        if not isinstance(model, dict):
            assert len(model.model.predict(np.ones((2, model.model.n_features)))) == 2
    except svmref.InvalidInput:
        return


@given(problems(), st.data())
def test_an_edited_problem_is_refused_or_read_as_written(problem, data):
    value = json.loads(data.draw(mutated(json.dumps(problem_to_json(problem)))))
    try:
        read = problem_from_json(value)
    except svmref.InvalidInput:
        return
    if isinstance(value["X"], list):
        assert read.X.tolist() == value["X"]
    assert getattr(read, "C", 1) == float(value.get("C", 1))


PROBLEM = {
    "task": "classification",
    "X": [[0, 1], [1, 0]],
    "y": [-1, 1],
    "kernel": {"name": "RBF", "sigma": 1},
    "C": "inf",
}


def test_the_hard_margin_and_sigma():
    problem = problem_from_json(PROBLEM)
    assert (problem.C, problem.kernel.gamma) == (math.inf, 0.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps(PROBLEM | {"c": 1}), "no use for the key 'c'"),
        (json.dumps(PROBLEM | {"C": None}), "needs a value for the key 'C'"),
        (json.dumps(PROBLEM | {"C": True}), "C is true"),
        (json.dumps(PROBLEM | {"task": "svm"}), "must be one of classification"),
        (json.dumps(PROBLEM | {"X": [[0, 1], [1]]}), "equally long"),
        (json.dumps(PROBLEM | {"X": [[0, 1], [None, 0]]}), r"X\[1\]\[0\] is null"),
        (json.dumps(PROBLEM | {"y": [1, "a"]}), r"y\[1\]"),
        (json.dumps(PROBLEM | {"y": [1]}), "y has 1 entries"),
        (json.dumps(PROBLEM | {"kernel": {"name": "poly", "degree": 2}}), "'gamma'"),
        ('{"C": 1,\n"C": 2}', "given twice"),
        ('{"C": 1,\n?}', "line 2"),
        ('{"X": ' + "[" * 100_000, "unusable JSON"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_faulty_problem_is_refused_with_its_cause(file, text, cause):
    with pytest.raises(svmref.InvalidInput, match=cause):
        read_data(file(text))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (svmref.Classification, {"C": 2.0}),
        (svmref.Classification, {"C": 2.0, "loss": "least-squares", "bias_penalty": math.inf}),
        (svmref.Regression, {"C": 2.0, "epsilon": 0.5, "loss": "squared-epsilon"}),
        (Multiclass, {"C": 2.0, "strategy": "crammer-singer", "bias_penalty": 1.0}),
        (Multiclass, {"nu": 0.25}),
    ],
)
def test_a_problem_s_json_has_only_the_settings_that_are_not_defaults(kind, settings):
    problem = kind(*sample(0), **settings)
    value = json.loads(json.dumps(problem_to_json(problem), allow_nan=False))
    assert value.keys() == {"task", "X", "y", "kernel", *settings}
    assert contents(problem_from_json(value)) == contents(problem)
