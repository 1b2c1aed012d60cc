"""A band along the clip's frames. The timeline's ruler, statuses and plots are such bands."""

from PyQt6.QtCore import QObject, QPointF, QRectF, Qt, pyqtSignal
from PyQt6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent, QWheelEvent
from PyQt6.QtWidgets import QWidget

from foveate.gui import theme
from foveate.gui.markers.session import Session
from foveate.gui.viewers.canvas import WHEEL_NOTCH, ZOOM_PER_NOTCH

LEFT, RIGHT = 120, 10  # the margins, in which labels go
FEWEST_FRAMES = 10


class FrameAxis(QObject):
    """The frames in view, which all bands share."""

    changed = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session, self.shown = session, range(1)
        session.opened.connect(self.fit)
        session.frame_changed.connect(self._keep_in_view)

    def fit(self) -> None:
        self.show(0, self.session.part.frames)

    def show(self, start: float, count: float) -> None:
        frames = max(self.session.part.frames, 1)
        count = min(max(round(count), FEWEST_FRAMES), frames)
        start = min(max(round(start), 0), frames - count)
        self.shown = range(start, start + count)
        self.changed.emit()

    def _keep_in_view(self, frame: int) -> None:
        if frame not in self.shown:
            self.show(frame - len(self.shown) // 4, len(self.shown))


class Strip(QWidget):
    """Subclasses `draw` their content. It is kept, so that playing repaints only the cursor.

    Dragging moves through the frames, Shift and a drag pick frames, and the wheel zooms.
    """

    def __init__(self, axis: FrameAxis) -> None:
        super().__init__()
        self.axis, self.session = axis, axis.session
        self._content: QPixmap | None = None
        self._anchor: int | None = None
        self._grabbed: tuple[float, int] | None = None
        self._cursor = QRectF()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        for signal in axis.changed, self.session.changed, self.session.selection_changed:
            signal.connect(self.redraw)
        self.session.frame_changed.connect(self._move_cursor)

    def draw(self, painter: QPainter) -> None: ...

    def clicked(self, event: QMouseEvent) -> None: ...

    def redraw(self) -> None:
        self._content = None
        self.update()

    @property
    def area(self) -> QRectF:
        return QRectF(LEFT, 0, max(self.width() - LEFT - RIGHT, 1), self.height())

    @property
    def frame_width(self) -> float:
        return self.area.width() / len(self.axis.shown)

    def box_of(self, frames: range, least: float = 2) -> QRectF:
        """The whole height of some frames, at least `least` wide so that one frame in thousands shows."""
        left = LEFT + (frames.start - self.axis.shown.start) * self.frame_width
        return QRectF(left, 0, max(len(frames) * self.frame_width, least), self.height())

    def frame_at(self, x: float) -> int:
        frame = self.axis.shown.start + int((x - LEFT) // self.frame_width)
        return max(0, min(frame, self.session.part.frames - 1))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self._content is None:
            self._content = QPixmap(self.size() * self.devicePixelRatioF())
            self._content.setDevicePixelRatio(self.devicePixelRatioF())
            self._content.fill(QColor(theme.FIELD))
            with QPainter(self._content) as painter:
                painter.setFont(self.font())
                self.draw(painter)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._content)
            painter.setClipRect(self.area if self.session.part.frames else QRectF())
            if self.session.span:
                painter.setPen(QColor(theme.TEXT))
                painter.setBrush(QColor(255, 255, 255, 50))
                painter.drawRect(self.box_of(self.session.span).adjusted(0, -1, 0, 1))
            self._cursor = self._cursor_box()
            painter.setPen(QPen(QColor(theme.TEXT), 2))
            x = self._cursor.center().x()
            painter.drawLine(QPointF(x, 0), QPointF(x, self.height()))

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        self.redraw()

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if event is None:
            return
        x = event.position().x()
        is_picking = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        self._anchor = self.frame_at(x) if is_picking else None
        self._grabbed = None if event.button() == Qt.MouseButton.LeftButton else (x, self.axis.shown.start)
        if not (is_picking or self._grabbed):
            self.clicked(event)
        # Ctrl and a click add a marker to the selection, and should leave the frame as it is.
        if x >= LEFT and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event is None or event.buttons() == Qt.MouseButton.NoButton:
            return
        x = event.position().x()
        if self._grabbed:
            from_x, start = self._grabbed
            self.axis.show(start + (from_x - x) / self.frame_width, len(self.axis.shown))
            return
        frame = self.frame_at(min(max(x, LEFT), self.area.right() - 0.01))
        if self._anchor is not None:
            self.session.set_span(range(min(frame, self._anchor), max(frame, self._anchor) + 1))
        self.session.set_frame(frame)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        if event is None:
            return
        shown, fixed = self.axis.shown, self.frame_at(event.position().x())
        factor = ZOOM_PER_NOTCH ** (-2 * event.angleDelta().y() / WHEEL_NOTCH)
        count = max(len(shown) * factor, min(FEWEST_FRAMES, len(shown)))
        self.axis.show(fixed - (fixed - shown.start) * count / len(shown), count)

    def _cursor_box(self) -> QRectF:
        x = self.box_of(range(self.session.frame, self.session.frame + 1), 0).center().x()
        return QRectF(x - 2, 0, 4, self.height())

    def _move_cursor(self) -> None:
        for box in self._cursor, self._cursor_box():
            self.update(box.toAlignedRect())
