"""Remakes every picture in docs/images: `python packaging/screenshots.py`.

Pictures of real data need its folder in FOVEATE_DATA, and are left as they are without it.
"""

import os
import subprocess
import sys
from pathlib import Path

from PIL import Image

HERE = Path(__file__).resolve().parent
IMAGES = HERE.parent / "docs" / "images"
GAP = 16


def remake_pictures() -> None:
    """Each set has a process of its own, so that none inherits another's window or settings."""
    subprocess.run([sys.executable, HERE / "screenshots_markers.py"], check=True)
    if os.environ.get("FOVEATE_DATA"):
        subprocess.run([sys.executable, HERE / "screenshots_organs.py"], check=True)
        subprocess.run([sys.executable, HERE / "screenshots_bones.py"], check=True)
        side_by_side([IMAGES / "bones.png", IMAGES / "organs.png"], IMAGES / "window.png")


def side_by_side(paths: list[Path], out: Path) -> None:
    left, right = map(Image.open, paths)
    both = Image.new("RGB", (left.width + GAP + right.width, left.height), "white")
    both.paste(left)
    both.paste(right, (left.width + GAP, 0))
    both.save(out)


if __name__ == "__main__":
    remake_pictures()
