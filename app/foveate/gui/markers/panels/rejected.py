"""The tracks that were taken for no markers: where they are, why, and a way to get them back."""

from collections.abc import Sequence
from functools import partial

from PyQt6.QtGui import QColor, QHideEvent, QPainter, QTransform
from PyQt6.QtWidgets import QDialog, QHeaderView, QTreeWidgetItem

from foveate.gui import theme
from foveate.gui.markers.session import Session
from foveate.gui.markers.views.drawing import draw_markers
from foveate.gui.markers.views.view import MarkerView
from foveate.gui.widgets import controls
from foveate.study.markers.runs import restore_track


class RejectedTracks(QDialog):
    """While it is open, the views show them too."""

    def __init__(self, session: Session, views: Sequence[MarkerView]) -> None:
        super().__init__(views[0])
        self.session, self._views = session, views
        self.setWindowTitle("Rejected tracks")
        self.resize(680, 240)
        self.table = controls.table("Track", "Frames", "Why it was rejected")
        if header := self.table.header():
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
            header.setStretchLastSection(True)
        self.restore = controls.button(
            "Restore", self._restore, tip="Make it a marker. Tracking again keeps it."
        )
        advice = controls.label("Both views show them while this is open. Select one to go to it.", "muted")
        close = controls.button("Close", self.hide)
        controls.fill(self, self.table, controls.row(advice, None, self.restore, close), margin=8)
        self.table.itemSelectionChanged.connect(self._go_to_chosen)
        session.changed.connect(self._refresh)
        session.opened.connect(self.hide)
        for view in views:
            view.canvas.overlays.append(partial(self._draw, view))

    @property
    def chosen(self) -> list[int]:
        return [self.table.indexOfTopLevelItem(item) for item in self.table.selectedItems()]

    def open_list(self) -> None:
        self.show()
        self._refresh()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._redraw()

    def _refresh(self) -> None:
        if self.isVisible():
            self.table.clear()
            tracks = self.session.part.rejected_tracks
            for doubt in tracks.doubts if tracks else []:
                QTreeWidgetItem(self.table, [doubt.marker, f"{doubt.first} to {doubt.last}", doubt.reason])
            self._redraw()

    def _redraw(self) -> None:
        self.restore.setEnabled(bool(self.chosen))
        for view in self._views:
            view.canvas.update()

    def _go_to_chosen(self) -> None:
        tracks = self.session.part.rejected_tracks
        for marker in self.chosen:
            if tracks and not tracks.source[self.session.frame, marker].all():
                self.session.jump(int(tracks.source[:, marker].all(axis=1).argmax()))
        self._redraw()

    def _restore(self) -> None:
        session = self.session
        session.do(restore_track(session.part, self.chosen[0]))
        session.select([len(session.tracks.names) - 1])
        session.shell.say(f"Restored as {session.tracks.names[-1]}. Press R to fill its gaps and check it.")

    def _draw(self, view: MarkerView, painter: QPainter, transform: QTransform) -> None:
        if self.isVisible() and (tracks := self.session.part.rejected_tracks):
            markers, colours = range(len(tracks.names)), [QColor(theme.WARNING)] * len(tracks.names)
            where = tracks, view.shown.frame, view.view, markers, colours, self.session.diameter
            draw_markers(painter, transform, *where, self.chosen)
