"""Labels as an image of whole numbers, in any scan format. Only NRRD has layers for overlaps."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.labels import names as naming
from foveate.formats.labels.names import Label
from foveate.formats.labels.placing import is_crop, place
from foveate.formats.scans.even import written_grid
from foveate.formats.scans.read import ending_of, format_of, list_volumes
from foveate.formats.scans.values import rescaled
from foveate.formats.scans.volume import Volume, same_grid
from foveate.formats.scans.write import write_image
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import Grid, Scan
from foveate.progress import Progress

_ROUNDING = 0.02  # that whole numbers suffer when they are stored with a scale


class Overlapping(InputError):
    def __init__(self, path: Path, first: Organ, second: Organ) -> None:
        super().__init__(
            f"{path}: {first.name!r} and {second.name!r} overlap, and this format holds one label a voxel; "
            "write .seg.nrrd, RTSTRUCT or DICOM SEG"
        )


def read_image(path: Path, scan: Scan, names: Mapping[int, str] | None, progress: Progress) -> list[Organ]:
    """`names` outrank the file's own. Those of a labels.json beside it serve where it has none."""
    layers = _layers_of(path, scan)
    labels, grid = naming.stored_labels(layers[0].fields), _grid_of(path, layers[0], scan)
    target = _target_of(path, layers[0], grid, scan)
    if labels is None and len(layers) > 1:
        raise InputError(f"{path}: holds {len(layers)} volumes and does not say which organ each is")
    labels = naming.labels_of(path, labels, names)
    if any(not 0 <= label.layer < len(layers) for label in labels):
        raise InputError(f"{path}: is damaged: a segment is in a layer that it does not have")
    limits.check(path, "labels", len(labels), limits.ORGANS)
    found: dict[Label, Mask | None] = dict.fromkeys(labels)  # in the file's order, whatever the layers
    is_drawn = False
    for number, layer in enumerate(progress.each(layers, "Reading labels")):
        voxels = layer.read(progress.part(number / len(layers), (number + 1) / len(layers)))
        masks = _masks(path, voxels)
        own = [label for label in labels if label.layer == number]
        own += [Label(value, str(value)) for value in sorted(masks.keys() - {label.value for label in own})]
        is_drawn |= bool(masks)
        for label in own:
            progress.check()
            if not label.value and naming.is_unlabelled(label.name):
                masks[0] = Mask.from_array(voxels == 0)
            if label.value in masks or label.value:
                found[label] = place(masks.get(label.value, Mask.empty(grid.shape)), grid, target)
    organs = [Organ(label.name, label.value, mask, label.colour) for label, mask in found.items() if mask]
    if is_drawn and not any(organ.mask.voxels.size for organ in organs):
        raise InputError(f"{path}: lies wholly outside the scan {scan.name}, so it belongs to another")
    return [organ for organ in organs if organ.name.lower() != naming.BACKGROUND]


def write_label_image(
    path: Path, organs: Sequence[Organ], scan: Scan, inputs: Iterable[Path], flatten: bool
) -> list[str]:
    shape, is_layered = scan.grid.shape, ending_of(path).endswith(".nrrd")
    pairs = overlaps(organs)
    if pairs and not is_layered and not flatten:
        raise Overlapping(path, *(organs[index] for index in pairs[0]))
    layers = [0] * len(organs)
    for index in range(len(organs)) if is_layered and not flatten else ():
        taken = {layers[first] for first, second in pairs if second == index}
        layers[index] = min(set(range(len(taken) + 1)) - taken)
    highest = max((organ.value for organ in organs), default=0)
    voxels = np.zeros((*shape, max(layers, default=0) + 1), np.min_scalar_type(highest))
    for index in sorted(range(len(organs)), key=lambda index: -organs[index].mask.count()):
        mask = organs[index].mask
        np.copyto(voxels[..., layers[index]][mask.box], organs[index].value, "unsafe", mask.voxels)
    labels = [
        Label(one.value, one.name, one.colour, layer) for one, layer in zip(organs, layers, strict=True)
    ]
    fields = (
        naming.slicer_fields(labels, written_grid(scan.grid).shape)
        if is_layered
        else naming.comment_of(organs)
    )
    return write_image(path, voxels if any(layers) else voxels[..., 0], scan, inputs, fields)


