import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

import fcr_cli
from tests.helpers import fcr, load, resized, save


@pytest.mark.parametrize("size", [(120, 96), (1700, 1300)])
def test_slide_pick_and_save(page, here, photo, size):
    name, tree = (
        "<img src=x onerror=alert(1)>{{photo}}",
        fcr_cli.segment_tree(image := resized(photo, *size)),
    )
    fcr("segment", save(image, f"{name}.png"), "--method", "tree", "--save", "html")
    page.goto((here / f"{name}.html").as_uri())
    page.get_by_text(f"{tree.cut().max()} regions at scale 0.500").wait_for()
    assert page.inner_text("h1") == name
    assert page.is_disabled("#save")
    for scale in ("0", "1", "0.7"):
        page.fill("#scale", scale)
        labels = tree.cut(scale=float(scale))
        assert page.inner_text("#status").startswith(f"{labels.max()} region")
    box, picked = page.locator("#view").bounding_box(), []
    for label in np.bincount(labels.reshape(-1)).argsort()[-2:]:
        depths = distance_transform_edt(np.pad(labels == label, 1))[1:-1, 1:-1]
        y, x = np.add(np.unravel_index(depths.argmax(), labels.shape), 0.5) * box["width"] / size[0]
        page.click("#view", position={"x": x, "y": y}, modifiers=["Shift"] if picked else [])
        picked.append(label)
        with page.expect_download() as saving:
            page.click("#save")
        assert np.array_equal(load(saving.value.path())[..., 0], np.isin(labels, picked) * 255)
