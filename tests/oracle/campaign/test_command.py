import shutil
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import svmref
from svmref import Command
from svmref.oracle.campaign.check import campaign

EXAMPLES = Path(__file__).parents[3] / "docs/examples"
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses sh and /proc")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")

TWO_POINTS = svmref.Classification([[0], [2]], [-1, 1])
RIGHT = """'{"coef": [-0.5, 0.5], "bias": -1}'"""


def each(body):
    """A shell program that does this for each line that it reads."""
    return f"while read -r line; do {body}; done"


def failure_of(command, **options):
    with pytest.raises(svmref.CheckFailed) as raised:
        svmref.check_one(Command(command), TWO_POINTS, **options)
    return raised.value.outcome.failures[0]


def ends(pid):
    """Whether the process is gone, or dead and waiting to be reaped."""
    for _ in range(500):
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z":
                return True
        except OSError:
            return True
        time.sleep(0.01)
    return False


@needs_node
def test_the_javascript_example_passes_in_one_process():
    outcome = svmref.check(Command(["node", EXAMPLES / "fit.js"]))
    assert (len(outcome.trials), outcome.subject.program.starts) == (200, 1)


@needs_node
def test_a_fault_in_javascript_is_shrunk_and_explained(tmp_path, caught):
    source = (EXAMPLES / "fit.js").read_text().replace("bias: (", "bias: -(")
    (tmp_path / "it's.js").write_text(source)
    outcome = caught(Command(f'node "{tmp_path}/it\'s.js"'), examples=30).outcome
    (failure,) = outcome.failures
    assert (failure.problem.n, failure.report.causes[0].id) == (2, "bias-negated")
    exec(outcome.regression_test(failure), module := {})
    with pytest.raises(svmref.CheckFailed):
        module["test_bias_negated"]()


@pytest.mark.parametrize(
    "command",
    [
        each(f"echo {RIGHT}"),
        each(f"echo; printf '%s\\r\\n\\n' {RIGHT}"),
        each(f"head -c 5000000 /dev/zero >&2; echo {RIGHT}"),
        each(f"echo {RIGHT}") + "; sleep 600",
    ],
)
def test_blank_lines_much_logging_and_a_slow_exit_do_no_harm(command):
    assert svmref.check_one(Command(command), TWO_POINTS)


@pytest.mark.parametrize(
    ("command", "kind", "words"),
    [
        (each("echo training..."), "malformed", "'training...', which is not JSON"),
        (each("printf '\\377\\376\\n'"), "malformed", "not JSON"),
        (each("echo '{'; echo '}'"), "malformed", "one line of JSON"),
        (each("echo '[1, 2]'"), "malformed", "must be a JSON object"),
        (each("echo '{}'"), "malformed", "needs coef"),
        (each("""echo '{"coefs": [1, 2]}'"""), "malformed", "no use for the key 'coefs'"),
        (each("""echo '{"coef": [1], "bias": 0}'"""), "malformed", "coef"),
        (each("""echo '{"coef": [null, 1], "bias": 0}'"""), "not-finite", "NaN"),
        (each("""echo '{"coef": [-0.5, 0.5], "bias": NaN}'"""), "not-finite", "NaN"),
        (each("""echo '{"error": "singular"}'"""), "crash", "singular"),
        (each(f"echo {RIGHT}; echo {RIGHT}"), "malformed", "more lines than it was sent"),
        (f"yes {RIGHT}", "malformed", "more lines than it was sent"),
        ("cat /dev/zero", "malformed", "ran past"),
        ("cat", "malformed", "no use for the key 'task'"),
        ("true", "crash", "status 0"),
        ("exit 7", "crash", "status 7"),
    ],
)
def test_bad_output_gets_a_clear_message(command, kind, words):
    failure = failure_of(command)
    assert failure.kind == kind
    assert words in failure.report.findings[0].message


