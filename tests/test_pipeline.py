"""What holds for every method."""

import weakref

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import fcr_cli
from fcr_cli import FcrError
from fcr_cli.core import limits
from tests.helpers import (
    HIERARCHIES,
    METHODS,
    assert_valid,
    drawing,
    patches,
    resized,
    same_regions,
)

each_method = pytest.mark.parametrize("method", METHODS)


@each_method
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (2, 2), (7, 7), (1, 900), (700, 3)])
def test_tiny_and_thin_images(method, shape):
    noise = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    for image in (noise, noise * 0, (noise[..., 0] > 127)):
        assert_valid(fcr_cli.segment(image, method), shape)


@pytest.mark.parametrize("method", ["fcr", *HIERARCHIES])
@pytest.mark.parametrize("shape", [(60, 80), (500, 700)])
@pytest.mark.parametrize("level", [0, 130, 255])
def test_a_flat_image_is_one_region(method, shape, level):
    assert (fcr_cli.segment(np.full(shape, level, np.uint8), method) == 1).all()


@each_method
def test_threads_change_nothing(method, photo):
    assert np.array_equal(*(fcr_cli.segment(photo, method, threads=n) for n in (1, 5)))


@each_method
def test_any_layout_and_depth_of_array(method, photo):
    expected, frozen = fcr_cli.segment(photo, method), photo.copy()
    frozen.flags.writeable = False
    for image in (
        frozen,
        np.asfortranarray(photo),
        photo[::-1].copy()[::-1],
        photo.astype(np.uint16) * 16,
        (photo.astype(np.uint16) * 257).astype(">u2"),
        photo / 255,
        (photo / 255).astype(np.float32),
        np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)]),
        Image.fromarray(photo),
    ):
        assert np.array_equal(fcr_cli.segment(image, method), expected)


@each_method
@pytest.mark.parametrize("size", [(120, 96), (1001, 733)])
def test_hidden_colours_do_not_matter(method, size, photo):
    rng, image = np.random.default_rng(0), resized(photo, *size)
    visible = patches(rng, image.shape[:2], 9) % 3 > 0
    labels = fcr_cli.segment(image, method, mask=visible)
    assert_valid(labels, image.shape, visible)
    other = np.where(visible[..., None], image, rng.integers(256, size=image.shape, dtype=np.uint8))
    for same in (
        np.dstack([other, visible * np.uint8(255)]),
        np.where(visible[..., None], image / 255, np.nan),
    ):
        assert np.array_equal(fcr_cli.segment(same, method), labels)


@each_method
@pytest.mark.parametrize("seed", range(12))
def test_random_sizes_and_masks_give_valid_labels(method, seed, photo):
    rng = np.random.default_rng(seed)
    image = resized(photo, *rng.integers(1, 200, 2))
    visible = rng.random(image.shape[:2]) < rng.choice([0, 0.01, 0.6, 0.99, 1])
    labels = fcr_cli.segment(
        image, method, mask=visible, work_size=rng.integers(16, 150), seed=seed
    )
    assert_valid(labels, image.shape, visible)


def test_full_size_edges():
    image, truth = drawing(4000, 3000)
    tree = fcr_cli.segment_tree(image)
    assert tree.cut().max() == 5
    assert fcr_cli.evaluate(tree.cut(), truth).bde < 2
    for count in (3, 40):
        assert_valid(labels := tree.cut(regions=count), truth.shape)
        assert labels.max() == count


def test_fcr_outlines_are_not_enlarged_blocks():
    labels = fcr_cli.segment(drawing(4000, 3000)[0])
    disc = ndimage.binary_fill_holes(labels == labels[930, 960])[:1700, :1800]
    left_edge = disc[disc.any(1)].argmax(1)
    quarter = left_edge[len(left_edge) // 8 : len(left_edge) // 4]
    assert np.abs(np.diff(quarter)).max() <= 4  # a block is 12 pixels wide


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        ("a.jpg", "read_image"),
        (np.zeros(5), "shape"),
        (np.zeros((0, 5)), "shape"),
        (np.zeros((3, 9, 9)), "shape"),
        (np.broadcast_to(np.uint8(0), (20000, 20000)), "250 megapixels"),
    ],
)
def test_what_is_not_an_image_is_refused(image, cause):
    with pytest.raises(FcrError, match=cause):
        fcr_cli.segment(image)


def test_a_job_too_large_for_memory_names_the_remedy(monkeypatch):
    monkeypatch.setattr(limits, "available_memory", lambda: 3e8)
    with pytest.raises(FcrError, match=r"GB of memory.*--work-size"):
        fcr_cli.segment(np.zeros((2000, 2000), np.uint8), work_size="native")


def test_fusion_outvotes_noise():
    rng, truth = np.random.default_rng(0), np.arange(90)[None].repeat(60, 0) // 30
    noisy = [np.where(rng.random(truth.shape) < 0.2, (truth + 1) % 3, truth) for _ in range(5)]
    assert_valid(fused := fcr_cli.fuse(noisy, k2=3), truth.shape)
    assert fcr_cli.evaluate(fused, truth).pri > 0.97


def test_fusion_ignores_the_values_of_labels():
    rng = np.random.default_rng(0)
    maps = [patches(rng, (50, 60), count) for count in (4, 300)] + [np.arange(3000).reshape(50, 60)]
    assert np.array_equal(fcr_cli.fuse(maps), fcr_cli.fuse([7 - m * 10**9 for m in maps]))


def test_fusion_merges_with_an_image():
    maps = [patches(np.random.default_rng(seed), (50, 60)) for seed in (0, 1)]
    assert fcr_cli.fuse(maps).max() > 1
    assert same_regions(fcr_cli.fuse(maps, image=np.zeros((50, 60))), maps[0] * 0)
    with pytest.raises(FcrError, match="needs the image"):
        fcr_cli.fuse(maps, kappa=0.1)
    with pytest.raises(FcrError, match="map 2 is 50x60 and map 1 is 60x50"):
        fcr_cli.fuse([maps[0], maps[1].T])


def test_a_dropped_tree_is_freed_at_once(photo):
    tree = weakref.ref(fcr_cli.segment_tree(photo))
    assert tree() is None
