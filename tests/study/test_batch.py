import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace

import pytest

from foveate.errors import InputError
from foveate.formats.scans.write import write_scan
from foveate.study.batch.case import BatchSettings, run_case
from foveate.study.batch.executors import on_dask, on_processes
from foveate.study.batch.manifest import read_manifest
from foveate.study.batch.run import run_batch
from foveate.study.batch.summary import studies_by_doubt
from foveate.study.saving import load_study
from foveate.study.segmenting.options import SegmentOptions
from tests.scan_files import egg_case, egg_model, write_eggs

CASES = 12


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return BatchSettings(SegmentOptions(egg_model(tmp_path_factory.getbasetemp()), "eggs"))


@pytest.fixture(scope="module")
def cohort(tmp_path_factory, settings):
    """A manifest that has run on processes into `local`. One scan is missing, and one cuts its organs."""
    folder = write_eggs(tmp_path_factory.mktemp("cohort"), range(10, 10 + CASES))
    scan, _ = egg_case(9)
    write_scan(
        folder / "cut.nii",
        replace(
            scan, voxels=scan.voxels[:12], grid=type(scan.grid).from_affine((12, 40, 40), scan.grid.affine)
        ),
    )
    rows = [f"case{seed},egg{seed}_image.nii.gz" for seed in range(10, 10 + CASES)]
    (folder / "cases.csv").write_text("\n".join(["name,scan", "gone,gone.nii", *rows, "=../cut,cut.nii"]))
    results = run_batch(folder / "cases.csv", folder / "local", settings, workers=2)
    assert [result.name for result in results if result.failure] == ["gone"]
    return folder


def contents(folder):
    """A study holds a random revision, and the record holds the study's digest."""
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {
        path.relative_to(folder): path.suffix in (".foveate", ".json") or path.read_bytes() for path in files
    }


def test_the_most_doubtful_study_comes_first_and_opens(cohort):
    studies = studies_by_doubt(cohort / "local")
    assert len(studies) == CASES + 1 and next(iter(studies)) == "=../cut"
    assert studies["=../cut"].parent.parent == cohort / "local"
    organs = load_study(studies["=../cut"]).organs.organs
    assert [(organ.name, organ.state) for organ in organs] == [("egg", "partial"), ("=yolk/1", "partial")]
    summary = (cohort / "local/summary.csv").read_text()
    assert "gone,failed" in summary and "egg_volume_ml" in summary and "\n'=../cut,done" in summary


def test_the_command_reports_the_bad_case_and_redoes_nothing(cohort, settings, foveate):
    before = contents(cohort / "local")
    outcome = foveate(
        "batch",
        cohort / "cases.csv",
        "--out",
        cohort / "local",
        "--model",
        settings.organs.model,
        "--district",
        "eggs",
        "--workers",
        1,
    )
    assert outcome.status == 2 and "gone.nii: does not exist" in outcome.err
    assert f"0 done, {CASES + 1} up to date, 1 failed" in outcome.out
    assert contents(cohort / "local") == before


def test_only_changes_cause_a_redo_and_edits_outlast_it(tmp_path, settings):
    scan, folder = write_eggs(tmp_path, [10]) / "egg10_image.nii.gz", tmp_path / "out/a"
    (tmp_path / "cases.csv").write_text(f"name,scan\na,{scan.name}\n")
    (case,) = read_manifest(tmp_path / "cases.csv")

    def is_redone(settings=settings):
        result = run_case(case, tmp_path / "out", settings)
        assert not result.failure
        return not result.was_kept

    assert is_redone()
    scan.touch()
    (folder / "a.foveate").write_bytes(b"reviewed")
    assert not is_redone()
    (folder / "a_egg.stl").unlink()
    assert is_redone() and (folder / "a_egg.stl").exists()
    assert (folder / "earlier1_a.foveate").read_bytes() == b"reviewed"
    write_scan(scan, egg_case(11)[0])
    assert is_redone() and not is_redone()
    assert is_redone(BatchSettings(replace(settings.organs, surfaces=".ply")))
    assert not list(folder.glob("*.stl")) and len(list(folder.glob("earlier*"))) == 1


