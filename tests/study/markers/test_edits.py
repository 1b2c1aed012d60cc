import pickle

import numpy as np
import pytest

from foveate.errors import InputError
from foveate.markers.tracking.settings import TrackResult
from foveate.markers.tracks import Doubt, Source, Status, Tracks
from foveate.study.history import History
from foveate.study.markers import edits
from foveate.study.markers.blocks import ARRAYS, Overwrite, copy_of
from foveate.study.markers.doubts import in_order, next_doubt
from foveate.study.markers.runs import adopt_run


def state(part):
    tracks = part.tracks
    arrays = [getattr(tracks, name) for name in ARRAYS] + [part.reviewed, *part.rejected]
    return list(tracks.names), list(tracks.doubts), part.hidden, [array.tobytes() for array in arrays]


def run_of(part):
    """A run that finds every marker a quarter of a pixel from where it was."""
    found = copy_of(part.tracks)
    found.points2d += 0.25
    found.doubts = [Doubt(name, 1, 2, "faint") for name in found.names]
    return TrackResult(found, part.cameras, None)


def test_moving_a_point_moves_it_in_3d_and_ends_the_doubt_there(part):
    target = part.tracks.points3d[10, 0] + (0.1, 0.2, 0.3)
    for view, camera in enumerate(part.cameras):
        edits.set_point(part, 10, 0, view, camera.project(target)).apply()
    assert np.allclose(part.tracks.points3d[10, 0], target)
    assert part.tracks.status()[9:12, 0].tolist() == [Status.BOTH_VIEWS, Status.MANUAL, Status.BOTH_VIEWS]
    assert [(doubt.first, doubt.last) for doubt in part.tracks.doubts] == [(8, 9), (11, 14)]


def test_a_point_deleted_in_one_view_leaves_no_3d_point(part):
    edits.delete_points(part, range(3, 5), 2, [1]).apply()
    assert np.isnan(part.tracks.points3d[3:5, 2]).all()
    assert (part.tracks.source[3:5, 2] == (Source.SEEN, Source.DELETED)).all()


def test_an_edit_of_one_point_stores_one_point(part):
    part.tracks = Tracks.empty(20_000, list("abcdef"))
    [step] = edits.set_point(part, 9000, 1, 0, np.array([5.0, 6.0])).edits
    assert isinstance(step, Overwrite)
    assert len(pickle.dumps(step.block)) < 1000


@pytest.mark.parametrize("views", [(0, 1), (1,)])
def test_swapping_repairs_a_swap_and_pins_its_seams(part, small_heart, views):
    for view in views:
        part.tracks.points2d[10:20, :2, view] = small_heart.points2d[10:20, 1::-1, view]
    if len(views) == 2:
        part.tracks.points3d[10:20, :2] = small_heart.points3d[10:20, 1::-1]
    edits.swap_tracks(part, range(10, 20), 0, 1, views).apply()
    assert np.array_equal(part.tracks.points2d, small_heart.points2d)
    assert np.allclose(part.tracks.points3d, small_heart.points3d)
    assert np.flatnonzero(part.tracks.status()[:, 1] == Status.MANUAL).tolist() == [9, 10, 19, 20]
    assert [(doubt.marker, doubt.first, doubt.last) for doubt in part.tracks.doubts] == [
        ("a", 8, 8),
        ("b", 11, 14),
    ]


def test_joining_undoes_a_split(part, small_heart):
    edits.split_track(part, range(12, 30), 0).apply()
    assert part.tracks.names[-1] == "a-2"
    assert np.isnan(part.tracks.points3d[12:, 0]).all() and np.isnan(part.tracks.points3d[:12, 6]).all()
    edits.join_tracks(part, range(30), 0, 6).apply()
    assert part.tracks.names == list("abcdef")
    assert np.allclose(part.tracks.points3d, small_heart.points3d)
    assert {doubt.marker for doubt in part.tracks.doubts} == {"a"}


def test_two_markers_seen_at_once_are_not_joined(part):
    with pytest.raises(InputError, match=r"a and b are both seen.*frames 5 to 29"):
        edits.join_tracks(part, range(5, 30), 0, 1)


def test_a_new_name_takes_the_doubts_and_hiding_along_and_must_be_unique(part):
    edits.hide_tracks(part, [0]).apply()
    edits.rename_tracks(part, {0: " =apex,\n<b>1 "}).apply()
    assert part.hidden == {"=apex, <b>1"} == {part.tracks.doubts[0].marker}
    for name in "b", " ":
        with pytest.raises(InputError):
            edits.rename_tracks(part, {0: name})


