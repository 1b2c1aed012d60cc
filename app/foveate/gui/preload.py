"""Loads the slow modules once the window is up, so that no click has to."""

import gc
from importlib import import_module
from threading import Event, Thread

from foveate.gui.shell.registry import WORKSPACES

LIBRARIES = "pyqtgraph", "numba", "scipy.ndimage"
_idle = Event()
_idle.set()


def start() -> None:
    _idle.clear()
    Thread(target=_load, name="foveate-preload").start()


def is_done() -> bool:
    return _idle.is_set()


def wait() -> None:
    """Two threads that enter one large package by different modules can each find it half made."""
    _idle.wait()


def _load() -> None:
    try:
        for name in (*(path.partition(":")[0] for path in WORKSPACES.values()), *LIBRARIES):
            import_module(name)
            gc.freeze()  # Modules are never garbage, and looking through them would stall the window.
    finally:
        _idle.set()
