from pathlib import Path

import numpy as np
import pytest
from skimage import data as samples

from fcr_cli.files.hub import model_file
from fcr_cli.models import dinov2
from tests.helpers import fcr, load, needs_model, resized


def cosines(first, second):
    lengths = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    return (first * second).sum(-1) / lengths


@needs_model
@pytest.mark.parametrize("grid", [(19, 29), (38, 25), (1, 3)])
def test_the_tokens_are_those_of_transformers(grid):
    torch, _ = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from tests.models.published_dinov2 import Backbone

    image, file = resized(samples.chelsea(), 14 * grid[1], 14 * grid[0]), model_file("dinov2")
    expected = Backbone(file)(torch.from_numpy(image)[None], grid)[0].numpy()
    ours = dinov2.patch_tokens(image, file)
    assert cosines(ours, expected).mean((0, 1)).min() > 0.985
    lengths = np.linalg.norm(ours, axis=3) / np.linalg.norm(expected, axis=3)
    assert np.abs(lengths - 1).mean() < 0.02


@needs_model
def test_every_product_is_in_bytes_that_cannot_saturate():
    import onnx

    from fcr_cli.models.dinov2_graph import built

    graph = onnx.load_from_string(built(model_file("dinov2"))).graph
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    matrices = [constants[n.input[1]] for n in graph.node if n.op_type == "DynamicQuantizeMatMul"]
    assert len(matrices) == 12 * 6 and {each.dtype.name for each in matrices} == {"int8"}
    assert 2 * 255 * max(int(np.abs(each).max()) for each in matrices) < 2**15


@needs_model
def test_the_graph_is_built_once_and_again_if_it_is_damaged(here):
    def segment(**more):
        fcr("segment", "a.png", "--method", "deep", env={"XDG_CACHE_HOME": str(here / "c")} | more)
        return load("a.labels.png")

    hub = {"HF_HUB_CACHE": str(model_file("dinov2").parents[3])}
    expected = segment(**hub)
    (file,) = Path("c/fcr").iterdir()
    content, made = file.read_bytes(), file.stat().st_mtime_ns
    assert np.array_equal(segment(**hub), expected) and file.stat().st_mtime_ns == made
    file.write_bytes(content[: 10**7] + bytes(5000) + content[10**7 + 5000 :])
    assert np.array_equal(segment(**hub), expected) and file.read_bytes() == content
    assert np.array_equal(segment(**hub, XDG_CACHE_HOME=str(here / "a.png")), expected)  # no cache


def test_a_large_image_is_seen_in_tiles_of_bounded_size(monkeypatch):
    def centres(pixels, file, threads):
        assert max(pixels.shape) <= 40 * 14
        return np.tile(pixels[7::14, 7::14, :1, None].astype(np.float32), (4, 384))

    monkeypatch.setattr(dinov2, "patch_tokens", centres)
    ramp = np.add(*np.indices((700, 1200))) / 7.5
    tokens = dinov2.image_tokens(np.dstack([ramp.astype(np.uint8)] * 3), None)
    assert tokens[..., 0, 0] == pytest.approx(resized(ramp.astype(np.float32), 95, 55), abs=2)
