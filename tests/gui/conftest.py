"""The window as tests get it: with its own settings, scripted answers, and a check for leaks."""

import gc
import threading
from collections import deque

import pytest
from PyQt6.QtCore import QEvent, QPointF, Qt
from PyQt6.QtGui import QMouseEvent

from foveate.gui.application import application
from foveate.gui.loader import Loader
from foveate.gui.shell.window import MainWindow
from foveate.gui.widgets import dialogs

QUESTIONS = "ask", "ask_text", "ask_number", "choose", "open_files", "open_file", "open_folder", "save_file"
PATIENCE_MS = 300_000


@pytest.fixture(scope="session")
def qapp():
    return application()


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """The folder of settings and autosaves."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("FOVEATE_HOME", str(folder))
    return folder


@pytest.fixture(autouse=True)
def _garbage_on_gui_thread():
    gc.disable()
    yield
    gc.collect(0)
    gc.enable()


class Answers(deque):
    """What the user will answer to the next dialogs. `asked` holds the questions so far."""

    def __init__(self):
        super().__init__()
        self.asked = []

    def give(self, parent, question, *arguments, **options):
        self.asked.append(question)
        assert self, f"The window asked unexpectedly: {question}"
        return self.popleft()


@pytest.fixture
def answers(monkeypatch):
    scripted = Answers()
    for name in QUESTIONS:
        monkeypatch.setattr(dialogs, name, scripted.give)
    return scripted


@pytest.fixture
def new_window(qtbot, answers):
    """Makes windows of 1366 × 768. An exception in a slot, or a thread left behind, fails the test."""
    made, before = [], set(threading.enumerate())

    def make():
        window = MainWindow()
        made.append(window)
        window.resize(1366, 768)
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        return window

    yield make
    for window in made:
        window.shut_down()
        window.jobs.join(PATIENCE_MS / 1000)
        window.hide()
        window.deleteLater()
    application().sendPostedEvents(None, QEvent.Type.DeferredDelete)
    left = [thread.name for thread in set(threading.enumerate()) - before]
    assert not [name for name in left if name.startswith(("foveate-job", "foveate-loader", "Thread-"))]


@pytest.fixture
def window(new_window):
    return new_window()


@pytest.fixture
def settle(qtbot):
    """`settle(widget)` waits until its jobs and loaders are idle, and what they gave is drawn."""

    def wait(widget):
        def is_idle():
            application().processEvents()
            has_jobs = isinstance(widget, MainWindow) and widget.jobs.busy
            return not (has_jobs or any(loader.busy for loader in widget.findChildren(Loader)))

        qtbot.waitUntil(lambda: is_idle() and is_idle(), timeout=PATIENCE_MS)

    return wait


@pytest.fixture
def drag(qapp):
    """`drag(canvas, (x, y), ...)` presses, moves and releases at positions in the image. One is a click."""

    def act(canvas, *points, button=Qt.MouseButton.LeftButton, modifiers=Qt.KeyboardModifier.NoModifier):
        none, kind = Qt.MouseButton.NoButton, QEvent.Type
        path = [getattr(canvas, "to_screen", QPointF)(*point) for point in points]
        steps = [(kind.MouseMove, path[0], none, none), (kind.MouseButtonPress, path[0], button, button)]
        steps += [(kind.MouseMove, at, none, button) for at in path[1:]]
        for step, at, changed, held in [*steps, (kind.MouseButtonRelease, path[-1], button, none)]:
            qapp.sendEvent(canvas, QMouseEvent(step, at, canvas.mapToGlobal(at), changed, held, modifiers))

    return act
