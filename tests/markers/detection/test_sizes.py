"""Markers of several sizes, and what is fixed to the picture."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from foveate.formats.detector import read_detector, write_detector
from foveate.formats.video.open import open_video
from foveate.markers.centring import breadth_of
from foveate.markers.detection.dead_pixels import find_dead_pixels, without_dead_pixels
from foveate.markers.detection.picture import distances
from foveate.markers.detection.refine import Fitter
from foveate.markers.detection.settings import DetectorSettings
from foveate.markers.detection.training import gather_footage, train_detector
from foveate.markers.video import ArrayVideo
from foveate.progress import SILENT
from tests.markers.scenes import SIZE, draw

PLACES = np.array([(30.3 + 55 * column, 25.6 + 42 * row) for row in range(3) for column in range(4)])


def filmed(widths=6.0, speeds=2.0):
    """Eight frames, and the points in them. A marker's depth grows with its width, as a sphere's does."""
    widths, rng = np.broadcast_to(widths, 12), np.random.default_rng(0)
    points = PLACES + np.arange(8)[:, None, None] * np.reshape(speeds, (-1, 1)) * (1, 0.3)
    shadows = [
        sum(
            draw(point[None], width=width, depth=width / 12)
            for point, width in zip(each, widths, strict=True)
        )
        for each in points
    ]
    return rng.normal(150 * np.exp(-np.array(shadows)), 2).round().astype(np.uint8), points


def stamped(frames):
    for index, frame in enumerate(frames):
        picture = Image.fromarray(frame)
        ImageDraw.Draw(picture).text((4, 150), f"1:2:{index}.:.i.:.:.:", 0, font_size=34, stroke_width=1)
        frame[:] = picture
    return frames


@pytest.mark.parametrize("sizes", [(6, 11), (6, 7.5, 12)])
def test_each_size_is_measured_and_each_marker_found_once(sizes, tmp_path):
    widths = np.resize(sizes, 12)
    frames, points = filmed(widths)
    write_detector(tmp_path / "a.detector", train_detector([ArrayVideo(frames)]))
    detector = read_detector(tmp_path / "a.detector")
    assert sorted(detector.appearance.diameters) == pytest.approx(sizes, rel=0.05)
    found = detector.centres(frames[3], detector.detect(frames[3]))
    assert len(found) == 12
    assert distances(points[3], found).min(axis=1).max() < 0.15
    fit = Fitter(detector.appearance, detector.appearance.looks).centre(frames[3], points[3])
    assert breadth_of(fit.looks) == pytest.approx(widths, rel=0.08)


def test_large_markers_that_lie_still_are_a_size_beside_small_ones_that_move():
    frames, _ = filmed(np.resize([6, 11], 12), np.resize([2, 0], 12))
    appearance = gather_footage([ArrayVideo(frames)], DetectorSettings(), SILENT)[0].appearance
    assert sorted(appearance.diameters) == pytest.approx([6, 11], rel=0.05)


@pytest.mark.parametrize("speed", [0, 2])
def test_dead_pixels_and_lettering_are_no_markers_but_still_markers_are(speed):
    frames, points = filmed(speeds=speed)
    for x, y in np.random.default_rng(1).integers(8, (SIZE[0] - 16, 135), (30, 2)):
        frames[:, y : y + 3, x : x + 3] *= distances(np.array([[x, y]]), points.reshape(-1, 2)).min() < 6
    video = ArrayVideo(stamped(frames))
    detector, frame = train_detector([video]), without_dead_pixels(video).frame(5)
    found = detector.centres(frame, detector.detect(frame))
    assert detector.appearance.diameters == pytest.approx([6], rel=0.05)
    assert len(found) == 12
    assert distances(points[5], found).min(axis=1).max() < 0.2


def test_only_dead_pixels_are_filled_in():
    frames, _ = filmed(speeds=0)
    frames = (frames.astype(int) - 100).clip(0).astype(np.uint8)  # The markers' middles are now black.
    clean = frames[0].copy()
    assert not len(find_dead_pixels(frames).pixels)
    frames[:, 10:12, 50:53], frames[:, 90, 100], frames[:, :, 230] = 0, 255, 120
    dead = find_dead_pixels(frames)
    assert len(dead.pixels) == 6 + 1 + SIZE[1]
    assert np.abs(dead.filled(frames[0]).astype(int) - clean).max() < 12


def test_dead_pixels_are_found_although_compression_makes_them_flicker():
    frames, _ = filmed()
    frames[:, 10:13, 50:53] = np.random.default_rng(0).integers(20, size=(8, 3, 3))
    assert len(find_dead_pixels(frames).pixels) == 9


def test_ten_bits_give_the_same_centres_low_or_high_in_sixteen():
    low = filmed()[0].astype(np.uint16) * 4 + np.random.default_rng(0).integers(
        4, size=SIZE[::-1], dtype="u2"
    )
    found = []
    for frames in low, low << 6:
        detector = train_detector([ArrayVideo(frames)], DetectorSettings(steps=100))
        found.append(detector.centres(frames[0], detector.detect(frames[0])))
    assert len(found[0]) >= 12
    assert np.array_equal(*found)


def test_no_large_bead_of_a_real_frame_is_split(data):
    video = open_video(data / "markers/two_sizes/frame.jpg")
    published = np.loadtxt(data / "markers/two_sizes/points2d.csv", delimiter=",", skiprows=1)
    detector = train_detector([video])
    found = detector.centres(video.frame(0), detector.detect(video.frame(0), 0.1))  # One small bead is pale.
    assert len(detector.appearance.sizes) > 1
    assert ((distances(published.reshape(-1, 4)[:, :2], found) < 4).sum(axis=1) == 1).all()
