"""Asks the drawing process for pictures. Safe to call from any thread.

Without a working OpenGL, VTK crashes the process that it is in; and loading it or drawing in
software would stall the window. In a process of its own it can do neither.
"""

import atexit
import os
import pickle
import subprocess
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from threading import Lock
from typing import Any

from foveate.arrays import Array
from foveate.gui.scene.shapes import Shape, Viewpoint


class NoOpenGL(Exception):
    def __init__(self) -> None:
        super().__init__(
            "3D needs OpenGL 3.2, which does not work on this display. Everything else works without it. "
            "Updating the graphics driver, or installing Mesa, usually helps."
        )


class Renderer:
    def __init__(self, command: Iterable[str] = (sys.executable, "-m", "foveate.gui.scene.server")) -> None:
        self._command = list(command)
        self._lock = Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._sent: dict[int, Shape] = {}  # Holding the shapes keeps their ids from being used again.

    def draw(
        self,
        shapes: Iterable[Shape],
        viewpoint: Viewpoint,
        size: tuple[int, int],
        background: tuple[int, int, int],
    ) -> Array:
        """RGB (height, width, 3) for a `size` of (width, height). Raises NoOpenGL."""
        return self._ask(shapes, viewpoint, size, "draw", background)

    def pick(
        self,
        shapes: Mapping[str, Shape],
        viewpoint: Viewpoint,
        size: tuple[int, int],
        at: tuple[float, float],
    ) -> tuple[str, Array] | None:
        """The name of the nearest shape under a position in the picture, and the point on it."""
        hit = self._ask(shapes.values(), viewpoint, size, "pick", at)
        return hit and (next(name for name, shape in shapes.items() if id(shape) == hit[0]), hit[1])

    def close(self) -> None:
        process, self._process, self._sent = self._process, None, {}
        if process:
            with suppress(OSError), process:
                process.kill()

    def _ask(
        self,
        shapes: Iterable[Shape],
        viewpoint: Viewpoint,
        size: tuple[int, int],
        question: str,
        argument: object,
    ) -> Any:
        with self._lock:
            shown = {id(shape): shape for shape in shapes}
            new = {number: None if number in self._sent else shape for number, shape in shown.items()}
            try:
                process = self._process = self._process or self._start()
                assert process.stdin and process.stdout
                pickle.dump(((new, viewpoint, size), question, argument), process.stdin)
                process.stdin.flush()
                self._sent = shown
                return pickle.load(process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError) as error:
                self.close()
                raise NoOpenGL from error

    def _start(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONSAFEPATH": "1"},  # Import nothing from the user's current folder.
        )


RENDERER = Renderer()
atexit.register(RENDERER.close)
