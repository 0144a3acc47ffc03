"""The networks' layers, each beside NumPy's or SciPy's floats."""

import numpy as np
import pytest
from scipy import ndimage, special

from fcr_cli.models import activations, dinov2, maps
from fcr_cli.models.convolution import Filters, convolved
from fcr_cli.models.maps import as_floats, as_map
from fcr_cli.models.pooling import Groups
from fcr_cli.models.products import packed, product, quantised
from tests import reference


def random(*shape):
    return (np.rint(128 * np.random.default_rng(shape).normal(size=shape)) / 128).astype(np.float32)


@pytest.mark.parametrize(
    ("side", "height", "width", "depth"),
    [(1, 1, 1, 12), (1, 3, 6, 48), (3, 1, 1, 12), (3, 5, 2, 12), (3, 4, 4, 16), (3, 7, 11, 40)],
)
@pytest.mark.parametrize("rectified", [False, True])
def test_convolution(side, height, width, depth, rectified):
    source, taps, bias = random(height, width, depth), random(side, side, depth, 24) / 2, random(24)
    expected = reference.convolve(source, taps, bias).clip(0 if rectified else None, 255)
    found = convolved(as_map(source), Filters.of(np.moveaxis(taps, 3, 0), bias), rectified)
    assert np.abs(found[..., :24] - as_map(expected)).max() <= 1 and not found[..., 24:].any()


def test_huge_inputs_of_a_convolution_are_clipped_and_do_not_wrap():
    filters = Filters.of(np.full((16, 3, 3, 16), 1 / 256), np.zeros(16))
    found = as_floats(convolved(as_map(np.full((6, 6, 16), 200.0)), filters, True))
    assert found[1:-1, 1:-1] == pytest.approx(64 * 9 * 16 / 256, abs=0.01)


def test_pooling_and_doubling():
    source = np.abs(random(5, 8, 32))
    half = np.pad(source, [(0, 1), (0, 0), (0, 0)]).reshape(3, 2, 4, 2, 32).max((1, 3))
    assert np.array_equal(maps.pooled(as_map(source)), as_map(half))
    expected = as_map(source + half.repeat(2, 0).repeat(2, 1)[:5])
    assert np.array_equal(maps.add_doubled(as_map(source), as_map(half)), expected)


def test_stretching():
    expected = ndimage.zoom(
        source := random(3, 5, 2), (7 / 3, 9 / 5, 1), order=1, mode="nearest", grid_mode=True
    )
    assert maps.stretched(source, (7, 9), (7, 9)) == pytest.approx(expected, abs=1e-5)


def test_opponent_blocks(photo):
    r, g, b = np.pad(photo[:5, :7], [(0, 1), (0, 1), (0, 0)], "edge").astype(int).transpose(2, 0, 1)
    planes = np.dstack([(r + 2 * g + b - 512) // 2 / 128, (r - g) / 32, (2 * b - r - g) / 64])
    blocks = planes.reshape(3, 2, 4, 2, 3).swapaxes(1, 2).reshape(3, 4, 12)
    assert np.array_equal(as_floats(maps.opponent_blocks(photo[:5, :7])), blocks)


@pytest.mark.parametrize(("rows", "length"), [(1, 64), (7, 128), (37, 1536)])
def test_products_in_bytes(rows, length):
    first, second, bias = random(rows, length), random(32, length), random(32)
    found = product(quantised(first), packed(second), bias)
    assert found == pytest.approx(first @ second.T + bias, abs=0.08 * length**0.5)


@pytest.mark.parametrize("filled", [1, 2, 4, 16, 17, 32, 64, 128])
def test_products_at_the_brink_of_overflow(filled):
    """A row times itself, or its negative, has the largest sums that there are."""
    rows = np.vstack([np.sign(random(8, 128)), random(8, 128)]) * (np.arange(128) < filled)
    rows[0, :filled] = 1
    for sign in (1, -1):
        found = product(quantised(sign * rows), packed(rows)).diagonal()
        assert found == pytest.approx(sign * (rows * rows).sum(1), rel=0.05)


def test_the_transformers_functions():
    x, gain, bias = 4 * random(5, 48), random(48), random(1, 48)[0]
    expected = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) * gain + bias
    assert activations.normalised(x, gain, bias) == pytest.approx(expected, abs=1e-4)
    assert activations.gelu(x.copy()) == pytest.approx(x * special.ndtr(x), abs=1e-3)
    sums = activations.exponentiate(weights := x * np.float32(np.log2(np.e)))
    assert weights / sums[:, None] == pytest.approx(special.softmax(x, 1), abs=2e-4)


def test_twins_are_pooled_first():
    tokens = random(9, 64)
    tokens[3], tokens[7] = 2 * tokens[8], tokens[2]
    groups = Groups.single(9).pooled(tokens, 7)
    assert groups.of_token.tolist() == [0, 1, 2, 6, 3, 4, 5, 2, 6]
    expected = [tokens[groups.of_token == group].mean(0) for group in range(7)]
    assert groups.means(tokens) == pytest.approx(np.array(expected))
    fewer = groups.pooled(tokens, 3)
    assert np.array_equal(fewer.sizes, np.bincount(fewer.of_token)) and len(fewer.sizes) == 3
    assert fewer.sizes[0] == 1 and fewer.of_token[3] == fewer.of_token[8]


def test_affinities():
    tokens = random(3, 4, 4, 384)
    own, below = (each[3] / np.linalg.norm(each[3]) for each in tokens[1:, 2])
    assert dinov2.affinities(tokens)[1, 2, 13] == pytest.approx(8 * (1 - own @ below), abs=1e-5)


def test_blocks_go_back_to_planes():
    blocks = random(3, 4, 16)
    planes = blocks[..., :8].reshape(3, 4, 2, 2, 2).transpose(2, 0, 3, 1, 4).reshape(2, 6, 8)
    assert np.array_equal(maps.unblocked(as_map(blocks), (2, 5, 7)), planes[:, :5, :7])
