"""How quickly the Organs workspace draws, from the input event to the painted window."""

import os
import time
from contextlib import contextmanager
from itertools import count, cycle

import numpy as np
from PyQt6.QtCore import QEvent, Qt
from PyQt6.QtGui import QMouseEvent

from foveate.gui.application import application
from foveate.gui.shell.window import MainWindow
from foveate.organs.image.mask import Mask
from foveate.organs.image.scan import Grid, Scan
from foveate.organs.quality.roc import Chances
from foveate.study.organs.entry import Entry
from foveate.study.organs.part import OrgansPart
from foveate.study.study import Study
from tests.benchmarks.bench_organ_geometry import ellipsoid
from tests.benchmarks.harness import Figure, data, seconds

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
FRAME_MS, GOAL_MS, STALL_MS = 1000 / 60, 33, 100


@contextmanager
def organs_window(work):
    os.environ["FOVEATE_HOME"] = str(work)
    application()
    window = MainWindow()
    window.resize(1366, 768)
    window.show()
    window.show_page("organs")
    try:
        yield window
    finally:
        window.shut_down()
        window.deleteLater()


def longest_stall(window):
    """Runs the event loop until the window is at rest. In milliseconds."""
    longest, calm, last = 0, 0, time.perf_counter()
    while calm < 100:
        application().processEvents()
        time.sleep(0.002)
        calm = calm + 1 if window.is_idle else 0
        longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
    return 1000 * longest


def drawn_ms(act, repeats=21):
    return 1000 * seconds(lambda: (act(), application().processEvents()), repeats)


def mouse(canvas, kind, x, y):
    at = canvas.to_screen(x, y)
    changed, held = (
        NONE if kind == QEvent.Type.MouseMove else LEFT,
        NONE if kind == QEvent.Type.MouseButtonRelease else LEFT,
    )
    application().sendEvent(canvas, QMouseEvent(kind, at, at, changed, held, Qt.KeyboardModifier.NoModifier))


def interactions(window, work, slices):
    shape = slices, 512, 512
    voxels = np.tile(np.random.default_rng(0).integers(-1000, 500, (1, 512, 512), np.int16), (slices, 1, 1))
    part = OrgansPart.of(work / "scan.nii", Scan(voxels, Grid.from_affine(shape, np.eye(4)[[2, 1, 0, 3]])))
    part.organs = [Entry(f"organ {n}", n, ellipsoid(shape, 0.35 / n), Mask.empty(shape)) for n in range(1, 6)]
    window.study.history.mark_saved(window.study.history.to_undo)
    window.start_study(Study(organs=part))
    longest_stall(window)
    session, canvas = window.current.session, window.current.views.slices["Axial"].canvas
    ways, places = cycle([1] * 8 + [-1] * 8), count(20, 4)
    yield "Scroll with five outlines", drawn_ms(lambda: session.step(next(ways))), FRAME_MS

    session.set_option("tool", "Brush")
    mouse(canvas, QEvent.Type.MouseButtonPress, 20, 40)
    yield "Brush drag", drawn_ms(lambda: mouse(canvas, QEvent.Type.MouseMove, next(places), 40)), GOAL_MS
    mouse(canvas, QEvent.Type.MouseButtonRelease, 20, 40)

    def dab():
        for kind in QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonRelease:
            mouse(canvas, kind, next(places), 470)

    yield "Brush stroke", drawn_ms(dab), GOAL_MS
    yield "Undo", drawn_ms(window.action("Undo").trigger), GOAL_MS

    session.step(1)
    largest, thresholds = part.organs[0].mask, cycle([0.3, 0.5, 0.7])
    panel = window.current.thresholds
    panel.chances = Chances(shape, largest.corner, largest.voxels * np.uint8(200))
    yield "Threshold drag", drawn_ms(lambda: panel.moved.emit(next(thresholds))), GOAL_MS
    yield "Longest stall after the strokes", longest_stall(window), STALL_MS


def bench_interaction(work):
    with organs_window(work) as window:
        for slices in 40, 400:
            for name, value, goal in interactions(window, work, slices):
                yield Figure(f"{name}, 512 × 512 × {slices}", value, "ms", goal, "the goal")


def bench_stalls(work):
    from foveate.formats.labels.read import holds_labels

    thorax, head = data() / "organs/thorax_ct_dicom", next((data() / "organs/head_mr/test").glob("*_image*"))
    with organs_window(work) as window:
        page = window.current

        def teach():
            part = page.session.part
            part.references = [organ for organ in part.references if "Cord" in organ.name]
            window.action("Copy reference labels to organs").trigger()
            page.trainer.panel.options.fields["budget"].setValue(5)
            longest_stall(window)
            page.teach()

        longest_stall(window)
        for name, start in {
            "opening a head": lambda: window.open_files([head]),
            "segmenting it": page.run_job,
            "opening the thorax": lambda: window.open_files([thorax]),
            "importing its RTSTRUCT": lambda: window.open_files(
                [next(filter(holds_labels, thorax.rglob("*.dcm")))]
            ),
            "teaching": teach,
        }.items():
            window.study.history.mark_saved(window.study.history.to_undo)
            start()
            yield Figure(f"Longest stall while {name}", longest_stall(window), "ms", STALL_MS, "the goal")
