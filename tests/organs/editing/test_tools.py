"""The 3D tools, against scipy on whole arrays."""

import numpy as np
import pytest
from scipy import ndimage

from foveate.organs.editing import morphology, selection
from foveate.organs.image.mask import Mask
from foveate.organs.image.scan import Grid, Scan

SHAPE, SPACING = (20, 70, 120), (2.5, 0.8, 0.7)
GRID = Grid.from_affine(SHAPE, np.diag([*SPACING, 1]))
NOISE = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=SHAPE), (1, 3, 3))
BLOBS = NOISE > 0.03
BLOBS[:, :15] = False
MASK = Mask.from_array(BLOBS)


@pytest.mark.parametrize("millimetres", [0.75, 2.5, 6.1])
def test_growing_and_shrinking_are_by_true_distance(millimetres):
    outside, inside = (ndimage.distance_transform_edt(one, SPACING).round(6) for one in (~BLOBS, BLOBS))
    np.testing.assert_array_equal(morphology.grown(MASK, GRID, millimetres).full(), outside <= millimetres)
    np.testing.assert_array_equal(morphology.shrunk(MASK, GRID, millimetres).full(), inside > millimetres)


def test_growing_does_not_jump_a_gap_between_slices():
    grid = Grid((4, 3, 3), np.outer([0, 1, 2, 9], [1.0, 0, 0]), np.eye(3)[1], np.eye(3)[2])
    dot = Mask(grid.shape, np.array([2, 1, 1]), np.ones((1, 1, 1), bool))
    assert morphology.grown(dot, grid, 2).full()[:, 1, 1].tolist() == [True, True, True, False]


def test_smoothing_is_a_gaussian_vote():
    share = ndimage.gaussian_filter(BLOBS.astype(float), 4 / 2.355 / np.array(SPACING), mode="nearest")
    assert (morphology.smoothed(MASK, GRID, 4).full() == (share > 0.5))[abs(share - 0.5) > 0.02].all()


def test_islands_go_by_their_volume():
    parts = ndimage.label(BLOBS, np.ones((3, 3, 3)))[0]
    millilitres = np.r_[0, np.bincount(parts.ravel())[1:]] * np.prod(SPACING) / 1000
    np.testing.assert_array_equal(morphology.largest_part(MASK, GRID).full(), parts == millilitres.argmax())
    np.testing.assert_array_equal(
        morphology.without_islands(MASK, GRID, 0.3).full(), millilitres[parts] >= 0.3
    )


def test_a_tunnel_is_a_hole_only_in_the_slices_across_it():
    block = np.ones((5, 7, 9), bool)
    block[2, 2, 2] = block[3, :, 6] = False
    counts = [morphology.holes_filled(Mask.from_array(block), axis).count() for axis in (None, 0, 1)]
    assert counts == [block.size - 7, block.size - 7, block.size]


def test_logic_and_every_tool_take_an_empty_mask():
    other, empty = np.roll(BLOBS, 9, 2), Mask.empty(SHAPE)
    for tool, truth in (
        (morphology.union, BLOBS | other),
        (morphology.intersection, BLOBS & other),
        (morphology.difference, BLOBS & ~other),
    ):
        np.testing.assert_array_equal(tool(MASK, Mask.from_array(other)).full(), truth)
        assert not tool(empty, empty).count()
    for tool in morphology.grown, morphology.shrunk, morphology.smoothed, morphology.without_islands:
        assert not tool(empty, GRID, 3).count()
    assert not (morphology.largest_part(empty, GRID).count() or morphology.holes_filled(empty, 0).count())


def test_a_region_grows_as_far_as_it_is_joined_and_a_threshold_includes_its_ends():
    scan = Scan(np.where(NOISE > 0.005, 100, -50).astype(np.int16), GRID)
    parts = ndimage.label(scan.voxels > 0)[0]
    largest = parts == np.bincount(parts.ravel())[1:].argmax() + 1
    seed = np.argwhere(ndimage.binary_erosion(largest, iterations=2))[0]
    np.testing.assert_array_equal(selection.grown_region(scan, seed, 20).full(), largest)
    np.testing.assert_array_equal(selection.thresholded(scan, -49.5, 100).full(), scan.voxels > 0)
    np.testing.assert_array_equal(selection.thresholded(scan, -50, 1e6, MASK).full(), BLOBS)
