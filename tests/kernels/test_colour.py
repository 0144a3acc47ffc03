import numpy as np
import pytest
from skimage import color

from fcr_cli.kernels.colour import RANGES, convert, quantise, rgb_planes

STEPS = np.arange(0, 256, 5, dtype=np.uint8)
CUBE = np.stack(np.meshgrid(STEPS, STEPS, STEPS), 3).reshape(len(STEPS), -1, 3)


def xyz(image):
    """The paper applies the matrix to the stored values, with their gamma."""
    return image / 255 @ color.colorconv.xyz_from_rgb.T


EXPECTED = {
    "rgb": lambda image: image,
    "hsv": color.rgb2hsv,
    "yiq": color.rgb2yiq,
    "xyz": xyz,
    "lab": lambda image: color.xyz2lab(xyz(image)),
    "luv": lambda image: color.xyz2luv(xyz(image)),
}


@pytest.mark.parametrize("space", RANGES)
def test_matches_scikit_image_and_fills_its_range(space):
    ours = convert(rgb_planes(CUBE), space).reshape(3, -1).T
    low, high = np.transpose(RANGES[space])
    assert np.abs((ours - EXPECTED[space](CUBE).reshape(-1, 3)) / (high - low)).max() < 1e-5
    assert np.abs((np.array([ours.min(0), ours.max(0)]) - [low, high]) / (high - low)).max() < 0.005


@pytest.mark.parametrize("bins", [2, 5, 16])
def test_bins_have_equal_widths(bins):
    red, green, blue = (CUBE.astype(int) * bins // 256).transpose(2, 0, 1)
    codes = quantise(rgb_planes(CUBE), RANGES["rgb"], bins)
    assert np.array_equal(codes, (red * bins + green) * bins + blue)
