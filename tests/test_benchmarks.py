"""The benchmark still runs."""

from tests.benchmarks.__main__ import SECTIONS
from tests.samples import run_python


def test_a_quick_run_replaces_a_pages_results_with_every_section(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# Method\n\n## Results\n\nstale", encoding="utf-8")
    arguments = ["--quick", "--page", str(page)]
    printed = run_python(f"from tests.benchmarks.__main__ import main; main({arguments})")
    text = page.read_text(encoding="utf-8")
    assert printed.count("## ") == text.count("<details") == len(SECTIONS)
    assert text.startswith("# Method\n\n## Results\n")
    assert "stale" not in text
    assert "| Wide, held out | 2 |" in text
