from dataclasses import replace

import numpy as np
import pytest
import tifffile
import trimesh
from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from foveate.formats.bones.ct_space import read_ct_markers, write_ct_markers
from foveate.formats.scans.write import write_scan
from foveate.gui import pictures
from foveate.gui.bones.ct import BeadsDialog
from foveate.gui.bones.drawing import BoneScene
from foveate.markers.deformation.fitting import gaps
from foveate.markers.tracks import Source, Tracks
from foveate.organs.image.mask import Mask
from foveate.simulate.knee import Knee
from foveate.study.markers import edits
from foveate.study.markers.blocks import retriangulate
from foveate.study.markers.part import MarkersPart
from foveate.study.organs.entry import Entry
from foveate.study.organs.part import OrgansPart
from foveate.study.saving import load_study, save_study
from foveate.study.study import Study

KNEE = Knee(frames=6, strides_a_second=8, size=(256, 192))
FEMUR, TIBIA = KNEE.skeleton.bones
NUMBERED = [f"marker{number:03}" for number in range(1, 11)]


@pytest.fixture
def videos(tmp_path):
    paths = [tmp_path / f"walk_cam{number}.tif" for number in (1, 2)]
    for path, video in zip(paths, KNEE.videos, strict=True):
        tifffile.imwrite(path, np.stack(list(video.frames())))
    return paths


@pytest.fixture
def space(window, videos, settle):
    """The workspace, with the knee's unnamed tracks."""
    tracks = Tracks.empty(KNEE.frames, NUMBERED)
    tracks.points2d[:] = np.stack([camera.project(KNEE.points3d) for camera in KNEE.cameras], 2)
    tracks.source[:] = Source.SEEN
    retriangulate(tracks, KNEE.cameras)
    part = replace(MarkersPart.open(videos), tracks=tracks, cameras=KNEE.cameras, unit="mm", rate=KNEE.rate)
    window.workspace("markers").docks["3D"].hide()  # Its drawing process takes long to start.
    window.start_study(Study(part))
    settle(window)
    return window.current


@pytest.fixture
def choose(window, answers, settle):
    """Picks a menu entry, and answers its questions."""

    def act(title, *given):
        answers.extend(given)
        window.refresh_actions()
        (action,) = (one for one in window.shown_actions if one.declared.title == title)
        assert action.isEnabled()
        action.trigger()
        settle(window)
        assert not answers

    return act


def click_row(panel, row):
    where = panel.list.visualItemRect(panel.list.topLevelItem(row)).center()
    QTest.mouseClick(panel.list.viewport(), Qt.MouseButton.LeftButton, pos=where)


def test_from_ct_files_to_exported_transforms(window, space, choose, answers, settle, tmp_path):
    files = [tmp_path / f"{bone.name}_markers.csv" for bone in (FEMUR, TIBIA)]
    for path, bone in zip(files, (FEMUR, TIBIA), strict=True):
        write_ct_markers(path, bone.markers, bone.shape / 10)
    np.savetxt(tmp_path / "axes.csv", FEMUR.scaled(0.1).axes, delimiter=",")
    choose("Bones from CT marker files…", files, "Multiply by 10", "Multiply by 10")
    assert space.session.tracks.names == KNEE.names[:8] + NUMBERED[8:]
    panel = space.bones_panel.panel
    for row in 0, 1:
        settle(window)
        click_row(panel, row)
        settle(window)
        answers.append(tmp_path / "axes.csv")
        QTest.mouseClick(panel.buttons["Axes…"][0], Qt.MouseButton.LeftButton)
    assert space.session.selected == [4, 5, 6, 7]
    choose("Joint…", "femur")
    shown = np.transpose([line.yData for line in panel.plot.getPlotItem().listDataItems()])
    np.testing.assert_allclose(shown, KNEE.joint(np.arange(6))[:, :3], atol=1e-5)

    space.session.select([8, 9])
    choose("Length along selected markers…", "<b>flexor")
    choose("Set the length's L₀…", "30,5")
    space.session.do(edits.rename_tracks(space.session.part, {8: "origin", 0: "hip"}))
    choose("Bone transforms (XMALab)…", tmp_path / "out.csv")
    written = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)[:, 16:].reshape(-1, 4, 4)
    np.testing.assert_allclose(written, KNEE.transforms(np.arange(6))["tibia"], atol=1e-4)

    save_study(window.study, tmp_path / "tracks.foveate")
    saved = load_study(tmp_path / "tracks.foveate")
    saved.markers.close()
    assert saved.name == "walk"
    assert saved.markers.skeleton.lengths == (("<b>flexor", ("origin", "marker010"), 30.5),)
    assert saved.markers.skeleton.bones[0].markers[0] == "hip"
    while window.study.history.to_undo:
        window.study.history.undo()
    settle(window)
    assert (space.session.tracks.names, space.bones.motion, panel.list.topLevelItemCount()) == (
        NUMBERED,
        None,
        0,
    )


