from dataclasses import replace

import numpy as np
import pytest
import tifffile

from foveate.errors import InputError
from foveate.markers.tracking.settings import TrackSettings
from foveate.markers.tracks import Doubt
from foveate.study.markers import edits
from foveate.study.markers.blocks import ARRAYS, copy_of
from foveate.study.markers.doubts import doubts_of
from foveate.study.markers.part import MarkersPart
from foveate.study.markers.sorting import sort_files
from foveate.study.saving import load_study, save_study
from foveate.study.study import Study


@pytest.fixture
def on_disk(part, tmp_path):
    paths = [tmp_path / "cam1.tif", tmp_path / "cam2.tif"]
    for seed, path in enumerate(paths):
        tifffile.imwrite(path, np.random.default_rng(seed).integers(0, 255, (30, 24, 32), np.uint8))
    opened = MarkersPart.open(paths)
    yield replace(opened, tracks=part.tracks, cameras=part.cameras)
    opened.close()


def test_everything_survives_saving(on_disk, tmp_path):
    part = on_disk
    part.settings = TrackSettings(
        diameter=6.5,
        markers=12,
        regions=(None, (1, 2, 20, 22)),
        frames=(3, 25),
        offset=-2,
        threshold=0.7,
        refine_cameras=True,
        seed=5,
    )
    part.unit, part.rate, part.notes, part.truth = "cm", 250.0, ["é"], copy_of(part.tracks)
    edits.hide_tracks(part, [1]).apply()
    edits.dismiss_doubt(part, Doubt("b", 1, 2, "faint")).apply()
    edits.delete_tracks(part, [3]).apply()
    edits.mark_reviewed(part, range(4, 9)).apply()
    save_study(Study(part), tmp_path / "a.foveate")
    again = load_study(tmp_path / "a.foveate").markers
    again.close()
    for name in "settings", "dismissed", "unit", "rate", "notes", "hidden", "references", "deformation":
        assert getattr(again, name) == getattr(part, name)
    for ours, theirs in (part.tracks, again.tracks), (part.truth, again.truth):
        assert (ours.names, ours.doubts) == (theirs.names, theirs.doubts)
        assert all(np.array_equal(getattr(ours, name), getattr(theirs, name)) for name in ARRAYS)
    assert np.array_equal(again.reviewed, part.reviewed) and np.array_equal(again.rejected, part.rejected)
    assert np.array_equal(again.cameras[1].matrix, part.cameras[1].matrix)
    edits.swap_tracks(again, range(3, 9), 0, 1).apply()
    assert np.array_equal(again.tracks.points2d[5, 0], part.tracks.points2d[5, 1])


def test_what_is_packed_for_saving_is_not_changed_by_later_edits(part):
    _, arrays = part.pack()
    before = {name: array.copy() for name, array in arrays.items()}
    edits.set_point(part, 0, 0, 0, np.zeros(2)).apply()
    edits.mark_reviewed(part, range(3)).apply()
    assert all(np.array_equal(arrays[name], before[name]) for name in arrays)


def test_imported_points_are_doubted_at_a_swap_and_nowhere_else(part):
    assert doubts_of(part.tracks) == []
    part.tracks.points2d[17:, [0, 3]] = part.tracks.points2d[17:, [3, 0]]
    assert [(doubt.marker, doubt.first) for doubt in doubts_of(part.tracks)] == [("a", 17), ("d", 17)]


def test_a_file_of_another_kind_among_the_videos_is_named(tmp_path):
    (tmp_path / "coefficients.mat").write_bytes(b"MATLAB 5.0\0")
    with pytest.raises(InputError, match="is a MATLAB file, not a video"):
        sort_files([tmp_path / "cam1.avi", tmp_path / "cam2.avi", tmp_path / "coefficients.mat"])
