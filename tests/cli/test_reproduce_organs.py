import csv

import numpy as np
import pytest

from foveate.formats.labels.write import write_labels
from foveate.formats.scans.write import write_scan
from foveate.simulate.phantom import head_phantom
from foveate.study.reproduce import organs


@pytest.fixture
def folder(tmp_path):
    for seed in range(4):
        case = head_phantom(seed, heights=(0, 8, 16), organs="CD")
        write_scan(tmp_path / f"{seed}_image.nii", case.scan)
        write_labels(tmp_path / f"{seed}_label.nii", case.organs, case.scan)
    (tmp_path / "labels.json").write_text('{"1": "left", "2": "right"}')
    return tmp_path


def test_rates_are_counted_over_five_sections_and_miss_no_error():
    truth = np.zeros((3, 100, 100), bool)
    truth[0, :10, :10] = True
    found = truth.copy()
    found[0, 0] = False
    found[0, -1, -20:] = True
    known = np.ones_like(truth)
    found[2], known[2] = True, False
    counted = organs.sections(found, truth, known)
    expected = 1 - 30 / 500, 0.9, 1 - 20 / 400, 180 / 210
    assert counted.by_slice() == pytest.approx(np.array([expected, (1, 1, 1, 1)]))
    assert counted.pooled() == pytest.approx(expected)


def test_writes_both_presets_beside_the_paper(foveate, folder, monkeypatch, qapp):
    monkeypatch.setattr(organs, "QUICK_BUDGET", 0.02)
    monkeypatch.setattr(organs, "LEARNT", 2)
    monkeypatch.setattr(organs, "NOISES", (10, 80))
    out = folder / "out"
    assert (
        foveate("reproduce", "organs", "--quick", "--brain", folder, "--organ", "left", "--out", out).status
        == 0
    )
    tables = {
        path.stem: list(csv.reader(path.read_text("utf-8-sig").splitlines())) for path in out.glob("*.csv")
    }
    assert tables.keys() == {"table2", "absent", "noise", "table4"}
    assert ["Mean", "Published", "0.992", "0.008", "0.966", "0.998", ""] in tables["table2"]
    assert [row[1] for row in tables["table2"] if row[0] == "10"] == ["Published", "1992 preset", "Default"]
    assert [row[0] for row in tables["table4"] if row[1] == "Default"] == [*"123", "Mean", "Unseen scans"]
    assert [row[0] for row in tables["noise"][1:]] == ["10", "80"]
    assert (out / "report.pdf").exists() and (out / "noise.png").exists()


def test_asks_which_organ_is_meant(foveate, folder):
    outcome = foveate("reproduce", "organs", "--cord", folder, "--out", folder / "out")
    assert outcome.status == 2
    assert "left, right; choose one with --organ" in outcome.err
    assert not (folder / "out").exists()
