from dataclasses import replace

import numpy as np
import pytest
import tifffile

from foveate.errors import InputError
from foveate.formats.bones.ct_space import write_ct_markers
from foveate.markers.tracking.settings import TrackResult
from foveate.markers.tracks import Doubt, Tracks
from foveate.markers.video import ArrayVideo
from foveate.simulate.knee import Knee
from foveate.study.batch.case import BatchSettings, run_case
from foveate.study.batch.manifest import read_manifest
from foveate.study.bones.animal import as_trial_of, load_markers, with_animal_names
from foveate.study.bones.edits import add_bones
from foveate.study.bones.run import NO_TABLES, write_trial_motion
from foveate.study.markers.part import MarkersPart
from foveate.study.saving import save_study, saved_name
from foveate.study.study import Study

KNEE = Knee(frames=12, strides_a_second=8)
NUMBERED = [f"marker{number:03}" for number in range(1, 11)]


def tracks_of(points, names):
    return replace(Tracks.empty(len(points), names), points3d=points)


def untracked(size=KNEE.size):
    return MarkersPart([ArrayVideo(np.zeros((12, *size[::-1]), np.uint8))] * 2, Tracks.empty(12, []))


def run_of(points):
    tracks = replace(
        tracks_of(points, NUMBERED[: points.shape[1]]), doubts=[Doubt("marker001", 1, 2, "faint")]
    )
    return TrackResult(tracks=tracks, cameras=KNEE.cameras, detector=None, notes=[])


def test_bones_that_come_before_the_tracks_give_each_its_own_name():
    part = untracked()
    add_bones(part, [replace(bone, markers=tuple(NUMBERED[:4])) for bone in KNEE.skeleton.bones]).apply()
    tracks = with_animal_names(part, run_of(KNEE.points3d)).tracks
    assert (
        tracks.names
        == [f"{bone}_{number}" for bone in ("femur", "tibia") for number in "1234"] + NUMBERED[:2]
    )
    assert tracks.doubts[0].marker == "femur_1"


def test_a_trial_that_lacks_a_bone_keeps_its_tracks_and_says_so(tmp_path):
    animal = MarkersPart(
        [], tracks_of(KNEE.points3d, KNEE.names), cameras=KNEE.cameras, skeleton=KNEE.skeleton
    )
    trial = as_trial_of(animal, untracked())
    result = with_animal_names(trial, run_of(KNEE.points3d[:, :5]))
    assert result.tracks.names[:4] == KNEE.names[:4] and "Not found: flexor_a" in result.notes[0]
    (note,) = write_trial_motion(tmp_path, replace(trial, tracks=result.tracks))
    assert note.startswith(f"{NO_TABLES} Bone tibia") and not list(tmp_path.iterdir())
    with pytest.raises(InputError, match="calibration is for pictures of 512 × 384"):
        as_trial_of(animal, untracked((64, 48)))


def test_a_batch_takes_over_the_animal_and_writes_its_joints(tmp_path):
    animal = MarkersPart(
        [], tracks_of(KNEE.points3d, KNEE.names), cameras=KNEE.cameras, skeleton=KNEE.skeleton
    )
    save_study(Study(replace(animal, unit="mm", rate=200)), tmp_path / "first.foveate")
    trial = Knee(frames=20, start=0.7)
    for number, video in enumerate(trial.videos, 1):
        tifffile.imwrite(tmp_path / f"cam{number}.tif", np.stack(list(video.frames())))
    rows = "name,cam1,cam2,animal\nhop 2,cam1.tif,cam2.tif,first.foveate\nhop 3,cam1.tif,cam2.tif,rat 7\n"
    (tmp_path / "day.csv").write_text(rows)
    case, unset = read_manifest(tmp_path / "day.csv")
    result = run_case(case, tmp_path, BatchSettings())
    assert (
        not result.failure and "10 of the animal's 10" in result.summary["notes"] and "animal" in unset.fault
    )
    joints = np.loadtxt(
        tmp_path / case.folder / "joints.csv", delimiter=",", skiprows=1, usecols=(1, 3, 4, 5)
    )
    assert (
        joints[10, 0] == 0.05 and np.median(np.abs(joints[:, 1:] - trial.joint(np.arange(20))[:, :3])) < 0.3
    )
    assert saved_name(tmp_path / result.summary["study"]) == "hop 2"


def test_an_animal_is_set_up_without_the_window(foveate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_study(Study(MarkersPart([], tracks_of(KNEE.points3d, NUMBERED), cameras=KNEE.cameras)), "a.foveate")
    for bone in KNEE.skeleton.bones:
        write_ct_markers(tmp_path / f"{bone.name}.csv", bone.markers, bone.shape)
    command = "bones a.foveate --bone femur=femur.csv tibia=tibia.csv --joint femur:tibia --rate 200 --out o"
    assert foveate(*command.split(), "--save-study", "rat.foveate").status == 0
    trial = as_trial_of(load_markers(tmp_path / "rat.foveate"), untracked())
    assert (trial.rate, trial.skeleton.joints) == (200, KNEE.skeleton.joints)
    assert trial.known_markers.names == KNEE.names[:8] + NUMBERED[8:]
