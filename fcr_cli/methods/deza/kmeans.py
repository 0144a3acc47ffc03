"""Deza's rounds: K-means on five weighted features, and the merging of nearby centres."""

from collections.abc import Iterator

import numpy as np

from fcr_cli.kernels.jit import kernel, plain
from fcr_cli.kernels.sets import find, unite
from fcr_cli.kernels.simd import LANES, choose, less, load, splat, store, to_floats, whole_vectors

FEATURES = 5  # x and y come first


def rounds(
    features: np.ndarray, scales: np.ndarray, starts: np.ndarray, threshold: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each pixel's cluster and the centres after every round, until nothing changes.

    `features` is (5, pixels) integers, which count `scales` times in the distance. `starts` are
    the first centres' pixels. The array of clusters is reused.
    """
    pixels = features.shape[1]
    padded = np.zeros((FEATURES, whole_vectors(pixels)), np.int32)
    padded[:, :pixels] = features
    centres = features[:, starts].T.astype(float)
    members, nearest = np.full(pixels, -1, np.int32), np.empty(padded.shape[1], np.int32)
    sums = np.zeros((len(starts), FEATURES + 1), np.int64)  # the last column counts pixels
    changed = True
    while changed:
        _nearest(padded, plain(scales, np.float32), plain(centres * scales, np.float32), nearest)
        changed = _move(padded, nearest, members, sums)
        numbers = np.arange(len(sums))
        left = _merge(threshold, np.empty((len(sums), 2)), numbers, sums, members)
        changed, sums = changed or left < len(sums), sums[:left]
        centres = sums[:, :FEATURES] / sums[:, FEATURES:]
        yield members, centres


@kernel
def _nearest(
    features: np.ndarray, scales: np.ndarray, centres: np.ndarray, nearest: np.ndarray
) -> None:
    pitch = features.shape[1]
    for at in range(0, pitch, LANES):
        x = to_floats(load(features, at)) * scales[0]
        y = to_floats(load(features, at + pitch)) * scales[1]
        grey = to_floats(load(features, at + 2 * pitch)) * scales[2]
        across = to_floats(load(features, at + 3 * pitch)) * scales[3]
        down = to_floats(load(features, at + 4 * pitch)) * scales[4]
        least, winner = splat(np.inf), splat(0)
        for k in range(len(centres)):
            a, b, c = x - centres[k, 0], y - centres[k, 1], grey - centres[k, 2]
            d, e = across - centres[k, 3], down - centres[k, 4]
            energy = (a * a + b * b) + (c * c + d * d) + e * e
            better = less(energy, least)
            least, winner = choose(better, energy, least), choose(better, splat(k), winner)
        store(nearest, at, winner)


@kernel
def _move(features: np.ndarray, nearest: np.ndarray, members: np.ndarray, sums: np.ndarray) -> bool:
    moved = False
    for i in range(len(members)):
        old, new = members[i], nearest[i]
        if old != new:
            moved, members[i] = True, new
            for n in range(FEATURES + 1):
                value = features[n, i] if n < FEATURES else 1
                sums[new, n] += value
                if old >= 0:
                    sums[old, n] -= value
    return moved


@kernel
def _merge(
    threshold: float, places: np.ndarray, numbers: np.ndarray, sums: np.ndarray, members: np.ndarray
) -> int:
    """Pool chains of clusters closer than `threshold`, drop empty ones, and count the rest."""
    for k in range(len(sums)):
        # An empty cluster's place is NaN, which is close to nothing.
        places[k, 0], places[k, 1] = sums[k, 0] / sums[k, FEATURES], sums[k, 1] / sums[k, FEATURES]
        for other in range(k):
            dx, dy = places[k, 0] - places[other, 0], places[k, 1] - places[other, 1]
            if dx * dx + dy * dy < threshold * threshold:
                unite(numbers, k, other)
    for k in range(len(sums)):
        numbers[k] = find(numbers, k)
    left = 0
    for k in range(len(sums)):
        if numbers[k] != k:
            numbers[k] = numbers[numbers[k]]
            for n in range(FEATURES + 1):
                sums[numbers[k], n] += sums[k, n]
        elif sums[k, FEATURES] > 0:
            numbers[k] = left
            for n in range(FEATURES + 1):
                sums[left, n] = sums[k, n]
            left += 1
    if left < len(sums):
        for i in range(len(members)):
            members[i] = numbers[members[i]]
    return left
