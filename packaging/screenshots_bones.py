"""Remakes the picture of docs/bones.md: `python packaging/screenshots_bones.py`. It needs FOVEATE_DATA."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

from screenshots_markers import IMAGES, _save, _settle, _show

from foveate.formats.bones.mesh import read_mesh
from foveate.gui.application import application
from foveate.gui.shell.window import MainWindow
from foveate.markers.bones.mesh import simplified
from foveate.markers.bones.skeleton import Joint, Skeleton
from foveate.study.bones.run import read_bone, with_axes
from foveate.study.markers.part import MarkersPart


def pig_part(pig: Path) -> MarkersPart:
    part = MarkersPart.open([pig / "clip2/cam1.avi", pig / "clip2/cam2.avi"], [pig / "dlt.csv"])
    jaw, skull = (
        with_axes(read_bone(name, pig / f"bones/{name}_markers.csv"), pig / f"bones/{name}_axes.csv")
        for name in ("jaw", "skull")
    )
    jaw = replace(jaw, mesh=simplified(read_mesh(pig / "bones/jaw.obj.gz")))
    return replace(
        part, unit="cm", rate=250, skeleton=Skeleton((jaw, skull), (Joint("skull", "jaw"),), cutoff=50)
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FOVEATE_HOME"] = scratch
        application()
        window = MainWindow()
        window.resize(1366, 768)
        window.show()
        try:
            space = _show(window, pig_part(Path(os.environ["FOVEATE_DATA"]) / "markers" / "pig"))
            space.run_job()
            _settle(window)
            space.bones.pick(space.bones.skeleton.joints[0])
            space.reveal("Bones")
            space.session.switch("names")
            space.session.set_frame(12)
            space.fit_views()
            _save(window, IMAGES / "bones.png")
        finally:
            window.shut_down()
