"""What the workspace's views and panels share: the crosshair, the chosen organ and the tool."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal

from foveate.arrays import Array
from foveate.gui.organs.analysis import Analysis
from foveate.gui.shell.interface import Shell
from foveate.organs.image import contrast
from foveate.organs.image.mask import Mask
from foveate.organs.image.planes import Plane, first_view, planes_of
from foveate.organs.image.scan import Scan
from foveate.study.history import Edit
from foveate.study.organs.cine.curve import counterpart
from foveate.study.organs.entry import Entry, Section
from foveate.study.organs.part import OrgansPart

# An outline in flux, during a training or a threshold's drag: it gives a mask that is right on one section.
Draft = Callable[[Section], Mask]


class Session(QObject):
    opened = pyqtSignal()  # another scan, or none
    changed = pyqtSignal()  # an edit, or another organ chosen
    drafted = pyqtSignal()
    moved = pyqtSignal()  # the crosshair, or the view last used
    leaving_phase, phase_changed = pyqtSignal(), pyqtSignal()  # of a cine; `changed` follows
    options_changed = pyqtSignal()

    def __init__(self, shell: Shell, parent: QObject) -> None:
        super().__init__(parent)
        self.shell = shell
        self.part: OrgansPart | None = None
        self.planes: dict[str, Plane] = {}
        self.view = "Axial"  # the one last used, which keys act on
        self.cursor = np.zeros(3, int)  # the voxel under the crosshair
        self.selected: Entry | None = None
        self.drafts: dict[str, Draft] = {}  # by the name of the organ in whose place each is shown
        self.tool = "Crosshair"
        self.brush_mm = 8.0
        self.is_ball = False  # whether the brush is
        self.tolerance = 10  # of Fill and Wand, in per cent of the window's width
        self.grey_range, self.stays_within = (0.0, 1.0), False  # of the Threshold tool
        self.shows_identity = self.shows_outlines = self.shows_references = self.shows_axis = True
        self.shows_crosshair = self.shows_slice = True
        self.is_ct, self.darkest = False, 0.0
        self.analysis = Analysis(self)
        self._listed: list[Entry] = []

    @property
    def scan(self) -> Scan:
        assert self.part
        return self.part.scan

    @property
    def has_scan(self) -> bool:
        """Whether there are voxels to run a network on."""
        return bool(self.part and self.part.has_scan)

    @property
    def organs(self) -> list[Entry]:
        return self.part.organs if self.part else []

    @property
    def plane(self) -> Plane:
        return self.planes[self.view]

    @property
    def section(self) -> Section:
        return self.plane.axis, int(self.cursor[self.plane.axis])

    @property
    def point(self) -> Array:
        return self.scan.grid.to_patient(self.cursor)

    @property
    def is_training(self) -> bool:
        return any(job.can_finish_early for job in self.shell.jobs.running)

    @property
    def knows_sides(self) -> bool:
        return self.scan.is_oriented

    def describe(self, point: Array) -> str:
        """A patient position as a clinician reads it, such as "L 12.0  A 3.5  S 40.0 mm"."""
        names = ("RL", "AP", "IS") if self.knows_sides else ()
        parts = [
            f"{name[int(value > 0)]} {abs(value):.1f}" for name, value in zip(names, point, strict=False)
        ]
        return "  ".join(parts or [f"{value:.1f}" for value in point]) + " mm"

    def do(self, edit: Edit | None) -> None:
        if edit:
            self.shell.do(edit)

    def open(self, part: OrgansPart | None) -> None:
        self.part, self.drafts, self._listed = part, {}, []
        self.planes = planes_of(part.scan.grid) if part else {}
        self.selected = None
        if part:
            self.cursor = np.array(part.scan.grid.shape) // 2
            self.view = first_view(part.scan.grid)
            self.is_ct = contrast.is_ct(part.scan)
            self.darkest = float(part.scan.voxels[::4, ::8, ::8].min())
            self._follow_list()
            self._centre_on(self.selected)
        self.opened.emit()
        self.changed.emit()

    def show_phase(self, index: int) -> None:
        """The crosshair, the zoom and the chosen organ stay."""
        if not self.part or index == self.part.phase:
            return
        self.leaving_phase.emit()
        self.part, self.drafts = self.part.phases[index], {}
        if self.scan.grid is not self.plane.grid:
            self.planes = planes_of(self.scan.grid)
        self.selected, self._listed = (
            self.selected and counterpart(self.selected, self.part),
            list(self.organs),
        )
        self.phase_changed.emit()
        self.follow_edit()
        self.shell.refresh_actions()

    def follow_edit(self) -> None:
        if self.part and self.part.scan.grid is not self.plane.grid:  # The scan was turned.
            self.planes = planes_of(self.part.scan.grid)
            self.opened.emit()
        self._follow_list()
        self.changed.emit()

    def select(self, entry: Entry | None, go: bool = False) -> None:
        """With `go`, the crosshair moves into the organ unless it is there already."""
        self.selected = entry
        self.changed.emit()
        if go and entry and not self.holds_cursor(entry):
            self._centre_on(entry)
            self.moved.emit()
        self.shell.refresh_actions()

    def holds_cursor(self, entry: Entry) -> bool:
        return holds(entry.mask, self.cursor)

    def show_drafts(self, drafts: dict[str, Draft]) -> None:
        self.drafts = drafts
        self.drafted.emit()

    def move_to(self, voxel: Array) -> None:
        self.cursor = np.clip(np.rint(voxel), 0, np.subtract(self.scan.grid.shape, 1)).astype(int)
        self.moved.emit()

    def go_to(self, point: Array) -> None:
        self.move_to(self.scan.grid.to_index(point))

    def set_slice(self, view: str, index: int) -> None:
        self.view, voxel = view, self.cursor.copy()
        voxel[self.plane.axis] = index
        self.move_to(voxel)

    def step(self, slices: int) -> None:
        """In the view last used; forwards is towards the head, the back or the patient's left."""
        self.set_slice(self.view, self.section[1] + slices * self.plane.forwards)

    def set_option(self, name: str, value: object) -> None:
        setattr(self, name, value)
        self.options_changed.emit()

    def _follow_list(self) -> None:
        """Choose an organ that has just been added, and never one that is gone."""
        new = [entry for entry in self.organs if entry not in self._listed]
        if len(new) == 1 or self.selected not in self.organs:
            self.selected = next(iter(new or self.organs), None)
        self._listed = list(self.organs)

    def _centre_on(self, entry: Entry | None) -> None:
        if entry and (voxel := central_voxel(entry.mask)) is not None:
            self.cursor = voxel


def holds(mask: Mask, voxel: Array) -> bool:
    return bool(mask.read(tuple(slice(index, index + 1) for index in voxel)).any())


def central_voxel(mask: Mask) -> Array | None:
    """The mask's voxel nearest to the middle of its median slice. A centroid may lie outside it."""
    counts = np.cumsum([0, *map(np.count_nonzero, mask.voxels)])
    if not counts[-1]:
        return None
    middle = int(np.searchsorted(counts, counts[-1] / 2)) - 1
    pixels = np.argwhere(mask.voxels[middle])
    return np.r_[middle, pixels[((pixels - pixels.mean(0)) ** 2).sum(1).argmin()]] + mask.corner
