"""What the user is looking at: the state that the Markers workspace's views and panels share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PyQt6.QtCore import QObject, pyqtSignal
from PyQt6.QtGui import QColor

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.shell.interface import Shell
from foveate.markers.tracks import Doubt, Tracks
from foveate.study.history import Edit
from foveate.study.markers.blocks import Overwrite, block_of, copy_of, only_overwrite
from foveate.study.markers.part import MarkersPart
from foveate.study.study import Study

if TYPE_CHECKING:
    from foveate.markers.detection.appearance import Appearance

USUAL_DIAMETER = 6.0  # for drawing, until the markers' own is known


class Drag(NamedTuple):
    """A point on its way. It becomes an edit when it is dropped."""

    marker: int
    view: int
    point: Array


class Session(QObject):
    """None of this is saved or undone. With no markers in the study, `part` is an empty one."""

    opened = pyqtSignal()  # another part; `changed` follows
    changed = pyqtSignal()  # by any edit, undo or redo
    frame_changed = pyqtSignal(int)
    selection_changed = pyqtSignal()  # of markers, frames or the doubt
    options_changed = pyqtSignal()
    dragged = pyqtSignal()
    jumped = pyqtSignal()  # to a place that the user wants to study, so playing stops
    detector_chosen = pyqtSignal(object)  # the path of one that was dropped on the window

    def __init__(self, shell: Shell, parent: QObject) -> None:
        super().__init__(parent)
        self.shell = shell
        self._no_part = self.part = MarkersPart([], Tracks.empty(0, []))
        self.frame = 0
        self.selected: list[int] = []  # markers, in the order in which they were picked
        self.span: range | None = None  # frames picked on the timeline
        self.doubt: Doubt | None = None  # the one last jumped to
        self.is_adding = False  # The next double-click makes a new marker, wherever it is.
        self.drag: Drag | None = None
        self.active_view = 0
        self.estimated: list[Appearance] = []  # for each view; stands in until there is a detector
        self.options = {"tracks": True, "names": True, "loupe": True, "snap": True, "enhance": False}
        self.status = np.zeros((0, 0), np.uint8)  # (frames, markers), kept up to date
        self.colours: list[QColor] = []  # of each marker
        self.touched: Overwrite | None = None  # all that the last edit changed; None if it may be more
        self._names: list[str] = []

    @property
    def study(self) -> Study:
        return self.shell.study

    @property
    def tracks(self) -> Tracks:
        return self.part.tracks

    @property
    def marker(self) -> int | None:
        """The marker that was picked last."""
        return self.selected[-1] if self.selected else None

    @property
    def visible(self) -> list[int]:
        return [marker for marker, name in enumerate(self.tracks.names) if name not in self.part.hidden]

    @property
    def scope(self) -> range:
        """The frames that swap, split and join apply to: those picked, or else all from this one on."""
        return self.span or range(self.frame, self.part.frames)

    @property
    def diameter(self) -> float:
        return look.diameter if (look := self.appearance(0)) else USUAL_DIAMETER

    def appearance(self, view: int) -> Appearance | None:
        if self.part.detector:
            return self.part.detector.for_view(view).appearance
        return self.estimated[view] if self.estimated else None

    def snapshot(self) -> MarkersPart:
        """The part as it is now, for a job to read while the user goes on editing."""
        return replace(self.part, tracks=copy_of(self.tracks))

    def do(self, edit: Edit) -> None:
        self.shell.do(edit)

    def set_frame(self, frame: int) -> None:
        frame = max(0, min(int(frame), self.part.frames - 1))
        if frame != self.frame:
            self.frame = frame
            self.frame_changed.emit(frame)

    def jump(self, frame: int) -> None:
        self.jumped.emit()
        self.set_frame(frame)

    def select(self, markers: Iterable[int], doubt: Doubt | None = None) -> None:
        self.selected, self.doubt, self.is_adding = list(markers), doubt, False
        self.selection_changed.emit()

    def pick(self, marker: int, add: bool = False) -> None:
        """As a click does: select it alone or, with `add`, add it to the selection or take it out."""
        others = [other for other in self.selected if other != marker] if add else []
        self.select(others if add and marker in self.selected else [*others, marker], self.doubt)

    def set_span(self, span: range | None) -> None:
        self.span = span
        self.selection_changed.emit()

    def set_drag(self, drag: Drag | None) -> None:
        self.drag = drag
        self.dragged.emit()

    def switch(self, option: str) -> None:
        self.options[option] = not self.options[option]
        self.options_changed.emit()

    def follow(self, edit: Edit | None) -> None:
        """Catch up with the study after an edit, or with a new study."""
        part = self.study.markers or self._no_part
        is_new = part is not self.part or part.frames != len(self.status)  # An offset can add frames.
        self.part = part
        if is_new:
            self.frame, self.selected, self.span, self.doubt = 0, [], None, None
            self.estimated, self.is_adding = [], False
        self.drag = None
        self.touched = None if is_new or edit is None else only_overwrite(edit)
        if self.touched is None:
            self.status = self.tracks.status()
            self.colours = [QColor(*theme.colour(number)) for number in part.colour_numbers().values()]
            self._follow_names()
        else:
            cells = self.touched.frames, self.touched.markers
            self.status[cells] = block_of(self.tracks, *cells).status()
        if self.doubt not in self.tracks.doubts:
            self.doubt = None
        if is_new:
            self.opened.emit()
        self.changed.emit()

    def _follow_names(self) -> None:
        """Keep the same markers selected when others come or go."""
        before, names = self._names, self.tracks.names
        if len(before) != len(names) or set(before) == set(names):
            self.selected = [names.index(before[at]) for at in self.selected if before[at] in names]
        self._names = list(names)
