"""The timeline: playing, the statuses, the plots, and the way from one doubtful place to the next."""

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QPixmap, QResizeEvent
from PyQt6.QtWidgets import QComboBox, QLabel, QSpinBox, QSplitter, QWidget

from foveate.gui import pictures, theme
from foveate.gui.markers.corrections import Corrections
from foveate.gui.markers.timeline.curves import ErrorCurves, PositionCurves
from foveate.gui.markers.timeline.statuses import LOOKS, FrameRuler, StatusRows
from foveate.gui.markers.timeline.strip import FrameAxis
from foveate.gui.markers.views.player import Player
from foveate.gui.widgets import controls
from foveate.study.markers.edits import describe

NAMED_ROW = 14  # pixels
SPEEDS = 5, 15, 30, 60, 120


class Transport(QWidget):
    """The row under the views. It is not in a dock, so it stays when the timeline is out of sight."""

    def __init__(self, player: Player, corrections: Corrections) -> None:
        super().__init__()
        self.session, self.player = player.session, player
        self.play = controls.icon_button("play", "Play or stop (Space)", player.play_or_stop)
        self.frame, self.speed, self.last = QSpinBox(), QComboBox(), controls.label(role="muted")
        self.frame.setToolTip("The frame, counted from 0. The arrow keys step through the frames.")
        self.frame.setKeyboardTracking(False)
        self.frame.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.speed.addItems(f"{speed} frames/s" for speed in SPEEDS)
        self.speed.setCurrentIndex(SPEEDS.index(60))
        self.speed.setToolTip("How fast to play")
        self.speed.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.reason = controls.Line(colour=theme.WARNING)
        self.next = controls.button(
            "", corrections.go_to_doubt, "alert-outline", "Go to the next stretch to check (N)"
        )
        self.dismiss = controls.button(
            "Looks right", corrections.dismiss_doubt, "check", "Dismiss this doubt (K)"
        )
        self.bridge = controls.button(
            "Interpolate", corrections.interpolate, "vector-curve", "Bridge this gap with a cubic spline (G)"
        )
        for button in self.next, self.dismiss, self.bridge:
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        playing = self.play, self.frame, self.last, self.speed
        controls.fill(
            self, controls.row(*playing, self.next, self.reason, self.bridge, self.dismiss), margin=3
        )
        self.frame.valueChanged.connect(self.session.set_frame)
        self.frame.editingFinished.connect(self.frame.clearFocus)  # The keys go back to the views.
        self.speed.currentIndexChanged.connect(lambda index: player.set_speed(SPEEDS[index]))
        player.playing_changed.connect(self._show_playing)
        self.session.frame_changed.connect(self.frame.setValue)
        self.session.changed.connect(self._refresh)
        self.session.selection_changed.connect(self._refresh)

    def _show_playing(self) -> None:
        self.play.setIcon(theme.icon("pause" if self.player.is_playing else "play", theme.MUTED))

    def _refresh(self) -> None:
        session, doubt = self.session, self.session.doubt
        last = max(session.part.frames - 1, 0)
        if (last, session.frame) != (self.frame.maximum(), self.frame.value()):
            self.frame.blockSignals(True)
            self.frame.setMaximum(last)
            self.frame.setValue(session.frame)
            self.frame.blockSignals(False)
        self.last.setText(f"of 0–{last}")
        count = sum(other.marker not in session.part.hidden for other in session.tracks.doubts)
        self.next.setText(f"Next doubt ({count})" if count else "No doubts")
        self.next.setEnabled(count > 0)
        self.next.setVisible(bool(session.tracks.names and session.part.videos))
        self.dismiss.setVisible(doubt is not None)
        markers = session.selected or session.visible
        self.bridge.setVisible(bool(doubt and np.isnan(session.tracks.points2d[doubt.first, markers]).any()))
        text = (
            f"{doubt.marker}, {describe(range(doubt.first, doubt.last + 1))}: {doubt.reason}" if doubt else ""
        )
        self.reason.setText(text)
        self.reason.setToolTip(controls.tooltip(text))


class Timeline(QWidget):
    def __init__(self, axis: FrameAxis) -> None:
        super().__init__()
        self.session = axis.session
        self.ruler, self.rows = FrameRuler(axis), StatusRows(axis)
        self.position, self.error = PositionCurves(axis), ErrorCurves(axis)
        bands = self._splitter = QSplitter(Qt.Orientation.Vertical)
        for band in self.rows, self.position, self.error:
            bands.addWidget(band)
        bands.setHandleWidth(2)
        bands.setSizes([1300, 420, 320])
        self._bands = controls.column(self.ruler, bands, spacing=0)
        self.picked = controls.Line()
        keys = [*reversed(LOOKS.values()), ("doubtful", theme.WARNING)]
        footer = controls.row(
            *(_key(name, colour) for name, colour in keys),
            self.picked,
            controls.icon_button(
                "fit-to-screen-outline", "Show all frames. The wheel zooms; a right-drag pans.", axis.fit
            ),
            controls.icon_button(
                "camera-outline", "Save the timeline and its plots as a picture", self.export
            ),
            spacing=10,
        )
        footer.setContentsMargins(6, 0, 0, 0)
        controls.fill(self, self._bands, footer, spacing=0)
        self.session.selection_changed.connect(self._show_span)
        self.session.opened.connect(self._show_span)
        self.session.changed.connect(self._share_height)
        self._shared_for = 0  # markers

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self._shared_for = 0
        self._share_height()

    def _share_height(self) -> None:
        """The rows get what their names need, and the plots the rest, within limits."""
        if (markers := len(self.session.visible)) != self._shared_for:
            self._shared_for, height = markers, self._splitter.height()
            rows = min(max(NAMED_ROW * markers, height // 3), 2 * height // 3)
            self._splitter.setSizes([rows, (height - rows) * 5 // 9, (height - rows) * 4 // 9])

    def export(self) -> None:
        pictures.export_picture(self, self._bands.grab().toImage(), "timeline")

    def _show_span(self) -> None:
        span = self.session.span
        self.picked.setText(
            f"   Selected: {describe(span)} (Esc clears)" if span else "   Shift-drag to select frames"
        )


def _key(name: str, colour: str) -> QWidget:
    swatch, patch = QLabel(), QPixmap(10, 10)
    patch.fill(QColor(colour))
    swatch.setPixmap(patch)
    return controls.row(swatch, controls.label(name, "muted"), spacing=4)
