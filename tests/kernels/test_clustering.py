"""Histograms, K-means and the assignment of every pixel."""

import numpy as np
import pytest

from fcr_cli.methods.fcr.assign import assign_pixels
from fcr_cli.methods.fcr.histograms import window_histograms
from fcr_cli.methods.fcr.kmeans import kmeans, random_centres
from fcr_cli.methods.fcr.settings import DISTANCES
from tests import reference
from tests.helpers import patches

BINS = 9


def scene(seed, maps, window):
    """Noisy codes, with the dense and the sparse histograms of all their windows."""
    rng = np.random.default_rng(seed)
    codes = np.array([patches(rng, (37, 45), BINS) for _ in range(maps)])
    codes = np.where(rng.random(codes.shape) < 0.15, rng.integers(BINS, size=codes.shape), codes)
    codes, bins = codes + BINS * np.arange(maps)[:, None, None], BINS * maps
    dense = reference.window_counts(codes, bins, window)
    corners = np.arange(37 * 45).reshape(37, 45)[: len(dense), : dense.shape[1]].reshape(-1)
    return rng, codes, dense.reshape(-1, bins), window_histograms(codes, bins, window, corners)


@pytest.mark.parametrize(("maps", "window"), [(1, 1), (1, 7), (3, 5)])
def test_histograms(maps, window):
    _, _, dense, found = scene(0, maps, window)
    unpacked = np.zeros((len(found.repeats), found.bin_count))
    for i, row in enumerate(unpacked):
        span = slice(*found.starts[i : i + 2])
        row[found.bins[span]] = found.counts[span]
    assert np.array_equal(unpacked[found.of_window], dense)
    assert len(unpacked) == len(np.unique(dense, axis=0))
    assert np.array_equal(found.repeats, np.bincount(found.of_window))


@pytest.mark.parametrize("wanted", [4, 30])
def test_starting_centres_are_distinct_windows(wanted):
    rng, _, dense, histograms = scene(1, 1, 1)
    centres = random_centres(histograms, rng.random(wanted)).T
    assert len(set(map(tuple, centres)) & set(map(tuple, dense))) == min(wanted, BINS)


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("count", [3, 33])
def test_a_round_of_kmeans(distance, count):
    rng, _, dense, histograms = scene(2, 2, 5)
    starts = random_centres(histograms, rng.random(count))
    starts += rng.uniform(0, 0.3, starts.shape) * (starts > 0)  # so that there are no ties
    if distance in ("manhattan", "intersection"):
        starts += rng.uniform(0, 0.3, starts.shape)
    expected = reference.kmeans(dense, starts.T, distance, 1)
    assert pytest.approx(expected) == kmeans(histograms, starts, distance, 1).T


@pytest.mark.parametrize("distance", ["euclidean", "bhattacharyya", "chord"])
def test_kmeans_runs_to_a_fixed_point(distance):
    rng, _, dense, histograms = scene(3, 2, 5)
    centres = kmeans(histograms, random_centres(histograms, rng.random(6)), distance).T
    assert reference.kmeans(dense, centres, distance, 1) == pytest.approx(centres)


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize(
    ("maps", "window", "count"), [(1, 7, 13), (6, 5, 40), (2, 1, 1), (1, 31, 5)]
)
def test_every_pixel_gets_its_nearest_centre(distance, maps, window, count):
    rng, codes, dense, histograms = scene(4, maps, window)
    centres = kmeans(histograms, random_centres(histograms, rng.random(count)), "euclidean", 2)
    labels = assign_pixels(codes, window, centres, distance).reshape(-1)
    gaps = reference.distances(dense, centres.T, distance)
    assert gaps[np.arange(len(gaps)), labels] == pytest.approx(gaps.min(1), abs=1e-5)
