"""The networks' layers, each beside NumPy's or SciPy's floats."""

import numpy as np
import pytest
from scipy import ndimage, special

from fcr_cli.methods.tree import convolution, meaning, transformer
from fcr_cli.methods.tree.convolution import Filters, as_floats, as_map
from fcr_cli.methods.tree.products import packed, product, quantised
from tests import reference


def random(*shape):
    return (np.rint(256 * np.random.default_rng(shape).normal(size=shape)) / 256).astype(np.float32)


@pytest.mark.parametrize(("side", "width"), [(1, 1), (3, 2), (3, 4), (3, 11)])
@pytest.mark.parametrize("rectified", [False, True])
def test_convolution(side, width, rectified):
    source, taps, bias = random(5, width, 12), random(side, side, 12, 24), random(24)
    expected = reference.convolve(source, taps, bias).clip(0 if rectified else None, 127)
    found = convolution.convolved(
        as_map(source), Filters.of(np.moveaxis(taps, 3, 0), bias), rectified
    )
    assert np.abs(found[..., :24] - as_map(expected)).max() <= 1 and not found[..., 24:].any()


def test_pooling_and_doubling():
    source = np.abs(random(5, 8, 32))
    half = np.pad(source, [(0, 1), (0, 0), (0, 0)]).reshape(3, 2, 4, 2, 32).max((1, 3))
    assert np.array_equal(convolution.pooled(as_map(source)), as_map(half))
    expected = as_map(source + half.repeat(2, 0).repeat(2, 1)[:5])
    assert np.array_equal(convolution.add_doubled(as_map(source), as_map(half)), expected)


def test_stretching():
    expected = ndimage.zoom(
        source := random(3, 5, 2), (7 / 3, 9 / 5, 1), order=1, mode="nearest", grid_mode=True
    )
    assert convolution.stretched(source, (7, 9), (7, 9)) == pytest.approx(expected, abs=1e-5)


def test_opponent_blocks(photo):
    r, g, b = np.pad(photo[:5, :7], [(0, 1), (0, 1), (0, 0)], "edge").astype(int).transpose(2, 0, 1)
    planes = np.dstack([(r + 2 * g + b - 512) / 256, (r - g) / 32, (2 * b - r - g) / 64])
    blocks = planes.reshape(3, 2, 4, 2, 3).swapaxes(1, 2).reshape(3, 4, 12)
    assert np.array_equal(as_floats(convolution.opponent_blocks(photo[:5, :7])), blocks)


@pytest.mark.parametrize("length", [16, 1536])
def test_products_even_at_the_brink_of_overflow(length):
    first, second, bias = random(7, length), random(32, length), random(32)
    first[0], second[0] = 3, -2
    found = product(quantised(first), packed(second), bias)
    assert found == pytest.approx(first @ second.T + bias, abs=0.01 * length**0.5, rel=1e-5)


def test_the_transformers_functions():
    x, gain, bias = 4 * random(5, 48), random(48), random(1, 48)[0]
    expected = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) * gain + bias
    assert transformer.normalised(x, gain, bias) == pytest.approx(expected, abs=1e-4)
    assert transformer.gelu(x.copy()) == pytest.approx(x * special.ndtr(x), abs=1e-3)
    shares, scales = transformer.softmax(x.copy())
    assert shares * scales[:, None] == pytest.approx(special.softmax(x, 1), abs=2e-4)


def test_twins_are_pooled_first():
    tokens, sizes = random(9, 16), np.arange(1, 10, dtype=np.float32)
    tokens[3], tokens[7] = 2 * tokens[8], tokens[2]
    pooled, new_sizes, moved_to = transformer.pooled_tokens(tokens, sizes, tokens, 7)
    assert moved_to.tolist() == [0, 1, 2, 6, 3, 4, 5, 2, 6] and new_sizes[[2, 6]].tolist() == [
        11,
        13,
    ]
    assert pooled[6] == pytest.approx(tokens[8] * (4 * 2 + 9) / 13)


def test_affinities():
    tokens = random(3, 4, 4, 384)
    own, below = (each[3] / np.linalg.norm(each[3]) for each in tokens[1:, 2])
    assert meaning.affinities(tokens)[1, 2, 13] == pytest.approx(8 * (1 - own @ below), abs=1e-5)
