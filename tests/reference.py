"""Slow, obvious versions of the kernels and metrics. Nothing here imports the package."""

import itertools
from collections import Counter

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, optimize, spatial


def window_counts(codes, bin_count, window):
    """(rows, columns, bins) for every whole window of `codes` (maps, H, W)."""
    return sliding_window_view(np.eye(bin_count)[codes].sum(0), (window, window), (0, 1)).sum(
        (3, 4)
    )


def distances(counts, centres, name):
    """(histograms, centres), from rows of counts."""
    p, q = counts[:, None] / counts[0].sum(), centres[None] / counts[0].sum()
    if name in ("kullback", "jensen"):
        p, q = (np.where(each > 0, each, 0.49 / counts[0].sum()) for each in (p, q))
    return {
        "euclidean": lambda: np.square(p - q).sum(2),
        "bhattacharyya": lambda: 1 - np.sqrt(p * q).sum(2),
        "manhattan": lambda: np.abs(p - q).sum(2),
        "chord": lambda: np.square(np.sqrt(p) - np.sqrt(q)).sum(2),
        "kolmogorov": lambda: np.abs(p - q).max(2),
        "intersection": lambda: 1 - np.minimum(p, q).sum(2),
        "kullback": lambda: ((p - q) * np.log(p / q)).sum(2),
        "jensen": lambda: (p * np.log(2 * p / (p + q)) + q * np.log(2 * q / (p + q))).sum(2),
    }[name]()


def kmeans(counts, centres, name, rounds):
    centres = centres.copy()
    for _ in range(rounds):
        members = distances(counts, centres, name).argmin(1)
        for k in np.unique(members):
            centres[k] = counts[members == k].mean(0)
    return centres


def neighbours(regions, label):
    region = regions == label
    return [each for each in np.unique(regions[ndimage.binary_dilation(region) & ~region]) if each]


def merge(regions, codes, bin_count, window, stride, min_size, thresholds):
    """Eq. 3. A pass searches the windows that lay inside a region when it began."""
    regions = regions.copy()
    windows = np.array([window_counts(each[None], bin_count, window) for each in codes])
    windows = windows[:, ::stride, ::stride] / window**2

    def shares(label):
        region = regions == label
        return np.array([np.bincount(c[region], minlength=bin_count) for c in codes]) / region.sum()

    def distance(label, other):
        theirs = windows[:, owners == other] if other in owners else shares(other)[:, None]
        overlap = np.sqrt(theirs * shares(label)[:, None]).sum(2)
        return np.sqrt((1 - overlap).clip(0)).mean(0).min()

    for threshold in thresholds:
        seen = sliding_window_view(regions, (window, window))[::stride, ::stride]
        owners = np.where(seen.min((2, 3)) == seen.max((2, 3)), seen.min((2, 3)), -1)
        labels, sizes = np.unique(regions[regions > 0], return_counts=True)
        for label in labels[sizes.argsort(kind="stable")]:
            if found := [(distance(label, other), other) for other in neighbours(regions, label)]:
                least, closest = min(found)
                if least < threshold or (regions == label).sum() < min_size:
                    regions[regions == label] = closest
                    owners[owners == label] = closest
    return regions


def deza(features, scales, starts, threshold, rounds):
    """`features` is (pixels, 5)."""
    centres = features[starts].astype(float)
    for _ in range(rounds):
        members = spatial.distance.cdist(features * scales, centres * scales).argmin(1)
        places = {k: features[members == k, :2].mean(0) for k in np.unique(members)}
        groups = np.arange(len(centres))
        for a, b in itertools.combinations(places, 2):
            if np.hypot(*(places[a] - places[b])) < threshold:
                groups[groups == max(groups[a], groups[b])] = min(groups[a], groups[b])
        members = np.unique(groups[members], return_inverse=True)[1]
        centres = np.array([features[members == k].mean(0) for k in range(members.max() + 1)])
    return members, centres


def watershed(heights, sizes, min_size):
    """`heights` maps each pair of flat pixel indices to a distinct height."""
    pieces = np.arange(len(sizes))
    for pair in sorted(heights, key=heights.get):
        first, second = (pieces == pieces[pixel] for pixel in pair)
        if min(sizes[first].sum(), sizes[second].sum()) < min_size:
            pieces[first] = pieces[pair[1]]
    return pieces


