"""Measures the training labels, one scan at a time, and from them the anatomy of a body region."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.organs.attention.anatomy import Anatomy, Labelled, Shape, bluntness, box_around, centre_of
from foveate.organs.image import contrast
from foveate.organs.image.mask import Box, Organ
from foveate.organs.image.resampling import Block, ResampledGrid, Slicing, box_ends, directions, is_thick

WIDEST_FOVEA, WIDEST_OVERVIEW = 192, 64  # pixels
FOVEA_VOXELS, OVERVIEW_VOXELS = 90, 3  # the most, as multiples of the voxels in a training patch
PAPER_WIDEST_ORGAN = 128
CLIPPED_HU = 700  # Every whole CT has denser bone than this.
UNSEEN_PART = 2
NESTED = 0.95  # of an organ lies in one that holds it
RARE_OVERLAP = 0.02  # of the smaller organ; less is the rounding of outlines that touch


class Extent(NamedTuple):
    """One organ in one scan, in mm along the resampled grid's axes."""

    centroid: Array
    ends: Array  # (2, 3)
    is_cut: Array  # (2,): whether its lower and upper end are only those of the scan or the labels
    volume: float
    parts: int
    bluntness: tuple[float, float]
    sparse: bool


@dataclass(frozen=True, eq=False)
class Measured:
    """What the survey keeps of one scan."""

    hounsfield: bool
    spacing: Array
    body: Array  # its size in mm
    brightest: float
    organs: list[Organ | None]  # without their voxels
    extents: list[Extent | None]
    shared: Array  # (organs, organs): the share of each organ that lies in each other one


def is_sparse(organ: Organ) -> bool:
    return organ.known is not None and bool(organ.known.count() < 0.6 * np.prod(organ.mask.shape))


def slicing_of(case: Labelled) -> Slicing:
    scan, organs = case
    for organ in organs:
        if organ and organ.known and is_sparse(organ):
            known = organ.known.full()
            whole_planes = [known.all(axis=others).sum() for others in ((1, 2), (0, 2), (0, 1))]
            return Slicing(int(np.abs(directions(scan.grid)[np.argmax(whole_planes)]).argmax()), False, True)
    grid = scan.grid
    if not (is_thick(grid) or min(grid.shape) < 8):
        return Slicing()
    across = int(np.abs(directions(grid)[grid.spacing.argmax() if is_thick(grid) else 0]).argmax())
    return Slicing(across, thick=True, flat=True)


def common_slicing(slicings: Sequence[Slicing], slice_by_slice: bool) -> Slicing:
    """That of any sparse labels; or else of most scans."""
    sparse, thick = (
        [one for one in slicings if one.flat and one.thick == wanted] for wanted in (False, True)
    )
    if sparse or 2 * len(thick) >= len(slicings):
        return (sparse or thick)[0]
    return Slicing(flat=slice_by_slice)


def measured(case: Labelled, slicing: Slicing) -> Measured:
    scan, organs = case
    resampled, hounsfield = ResampledGrid(scan.grid, slicing), contrast.is_ct(scan)
    coarse = ResampledGrid(scan.grid, slicing, np.maximum(resampled.spacing, 4 * resampled.spacing.min()))
    values = contrast.normalised(coarse.take(scan.voxels.__getitem__, coarse.whole), hounsfield, False)
    body = np.array(box_ends(contrast.body_box(values)))
    shown = [replace(one, mask=one.mask.trimmed()) if one and one.mask.count() else None for one in organs]
    shared = np.zeros((len(organs),) * 2)
    for row, one in enumerate(shown):
        for column, other in enumerate(shown[:row]):
            if one and other:
                small, large = sorted((one.mask, other.mask), key=lambda mask: mask.voxels.size)
                both = np.count_nonzero(large.read(small.box) & small.voxels)
                if both:
                    shared[row, column], shared[column, row] = (
                        both / one.mask.count(),
                        both / other.mask.count(),
                    )
    return Measured(
        hounsfield,
        resampled.spacing,
        np.ptp(body, axis=0) * coarse.spacing,
        float(scan.voxels.max()),
        [one and replace(one, mask=one.mask.empty(scan.grid.shape), known=None) for one in shown],
        [_extent(resampled, one) if one else None for one in shown],
        shared,
    )


def _extent(resampled: ResampledGrid, organ: Organ) -> Extent:
    from scipy import ndimage

    box, sparse = box_around(resampled, organ.mask.box), is_sparse(organ)
    share = resampled.take(organ.mask.read, box)
    mask = share > min(0.25, share.max() / 2)
    corner = Block(resampled, box, mask).corner
    ends = np.outer([0, 1], np.subtract(mask.shape, 1))
    is_cut = np.array([box[0].start == 0, box[0].stop == resampled.shape[0]])
    if organ.known:
        possible = np.subtract(_possible_slices(resampled, organ, box), box[0].start)
        is_cut |= np.abs(possible - ends[:, 0]) > 1
        ends[:, 0] = possible if sparse else ends[:, 0]
    sizes = np.bincount(ndimage.label(mask.any(0) if sparse else mask)[0].ravel())[1:]
    return Extent(
        corner + centre_of(mask) * resampled.spacing,
        corner + ends * resampled.spacing,
        is_cut,
        mask.sum() * resampled.spacing.prod(),
        int((sizes > 0.2 * sizes.max(initial=0)).sum()),
        bluntness(mask, resampled.spacing),
        sparse,
    )


