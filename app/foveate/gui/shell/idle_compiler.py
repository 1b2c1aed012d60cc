"""Runs `foveate prepare` while the window has nothing to do, so that the first job need not compile."""

import os
import subprocess
import sys
from collections.abc import Sequence
from threading import Thread

from PyQt6.QtCore import QTimer

from foveate.gui.jobs import Jobs

IDLE_MS = 2000
PREPARE = sys.executable, "-m", "foveate", "prepare"


class IdleCompiler:
    """In a process of its own, since compiling holds the interpreter lock. Any job stops it for a while."""

    def __init__(self, jobs: Jobs, command: Sequence[str] = PREPARE) -> None:
        self._jobs, self._command, self._is_over = jobs, command, False
        self.process: subprocess.Popen[bytes] | None = None
        self._timer = QTimer(jobs)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._start)
        self._timer.start(IDLE_MS)
        jobs.changed.connect(self._follow_jobs)

    def stop(self) -> None:
        """What it has compiled so far is kept."""
        self._timer.stop()
        if self.process:
            self._is_over = self.process.poll() is not None
            self.process.terminate()  # It removes its temporary files, and is not waited for.
            Thread(target=self.process.wait, daemon=True).start()
            self.process = None

    def _follow_jobs(self) -> None:
        self.stop()
        if not (self._jobs.busy or self._is_over):
            self._timer.start(IDLE_MS)

    def _start(self) -> None:
        self.process = subprocess.Popen(
            self._command,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONSAFEPATH": "1"},  # Import nothing from the user's current folder.
            creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
        )
        if sys.platform != "win32":
            os.setpriority(os.PRIO_PROCESS, self.process.pid, 19)
