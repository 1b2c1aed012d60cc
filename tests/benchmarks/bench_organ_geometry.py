"""Surfaces, measures, comparison and interpolation, beside scipy."""

import numpy as np
from scipy import ndimage

from foveate.organs.compare import compare, dice
from foveate.organs.image.mask import Mask
from foveate.organs.image.scan import Grid, Scan
from foveate.organs.interpolate import filled_slices, interpolate
from foveate.organs.measures import measure, volume_mm3
from foveate.organs.surface import surface
from foveate.threads import in_parallel
from tests.benchmarks.harness import Figure, data, seconds

SHAPES = (100, 128, 128), (400, 512, 512)


def ellipsoid(shape, share=0.35):
    z, y, x = (
        ((index - size / 2) / (share * size)).astype(np.float32) ** 2
        for index, size in zip(np.ogrid[tuple(map(slice, shape))], shape, strict=True)
    )
    return Mask.from_array(y + x < 1 - z)


def scipy_distances(found, truth):
    borders = [mask.read(found.box) for mask in (found, truth)]
    borders = [inside & ~ndimage.binary_erosion(inside) for inside in borders]
    return [ndimage.distance_transform_edt(~other)[own] for own, other in (borders, borders[::-1])]


def sized(shape):
    name, grid, mask = " × ".join(map(str, shape[::-1])), Grid.from_affine(shape, np.eye(4)), ellipsoid(shape)
    yield Figure(f"Surface, {name}", seconds(lambda: surface(mask, grid)))
    scan, smaller = Scan(np.zeros(shape, np.int16), grid), ellipsoid(shape, 0.345)
    yield Figure(f"Measures, {name}", seconds(lambda: measure(mask, scan)))
    peer = seconds(lambda: scipy_distances(mask, smaller), 1)
    yield Figure(
        f"Dice and distances, {name}", seconds(lambda: compare(mask, smaller, grid), 1), "s", peer, "scipy"
    )


def bench_sizes(work):
    for shape in SHAPES:
        yield from sized(shape)


def bench_real_surfaces(work):
    from foveate.formats.labels.cases import read_cases

    for district in "head_mr", "neck_ct", "heart_mr":
        cases = read_cases(data() / "organs" / district / "test")
        organs = [
            (organ.mask, case.scan.grid) for case in cases for organ in case.organs if organ.mask.count()
        ]
        each = seconds(lambda organs=organs: [surface(*organ) for organ in organs]) / len(cases)
        yield Figure(f"Surfaces of one scan, {district}", each)
        errors = [abs(surface(*organ).volume() / volume_mm3(*organ) - 1) for organ in organs]
        yield Figure(f"Largest error of a surface's volume, {district}", 100 * max(errors), "%")


def bench_twenty_surfaces(work):
    """The twenty largest organs of a chest's label map, on the voxels of a 512 × 512 × 400 scan."""
    from foveate.formats.labels.placing import place
    from foveate.formats.labels.read import blank_scan, read_labels

    path = max((data() / "organs/chest_ct/label_maps").glob("*.nii.gz"), key=lambda one: one.stat().st_size)
    scan, shape = blank_scan(path), SHAPES[1]
    grid = Grid.from_affine(shape, scan.grid.affine * np.r_[np.divide(scan.grid.shape, shape), 1])
    largest = sorted(read_labels(path, scan), key=lambda organ: -organ.mask.count())[:20]
    masks, meshes = [place(organ.mask, scan.grid, grid) for organ in largest], []
    taken = seconds(lambda: meshes.extend(in_parallel(lambda mask: surface(mask, grid), masks)), 1)
    yield Figure("Surfaces of twenty organs, 512 × 512 × 400", taken)
    errors = [
        abs(mesh.volume() / volume_mm3(mask, grid) - 1) for mesh, mask in zip(meshes, masks, strict=True)
    ]
    yield Figure("Largest error of their volumes", 100 * max(errors), "%")


def bench_interpolation(work):
    """From every tenth slice of the thorax CT, scored on the slices between them."""
    from foveate.formats.labels.read import holds_labels, read_labels
    from foveate.formats.scans.read import read_scan

    folder = data() / "organs/thorax_ct_dicom"
    scan = read_scan(folder)
    for organ in read_labels(next(filter(holds_labels, folder.rglob("*.dcm"))), scan):
        keys = np.array(filled_slices(organ.mask)[::10])
        if len(keys) > 3:
            others = np.setdiff1d(np.arange(keys[0], keys[-1]), keys)
            truth, filled = organ.mask.full(), interpolate(organ.mask, scan.grid, keys.tolist()).full()
            copied = dice(truth[keys[abs(others[:, None] - keys).argmin(1)]], truth[others])
            yield Figure(
                f"Dice, {organ.name}", dice(filled[others], truth[others]), "", copied, "the nearest slice"
            )
