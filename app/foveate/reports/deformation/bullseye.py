"""The wall laid flat, as seen from the apex: its rings or segments with their values, or its markers."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.patches import Circle, Wedge
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox

from foveate.arrays import Array
from foveate.markers.deformation.strain.measures import Measured, Strain
from foveate.markers.deformation.ventricle.segments import RINGS, SEGMENTS, Segment
from foveate.markers.deformation.ventricle.wall_strain import WallFit
from foveate.reports.blocks import COLOURS, FAINT_INK, INK
from foveate.reports.deformation import formatting

SIZE = 88.0, 80.0  # mm
CAP = 0.17  # the radius of the apex, in a bull's-eye of radius 1
RING_WIDTH = (1 - CAP) / 3
NAMED_UP_TO, LONGEST_NAME = 32, 12  # markers; letters
LETTER = 0.05, 0.075  # the width and height of one, in a marker's name
EMPTY = "#dfe2e6"


@dataclass(frozen=True, eq=False)
class BullsEye:
    fit: WallFit
    names: Sequence[str]  # of all markers
    shape: Array
    weak: Collection[int] = ()  # indices in SEGMENTS, to be outlined

    def values(
        self, title: str, measure: Callable[[Strain], Measured], limit: float
    ) -> Callable[[Figure], None]:
        """`measure` gives a piece of wall's change from rest, and `limit` gets the strongest colour."""

        def draw(figure: Figure) -> None:
            page = self._page(figure, f"{title} (%)")
            places = 0 if self.fit.wall.has_septum else 1  # A segment has room for three letters.
            for piece, segments in self._pieces():
                value = measure(self.fit.strain("", segments)) if segments else Measured(*np.full(2, np.nan))
                is_known = np.isfinite(value.value)
                shade = formatting.colours(value.value, limit) / 255
                page.add(_wedge(piece, facecolor=shade if is_known else EMPTY, edgecolor="white"))
                ink = "white" if is_known and shade @ (0.3, 0.6, 0.1) < 0.5 else INK
                is_off_top = segments and all(SEGMENTS[index].angle != np.pi / 2 for index in segments)
                x, y = _flat(piece.level, SEGMENTS[segments[0]].angle if is_off_top else piece.angle)
                text = formatting.number(100 * value.value, places)
                page.write(x, y + 0.035, f"({text})" if value.is_within_error() else text, 7.5, ink)
                if np.isfinite(value.error):
                    page.write(x, y - 0.055, f"±{formatting.number(100 * value.error, 1)}", 5.5, ink)
            self._mark_segments(page)
            page.colour_bar(limit)

        return draw

    def markers(self, figure: Figure) -> None:
        page, markers = self._page(figure, "Markers", names_rings=False), self.fit.markers
        places = np.transpose(_flat(*self.fit.wall.locate(self.shape[markers])))
        corners = np.empty((0, 2))
        for piece, segments in self._pieces():
            page.add(_wedge(piece, facecolor="white" if segments else EMPTY, edgecolor="#b5bcc5"))
            if self.fit.wall.has_septum:  # in a corner, clear of the middle
                corner = _flat(piece.level + 0.08, piece.angle + piece.width / 2 - 0.04 / (piece.level + 0.3))
                corners = np.r_[corners, [corner]]
                page.write(*corner, piece.name.split()[0], 5.5, FAINT_INK)
        self._mark_segments(page)
        for place in places:
            page.add(Circle(place, 0.02, facecolor=COLOURS[0], linewidth=0))
        if len(markers) <= NAMED_UP_TO:
            names = [self.names[marker] for marker in markers]
            names = [name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…" for name in names]
            for name, (x, y) in zip(names, _label_places(np.r_[places, corners], names), strict=True):
                page.write(x, y, name, 6)

    def _pieces(self) -> list[tuple[Segment, list[int]]]:
        """Each segment or else each ring, and those of its segments that have a value."""
        covered = self.fit.covered
        if self.fit.wall.has_septum:
            return [(segment, [index] * (index in covered)) for index, segment in enumerate(SEGMENTS)]
        return [
            (
                Segment(ring, ring, (2.5 - n) / 3, np.pi / 2, 2 * np.pi),
                [i for i in covered if SEGMENTS[i].ring == ring],
            )
            for n, ring in enumerate(RINGS)
        ]

    def _page(self, figure: Figure, title: str, names_rings: bool = True) -> "_Page":
        page = _Page(figure)
        figure.text(0.005, 0.99, title, size=8, weight="bold", va="top")
        page.write(0, 0, "apex", 6, FAINT_INK)
        if self.fit.wall.has_septum:
            for side, angle in ("Lateral", 0), ("Anterior", 90), ("Septal", 180), ("Inferior", 270):
                at = 1.08 * np.exp(1j * np.radians(angle))
                page.write(at.real, at.imag, side, 7, rotation={0: -90, 180: 90}.get(angle, 0))
        else:
            angles = self.fit.wall.locate(self.shape[self.fit.markers])[1]
            top = self.names[self.fit.markers[abs(angles - np.pi / 2).argmin()]]
            page.write(0, 1.08, f"Side of {top[:30]}", 7)
            for piece, _ in self._pieces() if names_rings else ():
                page.write(*_flat(piece.level, -np.pi / 2), piece.name, 6.5, zorder=4, bbox=_LABEL_BOX)
        return page

    def _mark_segments(self, page: "_Page") -> None:
        """Those with no value, and the hypokinetic ones."""
        for index in set(range(len(SEGMENTS))) - set(self.fit.covered):
            page.add(_wedge(SEGMENTS[index], facecolor=EMPTY, linewidth=0))
        for index in self.weak:
            page.add(_wedge(SEGMENTS[index], fill=False, edgecolor=COLOURS[1], linewidth=1.4, zorder=2))


_LABEL_BOX = {"facecolor": "white", "linewidth": 0, "alpha": 0.8, "boxstyle": "round,pad=0.2"}


class _Page:
    """Draws straight on the figure, in radii of the bull's-eye. Axes would take longer than all the rest."""

    def __init__(self, figure: Figure) -> None:
        width, height = figure.bbox.size
        self._figure = figure
        self._transform = Affine2D().scale(0.4 * height).translate(0.44 * width, 0.465 * height)

    def add(self, patch: Any) -> None:
        patch.set_transform(self._transform)
        self._figure.add_artist(patch)

    def write(self, x: Any, y: Any, text: str, size: float, ink: str = INK, **more: Any) -> None:
        style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "rotation_mode": "anchor"} | more
        self._figure.text(x, y, text, size=size, color=ink, transform=self._transform, **style)

    def colour_bar(self, limit: float) -> None:
        bar = BboxImage(TransformedBbox(Bbox([[1.24, -0.6], [1.31, 0.6]]), self._transform), origin="lower")
        bar.set_data(formatting.colours(np.linspace(-1, 1, 128)[:, None], 1))
        self._figure.add_artist(bar)
        for share in -1, 0, 1:
            self.write(1.33, 0.6 * share, f"{100 * share * limit:g}".replace("-", "−"), 6, ha="left")


