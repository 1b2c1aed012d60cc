"""The markers in 3D, each with a trail of where it has just been."""

import numpy as np
from PyQt6.QtCore import QTimer
from PyQt6.QtGui import QColor, QShowEvent

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.markers.session import Session
from foveate.gui.scene.shapes import Lines, Shape, Spheres, Surface
from foveate.gui.viewers.view3d import View3D

TRAIL_FRAMES = 25
BETWEEN_FRAMES_MS = 30
SAMPLED_FRAMES = 100
OWN_SHAPES = "markers", "trails", "selected"


class MarkerScene(View3D):
    """Other panels may add shapes of their own with `set_shapes`."""

    def __init__(self, session: Session) -> None:
        super().__init__("The markers show here in 3D once they are tracked.")
        self.session = session
        self._fitted_to: object = None
        self._radius = 1.0
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._refresh)
        session.changed.connect(self._refresh)
        session.selection_changed.connect(self._refresh)
        session.frame_changed.connect(self._refresh_soon)
        for signal in session.opened, session.frame_changed:  # Its ends are where markers were.
            signal.connect(lambda *_: self.clear_ruler())
        self.picked.connect(self._select)

    def showEvent(self, event: QShowEvent | None) -> None:
        self._refresh()

    def fit(self) -> None:
        """To the whole of the motion, so that no marker leaves the picture."""
        motion = Lines(self._sample().reshape(-1, 3), (0, 0, 0))
        surfaces = [shape for shape in self.shapes.values() if isinstance(shape, Surface)]
        self.canvas.look_from(self.home.fitted([motion, *surfaces]))
        self._radius = max(self.home.fitted([motion]).radius / 28, self.canvas.viewpoint.radius / 50)

    def _sample(self) -> Array:
        points = self.session.tracks.points3d
        return points[:: len(points) // SAMPLED_FRAMES + 1, self.session.visible]

    def _refresh_soon(self) -> None:
        """Drawing every frame in software would take the time that playing the videos needs."""
        if not self._soon.isActive():
            self._soon.start(BETWEEN_FRAMES_MS)

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        tracks, self.canvas.unit = self.session.tracks, self.session.part.unit or "cal. units"
        if tracks is not self._fitted_to and np.isfinite(self._sample()).any():
            self._fitted_to = tracks
            self.fit()
        others = {name: shape for name, shape in self.shapes.items() if name not in OWN_SHAPES}
        self.set_shapes(others | (self._shapes() if tracks is self._fitted_to else {}))

    def _shapes(self) -> dict[str, Shape]:
        session, visible = self.session, self.session.visible
        colours = np.array([session.colours[marker].getRgb()[:3] for marker in visible], np.uint8).reshape(
            -1, 3
        )
        recent = session.tracks.points3d[max(session.frame - TRAIL_FRAMES, 0) : session.frame + 1, visible]
        trails = np.concatenate([recent, np.full_like(recent[:1], np.nan)]).swapaxes(0, 1)
        age = np.linspace(0.2, 1, trails.shape[1])[:, None]
        faded = colours[:, None] * age + np.multiply(QColor(theme.CANVAS).getRgb()[:3], 1 - age)
        selected = [marker for marker in session.selected if marker in visible]
        names = [session.tracks.names[marker] for marker in selected]
        at = session.tracks.points3d[session.frame, selected]
        return {
            "markers": Spheres(recent[-1], colours, self._radius),
            "trails": Lines(trails.reshape(-1, 3), faded.reshape(-1, 3).astype(np.uint8)),
            "selected": Spheres(at, (255, 255, 255), 1.8 * self._radius, names, opacity=0.3, pickable=False),
        }

    def describe(self, name: str, point: Array) -> str:
        marker = self._marker_at(point)
        return "" if marker is None else super().describe(self.session.tracks.names[marker], point)

    def _select(self, shape: str, point: Array) -> None:
        if (marker := self._marker_at(point)) is not None:
            self.session.pick(marker)

    def _marker_at(self, point: Array) -> int | None:
        session, visible = self.session, self.session.visible
        apart = np.linalg.norm(
            session.tracks.points3d[session.frame : session.frame + 1, visible] - point, axis=2
        )
        return visible[np.nanargmin(apart)] if np.isfinite(apart).any() else None
