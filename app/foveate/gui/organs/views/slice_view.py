"""One of the three linked views of the scan."""

from __future__ import annotations

import re
from typing import cast

import numpy as np
from PyQt6.QtCore import QEvent, QObject, QPointF, QRectF, QSignalBlocker, Qt
from PyQt6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QTransform
from PyQt6.QtWidgets import QBoxLayout, QSlider

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.organs.session import Session, holds
from foveate.gui.organs.views.drawing import Outline, colour_of, draw_scale_bar, draw_side_letters, pen
from foveate.gui.organs.views.toolbox import TOOLS
from foveate.gui.organs.views.tools import SliceTool, xy_of
from foveate.gui.viewers.canvas import Pointer
from foveate.gui.viewers.image_view import ImageView
from foveate.organs.image.mask import Mask
from foveate.organs.image.planes import Plane
from foveate.study.organs.entry import Colour, Review, Section

REFERENCE_COLOUR = 255, 255, 255
CROSSHAIR_GAP = 12
TINT = 0.15


class SliceSlider(QSlider):
    """Shows where the chosen organ is, and has a tick at each labelled slice."""

    MARGIN = 6

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.span: range = range(0)
        self.ticks: list[int] = []
        self.colour = QColor(theme.ACCENT)
        self.setFixedHeight(16)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolTip("The slice. The coloured stretch holds the chosen organ; ticks are labelled slices.")

    def x_of(self, index: float) -> float:
        share = index / max(self.maximum(), 1)
        return self.MARGIN + (1 - share if self.invertedAppearance() else share) * (
            self.width() - 2 * self.MARGIN
        )

    def paintEvent(self, event: QPaintEvent | None) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for span, colour in (range(self.maximum() + 1), QColor(theme.BORDER)), (self.span, self.colour):
                if span:
                    painter.setPen(pen(colour, 3))
                    painter.drawLine(QPointF(self.x_of(span[0]), 8), QPointF(self.x_of(span[-1]), 8))
            for index in self.ticks:
                painter.fillRect(QRectF(self.x_of(index) - 1, 1, 2, 14), self.colour)
            painter.setPen(pen(theme.CANVAS))
            painter.setBrush(QColor(theme.TEXT))
            painter.drawEllipse(QPointF(self.x_of(self.value()), 8), 5, 5)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event:
            first, last = self.x_of(0), self.x_of(max(self.maximum(), 1))
            self.setValue(round((event.position().x() - first) / (last - first) * self.maximum()))

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        self.mousePressEvent(event)


