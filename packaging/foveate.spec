"""The PyInstaller recipe. `python packaging/launch.py freeze` builds dist/foveate with it."""

import os
import runpy
import shutil
import subprocess
import sys
from importlib import resources
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules
from PyQt6.QtCore import QSize
from PyQt6.QtGui import QImageReader

HERE = Path(SPECPATH)
ICON = resources.files("foveate_resources") / "icon.svg"
# These import their own modules by name or from compiled code, which PyInstaller cannot follow.
BY_NAME = "foveate", "imagecodecs", "isal", "pydicom", "skimage.color"
WITH_DATA = "foveate", "foveate_resources", "reportlab", "trimesh"


def icon_picture():
    """PyInstaller turns a PNG into the icon format of Windows or macOS."""
    reader, picture = QImageReader(str(ICON)), str(Path(workpath) / "foveate.png")
    reader.setScaledSize(QSize(256, 256))
    if not reader.read().save(picture):
        raise OSError(f"{ICON}: {reader.errorString()}")
    return picture


analysis = Analysis(
    [str(HERE / "frozen.py")],
    hiddenimports=[
        "foveate_resources",
        *(f"matplotlib.backends.backend_{kind}" for kind in ("agg", "pdf", "svg")),
        *(name for package in BY_NAME for name in collect_submodules(package)),
    ],
    datas=[file for package in WITH_DATA for file in collect_data_files(package, excludes=["**/__pycache__"])],
    # numba keeps compiled code only for functions whose source file it can find.
    module_collection_mode={"foveate": "py"},
    excludes=["cv2", "dask", "distributed", "hypothesis", "mypy", "pytest", "tkinter"],
)
picture = icon_picture()
program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    name="foveate",
    exclude_binaries=True,
    icon=None if sys.platform == "linux" else picture,
)
folder = Path(COLLECT(program, analysis.binaries, analysis.datas, name="foveate").name)
if sys.platform == "linux":
    shutil.copy(HERE / "foveate.desktop", folder)
    shutil.copy(ICON, folder / "foveate.svg")
shutil.copy(HERE.parent / "LICENSE", folder)

# The program compiles its inner loops into its own folder, for each kind of processor that this one can run.
for generation in runpy.run_path(str(HERE / "frozen.py"))["generations"]() or [None]:
    settings = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    settings |= {"NUMBA_CPU_NAME": generation} if generation else {}
    subprocess.run([folder / Path(program.name).name, "prepare"], env=settings, check=True)
