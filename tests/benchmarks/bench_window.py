"""The window's frame: starting, saving and opening, cancelling, thresholds, 3D and the demo."""

import os
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
from PyQt6.QtCore import QTimer

from foveate.gui.application import application
from foveate.gui.scene.shapes import Surface, Viewpoint
from foveate.gui.viewers.view3d import render
from foveate.gui.widgets.threshold_panel import Curve, ThresholdPanel
from foveate.organs.surface import surface
from foveate.simulate.phantom import head_phantom
from foveate.study.saving import load_study, save_study
from foveate.study.study import Study
from tests.benchmarks.bench_marker_window import SIZES, drawn_ms, long_pig, pig_clip, settle, workspace
from tests.benchmarks.harness import Figure, command, data, seconds

# The real entry point, ended by the first timer after the start page is drawn.
FIRST_PAINT = """
import os
from foveate.gui import preload
preload.start = lambda: os._exit(0)
from foveate.cli.main import main
main([])
"""
BARE_QT = (
    "from PyQt6.QtWidgets import *; a = QApplication([]); w = QMainWindow(); w.show(); a.processEvents()"
)

# In a new process, as a user meets it: nothing is loaded yet.
COLD_OPENING = """
import sys, time
from pathlib import Path
from PyQt6.QtCore import QTimer
from foveate.gui.application import application, open_window
window, ticks, timer, calm = open_window(), [], QTimer(), []
def tick():
    ticks.append(time.perf_counter())
    if len(ticks) == 10:
        window.open_files([Path(name) for name in sys.argv[1:]])
    if window.study.parts and window.is_idle:
        calm.append(ticks[-1])
    if len(calm) > 20 or window.banner.text():
        application().exit()
timer.timeout.connect(tick)
timer.start(5)
application().exec()
window.shut_down()
print(calm[0] - ticks[9], max(after - before for before, after in zip(ticks, ticks[1:])))
"""


def python(work, *arguments):
    line, environment = [sys.executable, "-c", *map(str, arguments)], os.environ | {"FOVEATE_HOME": str(work)}
    return subprocess.run(
        line, check=True, capture_output=True, text=True, env=environment, timeout=60
    ).stdout


def stall_ms(window, act):
    ticks, timer = [time.perf_counter()], QTimer()
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start(5)
    act()
    settle(window)
    return 1000 * np.diff(ticks).max()


def bench_start(work):
    bare = seconds(lambda: python(work, BARE_QT))
    yield Figure(
        "Start to a usable window",
        seconds(lambda: python(work, FIRST_PAINT)),
        "s",
        bare,
        "an empty Qt window",
    )


def bench_opening(work):
    pig = data() / "markers/pig"
    inputs = {
        "two 1024² videos": [pig / "clip2/cam1.avi", pig / "clip2/cam2.avi", pig / "dlt.csv"],
        "a head MR": [min(data().glob("organs/head_mr/test/*_image.nii.gz"))],
        "a 512² × 134 DICOM CT": [data() / "organs/thorax_ct_dicom"],
    }
    for name, paths in inputs.items():
        taken, stall = map(float, python(work, COLD_OPENING, *paths).split())
        yield Figure(f"Opening {name} in a new window", taken)
        yield Figure("  longest stall meanwhile", 1000 * stall, "ms", 100, "the goal")


def bench_saving(work):
    for frames, markers in SIZES:
        part, path, size = (
            long_pig(frames, markers),
            work / f"{frames}.foveate",
            f"{frames} frames, {markers} markers",
        )
        part.tracks.points2d += np.random.default_rng(0).normal(
            0, 0.1, part.tracks.points2d.shape
        )  # A loop would pack too well.
        study = Study(replace(part, videos=[], references=[]))
        plain = seconds(
            lambda part=part: np.savez_compressed(work / "plain", part.tracks.points2d, part.tracks.points3d),
            1,
        )
        yield Figure(
            f"Saving a study, {size}",
            seconds(lambda at=(study, path): save_study(*at), 1),
            "s",
            plain,
            "numpy.savez_compressed of its points",
        )
        yield Figure(f"Opening a study, {size}", seconds(lambda path=path: load_study(path), 1))
        with workspace(part, work) as space:
            space.shell.study.path = work / f"window{frames}.foveate"
            yield Figure(
                f"Longest stall while saving, {size}",
                stall_ms(space.shell, space.shell.document.save),
                "ms",
                100,
                "the goal",
            )


def bench_cancel(work):
    with workspace(pig_clip(), work) as space:
        jobs, waits = space.shell.jobs, []
        space.run_job()  # so that compiling is not counted
        settle(space.shell)
        space.shell.study.history.undo()
        for delay in 0.1, 0.3, 0.6:
            space.run_job()
            time.sleep(delay)
            jobs.cancel_all()
            waits.append(seconds(jobs.join, 1))
        yield Figure("From Cancel until tracking's thread has ended", max(waits), "s", 1, "the goal")


def bench_threshold(work):
    application()
    for count in 100_000, 1_000_000:
        levels = np.linspace(1, 0, count)
        panel = ThresholdPanel("", "false", "found", least_x=0.01)
        panel.show_curves(
            [
                Curve(name, levels, 50 * (1 - levels) ** 4, 1 - levels, 1, lambda _: (1, 2, 3))
                for name in "abc"
            ],
            "",
        )
        panel.show()
        thresholds = iter(levels[:: count // 50])
        taken = drawn_ms(lambda plot=panel.plot, thresholds=thresholds: plot.dragged.emit(next(thresholds)))
        yield Figure(
            f"Moving the threshold on three ROC curves of {count} points", taken, "ms", 33, "the goal"
        )


def bench_3d(work):
    case = head_phantom(organs="EB")
    for organ in case.organs:
        mesh = surface(organ.mask, case.scan.grid)
        shapes = [Surface(mesh.vertices, mesh.triangles, (200, 200, 200))]
        viewpoint = Viewpoint().fitted(shapes)
        taken = seconds(lambda scene=(shapes, viewpoint): render(*scene, (500, 400)), 9)
        yield Figure(
            f"Drawing {len(mesh.triangles)} triangles at 500 × 400",
            1000 * taken,
            "ms",
            33,
            "30 frames a second",
        )


def bench_demo(work):
    taken, memory = command("demo", "--out", work / "demo", FOVEATE_HOME=str(work))
    yield Figure("foveate demo --out", taken)
    yield Figure("  peak memory", memory, "MB")