class SliceView(ImageView):
    def __init__(self, session: Session, name: str) -> None:
        super().__init__(name, "mm")
        self.session, self.name = session, name
        self.index = 0
        self.stroke: tuple[Array, bool] | None = None  # of the brush while it is down: where, and in or out
        self.tools = {title: kind(self) for title, kind in TOOLS.items()}
        self.tool: SliceTool = self.tools[session.tool]
        self.slider = SliceSlider()
        self._outlines: list[tuple[Outline, float, float]] = []
        self._crosshair: list[int] = []
        self._made: dict[object, Outline | None] = {}
        cast(QBoxLayout, self.layout()).insertWidget(2, self.slider)
        self.canvas.wheel_scrolls = True
        self.canvas.overlays += [self._draw_outlines, self._draw_crosshair]
        self.canvas.top_overlays += [lambda *where: self.tool.draw(*where), self._draw_frame]
        self.canvas.installEventFilter(self)
        self.canvas.scrolled.connect(session.step)
        self.slider.valueChanged.connect(lambda index: session.set_slice(name, index))
        session.opened.connect(self._show_scan)
        session.leaving_phase.connect(lambda: self.tool.confirm())
        session.phase_changed.connect(self._show_slice)
        session.moved.connect(self._follow_cursor)
        session.changed.connect(self._show_organs)
        session.analysis.updated.connect(self._show_organs)
        session.drafted.connect(self.show_outlines)
        session.options_changed.connect(self._show_options)

    @property
    def plane(self) -> Plane:
        return self.session.planes[self.name]

    @property
    def section(self) -> Section:
        return self.plane.axis, self.index

    @property
    def pixels_per_mm(self) -> float:
        return self.canvas.transform.m11() / self.plane.pixel[0]

    @property
    def value_unit(self) -> str:
        return " HU" if self.session.is_ct else ""

    def image(self) -> Array:
        """The section in view, in the grid's own order."""
        return self.plane.cut(self.session.scan.voxels, self.index)

    def voxel_at(self, at: Pointer) -> Array:
        return self.plane.voxel_at(xy_of(at), self.index)

    def to_screen(self, point: Array) -> QPointF:
        return self.canvas.to_screen(*self.plane.to_view(point, self.index))

    def describe(self, at: Pointer, value: float) -> str:
        voxel, point = self.voxel_at(at), self.plane.to_patient(xy_of(at), self.index)
        if (voxel < 0).any() or (voxel >= self.session.scan.grid.shape).any():
            return ""
        names = ", ".join(entry.name for entry in self.session.organs if holds(entry.mask, voxel))
        grey = f"{value:.5g}{self.value_unit}   " if self.session.has_scan else ""
        return f"{grey}{self.session.describe(point)}   {names}"

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        is_used = event and event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.Wheel)
        if is_used and self.session.part and self.session.view != self.name:
            self.session.set_slice(self.name, self.index)
        return False

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        if event and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.tool.confirm()
        elif event and event.key() == Qt.Key.Key_Escape:
            self.tool.abandon()
        elif event and event.key() == Qt.Key.Key_Backspace:
            self.tool.take_back()
        self.canvas.update()

    def show_outlines(self) -> None:
        """Trace what is not traced already, and redraw."""
        session, before = self.session, self._made
        self._outlines, self._made = [], {}

        def add(mask: Mask, version: object, colour: Colour, is_chosen: bool, tint: float) -> None:
            key, stroke = (version, colour, self.index), self.stroke if is_chosen else None
            if stroke:
                outline = self._traced(mask, colour, stroke)
            else:
                outline = self._made[key] = before[key] if key in before else self._traced(mask, colour)
            if outline:
                self._outlines.append((outline, 2 if is_chosen else 1, tint))

        if session.part and session.shows_outlines:
            for reference in session.part.references if session.shows_references else ():
                add(reference.mask, reference.mask, REFERENCE_COLOUR, False, 0)
            for entry in sorted(session.organs, key=lambda entry: entry is session.selected):
                tint = 0 if entry.review == Review.REJECTED else TINT
                is_kept = self.stroke or entry.is_final or self.section in entry.labelled | entry.interpolated
                draft = None if is_kept else session.drafts.get(entry.name)
                mask = draft(self.section) if draft else entry.mask
                if entry.is_visible:
                    add(
                        mask,
                        draft or (entry, entry.revision),
                        colour_of(entry),
                        entry is session.selected,
                        tint,
                    )
            for number, (name, draft) in enumerate(session.drafts.items()):
                if all(entry.name != name for entry in session.organs):
                    add(draft(self.section), draft, theme.colour(number), False, TINT)
        self.canvas.update()

    def _traced(self, mask: Mask, colour: Colour, stroke: tuple[Array, bool] | None = None) -> Outline | None:
        side = mask.box[self.plane.axis]
        if not (stroke or side.start <= self.index < side.stop):
            return None
        bitmap = mask.plane(*self.section)
        if stroke:
            bitmap[stroke[0]] = stroke[1]
        shown = self.plane.show(bitmap)
        return Outline(shown, colour) if shown.any() else None

    def _show_scan(self) -> None:
        self.ruler.ends, self._made = None, {}
        for tool in self.tools.values():
            tool.abandon()
        self.canvas.set_image(None)
        if self.session.part:
            with QSignalBlocker(self.slider):
                self.slider.setRange(0, self.plane.count - 1)
            self.slider.setInvertedAppearance(self.plane.forwards < 0)
            self._show_slice()
            self._show_options()

    def _follow_cursor(self) -> None:
        if self.index != self.session.cursor[self.plane.axis]:
            self.tool.confirm()  # What was being drawn belongs to the slice that is left.
            self._show_slice()
        # A zoomed view follows a crosshair that would leave it, unless the drag is its own.
        is_out = not QRectF(self.canvas.rect()).contains(self.to_screen(self.session.point))
        moved = self.session.cursor[self.plane.within].tolist()
        if is_out and moved != self._crosshair and not self.canvas.underMouse():
            self.canvas.look_at(QPointF(*self.plane.to_view(self.session.point, self.index)))
        self._crosshair = moved
        self.canvas.update()

    def _show_slice(self) -> None:
        self.index = int(self.session.cursor[self.plane.axis])
        width, height = self.plane.pixel.tolist()
        self.canvas.set_image(self.plane.show(self.image(), self.session.darkest), (width, height))
        with QSignalBlocker(self.slider):
            self.slider.setValue(self.index)
        self.slider.update()
        self._show_title()
        self.show_outlines()

    def _show_title(self) -> None:
        name = self.plane.heading(self.session.knows_sides)
        self.title.setText(f"{name}  {self.index + 1}/{self.plane.count}")
        entry = self.session.selected
        is_labelled = entry and self.section in entry.labelled
        is_interpolated = entry and self.section in entry.interpolated
        self.set_caption(
            "top right", "labelled" if is_labelled else "interpolated" if is_interpolated else ""
        )

    def _show_organs(self) -> None:
        if not self.session.part:
            return
        self.slider.span, self.slider.ticks = range(0), []
        if entry := self.session.selected:
            if result := self.session.analysis.latest(entry):
                self.slider.span = range(self.plane.count)[result.box[self.plane.axis]]
            self.slider.ticks = [index for axis, index in entry.labelled if axis == self.plane.axis]
            self.slider.colour = QColor(*colour_of(entry))
        self.slider.update()
        self._show_title()
        self.show_outlines()

    def _show_options(self) -> None:
        if not self.session.part:
            return
        if self.tool is not self.tools[self.session.tool]:
            self.tool.confirm()
            if self.ruler_button.isChecked():
                self.ruler_button.click()
        self.canvas.tool = self.tool = self.tools[self.session.tool]
        is_pointing = self.session.tool == "Crosshair"
        self.canvas.setCursor(Qt.CursorShape.ArrowCursor if is_pointing else Qt.CursorShape.CrossCursor)
        identity = self.session.scan.identity
        lines = filter(
            None,
            (identity.patient, re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", identity.date), identity.series),
        )
        self.set_caption("top left", "\n".join(lines) if self.session.shows_identity else "", private=True)
        self.show_outlines()

    def _draw_outlines(self, painter: QPainter, transform: QTransform) -> None:
        for outline, width, tint in self._outlines:
            outline.draw(painter, transform, width, tint)

    def _draw_crosshair(self, painter: QPainter, transform: QTransform) -> None:
        if not (self.session.part and self.session.shows_crosshair):
            return
        centre, colour = self.to_screen(self.session.point), QColor(theme.TEXT)
        colour.setAlpha(90)
        painter.setPen(pen(colour))
        # Each line is where another view cuts this one, so it slants where the gantry was tilted.
        for axis in self.plane.within:
            x, y = self.plane.basis @ self.session.scan.grid.affine[:3, axis]
            for direction in QPointF(x, y) / np.hypot(x, y), QPointF(-x, -y) / np.hypot(x, y):
                painter.drawLine(centre + direction * CROSSHAIR_GAP, centre + direction * 10_000)

    def _draw_frame(self, painter: QPainter, transform: QTransform) -> None:
        frame = QRectF(self.canvas.rect())
        draw_scale_bar(painter, frame, self.pixels_per_mm)
        draw_side_letters(painter, frame, self.plane.letters if self.session.knows_sides else {})
        if self.session.view == self.name and not self._is_exporting:
            painter.setPen(pen(theme.SELECTED, 2))
            painter.drawRect(frame.adjusted(1, 1, -1, -1))
