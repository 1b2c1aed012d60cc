import numpy as np
import pytest

from foveate.errors import Cancelled, InputError
from foveate.formats.points.read import read_points2d
from foveate.formats.video.open import open_video
from foveate.markers.detection.appearance import NoMarkers
from foveate.markers.detection.roc import evaluate
from foveate.markers.detection.settings import DetectorSettings
from foveate.markers.detection.training import check_reuse, gather_footage, train_detector
from foveate.markers.detection.truth import given_truth
from foveate.markers.video import ArrayVideo
from foveate.progress import SILENT, Progress
from foveate.simulate.heart import Heart

BRIEF = DetectorSettings(steps=60)


def pixels(**fields):
    return np.array(list(Heart(frames=4, **fields).videos[0].frames()))


def surveyed(frames, settings=BRIEF):
    return gather_footage([ArrayVideo(frames)], settings, SILENT)[0].appearance


def test_markers_are_found_in_both_views_and_the_electrode_and_ring_are_not(filmed, learnt):
    roc = evaluate(learnt, given_truth(filmed.videos, filmed.points2d))
    assert roc.average_precision > 0.97
    found, false, missed = roc.at(learnt.threshold)
    assert missed < 0.04 * found
    assert false < 2 * roc.images
    assert roc.at(0.95).false < 0.3 * roc.images
    assert [each.count for each in learnt.appearances] == pytest.approx([14, 14], abs=1)


@pytest.mark.parametrize(
    ("width", "aspect", "size"), [(4, 1, (384, 288)), (20, 1, (800, 600)), (10, 2, (768, 288))]
)
def test_size_and_shape_are_estimated(width, aspect, size):
    looks = surveyed(pixels(marker_width=width, aspect=aspect, size=size))
    assert looks.visible_width == pytest.approx(width, rel=0.15)
    assert looks.aspect == pytest.approx(1 / aspect, rel=0.1)
    assert not looks.bright


def test_still_bright_markers_of_twelve_bits_are_found():
    heart = Heart(seed=3, frames=1, markers=3)
    video = ArrayVideo(np.repeat(4095 - 16 * heart.videos[0].frame(0).astype(np.uint16)[None], 3, axis=0))
    detector = train_detector([video])
    assert detector.appearance.bright
    assert evaluate(detector, given_truth([video], heart.points2d)).average_precision == 1


def test_a_hundred_markers_are_not_learnt_as_background():
    heart = Heart(seed=2, frames=4, markers=100, size=(640, 480))
    roc = evaluate(train_detector(heart.videos[:1]), given_truth(heart.videos[:1], heart.points2d))
    assert roc.at(0.5).found > 0.96 * len(roc.markers)


@pytest.mark.parametrize(
    "frames",
    [
        lambda: pixels(markers=0),
        lambda: np.zeros((3, 40, 50), np.uint8),
        lambda: np.full((1, 8, 8), 900, np.uint16),
        lambda: np.random.default_rng(0).integers(256, size=(4, 200, 200), dtype=np.uint8),
    ],
)
def test_a_video_without_markers_is_refused(frames):
    with pytest.raises(NoMarkers, match=r"empty\.avi: no markers found"):
        train_detector([ArrayVideo(frames(), "empty.avi")])


def test_one_marker_is_believed_only_when_the_user_says_so():
    frames = pixels(markers=1, seed=1)
    with pytest.raises(NoMarkers, match="give their number"):
        surveyed(frames)
    assert surveyed(frames, DetectorSettings(markers=1)).visible_width == pytest.approx(7, rel=0.15)


def test_markers_that_show_in_few_frames_are_noticed_among_blank_ones():
    frames = np.full((32, 288, 384), 128, np.uint8)
    frames[11:15] = pixels()
    assert train_detector([ArrayVideo(frames)], BRIEF).appearance.count > 8


def test_each_view_has_its_own_size_and_polarity():
    videos = [ArrayVideo(pixels(marker_width=5)), ArrayVideo(255 - pixels(marker_width=9))]
    detector = train_detector(videos, BRIEF)
    looks = [detector.for_view(view).appearance for view in range(2)]
    assert [each.visible_width for each in looks] == pytest.approx([5, 9], rel=0.15)
    assert [each.bright for each in looks] == [False, True]


