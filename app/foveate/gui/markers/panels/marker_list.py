"""The list of markers, and the buttons that correct their tracks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PyQt6.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, QModelIndex, Qt
from PyQt6.QtWidgets import QAbstractItemView, QGridLayout, QHeaderView, QPushButton, QTableView, QWidget

from foveate.errors import InputError
from foveate.gui.markers.session import Session
from foveate.gui.shell.actions import Action, BoundAction
from foveate.gui.widgets import controls
from foveate.gui.widgets.hint import Hinted
from foveate.markers.tracks import Status
from foveate.study.markers import edits

Role = Qt.ItemDataRole
HEADINGS = {
    "Marker": "Untick to hide, double-click to rename. Hidden markers are still exported.",
    "Seen": "The share of frames in which it is seen or set by hand",
    "Error, px": "Its mean reprojection error, in pixels",
}
BUTTONS_ACROSS = 3


class MarkerTable(QAbstractTableModel):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session
        self._rows = 0
        self._figures: dict[int, tuple[str, str]] = {}  # worked out only for the rows on screen

    def refresh(self) -> None:
        session = self.session
        for marker in list(self._figures) if session.touched is None else session.touched.markers:
            self._figures.pop(marker, None)
        if self._rows != len(session.tracks.names):
            self.beginResetModel()
            self._rows = len(session.tracks.names)
            self.endResetModel()
        elif self._rows:
            self.dataChanged.emit(self.index(0, 0), self.index(self._rows - 1, len(HEADINGS) - 1))

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return self._rows

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        heading = list(HEADINGS)[section]
        return (
            heading if role == Role.DisplayRole else HEADINGS[heading] if role == Role.ToolTipRole else None
        )

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        editable = Qt.ItemFlag.ItemIsEditable | Qt.ItemFlag.ItemIsUserCheckable
        return super().flags(index) | (Qt.ItemFlag.NoItemFlags if index.column() else editable)

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        marker, names = index.row(), self.session.tracks.names
        if marker >= len(names):
            return None
        if index.column():
            if role == Role.TextAlignmentRole:
                return Qt.AlignmentFlag.AlignCenter
            return self._figures_of(marker)[index.column() - 1] if role == Role.DisplayRole else None
        if role == Role.CheckStateRole:
            return (
                Qt.CheckState.Unchecked
                if names[marker] in self.session.part.hidden
                else Qt.CheckState.Checked
            )
        if role == Role.ForegroundRole:
            return self.session.colours[marker]
        return names[marker] if role in (Role.DisplayRole, Role.EditRole) else None

    def setData(self, index: QModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        session, marker = self.session, index.row()
        name = session.tracks.names[marker]
        if role == Role.CheckStateRole:
            session.do(edits.hide_tracks(session.part, [marker], name not in session.part.hidden))
        elif value != name:
            try:
                session.do(edits.rename_tracks(session.part, {marker: value}))
            except InputError as error:
                session.shell.complain(str(error))
        return True

    def _figures_of(self, marker: int) -> tuple[str, str]:
        if marker not in self._figures:
            share = np.mean(self.session.status[:, marker] > Status.FILLED)
            errors = self.session.tracks.error[:, marker]
            errors = errors[np.isfinite(errors)]
            # Rounded down, so that 100% means every frame.
            self._figures[marker] = (
                f"{np.floor(share * 1000) / 10:g}%",
                f"{errors.mean():.2f}" if len(errors) else "–",
            )
        return self._figures[marker]


class MarkerList(QWidget):
    """`buttons` are actions of the workspace, by the short titles that they have here. Those
    for `calibrating` show while that is the next step.
    """

    def __init__(
        self, session: Session, buttons: Sequence[tuple[str, Action]], calibrating: Sequence[Action]
    ) -> None:
        super().__init__()
        self.session, self.model, self.table = session, MarkerTable(session), QTableView()
        self._is_following = False
        self._set_up_table()
        self.advice = controls.label(role="muted", wrap=True)
        self.advice.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.advice.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 2)
        grid = QWidget()
        layout = QGridLayout(grid)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        self.buttons: dict[str, QPushButton] = {}
        self._actions = dict(buttons)
        for place, (title, action) in enumerate(buttons):
            button = self.buttons[title] = controls.button(title, action.run, action.icon)
            button.setToolTip(BoundAction(action, button).toolTip())
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            layout.addWidget(button, *divmod(place, BUTTONS_ACROSS))
        self._calibrating = controls.row(
            *(controls.button(action.title, action.run) for action in calibrating)
        )
        self.hinted = Hinted(self.table, "", self._calibrating)
        controls.fill(self, self.hinted, grid, self.advice, margin=6)
        session.changed.connect(self._refresh)
        session.selection_changed.connect(self._show_selection)

    def _set_up_table(self) -> None:
        table = self.table
        table.setModel(self.model)
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setEditTriggers(QAbstractItemView.EditTrigger.DoubleClicked)
        table.setShowGrid(False)
        table.setWordWrap(False)
        table.setTabKeyNavigation(False)
        rows, columns, selection = table.verticalHeader(), table.horizontalHeader(), table.selectionModel()
        assert rows is not None and columns is not None and selection is not None
        rows.hide()
        rows.setMinimumSectionSize(0)
        rows.setDefaultSectionSize(self.fontMetrics().height() + 5)
        columns.setHighlightSections(False)
        columns.setDefaultSectionSize(self.fontMetrics().horizontalAdvance("Error, px") + 20)
        columns.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self._selection = selection
        selection.selectionChanged.connect(self._select)

    def _select(self) -> None:
        if not self._is_following:
            rows = [index.row() for index in self._selection.selectedRows()]
            kept = [marker for marker in self.session.selected if marker in rows]
            self.session.select(kept + [marker for marker in rows if marker not in kept], self.session.doubt)

    def _refresh(self) -> None:
        self._is_following = True
        self.model.refresh()
        self._calibrating.setVisible(len(self.session.part.videos) == 2 and not self.session.part.cameras)
        self.hinted.set_hint("" if self.session.tracks.names else self._next_step())
        self._show_selection()

    def _next_step(self) -> str:
        part = self.session.part
        if len(part.videos) < 2:
            return "Open both cameras' videos and their calibration."
        if not part.cameras:
            return "Open these videos' calibration, or make one from pictures of a calibration object."
        return "Press Track to find the markers."

    def _show_selection(self) -> None:
        session, rows = self.session, QItemSelection()
        for marker in session.selected:
            rows.select(self.model.index(marker, 0), self.model.index(marker, len(HEADINGS) - 1))
        self._is_following = True
        if sorted(index.row() for index in self._selection.selectedRows()) != sorted(session.selected):
            self._selection.select(rows, QItemSelectionModel.SelectionFlag.ClearAndSelect)
            if session.marker is not None:
                self.table.scrollTo(self.model.index(session.marker, 0))
        self._is_following = False
        for title, action in self._actions.items():
            self.buttons[title].setEnabled(bool(action.enabled()))
        self.advice.setText(self._advise() if session.tracks.names else "")

    def _advise(self) -> str:
        session = self.session
        frames = f"in {edits.describe(session.span)}" if session.span else "from this frame on"
        advice = [
            "Click a marker to select it. Double-click an untracked one to add it.",
            "Drag it, or double-click where it belongs. Ctrl-click another to swap or join.",
            f"Swap acts {frames}. Join keeps the name selected first.",
        ]
        return advice[len(session.selected)] if len(session.selected) < len(advice) else ""
