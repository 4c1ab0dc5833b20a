"""The benchmark still runs. Its figures are not tested."""

from tests.benchmarks.__main__ import SECTIONS
from tests.samples import run_python


def test_a_quick_run_prints_every_section():
    printed = run_python("from tests.benchmarks.__main__ import main; main(['--quick'])")
    assert printed.count("\n## ") == len(SECTIONS)
    assert "| svmref | 2 | 0 | 0 | 0 |" in printed
