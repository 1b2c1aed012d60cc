"""The middle of the workspace: the tool's options above three slice views and the 3D view."""

from functools import partial

import numpy as np
from PyQt6.QtCore import QPointF, Qt
from PyQt6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QToolButton, QWidget

from foveate.gui.organs.session import Session
from foveate.gui.organs.views.scene import OrganScene
from foveate.gui.organs.views.slice_view import SliceView
from foveate.gui.organs.views.toolbox import ToolOptions
from foveate.gui.viewers.canvas import automatic_levels
from foveate.gui.widgets import controls
from foveate.organs.image.planes import VIEWS
from foveate.organs.image.window_level import CT_WINDOWS, ct_levels
from foveate.study.organs import edits

AUTOMATIC = "Automatic"
HEADROOM = 1.2  # above the brightest tissue, on which an outline must still stand out
CELLS = {"Axial": (0, 0), "Sagittal": (0, 1), "Coronal": (1, 0), "3D": (1, 1)}


class Views(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.slices = {name: SliceView(session, name) for name in VIEWS}
        self.scene = OrganScene(session)
        self.levels = 0.0, 1.0
        self.enlarged = ""  # the view that has the whole area, if any
        self._all: dict[str, SliceView | OrganScene] = {**self.slices, "3D": self.scene}
        self._enlargers: dict[str, QToolButton] = {}
        area = QWidget()
        self._grid = QGridLayout(area)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(4)
        for name, view in self._all.items():
            self._grid.addWidget(view, *CELLS[name])
            tip = "Give this view the whole area, or share it again (Space)"
            self._enlargers[name] = controls.icon_button("arrow-expand", tip, partial(self.enlarge, name))
            self._enlargers[name].setCheckable(True)
            if header := view.header.layout():
                header.addWidget(self._enlargers[name])
        for view in self.slices.values():
            view.canvas.levels_changed.connect(self._adjusted)
        controls.fill(self, self._make_options(), area, spacing=0)
        self.enlarge("")
        session.opened.connect(self._show_scan)
        for signal in session.changed, session.moved, session.options_changed:
            signal.connect(self._show_options)

    def enlarge(self, name: str) -> None:
        """Give one view the whole area; or, if it has that already, share the area again."""
        self.enlarged = "" if name == self.enlarged else name
        for index in 0, 1:
            row, column = CELLS.get(self.enlarged, (index, index))
            self._grid.setRowStretch(index, row == index)
            self._grid.setColumnStretch(index, column == index)
        for other, view in self._all.items():
            view.setVisible(self.enlarged in ("", other))
            self._enlargers[other].setChecked(other == self.enlarged)
        if self.enlarged in self.slices and self._session.part:
            self._session.set_slice(self.enlarged, self.slices[self.enlarged].index)

    def zoom_to_organ(self) -> None:
        """Or out again, if the views are zoomed in."""
        session, entry = self._session, self._session.selected
        result = session.analysis.latest(entry) if entry else None
        session.select(entry, go=True)
        is_zoomed = any(view.canvas.zoom > 1 for view in self.slices.values())
        for view in self.slices.values():
            if is_zoomed or not (result and result.measures.volume_ml):
                view.canvas.fit()
                continue
            seen = view.plane.bounds(result.box, view.index)
            wanted = 1.3 * np.ptp(seen, axis=0) + 16  # pixels, with some of what surrounds it
            scale = view.canvas.transform
            closer = min(
                view.canvas.width() / scale.m11() / wanted[0], view.canvas.height() / scale.m22() / wanted[1]
            )
            view.canvas.look_at(QPointF(*seen.mean(0)), max(1, view.canvas.zoom * closer))

    def set_window(self, name: str) -> None:
        self.window_box.setCurrentText(name)
        if name in CT_WINDOWS:
            self._set_levels(ct_levels(name))
        else:
            voxels = self._session.scan.voxels
            sample = voxels[tuple(slice(None, None, max(size // 32, 1)) for size in voxels.shape)]
            low, high = automatic_levels(sample.reshape(len(sample), -1))
            self._set_levels((low, low + HEADROOM * (high - low)))

    def switch_labelled(self) -> None:
        session = self._session
        if entry := session.selected:
            session.do(edits.mark_labelled(entry, session.section, session.section not in entry.labelled))

    def _make_options(self) -> QWidget:
        self.options = ToolOptions(self._session)
        self.labelled_box = QCheckBox("Slice is labelled")
        self.labelled_box.setToolTip(
            controls.tooltip(
                "The chosen organ is right on this slice, even if it is absent here (L).\n"
                "Training learns from labelled slices, and no run changes them. Drawing labels a slice."
            )
        )
        self.labelled_box.clicked.connect(self.switch_labelled)
        self.window_box = QComboBox()
        self.window_box.setPlaceholderText("Custom")
        self.window_box.setMinimumContentsLength(10)
        self.window_box.setToolTip("Window/level. Right-drag in a view to set your own.")
        self.window_box.textActivated.connect(self.set_window)
        for box in self.labelled_box, self.window_box:
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # The keys stay with the views.
        return controls.row(self.options, self.labelled_box, self.window_box, margin=4)

    def _show_scan(self) -> None:
        session = self._session
        if not session.part:
            return
        wanted = self.window_box.currentText() if self.window_box.count() > 1 else ""
        self.window_box.clear()
        self.window_box.addItems([*(CT_WINDOWS if session.is_ct else ()), AUTOMATIC])
        self.set_window((wanted or "Soft tissue") if session.is_ct else AUTOMATIC)

    def _show_options(self) -> None:
        session = self._session
        if not session.part:
            return
        self.labelled_box.setVisible(session.tool != "Threshold")  # Its own options need the room.
        self.labelled_box.setEnabled(session.selected is not None)
        self.labelled_box.setChecked(bool(session.selected and session.section in session.selected.labelled))

    def _adjusted(self, low: float, high: float) -> None:
        self.window_box.setCurrentIndex(-1)
        self._set_levels((low, high))

    def _set_levels(self, levels: tuple[float, float]) -> None:
        self.levels = levels
        self.scene.set_levels(levels)
        for view in self.slices.values():
            view.canvas.set_levels(levels)
