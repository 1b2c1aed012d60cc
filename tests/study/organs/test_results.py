import csv

import numpy as np
import pytest
from pypdf import PdfReader

from foveate.formats.labels.read import read_labels
from foveate.formats.scans.write import write_scan
from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import Grid, Scan
from foveate.study.organs import edits
from foveate.study.organs.entry import Entry, Review
from foveate.study.organs.part import OrgansPart
from foveate.study.organs.results.measuring import measure_organ
from foveate.study.organs.results.report import write_report
from foveate.study.saving import save_study
from foveate.study.segmenting.options import SegmentOptions
from foveate.study.segmenting.single import write_results
from foveate.study.study import Study

SHAPE = 12, 20, 24


def cube(side, corner=1):
    return Mask(SHAPE, np.full(3, corner), np.ones((side,) * 3, bool))


def organ(name, value, mask, **more):
    return Entry(name, value, mask, Mask.empty(SHAPE), learnt_as=name, **{"state": "whole", **more})


@pytest.fixture
def head(tmp_path):
    voxels = np.random.default_rng(0).integers(0, 99, SHAPE, np.int16)
    write_scan(tmp_path / "scan.nii", Scan(voxels, Grid.from_affine(SHAPE, np.eye(4))))
    part = OrgansPart.open(tmp_path / "scan.nii")
    part.organs = [
        organ("skull", 1, cube(10), quality=0.97),
        organ("tissue", 2, cube(6), within="skull"),
        organ("nucleus", 3, cube(2), within="skull", quality=0.41, doubt="it is unusually small"),
        organ("gland", 4, Mask.empty(SHAPE), within="skull", state="absent"),
    ]
    return part


def counts(path, part):
    return {one.name: one.mask.count() for one in read_labels(path, part.scan)}


@pytest.mark.parametrize("ending", [".nii.gz", ".nrrd", ".mha"])
def test_nested_organs_go_in_a_file_of_their_own(head, tmp_path, ending):
    result = write_results(head, tmp_path, "a", SegmentOptions(labels=ending))
    assert counts(tmp_path / f"a_label{ending}", head) == {"skull": 1000}
    assert counts(tmp_path / f"a_parts{ending}", head) == {"tissue": 208, "nucleus": 8, "gland": 0}
    assert [(row["state"], row["volume_ml"], row["expected_quality"]) for row in result.rows] == [
        ("whole", 1, 0.97),
        ("whole", 0.216, None),
        ("whole", 0.008, 0.41),
        ("absent", 0, None),
    ]
    assert not result.notes and len(list(tmp_path.glob("*.stl"))) == 3


def test_other_overlaps_are_also_written_whole(head, tmp_path):
    head.organs[1].within = ""
    (note,) = write_results(head, tmp_path, "a", SegmentOptions(surfaces=None)).notes
    assert "a_overlaps.seg.nrrd" in note and counts(tmp_path / "a_overlaps.seg.nrrd", head)["skull"] == 1000
    assert counts(tmp_path / "a_label.nii.gz", head) == {"skull": 784, "tissue": 216}


def test_agreement_is_counted_in_the_box_round_both_however_they_are_stored(head):
    head.organs, head.references = [organ("a", 1, cube(4))], [Organ("a", 1, cube(4, 2))]
    head.organs[0].mask.write((slice(11, 12),) * 3, np.zeros((1, 1, 1), bool))
    assert measure_organ(head, head.organs[0]).comparison.rates == pytest.approx((51 / 125, 27 / 64, 24 / 61))


def test_export_writes_the_reviewed_organs_of_a_study(head, tmp_path, foveate):
    edits.review_organ(head.organs[1], Review.REJECTED, "Ada").apply()
    save_study(Study(organs=head), tmp_path / "a.foveate")
    for name, *more in ("b.seg.nrrd",), ("b.ply",), ("b.csv",), ("c.csv", "--format", "sections"):
        outcome = foveate("export", tmp_path / "a.foveate", tmp_path / name, *more)
        assert outcome.status == 0 and "rejected: tissue" in outcome.out
    assert counts(tmp_path / "b.seg.nrrd", head) == {"skull": 1000, "nucleus": 8, "gland": 0}
    assert sorted(path.name for path in tmp_path.glob("*.ply")) == ["b_nucleus.ply", "b_skull.ply"]
    rows = list(csv.DictReader((tmp_path / "b.csv").read_text().splitlines()))
    assert [(row["volume_ml"], row["expected_quality"], row["reviewer"]) for row in rows[:2]] == [
        ("1", "0.97", ""),
        ("", "", "Ada"),
    ]
    assert "area_mm2" in (tmp_path / "c.csv").read_text()
    for name, cause in ("b.trc", "organs are written as"), ("scan.nii", "is an input"):
        assert cause in foveate("export", tmp_path / "a.foveate", tmp_path / name).err


@pytest.mark.parametrize("ribs", [0, 12])
def test_the_report_puts_doubts_first_and_shows_every_organ(head, tmp_path, ribs):
    head.organs += [organ(f"rib {number}", 5 + number, cube(1, number)) for number in range(ribs)]
    edits.review_organ(head.organs[0], Review.ACCEPTED, "<b>Ada").apply()
    write_report(head, tmp_path / "a.pdf")
    pages = PdfReader(tmp_path / "a.pdf").pages
    text = " ".join(" ".join(page.extract_text() for page in pages).split())
    assert text.index("nucleus: It is unusually small.") < text.index("gland: Not found") < text.index("0.41")
    assert "reviewed by <b>Ada on 2" in text and len(pages) == 1 + bool(ribs)
    assert all(f"{entry.name} Axial" in text for entry in head.organs if not entry.is_absent)