def test_a_saved_detector_is_refused_for_other_markers(filmed, learnt):
    check_reuse(learnt, Heart(seed=5, frames=2).videos, BRIEF)
    with pytest.raises(InputError, match=r"has bright markers .* learnt dark markers"):
        check_reuse(learnt, [ArrayVideo(255 - pixels())], BRIEF)


def test_two_markers_that_merge_are_parted(learnt):
    rows, columns = np.indices((60, 60))
    pair = np.array([[28.0, 29.0], [31.6, 31.2]])
    chords = [
        np.sqrt(np.logaddexp(0, 8 - 8 * ((columns - x) ** 2 + (rows - y) ** 2) / 3.5**2) / 8) for x, y in pair
    ]
    frame = np.random.default_rng(0).normal(130 * np.exp(-0.5 * sum(chords)), 1).astype(np.uint8)
    found = learnt.centres(frame, learnt.detect(frame))
    assert found[np.argsort(found[:, 0]), :2] == pytest.approx(pair, abs=0.4)


def test_search_can_be_narrowed_and_agrees_with_scores_and_response(filmed, learnt):
    frame = filmed.videos[0].frame(5)
    found = learnt.detect(frame)
    near = np.array([found[0, :2] + 1, (np.nan, np.nan)])
    assert learnt.detect(frame, near=near, reach=2) == pytest.approx(found[:1], abs=1e-4)
    assert not len(learnt.detect(frame, near=np.empty((0, 2)), reach=5))
    assert learnt.detect(frame, box=(0, 0, 190, 999)) == pytest.approx(found[found[:, 0] <= 190], abs=1e-4)
    assert learnt.score(frame, found[:, :2]) == pytest.approx(found[:, 2], abs=1e-4)
    x, y = found[0, :2].round().astype(int)
    assert learnt.response(frame)[y, x] == pytest.approx(found[0, 2])


def test_the_seed_decides_the_result_and_watching_does_not(filmed):
    def weights(seed, watch=None):
        detector = train_detector(filmed.videos[:1], DetectorSettings(steps=20, seed=seed), watch=watch)
        return detector.network.parameters()[0]

    assert np.array_equal(weights(1), weights(1, lambda snapshot: None))
    assert not np.array_equal(weights(1), weights(2))


@pytest.mark.parametrize(("method", "hidden"), [("network", 12), ("paper", 4)])
def test_training_shows_itself(filmed, method, hidden):
    snapshots = []
    settings = DetectorSettings(method, steps=150, hidden=(hidden,))
    train_detector(filmed.videos[:1], settings, watch=snapshots.append)
    first, last = snapshots[0], snapshots[-1]
    assert last.validation_loss < first.validation_loss
    assert last.filters.shape == (hidden, *last.samples.shape[1:])
    assert last.targets[:4].tolist() == [1, 0, 1, 0]
    assert not np.array_equal(*(each.current().network.parameters()[0] for each in (first, last)))


def test_training_stops_early_or_is_cancelled(filmed):
    endless, progress = DetectorSettings(steps=10**9), Progress()
    kept = train_detector(filmed.videos[:1], endless, progress, lambda snapshot: progress.finish_early.set())
    assert len(kept.detect(filmed.videos[0].frame(0), 0)) >= 14
    progress = Progress()
    with pytest.raises(Cancelled):
        train_detector(filmed.videos[:1], endless, progress, lambda snapshot: progress.cancel.set())


@pytest.mark.parametrize(("folder", "least"), [("pig/clip2", 0.98), ("wrist", 0.99), ("heart", 0.95)])
@pytest.mark.parametrize("view", [0, 1])
def test_average_precision_on_real_recordings(data, folder, least, view):
    folder = data / "markers" / folder
    video = open_video(next(path for path in folder.glob(f"cam{view + 1}*") if path.suffix != ".txt"))
    points = read_points2d([folder / "points2d.csv"]).positions[:, :, view : view + 1]
    roc = evaluate(train_detector([video]), given_truth([video], points, most=len(video)))
    video.close()
    assert roc.average_precision >= least
