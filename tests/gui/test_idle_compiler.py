import sys
from threading import Event

from foveate.gui.jobs import Jobs
from foveate.gui.shell import idle_compiler


def test_compiling_makes_way_for_a_job_and_goes_on_after_it(qtbot, monkeypatch):
    monkeypatch.setattr(idle_compiler, "IDLE_MS", 1)
    jobs, finish = Jobs(), Event()
    compiler = idle_compiler.IdleCompiler(jobs, [sys.executable, "-c", "import time; time.sleep(300)"])
    qtbot.waitUntil(lambda: compiler.process is not None)
    first = compiler.process
    jobs.run("Tracking", lambda _: finish.wait())
    assert first.wait(200) != 0 and compiler.process is None
    finish.set()
    qtbot.waitUntil(lambda: compiler.process is not None, timeout=200_000)
    second = compiler.process
    compiler.stop()
    assert second.wait(200) != 0
