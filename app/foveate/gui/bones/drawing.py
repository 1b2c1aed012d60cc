"""The bones over the X-ray views, and in the 3D view."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from PyQt6 import sip
from PyQt6.QtCore import QEvent, QLineF, QObject, QTimer
from PyQt6.QtGui import QColor, QPainter, QPen, QTransform

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.bones.state import BoneState, bone_colour
from foveate.gui.markers.views.scene import BETWEEN_FRAMES_MS
from foveate.gui.markers.views.view import MarkerView
from foveate.gui.scene.shapes import Lines, Shape, Surface, Viewpoint
from foveate.gui.viewers.view3d import View3D
from foveate.markers.bones.skeleton import Bone, Mesh, placed, radius
from foveate.markers.camera import Camera
from foveate.study.markers.blocks import can_triangulate

if TYPE_CHECKING:
    from foveate.markers.bones.mesh import Outline
    from foveate.markers.bones.motion import Motion

PREFIX = "bones/"  # of the names of its shapes
MUSCLE_COLOUR = 235, 90, 90
Painting = Callable[[QPainter, QTransform, int, int], None]


def outline_painting(state: BoneState) -> Painting:
    """Paints the meshes' outlines, as they are now, on a frame of a view. Any thread may use it."""
    motion, cameras = state.motion if state.is_shown else None, state.session.part.cameras
    outlines: Mapping[Mesh, Outline] = state.outlines

    def paint(painter: QPainter, transform: QTransform, frame: int, view: int) -> None:
        if not (motion and can_triangulate(cameras)):
            return
        for bone, pose in _posed(motion, frame):
            if bone.mesh and len(edges := outlines[bone.mesh].seen_by(cameras[view], pose)):
                lines: Any = sip.array(QLineF, len(edges))  # type: ignore[call-arg]
                on_screen = edges * (transform.m11(), transform.m22()) + (transform.dx(), transform.dy())
                np.frombuffer(memoryview(lines), np.float64)[:] = np.nan_to_num(on_screen).ravel()
                painter.setPen(QPen(QColor(*bone_colour(motion.skeleton, bone.name)), 1))
                painter.drawLines(lines)

    return paint


def show_in_views(state: BoneState, views: Sequence[MarkerView], scene: View3D) -> None:
    def paint(view: MarkerView, painter: QPainter, transform: QTransform) -> None:
        outline_painting(state)(painter, transform, view.shown.frame, view.view)

    for view in views:
        view.canvas.overlays.insert(0, partial(paint, view))  # under the markers
        state.changed.connect(view.canvas.update)
    BoneScene(state, scene)


class BoneScene(QObject):
    """Keeps the bones, their axes and the muscles among the 3D view's shapes."""

    def __init__(self, state: BoneState, view: View3D) -> None:
        super().__init__(view)
        self._state, self._view = state, view
        self._meshes = 0  # how many the view was last fitted to
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._refresh)
        state.changed.connect(self._refresh)
        state.session.frame_changed.connect(self._refresh_soon)
        view.installEventFilter(self)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event and event.type() == QEvent.Type.Show:
            self._refresh_soon()
        return False

    def _refresh_soon(self) -> None:
        if self._state.motion and not self._soon.isActive():
            self._soon.start(BETWEEN_FRAMES_MS)

    def _refresh(self) -> None:
        state, view = self._state, self._view
        others = {name: shape for name, shape in view.shapes.items() if not name.startswith(PREFIX)}
        motion = state.motion if state.is_shown and view.isVisible() else None
        own = dict(_shapes(motion, state.session.frame)) if motion else {}
        if own or len(others) < len(view.shapes):
            view.set_shapes(others | own)
        meshes = sum(isinstance(shape, Surface) for shape in own.values())
        if meshes > self._meshes:
            if can_triangulate(cameras := state.session.part.cameras):
                view.home = _as_seen_by(cameras[0], next(iter(own.values())).points[0])
            view.fit()
        self._meshes = max(meshes, self._meshes) if state.motion else 0


def _as_seen_by(camera: Camera, in_front: Array) -> Viewpoint:
    """A world's axes may point anywhere, but the user knows the animal as the first view shows it."""
    directions, scales = np.linalg.qr(camera.matrix[[2, 0, 1], :3].T)
    _, right, down = (
        directions * np.sign(np.diag(scales)) * np.sign(camera.matrix[2] @ np.r_[in_front, 1])
    ).T
    return Viewpoint(np.array([right, -down, np.cross(right, -down)]))


def _posed(motion: Motion, frame: int) -> Iterator[tuple[Bone, Array]]:
    for name, fit in motion.poses.items():
        if frame < len(fit.transforms) and np.isfinite(fit.transforms[frame]).all():
            yield motion.skeleton.bone(name), fit.transforms[frame]


def _shapes(motion: Motion, frame: int) -> Iterator[tuple[str, Shape]]:
    for bone, pose in _posed(motion, frame):
        colour, name = bone_colour(motion.skeleton, bone.name), f"{PREFIX}{bone.name}"
        if bone.mesh:  # The beads inside show through it.
            yield name, Surface(placed(bone.mesh.vertices, pose), bone.mesh.triangles, colour, 0.6, False)
        else:
            yield name, Lines(_strokes(np.array(list(combinations(placed(bone.shape, pose), 2)))), colour)
        if bone.has_axes:
            ends = np.stack([np.zeros((3, 3)), radius(bone.shape) * np.eye(3)], axis=1)
            colours = np.repeat(theme.PALETTE[:3], 3, axis=0)
            yield f"{name}/axes", Lines(_strokes(placed(ends, bone.axes @ pose)), colours, 3)
    for name, curve in motion.lengths.items():
        yield f"{PREFIX}/{name}", Lines(motion.recording.points[frame, curve.tracks], MUSCLE_COLOUR, 4)


def _strokes(ends: Array) -> Array:
    """Lines (n, 2, 3) as one path, with the pen lifted between them."""
    return np.concatenate([ends, np.full_like(ends[:, :1], np.nan)], axis=1).reshape(-1, 3)