def test_a_manifest_as_a_spreadsheet_saves_it(tmp_path):
    lines = [
        "Cohort 1;;;;;;",
        "Name;Scan;Spacing;Cam1;Cam2;Calibration;Diameter",
        "é;a.tif;0,5 0,5 2;;;;",
        ";;;;;;",
    ]
    lines += ["É;;;a.avi;b.avi;a.txt|b.txt;5,5", "c;a.nii;1 2;;;;"]
    (tmp_path / "cases.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")
    scan, pair, bad = read_manifest(tmp_path / "cases.csv")
    assert (scan.scan, scan.settings) == (tmp_path / "a.tif", {"spacing": (2, 0.5, 0.5)})
    assert (pair.folder, pair.calibration, pair.settings) == (
        "É_2",
        (tmp_path / "a.txt", tmp_path / "b.txt"),
        {"diameter": 5.5},
    )
    assert "line 6: spacing" in bad.fault


@pytest.mark.parametrize(
    ("text", "cause"), [("name,scan\na,x\na,y", "line 3: repeats"), ("name,file\na,x", "needs the column")]
)
def test_faults_of_the_whole_manifest_are_named(tmp_path, text, cause):
    (tmp_path / "cases.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_manifest(tmp_path / "cases.csv")


def test_a_process_that_dies_takes_only_its_own_case():
    finished = dict(
        filter(None, on_processes(eval, ["1 + 1", "__import__('os')._exit(1)", "2 + 2"], workers=2))
    )
    assert (finished.pop("1 + 1"), finished.pop("2 + 2")) == (2, 4)
    assert [type(error).__name__ for error in finished.values()] == ["BrokenProcessPool"]


def test_a_stopped_run_ends_its_processes_at_once():
    finishing = on_processes(time.sleep, [0, 3600], workers=2)
    assert next(filter(None, finishing)) == (0, None)
    finishing.close()


def test_a_stopped_run_leaves_a_summary_of_what_is_done(tmp_path, cohort, settings):
    (tmp_path / "cases.csv").write_text(f"name,scan\na,{cohort / 'cut.nii'}\nb,{cohort / 'cut.nii'}\n")
    with pytest.raises(SystemExit):
        run_batch(tmp_path / "cases.csv", tmp_path, settings, workers=1, done=sys.exit)
    lines = (tmp_path / "summary.csv").read_text().splitlines()
    assert [line.split(",")[:2] for line in lines[1:]] == [["a", "done"], ["b", "not run"]]


def test_a_video_pair_is_tracked_and_kept(data, tmp_path):
    pig = data / "markers/pig"
    videos = ",".join(map(str, sorted((pig / "clip2").glob("*.avi"))))
    (tmp_path / "cases.csv").write_text(f"name,cam1,cam2,calibration\npig,{videos},{pig / 'dlt.csv'}\n")
    (case,) = read_manifest(tmp_path / "cases.csv")
    result = run_case(case, tmp_path, BatchSettings())
    assert (result.failure, result.summary["markers"], result.summary["frames"]) == ("", 10, 25)
    assert (tmp_path / result.summary["study"]).exists() and (tmp_path / "pig/points3d.csv").exists()
    assert run_case(case, tmp_path, BatchSettings()).was_kept


@pytest.fixture
def cluster(tmp_path):
    """The address of a scheduler, and its two workers, all on loopback."""
    distributed = pytest.importorskip("distributed")
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path), "FOVEATE_THREADS": "1"}
    with ExitStack() as stack:

        def start(*arguments):
            line = [sys.executable, "-m", "dask", *arguments, *shared]
            process = stack.enter_context(subprocess.Popen(line, env=environment, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        announcement = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", announcement)
        while not (announcement.exists() and announcement.read_text().rstrip().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.1)
        address = json.loads(announcement.read_text())["address"]
        workers = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_a_cluster_that_loses_a_worker_gives_the_local_results(cohort, settings, cluster):
    (address, workers), finished = cluster, []

    def kill_midway(result):
        finished.append(result)
        if len(finished) == 4:
            workers[0].kill()

    run_batch(cohort / "cases.csv", cohort / "cluster", settings, address, done=kill_midway)
    assert [worker.poll() is None for worker in workers] == [False, True]
    assert contents(cohort / "cluster") == contents(cohort / "local")


def test_a_case_that_kills_its_dask_worker_fails_alone(tmp_path):
    distributed, dask = pytest.importorskip("distributed"), pytest.importorskip("dask")
    items = ["__import__('time').sleep(0.5) or __import__('os')._exit(1)", "1 + 1", "2 + 2"]
    config = {"distributed.scheduler.allowed-failures": 0, "temporary-directory": str(tmp_path)}
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with dask.config.set(config), distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as one:
        finished = dict(filter(None, on_dask(eval, items, one.scheduler_address)))
    assert isinstance(finished.pop(items[0]), distributed.KilledWorker)
    assert finished == {"1 + 1": 2, "2 + 2": 4}
