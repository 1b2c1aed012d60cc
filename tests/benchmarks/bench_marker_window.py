"""How quickly the Markers workspace plays and draws edits, on the pig's 1024² videos."""

import os
import tempfile
import time
from contextlib import contextmanager
from itertools import count

import numpy as np
from PyQt6.QtCore import QEventLoop, QTimer

from foveate.formats.points.read import read_points
from foveate.gui.application import application
from foveate.gui.shell.window import MainWindow
from foveate.gui.viewers.canvas import Pointer
from foveate.markers.tracks import Doubt, Source, Tracks
from foveate.markers.video import Video
from foveate.study.markers import detecting, setup
from foveate.study.markers.blocks import retriangulate
from foveate.study.markers.part import MarkersPart
from foveate.study.study import Study
from tests.benchmarks.harness import Figure, data, seconds

SIZES = (2_000, 10), (20_000, 50)  # frames and markers


class Looped(Video):
    """A clip repeated to any length. Every frame is still decoded."""

    def __init__(self, video, frames):
        self.video, self.length, self.name, self.shape = video, frames, video.name, video.shape

    def __len__(self):
        return self.length

    def frame(self, index):
        return self.video.frame(index % len(self.video))


def pig_clip():
    pig = data() / "markers/pig"
    return MarkersPart.open([pig / "clip2/cam1.avi", pig / "clip2/cam2.avi"], [pig / "dlt.csv"])


def long_pig(frames, markers):
    """The published points, looped, with shifted copies to make up the count."""
    part, published = pig_clip(), read_points(data() / "markers/pig/clip2/points2d.csv").positions
    tracks = Tracks.empty(frames, [f"marker{number:03}" for number in range(markers)])
    tracks.points2d[:] = published[np.arange(frames) % len(published)][:, np.arange(markers) % 10]
    tracks.points2d[..., 0] += 25 * (np.arange(markers) // 10)[:, None]
    tracks.source[:] = Source.SEEN
    tracks.doubts = [
        Doubt(tracks.names[at % markers], at, at + 3, "faint") for at in range(50, frames - 9, 97)
    ]
    cameras = setup.resolved_cameras(part, tracks)
    retriangulate(tracks, cameras)
    return MarkersPart([Looped(video, frames) for video in part.videos], tracks, cameras=cameras)


def wait(duration):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * duration), loop.quit)
    loop.exec()


def settle(window):
    wait(0.05)
    while not window.is_idle:
        wait(0.05)


@contextmanager
def workspace(part, work):
    os.environ["FOVEATE_HOME"] = tempfile.mkdtemp(dir=work)
    application()
    window = MainWindow()
    window.resize(1366, 768)
    window.show()
    window.start_study(Study(part))
    if part.tracks.names:
        window.current.session.select([2])
    settle(window)
    try:
        yield window.current
    finally:
        window.shut_down()
        window.hide()


def drawn_ms(change):
    def act():
        change()
        application().processEvents()

    return 1000 * seconds(act, repeats=21)


def bench_playing(work):
    for frames, markers in SIZES:
        with workspace(long_pig(frames, markers), work) as space:
            for mode in "as recorded", "enhanced":
                painted = set()
                space.views[1].canvas.overlays.append(
                    lambda *_, to=painted: to.add(space.views[1].shown.frame)
                )
                space.player.play_or_stop()
                wait(3)
                space.player.stop()
                name = f"Playing two 1024² videos {mode}, {frames} frames, {markers} markers"
                yield Figure(name, len(painted) / 3, "frames/s", 60, "the goal")
                space.session.switch("enhance")
                settle(space.shell)


def edit_times(space):
    tool, history, turns = space.views[0].point_tool, space.shell.study.history, count()
    x, y = space.views[0].point_of(2)

    def drop():
        tool.press(Pointer(x, y))
        tool.drag(Pointer(x + 30, y))
        tool.drag(Pointer(x + 1, y))
        tool.release(Pointer(x + 1, y))

    tool.press(Pointer(x, y))
    yield "Dragging a point", drawn_ms(lambda: tool.drag(Pointer(x + 9 + next(turns), y)))
    tool.let_go()
    yield "Dropping a point, with snapping", drawn_ms(drop)
    yield "Undoing that", drawn_ms(history.undo)
    space.session.select([2, 3])
    yield "Swapping two whole tracks", drawn_ms(space.corrections.swap)
    yield "Undoing that", drawn_ms(history.undo)


def bench_edits(work):
    for frames, markers in SIZES:
        with workspace(long_pig(frames, markers), work) as space:
            for name, taken in edit_times(space):
                yield Figure(f"{name}, {frames} frames, {markers} markers", taken, "ms", 33, "the goal")


def bench_threshold(work):
    part = long_pig(*SIZES[-1])
    part.detector = detecting.train(part)
    with workspace(part, work) as space:
        space.reveal("Threshold")
        panel, turns = space.threshold.panel, count()
        panel.measure_button.click()
        settle(space.shell)
        panel.slider.setSliderDown(True)
        taken = drawn_ms(lambda: panel.slider.setSliderPosition(50 + 40 * next(turns)))
        yield Figure(f"Dragging the threshold, {part.frames} frames", taken, "ms", 33, "the goal")


def bench_stall(work):
    with workspace(pig_clip(), work) as space:
        ticks, timer = [time.perf_counter()], QTimer()
        timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
        timer.start(5)
        space.run_job()
        settle(space.shell)
        timer.stop()
        assert len(space.session.tracks.names) == 10
        yield Figure(
            "Longest stall while training and tracking the pig",
            1000 * np.diff(ticks).max(),
            "ms",
            100,
            "the goal",
        )
