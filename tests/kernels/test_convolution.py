import numpy as np
import pytest

from fcr_cli.kernels.convolution import add_doubled, convolved, opponent_blocks, pooled
from tests import reference


def with_rim(values):
    return np.pad(values, [(1, 1), (1, 1), (0, 0)]).astype(np.float32)


@pytest.mark.parametrize(("side", "width"), [(1, 4), (3, 4), (3, 11)])
def test_convolution(side, width):
    rng = np.random.default_rng(0)
    source, taps, bias = (
        rng.normal(size=shape).astype(np.float32)
        for shape in ((5, width, 12), (side, side, 12, 32), 32)
    )
    expected = with_rim(reference.convolve(source, taps, bias).clip(0))
    assert convolved(with_rim(source), taps, bias, 0.0) == pytest.approx(expected, abs=1e-4)


def test_pooling_and_doubling():
    source = np.random.default_rng(0).normal(size=(6, 8, 32)).astype(np.float32)
    half = source.reshape(3, 2, 4, 2, 32).max((1, 3))
    assert np.array_equal(pooled(with_rim(source)), with_rim(half))
    expected = with_rim(source + half.repeat(2, 0).repeat(2, 1))
    assert np.array_equal(add_doubled(with_rim(source), with_rim(half)), expected)


def test_opponent_blocks(photo):
    r, g, b = np.pad(photo[:5, :7], [(0, 3), (0, 1), (0, 0)], "edge").astype(int).transpose(2, 0, 1)
    planes = np.dstack([(r + 2 * g + b - 512) / 256, (r - g) / 32, (2 * b - r - g) / 64])
    blocks = planes.reshape(4, 2, 4, 2, 3).swapaxes(1, 2).reshape(4, 4, 12)
    assert np.array_equal(opponent_blocks(photo[:5, :7], 4, 4), with_rim(blocks))
