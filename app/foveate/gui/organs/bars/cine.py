"""Plays a cine, and shows the chosen organ's volume through its phases."""

from functools import partial

import numpy as np
import pyqtgraph as pg
from PyQt6.QtCore import QSignalBlocker, Qt, QTimer
from PyQt6.QtGui import QHideEvent
from PyQt6.QtWidgets import QFormLayout, QLabel, QSizePolicy, QSlider, QWidget

from foveate.gui import theme
from foveate.gui.organs import exports
from foveate.gui.organs.session import Session
from foveate.gui.shell.actions import Action
from foveate.gui.widgets import controls
from foveate.gui.widgets.live_plot import LivePlot
from foveate.study.organs.cine.curve import VolumeCurve, volume_curve
from foveate.study.organs.cine.results import function_in_words

BEAT_MS = 1000  # where the file gives no times
STEP_MS = 33, 500  # the quickest and the slowest that it plays
PLOT_HEIGHT = 120


class CineBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.curve: VolumeCurve | None = None
        self._revisions: list[list[int]] = []
        self._timer = QTimer(self)
        self._timer.timeout.connect(partial(self.step, 1))
        self.play_button = controls.icon_button("play", "Play or pause (Ctrl+Space)", self.switch_playing)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.slider.setPageStep(1)
        self.slider.sliderPressed.connect(self.pause)
        self.slider.valueChanged.connect(self.go_to)
        self.place = controls.Line(colour=theme.TEXT)
        self.place.setFixedWidth(self.fontMetrics().horizontalAdvance("Phase 000 of 000, at 0000 ms"))
        self.plot = LivePlot("", "mL", "volume curve")
        self.plot.setMouseEnabled(False, False)
        self.plot.setToolTip("The chosen organ's volume in each phase. Click a point to go there.")
        self._line = self.plot.plot(symbol="o", symbolSize=6, symbolPen=None, connect="finite")
        self._line.sigPointsClicked.connect(
            lambda _, points, event: self.go_to(round(points[0].pos().x()) - 1)
        )
        self._now = pg.InfiniteLine(pen=theme.MUTED)
        self.plot.addItem(self._now, ignoreBounds=True)
        self.values: dict[str, QLabel] = {}
        self._table = QWidget()
        self._form = QFormLayout(self._table)
        self._form.setContentsMargins(6, 4, 6, 0)
        self.remark = controls.label(role="warning", wrap=True)
        self._results = controls.row(self.plot, self._table)
        self._results.setFixedHeight(PLOT_HEIGHT)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        player = controls.row(self.play_button, self.slider, self.place)
        controls.fill(self, player, self._results, self.remark, margin=4, spacing=2)
        self.hide()
        session.opened.connect(self._show_scan)
        session.changed.connect(self._refresh)
        session.options_changed.connect(self._pause_for_drawing)

    @property
    def is_playing(self) -> bool:
        return self._timer.isActive()

    def declare_actions(self) -> list[Action]:
        session = self._session
        on_cine = partial(
            Action, menu="View/Cine", enabled=lambda: session.part and session.part.cine, group="slices"
        )
        on_curve = partial(on_cine, enabled=lambda: self.curve and self.curve.function)
        return [
            on_cine("Play or pause", self.switch_playing, shortcut="Ctrl+Space"),
            on_cine("Next phase", partial(self.step, 1, pauses=True), shortcut="Right"),
            on_cine("Previous phase", partial(self.step, -1, pauses=True), shortcut="Left"),
            on_curve("End-diastole", partial(self._go_to_end, "ed_phase"), shortcut="Home"),
            on_curve("End-systole", partial(self._go_to_end, "es_phase"), shortcut="End"),
            on_cine(
                "Volume curves…",
                partial(exports.volume_curves, session),
                menu="File/Export",
                enabled=lambda: self.curve,
                group="organs",
            ),
        ]

    def switch_playing(self) -> None:
        part = self._session.part
        if self.is_playing or not (part and part.cine):
            self.pause()
            return
        self._session.set_option("tool", "Crosshair")
        times = part.cine.times_ms
        self._timer.start(
            int(np.clip(np.diff(times).mean() if times else BEAT_MS / len(part.phases), *STEP_MS))
        )
        self.play_button.setIcon(theme.icon("pause", theme.MUTED))

    def pause(self) -> None:
        self._timer.stop()
        self.play_button.setIcon(theme.icon("play", theme.MUTED))

    def step(self, phases: int, pauses: bool = False) -> None:
        if pauses:
            self.pause()
        if part := self._session.part:
            self._show_phase((part.phase + phases) % len(part.phases))

    def go_to(self, index: int) -> None:
        self.pause()
        self._show_phase(index)

    def hideEvent(self, event: QHideEvent | None) -> None:
        self.pause()

    def _go_to_end(self, which: str) -> None:
        if self.curve and self.curve.function:
            self.go_to(int(self.curve.function[which]) - 1)

    def _show_phase(self, index: int) -> None:
        """A job's result goes to the phase in view, so that stays until the job is done."""
        if self._session.shell.jobs.busy:
            self._refresh()
        else:
            self._session.show_phase(index)

    def _pause_for_drawing(self) -> None:
        if self._session.tool != "Crosshair":
            self.pause()

    def _show_scan(self) -> None:
        part, self.curve, self._revisions = self._session.part, None, []
        self.pause()
        self.setVisible(bool(part and part.cine))
        if part and part.cine:
            count = len(part.phases)
            with QSignalBlocker(self.slider):
                self.slider.setRange(0, count - 1)
            self.plot.setXRange(1, count, padding=0.03)
            ticks = [(number, str(number)) for number in range(1, count + 1, -(-count // 15))]
            self.plot.getAxis("bottom").setTicks([ticks])

    def _refresh(self) -> None:
        part, entry = self._session.part, self._session.selected
        if not (part and part.cine) or self._follow_undo():
            return
        with QSignalBlocker(self.slider):
            self.slider.setValue(part.phase)
        time = f", at {part.cine.times_ms[part.phase]:.0f} ms" if part.cine.times_ms else ""
        self.place.setText(f"Phase {part.phase + 1} of {len(part.phases)}{time}")
        self._now.setValue(part.phase + 1)
        # An organ that was drawn in a few phases keeps its curve in the others.
        entry = entry or next((one for phase in part.phases for one in phase.organs), None)
        curve = volume_curve(part, entry) if entry else None
        self.curve = curve if curve and np.isfinite(curve.volumes_ml).any() else None
        self._results.setVisible(bool(self.curve))
        self.remark.setText(self.curve.remark if self.curve else "")
        self.remark.setVisible(bool(self.remark.text()))
        if self.curve and entry:
            self._show_curve(self.curve, entry.shown_colour)

    def _show_curve(self, curve: VolumeCurve, colour: tuple[int, int, int]) -> None:
        volumes, words = curve.volumes_ml, function_in_words(curve)
        self._line.setData(np.arange(len(volumes)) + 1, volumes, pen=colour, symbolBrush=colour)
        self.plot.setYRange(0, 1.25 * np.nanmax(volumes), padding=0)
        self._table.setVisible(bool(words))
        for name, text in words.items():
            if name not in self.values:
                self.values[name] = controls.label()
                self._form.addRow(controls.label(name, "muted"), self.values[name])
            self.values[name].setText(text)

    def _follow_undo(self) -> bool:
        """Go to the one phase whose outline has changed, if it is out of view."""
        part = self._session.part
        assert part
        before, self._revisions = (
            self._revisions,
            [[one.revision for one in phase.organs] for phase in part.phases],
        )
        changed = [index for index, own in enumerate(before) if own != self._revisions[index]]
        if len(changed) != 1 or changed == [part.phase] or self._session.shell.jobs.busy:
            return False
        self.go_to(changed[0])
        return True
