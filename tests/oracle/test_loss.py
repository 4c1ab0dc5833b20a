"""`check_loss` passes right loss functions, and names the mistake in wrong ones."""

import json
import sys
import threading
import types

import numpy as np
import pytest

from svmref import CheckFailed, Command, InvalidInput
from svmref.cli import main
from svmref.oracle.loss import check_loss
from svmref.oracle.loss_mistakes import LOSS_MISTAKES

#: The steps of a right function. Each member of the zoo changes some of them.
STEPS = {
    "margins =": "margins = np.maximum(0, scores - scores[range(n), y][:, None] + 1)",
    "margins[": "margins[range(n), y] = 0",
    "loss =": "loss = margins.sum() / n",
    "loss +=": "loss += reg * np.sum(W * W)",
    "mask =": "mask = 1.0 * (margins > 0)",
    "mask[": "mask[range(n), y] = -mask.sum(axis=1)",
    "dW =": "dW = X.T @ mask / n",
    "dW +=": "dW += 2 * reg * W",
}
HALF = {"loss +=": "loss += 0.5 * reg * np.sum(W * W)", "dW +=": "dW += reg * W"}
LEADS = "scores - scores[range(n), y][:, None]"

RIGHT = {
    "reg": {},
    "half reg": HALF,
    "zero margin is active": {"mask =": f"mask = 1.0 * ({LEADS} + 1 >= 0); mask[range(n), y] = 0"},
    "true class cancelled": {
        "margins[": "pass",
        "loss =": "loss = margins.sum() / n - 1",
        "mask[": "mask[range(n), y] -= mask.sum(axis=1)",
    },
    "float32": {
        "margins =": "scores = np.float32(X) @ np.float32(W); " + STEPS["margins ="],
        "dW =": "dW = np.float32(X.T) @ np.float32(mask) / n",
    },
    "six digits": {"dW +=": "dW = np.round(dW + 2 * reg * W, 6); loss = float(f'{loss:g}')"},
    "lists": {"dW +=": "dW = (dW + 2 * reg * W).tolist(); loss = [loss]"},
}
FAULTY = [
    ("true-class-counted", {"margins[": "pass"}),
    ("true-class-counted", {"margins[": "pass", "mask[": "mask[range(n), y] -= mask.sum(axis=1)"}),
    ("ties-dropped", {"margins[": "margins[margins == 1] = 0"}),
    ("no-margin", {"margins =": f"margins = np.maximum(0, {LEADS})"}),
    ("scores-swapped", {"margins =": f"margins = np.maximum(0, 1 - ({LEADS}))"}),
    ("negative-margins", {"margins =": f"margins = {LEADS} + 1"}),
    ("negative-margins", {"mask =": "mask = 1.0 * (margins >= 0)"}),
    ("largest-margin", {"loss =": "loss = margins.max(axis=1).mean()"}),
    ("squared-hinge", {"loss =": "loss = np.sum(margins**2) / n", "mask =": "mask = 2 * margins"}),
    ("no-data-term", {"dW =": "dW = np.zeros(W.shape)"}),
    ("true-class-once", {"mask[": "mask[range(n), y] = -1"}),
    ("true-class-once", {"mask[": "mask[range(n), y] = -mask.max(axis=1)"}),
    ("true-class-missing", {"mask[": "pass"}),
    ("true-class-sign", {"mask[": "mask[range(n), y] = mask.sum(axis=1)"}),
    (
        "repeated-index",
        {"mask[": "pass", "dW =": "dW = X.T @ mask / n; dW[:, y] -= X.T * mask.sum(axis=1) / n"},
    ),
    ("margins-for-mask", {"mask =": "mask = margins.copy()"}),
    ("sign", {"dW =": "dW = -X.T @ mask / n"}),
    ("sum-for-mean", {"loss =": "loss = margins.sum()", "dW =": "dW = X.T @ mask"}),
    ("sum-for-mean", HALF | {"dW =": "dW = X.T @ mask"}),
    ("wrong-divisor", {"loss =": "loss = margins.mean()"}),
    ("wrong-divisor", {"dW =": "dW = X.T @ mask / len(W)"}),
    ("regulariser-missing", {"loss +=": "pass", "dW +=": "pass"}),
    ("regulariser-missing", HALF | {"dW +=": "pass"}),
    ("regulariser-missing", HALF | {"loss +=": "pass"}),
    ("regulariser-averaged", {"dW +=": "dW += 2 * reg * W / n"}),
    ("regulariser-mismatch", {"dW +=": HALF["dW +="]}),
    ("regulariser-mismatch", {"loss +=": HALF["loss +="]}),
    ("regulariser-wrong", HALF | {"dW +=": "dW += reg * np.sum(W)"}),
    ("regulariser-wrong", {"loss +=": "loss += reg * np.linalg.norm(W)"}),
    (
        "true-class-once sum-for-mean regulariser-mismatch",
        {
            "mask[": "mask[range(n), y] = -1",
            "loss =": "loss = margins.sum()",
            "dW +=": "dW += reg * W",
        },
    ),
]


def source(changes):
    body = ["n, scores = len(y), X @ W", *(STEPS | changes).values(), "return loss, dW"]
    return "\n    ".join(["import numpy as np\ndef loss(W, X, y, reg):", *body]) + "\n"


def function(changes):
    exec(source(changes), namespace := {})
    return namespace["loss"]


def failure(program, **options):
    with pytest.raises(CheckFailed) as caught:
        check_loss(program, **options)
    return caught.value


@pytest.fixture
def seeds(request):
    deep = request.config.getoption("hypothesis_profile") == "deep"
    return range(20 if deep else 1)


