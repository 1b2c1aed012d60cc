"""The fovea's box on the slices, which the user may drag to a better place."""

from collections.abc import Callable

import numpy as np
from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QPainter, QPolygonF, QTransform

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.organs.views.drawing import pen
from foveate.gui.organs.views.slice_view import SliceView
from foveate.gui.organs.views.tools import Crosshair, is_shifted, xy_of
from foveate.gui.viewers.canvas import Pointer
from foveate.gui.viewers.image_view import draw_text

DRAG_FROM_PX = 5


class FoveaCrosshair(Crosshair):
    """The crosshair, except that while the fovea is shown, a drag that starts in its box moves it."""

    def __init__(self, view: SliceView, place: Callable[[Array], object]) -> None:
        super().__init__(view)
        self.is_shown = False
        self.path: Array | None = None  # the patient points at which it was centred, slice by slice
        self._place = place
        self._grabbed: Array | None = None
        self._shift = np.zeros(2)
        view.canvas.overlays.extend([self._draw_path, self._draw_box])

    def fovea(self) -> tuple[QRectF, Array, bool] | None:
        """Its box in the view's pixels, its centre in the patient, and whether it reaches this slice."""
        part, entry, view = self.session.part, self.session.selected, self.view
        if not (self.is_shown and part and part.trace and entry):
            return None
        box, centre = part.trace.box(entry.learnt_as), part.trace.centre(entry.learnt_as)
        if box is None or centre is None:
            return None
        seen = view.plane.bounds(box, view.index)
        side = box[view.plane.axis]
        return QRectF(*seen.min(0), *np.ptp(seen, axis=0)), centre, side.start <= view.index < side.stop

    def press(self, at: Pointer) -> bool:
        fovea = self.fovea()
        if fovea and fovea[0].contains(at.x, at.y) and not is_shifted(at):
            self._grabbed = xy_of(at)
            return True
        return super().press(at)

    def drag(self, at: Pointer) -> None:
        if self._grabbed is None:
            super().drag(at)
        else:
            self._shift = xy_of(at) - self._grabbed

    def release(self, at: Pointer) -> None:
        fovea, is_grabbed, moved = (
            self.fovea(),
            self._grabbed is not None,
            self._shift * self.view.plane.pixel,
        )
        self.abandon()
        if is_grabbed and fovea and np.linalg.norm(moved) * self.view.pixels_per_mm > DRAG_FROM_PX:
            self._place(fovea[1] + moved @ self.view.plane.basis)
        elif is_grabbed:
            super().drag(at)

    def abandon(self) -> None:
        self._grabbed, self._shift = None, np.zeros(2)

    def hover(self, at: Pointer | None) -> None:
        fovea = self.fovea()
        is_over = at and fovea and fovea[0].contains(at.x, at.y)
        self.view.canvas.setCursor(Qt.CursorShape.SizeAllCursor if is_over else Qt.CursorShape.ArrowCursor)

    def _draw_path(self, painter: QPainter, transform: QTransform) -> None:
        """Projected onto the section. Seen end on, it would only hide the organ."""
        trace = self.session.part.trace if self.session.part else None
        if self.path is not None and trace and trace.axis != self.view.plane.axis:
            seen = self.view.plane.to_view(self.path, self.view.index)
            line = transform.map(QPolygonF([QPointF(*point) for point in seen]))
            for colour, width in (QColor("black"), 4), (QColor(*theme.FOVEA), 2):
                painter.setPen(pen(colour, width))
                painter.drawPolyline(line)

    def _draw_box(self, painter: QPainter, transform: QTransform) -> None:
        if not (fovea := self.fovea()):
            return
        box, centre, is_here = fovea
        frame = transform.mapRect(box.translated(*self._shift))
        painter.setPen(
            pen(
                QColor(*theme.FOVEA), *((1.5, Qt.PenStyle.SolidLine) if is_here else (1, Qt.PenStyle.DotLine))
            )
        )
        painter.drawRect(frame)
        painter.drawEllipse(
            transform.map(QPointF(*self.view.plane.to_view(centre, self.view.index) + self._shift)), 3, 3
        )
        if is_here:
            draw_text(
                painter,
                frame.topLeft() + QPointF(0, -painter.fontMetrics().height() - 1),
                "fovea",
                QColor(*theme.FOVEA),
            )
