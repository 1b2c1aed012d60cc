"""Remakes the pictures of docs/organs.md: `python packaging/screenshots_organs.py`.

They show the neck CT and head MR sets, so FOVEATE_DATA must name the folder of real data.
"""

import os
import tempfile
from pathlib import Path

from PyQt6.QtTest import QTest

from foveate.gui.application import application
from foveate.gui.shell.window import MainWindow

IMAGES = Path(__file__).parent.parent / "docs" / "images"
SETTLED_AFTER = 15  # quiet turns of 20 ms


def remake_organ_pictures(images: Path = IMAGES) -> None:
    scans = Path(os.environ["FOVEATE_DATA"]) / "organs"
    with tempfile.TemporaryDirectory() as os.environ["FOVEATE_HOME"]:
        application()
        window = MainWindow()
        window.setFixedSize(1366, 768)
        window.show()

        def after(*steps, picture=""):
            for step in steps:
                step()
                for _ in range(SETTLED_AFTER):
                    QTest.qWait(20)
                    while not window.is_idle:
                        QTest.qWait(20)
            window.study.history.mark_saved(window.study.history.to_undo)
            if picture:
                window.grab().save(str(images / picture))

        try:
            after(lambda: window.open_files([min((scans / "head_mr/test").glob("*_image.nii.gz"))]))
            page = window.current
            after(page.run_job, picture="organs.png")
            after(
                lambda: window.open_files([min((scans / "neck_ct/test").glob("*_image.nii.gz"))]),
                page.run_job,
            )
            mandible = next(entry for entry in page.session.organs if entry.name == "mandible")
            after(lambda: page.session.select(mandible, go=True), page.views.zoom_to_organ)
            after(lambda: page.reveal("Attention"), picture="organs_attention.png")
        finally:
            window.shut_down()


if __name__ == "__main__":
    remake_organ_pictures()
