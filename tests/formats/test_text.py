"""Writing files: atomically, and so that text stays text."""

import os

import pytest

from svmref.errors import InvalidInput
from svmref.formats.text import csv_text, read_lines, replacing, write_text


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "model.json"
    path.write_text("old")
    return path


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(old):
    with pytest.raises(KeyboardInterrupt), replacing(old) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert old.read_text() == "old"
    assert list(old.parent.iterdir()) == [old]


def test_a_full_disk_is_named_and_leaves_the_old_file(old, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InvalidInput, match=r"model\.json: cannot be written: No space"):
        write_text(old, "new")
    assert old.read_text() == "old"
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and permissions")
def test_links_and_permissions_survive(old):
    link = old.with_name("link")
    link.symlink_to(old)
    old.chmod(0o600)
    write_text(link, "new")
    assert link.is_symlink()
    assert (old.read_text(), old.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize("name", ["absent/model", "."])
def test_a_place_that_cannot_hold_a_file_is_refused(tmp_path, name):
    with pytest.raises(InvalidInput, match="cannot be written"):
        write_text(tmp_path / name, "new")


@pytest.mark.parametrize("name", ["a.txt", "a.gz", "a.bz2", "a.xz"])
def test_what_is_written_reads_back(tmp_path, name):
    write_text(tmp_path / name, "é\n" * 999)
    assert read_lines(tmp_path / name) == ["é\n"] * 999
    assert ((tmp_path / name).stat().st_size < 999) == (name != "a.txt")


def test_a_spreadsheet_finds_no_formula_in_a_csv_cell():
    cells = ["=1+1", " @a", "-2+3", "+", "-1.5", -1, "Smith, J", '5" disk']
    assert csv_text([cells]) == """'=1+1,' @a,'-2+3,+,-1.5,-1,"Smith, J","5"" disk"\n"""
