"""Completion, on a bent organ that touches a neighbour of nearly its own grey."""

import numpy as np
import pytest

from foveate.cli.main import main
from foveate.errors import InputError
from foveate.formats.labels.read import read_labels
from foveate.formats.labels.write import write_labels
from foveate.formats.scans.write import write_scan
from foveate.organs.editing.cells import Cells
from foveate.organs.editing.completion import complete, correct
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import Grid, Scan


def phantom(slice_mm=1.0):
    z, y, x = np.meshgrid(np.arange(-24, 24, slice_mm), *[np.arange(-30.0, 30)] * 2, indexing="ij")
    truth = ((x + 0.4 * z) / 16) ** 2 + ((y - x**2 / 40) / 11) ** 2 + (z / 14) ** 2 < 1
    neighbour = (x - 12) ** 2 + (y + 14) ** 2 + (z - 8) ** 2 < 100
    grey = np.where(truth, 100, 70 * neighbour) + np.random.default_rng(0).normal(0, 10, truth.shape)
    return Scan(grey.astype(np.float32), Grid.from_affine(grey.shape, np.diag([slice_mm, 1, 1, 1]))), truth


def outlined(truth):
    known = np.zeros_like(truth)
    for axis, size in enumerate(truth.shape):
        known.swapaxes(0, axis)[size // 2] = True
    return Organ("cyst", 3, Mask.from_array(truth & known), known=Mask.from_array(known))


def dice(mask, truth):
    return 2 * (mask.full() & truth).sum() / (mask.count() + truth.sum())


@pytest.mark.parametrize("slice_mm", [1.0, 4.0])
def test_three_outlines_give_the_organ_in_any_contrast_and_stay_as_drawn(slice_mm):
    scan, truth = phantom(slice_mm)
    organ = outlined(truth)
    for voxels in scan.voxels, 3 - scan.voxels / 1000:
        found = complete(Scan(voxels, scan.grid), organ)
        assert dice(found, truth) > 0.96
        assert (found.full() == truth)[organ.known.full()].all()


def test_scribbles_on_one_slice_give_the_organ():
    scan, truth = phantom()
    known = np.zeros_like(truth)
    known[24, 31:33, 20:40] = known[24, [12, 50], 15:45] = known[24, 20:45, [8, 52]] = True
    found = complete(scan, Organ("cyst", 1, Mask.from_array(truth & known), known=Mask.from_array(known)))
    assert dice(found, truth) > 0.9


def test_a_stroke_mends_its_surroundings_and_nothing_far_away():
    scan, truth = phantom()
    bitten, stroke = truth.copy(), np.zeros_like(truth)
    bitten[26:32, 31:, 32:] = bitten[:14] = False
    stroke[28, 33:35, 34:39] = True
    known = Mask.from_array(outlined(truth).known.full() | stroke)
    organ = Organ("cyst", 1, Mask.from_array(bitten | stroke), known=known)
    added = correct(scan, organ, Mask.from_array(stroke), True).full() ^ bitten
    assert (added & truth).sum() > 10 * stroke.sum() and (added & truth).sum() > 0.9 * added.sum()
    assert not added[:14].any() and not (added & bitten).any()


def test_a_blank_scan_and_a_single_slice_still_give_the_shape():
    scan, truth = phantom()
    assert dice(complete(Scan(0 * scan.voxels, scan.grid), outlined(truth)), truth) > 0.8
    flat = Scan(scan.voxels[24:25], Grid.from_affine((1, 60, 60), np.eye(4)))
    known = np.zeros((1, 60, 60), bool)
    known[0, 32] = known[0, :, 30] = True
    organ = Organ("cyst", 1, Mask.from_array(truth[24:25] & known), known=Mask.from_array(known))
    assert dice(complete(flat, organ), truth[24:25]) > 0.85


def test_marks_on_one_side_only_are_refused():
    scan, truth = phantom()
    inside = outlined(truth).mask
    with pytest.raises(InputError, match="outside"):
        complete(scan, Organ("cyst", 1, inside, known=inside))
    with pytest.raises(InputError, match="inside"):
        complete(scan, Organ("cyst", 1, Mask.empty(truth.shape), known=inside))


def test_cells_keep_a_ramp_in_place():
    cells = Cells((slice(3, 120), slice(0, 7), slice(10, 71)))
    ramp = np.indices(cells.sizes).sum(0).astype(float)
    np.testing.assert_allclose(
        cells.at_voxels(cells.means(ramp), cells.box)[2:-2, :, 2:-2], ramp[2:-2, :, 2:-2], atol=0.15
    )


def test_the_command_completes_a_label_file_and_refuses_a_whole_one(tmp_path, capsys):
    scan, truth = phantom()
    image, marks, out = (tmp_path / f"{name}.nii.gz" for name in ("scan", "marks", "whole"))
    write_scan(image, scan)
    write_labels(marks, [outlined(truth)], scan)
    with pytest.raises(SystemExit, match="0"):
        main(["complete", str(image), str(marks), "--out", str(out)])
    (organ,) = read_labels(out, scan)
    assert (organ.name, organ.value, organ.known) == ("cyst", 3, None) and dice(organ.mask, truth) > 0.96
    assert f"cyst: {organ.mask.count() / 1000:.1f} ml" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="2"):
        main(["complete", str(image), str(out), "--out", str(tmp_path / "again.nii.gz")])
    assert "unlabelled" in capsys.readouterr().err
