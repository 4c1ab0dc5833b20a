import json
from dataclasses import dataclass

import pytest

from svmref.cli import main
from tests.oracle.conftest import long_time_limits  # noqa: F401 (it applies here too)


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(constant):
            raise ValueError(f"{constant} is not JSON")

        return json.loads(self.out, parse_constant=refuse)


@pytest.fixture
def svmref(capsys, tmp_path, monkeypatch):
    """Run a command line in an empty folder. Words are split at spaces; paths are kept whole."""
    monkeypatch.chdir(tmp_path)

    def run(*parts):
        words = [w for part in parts for w in (part.split() if type(part) is str else [str(part)])]
        try:
            status = main(words)
        except SystemExit as exit:
            status = exit.code
        return Outcome(status, *capsys.readouterr())

    return run