def _possible_slices(resampled: ResampledGrid, organ: Organ, box: Box) -> tuple[int, int]:
    """An organ may go on past its outlined slices, up to the next that is known to be without it."""
    assert organ.known
    known = np.flatnonzero(resampled.take(organ.known.read, (resampled.whole[0], *box[1:])).max((1, 2)) > 0.5)
    before, after = known[known < box[0].start], known[known >= box[0].stop]
    return before.max(initial=0), after.min(initial=resampled.shape[0] - 1)


def survey(
    scans: Sequence[Measured], slicing: Slicing, patch_voxels: int | None
) -> tuple[Anatomy, list[float | None]]:
    """The anatomy, and each scan's height of level 0. Every organ is shown by some scan.

    Larger patches afford finer scales. Without them, each organ has a scale of its own, as in the paper.
    """
    own = [scan for scan in scans if any(scan.extents)]
    native = np.median([scan.spacing for scan in own], axis=0)
    places, bases = _places(scans), _bases(scans)
    shapes = [_shape(index, scans, bases, native, place, slicing) for index, place in enumerate(places)]
    columns = zip(*(scan.extents for scan in scans), strict=True)
    sizes = np.array([np.median([_size(one) for one in column if one], axis=0) for column in columns])
    shapes = [replace(shape, twin=_twin(places, sizes, index)) for index, shape in enumerate(shapes)]
    if patch_voxels:
        spans = [np.ptp(np.concatenate([one.ends for one in scan.extents if one]), axis=0) for scan in own]
        fine = _spacing(np.median(spans, axis=0), native, WIDEST_FOVEA, FOVEA_VOXELS * patch_voxels, slicing)
        fine = np.where(fine > 1.2 * native, fine, native)
        shapes = [replace(shape, spacing=fine) for shape in shapes]
    body = np.median([scan.body for scan in own], axis=0)
    body[0] = min(body[0], 1.4 * np.ptp([shape.levels for shape in shapes]) + 0.2 * body[1:].max())
    voxels = OVERVIEW_VOXELS * patch_voxels if patch_voxels else np.inf
    coarse = np.maximum(
        _spacing(body, native, WIDEST_OVERVIEW, voxels, slicing),
        min(shapes, key=lambda one: one.spacing[1]).spacing,
    )
    brightest = float(np.median([scan.brightest for scan in own]))
    is_clipped = own[0].hounsfield and brightest < CLIPPED_HU and _is_shared([one.brightest for one in own])
    return Anatomy(own[0].hounsfield, slicing, coarse, shapes, brightest if is_clipped else np.inf), bases


def _is_shared(values: list[float]) -> bool:
    return values.count(float(np.median(values))) > max(1, len(values) / 2)


def _spacing(size: Array, native: Array, widest: int, voxels: float, slicing: Slicing) -> Array:
    """The finest spacing, as nearly cubic as the scans allow, at which `size` stays within both limits."""
    pixel = max(size[1:].max() / widest, native.min())
    while not slicing.flat and (size / np.maximum(native, pixel)).prod() > voxels:
        pixel *= 1.02
    return np.maximum(native, pixel)


def _shape(
    index: int,
    scans: Sequence[Measured],
    bases: list[float | None],
    native: Array,
    place: Array,
    slicing: Slicing,
) -> Shape:
    found = [(one, base) for scan, base in zip(scans, bases, strict=True) if (one := scan.extents[index])]
    extents = [extent for extent, _ in found]
    organs = [next(filter(None, (scan.organs[k] for scan in scans))) for k in range(len(scans[0].organs))]
    reach = np.max([np.abs(one.ends - one.centroid) for one in extents], axis=0)
    pixel = native[1:].max() * np.ceil(max(reach.sum(0)[1:].max() / native[1:].max(), 1) / PAPER_WIDEST_ORGAN)
    sparse = any(one.sparse for one in extents)
    fills_stack = slicing.thick and not sparse and np.mean([one.is_cut.all() for one in extents]) > 0.3
    volumes = [one.volume for one in extents if fills_stack or not one.is_cut.any()]
    if 4 * len(volumes) <= len(extents):  # It was seldom seen whole, so there may be more of it.
        volumes = [one.volume * times for one in extents for times in (1, UNSEEN_PART)]
    levels = np.array([extent.ends[:, 0] - base for extent, base in found])
    shared = np.array([scan.shared for scan in scans if scan.extents[index]])
    inside, holds = shared[:, index].mean(0), shared[:, :, index].mean(0)
    holders = np.flatnonzero((inside > NESTED) & (holds < NESTED))
    return Shape(
        organs[index].name,
        organs[index].value,
        organs[index].colour,
        native * np.maximum(1, np.floor(pixel / native + 0.01)),
        reach,
        place,
        np.array([min(volumes), np.inf if sparse else max(volumes)]),
        max(1, int(np.median([one.parts for one in extents]))),
        index,
        sparse,
        np.array([levels.min(), levels.max()]),
        tuple(np.flatnonzero(np.maximum(inside, holds) > RARE_OVERLAP).tolist()),
        organs[holders[holds[holders].argmin()]].name if len(holders) else "",
        tuple(np.quantile([one.bluntness for one in extents], 0.98, axis=0).tolist()) if fills_stack else (),
    )


