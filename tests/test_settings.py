import numpy as np
import pytest

from fcr_cli.core.errors import SettingError
from fcr_cli.files.formats.config import read_config
from fcr_cli.methods.fcr.settings import FcrSettings
from fcr_cli.methods.registry import make_settings
from tests.helpers import ROOT


def test_defaults_are_the_papers_best_row():
    assert make_settings({}) == FcrSettings(k1=13, k2=6, kappa=0.135, window=7, bins=5, seed=0)


def test_text_and_numpy_values_are_taken():
    typed = {"k1": "9", "k2": np.int64(4), "spaces": "RGB, Lab", "work_size": "Native"}
    assert make_settings(typed) == FcrSettings(k1=9, k2=4, spaces=("rgb", "lab"), work_size=None)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"k1": 0}, "k1 must be"),
        ({"k1": 2.5}, "whole"),
        ({"k2": True}, "k2 must be"),
        ({"kappa": float("nan")}, "from 0 to 1"),
        ({"kappa": "0,1"}, "from 0 to 1"),
        ({"window": 4}, "odd"),
        ({"spaces": []}, "one or more"),
        ({"method": "slic"}, "fcr, tree, deep, deza"),
        ({"kapa": 0.1}, "unknown setting 'kapa'"),
        ({"regions": 3}, "method tree"),
        ({"method": "tree", "regions": 3, "scale": 0.1}, "only one"),
        ({"method": "deza", "weights": [0] * 5}, "not all 0"),
    ],
)
def test_bad_settings_are_named(values, cause):
    with pytest.raises(SettingError, match=cause):
        make_settings(values)


@pytest.mark.parametrize("method", ["fcr", "tree", "deep", "deza"])
def test_example_configs_load(method):
    assert make_settings(read_config(ROOT / f"configs/examples/{method}.toml")).method == method
