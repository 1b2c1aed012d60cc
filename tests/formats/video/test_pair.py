import numpy as np
import pytest

from foveate.errors import InputError
from foveate.formats.video.open import open_pair, open_video
from foveate.formats.video.pair import dropped_frames_note
from tests.formats.video.recordings import cine, folder, movie, moving_frames

FRAMES = moving_frames()


def assert_in_step(video, missing=(), frames=FRAMES):
    assert len(video) == len(frames)
    for index, frame in enumerate(video.frames()):
        assert np.array_equal(frame, video.frame(index))
        assert np.ptp(frame) == 0 if index in missing else np.array_equal(frame, frames[index])


@pytest.mark.parametrize("ending", [".avi", ".mov", ".mkv"])
def test_dropped_frames_keep_their_place(tmp_path, ending):
    paths = []
    for name, dropped in (("a", [2, 9]), ("b", [5, 6, 9])):
        kept = np.delete(np.arange(12), dropped)
        paths.append(
            movie(
                tmp_path / f"{name}{ending}",
                FRAMES[kept],
                "ffv1" if ending == ".mkv" else "png",
                "gray",
                ticks=kept,
            )
        )
    (first, second), notes = open_pair(*paths)
    assert_in_step(first, [2, 9])
    assert_in_step(second, [5, 6, 9])
    assert "lacks frame 2, 9" in notes[0]
    assert "lacks frame 5, 6, 9" in notes[1]
    assert "lacks frame 2, 9" in dropped_frames_note(open_video(paths[0]))


def test_rounded_time_stamps_are_no_dropped_frames(tmp_path):
    video = open_video(
        movie(tmp_path / "a.mkv", moving_frames(60), rate=700)
    )  # Matroska counts milliseconds.
    assert video.numbers.tolist() == list(range(60))


def test_folders_pair_by_number(tmp_path):
    first, second = (
        folder(tmp_path / "a", FRAMES, range(1, 13)),
        folder(tmp_path / "b", FRAMES[2:], range(3, 13)),
    )
    videos, notes = open_pair(first, second)
    assert_in_step(videos[1], [0, 1])
    assert notes == [f"{second}: lacks frame 1, 2; this camera is blank there"]
    with pytest.raises(InputError, match="share no frame number"):
        open_pair(first, folder(tmp_path / "c", FRAMES, range(101, 113)))


def test_cines_pair_from_their_trigger(tmp_path):
    deep = moving_frames(top=4095)
    videos, _ = open_pair(
        cine(tmp_path / "a.cine", deep[3:], first=0), cine(tmp_path / "b.cine", deep, first=-3)
    )
    assert_in_step(videos[1], frames=deep[3:])


def test_unequal_lengths_are_reported(tmp_path):
    first, second = (movie(tmp_path / f"{count}.avi", FRAMES[:count], "png", "gray") for count in (12, 9))
    videos, notes = open_pair(first, second)
    assert_in_step(videos[0], frames=FRAMES[:9])
    assert "12.avi: 3 of its 12 frames are left out" in notes[0]
    assert open_pair(first, first).notes == []
    with pytest.raises(InputError, match="50 and 25 frames a second"):
        open_pair(first, movie(tmp_path / "slow.avi", FRAMES[::2], rate=25))


def test_the_real_knee_frames_260_and_272_are_not_paired(data):
    videos, notes = open_pair(data / "files/biplane_tiff/cam01", data / "files/biplane_tiff/cam02")
    assert np.ptp(videos[1].frame(2)) == 0
    assert "lacks frame 260" in notes[0]
