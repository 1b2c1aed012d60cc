"""Reviewing a cohort, and teaching over several sittings, by real clicks and keys."""

import csv
from dataclasses import replace

import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from foveate.formats.labels.read import read_labels
from foveate.gui.organs import trainer
from foveate.study.organs.entry import Review
from foveate.study.saving import load_study
from tests.gui.organs.conftest import User
from tests.scan_files import write_eggs


@pytest.fixture
def scans(tmp_path):
    return write_eggs(tmp_path / "scans", [10, 11, 12])


@pytest.fixture
def restart(new_window, qtbot, settle, drag, answers):
    return lambda: User(new_window(), qtbot, settle, drag, answers)


def take_labels(user):
    scan = user.session.part.reference.path
    user.open(scan.with_name(scan.name.replace("_image", "_label")))
    user.choose("Copy reference labels to organs")


def test_a_comment_lands_on_the_organ_just_accepted(user, scans):
    user.open(scans / "egg10_image.nii.gz")
    take_labels(user)
    QTest.keyClicks(user.page.organs.reviewer, "Ada\r")
    user.press("A")
    QTest.keyClicks(user.page.organs.comment, "fine\r")
    assert [(one.review, one.reviewer, one.comment) for one in user.session.organs] == [
        (Review.ACCEPTED, "Ada", "fine"),
        (Review.OPEN, "", ""),
    ]


def test_a_folder_review_finds_a_study_wherever_it_was_saved(user, scans, tmp_path, restart):
    user.open(scans)
    take_labels(user)
    user.press("Shift+A")
    user.press("Ctrl+S", tmp_path / "elsewhere.foveate")
    user.press("N")
    user.press("Shift+N")
    again = restart()
    again.open(scans)
    for one in user, again:
        assert [entry.review for entry in one.session.organs] == [Review.ACCEPTED] * 2


def test_the_table_shows_each_case_and_exports_only_what_is_accepted(user, scans, tmp_path, foveate):
    (studies := tmp_path / "studies").mkdir()
    user.open(scans)
    take_labels(user)
    user.click(user.page.organs.reject_button)
    user.click(user.page.organs.accept_all_button)
    user.choose("Next scan", "Choose a folder…", studies)
    take_labels(user)
    user.click(user.page.organs.accept_button)
    user.press("Ctrl+S")  # It goes with the others, unasked.
    user.click(user.window.cases.all)
    table = user.window.cases.table
    items = [table.tree.topLevelItem(row) for row in range(3)]
    assert [[item.text(column) for column in range(1, 5)] for item in items] == [
        ["reviewed", "1", "1", ""],
        ["partly reviewed", "1", "", "1"],
        ["not started", "", "", ""],
    ]
    user.answers.append(tmp_path / "out")
    user.click(table.export_button)
    lines = (tmp_path / "out/reviewed.csv").read_text().splitlines()
    assert [(row["review"], bool(row["volume_ml"])) for row in csv.DictReader(lines)] == [
        ("rejected", False),
        ("accepted", True),
        ("accepted", True),
        ("not reviewed", False),
        ("not started", False),
    ]
    (labels,) = tmp_path.glob("out/*.nii.gz")
    assert [one.name for one in read_labels(labels, user.session.scan)] == ["=yolk/1"]
    assert "1 of 2 cases" in foveate("export", studies, tmp_path / "all.csv").out
    assert (tmp_path / "all.csv").read_text().splitlines() == lines[:-1]

    user.click(user.window.cases.all)
    table.tree.setCurrentItem(table.tree.topLevelItem(0))
    QTest.keyClick(table.tree, Qt.Key.Key_Return)
    user.wait()
    assert user.window.cases.index == 0 and not table.isVisible()


def test_teach_remembers_earlier_scans_after_a_restart(user, scans, tmp_path, restart, monkeypatch):
    taught, train = [], trainer._train

    def noting(districts, settings, start, progress, watch):
        taught.append(sorted(case.scan.name[:5] for cases in districts.values() for case in cases))
        return train(districts, replace(settings, budget=0.1), start, progress, None)

    def teach(user):
        user.choose("Accept all")
        user.choose("Train on this scan")

    monkeypatch.setattr(trainer, "_train", noting)
    user.open(scans / "egg10_image.nii.gz")
    take_labels(user)
    teach(user)
    user.press("Ctrl+S", tmp_path / "first.foveate")
    user = restart()
    user.open(tmp_path / "first.foveate")
    user.open(scans / "egg11_image.nii.gz")
    user.page.runner.segment(load_study(tmp_path / "first.foveate").organs.district)
    user.wait()
    teach(user)
    assert taught == [["egg10"], ["egg10", "egg11"]] and not user.window.banner.text()
    (scans / "egg10_image.nii.gz").unlink()
    user.choose("Train on this scan")
    assert taught[-1] == ["egg11"] and "1 of the scans" in user.window.banner.text()
