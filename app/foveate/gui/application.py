"""Starts Qt, and runs the window."""

import gc
import os
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import TracebackType

from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QApplication

from foveate.errors import InputError
from foveate.gui import preload, theme
from foveate.gui.shell import recovery
from foveate.gui.shell.idle_compiler import IdleCompiler
from foveate.gui.shell.registry import WORKSPACES
from foveate.gui.shell.window import MainWindow
from foveate.log import explain

FIRST_PAINT_MS, BETWEEN_BUILDS_MS = 50, 30


def has_display() -> bool:
    if platform := os.environ.get("QT_QPA_PLATFORM"):
        return platform.partition(":")[0] not in ("offscreen", "minimal")
    return sys.platform in ("win32", "darwin") or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())


@cache
def application() -> QApplication:
    """The one QApplication, themed. With no display it draws off screen."""
    made = QApplication.instance()
    if not isinstance(made, QApplication):
        made = QApplication(["foveate"] if has_display() else ["foveate", "-platform", "offscreen"])
    made.setApplicationName("Foveate")
    made.setDesktopFileName("foveate")
    theme.apply(made)
    # Qt needs the interpreter lock back many times a frame, and by default waits 5 ms each time.
    sys.setswitchinterval(0.0005)
    return made


def show_exceptions(window: MainWindow) -> None:
    """Show what a slot raises in the window's banner. By default it would abort the process."""

    def show(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if isinstance(error, KeyboardInterrupt):
            QTimer.singleShot(0, window.close)
        else:
            window.complain(explain(error))

    sys.excepthook = show


def collect_garbage_on_gui_thread(window: MainWindow) -> None:
    """Left to itself the collector runs on any thread, and a Qt item freed on the wrong one crashes."""

    def collect() -> None:
        gc.collect(2 if gc.get_count()[2] > 600 and not window.jobs.busy else 1)

    gc.disable()
    window.destroyed.connect(lambda: gc.enable())
    timer = QTimer(window)
    timer.timeout.connect(collect)
    timer.start(200)


def prepare_workspaces(window: MainWindow) -> None:
    """Load and build them while the user reads the start page: one at a time, and never during a job."""
    names, timer = list(WORKSPACES), QTimer(window)

    def build_next() -> None:
        if preload.is_done() and not window.jobs.busy:
            window.workspace(names.pop())
        if names:
            timer.start(BETWEEN_BUILDS_MS)

    preload.start()
    timer.setSingleShot(True)
    timer.timeout.connect(build_next)
    timer.start(BETWEEN_BUILDS_MS)


def open_window() -> MainWindow:
    application()
    window = MainWindow()
    show_exceptions(window)
    collect_garbage_on_gui_thread(window)
    window.show()
    QTimer.singleShot(FIRST_PAINT_MS, lambda: prepare_workspaces(window))
    return window


def run(paths: Sequence[Path] = ()) -> None:
    """Open the window on `paths`, and return when it is closed."""
    if not (has_display() or os.environ.get("QT_QPA_PLATFORM")):
        raise InputError(
            "there is no display to open the window on; `foveate --help` lists what runs without one"
        )
    window = open_window()
    QTimer.singleShot(FIRST_PAINT_MS, lambda: window.open_files(paths))
    if paths and recovery.abandoned():
        window.say("Unsaved work from a window that did not close properly is on the Start page.", stays=True)
    compiler = IdleCompiler(window.jobs)
    application().exec()
    compiler.stop()
