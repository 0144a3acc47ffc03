"""What import-linter cannot hold."""

from collections import Counter

import fcr_cli
from fcr_cli.methods.hierarchy import Tree
from tests.helpers import ROOT


def test_no_folder_has_more_than_15_modules():
    sources = [
        p for top in ("fcr_cli", "training", "benchmarks") for p in (ROOT / top).rglob("*.py")
    ]
    sources = [each for each in sources if each.name != "__init__.py"]
    crowded = [folder for folder, count in Counter(p.parent for p in sources).items() if count > 15]
    assert sources and crowded == []


def test_every_public_call_is_in_one_place():
    names = set(fcr_cli.__all__) - {"FcrError", "Tree"}
    assert {getattr(fcr_cli, name).__module__.split(".")[1] for name in names} == {"api"}
    assert fcr_cli.Tree is Tree
