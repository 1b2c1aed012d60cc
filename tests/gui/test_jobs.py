import sys
import threading

import pytest
from PyQt6.QtCore import Qt

from foveate.errors import InputError
from foveate.gui.application import show_exceptions
from foveate.gui.loader import Loader
from foveate.gui.shell.job_bar import time_left


def test_a_job_works_off_the_gui_thread_and_delivers_on_it(window, settle):
    seen = []
    window.jobs.run(
        "Work", lambda _: threading.current_thread(), lambda on: seen.extend([on, threading.current_thread()])
    )
    settle(window)
    assert [thread is threading.main_thread() for thread in seen] == [False, True]


def test_cancel_ends_a_job_at_once_and_drops_its_result(window, qtbot, settle):
    stuck, results = threading.Event(), []
    job = window.jobs.run(
        "Work", lambda _: stuck.wait(), results.append, ended=lambda: results.append("ended")
    )
    qtbot.mouseClick(window.job_bar.cancel, Qt.MouseButton.LeftButton)
    assert job.progress.cancel.is_set() and not window.jobs.busy and window.job_bar.isHidden()
    stuck.set()
    window.jobs.join()
    settle(window)
    assert results == ["ended"]


def test_stopping_early_keeps_the_result(window, qtbot, settle):
    def work(progress):
        progress.update(0.25, "learning")
        return progress.finish_early.wait()

    results = []
    window.jobs.run("Training", work, results.append, can_finish_early=True)
    qtbot.waitUntil(lambda: window.job_bar.text.text() == "Training: learning")
    assert window.job_bar.bar.value() == 250
    qtbot.mouseClick(window.job_bar.finish, Qt.MouseButton.LeftButton)
    settle(window)
    assert results == [True]


def test_bad_input_becomes_one_line(window, settle):
    def work(progress):
        raise InputError("<b>a</b>.avi: is empty")

    window.jobs.run("Opening", work)
    settle(window)
    assert window.banner.isVisible() and window.banner.text() == "<b>a</b>.avi: is empty"


@pytest.mark.parametrize(("seconds", "words"), [(None, ""), (0.2, "1 s left"), (600, "10 min left")])
def test_time_left(seconds, words):
    assert time_left(seconds) == words


def test_a_loader_skips_the_requests_that_were_superseded(window, settle):
    loader, go, delivered = Loader(window), threading.Event(), []
    loader.request(lambda: go.wait() and "first", delivered.append)
    for number in range(50):
        loader.request(lambda number=number: number, delivered.append)
    go.set()
    settle(window)
    assert delivered == ["first", 49]
    loader.request(lambda: "stale", delivered.append)
    loader.drop()
    settle(window)
    assert delivered == ["first", 49]


def test_a_fault_in_a_job_is_shown_as_one_and_logged(window, settle, home, monkeypatch):
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    show_exceptions(window)
    window.jobs.run("Work", lambda _: {}["missing"])
    settle(window)
    assert "fault of Foveate" in window.banner.text() and str(home) in window.banner.text()
    assert "KeyError" in (home / "foveate.log").read_text()
