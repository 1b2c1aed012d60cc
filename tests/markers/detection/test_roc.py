import numpy as np
import pytest

from foveate.markers.detection.appearance import Appearance
from foveate.markers.detection.comparison import rivals
from foveate.markers.detection.roc import evaluate
from foveate.markers.detection.truth import KnownFrame, Truth, given_truth, synthetic_truth


class Scripted:
    appearance = Appearance(6)

    def for_view(self, view):
        return self

    def centres(self, frame, found):
        return found

    def detect(self, frame, threshold):
        return np.array([[10, 10, 0.9], [11, 10, 0.8], [70, 70, 0.7], [31, 30, 0.4], [90, 9, 0.3]])


@pytest.fixture
def roc():
    markers = np.array([[10.0, 10], [30, 30], [50, 50]])
    return evaluate(Scripted(), Truth([KnownFrame(1, 7, None, markers, np.array([[70, 71]]))], ""))


def test_a_marker_counts_once_and_ignored_places_not_at_all(roc):
    assert [roc.at(threshold) for threshold in (1, 0.9, 0.5, 0)] == [
        (0, 0, 3),
        (1, 0, 2),
        (1, 1, 2),
        (2, 2, 1),
    ]
    assert roc.average_precision == pytest.approx((1 + 2 / 3) / 3)
    assert roc.area_up_to(2) == pytest.approx((1 / 3 + 2 / 3) / 2)


def test_the_worst_mistakes_come_first(roc):
    expected = [("missed", 1, 7, 50, 50, 0), ("false", 1, 7, 11, 10, 0.8), ("missed", 1, 7, 30, 30, 0.4)]
    assert roc.mistakes(0.5) == expected


def test_given_truth_takes_only_frames_with_points(filmed):
    points = np.full_like(filmed.points2d, np.nan)
    points[4, :3, 1] = filmed.points2d[4, :3, 1]
    (known,) = given_truth(filmed.videos, points).frames
    assert (known.view, known.index, len(known.markers)) == (1, 4, 3)


def test_networks_beat_the_template_on_held_out_synthetic_markers(filmed, learnt):
    truth = synthetic_truth(filmed.videos, learnt)
    default, paper, template = (evaluate(each, truth).area for each in rivals(filmed.videos, learnt).values())
    assert default > 0.95
    assert default > paper > template
