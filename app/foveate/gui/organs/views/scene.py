"""The organs in 3D, with their axes and the slice in view."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from PyQt6.QtCore import QTimer

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.organs.analysis import Result
from foveate.gui.organs.session import Session, holds
from foveate.gui.organs.views.drawing import colour_of
from foveate.gui.organs.views.scissors import Lasso
from foveate.gui.scene.shapes import Lines, Shape, Surface, Viewpoint
from foveate.gui.viewers.canvas import to_grey
from foveate.gui.viewers.view3d import View3D
from foveate.organs.image.planes import Plane
from foveate.organs.image.resampling import box_ends
from foveate.study.organs.entry import Entry

SLICE_SAMPLES = 96
SLICE_MARGIN = 0.2  # of the organs' size
SLICE_OPACITY = 0.7
REFRESH_MS = 60
AXIS_STEPS = 3  # from one section to the next
AXIS_COLOUR = 255, 255, 255
SEE_THROUGH = 0.3  # the most opacity of an organ, while the fovea's path runs inside


def organ_shape(entry: Entry, result: Result) -> Surface:
    return Surface(result.surface.vertices, result.surface.triangles, colour_of(entry), entry.opacity)


class OrganScene(View3D):
    def __init__(self, session: Session) -> None:
        super().__init__("Organs appear here once you segment or draw them.", "LPS", "3D")
        self._session = session
        self._levels = 0.0, 1.0
        self._made: dict[object, dict[str, Shape]] = {}
        self._organs: dict[str, Entry] = {}
        self._fitted_radius = 0.0
        self.fovea_path: Array | None = None
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._refresh)
        session.analysis.updated.connect(self._refresh)
        for signal in session.changed, session.moved, session.options_changed:
            signal.connect(self._refresh_soon)
        session.opened.connect(self._refresh)
        session.opened.connect(self.clear_ruler)
        self.picked.connect(self._go_to)
        Lasso(session, self.canvas)

    def set_levels(self, levels: tuple[float, float]) -> None:
        self._levels = levels
        self._refresh_soon()

    def show_fovea_path(self, points: Array | None) -> None:
        points = points if points is not None and len(points) > 1 else None
        if points is not self.fovea_path:
            self.fovea_path = points
            self._refresh_soon()

    def fit(self) -> None:
        self.canvas.look_from(self._fitted())

    def describe(self, name: str, point: Array) -> str:
        entry = self._organs.get(name)
        return f"{entry.name}   {self._session.describe(point)}" if entry else ""

    def _fitted(self) -> Viewpoint:
        """To the organs and not the slice. A sample of their points will do, and takes no time."""
        organs = [shape for name, shape in self.shapes.items() if name in self._organs]
        return self.home.fitted(
            replace(one, points=one.points[:: len(one.points) // 500 + 1]) for one in organs
        )

    def _refresh_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start(REFRESH_MS)

    def _refresh(self) -> None:
        """Shapes that have not changed stay the same objects, which are not sent for drawing again."""
        session, before = self._session, self._made
        self._made, self._organs = {}, {}
        self.canvas.letters = "XYZ" if session.part and not session.knows_sides else "LPS"
        for entry in session.organs:
            result = session.analysis.latest(entry)
            if result and result.measures.volume_ml and entry.is_visible:
                name = f"organ {entry.name}"
                opacity = entry.opacity if self.fovea_path is None else min(entry.opacity, SEE_THROUGH)
                key: object = result, name, colour_of(entry), opacity
                self._made[key] = before.get(key) or {
                    name: replace(organ_shape(entry, result), opacity=opacity)
                }
                self._organs[name] = entry
                if session.shows_axis and entry is session.selected and self.fovea_path is None:
                    self._made[result] = before.get(result) or self._axis(entry, result)
        if self.fovea_path is not None and self._organs:
            key = self.fovea_path.tobytes()
            self._made[key] = before.get(key) or {"fovea": Lines(self.fovea_path, theme.FOVEA, 4)}
        if self._organs and session.shows_slice:
            boxes = [
                box_ends(result.box)
                for result in map(session.analysis.latest, self._organs.values())
                if result
            ]
            ends = np.min(boxes, (0, 1)), np.max(boxes, (0, 1))
            key = session.scan, session.plane, session.section, self._levels, np.array(ends).tobytes()
            self._made[key] = before.get(key) or self._slice(session.plane, session.section[1], *ends)
        self.set_shapes({name: shape for shapes in self._made.values() for name, shape in shapes.items()})
        self._keep_in_sight()

    def _axis(self, entry: Entry, result: Result) -> dict[str, Shape]:
        """Only where it runs inside: the centroids of a bent or forked organ's sections do not."""
        points = result.measures.axis.points
        path = np.linspace(points[:-1], points[1:], AXIS_STEPS, endpoint=False, axis=1).reshape(-1, 3)
        at = np.rint(self._session.scan.grid.to_index(path)).astype(int) - entry.mask.corner
        is_inside = ((at >= 0) & (at < entry.mask.voxels.shape)).all(1)
        is_inside[is_inside] = entry.mask.voxels[tuple(at[is_inside].T)]
        is_clear = is_inside & np.r_[False, is_inside[:-1]] & np.r_[is_inside[1:], False]
        shown = np.where(is_clear[:, None], path, np.nan)
        return {"axis": Lines(shown, AXIS_COLOUR, 2.5)} if is_clear.any() else {}

    def _slice(self, plane: Plane, index: int, low: Array, high: Array) -> dict[str, Shape]:
        """The part of the slice round the organs, which lie between the voxels `low` and `high`."""
        grid, image = plane.grid, plane.cut(self._session.scan.voxels, index)
        margin = SLICE_MARGIN * ((high - low) * grid.spacing).max() / grid.spacing
        low, high = np.maximum(low - margin, 0), np.minimum(high + margin, np.subtract(grid.shape, 1))
        rows, columns = (
            np.unique(np.linspace(low[axis], high[axis], SLICE_SAMPLES).astype(int)) for axis in plane.within
        )
        pixels = np.stack(np.meshgrid(rows, columns, indexing="ij"), -1)
        points = plane.grid.to_patient(np.insert(pixels, plane.axis, index, -1))
        greys = np.repeat(to_grey(image[np.ix_(rows, columns)], self._levels).reshape(-1, 1), 3, 1)
        triangles = _lattice_triangles(len(rows), len(columns))
        return {
            "slice": Surface(points.reshape(-1, 3), triangles, greys, SLICE_OPACITY, pickable=False),
            "frame": Lines(points[[0, 0, -1, -1, 0], [0, -1, -1, 0, 0]], AXIS_COLOUR, 1, 0.5),
        }

    def _keep_in_sight(self) -> None:
        """Fit again when the organs have outgrown the last fit, as after a run."""
        needed = self._fitted()
        if not self._organs:
            self._fitted_radius = 0.0
        elif needed.radius > 1.1 * self._fitted_radius:
            self._fitted_radius = needed.radius
            self.canvas.look_from(replace(needed, axes=self.canvas.viewpoint.axes))

    def _go_to(self, name: str, point: Array) -> None:
        if not (entry := self._organs.get(name)):
            return
        # The surface lies between voxels, so take the nearest one inside.
        index = self._session.scan.grid.to_index(point)
        around = np.rint(index).astype(int) + np.indices((3, 3, 3)).reshape(3, -1).T - 1
        nearest_first = around[np.argsort(np.linalg.norm(around - index, axis=1))]
        self._session.move_to(next((voxel for voxel in nearest_first if holds(entry.mask, voxel)), index))
        self._session.select(entry)


@lru_cache(maxsize=3)
def _lattice_triangles(rows: int, columns: int) -> Array:
    corners = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return (corners + np.array([0, 1, columns, 1, columns + 1, columns])).reshape(-1, 3)
