"""Cines, missing slices, and labels that lie beside a scan."""

from dataclasses import replace

import numpy as np
import pydicom

from foveate.formats.labels.write import write_labels
from foveate.formats.scans.read import read_scan
from tests.cine_files import write_cine
from tests.scan_files import egg_model, posed_scan, tube_organs, write_dicom


def test_a_cine_opens_whole_plays_and_follows_a_correction(user, qtbot, tmp_path, tmp_path_factory):
    write_cine(tmp_path / "beat.nii.gz")
    user.open(tmp_path / "beat.nii.gz", egg_model(tmp_path_factory.getbasetemp()))
    bar, session, view = user.page.cine, user.session, user.views["Axial"]
    first = view.image().copy()
    user.click(bar.play_button)
    qtbot.waitUntil(lambda: session.part.phase > 0)
    user.press("Left")
    assert not bar.is_playing and not bar.curve

    user.press("F5")
    assert (bar.curve.largest, bar.curve.smallest) == (1, 3) and not bar.curve.function
    while session.part.phase != 3:
        user.press("Right")
    user.press("F2", "LV")
    assert bar.place.text() == "Phase 4 of 4, at 120 ms" and not np.array_equal(view.image(), first)
    before = bar.values["Ejection fraction"].text()
    user.press("Del")
    assert bar.values["Ejection fraction"].text() > before
    user.press("Home")
    assert session.part.phase == 1 and session.selected.learnt_as == "egg"
    user.press("Ctrl+Z")
    assert session.part.phase == 3 and bar.values["Ejection fraction"].text() == before


def test_a_manual_contour_beside_a_scan_is_offered_and_stays_manual(user, tmp_path):
    scan = read_scan(write_dicom(tmp_path / "ct", posed_scan()))
    tube, block = tube_organs(scan.grid)
    drawn = [
        replace(tube, name="Tumour", method="MANUAL", roi_type="GTV"),
        replace(block, method="AUTOMATIC"),
    ]
    write_labels(tmp_path / "structures/1-1.dcm", drawn, scan)
    user.open(scan.files[0])
    notices = user.page.notices
    assert notices.offer.isVisible() and notices.choice.currentText() == "structures/1-1.dcm"
    assert user.window.windowTitle().startswith("ct[*]") and not notices.warning.isVisible()
    user.click(notices.edit_button)
    assert not notices.offer.isVisible()
    for _ in drawn:
        user.press("Del")
        user.press(".")
    user.press("Ctrl+E", tmp_path / "out.rtstruct.dcm")
    written = pydicom.dcmread(tmp_path / "out.rtstruct.dcm")
    assert [one.ROIGenerationAlgorithm for one in written.StructureSetROISequence] == [
        "MANUAL",
        "SEMIAUTOMATIC",
    ]
    assert written.RTROIObservationsSequence[0].RTROIInterpretedType == "GTV"


def test_a_folder_offers_its_cine_as_one_scan_and_a_slice_opens_it(user, tmp_path):
    for series, turn in (("1.2", 0), ("1.2", 1), ("1.3", 0)):

        def mark(dataset, number, series=series, turn=turn):
            dataset.SeriesInstanceUID, dataset.SeriesNumber, dataset.TriggerTime = (
                series,
                series[-1],
                40 * turn,
            )

        write_dicom(tmp_path, posed_scan(), change=mark)
    user.answers.append("1: Secret series, series 2, CT 23 × 19 × 7, 2 phases")
    user.open(tmp_path)
    assert "holds 2 scans" in user.answers.asked[-1] and len(user.session.part.phases) == 2
    before = user.session.part
    user.open(before.phases[1].scan.files[0])
    assert user.session.part is not before and len(user.session.part.phases) == 2


def test_missing_slices_are_named_on_opening(user, tmp_path):
    user.open(write_dicom(tmp_path, posed_scan("uneven")))
    warning = user.page.notices.warning
    assert warning.isVisible() and "1 between slices 4 and 5" in warning.text()
