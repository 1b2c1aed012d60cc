"""`train`, `segment` and `convert`, as a user runs them."""

import csv
import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

from foveate.formats.labels.read import read_labels
from foveate.formats.labels.write import write_labels
from foveate.formats.model import read_model
from foveate.formats.scans.read import read_scan
from foveate.formats.scans.write import write_scan
from foveate.organs.compare import dice
from tests.cine_files import write_cine
from tests.scan_files import egg_case, egg_model, posed_scan, tube_organs, write_dicom, write_eggs


@pytest.fixture
def model(tmp_path_factory):
    return egg_model(tmp_path_factory.getbasetemp())


@pytest.fixture
def segment(foveate, model, tmp_path):
    def run(*more, out=tmp_path / "out", district=("--district", "eggs")):
        return foveate("segment", *more, *district, "--model", model, "--out", out)

    return run


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def names_in(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


def test_volume_all_segments_every_phase(tmp_path, segment):
    masks, out = write_cine(tmp_path / "beat.nii"), tmp_path / "out"
    assert "--volume all" in segment(tmp_path / "beat.nii").err
    assert segment(tmp_path / "beat.nii", "--volume", "all", "--organs", "egg").status == 0
    rows = rows_of(out / "beat_curves.csv")
    assert [float(row["time_ms"]) for row in rows] == [0, 40, 80, 120]
    volumes = [float(row["volume_ml"]) for row in rows]
    np.testing.assert_array_equal(np.argsort(volumes), np.argsort([mask.count() for mask in masks]))
    last = nib.load(out / "beat_phase04_label.nii.gz").get_fdata().T > 0
    assert last.sum() * 0.036 == pytest.approx(volumes[3]) and dice(last, masks[3].full()) > 0.8


def test_commands_name_missing_slices(tmp_path, foveate, segment):
    scan = write_dicom(tmp_path / "scan", egg_case(3)[0])
    read_scan(scan).files[9].unlink()
    for result in (segment(scan), foveate("convert", scan, tmp_path / "scan.nrrd")):
        assert "Slices are missing: 1 between slices 9 and 10" in result.out


def test_segment_writes_labels_surfaces_and_measures(tmp_path, segment):
    scans, out = write_eggs(tmp_path / "scans", [10, 11]), tmp_path / "out"
    assert segment(scans, "--reference", scans).status == 0
    endings = ["=yolk_1.stl", "egg.stl", "label.nii.gz", "sections.csv"]
    assert names_in(out) == [*(f"egg{n}_{ending}" for n in (10, 11) for ending in endings), "volumes.csv"]
    found, truth = (nib.load(folder / "egg11_label.nii.gz") for folder in (out, scans))
    np.testing.assert_array_equal(found.affine, truth.affine)
    rows = rows_of(out / "volumes.csv")
    assert [(row["scan"], row["organ"], row["state"]) for row in rows[2:]] == [
        ("egg11", "egg", "whole"),
        ("egg11", "'=yolk/1", "whole"),
    ]
    inside = found.get_fdata() == 2
    assert float(rows[2]["volume_ml"]) == pytest.approx(inside.sum() * 0.036, rel=1e-4)
    assert 0.8 < float(rows[2]["dice"]) == pytest.approx(dice(inside, truth.get_fdata() == 2), abs=1e-5)


def test_refused_scans_let_the_others_finish(tmp_path, segment):
    write_eggs(tmp_path, [10])
    outcome = segment(*(tmp_path / name for name in ("gone.nii", "egg10_label.nii.gz", "egg10_image.nii.gz")))
    gone, labels = outcome.err.splitlines()
    assert outcome.status == 2 and "does not exist" in gone and "holds labels" in labels
    assert [row["state"] for row in rows_of(tmp_path / "out/volumes.csv")] == ["refused"] * 2 + ["whole"] * 2


def test_a_blank_is_refused_and_no_organ_in_it_passes_unmarked(tmp_path, segment):
    scan, _ = egg_case(0)
    write_scan(tmp_path / "blank.nii", replace(scan, voxels=np.full_like(scan.voxels, -1000)))
    outcome = segment(tmp_path / "blank.nii", district=())
    assert outcome.status == 2 and not (tmp_path / "out").exists()
    assert all(words in outcome.err for words in ("blank.nii", "eggs", "foveate train", "--district"))
    assert segment(tmp_path / "blank.nii").status == 0
    rows = rows_of(tmp_path / "out/volumes.csv")
    assert [row["state"] == "absent" or row["doubt"].startswith("implausible") for row in rows] == [
        True,
        True,
    ]


def test_scans_of_one_name_keep_their_own_results_also_across_runs(tmp_path, segment):
    for seed, folder in enumerate("abcd", 10):
        write_scan(tmp_path / folder / "x/ct.nii", egg_case(seed)[0])
    for folders in ("ab", "c", "d", "b"):
        assert (
            segment(*(tmp_path / folder / "x/ct.nii" for folder in folders), "--surfaces", "none").status == 0
        )
    labels = sorted((tmp_path / "out").glob("*_label.nii.gz"))
    assert [path.name.removesuffix("_label.nii.gz") for path in labels] == ["a_ct", "b_ct", "ct_2", "ct"]
    assert (
        len({path.read_bytes() for path in labels}) == 4 and len(rows_of(tmp_path / "out/volumes.csv")) == 8
    )


def test_labels_beside_their_scan_are_not_overwritten(tmp_path, segment):
    before = (write_eggs(tmp_path, [10]) / "egg10_label.nii.gz").read_bytes()
    outcome = segment(tmp_path / "egg10_image.nii.gz", out=tmp_path)
    assert outcome.status == 2 and "would be overwritten" in outcome.err
    assert (tmp_path / "egg10_label.nii.gz").read_bytes() == before


def test_only_dicom_results_name_the_patient(tmp_path, segment):
    series, out = write_dicom(tmp_path / "series", egg_case(10)[0]), tmp_path / "out"
    outcome = segment(*series.iterdir(), "--surfaces", "ply", "--labels", "seg.nrrd")
    assert len(rows_of(out / "volumes.csv")) == 2
    assert (
        b"secr"
        not in b"".join([outcome.out.encode(), *(path.read_bytes() for path in out.iterdir())]).lower()
    )
    assert segment(series, "--labels", "rtstruct.dcm").status == 0
    assert b"SECRET-1" in (out / "series_label.rtstruct.dcm").read_bytes()


def test_the_command_measures_and_reports_as_the_window_does(tmp_path, segment, foveate):
    scans, out = write_eggs(tmp_path / "scans", [10]), tmp_path / "out"
    assert segment(scans, "--reference", scans, "--study", "--report").status == 0
    assert foveate("export", out / "egg10.foveate", tmp_path / "window.csv").status == 0
    for ours, theirs in zip(rows_of(out / "volumes.csv"), rows_of(tmp_path / "window.csv"), strict=True):
        assert float(ours["ca"]) > 0.8 and ours.items() - theirs.items() == {("file", ours["file"])}
    assert (out / "egg10_report.pdf").read_bytes().startswith(b"%PDF")
    assert "no organ 'lung'; it knows egg" in segment(scans, "--organs", "egg, lung").err


def test_train_goes_on_from_a_model_and_keeps_its_credit(tmp_path, foveate, model):
    folder = write_eggs(tmp_path / "eggs/train", [20, 21])
    outcome = foveate(
        "train", folder, "--from", model, "--budget", 0.2, "--caveats", "Eggs only.", "--out", tmp_path / "m"
    )
    assert outcome.status == 0 and "Data: Simulated." in outcome.out and "Eggs only." in outcome.out
    (district,) = read_model(tmp_path / "m").districts
    assert district.name == "eggs" and district.card.steps > read_model(model).districts[0].card.steps


def test_train_refuses_before_it_starts(tmp_path, foveate):
    folder = write_eggs(tmp_path / "eggs", [20])
    for arguments, cause in [
        ((folder, "--out", folder / "egg20_label.nii.gz"), "is an input"),
        ((folder, "--out", tmp_path), "is a folder"),
        ((folder, folder, "--out", tmp_path / "m"), "--district"),
        ((tmp_path, "--out", tmp_path / "m"), "holds no NAME_image"),
    ]:
        outcome = foveate("train", *arguments)
        assert outcome.status == 2 and cause in outcome.err
    assert names_in(tmp_path) == ["eggs"]


def test_convert_carries_labels_through_every_format(tmp_path, foveate):
    series = write_dicom(tmp_path / "series", posed_scan("oblique"))
    scan = read_scan(series)
    organs = tube_organs(scan.grid)
    write_labels(tmp_path / "a.seg.nrrd", organs, scan)
    for source, out, *like in [
        ("a.seg.nrrd", "b.nrrd"),
        ("b.nrrd", "c.dcm", series),
        ("c.dcm", "d.seg.dcm", series),
    ]:
        assert (
            foveate("convert", tmp_path / source, tmp_path / out, *(like and ["--like", *like])).status == 0
        )
    for found, organ in zip(read_labels(tmp_path / "d.seg.dcm", scan), organs, strict=True):
        assert found.name == organ.name and (found.mask.full() == organ.mask.full()).all()
    assert foveate("convert", tmp_path / "d.seg.dcm", tmp_path / "e.nrrd").status == 0
    assert [one.mask.count() for one in read_labels(tmp_path / "e.nrrd", scan)] == [
        one.mask.count() for one in organs
    ]
    assert foveate("convert", tmp_path / "b.nrrd", tmp_path / "mesh/m.stl").status == 0
    assert names_in(tmp_path / "mesh") == ["m_=Röhre, _b_1__b_.stl", "m__block.stl"]


def test_convert_names_what_it_needs_and_leaves_nothing(tmp_path, foveate):
    series = write_dicom(tmp_path / "series", posed_scan())
    scan = read_scan(series)
    write_labels(tmp_path / "a.dcm", tube_organs(scan.grid), scan)
    assert foveate("convert", series, tmp_path / "scan.nii").status == 0
    shutil.copy(tmp_path / "scan.nii", tmp_path / "b.xyz")
    before = names_in(tmp_path)
    for source, out, more, cause in [
        ("a.dcm", "x.nii.gz", [], "--like"),
        ("a.dcm", "x.nii.gz", ["--like", series], "--flatten"),
        ("a.dcm", "a.dcm", ["--like", series], "is an input"),
        ("scan.nii", "scan.nii", [], "is an input"),
        ("scan.nii", "series", [], "exists already"),
        ("scan.nii", "x.png", [], ".nii.gz"),
        ("b.xyz", "x.nii", [], "is not DICOM"),
    ]:
        outcome = foveate("convert", tmp_path / source, tmp_path / out, *more)
        assert outcome.status == 2 and cause in outcome.err and outcome.err.count("\n") == 1
    assert names_in(tmp_path) == before
