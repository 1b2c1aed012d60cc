import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from foveate.errors import InputError
from foveate.formats.bones.ct_space import read_ct_markers
from foveate.formats.cameras.read import read_cameras
from foveate.formats.points.deeplabcut import SeveralRecordings
from foveate.formats.points.read import read_points
from foveate.formats.video.open import open_video
from foveate.markers.calibration.distortion import LensWarp
from foveate.markers.readings import readings, turned
from foveate.markers.tracks import Source
from foveate.simulate.heart import Heart
from foveate.study.markers.xma import open_trial
from foveate.study.saving import load_study
from tests.formats.xma_project import write_project

PINCUSHION = LensWarp(np.array([[300, 0, 190], [0, 300, 150], [0, 0, 1.0]]), np.r_[0.3, np.zeros(7)])


@pytest.fixture(scope="module")
def made():
    heart = Heart(seed=0, frames=6, markers=5)
    cameras = [replace(camera, distortion=PINCUSHION) for camera in heart.cameras]
    pixels = np.stack([camera.project(heart.points3d) for camera in cameras], 2)
    return cameras, {"names": ["apex", "", "c", "d", "e"], "pixels": pixels, "points": heart.points3d}


@pytest.fixture
def pig(data, tmp_path):
    """The real recording, its published points and its jaw, in a project that was moved with its videos."""
    folder = data / "markers/pig"
    shutil.copytree(folder / "clip2", tmp_path / "chew")
    videos = [open_video(tmp_path / f"chew/cam{view}.avi") for view in (1, 2)]
    published = read_points(folder / "clip2/points2d.csv")
    trial = {
        "names": published.names,
        "pixels": published.positions,
        "points": read_points(folder / "xmalab_points3d_435_frames.csv").positions[25:50],
        "videos": ["chew\\cam1.avi", "chew\\cam2.avi"],
        "bodies": [
            ("jaw", range(5), read_ct_markers(folder / "bones/jaw_markers.csv")[1]),
            ("skull", range(5, 10), None),
            ("tongue", [0], None),
        ],
    }
    return readings(videos, read_cameras(folder / "dlt.csv"))[0].cameras, trial


@pytest.mark.parametrize("codes", [(-20, 20, 45, 60), (-1, 2, 5, 6)])
def test_points_statuses_and_distortion(made, tmp_path, codes):
    cameras, trial = made
    status = np.full((6, 5, 2), codes[2])
    status[0, :4, 1] = codes
    part = open_trial(write_project(tmp_path / "a.xma", cameras, {"t": trial | {"status": status}}))
    assert (part.tracks.names[:2], part.rate, part.skeleton.cutoff) == (["apex", "marker002"], 250, 50)
    assert part.tracks.source[0, :4, 1].tolist() == [
        Source.MISSING,
        Source.FILLED,
        Source.SEEN,
        Source.MANUAL,
    ]
    assert np.isnan(part.tracks.points3d[0, 0]).all() and "were not found" in part.video_notes[0]
    assert part.tracks.points3d[1:] == pytest.approx(trial["points"][1:], abs=0.01)
    assert read_cameras(tmp_path / "a.xma")[1].project(trial["points"]) == pytest.approx(
        trial["pixels"][:, :, 1], abs=0.01
    )


@pytest.mark.parametrize("change", [{"pixels": [[0, 0], [0, 9]]}, {"points": 5}])
def test_a_project_that_does_not_reproject_is_refused(made, tmp_path, change):
    cameras, trial = made
    wrong = trial | {name: trial[name] + shift for name, shift in change.items()}
    with pytest.raises(InputError, match=r"points of t are \d+\.\d px off"):
        read_points(write_project(tmp_path / "a.xma", cameras, {"t": wrong}))


def test_one_of_several_trials_is_exported(made, foveate, tmp_path):
    cameras, trial = made
    later = {name: values[3:] for name, values in trial.items()} | {"names": list("vwxyz")}
    path = write_project(tmp_path / "a.xma", cameras, {"first": trial, "second": later})
    with pytest.raises(SeveralRecordings, match="'first', 'second'"):
        read_points(path)
    foveate("export", path, tmp_path / "b.csv", "--recording", "second", "--format", "xmalab2d")
    assert read_points(tmp_path / "b.csv").positions == pytest.approx(later["pixels"])


def test_a_damaged_or_portal_file_gets_one_line(made, tmp_path):
    path = write_project(tmp_path / "a.xma", made[0], {"t": made[1]})
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="project cannot be read"):
        open_trial(path)
    zipfile.ZipFile(path, "w").close()
    with pytest.raises(InputError, match="XMAPortal"):
        open_trial(path)


def test_the_pig_becomes_a_study_with_videos_and_bones(pig, foveate, tmp_path):
    path = write_project(tmp_path / "a.xma", pig[0], {"chew": pig[1]})
    assert "tongue" in foveate("export", path, tmp_path / "chew.foveate", "--unit", "cm").out
    part = load_study(tmp_path / "chew.foveate").markers
    assert (len(part.videos), [bone.name for bone in part.skeleton.bones]) == (2, ["jaw", "skull"])
    assert part.tracks.points3d == pytest.approx(pig[1]["points"], abs=0.05)
    assert foveate("bones", path, "--out", tmp_path / "bones").status == 0
    assert (tmp_path / "bones/transforms.csv").read_text().startswith("jaw_R11")


def test_points_are_laid_on_the_markers_or_refused(pig, tmp_path):
    cameras, trial = pig
    upended = trial | {"pixels": trial["pixels"] * (1, -1) + (0, 1023)}
    path = write_project(tmp_path / "a.xma", [turned(camera, 1024) for camera in cameras], {"chew": upended})
    part = open_trial(path)
    assert part.tracks.points2d == pytest.approx(trial["pixels"])
    assert part.cameras[0].project(part.tracks.points3d) == pytest.approx(trial["pixels"][:, :, 0], abs=1)
    (tmp_path / "chew/cam2.avi").replace(tmp_path / "chew/cam1.avi")
    shutil.copy(tmp_path / "chew/cam1.avi", tmp_path / "chew/cam2.avi")
    with pytest.raises(InputError, match=r"do not lie on markers in cam1\.avi"):
        open_trial(path)
