"""What the bones take from a CT scan: its beads, and the surfaces of its organs."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtGui import QColor, QPainter, QPen, QPixmap
from PyQt6.QtWidgets import QDialog, QDialogButtonBox, QLabel, QWidget

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.bones.mesh import MESH_ENDINGS, read_mesh
from foveate.formats.scans.read import SCAN_ENDINGS, read_scan
from foveate.formats.scans.volume import SeveralVolumes
from foveate.gui import pictures, theme
from foveate.gui.bones.tasks import TABLES, BoneTasks
from foveate.gui.viewers.canvas import to_grey
from foveate.gui.viewers.image_view import draw_text
from foveate.gui.widgets import controls, dialogs
from foveate.markers.bones.skeleton import Bone, Mesh
from foveate.organs.image.mask import Mask
from foveate.organs.image.scan import Scan
from foveate.progress import Progress
from foveate.study.bones.beads import ScanBeads, find_beads, write_beads
from foveate.study.bones.edits import change_skeleton
from foveate.study.saving import Answers, load_study
from foveate.study.study import ENDING

if TYPE_CHECKING:
    from foveate.study.organs.part import OrgansPart

MESHES = f"Meshes, and studies with organs (*{' *'.join(MESH_ENDINGS)} *.gz *{ENDING})"
SCANS = f"CT scans, or one slice of a DICOM series (*{' *'.join(SCAN_ENDINGS)});;All files (*)"
FROM_FILE = "A file, or a saved study's organ…"
PICTURE_SIDE = 440


def choose_mesh(tasks: BoneTasks) -> None:
    shell, bone = tasks.shell, tasks.state.item
    if not isinstance(bone, Bone):
        return

    def choose_organ(part: OrgansPart | None, *others: str) -> str | None:
        organs = {one.name: one.mask for one in part.organs if one.mask.voxels.size} if part else {}
        if not (part and organs):
            if others:
                return others[0]
            raise InputError(
                "That study has no organs: outline the bone in the Organs workspace, and save it"
            )
        choice = dialogs.choose(shell, f"Which organ is {bone.name}?", [*organs, *others])
        if choice in organs:
            tasks.set_mesh(bone, partial(_surface, organs[choice], part.scan))
        return choice

    if choose_organ(shell.study.organs, FROM_FILE) != FROM_FILE:
        return
    path = dialogs.open_file(shell, f"The mesh of {bone.name}", MESHES)
    if path and path.suffix.lower() == ENDING:
        answers = Answers(without_missing=True)
        shell.jobs.run(
            "Opening", lambda progress: load_study(path, answers, progress=progress).organs, choose_organ
        )
    elif path:
        tasks.set_mesh(bone, partial(read_mesh, path))


def choose_scan(tasks: BoneTasks) -> None:
    if path := dialogs.open_file(tasks.shell, "Find the beads in a CT scan", SCANS):
        _find(tasks, path)


def _find(tasks: BoneTasks, path: Path, volume: int | None = None) -> None:
    shell, session = tasks.shell, tasks.session

    def work(progress: Progress) -> tuple[ScanBeads, list[tuple[Array, Array]], list[Path]]:
        scan = read_scan(path, volume=volume, progress=progress.part(0, 0.5))
        found = find_beads(scan, progress=progress.part(0.5, 1))
        return found, _projections(scan, found.positions), [path, *scan.files]

    def done(outcome: tuple[ScanBeads, list[tuple[Array, Array]], list[Path]]) -> None:
        found, projections, inputs = outcome
        session.do(change_skeleton(session.part, "Find beads", beads=found.positions))
        BeadsDialog(shell, found, projections, [*inputs, *shell.study.protected_paths]).open()

    def failed(error: Exception) -> None:
        if not isinstance(error, SeveralVolumes):
            shell.jobs.failed.emit(error)
        elif choice := dialogs.choose(shell, "Which volume is the CT?", error.choices):
            _find(tasks, path, error.choices.index(choice) + 1)

    shell.jobs.run("Finding the beads", work, done, failed=failed)


class BeadsDialog(QDialog):
    """Shows what was found, so that a bead that is missing or false is noticed."""

    def __init__(
        self, parent: QWidget, found: ScanBeads, projections: list[tuple[Array, Array]], inputs: list[Path]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Beads in the CT scan")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._found, self._inputs = found, inputs
        text = (
            f"Found {len(found.names)} beads. Select a bone's markers in the X-ray views and choose Bones ▸ "
            "Bone from selected markers: their arrangement tells which beads they are."
        )
        self.message = controls.label(text, wrap=True)
        self.save = controls.button("Save the coordinates…", self._save, tip="As a CT marker file, in mm")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.addButton(self.save, QDialogButtonBox.ButtonRole.ActionRole)
        buttons.rejected.connect(self.close)
        shown = controls.row(None, *(_numbered(*projection) for projection in projections), None)
        controls.fill(self, shown, self.message, buttons, margin=10)

    def _save(self) -> None:
        if path := dialogs.save_file(self, "Save the beads' coordinates", "beads.csv", TABLES):
            write_beads(path, self._found, inputs=self._inputs)
            self.message.setText(f"Wrote {path}, in mm.")


def _surface(mask: Mask, scan: Scan) -> Mesh:
    from foveate.organs.surface import surface

    made = surface(mask, scan.grid)
    return Mesh(made.vertices, made.triangles)


def _projections(scan: Scan, beads: Array) -> list[tuple[Array, Array]]:
    """Two maximum-intensity projections with square pixels, each with the beads' (x, y) in it."""
    from scipy.ndimage import zoom

    spacing, at, made = scan.grid.spacing, scan.grid.to_index(beads), []
    for across, kept in (1, [0, 2]), (2, [0, 1]):
        brightest = scan.voxels.max(across)[::-1].astype(np.float32)
        levels = float(np.percentile(brightest, 5)), float(np.percentile(brightest, 99.95))
        scale = spacing[kept] * PICTURE_SIDE / (spacing * scan.voxels.shape).max()
        grey = to_grey(zoom(brightest, scale, order=1, grid_mode=True, mode="nearest"), levels)
        places = np.c_[at[:, kept[1]] + 0.5, len(brightest) - 0.5 - at[:, 0]] * scale[::-1]
        made.append((grey, places))
    return made


def _numbered(grey: Array, places: Array) -> QLabel:
    picture, label = QPixmap.fromImage(pictures.to_picture(grey)), QLabel()
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for number, (x, y) in enumerate(places.tolist(), 1):
            painter.setPen(QPen(QColor(theme.ACCENT), 1.5))
            painter.drawEllipse(QPointF(x, y), 8, 8)
            draw_text(painter, QPointF(x + 9, y - 14), str(number), QColor(theme.TEXT))
    label.setPixmap(picture)
    return label