def test_poses_and_outlines_follow_the_tracks(window, space, choose, settle, tmp_path):
    write_ct_markers(tmp_path / "tibia.csv", TIBIA.markers, TIBIA.shape)
    trimesh.Trimesh(TIBIA.mesh.vertices, TIBIA.mesh.triangles).export(tmp_path / "tibia.stl")
    choose("Bones from CT marker files…", [tmp_path / "tibia.csv"])
    choose("Set the bone's mesh…", tmp_path / "tibia.stl")
    space.session.switch("tracks")
    space.fit_views()
    space.session.set_frame(3)

    def outline(view):
        settle(window)
        red, _, blue = pictures.to_array(view.canvas.grab().toImage()).astype(int).T[:3]
        return np.argwhere(red - blue > 60)

    pose = KNEE.transforms(np.array([3]))["tibia"][0]
    for view, camera in zip(space.views, KNEE.cameras, strict=True):
        drawn, pixels = outline(view), camera.project(TIBIA.mesh.vertices @ pose[:3, :3] + pose[3, :3])
        low = view.canvas.to_screen(*pixels.min(0))
        np.testing.assert_allclose(drawn.min(0), (low.x(), low.y()), atol=3)
    for marker in 4, 5:
        space.session.do(edits.delete_points(space.session.part, range(3, 4), marker))
    assert not len(outline(space.views[0]))
    window.study.history.undo()
    assert len(outline(space.views[0]))

    space.scene.isVisible = lambda: True
    space.scene.findChild(BoneScene)._refresh()
    in_world = TIBIA.mesh.vertices @ pose[:3, :3] + pose[3, :3]
    assert gaps(space.scene.shapes["bones/tibia"].points[::9], in_world).min(1).max() < 0.02


def test_beads_and_an_organ_of_one_ct_share_its_space(window, space, choose, answers, tmp_path):
    scan = KNEE.scan((0.8, 0.6, 0.6))
    write_scan(tmp_path / "ct.nii.gz", scan)
    organs = OrgansPart.open(tmp_path / "ct.nii.gz")
    organs.organs.append(Entry("bone", 1, mask := Mask.from_array(organs.scan.voxels > 700), mask))
    save_study(Study(organs=organs), tmp_path / "ct.foveate")
    choose("Find beads in a CT scan…", tmp_path / "ct.nii.gz")
    dialog = window.findChild(BeadsDialog)
    answers.append(tmp_path / "beads.csv")
    QTest.mouseClick(dialog.save, Qt.MouseButton.LeftButton)
    dialog.close()
    assert gaps(read_ct_markers(tmp_path / "beads.csv")[1], KNEE.ct_beads).min(0).max() < 0.15

    space.session.select([0, 1, 2, 5])
    choose("Bone from selected markers…", "femur")
    assert "not in one bone" in window.banner.text()
    space.session.select([0, 1, 2, 3])
    choose("Bone from selected markers…", "femur")
    choose("Set the bone's mesh…", tmp_path / "ct.foveate", "bone")
    (bone,) = space.bones.skeleton.bones
    np.testing.assert_allclose(bone.shape, FEMUR.shape, atol=0.15)
    assert np.median(gaps(FEMUR.mesh.vertices[::20], bone.mesh.vertices).min(1)) < 0.6
    assert not window.banner.text()


def test_the_next_videos_take_over_the_animal(window, space, videos, choose, answers, settle):
    space.session.part.skeleton = KNEE.skeleton
    answers.append("Take them over")
    window.open_files(videos)
    settle(window)
    first = space.session.part
    choose("New trial of this animal…", videos)
    for part in first, space.session.part:
        assert (part.cameras, part.unit, part.rate, part.skeleton) == (KNEE.cameras, "mm", 100, KNEE.skeleton)
        assert (part.tracks.names, part.known_markers.names) == ([], NUMBERED)
    assert first is not space.session.part
