"""Recorded answers of real programs, and our own answers to the recorded hard problems."""

from svmref import Candidate, audit, solve
from svmref.formats.problem_json import problem_from_json

#: Words in a recorded reason, and words that the diagnosis must then hold.
CAUSES = {
    "bias taken from the first": "one support vector",
    "bias averaged over all": "mean over all support vectors",
    "y - sign(f)": "y − sign(g)",
    "sums over all points": "sum over all rows",
    "exp(-sqrt(gamma)": "distance is not squared",
    "min-max": "min-max",
    "leave the box": "outside its box",
    "iteration cap": "stopped early",
}


def test_every_answer_gets_its_verdict_and_its_cause(recorded):
    for case in recorded("answers"):
        problem = problem_from_json(case["problem"])
        report = audit(problem, Candidate.from_json(case["candidate"]))
        assert report.verdict == case["verdict"], case["name"]
        diagnosis = " ".join(map(str, report.causes))
        for reason, words in CAUSES.items():
            assert reason not in case["why"] or words in diagnosis, case["name"]


def test_our_answers_to_hard_problems_pass_and_their_neighbours_fail(recorded):
    for case in recorded("hard"):
        problem = problem_from_json(case["problem"])
        if "infeasible" in case["status"]:
            continue
        s = solve(problem)
        with s.precision.context():
            bias, coef = s.bias_interval[1] + 0.03 * problem.unit(None), 1.05 * s.coef
        assert audit(problem, s), case["name"]
        assert audit(problem, Candidate(coef=s.coef, bias=bias), diagnose=False).findings
        if len(s.support):
            assert audit(problem, Candidate(coef=coef, bias=s.bias), diagnose=False).findings
