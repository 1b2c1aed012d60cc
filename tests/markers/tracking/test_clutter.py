import numpy as np

from foveate.markers.tracking.settings import TrackSettings
from foveate.markers.tracking.track import track
from foveate.simulate.heart import Heart
from tests.markers.scenes import film, score


def tracked(heart):
    return score(heart.points2d, track(heart.videos, heart.cameras).tracks)


def test_a_marker_that_never_leaves_a_wire_in_one_view_is_found_from_the_other():
    assert tracked(Heart(43))[:3] == (1, 0, 0)


def test_a_marker_out_of_one_cameras_sight_is_not_paired_with_a_wire():
    heart = Heart(201)
    tracks = track(heart.videos, heart.cameras, TrackSettings(regions=((0, 0, 205, 288), None))).tracks
    assert score(heart.points2d, tracks).wrong == 0


def test_the_tip_of_a_catheter_makes_no_track():
    assert tracked(Heart(62))[:3] == (1, 0, 0)


def test_a_marker_that_hides_another_throughout_is_in_doubt(heart, run):
    pixels = heart.points2d.copy()
    pixels[:, 0, 0], pixels[:, 0, 1] = pixels[:, 3, 0] + 0.4, np.nan
    tracks = run(film(pixels)).tracks
    hiding = tracks.names[score(pixels[:, 1:], tracks).order[2]]
    assert [doubt.marker for doubt in tracks.doubts if "marker with no track" in doubt.reason] == [hiding]


def test_a_short_clip_with_faint_markers_warns_that_some_may_be_lost(heart, run):
    pixels = heart.points2d[:9].copy()
    pixels[4, 2, 0] = np.nan
    assert any("may have no track" in note for note in run(film(pixels)).notes)