def convolve(source, taps, bias):
    padded = np.pad(source, [(len(taps) // 2,) * 2] * 2 + [(0, 0)])
    return (
        np.einsum("yxiab,abio->yxo", sliding_window_view(padded, taps.shape[:2], (0, 1)), taps)
        + bias
    )


def rand_index(first, second):
    a, b = first.reshape(-1), second.reshape(-1)
    return ((a[:, None] == a) == (b[:, None] == b))[np.triu_indices(len(a), 1)].mean()


def variation_of_information(first, second):
    def entropy(items):
        shares = np.array(list(Counter(items).values())) / first.size
        return -(shares * np.log2(shares)).sum()

    return 2 * entropy(zip(first.flat, second.flat)) - entropy(first.flat) - entropy(second.flat)


def consistency_error(first, second):
    def refinement(a, b):
        return np.mean([(b[a == i] != j).mean() for i, j in zip(a.flat, b.flat)])

    return min(refinement(first, second), refinement(second, first))


def displacement_error(first, second):
    gaps = spatial.distance.cdist(
        *(np.argwhere(np.hypot(*np.gradient(m))) for m in (first, second))
    )
    return (gaps.min(0).mean() + gaps.min(1).mean()) / 2


def covering(result, human):
    def best(region):
        others = (result == label for label in np.unique(result))
        return max((region & other).sum() / (region | other).sum() for other in others)

    return sum(best(human == label) * (human == label).mean() for label in np.unique(human))


def matching(first, second, reach):
    """The most pairs within reach, and their least total distance."""
    gaps = spatial.distance.cdist(np.argwhere(first), np.argwhere(second))
    chosen = gaps[optimize.linear_sum_assignment(np.where(gaps <= reach, gaps, 1e6))]
    return (chosen <= reach).sum(), chosen[chosen <= reach].sum()


def pair_features(small, large, odds, lab, flat, embeddings):
    """The merge rule's inputs for two masks, before the logarithm."""
    height, width = small.shape
    steps = [
        (y, x, y + down, x + across)
        for y, x in np.argwhere(small)
        for down, across in ((0, 1), (0, -1), (1, 0), (-1, 0))
        if 0 <= y + down < height and 0 <= x + across < width and large[y + down, x + across]
    ]
    y, x, v, u = np.transpose(steps)
    parts, objects = np.maximum(odds[:, y, x], odds[:, v, u])
    around = np.pad(lab[0], 1, "edge")
    dx, dy = around[1:-1, 2:] - around[1:-1, :-2], around[2:, 1:-1] - around[:-2, 1:-1]
    # The gradient's direction to the nearest 45 degrees, and its strength in four steps.
    direction = np.rint(np.arctan2(dy, dx) / (np.pi / 4)).astype(int) % 4
    direction[(dx == 0) & (dy == 0)] = 2
    texture = 4 * direction + np.digitize(dx**2 + dy**2, [2, 20, 150], right=True)

    def chance(values):
        return 0.5 + 0.5 * values / np.sqrt(3 + values**2)

    def binned(values, low, high):
        return ((values - low) / (high - low) * 16).astype(int).clip(0, 15)

    def hellinger(*maps):
        shares = [[np.bincount(m[r], minlength=16) / r.sum() for m in maps] for r in (small, large)]
        return np.sqrt(max(1 - np.sqrt(np.prod(shares, axis=0)).sum() / len(maps), 0))

    def rim(region):
        return sum(np.diff(np.pad(region, 1), axis=axis).sum() for axis in (0, 1))

    gap, both = lab[:, small].mean(1, float) - lab[:, large].mean(1, float), (small, large)
    found = [chance(parts).mean() + 0.01, max(8 - parts.mean(), 1)]
    found += [(parts < -2).mean() + 0.3, (parts > 0).mean() + 0.3]
    found += [chance(objects).mean() + 0.01, max(8 - objects.mean(), 1)]
    found += [chance(odds[0][each]).mean() + 0.01 for each in both]
    found += [hellinger(binned(lab[0], 20, 100)) + 0.5]
    found += [hellinger(binned(lab[1], -26, 38), binned(lab[2], -34, 46)) + 0.3]
    found += [abs(gap[0]) + 2, gap[1] ** 2 + gap[2] ** 2 + 2]
    found += [np.linalg.norm(lab[:, y, x] - lab[:, v, u], axis=0).mean() + 0.5]
    found += [lab[:, each].var(1, float).sum() + 1 for each in both]
    found += [flat[each].mean() + 0.3 for each in both]
    found += [hellinger(texture) + 0.2, *(each.mean() + 1e-4 for each in both)]
    found += [len(steps) / small.size**0.5 + 0.003, len(steps) / rim(small) + 0.05]
    found += [len(steps) / rim(large) + 0.02, len(steps) / small.sum() ** 0.5 + 0.1]
    for vectors, step in embeddings:
        cell = [step, step] if step else np.divide(small.shape, vectors.shape[:2])
        inner, outer = (vectors[tuple(((np.argwhere(r) + 0.5) / cell).astype(int).T)] for r in both)
        means = inner.mean(0, float), outer.mean(0, float)
        found += [
            spatial.distance.sqeuclidean(*means) + 0.02,
            spatial.distance.cosine(*means) + 0.02,
        ]
        found += [each.var(0, float).sum() + 0.05 for each in (inner, outer)]
    return found