@pytest.mark.parametrize("name", RIGHT)
def test_right_functions_pass(name, seeds):
    for seed in seeds:
        assert check_loss(function(RIGHT[name]), seed=seed).factor == (0.5 if "half" in name else 1)


@pytest.mark.parametrize(("mistakes", "changes"), FAULTY)
def test_each_mistake_is_named_and_its_advice_mends_it(mistakes, changes, seeds):
    for seed in seeds:
        failed = failure(function(changes), seed=seed)
        assert {cause.id for cause in failed.report.causes} == set(mistakes.split())
        assert len(failed.problem.y) <= 3
        assert failed.problem.clear_of_kinks().all()
    lines = [line.strip() for c in failed.report.causes for line in c.message.splitlines()]
    mends = {step: line for step in STEPS for line in lines if line.startswith(step)}
    assert check_loss(function(changes | mends))


def test_the_zoo_has_every_mistake():
    assert {mistake for mistakes, _ in FAULTY for mistake in mistakes.split()} == set(LOSS_MISTAKES)


def test_the_shrunk_input_can_be_checked_by_hand():
    outcome = failure(function({"mask[": "mask[range(n), y] = -1"})).outcome
    assert outcome.problem.W.shape[0] == len(outcome.problem.y) == 1
    assert np.abs(outcome.problem.X) == 1
    assert "The loss is right. The gradient is wrong" in str(outcome)
    assert json.loads(json.dumps(outcome.to_json()))["expected"]["gradient"]


@pytest.mark.parametrize(
    "changes",
    [
        {"dW =": "dW = X[:256].T @ mask[:256] / n"},
        {"dW =": "dW = X.T @ mask / n; dW[64:] = 0"},
        {"loss =": "loss = margins.sum() / n * 1.001"},
        {"loss =": "loss = np.nan"},
        {"mask =": "mask = 1.0 * (margins > 0.05)"},
        {"loss =": "loss = margins[:, : max(y) + 1].sum() / n"},
    ],
)
def test_an_unknown_mistake_fails_with_no_cause(changes):
    assert failure(function(changes)).report.causes == ()


def in_layout(name):
    right = function({})

    def transposed(W, X, y, reg):
        loss, gradient = right(W.T, X.T if name == "both" else X, y, reg)
        return loss, gradient.T

    return (lambda W, X, y, reg: right(W, X, y - 1, reg)) if name == "labels" else transposed


@pytest.mark.parametrize(
    ("name", "advice"), [("both", "W.T and X.T"), ("W", "Pass it W.T,"), ("labels", "y + 1")]
)
def test_another_layout_is_named(name, advice):
    (cause,) = failure(in_layout(name)).report.causes
    assert advice in " ".join(cause.message.split())


@pytest.mark.parametrize(
    ("program", "kind", "words"),
    [
        (function({"dW +=": "W *= 2 * reg; dW += W"}), "changed-input", "changed W"),
        (function({"loss =": "loss = margins.sum() / float(n) + 0 / (n - 1)"}), "crash", "Zero"),
        (lambda W, X, y, reg: 1.0, "malformed", "not a pair"),
        (lambda W, X, y, reg: (W, 1.0), "malformed", "come first"),
        (lambda W, X, y, reg: (1.0, None), "malformed", "gradient has shape"),
        (lambda W, X, y, reg: ("one", W), "malformed", "not made of numbers"),
        (lambda W, X, y: None, "crash", "3 positional arguments"),
    ],
)
def test_a_function_with_no_usable_answer_fails(program, kind, words):
    (finding,) = failure(program).report.findings
    assert finding.id == kind
    assert words in finding.message


def test_a_hang_fails():
    release = threading.Event()
    assert failure(lambda *_: release.wait(), timeout=0.01).report.findings[0].id == "hang"
    release.set()


def test_a_function_of_tensors_is_given_tensors(monkeypatch):
    torch = types.SimpleNamespace(from_numpy=lambda array: types.SimpleNamespace(values=array))
    monkeypatch.setitem(sys.modules, "torch", torch)
    right = function({})
    assert check_loss(lambda W, X, y, reg: right(W.values, X.values, y.values, reg))
    assert check_loss(right)


def test_bad_arguments_are_refused():
    with pytest.raises(InvalidInput, match="function of"):
        check_loss(3)
    with pytest.raises(InvalidInput, match="seed"):
        check_loss(function({}), seed=-1)


SERVE = """
import json, sys
for line in sys.stdin:
    given = json.loads(line)
    value, dW = loss(*(np.array(given[key]) for key in ("W", "X", "y", "reg")))
    print(json.dumps({"loss": value, "gradient": dW.tolist()}), flush=True)
"""


def test_a_command_is_judged_like_a_function():
    assert check_loss(Command([sys.executable, "-c", source(HALF) + SERVE]))
    faulty = Command([sys.executable, "-c", source({"margins[": "pass"}) + SERVE])
    assert failure(faulty).report.causes[0].id == "true-class-counted"


def test_the_command_line_gives_the_verdict_as_its_status(tmp_path, capfd):
    for name, changes in {"right_loss": {}, "wrong_loss": {"dW +=": "print('dW')"}}.items():
        (tmp_path / f"{name}.py").write_text(source(changes), encoding="utf-8")
    assert main(["loss", f"{tmp_path}/right_loss.py:loss"]) == 0
    assert capfd.readouterr().out.startswith("PASS")
    assert main(["loss", f"{tmp_path}/wrong_loss.py:loss", "--json"]) == 1
    assert json.loads(capfd.readouterr().out)["causes"][0]["id"] == "regulariser-missing"
