"""The kernels that carry clicks, and those that draw a fine edge, each beside a slow twin."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.graph import MCP

import fcr_cli
from fcr_cli.selection import cues
from fcr_cli.selection.matting import colours, enlarging, sampling


def test_the_level_at_which_each_piece_joins_a_click(photo):
    tree = fcr_cli.segment_tree(photo, work_size=320)
    seeds, groups = [3, 17], np.arange(tree.piece_count + 1)
    expected = np.where(np.isin(groups, seeds), 0, np.nan)
    for (first, second), level in zip(tree.merges, tree.levels):
        groups[groups == groups[second]] = groups[first]
        expected[np.isnan(expected) & np.isin(groups, groups[seeds])] = level
    found = cues.joining_levels(tree.merges, tree.levels, np.array(seeds))
    assert found[1:] == pytest.approx(expected[1:])


def test_cheapest_paths():
    costs, seeds = np.random.default_rng(0).random((20, 30)) ** 4, np.zeros((20, 30), bool)
    seeds[3, 4] = seeds[19, 29] = True
    costs[seeds] = 0
    expected, _ = MCP(costs, fully_connected=False).find_costs(np.argwhere(seeds))
    assert cues.path_costs(costs, seeds, sweeps=30) == pytest.approx(expected, abs=1e-5)
    assert (cues.path_costs(costs, seeds) >= expected - 1e-5).all()


def test_sampled_colours(photo):
    sides = np.zeros((2, 96, 120), bool)
    sides[0, :, :50], sides[1, :, 70:] = True, True
    places = np.array([(0, 0), (40, 60), (41, 55), (95, 119)])
    for (y, x), found in zip(places, sampling.sampled(photo, places, tuple(sides), 25)):
        offsets = np.rint(sampling._offsets()[y % 8 * 8 + x % 8] * 25).astype(int)
        rows, columns = (offsets + np.array([y, x])).clip(0, [95, 119]).T
        fronts, backs = photo[rows, columns.clip(max=49)], photo[rows, columns.clip(70)]

        def fit(colour, own=photo[y, x]):
            return (1 + np.square(np.float64(colour) - own).sum() / 100) ** -3

        shares, fits = [], []
        for back in np.float64(backs):
            for line in fronts - back:
                shares.append(np.clip((photo[y, x] - back) @ line / (line @ line + 1), 0, 1))
                fits.append(fit(back + shares[-1] * line))
        pure = [np.mean([fit(each) for each in side]) for side in (fronts, backs)]
        expected = [*pure, np.mean(fits), np.average(shares, weights=fits)]
        assert found == pytest.approx(expected, rel=1e-3, abs=1e-7)


def test_an_alpha_is_enlarged_by_its_local_fits(photo):
    small = photo[::3, ::3].copy()
    alpha = np.random.default_rng(0).random((32, 40), np.float32)
    fits = np.zeros((32, 40, 4))
    for y, x in np.ndindex(32, 40):
        near = np.ix_(np.clip([y - 1, y, y + 1], 0, 31), np.clip([x - 1, x, x + 1], 0, 39))
        ridged = np.vstack([np.c_[small[near].reshape(9, 3), np.ones(9)], 12 * np.eye(3, 4)])
        slopes = np.linalg.lstsq(ridged, np.r_[alpha[near].ravel(), 0, 0, 0])[0][:3]
        fits[y, x] = [*slopes, alpha[y, x] - slopes @ small[y, x]]
    large = ndimage.zoom(fits, (3, 3, 1), order=1, mode="nearest", grid_mode=True)
    expected = (((large[..., :3] * photo).sum(2) + large[..., 3] - 0.04) / 0.92).clip(0, 1)
    assert enlarging.enlarged(alpha, small, photo) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("kind", ["u1", "u2", "f4"])
def test_two_plain_colours_are_unmixed_and_left_out_pixels_do_not_count(kind):
    alpha = np.tile(np.clip(np.arange(-20, 26) / 5, 0, 1), (30, 1))
    front, back = np.array([220, 190, 170]), np.array([20, 200, 40])
    image = alpha[..., None] * front + (1 - alpha[..., None]) * back
    alpha[:4], image[:4] = -1, 255
    rim = np.argwhere((alpha > 0) & (alpha < 1))
    assert np.abs(colours.unmixed(np.rint(image).astype(kind), alpha, rim) - front).max() < 5


def test_a_strand_keeps_its_own_colour_where_it_is_nearly_opaque():
    alpha, image = np.zeros((21, 40)), np.full((21, 40, 1), 100.0)
    alpha[:, 30:], image[:, 30:] = 1, 70
    alpha[10, 20], image[10, 20] = 0.9, 0.9 * 30 + 0.1 * 100
    assert colours.unmixed(image, alpha, np.array([[10, 20]]))[0, 0] == pytest.approx(30, abs=2)
