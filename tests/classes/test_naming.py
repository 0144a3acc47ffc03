"""From what the marks hold and `--names`, to the classes and their values."""

import numpy as np
import pytest

from fcr_cli import FcrError
from fcr_cli.classes.marks import Area, Marks
from fcr_cli.classes.naming import Survey, legend_of, truth_of


def marks_of(keys, stated=()):
    return Marks(np.arange(len(keys))[None], [Area(each) for each in keys], stated)


def legend(keys, names=None, stated=()):
    (survey := Survey()).add(marks_of(keys, stated))
    return legend_of(survey, names)


@pytest.mark.parametrize(
    ("keys", "names", "wanted"),
    [
        ([0, 1, 2], None, {"background": 0, "1": 1, "2": 2}),
        ([0, 1, 2], ["a", "b"], {"background": 0, "a": 1, "b": 2}),
        ([0, 1, 2], {0: "a", 1: "b", 2: "c"}, {"a": 0, "b": 1, "c": 2}),
        ([0, 1, 2], ["background", "b", "c"], {"background": 0, "b": 1, "c": 2}),
        ([0, 255], ["background", "b"], {"background": 0, "b": 1}),
        ([1, 2], ["background", "b"], {"background": 1, "b": 2}),
        ([1, 3], ["a", "b", "c"], {"a": 1, "b": 2, "c": 3}),
        ([10, 40], ["a", "b"], {"a": 10, "b": 40}),
        ([0, 255], ["a"], {"background": 0, "a": 1}),
        ([5, 7], {7: "b"}, {"5": 5, "b": 7}),
        ([5, 255], {255: "b"}, {"5": 1, "b": 2}),
        (["weed", "crop", 0], None, {"background": 0, "crop": 1, "weed": 2}),
        (["weed", "crop"], ["weed", "crop"], {"weed": 1, "crop": 2}),
        (["crop", "background"], None, {"background": 0, "crop": 1}),
    ],
)
def test_names_and_values(keys, names, wanted):
    found = legend(keys, names)
    assert {each.name: each.value for each in found} == wanted
    assert len(set(truth_of(marks_of(keys), found).classes.ravel()) - {0}) == len(keys)


def test_a_files_own_list_numbers_the_classes_even_those_without_marks():
    found = legend(["a", "z"], stated=["z", "m", "a"])
    assert [(each.name, each.value) for each in found] == [("z", 1), ("m", 2), ("a", 3)]


@pytest.mark.parametrize(
    ("keys", "names", "message"),
    [
        ([1], None, "only one class"),
        ([0, "background"], None, "only one class"),
        ([1, 2, 255], None, "--ignore-label 255"),
        (range(40), None, "--objects NAME"),
        ([1, 2, 3], ["a", "b"], "--names has 2 names"),
        ([0, 1, 2], ["a", "b", "c"], "as in 0=a,1=b,2=c"),
        ([1, 2], ["background", "a", "b"], "as in 1=a,2=b"),
        ([1, 2], {3: "a"}, "no mark has the label"),
        ([1, 2], {1: "2"}, "two classes have one name"),
        ([1, "a"], None, "some marks have names"),
        (["a", "b"], ["a", "c"], "which --names lacks"),
        ([0xFF0000, 0x00FF00], ["a", "b"], "have no order"),
        ([f"c{n}" for n in range(255)], None, "at most 254"),
    ],
)
def test_what_is_ambiguous_is_refused(keys, names, message):
    with pytest.raises(FcrError, match=message):
        legend(keys, names)
