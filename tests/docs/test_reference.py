"""The API reference leaves out no public name."""

import re
from pathlib import Path

import svmref


def test_every_public_name_is_documented():
    page = (Path(__file__).parents[2] / "docs/reference/api.md").read_text("utf-8")
    assert set(svmref.__all__) <= set(re.findall(r"^::: svmref\.(\w+)$", page, re.MULTILINE))
