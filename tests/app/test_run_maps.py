import json

import numpy as np
import pytest
from pycocotools import mask as coco

from fcr_cli.app.marking import Category, Marking, coco_file
from fcr_cli.app.run_maps import RunMap
from fcr_cli.core.sizes import resampled
from fcr_cli.files.safety.records import Record
from tests.helpers import patches

pytestmark = pytest.mark.parametrize("seed", range(12))


def random_map(seed):
    rng = np.random.default_rng(seed)
    shape = [(1, 9), (9, 1), (1, 1), (23, 31)][min(seed, 3)]
    return np.where(rng.random(shape) < seed % 3 / 10, 1, patches(rng, shape, 5))


def test_runs_are_the_pixels(seed):
    labels = random_map(seed)
    runs = RunMap.of(labels)
    assert np.array_equal(runs.pixels(), labels)
    assert np.array_equal(runs.pixels((7, 5)), resampled(labels, (7, 5)))
    assert runs.transposed().json() == RunMap.of(np.ascontiguousarray(labels.T)).json()
    assert RunMap.of_mask(labels == 2).json() == RunMap.of(labels == 2).json()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pycocotools_reads_the_file_pixel_for_pixel(seed):
    marking = Marking(RunMap.of(random_map(seed)), ["a"] * 4).tidied()
    content = json.loads(coco_file(marking, "a.png", [Category("a", True)], Record.plain()))
    labels = marking.marks.pixels()
    assert len(content["annotations"]) == labels.max()
    for each in content["annotations"]:
        runs = coco.frPyObjects(each["segmentation"], *labels.shape)
        assert np.array_equal(coco.decode(runs), labels == each["id"])
        assert [each["area"], each["bbox"]] == [coco.area(runs), coco.toBbox(runs).tolist()]
