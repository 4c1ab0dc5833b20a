"""A report as text, JSON and HTML, and the reports of several machines as one."""

import io
import json
import re
from pathlib import Path

import pytest

from svmref import Candidate, Cause, Classification, Finding, Report, audit

ROOT = Path(__file__).parents[3]
PROBLEM = Classification([[0], [1], [2], [5]], [-1, 1, -1, -1])
FAILED = audit(PROBLEM, Candidate(coef=[-0.5, 1, -0.5, 0], bias=-1 / 3))


def test_the_text_says_what_is_right_what_is_wrong_and_why():
    text = str(FAILED)
    assert text.startswith("FAIL")
    assert "The coefficients are optimal." in text
    assert "The bias -0.333 lies outside [-1, -1]" in text
    assert "size 0.667; tolerance 0.01; worst rows 0, 2, 3" in text
    assert 'see the book\'s claim "bias"' in text
    assert "mean over all support vectors" in text


def test_json_is_strict_and_whole():
    report = FAILED.adding(findings=[Finding("box", "far", size=float("inf"))])
    value = json.loads(json.dumps(report.to_json(), allow_nan=False))
    assert value["verdict"] == "fail"
    assert value["findings"][0]["rows"] == [0, 2, 3]
    assert value["findings"][0]["address"] == "claims/#bias"
    assert value["findings"][1]["size"] == "inf"
    assert value["causes"][0]["id"] == "bias-all-support"


def test_a_users_text_stays_text():
    label = "<script>\x1b[2J"
    report = Report.merge({label: FAILED.adding(notes=[label])})
    assert "<script>" not in report._repr_html_()
    assert "&lt;script&gt;" in report._repr_html_()
    assert "\x1b" not in str(report)


@pytest.mark.parametrize(
    ("parts", "verdict"),
    [
        ([Report(), Report()], "pass"),
        ([Report(), Report(doubts=("?",))], "inconclusive"),
        ([Report(doubts=("?",)), FAILED], "fail"),
        ([], "inconclusive"),
    ],
)
def test_several_machines_pass_only_if_each_does(parts, verdict):
    merged = Report.merge({str(k): part for k, part in enumerate(parts)})
    assert (merged.verdict, bool(merged)) == (verdict, verdict == "pass")


def test_merging_renumbers_rows_and_keeps_the_causes_in_common():
    other = Report(FAILED.findings, causes=(Cause("other-C", ""), FAILED.causes[0]), notes=("n",))
    rows = {"a": [10, 11, 12, 13], "b": [20, 21, 22, 23]}
    merged = Report.merge({"a": FAILED, "b": other}, rows)
    assert [(f.where, f.rows) for f in merged.findings] == [
        ("a", (10, 12, 13)),
        ("b", (20, 22, 23)),
    ]
    assert merged.causes == FAILED.causes[:1]
    assert merged.notes == ("[b] n",)


def test_a_long_report_is_cut_short():
    text = str(Report.merge({str(k): FAILED for k in range(100)}))
    assert text.count("Wrong:") == 12
    assert "88 more findings" in text


@pytest.mark.parametrize(
    ("encoding", "shown"), [("utf-8", "ν − ½ 東"), ("cp1252", r"nu - ½ \u6771")]
)
def test_a_report_prints_on_any_console(monkeypatch, encoding, shown):
    monkeypatch.setattr("sys.stdout", console := io.TextIOWrapper(io.BytesIO(), encoding))
    print(Report(notes=("ν − ½ 東",)), flush=True)
    assert shown in console.buffer.getvalue().decode(encoding)


def test_only_a_tested_cause_is_called_likely():
    causes = (Cause("a", "One."), Cause("b", "A table:\nits row", tested=False))
    text = str(Report(FAILED.findings, causes=causes))
    assert text.endswith("  Likely cause: One.\n  Seen: A table:\n      its row")


def test_every_claim_that_a_finding_cites_is_in_the_book():
    def found(pattern, files):
        return {id for file in files for id in re.findall(pattern, file.read_text("utf-8"))}

    page = [ROOT / "docs/reference/verdicts.md"]
    listed = found(r"\[\[([\w-]+)\]\]", page)
    book = found(r"/// claim ([\w-]+)", (ROOT / "docs/book").glob("*.md"))
    cited = found(r'message, "([\w-]+)"', (ROOT / "svmref/oracle/audit").glob("*.py"))
    assert {"bias", "kkt-dual-feasible"} <= cited <= listed <= book
