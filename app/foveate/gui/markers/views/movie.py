"""The views as a movie: side by side, with the zoom, contrast and overlays that they have on screen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from PyQt6.QtCore import QPointF, QRectF
from PyQt6.QtGui import QColor, QImage, QPainter, QTransform

from foveate.arrays import Array
from foveate.gui import pictures, theme
from foveate.gui.bones.drawing import Painting
from foveate.gui.markers.session import Session
from foveate.gui.markers.views.drawing import draw_markers
from foveate.gui.markers.views.player import read_picture
from foveate.gui.markers.views.view import MarkerView
from foveate.gui.viewers.canvas import to_grey
from foveate.gui.viewers.image_view import draw_text
from foveate.progress import Progress

HEIGHT = 720


@dataclass(frozen=True)
class _Pane:
    box: QRectF  # in the movie
    transform: QTransform  # from the video's pixels to the movie's
    image: QRectF
    levels: tuple[float, float]


def movie_frames(
    session: Session, views: Sequence[MarkerView], bones: Painting
) -> Callable[[Progress], Iterator[Array]]:
    """Takes what it needs from the window now, so that a job can draw the picked frames, or all."""
    part, options, colours = session.snapshot(), dict(session.options), session.colours
    markers, diameter = session.visible if options["tracks"] else [], session.diameter
    frames, panes = session.span or range(part.frames), list(_panes(views))

    def draw(frame: int) -> Array:
        image = QImage(int(panes[-1].box.right()), HEIGHT, QImage.Format.Format_RGB32)
        image.fill(QColor(theme.CANVAS))
        with QPainter(image) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            for view, pane in enumerate(panes):
                painter.setClipRect(pane.box)
                shown = read_picture(part, frame, options["enhance"], view).shown
                if shown is not None:
                    painter.drawImage(
                        pane.transform.mapRect(pane.image), pictures.to_picture(to_grey(shown, pane.levels))
                    )
                bones(painter, pane.transform, frame, view)
                draw_markers(
                    painter,
                    pane.transform,
                    part.tracks,
                    frame,
                    view,
                    markers,
                    colours,
                    diameter,
                    (),
                    options["names"],
                )
                caption = f"Camera {view + 1}, frame {frame}"
                draw_text(painter, pane.box.topLeft() + QPointF(8, 6), caption, QColor(theme.TEXT))
        return pictures.to_array(image)

    return lambda progress: map(draw, progress.each(frames, "Drawing the frames"))


def _panes(views: Sequence[MarkerView]) -> Iterator[_Pane]:
    left = 0
    for canvas in (view.canvas for view in views):
        seen = canvas.transform.inverted()[0].mapRect(QRectF(canvas.rect())) & canvas.image_rect
        seen = canvas.image_rect if seen.isEmpty() else seen
        scale = HEIGHT / max(seen.height(), seen.width() / 2)
        width = 2 * max(round(seen.width() * scale / 2), 1)  # Video codecs need even sizes.
        transform = QTransform.fromTranslate(left, 0).scale(scale, scale).translate(-seen.left(), -seen.top())
        yield _Pane(QRectF(left, 0, width, HEIGHT), transform, canvas.image_rect, canvas.levels or (0, 255))
        left += width
