"""The standalone program's entry point. It also stands in for Python when Foveate starts a process."""

import multiprocessing
import runpy
import sys

DRAWING_PROCESS = "foveate.gui.scene.server"

if __name__ == "__main__":
    multiprocessing.freeze_support()
    module = DRAWING_PROCESS if sys.argv[1:] == ["-m", DRAWING_PROCESS] else "foveate"
    runpy.run_module(module, run_name="__main__")
