"""Remakes the pictures of docs/markers.md: `python packaging/screenshots_markers.py`.

The pictures of the pig need the folder of real data in FOVEATE_DATA, and are left as they are without it.
"""

import os
import tempfile
from pathlib import Path

from PyQt6.QtTest import QTest

from foveate.formats.points.read import read_points
from foveate.gui.application import application
from foveate.gui.shell.window import MainWindow
from foveate.study.demo import heart_part
from foveate.study.markers import importing, setup
from foveate.study.markers.doubts import doubts_of
from foveate.study.markers.part import MarkersPart
from foveate.study.study import Study

IMAGES = Path(__file__).parent.parent / "docs" / "images"


def remake_marker_pictures(images: Path = IMAGES) -> None:
    images.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FOVEATE_HOME"] = scratch
        application()
        window = MainWindow()
        window.resize(1366, 768)
        window.show()
        try:
            _heart(window, Path(scratch), images)
            if data := os.environ.get("FOVEATE_DATA"):
                _pig(window, Path(data) / "markers" / "pig", images)
        finally:
            window.shut_down()


def _heart(window: MainWindow, scratch: Path, images: Path) -> None:
    space = _show(window, heart_part(scratch))
    space.run_job()
    _settle(window)
    space.session.set_frame(12)
    space.session.select([3])
    _save(window, images / "markers.png")


def _pig(window: MainWindow, pig: Path, images: Path) -> None:
    part = MarkersPart.open([pig / "clip2/cam1.avi", pig / "clip2/cam2.avi"], [pig / "dlt.csv"])
    space, path = _show(window, part), pig / "clip2/points2d.csv"
    points = read_points(path)
    points.positions[12:, [1, 6]] = points.positions[12:, [6, 1]]
    tracks = importing.tracks_of_points(part, points, path, [])
    tracks.doubts = doubts_of(tracks)
    window.do(importing.add_tracks(part, tracks, setup.resolved_cameras(part, tracks)))
    space.corrections.go_to_doubt()
    space.session.select([1, 6], space.session.doubt)
    _save(window, images / "markers_swap.png")

    window.do(importing.set_truth(part, importing.tracks_of_points(part, read_points(path), path, [])))
    space.corrections.swap()
    space.session.select([])
    space.session.switch("tracks")
    space.reveal("Threshold")
    space.threshold.panel.measure_button.click()
    _save(window, images / "markers_threshold.png")


def _show(window: MainWindow, part: MarkersPart):
    history = window.study.history
    history.mark_saved(history.to_undo)  # There is nobody to ask about unsaved work.
    window.start_study(Study(markers=part))
    _settle(window)
    return window.current


def _settle(window: MainWindow) -> None:
    quiet = 0
    while quiet < 5:
        QTest.qWait(20)
        quiet = quiet + 1 if window.is_idle else 0


def _save(window: MainWindow, path: Path) -> None:
    _settle(window)
    window.grab().save(str(path))


if __name__ == "__main__":
    remake_marker_pictures()
