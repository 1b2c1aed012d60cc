"""From a run's outlines to the files of `segment`, for 20 organs from the neck to the abdomen."""

import numpy as np

from foveate.formats.own_results import own_results
from foveate.organs.image.mask import Mask
from foveate.organs.image.scan import Grid, Scan
from foveate.study.organs.entry import Entry
from foveate.study.organs.part import OrgansPart
from foveate.study.organs.results.report import write_report
from foveate.study.reference import FileReference
from foveate.study.segmenting.options import SegmentOptions
from foveate.study.segmenting.single import write_results
from tests.benchmarks.bench_organ_geometry import ellipsoid
from tests.benchmarks.harness import Figure, seconds

SHAPE, VOXEL_MM = (400, 512, 512), np.array([1.5, 0.8, 0.8])
# Ellipsoids as large as the lungs, liver, heart, stomach, spleen, kidneys, cord, aorta and ten small organs.
SIZES_MM = [(260, 180, 120)] * 2 + [(150, 150, 170), (110, 110, 120), (110, 80, 100), (110, 50, 90)]
SIZES_MM += [(115, 55, 55)] * 2 + [(550, 14, 14), (350, 28, 28)] + [(90, 35, 40)] * 10


def torso(work):
    rng, organs, taken = np.random.default_rng(0), [], np.zeros(SHAPE, bool)
    for value, size in enumerate(SIZES_MM, 1):
        voxels = ellipsoid(tuple((size / VOXEL_MM).astype(int)), 0.5).voxels
        places = (Mask(SHAPE, rng.integers(np.subtract(SHAPE, voxels.shape)), voxels) for _ in range(999))
        mask = next(one for one in places if not taken[one.box][voxels].any())
        taken[mask.box] |= voxels
        organs.append(Entry(f"organ {value}", value, mask, Mask.empty(SHAPE), state="whole"))
    affine = np.diag([*VOXEL_MM[::-1], 1])[:, [2, 1, 0, 3]]
    scan = Scan(np.full(SHAPE, 40, np.int16), Grid.from_affine(SHAPE, affine), modality="CT")
    return OrgansPart(scan, FileReference(work / "torso.nii", ""), organs=organs)


def bench_twenty_organs(work):
    part = torso(work)
    for title, surfaces in ("Measures and labels", None), ("Measures, labels and surfaces", ".stl"):
        options = SegmentOptions(surfaces=surfaces)
        with own_results("segment", print, work):
            taken = seconds(lambda options=options: write_results(part, work, "torso", options), 1)
        yield Figure(f"{title}, 20 organs in 512 × 512 × 400", taken)
    yield Figure("Report of 20 organs", seconds(lambda: write_report(part, work / "torso.pdf"), 1))
