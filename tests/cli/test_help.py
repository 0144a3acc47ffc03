import sys
from dataclasses import fields

import pytest

from fcr_cli.methods.registry import METHODS
from tests.helpers import fcr


@pytest.mark.parametrize(
    "command", ["", "segment", "cut", "batch", "learn", "evaluate", "fuse", "download"]
)
def test_help_has_an_example_and_loads_nothing_heavy(command):
    program = (sys.executable, "-X", "importtime", "-m", "fcr_cli")
    result = fcr(*command.split(), "--help", program=program)
    assert f"  fcr {command}" in result.stdout.split("Example")[1]
    assert "click" in result.stderr and "numpy" not in result.stderr


def test_every_setting_is_a_flag_that_shows_its_default():
    options = {each.split()[0]: each for each in fcr("segment", "--help").stdout.split("\n  --")}
    for name in {f.name for each in METHODS.values() for f in fields(each)} - {"regions"}:
        assert "[default:" in options[name.replace("_", "-")]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("fcr ev", "plain,evaluate"),
        ("fcr segment --kap", "plain,--kappa"),
        ("fcr batch --method t", "plain,tree"),
        ("fcr segment --save mean,ht", "plain,mean,html"),
        ("fcr evaluate out --truth B", "file,B"),
    ],
)
def test_shell_completion(typed, offered):
    shell = {"COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert fcr(env=shell | {"_FCR_COMPLETE": "bash_complete"}).stdout.split() == [offered]
