"""Remakes every picture in docs/images: `python packaging/screenshots.py`.

Pictures of real data need its folder in FOVEATE_DATA, and are left as they are without it.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
IMAGES = HERE.parent / "docs" / "images"


def remake_pictures() -> None:
    """Each set has a process of its own, so that none inherits another's window or settings."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FOVEATE_HOME"] = scratch
        subprocess.run([sys.executable, "-m", "foveate", "demo", "--out", scratch], check=True)
        shutil.copyfile(Path(scratch, "window.png"), IMAGES / "window.png")
    subprocess.run([sys.executable, HERE / "screenshots_markers.py"], check=True)
    if os.environ.get("FOVEATE_DATA"):
        subprocess.run([sys.executable, HERE / "screenshots_organs.py"], check=True)
        subprocess.run([sys.executable, HERE / "screenshots_bones.py"], check=True)


if __name__ == "__main__":
    remake_pictures()