def _flat(level: Any, angle: Any) -> tuple[Any, Any]:
    radius = CAP + (1 - CAP) * level
    return radius * np.cos(angle), radius * np.sin(angle)


def _wedge(piece: Segment, **style: Any) -> Wedge:
    start, stop = np.degrees([piece.angle - piece.width / 2, piece.angle + piece.width / 2])
    outer = CAP + (1 - CAP) * piece.level + RING_WIDTH / 2
    return Wedge((0, 0), outer, start, stop, width=RING_WIDTH, **{"linewidth": 0.8} | style)


def _label_places(dots: Array, names: Sequence[str]) -> list[Array]:
    """For each name, the side of its dot on which it covers least. Dots beyond the names are obstacles."""
    centres, halves = list(dots), [np.full(2, 0.03)] * len(dots)
    for dot, name in zip(dots, names, strict=False):
        half = np.multiply(LETTER, (len(name), 1)) / 2
        offers = dot + np.array([(0, 1), (0, -1), (1, 0), (-1, 0)]) * (half + 0.031)
        overlaps = (half + np.array(halves) - abs(offers[:, None] - centres)).clip(0).prod(-1).sum(1)
        centres.append(offers[(overlaps + 0.01 * (np.linalg.norm(offers, axis=1) - 1).clip(0)).argmin()])
        halves.append(half)
    return centres[len(dots) :]
