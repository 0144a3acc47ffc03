"""`.fcr` files: those of format 1 still give their classes, and others say why they cannot."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import fcr_cli
from fcr_cli.files.safety.records import sealed
from tests.classes.helpers import mean_iou
from tests.helpers import ROOT, fcr, load, needs_model, refused

pytestmark = pytest.mark.usefixtures("here")
STORED = ROOT / "tests/fixtures/classes1"
WHOLE = (STORED / "tree.fcr").read_bytes()


def changed(source, change):
    """A copy, as another release would have written it."""
    content = io.BytesIO()
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(content, "w") as new:
        description = json.loads(old.read("classes.json"))
        change(description)
        for name in old.namelist():
            new.writestr(
                name, json.dumps(description) if name == "classes.json" else old.read(name)
            )
        new.comment = old.comment
    Path("changed.fcr").write_bytes(sealed(content.getvalue()))
    return "changed.fcr"


@pytest.mark.filterwarnings("ignore:.*other weights of method")
@pytest.mark.parametrize("name", ["tree", pytest.param("deep", marks=needs_model)])
def test_a_file_of_format_1_gives_the_regions_that_it_gave(name):
    classes, photo = fcr_cli.read_classes(STORED / f"{name}.fcr"), load(STORED / f"{name}.png")
    assert mean_iou(classes.predict(photo), load(STORED / f"{name}.classes.png")) > 0.97
    stored = load(STORED / f"{name}.labels.png")
    assert fcr_cli.evaluate(classes.regions(photo)[0], stored, metrics="covering").covering > 0.97


def test_a_newer_format_is_refused():
    file = changed(STORED / "tree.fcr", lambda own: own.update(format=2))
    assert "has format 2, which needs a newer fcr" in refused("segment", "a.png", "--classes", file)


def test_a_file_that_needs_other_weights_is_refused():
    file = changed(STORED / "deep.fcr", lambda own: own["weights"].update(dinov2="0" * 64))
    assert "needs other weights of facebook/dinov2" in refused(
        "segment", "a.png", "--classes", file
    )


def test_other_weights_of_the_tree_that_votes_are_never_silent():
    def voting(own):
        own["mix"]["pixel"], own["weights"]["tree"] = 0.4, "0" * 16

    file = changed(STORED / "tree.fcr", voting)
    with pytest.warns(UserWarning, match="other weights of method tree"):
        fcr_cli.read_classes(file)
    for command in ("segment", "batch"):
        said = fcr(command, "a.png", "--classes", file, "-o", command)
        assert "other weights of method tree" in said.stdout + said.stderr


def flipped(place):
    return WHOLE[:place] + bytes([WHOLE[place] ^ 1]) + WHOLE[place + 1 :]


@pytest.mark.parametrize(
    "content", [b"", b"text", WHOLE[: len(WHOLE) // 2], flipped(len(WHOLE) // 2)], ids=len
)
def test_a_damaged_file_is_refused(content):
    Path("bad.fcr").write_bytes(content)
    with pytest.raises(fcr_cli.FcrError, match=r"bad\.fcr: (not a whole file|is damaged)"):
        fcr_cli.read_classes("bad.fcr")


def test_it_is_arrays_and_json():
    fcr_cli.read_classes(STORED / "tree.fcr").save("again.fcr")
    with np.load("again.fcr", allow_pickle=False) as archive:
        assert json.loads(archive["classes.json"])["format"] == 1
        assert {archive[name].dtype.name for name in archive if "." not in name} == {"float32"}
