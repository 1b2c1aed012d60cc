from dataclasses import replace

import numpy as np
import pytest
from pypdf import PdfReader

from foveate.errors import InputError
from foveate.formats.scans.cine import read_phases
from foveate.formats.scans.read import read_scan
from foveate.study.cohort import export_reviewed
from foveate.study.organs.cine.curve import volume_curve
from foveate.study.organs.entry import Entry, Review
from foveate.study.organs.part import OrgansPart
from foveate.study.organs.results.report import write_report
from foveate.study.saving import Answers, InputChanged, load_study, save_study
from foveate.study.study import Study
from tests.cine_files import SCALES, write_cine
from tests.scan_files import posed_scan, write_dicom


def outlined(path, scales=SCALES, name="left_ventricle_cavity"):
    masks, part = write_cine(path, scales), OrgansPart.open(path, cine=True)
    for phase, mask in zip(part.phases, masks, strict=True):
        phase.organs = [replace(Entry.blank(name, 1, mask.shape), mask=mask, state="whole")]
    return part


def curve_of(part):
    return volume_curve(part, part.organs[0])


def test_the_ejection_fraction_is_that_of_the_extremes(tmp_path):
    curve = curve_of(outlined(tmp_path / "a.nii"))
    assert (curve.function["ed_phase"], curve.function["es_phase"], curve.remark) == (2, 4, "")
    assert curve.function["ejection_fraction_percent"] == pytest.approx(100 * (1 - (0.8 / 1.05) ** 3), abs=2)
    assert not curve_of(outlined(tmp_path / "b.nii", name="lateral_ventricle_left")).function


def test_a_phase_that_failed_withholds_it_until_the_user_has_seen_to_it(tmp_path):
    part = outlined(tmp_path / "a.nii")
    failed = part.phases[3].organs[0] = replace(
        Entry.blank("left_ventricle_cavity", 1, (20, 40, 40)), state="absent"
    )
    assert not curve_of(part).function and "not found in phase 4" in curve_of(part).remark
    failed.review = Review.REJECTED
    assert curve_of(part).function["es_phase"] == 3


def test_an_extreme_that_is_a_spike_is_doubted(tmp_path):
    scales = 0.9 + 0.15 * np.cos(np.linspace(0, 2 * np.pi, 14, endpoint=False))
    assert not curve_of(outlined(tmp_path / "a.nii", scales)).remark
    scales[2] = 0.5
    assert "check phase 3" in curve_of(outlined(tmp_path / "a.nii", scales)).remark


def test_every_phase_is_saved_and_reported_also_without_the_scan(tmp_path):
    part = outlined(tmp_path / "a.nii")
    part.phases[1].organs[0].review, part.phases[3].organs[0].comment = Review.ACCEPTED, "apex"
    save_study(Study(organs=part), tmp_path / "a.foveate")
    export_reviewed({"a": tmp_path / "a.foveate"}, tmp_path / "reviewed.csv")
    assert "accept phase 4 first" in (tmp_path / "reviewed.csv").read_text()
    found = [load_study(tmp_path / "a.foveate").organs]
    write_cine(tmp_path / "a.nii", (*SCALES[:3], 0.7))
    with pytest.raises(InputChanged):
        load_study(tmp_path / "a.foveate")
    (tmp_path / "a.nii").unlink()
    found.append(load_study(tmp_path / "a.foveate", Answers(without_missing=True)).organs)
    for own in found:
        assert (own.phase, own.cine.times_ms) == (1, [0, 40, 80, 120])
        assert curve_of(own).function == curve_of(part).function and own.phases[3].organs[0].comment == "apex"
    write_report(found[1], tmp_path / "a.pdf")
    text = " ".join(PdfReader(tmp_path / "a.pdf").pages[0].extract_text().split())
    assert (
        f"{curve_of(part).function['ejection_fraction_percent']:.0f}%" in text and "phase 2 at 40 ms" in text
    )


def test_dicom_phases_go_by_time_and_one_that_lacks_a_slice_is_left_out(tmp_path):
    scan = replace(posed_scan(), modality="MR")
    for series, turns in (("1.2", (2, 0, 1)), ("1.3", (0, 1))):
        for turn in turns:

            def mark(dataset, number, series=series, turn=turn):
                dataset.SeriesInstanceUID, dataset.SeriesNumber = series, series[-1]
                dataset.TriggerTime = turn * (40 + number)  # The heart rate differs between breath-holds.

            write_dicom(tmp_path, replace(scan, voxels=scan.voxels + turn), change=mark)
    with pytest.raises(InputError, match=r"holds 2 cines.*all:4"):
        read_phases(tmp_path)
    read = read_phases(tmp_path, 2)
    assert [one.voxels[0, 0, 0] - scan.voxels[0, 0, 0] for one in read.scans] == [0, 1, 2]
    assert read.times_ms == [0, 43, 86] and len(read_phases(read.scans[1].files[0]).scans) == 3
    np.testing.assert_array_equal(read_scan(read.scans[1].files[0]).voxels, scan.voxels + 1)
    read.scans[2].files[3].unlink()
    assert "1 of 3 phases" in OrgansPart.open(tmp_path, volume=1, cine=True).notice
