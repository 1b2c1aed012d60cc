"""Every tool by name, and the strip above the views that holds the options of the one in hand."""

from functools import partial

import numpy as np
from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtWidgets import QCheckBox, QDoubleSpinBox, QWidget

from foveate.gui.organs.session import Session
from foveate.gui.organs.shaper import Shaper
from foveate.gui.organs.views.tools import Brush, Crosshair, Eraser, Fill, Polygon, Region, SliceTool
from foveate.gui.organs.views.volume_tools import Scissors, Scribble, Threshold, Wand
from foveate.gui.widgets import controls

TOOLS: dict[str, type[SliceTool]] = {
    kind.__name__: kind
    for kind in (Crosshair, Region, Brush, Eraser, Polygon, Fill, Wand, Threshold, Scissors, Scribble)
}
BONE_HU = 250.0


class ToolOptions(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.size_box = _number("Size ", " mm", "The brush's diameter, in millimetres")
        self.tolerance_box = _number(
            "Within ", " %", "How far a grey may be from the one clicked, in per cent of the window's width"
        )
        self.tolerance_box.setDecimals(0)
        self.tolerance_box.setRange(1, 100)
        self.low_box, self.high_box = (
            _number("From ", "", "The lowest value"),
            _number("to ", "", "The highest value"),
        )
        self.ball_box, self.within_box = QCheckBox("Ball"), QCheckBox("Only inside the organ")
        self.ball_box.setToolTip("Paint with a sphere, which reaches the neighbouring slices")
        self.within_box.setToolTip("Keep those of the organ's voxels that are in the range, and add none")
        self.apply = controls.button("Apply", Shaper(session).threshold, primary=True)
        self.help = controls.Line()
        self._shown_with = {
            self.size_box: ("Brush", "Eraser", "Scribble"),
            self.ball_box: ("Brush", "Eraser"),
            self.tolerance_box: ("Fill", "Wand"),
            **dict.fromkeys((self.low_box, self.high_box, self.within_box, self.apply), ("Threshold",)),
        }
        controls.fill(self, controls.row(*self._shown_with, self.help))
        for button in self.ball_box, self.within_box, self.apply:
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The keys stay with the views.
        self.size_box.valueChanged.connect(partial(session.set_option, "brush_mm"))
        self.tolerance_box.valueChanged.connect(partial(session.set_option, "tolerance"))
        self.ball_box.clicked.connect(partial(session.set_option, "is_ball"))
        self.within_box.clicked.connect(partial(session.set_option, "stays_within"))
        for box in self.low_box, self.high_box:
            box.valueChanged.connect(self._set_range)
        session.opened.connect(self._show_scan)
        for signal in session.changed, session.options_changed:
            signal.connect(self._show)

    def _set_range(self) -> None:
        self._session.set_option("grey_range", (self.low_box.value(), self.high_box.value()))

    def _show_scan(self) -> None:
        session = self._session
        if not session.part:
            return
        pixel = float(session.scan.grid.spacing.min())
        sample = np.nan_to_num(session.scan.voxels[::4, ::8, ::8]).astype(float)
        spread = float(np.ptp(sample)) or 1.0
        # A sample misses the extremes, so the range reaches well beyond it.
        top = float(10 ** np.ceil(np.log10(2 * max(abs(sample).max(), spread))))
        with QSignalBlocker(self.size_box), QSignalBlocker(self.low_box), QSignalBlocker(self.high_box):
            self.size_box.setDecimals(max(1, 1 - int(np.floor(np.log10(pixel)))))
            self.size_box.setRange(pixel, 100 * pixel)
            self.size_box.setSingleStep(pixel)
            for box in self.low_box, self.high_box:
                box.setDecimals(max(0, 2 - int(np.floor(np.log10(spread)))))
                box.setRange(-10 * top, 10 * top)
                box.setSingleStep(10 ** np.floor(np.log10(spread) - 2))
                box.setSuffix(" HU" * session.is_ct)
        session.grey_range = BONE_HU if session.is_ct else float(sample.mean()), top
        session.set_option("brush_mm", pixel * max(3, max(session.scan.grid.shape) // 64))

    def _show(self) -> None:
        session = self._session
        self.help.setText(TOOLS[session.tool].help)
        self.help.setToolTip(TOOLS[session.tool].help)
        for widget, tools in self._shown_with.items():
            widget.setVisible(session.tool in tools)
        self.apply.setEnabled(bool(session.selected and session.has_scan))
        boxes = self.size_box, self.tolerance_box, self.low_box, self.high_box
        for box, value in zip(boxes, (session.brush_mm, session.tolerance, *session.grey_range), strict=True):
            with QSignalBlocker(box):
                if box.value() != value:
                    box.setValue(value)


def _number(prefix: str, suffix: str, tip: str) -> QDoubleSpinBox:
    """It has the keyboard only from a click on it until Enter, since letters choose the tools."""
    box = QDoubleSpinBox()
    box.setPrefix(prefix)
    box.setSuffix(suffix)
    box.setToolTip(tip)
    box.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
    box.editingFinished.connect(box.clearFocus)
    return box
