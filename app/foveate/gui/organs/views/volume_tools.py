"""The tools that reach beyond the slice in view."""

import numpy as np
from PyQt6.QtGui import QPainter, QTransform

from foveate.arrays import Array
from foveate.gui.organs.shaper import Shaper
from foveate.gui.organs.views.drawing import Outline
from foveate.gui.organs.views.tools import Brush, Crosshair, DrawingTool, is_shifted
from foveate.gui.viewers.canvas import Pointer
from foveate.palette import Colour

OUTSIDE_COLOUR = 255, 70, 70
PREVIEW_COLOUR = 255, 230, 80
SAMPLE_MARGIN = 0.25  # of the spread of the greys dragged over


def draw_bitmap(
    tool: DrawingTool, painter: QPainter, transform: QTransform, bitmap: Array, colour: Colour
) -> None:
    if (shown := tool.view.plane.show(bitmap)).any():
        Outline(shown, colour).draw(painter, transform, 1, 0.35)


class Scribble(Brush):
    key, icon = "S", "gesture"
    help = "Scribble inside the organ, and with Shift round the outside. Then press Complete."
    labels_slice = False

    def draw(self, painter: QPainter, transform: QTransform) -> None:
        if entry := self.session.selected:
            outside = entry.drawn.plane(*self.view.section) > entry.mask.plane(*self.view.section)
            if self.view.stroke and not self.view.stroke[1]:
                outside |= self.view.stroke[0]
            draw_bitmap(self, painter, transform, outside, OUTSIDE_COLOUR)
        super().draw(painter, transform)


class Wand(DrawingTool):
    key, icon = "W", "magic-staff"
    help = "Region growing in 3D: click to add all that is joined to that spot and as grey. Shift removes it."

    def press(self, at: Pointer) -> bool:
        seed = self.view.voxel_at(at)
        is_within = ((seed >= 0) & (seed < self.session.scan.grid.shape)).all()
        if is_within and self.session.has_scan and self.organ():
            Shaper(self.session).grow_region(seed, self.tolerance, not is_shifted(at))
        return True


class Threshold(DrawingTool):
    key, icon = "T", "contrast-box"
    help = "Type the range, or drag over the tissue to take its greys. Apply makes them the organ."

    _greys: tuple[float, ...] = ()

    def press(self, at: Pointer) -> bool:
        self._greys = ()
        self.drag(at)
        return True

    def drag(self, at: Pointer) -> None:
        row, column = self.view.voxel_at(at)[self.view.plane.within].tolist()
        near = self.view.image()[max(row - 1, 0) : max(row + 2, 0), max(column - 1, 0) : max(column + 2, 0)]
        self._greys += tuple(near[np.isfinite(near)].tolist())
        if self._greys:
            low, high = np.percentile(self._greys, (2, 98)).tolist()
            margin = SAMPLE_MARGIN * (high - low)
            self.session.set_option("grey_range", (low - margin, high + margin))

    def draw(self, painter: QPainter, transform: QTransform) -> None:
        image, (low, high), entry = self.view.image(), self.session.grey_range, self.session.selected
        chosen = (image >= low) & (image <= high)
        if entry and self.session.stays_within:
            chosen &= entry.mask.plane(*self.view.section)
        draw_bitmap(self, painter, transform, chosen, PREVIEW_COLOUR)


class Scissors(Crosshair):
    """It cuts in the 3D view. On a slice it moves the crosshair."""

    key, icon = "K", "content-cut"
    help = "In the 3D view, drag round what to cut from the chosen organ. With Shift, round what to keep."
