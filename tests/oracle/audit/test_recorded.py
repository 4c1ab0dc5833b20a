"""Recorded answers of real programs, and our own answers to the recorded hard problems."""

from svmref import Candidate, audit, solve
from svmref.formats.problem_json import problem_from_json


def test_every_answer_gets_its_verdict(recorded):
    for case in recorded("answers"):
        problem, candidate = (
            problem_from_json(case["problem"]),
            Candidate.from_json(case["candidate"]),
        )
        assert audit(problem, candidate, diagnose=False).verdict == case["verdict"], case["name"]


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
