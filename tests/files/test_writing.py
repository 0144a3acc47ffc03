"""Files are written whole or not at all, and names in a table stay text."""

from pathlib import Path

import pytest

from fcr_cli import FcrError
from fcr_cli.files.formats.tables import csv_bytes
from fcr_cli.files.safety.writing import write_whole
from tests.helpers import contents


def test_a_failed_write_leaves_the_folder_as_it_was(here):
    Path("old.npy").write_bytes(b"outdated")
    before = contents(".")
    with pytest.raises(FcrError, match=r"b\.png"):
        write_whole({Path("a.png"): b"new", Path("old.npy/b.png"): b"new"}, [Path("old.npy")])
    assert contents(".") == before


@pytest.mark.parametrize("name", ["=A1", "+A1", "-A1", "@A1", " =A1"])
def test_a_name_is_no_formula_and_a_negative_number_stays_a_number(name):
    assert csv_bytes([[name, -1.5, "a-b"]]) == f"'{name},-1.5,a-b\r\n".encode()