def test_a_new_run_keeps_everything_done_by_hand(part):
    before, result = copy_of(part.tracks), run_of(part)
    result.tracks.names[4], result.tracks.doubts = "marker009", [Doubt("marker009", 1, 2, "faint")]
    edits.set_point(part, 4, 1, 0, np.array([7.0, 9.0])).apply()
    edits.delete_points(part, range(6, 7), 2).apply()
    edits.add_track(part, 3, 1, np.array([2.0, 2.0])).apply()
    edits.delete_tracks(part, [4]).apply()
    edits.mark_reviewed(part, range(20, 22)).apply()
    adopt_run(part, result).apply()
    tracks = part.tracks
    assert tracks.names == ["a", "b", "c", "d", "f", "marker001"]
    assert tracks.points2d[4, 1, 0].tolist() == [7, 9] and tracks.points2d[3, 5, 1].tolist() == [2, 2]
    assert tracks.error[4, 1] > 1 and np.isnan(tracks.points3d[6, 2]).all()
    assert np.allclose(tracks.points2d[19:23, 0, 0, 0] - before.points2d[19:23, 0, 0, 0], [0.25, 0, 0, 0.25])
    assert [doubt.marker for doubt in tracks.doubts] == ["marker001", "b"]  # b's point is far astray.


def test_tracks_edited_during_a_run_stay_as_the_user_left_them(part):
    given, result = copy_of(part.tracks), run_of(part)
    edits.swap_tracks(part, range(10, 30), 0, 1).apply()
    edits.rename_tracks(part, {2: "apex"}).apply()
    edited = copy_of(part.tracks)
    adopt_run(part, result, given=given).apply()
    assert part.tracks.names == ["a", "b", "apex", "d", "e", "f"]
    assert np.array_equal(part.tracks.points2d[:, :3], edited.points2d[:, :3])
    assert np.array_equal(part.tracks.points2d[:, 3:], result.tracks.points2d[:, 3:])


def test_a_run_over_some_frames_leaves_the_others(part):
    before, result = copy_of(part.tracks), run_of(part)
    result.tracks.points2d[:25], result.tracks.source[:25], result.tracks.doubts = np.nan, Source.MISSING, []
    adopt_run(part, result, range(25, 30)).apply()
    assert (part.tracks.names, part.tracks.doubts) == (before.names, before.doubts)
    assert np.array_equal(part.tracks.points2d[:25], before.points2d[:25])
    assert np.array_equal(part.tracks.points2d[25:], before.points2d[25:] + 0.25)


def test_a_dismissed_doubt_is_not_raised_again(part):
    result = run_of(part)
    edits.dismiss_doubt(part, result.tracks.doubts[0]).apply()
    adopt_run(part, result).apply()
    assert part.tracks.doubts == result.tracks.doubts[1:]


def test_walking_the_doubts_visits_each_and_wraps_round():
    doubts = in_order(
        [Doubt("b", 5, 9, ""), Doubt("a", 5, 6, ""), Doubt("a", 1, 1, ""), Doubt("x", 7, 7, "")], {"x"}
    )
    walked = [next_doubt(doubts, 3, None)]
    for _ in range(3):
        walked.append(next_doubt(doubts, walked[-1].first, walked[-1]))
    assert walked == [doubts[1], doubts[2], doubts[0], doubts[1]]
    assert next_doubt(doubts, 3, None, -1) == doubts[0]


def random_edit(part, first_run, rng):
    count = len(part.tracks.names)
    one, other = rng.choice(count, 2, replace=False).tolist()
    start, stop = np.sort(rng.choice(part.frames + 1, 2, replace=False)).tolist()
    frames, view, point = range(start, stop), int(rng.integers(2)), rng.uniform(0, 280, 2)
    makers = [
        lambda: edits.set_point(part, start, one, view, point),
        lambda: edits.delete_points(part, frames[:3], one, [view]),
        lambda: edits.add_track(part, start, view, point),
        lambda: edits.rename_tracks(part, {one: f"name {rng.integers(20)}"}),
        lambda: edits.hide_tracks(part, [one], bool(view)),
        lambda: edits.delete_tracks(part, [one, other] if count > 8 else []),
        lambda: edits.swap_tracks(part, frames, one, other),
        lambda: edits.swap_tracks(part, frames, one, other, [view]),
        lambda: edits.split_track(part, frames, one),
        lambda: edits.join_tracks(part, frames, one, other),
        lambda: edits.mark_reviewed(part, frames[:2], bool(view)),
        lambda: adopt_run(part, first_run, frames),
    ]
    return makers[rng.integers(len(makers))]()


def test_a_thousand_random_edits_undo_to_the_first_state_and_redo_to_the_last(part):
    rng, history, states = np.random.default_rng(0), History(), [state(part)]
    first_run = run_of(part)
    while len(states) <= 1000:
        try:
            history.do(random_edit(part, first_run, rng))
        except InputError:
            assert state(part) == states[-1]
            continue
        states.append(state(part))
        names = part.tracks.names
        assert len(set(names)) == len(names) == part.tracks.source.shape[1]
        assert part.hidden | {doubt.marker for doubt in part.tracks.doubts} <= set(names)
    for expected in states[-2::-1]:
        history.undo()
        assert state(part) == expected
    for expected in states[1:]:
        history.redo()
        assert state(part) == expected
