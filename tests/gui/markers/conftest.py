import numpy as np
import pytest
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QKeySequence
from PyQt6.QtTest import QTest

from foveate.markers.tracks import Doubt, Source, Tracks
from foveate.markers.video import ArrayVideo
from foveate.simulate.heart import Heart
from foveate.study.markers.blocks import retriangulate
from foveate.study.markers.part import MarkersPart
from foveate.study.study import Study


@pytest.fixture(scope="session")
def heart():
    return Heart(seed=2, frames=20, markers=8)


@pytest.fixture(scope="session")
def heart_videos(heart):
    return [ArrayVideo(np.stack(list(video.frames()))) for video in heart.videos]


@pytest.fixture
def space(window, heart, heart_videos, settle):
    """The workspace, showing a perfectly tracked heart with two doubts."""
    tracks = Tracks.empty(20, list("abcdefgh"))
    tracks.points2d[:], tracks.source[:] = heart.points2d, Source.SEEN
    tracks.doubts = [Doubt("c", 12, 14, "it is <b>faint"), Doubt("b", 5, 5, "it passes close to a")]
    retriangulate(tracks, heart.cameras)
    window.workspace("markers").docks["3D"].hide()  # Its drawing process takes long to start.
    window.start_study(Study(MarkersPart(heart_videos, tracks, cameras=list(heart.cameras))))
    settle(window)
    return window.current


@pytest.fixture
def press(window, settle):
    """`press("Right", "Ctrl+Z")` types keys, and waits for what each starts."""

    def type_keys(*keys):
        for key in keys:
            QTest.keySequence(window.focusWidget() or window, QKeySequence(key))
            settle(window)

    return type_keys


@pytest.fixture
def double_click(qapp):
    def act(canvas, point):
        at = canvas.to_screen(*point).toPoint()
        QTest.mouseDClick(canvas, Qt.MouseButton.LeftButton, pos=at)
        QTest.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=at)

    return act
