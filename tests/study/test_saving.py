import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile

from foveate.errors import InputError
from foveate.formats.archive import read_archive, write_archive
from foveate.study import saving
from foveate.study.organs.part import OrgansPart
from foveate.study.reference import FileReference
from foveate.study.saving import Answers, load_study, save_study
from foveate.study.study import Study
from tests.small_study import closing, small_study, write_small_scan, write_video


@pytest.fixture
def study(tmp_path):
    with closing(small_study(tmp_path / "trial" / "inputs")) as made:
        save_study(made, tmp_path / "trial" / "a.foveate")
        yield made


def assert_same(first, second):
    first, second = saving.pack_study(first), saving.pack_study(second)
    assert first.headers == second.headers
    np.testing.assert_equal(first.arrays, second.arrays)


def test_a_study_moves_with_its_inputs_and_names_no_absolute_path(study, tmp_path):
    shutil.copytree(tmp_path / "trial", tmp_path / "elsewhere")
    with closing(load_study(tmp_path / "elsewhere" / "a.foveate")) as again:
        assert_same(again, study)
        assert all(path.is_relative_to(tmp_path / "elsewhere") for path in again.input_paths)
        assert again.history.is_clean
    assert tmp_path.name not in str(read_archive(study.path, saving.KIND, saving.VERSION)[0])


def test_one_found_input_shows_where_the_others_went(study, tmp_path):
    alone = shutil.copy(study.path, tmp_path)
    with pytest.raises(saving.InputMoved, match=r"cam1\.tif") as moved:
        load_study(Path(alone))
    with closing(load_study(Path(alone), Answers({moved.value.stated: study.input_paths[0]}))) as again:
        assert again.input_paths == study.input_paths
        assert not again.history.is_clean


@pytest.mark.parametrize(("name", "write"), [("cam2.tif", write_video), ("scan.nii.gz", write_small_scan)])
def test_a_changed_input_is_noticed_and_can_be_accepted(study, name, write):
    path = write(study.input_paths[0].with_name(name), shift=2)
    with pytest.raises(saving.InputChanged, match=name):
        load_study(study.path)
    with closing(load_study(study.path, Answers(changed=frozenset([path])))) as again:
        assert not again.history.is_clean


def test_one_changed_pixel_in_any_frame_is_noticed(study):
    path = study.input_paths[0]
    pixels = tifffile.imread(path)
    pixels[1, 3, 4] += 1
    tifffile.imwrite(path, pixels, photometric="minisblack")
    with pytest.raises(saving.InputChanged):
        load_study(study.path)


def test_a_save_by_another_is_not_overwritten_unasked(study):
    with closing(load_study(study.path)) as other:
        save_study(other, other.path)
        with pytest.raises(saving.SavedMeanwhile):
            save_study(study, study.path)
        save_study(study, study.path, overwrite=True)
        with pytest.raises(saving.SavedMeanwhile):
            save_study(other, other.path)


def test_a_study_never_replaces_its_input(study):
    with pytest.raises(InputError, match="is an input"):
        save_study(study, study.input_paths[0])


def test_whatever_is_missing_from_a_study_is_one_line(study, tmp_path):
    header, arrays = read_archive(study.path, saving.KIND, saving.VERSION)
    broken = study.path.with_name("broken.foveate")
    for contents in ({}, arrays), (header, {}), (header | {"parts": {"other": {}}}, arrays):
        write_archive(broken, saving.KIND, saving.VERSION, *contents)
        with pytest.raises(InputError, match=r"broken\.foveate: is damaged"):
            load_study(broken)


def test_a_full_disk_leaves_the_last_save_whole(study):
    resource = pytest.importorskip("resource")
    before, limits = study.path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in range(0, len(before) - 100, len(before) // 10):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(InputError, match="cannot be written"):
                save_study(study, study.path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert study.path.read_bytes() == before
    assert sorted(path.name for path in study.path.parent.iterdir()) == ["a.foveate", "inputs"]


KILLER = """
import os, random, sys, time
from pathlib import Path
from foveate.study.saving import load_study, save_study

path, rng, partials = Path(sys.argv[1]), random.Random(0), set()
for kill in range(100):
    study = load_study(path)
    assert (study.markers.tracks.error == study.markers.tracks.error[0, 0]).all()
    assert study.organs.case_label in ("first", str(study.markers.tracks.error[0, 0]))
    started, starting = os.pipe()
    if not (saver := os.fork()):
        os.write(starting, b".")
        while True:
            study.markers.tracks.error += 1
            study.organs.case_label = str(study.markers.tracks.error[0, 0])
            save_study(study, path)
    os.read(started, 1)
    time.sleep(rng.uniform(0, 0.015))
    os.kill(saver, 9)
    assert os.waitpid(saver, 0)[1] == 9
    partials.update(path.parent.glob(".*.foveate"))  # The next whole save removes them.
assert partials, "no kill fell within a save"
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_hundred_kills_during_saving_leave_a_whole_study(study):
    subprocess.run([sys.executable, "-c", KILLER, study.path], check=True)
    with closing(load_study(study.path)) as last:
        assert last.markers.tracks.names == study.markers.tracks.names


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("pig/cam1.avi", "pig"),
        ("x/run 2.5_Cam1.mp4", "run 2.5"),
        ("x/head.nii.gz", "head"),
        ("x/1.2.840", "1.2.840"),
    ],
)
def test_an_unsaved_study_is_named_after_its_input(path, name):
    assert (
        Study(markers=SimpleNamespace(trial="", inputs={"scan": FileReference(Path(path), "")})).name == name
    )


def test_two_scans_of_one_name_each_have_their_own_study(tmp_path):
    scans = [tmp_path / site / "head.nii.gz" for site in ("north", "south")]
    for scan in scans:
        scan.parent.mkdir()
        part = OrgansPart.open(write_small_scan(scan))
        save_study(Study(organs=part), saving.study_for(scan, "head", tmp_path))
    studies = [saving.study_for(scan, "head", tmp_path) for scan in scans]
    assert [load_study(path).input_paths for path in studies] == [[scan] for scan in scans]
    studies[0].unlink()
    assert saving.study_for(scans[1], "head", tmp_path) == studies[1]


def test_a_save_removes_the_partial_files_of_killed_saves_and_no_others(study):
    folder = study.path.parent
    others = [
        ".a.foveate",
        ".notes.a.foveate",
        ".0123abcd.b.foveate",
        ".0123abcd.data.foveate",
        "0123abcd.a.foveate",
    ]
    for name in ".0123abcd.a.foveate", ".0123abcd..89abcdef.a.foveate", *others:
        (folder / name).touch()
    save_study(study, study.path)
    assert {path.name for path in folder.iterdir()} == {"a.foveate", "inputs", *others}