def _aligned(landmarks: Array) -> tuple[Array, Array]:
    """Landmarks (scans, count), of which some are missing, as each scan's offset plus each one's place."""
    table = np.ma.masked_invalid(landmarks)
    offsets, places = np.zeros(len(table)), np.ma.filled(table[table.count(1).argmax()], np.nan)
    for _ in range(8):
        offsets = np.ma.median(table - np.ma.masked_invalid(places), axis=1).filled(np.nan)
        places = np.ma.median(table - np.ma.masked_invalid(offsets)[:, None], axis=0).filled(np.nan)
    middle = np.ma.masked_invalid(places).mean() if np.isfinite(places).any() else 0
    return offsets + middle, places - middle


def _places(scans: Sequence[Measured]) -> Array:
    missing = np.full(3, np.nan)
    centroids = np.array([[one.centroid if one else missing for one in scan.extents] for scan in scans])
    return np.nan_to_num([_aligned(centroids[..., axis])[1] for axis in range(3)]).T


def _bases(scans: Sequence[Measured]) -> list[float | None]:
    """Levels rest on the organs' true ends, or failing those on their centroids."""
    missing = np.full(2, np.nan)
    ends = [
        [np.where(one.is_cut, np.nan, one.ends[:, 0]) if one else missing for one in scan.extents]
        for scan in scans
    ]
    by_ends = _aligned(np.reshape(ends, (len(scans), -1)))[0]
    middles = [[one.centroid[0] if one else np.nan for one in scan.extents] for scan in scans]
    by_middles = _aligned(np.array(middles))[0]
    apart = (by_ends - by_middles)[np.isfinite(by_ends - by_middles)]
    bases = np.where(np.isfinite(by_ends), by_ends, by_middles + (np.median(apart) if len(apart) else 0))
    return [
        float(base if np.isfinite(base) else np.nanmean(own)) if any(scan.extents) else None
        for scan, base, own in zip(scans, bases, middles, strict=True)
    ]


def _size(extent: Extent) -> Array:
    return np.r_[np.ptp(extent.ends, axis=0) + 1, np.sqrt(extent.volume)]


def _twin(places: Array, sizes: Array, index: int) -> int:
    """Twins are found by geometry, since names may be in any language: alike in size, and side by side."""
    apart = np.abs(places[:, None] - places)
    is_alike = (np.abs(np.log(sizes[:, None] / sizes)).max(2) < 0.3) & (apart[..., 2] > sizes[:, 2] / 3)
    askew = np.where(is_alike, np.hypot(apart[..., 0], apart[..., 1]) / (apart[..., 2] + 1e-6), np.inf)
    nearest = int(askew[index].argmin())
    return nearest if askew[index, nearest] < 0.3 and askew[nearest].argmin() == index else index


def widened(old: Anatomy, new: Anatomy) -> Anatomy:
    """`old`, whose scales its networks have learnt, with room for the organs' sizes in `new`."""
    fine = min((shape.spacing for shape in old.shapes), key=np.prod)
    is_shared = len({tuple(shape.spacing) for shape in new.shapes}) == 1
    shift = level_shift(old, new)
    shapes = [
        replace(
            one,
            spacing=fine if is_shared else one.spacing,
            reach=np.maximum(one.reach, other.reach) if one.sparse or not other.sparse else one.reach,
            volumes=np.array([min(one.volumes[0], other.volumes[0]), max(one.volumes[1], other.volumes[1])]),
            levels=np.quantile(np.r_[one.levels, other.levels + shift], (0, 1)),
            overlaps=tuple(sorted({*one.overlaps, *other.overlaps})),
        )
        for one, other in zip(old.shapes, new.shapes, strict=False)
    ]
    shapes += [
        replace(one, spacing=fine if is_shared else one.spacing, levels=one.levels + shift)
        for one in new.shapes[len(shapes) :]
    ]
    return replace(old, shapes=shapes)


def level_shift(old: Anatomy, new: Anatomy) -> float:
    """What to add to the levels of `new` to count them as `old` does."""
    return float(
        np.median([one.levels - other.levels for one, other in zip(old.shapes, new.shapes, strict=False)])
    )
