"""A fault of the program is not blamed on the user's file, and the log names no patient."""

import logging
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import av
import pytest

import foveate as package
from foveate.cli.main import main
from foveate.errors import InputError
from foveate.formats.input import reading
from foveate.formats.video.open import open_video
from foveate.log import log_path, start_log
from foveate.study.batch.case import BatchSettings, run_case
from foveate.study.batch.manifest import read_manifest
from tests.formats.video.recordings import movie, moving_frames

ROOT = Path(__file__).parents[1]
PATIENT = "Private_Name"


@pytest.fixture(autouse=True)
def _empty_log(tmp_path, monkeypatch):
    monkeypatch.setenv("FOVEATE_HOME", str(tmp_path / "home"))


@pytest.fixture
def changed_library(tmp_path, monkeypatch):
    """A good movie and its calibration, and a PyAV whose `open` no longer takes Foveate's options."""
    (tmp_path / "dlt.csv").write_text("\n".join(f"{int(k in (0, 5, 10))},{k * k % 7}" for k in range(11)))
    video = movie(tmp_path / f"{PATIENT}.avi", moving_frames())

    def open(file): ...

    monkeypatch.setattr(av, "open", open)
    return video, tmp_path / "dlt.csv"


def assert_reported_as_a_fault(message):
    assert "fault of Foveate or of its installation" in message and "cannot be read" not in message
    log = Path(message.split("The traceback is in ")[1].strip()).read_text()
    assert "in open_container" in log and "unexpected keyword argument" in log
    assert PATIENT not in log


def test_a_command_reports_a_changed_library(changed_library, tmp_path, capsys):
    video, dlt = map(str, changed_library)
    with pytest.raises(SystemExit, match="1"):
        main(["track", video, video, "--calibration", dlt, "--out", str(tmp_path / "out")])
    assert_reported_as_a_fault(capsys.readouterr().err)


def test_a_batch_reports_a_changed_library(changed_library, tmp_path):
    video, dlt = changed_library
    (tmp_path / "cases.csv").write_text(f"name,cam1,cam2,calibration\n{PATIENT},{video},{video},{dlt}\n")
    (case,) = read_manifest(tmp_path / "cases.csv")
    assert_reported_as_a_fault(run_case(case, tmp_path / "out", BatchSettings()).failure)


def test_a_module_that_fails_to_load_is_not_the_files_fault(tmp_path):
    (tmp_path / "kernels.py").write_text("raise RuntimeError('cannot cache function')")
    with pytest.raises(RuntimeError), reading(tmp_path, "the scan"):
        runpy.run_path(str(tmp_path / "kernels.py"))


def test_an_error_that_may_be_either_says_so_and_its_text_stays_out_of_the_log(tmp_path):
    with pytest.raises(InputError, match="If other programs open it"), reading(tmp_path, "the scan"):
        raise TypeError(f"{PATIENT} is no number") from KeyError(PATIENT)
    assert "KeyError" in log_path().read_text() and PATIENT not in log_path().read_text()


def test_the_log_keeps_decisions_without_paths_and_verbose_shows_them(foveate, tmp_path, capsys):
    for options, is_shown in (["--verbose"], True), ([], False):
        outcome = foveate("export", tmp_path / PATIENT, tmp_path / "b.csv", *options)
        assert ("runs export" in outcome.err) == is_shown
    start_log()
    logging.getLogger("foveate.stage").info("Chose %d for %s", 7, tmp_path / PATIENT)
    logging.getLogger("pydicom").warning(PATIENT)
    assert "foveate.stage: Chose 7" in log_path().read_text() and PATIENT not in log_path().read_text()


def test_a_movie_whose_title_is_not_utf8_opens(tmp_path):
    path = movie(tmp_path / "a.avi", moving_frames())
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"\xe9\xe8\xff\xfe"))
    assert len(open_video(path)) == 12


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere every user has a writable home.")
def test_a_read_only_installation_compiles_without_a_home(tmp_path):
    """Files stand where the folders would go, which stops even root."""
    installed = tmp_path / "foveate"
    shutil.copytree(Path(package.__file__).parent, installed, ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in installed / "markers/__pycache__", tmp_path / "no_home":
        blocked.touch()
    code = "import numpy, foveate.log, foveate.markers.kernels as k; k.dot(numpy.ones(2), numpy.ones(2))"
    places = {"HOME": str(tmp_path / "no_home"), "TMPDIR": str(tmp_path), "PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", f"{code}; foveate.log.start_log()"], env=places, check=True)
    kept = tmp_path / f"foveate-{os.getuid()}"
    assert list(kept.rglob("*.nbi")) and (kept / "foveate.log").exists()
    assert kept.stat().st_mode & 0o777 == 0o700


def test_the_launcher_the_package_and_the_manual_agree_on_versions():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    launcher = runpy.run_path(str(ROOT / "packaging/launch.py"))
    oldest, newest = launcher["OLDEST_PYTHON"][1], launcher["NEWEST_PYTHON"][1]
    assert project["requires-python"] == f">=3.{oldest},<3.{newest + 1}"
    assert f"Python 3.{oldest} to 3.{newest}" in (ROOT / "docs/installation.md").read_text("utf-8")
    assert [each for each in project["dependencies"] if not re.search(">=.+,<", each)] == []
