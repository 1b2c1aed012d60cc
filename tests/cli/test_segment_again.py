"""Several runs of `segment` into one folder lose neither rows nor files."""

import csv
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from foveate.formats.scans.write import write_scan
from foveate.study.segmenting import many
from foveate.study.segmenting.options import SegmentOptions
from tests.scan_files import egg_case, egg_model


@pytest.fixture
def options(tmp_path_factory):
    return SegmentOptions(egg_model(tmp_path_factory.getbasetemp()), "eggs", surfaces=None)


@pytest.fixture
def segment(foveate, options, tmp_path):
    shared = "--district", "eggs", "--model", options.model, "--out", tmp_path / "out"
    return lambda *arguments: foveate("segment", *arguments, *shared)


@pytest.fixture
def scan(tmp_path):
    def write(name, seed=10):
        write_scan(tmp_path / name, egg_case(seed)[0])
        return tmp_path / name

    return write


def rows(tmp_path):
    with (tmp_path / "out/volumes.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_earlier_rows_stay_as_they_were_until_their_scan_is_redone(segment, scan, tmp_path):
    first, second = scan("007.nii"), scan("b.nii", 11)
    segment(first, tmp_path / "gone.nii")
    before = sorted(rows(tmp_path), key=lambda row: row["scan"])
    assert any(cell.startswith("-") for cell in before[0].values()) and before[2]["state"] == "refused"
    assert segment(second).status == 0
    assert sorted(rows(tmp_path)[:3], key=lambda row: row["scan"]) == before
    first.write_bytes(b"damaged")
    assert segment(first).status == 2
    assert [row["state"] for row in rows(tmp_path) if row["scan"] == "007"] == ["refused"]
    assert len(rows(tmp_path)) == 4 and not list(tmp_path.glob("out/earlier*"))


def test_corrected_labels_and_a_table_saved_by_a_spreadsheet_are_kept(segment, scan, tmp_path):
    segment(scan("a.nii"), scan("b.nii"))
    before, table = rows(tmp_path)[2:], tmp_path / "out/volumes.csv"
    saved = (
        table.read_text().replace(",", ";").replace(".", ",").replace(",,/", "../").replace(",nii", ".nii")
    )
    table.write_text(saved)
    (tmp_path / "out/a_label.nii.gz").write_bytes(b"corrected")
    said = segment(tmp_path / "a.nii", "--organs", "Egg").out
    assert "earlier1_a_label.nii.gz" in said and "earlier1_volumes.csv" in said
    assert (tmp_path / "out/earlier1_a_label.nii.gz").read_bytes() == b"corrected"
    assert rows(tmp_path)[:2] == before and [row["organ"] for row in rows(tmp_path)[2:]] == ["egg"]
    assert [path.name for path in tmp_path.glob("out/a_*.stl")] == ["a_egg.stl"]


def test_runs_at_once_keep_all_rows_also_of_scans_of_one_name(options, scan, tmp_path):
    scans = [scan(f"{folder}/ct.nii", seed) for seed, folder in enumerate("abcd", 10)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda path: many.segment_files([path], tmp_path / "out", options), scans))
    assert len({(row["scan"], row["organ"]) for row in rows(tmp_path)}) == 8
    assert len({path.read_bytes() for path in tmp_path.glob("out/*_label.nii.gz")}) == 4


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems take only valid names, or lack the signal")
def test_an_odd_name_and_termination_leave_the_finished_rows(segment, scan, tmp_path, monkeypatch):
    segmented = many.segmented_part

    def terminate_at_the_third(path, *arguments):
        if path.name == "last.nii":
            os.kill(os.getpid(), signal.SIGTERM)
            assert arguments[-1].cancel.wait(60)
        return segmented(path, *arguments)

    monkeypatch.setattr(many, "segmented_part", terminate_at_the_third)
    monkeypatch.setattr(many, "AT_ONCE", 1)
    odd = scan(os.fsdecode(b"M\xfcller.nii"))
    for _ in range(2):
        assert segment(scan("a.nii"), odd, scan("last.nii")).status == 128 + signal.SIGTERM
        assert [row["scan"] for row in rows(tmp_path)] == ["a", "a", "M_ller", "M_ller"]