@pytest.mark.parametrize(
    "command", ["sleep 600", "yes ''", "yes >&2", f"printf {RIGHT}; sleep 600"]
)
def test_no_answer_in_time_is_a_hang(command):
    failure = failure_of(command, timeout=0.3)
    assert failure.kind == "hang"
    assert "flush" in failure.report.findings[0].message
    assert len(failure.output) <= 4096


def test_a_program_that_never_reads_a_large_problem_cannot_block_the_campaign():
    problem = svmref.Classification([[0.123456789] * 9000, [1.23456789] * 9000], [-1, 1])
    with pytest.raises(svmref.CheckFailed, match="ran out of time"):
        svmref.check_one(Command("sleep 600"), problem, timeout=0.3)


def test_standard_error_is_shown_on_failure(caught):
    failed = caught(Command("read line; printf 'no \\033[2Jmemory\\n' >&2; exit 3"))
    assert "no \\x1b[2Jmemory" in str(failed)
    assert failed.problem.n == 2


def test_extra_lines_are_not_taken_for_wrong_answers(caught):
    failed = caught(Command(each(f"echo {RIGHT}; echo {RIGHT}")), examples=4)
    assert [failure.kind for failure in failed.outcome.failures] == ["malformed"]
    assert "more lines" in str(failed)


@pytest.mark.parametrize("then", [each(f"echo {RIGHT}"), "sleep 600", "exit 1", "yes"])
def test_no_process_is_left_behind(tmp_path, then, monkeypatch):
    def launch_and_wait(command):
        """The time limit starts only once the program has said which processes it has."""
        child = launch(command)
        child.stdout.readline()
        return child

    launch = Command.launch
    monkeypatch.setattr(Command, "launch", launch_and_wait)
    command = Command(f"sleep 600 >/dev/null 2>&1 & echo $! $$ > {tmp_path}/pids; echo; {then}")
    try:
        svmref.check_one(command, TWO_POINTS, timeout=0.3 if "sleep" in then else None)
    except svmref.CheckFailed:
        assert "echo" not in then
    assert all(map(ends, (tmp_path / "pids").read_text().split()))


@pytest.mark.parametrize("command", ["no-such-program-here", ["no-such-program-here"], " "])
def test_a_command_that_cannot_be_run_is_bad_input(command):
    with pytest.raises(svmref.InvalidInput, match="the command"):
        svmref.check(Command(command))


def test_a_mistyped_command_is_bad_input_under_cmd_exe_too(monkeypatch):
    command, crashing = Command('"no such program" fit'), Command("sh crash")
    command.starts = crashing.starts = 1
    monkeypatch.setattr("svmref.oracle.campaign.command.sys", SimpleNamespace(platform="win32"))
    with pytest.raises(svmref.InvalidInput, match="cannot be run"):
        command.death(1)
    assert crashing.death(1).kind == "crash"


PORT = """
import json, sys
import svmref
from svmref.formats import problem_from_json

for line in sys.stdin:
    request = json.loads(line)
    points = request.pop("points", request["X"]) if "points" in sys.argv else request["X"]
    request.pop("points", None)
    if "doubled" in sys.argv:
        request["C"] *= 2
    labels = svmref.solve(problem_from_json(request)).predict(points)
    print(json.dumps({"predict": labels.tolist()}), flush=True)
"""


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [(["points"], "pass"), ([], "inconclusive"), (["points", "doubled"], "fail")],
)
def test_a_program_that_gives_labels_alone_is_asked_at_other_points(arguments, verdict):
    command = Command([sys.executable, "-c", PORT, *arguments])
    options = {"tasks": "classification,multiclass", "kernels": "linear", "examples": 8}
    assert campaign(command, **options).verdict == verdict


def test_steps_may_make_an_answer_long():
    steps = "{'coef': [-0.5, 0.5], 'bias': -1, 'steps': [[0, 0]] + [[-0.5, 0.5]] * 100_000}"
    source = f"import json; input(); print(json.dumps({steps}))"
    assert svmref.check_one(Command([sys.executable, "-c", source]), TWO_POINTS)
