import numpy as np
import pytest
from skimage import data as samples

from fcr_cli.files.hub import model_file
from fcr_cli.models import dinov2
from tests.helpers import needs_model, resized

pytestmark = needs_model


@pytest.fixture(scope="module")
def model():
    return dinov2.transformer(model_file("dinov2"))


def cosines(first, second):
    return (
        (first * second).sum(-1) / np.linalg.norm(first, axis=-1) / np.linalg.norm(second, axis=-1)
    )


def test_the_forward_pass_is_that_of_transformers(model, tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    # The published settings, which differ from the library's defaults in these.
    config = transformers.Dinov2Config(
        hidden_size=384, num_attention_heads=6, image_size=518, patch_size=14
    )
    (tmp_path / "model.safetensors").symlink_to(model_file("dinov2"))
    theirs = transformers.Dinov2Model.from_pretrained(tmp_path, config=config).eval()
    image = resized(samples.chelsea(), 14 * 29, 14 * 19)
    pixels = torch.tensor((image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float()
    with torch.no_grad():
        states = theirs(pixels.permute(2, 0, 1)[None], output_hidden_states=True).hidden_states
        expected = np.stack([theirs.layernorm(states[n])[0, 1:] for n in (3, 6, 9, 12)], axis=1)
    # Bytes cost a little, and attending to groups of tokens a little more.
    for options, least in (({"key_groups": {}}, 0.993), ({}, 0.975)):
        ours = model.tokens(image, **options).reshape(expected.shape)
        assert cosines(ours, expected).mean(0).min() > least
        assert np.linalg.norm(ours, axis=2) == pytest.approx(
            np.linalg.norm(expected, axis=2), rel=0.1
        )


def test_a_large_image_is_seen_in_tiles_of_bounded_size():
    class Recorder:
        def tokens(self, image, threads):
            assert max(image.shape) <= 34 * 14
            return np.tile(image[7::14, 7::14, :1, None].astype(np.float32), (4, 384))

    ramp = np.add(*np.indices((400, 900))) / 5.2
    tokens = dinov2.image_tokens(np.dstack([ramp.astype(np.uint8)] * 3), Recorder())
    assert tokens[..., 0, 0] == pytest.approx(resized(ramp.astype(np.float32), 82, 36), abs=2)
