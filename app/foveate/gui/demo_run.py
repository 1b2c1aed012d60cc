"""`foveate demo`: the demos in a window that stays open, or in one that is only photographed."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from PyQt6.QtCore import Qt, QTimer

from foveate.errors import InputError
from foveate.formats.own_results import own_results
from foveate.gui import pictures
from foveate.gui.application import FIRST_PAINT_MS, application, collect_garbage_on_gui_thread, open_window
from foveate.gui.demo import Demo
from foveate.gui.shell.window import PREFERRED_SIZE, MainWindow
from foveate.progress import SILENT, Progress
from foveate.study.saving import save_study
from foveate.study.study import ENDING, Study

PICTURES = {"bones": "window_bones.png", "markers": "window.png", "organs": "window_organs.png"}


def show(seed: int = 0) -> None:
    QTimer.singleShot(FIRST_PAINT_MS, Demo(open_window(), seed=seed).start)
    application().exec()


def record(out: Path, seed: int = 0, progress: Progress = SILENT) -> list[str]:
    """Write the inputs, the results, the study and pictures to `out`. Returns what to tell the user."""
    kept: list[str] = []
    with own_results("demo", kept.append, out):
        lines = _record(out, seed, progress)
    return [*kept, *lines]


def _record(out: Path, seed: int, progress: Progress) -> list[str]:
    application()
    window, errors = MainWindow(), list[BaseException]()
    window.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    window.setFixedSize(PREFERRED_SIZE)
    window.show()
    window.jobs.failed.connect(errors.append)
    verdicts: list[str] = []

    def wait(until: Callable[[], object]) -> None:
        calm = 0
        while calm < 3:  # Drawing one thing may ask for another.
            application().processEvents()
            if errors:
                raise errors[0]
            for job in window.jobs.running:
                progress.update(job.fraction, job.title)
            calm = calm + 1 if until() else 0
            time.sleep(0.01)

    def perform(*jobs: str) -> Study:
        demo, ends = Demo(window, jobs, out / "inputs", seed, plays=False), list[bool]()
        demo.ended.connect(lambda: ends.append(True))
        demo.start()
        wait(lambda: ends)
        if len(demo.verdicts) < len(jobs):
            raise InputError(window.banner.text() or "the demo found nothing")
        for job, verdict in zip(jobs, demo.verdicts, strict=True):
            window.show_page("organs" if job == "organs" else "markers")
            window.say(verdict, stays=True)
            wait(lambda: window.is_idle)
            pictures.write_picture(out / PICTURES[job], window.grab().toImage())
        verdicts.extend(demo.verdicts)
        return window.study

    hook, sys.excepthook = sys.excepthook, lambda kind, error, trace: errors.append(error)
    collect_garbage_on_gui_thread(window)
    try:
        _write_bones(perform("bones"), out / "bones")
        study = _write_results(perform("markers", "organs"), out)
    finally:
        window.shut_down()
        window.deleteLater()
        sys.excepthook = hook
    return [*verdicts, f"The results and window.png are in {out}. To look at them: foveate {study}"]


def _write_bones(study: Study, out: Path) -> None:
    from foveate.study.bones.run import write_trial_motion
    from foveate.study.tracking_run import write_results

    assert study.markers
    write_results(out, study.markers, study=out / f"knee{ENDING}")
    write_trial_motion(out, study.markers)


def _write_results(study: Study, out: Path) -> Path:
    from foveate.study import demo, tracking_run

    assert study.markers and study.organs
    tracking_run.write_results(out / "markers", study.markers)
    demo.write_head_results(out / "organs", study.organs)
    path = out / f"demo{ENDING}"
    save_study(study, path)
    return path