def overlaps(organs: Sequence[Organ]) -> list[tuple[int, int]]:
    """The index pairs of organs that share a voxel, lower index first."""
    masks = [organ.mask for organ in organs]
    lows = np.reshape([mask.corner for mask in masks], (-1, 3))
    highs = lows + np.reshape([mask.voxels.shape for mask in masks], (-1, 3))
    pairs = []
    for first, second in np.argwhere(np.triu(((lows[:, None] < highs) & (lows < highs[:, None])).all(-1), 1)):
        box = tuple(map(slice, lows[[first, second]].max(axis=0), highs[[first, second]].min(axis=0)))
        if (masks[first].read(box) & masks[second].read(box)).any():
            pairs.append((int(first), int(second)))
    return pairs


def _layers_of(path: Path, scan: Scan) -> list[Volume]:
    """Where a NIfTI's two placings conflict, the one that is the scan's grid is meant."""
    offered = list_volumes(path)
    if len({id(volume.grid) for volume in offered}) == 1:
        return offered
    if matching := [volume for volume in offered if volume.grid and same_grid(volume.grid, scan.grid)]:
        return matching
    raise InputError(f"{path}: does not say in one way where it lies ({offered[0].title})")


def _grid_of(path: Path, layer: Volume, scan: Scan) -> Grid:
    """Two files that both lack positions can only have been drawn voxel on voxel."""
    if not scan.is_oriented and layer.shape == scan.grid.shape and not (layer.grid and layer.is_oriented):
        return scan.grid
    if layer.grid is None:
        raise InputError(f"{path}: stores no positions, so it cannot be placed on the scan {scan.name}")
    if not layer.grid.is_even:
        raise InputError(f"{path}: is a scan with uneven slices, not a label image")
    if layer.other_grid and same_grid(layer.other_grid, scan.grid):
        return scan.grid  # The mask has been registered to something else since it was drawn.
    return layer.grid


def _target_of(path: Path, layer: Volume, grid: Grid, scan: Scan) -> Grid:
    """Where the labels' maker took the scan to lie. ITK may follow a NIfTI's qform, and others its sform."""
    source = scan.files[0] if scan.files else Path()
    if same_grid(grid, scan.grid) or format_of(source) != "nifti" or not source.is_file():
        return scan.grid
    if not (other := list_volumes(source)[0].other_grid):
        return scan.grid
    fitting = [placing for placing in (scan.grid, other) if is_crop(grid, placing)]
    if len(fitting) == 1:
        return fitting[0]
    if layer.fields.get("is_registered"):
        return scan.grid
    raise InputError(
        f"{path}: cannot be placed, as the sform and the qform of the scan {scan.name} conflict; "
        "save the labels on the scan's own grid"
    )


def _masks(path: Path, voxels: Array) -> dict[int, Mask]:
    from scipy.ndimage import find_objects

    if voxels.dtype.kind == "f" and all(np.abs(plane - plane.round()).max() < _ROUNDING for plane in voxels):
        voxels = rescaled(voxels.round())
    if voxels.dtype.kind == "f" or voxels.min() < 0:
        raise InputError(f"{path}: is not a label image: its values are not all whole numbers from 0")
    if (highest := voxels.max()) <= 1:
        return {1: Mask.from_array(voxels)} if highest else {}
    values = range(1 << 16) if voxels.dtype.itemsize <= 2 else np.union1d(voxels, [0])
    ranks = voxels if voxels.dtype.itemsize <= 2 else np.searchsorted(values, voxels)
    boxes = {int(values[rank]): box for rank, box in enumerate(find_objects(ranks), 1) if box}
    limits.check(path, "label values", len(boxes), limits.ORGANS)
    # Grey values are scattered, so that each one's box is nearly the whole image.
    if len(boxes) > 64 and sum(voxels[box].size for box in boxes.values()) > 32 * voxels.size:
        raise InputError(f"{path}: is not a label image: it has {len(boxes)} values scattered as in a scan")
    return {
        value: Mask(voxels.shape, np.array([side.start for side in box]), voxels[box] == value)
        for value, box in boxes.items()
    }
