"""Completion from three outlines, beside scikit-image's random walker; and the 3D tools on a lung."""

import time
import warnings
from collections import defaultdict
from functools import cache, partial

import numpy as np

from foveate.formats.labels.cases import read_cases
from foveate.formats.labels.read import read_labels
from foveate.formats.labels.write import write_labels
from foveate.formats.scans.read import read_scan
from foveate.formats.scans.write import write_scan
from foveate.organs.compare import dice
from foveate.organs.editing import morphology, selection
from foveate.organs.editing.completion import box_round, complete
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import Grid, Scan
from foveate.study.organs import shaping
from foveate.study.organs.entry import Entry
from tests.benchmarks.harness import Figure, command, data, seconds

WALKER_BETA = 130  # scikit-image's default


def outlined(organ):
    known = np.zeros(organ.mask.shape, bool)
    for axis, index in organ.mask.largest_sections():
        known.swapaxes(0, axis)[index] = True
    return Organ(organ.name, 1, Mask.from_array(organ.mask.full() & known), known=Mask.from_array(known))


def random_walker(scan, organ):
    """In the same box, whose walls are background, on greys scaled from 0 to 1."""
    from skimage import segmentation

    box = box_round(organ.mask.box, scan.grid)
    grey, known, found = (
        scan.voxels[box].astype(np.float32),
        organ.known.read(box),
        np.zeros(scan.grid.shape, bool),
    )
    grey = np.interp(grey, np.percentile(grey, [1, 99]), [0, 1])
    marks = np.pad(np.zeros(np.subtract(grey.shape, 2), int), 1, constant_values=2)
    marks[known] = 2 - organ.mask.read(box)[known]
    with warnings.catch_warnings(action="ignore"):
        spacing = scan.grid.spacing / scan.grid.spacing.min()
        found[box] = segmentation.random_walker(grey, marks, WALKER_BETA, spacing=spacing) == 1
    return found


def beside_the_walker(folder, names=None):
    scores, slowest = defaultdict(list), np.zeros(2)
    for case in read_cases(data() / "organs" / folder):
        for organ in case.organs:
            if organ.mask.voxels.size and (names is None or organ.name in names):
                marks, truth, start = outlined(organ), organ.mask.full(), time.perf_counter()
                ours, between = complete(case.scan, marks).full(), time.perf_counter()
                theirs = random_walker(case.scan, marks)
                slowest = np.maximum(slowest, [between - start, time.perf_counter() - between])
                scores[organ.name].append([dice(ours, truth), dice(theirs, truth)])
    scores["all"] = [pair for pairs in scores.values() for pair in pairs]
    for name, pairs in scores.items():
        ours, theirs = np.mean(pairs, 0)
        yield Figure(f"{folder}, {name} ({len(pairs)}): Dice", ours, "", theirs, "the walker")
    ours, theirs = np.min(scores["all"], 0)
    yield Figure(f"{folder}: the worst Dice", ours, "", theirs, "the walker")
    yield Figure(f"{folder}: the slowest", slowest[0], "s", slowest[1], "the walker")


def bench_completion_of_mr_from_another_site(work):
    yield from beside_the_walker("other_sites/abdomen_mr")


def bench_completion_of_test_scans(work):
    yield from beside_the_walker("abdomen_ct/test", ("liver", "kidney_left", "spleen", "stomach", "pancreas"))
    yield from beside_the_walker("heart_mr/test")


@cache
def lung():
    """A real chest with each slice thrice, and its larger lung."""
    folder = data() / "organs" / "thorax_ct_dicom"
    structures, scan = folder / "mask_rtstruct" / "1-1.dcm", read_scan(folder / "image")
    mask = max((organ.mask for organ in read_labels(structures, scan)), key=Mask.count)
    voxels = scan.voxels.repeat(3, 0)[:400]
    grid = Grid.from_affine(voxels.shape, scan.grid.affine * [1 / 3, 1, 1, 1])
    return Scan(voxels, grid, modality="CT"), Mask.from_array(mask.full().repeat(3, 0)[:400])


def bench_completion_speed(work):
    scan, mask = lung()
    marks = outlined(Organ("lung", 1, mask))
    entry = Entry("lung", 1, marks.mask, marks.mask.trimmed(), labelled=frozenset(mask.largest_sections()))

    def completion():
        return shaping.adopt_completion(entry, complete(scan, shaping.marked_organ(entry)))

    yield Figure("Complete a lung in 512 × 512 × 400", seconds(completion), "s", 2, "the goal")
    completion().apply()
    yield Figure("Its Dice", dice(entry.mask.full(), mask.full()), "")
    stroke = Mask(
        mask.shape, np.argwhere(mask.voxels)[mask.count() // 4] + mask.corner, np.ones((1, 8, 20), bool)
    )
    stroking = partial(shaping.mark, scan, entry, stroke, False, "")
    yield Figure("A stroke that corrects it", seconds(stroking), "s", 0.5, "the goal")
    case = read_cases(data() / "organs" / "abdomen_ct" / "test")[0]
    liver = next(organ for organ in case.organs if organ.name == "liver")
    for name, its_scan, its_marks in ("a liver", case.scan, outlined(liver)), ("that lung", scan, marks):
        image, labels, out = (work / f"{file}.nii.gz" for file in ("scan", "marks", "out"))
        write_scan(image, its_scan)
        write_labels(labels, [its_marks], its_scan)
        took = command("complete", image, labels, "--out", out)[0]
        yield Figure(f"foveate complete, on {name}", took, "s", 4, "the goal")


def bench_tools_on_a_lung(work):
    scan, mask = lung()
    grid = scan.grid
    other = Mask(mask.shape, mask.corner - 10, mask.voxels)
    seed = np.argwhere(morphology.shrunk(mask, grid, 10).full() & (abs(scan.voxels + 830) < 20))[0]
    stripes = np.indices((600, 600)).sum(0) % 100 < 50
    dab = Mask(mask.shape, seed, np.ones((1, 1, 40), bool))
    tools = {
        "Threshold, in the whole scan": partial(selection.thresholded, scan, -1000, -400),
        "Region growing": partial(selection.grown_region, scan, seed, 150),
        "A ball of 30 mm": lambda: morphology.difference(mask, morphology.grown(dab, grid, 15)),
        "Scissors": partial(
            selection.seen_through, mask, grid, np.array([[1.0, 0.3, 0, 300], [0, 1, 0.1, 300]]), stripes
        ),
        "Largest island": partial(morphology.largest_part, mask, grid),
        "Remove islands": partial(morphology.without_islands, mask, grid, 1),
        "Fill holes": partial(morphology.holes_filled, mask),
        "Smooth by 4 mm": partial(morphology.smoothed, mask, grid, 4),
        "Grow by 5 mm": partial(morphology.grown, mask, grid, 5),
        "Grow by 20 mm": partial(morphology.grown, mask, grid, 20),
        "Shrink by 5 mm": partial(morphology.shrunk, mask, grid, 5),
        "Union": partial(morphology.union, mask, other),
        "Intersection": partial(morphology.intersection, mask, other),
        "Subtraction": partial(morphology.difference, mask, other),
    }

    def done_and_undone(tool):
        entry = Entry("lung", 1, mask.trimmed(), Mask.empty(mask.shape))  # An edit grows its stored box.
        if edit := shaping.change(entry, tool(), ""):
            edit.apply()
            edit.revert()

    for name, tool in tools.items():
        yield Figure(f"{name}, with its Undo", seconds(partial(done_and_undone, tool), 1), "s", 1, "the goal")
