"""The examples in the docstrings and in docs/library.md."""

import doctest
import inspect
import re
import sys

import pytest

import fcr_cli
from tests.helpers import ROOT, fcr, load, save

PUBLIC = [each for each in map(fcr_cli.__getattr__, fcr_cli.__all__) if inspect.isfunction(each)]
PUBLIC += [getattr(fcr_cli.Tree, name) for name in ("cut", "select", "boundary_strength", "ucm2")]


@pytest.mark.parametrize("function", [*PUBLIC, fcr_cli.Tree], ids=lambda each: each.__name__)
def test_each_parameter_is_explained_and_the_example_runs(function, here):
    explained = function.__doc__.split("Examples")[0].partition("Parameters")[2]
    assert all(
        name in explained for name in inspect.signature(function).parameters if name != "self"
    )
    example = doctest.DocTestParser().get_doctest(function.__doc__, {}, function.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize(
    ("page", "made"), [("large", "slide.ome.geojson"), ("frames", "film.00006.labels.png")]
)
def test_a_pages_first_example(page, made, here):
    script = re.findall(r"```sh\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.S)[0]
    own = 'python() { "$0" "$@"; }; fcr() { "$0" -m fcr_cli "$@"; }'
    fcr("-ec", f"{own}; {script}", sys.executable, program=["bash"])
    assert (here / "out" / made).exists()


def test_the_librarys_page(here):
    save(load("a.png").repeat(5, 0).repeat(5, 1), "img.jpg")
    names = {}
    exec(re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)[0], names)
    assert names["eight"].max() == 8
