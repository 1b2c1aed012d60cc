"""A beating ventricle with implanted markers, filmed by two X-ray cameras, with exact truth."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foveate.arrays import Array
from foveate.markers.camera import Camera
from foveate.markers.video import Video
from foveate.simulate.heart_wall import ELONGATION, OUTER, Wall, activation
from foveate.simulate.heart_xray import Film, chest, curve, expose

FIELD = np.array([108.0, 81.0])  # mm at the heart that every picture covers
SOURCE_DISTANCE = 750.0
EXPOSURE = np.linspace(-0.3, 0.3, 5)  # the moments that blur into one picture, in frames
MIDDLE = np.array([0, 0, -8.0])  # of the ventricle, in its own frame


@dataclass(frozen=True)
class Heart:
    """The simulation. The same fields give the same pictures. Lengths are mm; frame 0 is end-diastole.

    Hearts that differ only in `growth` or `visit` carry the same markers in the same order.
    """

    seed: int = 0
    frames: int = 64
    markers: int | None = None  # 12 to 18 when not given
    size: tuple[int, int] = (384, 288)  # width, height
    marker_width: float = 7.0  # pixels
    aspect: float = 1.0  # a marker's width over its height, in pixels
    contrast: float = 0.5  # a marker's attenuation at its middle
    noise: float = 4.0  # grey levels
    rate: float = 50.0  # frames a second
    beats_a_minute: float = 100.0
    scarred: bool = False  # whether one region does not contract
    growth: float = 0.0  # 0.1 makes every length 10% longer
    visit: int = 0  # another number lays the same heart differently on the table

    def _rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose])

    @cached_property
    def wall(self) -> Wall:
        return Wall(self.scarred, 1 + self.growth)

    @cached_property
    def rest(self) -> Array:
        """The markers (markers, 3) at end-diastole, in the ventricle's own frame."""
        count = int(self._rng(0).integers(12, 19)) if self.markers is None else self.markers
        return self.wall.scatter(count, self._rng(1))

    @property
    def names(self) -> list[str]:
        return [f"m{number + 1:02}" for number in range(len(self.rest))]

    @cached_property
    def axes(self) -> Array:
        """Rows: the ventricle's x, y and z (apex to base) in the world, whose y points down the picture."""
        rng = self._rng(2, self.visit)
        long = np.array([rng.uniform(-0.6, -0.3), -1, rng.uniform(-0.3, 0.3)])
        first = np.cross(long, rng.normal(size=3))
        axes = np.array([first, np.cross(long, first), long])
        return axes / np.linalg.norm(axes, axis=1, keepdims=True)

    def activation(self, frames: Array | float) -> Array:
        """0 at end-diastole and 1 at end-systole."""
        return activation(np.asarray(frames) / self.rate * self.beats_a_minute / 60)

    def to_world(self, points: Array, frames: Array | float) -> Array:
        """Points (..., points, 3) of the ventricle's frame, which swings with the beat and the breath."""
        active = self.activation(frames)[..., None, None]
        breath = np.sin(2 * np.pi * np.asarray(frames) / self.rate / 4)[..., None, None]
        swing = active * np.array([1.5, -1, -2.5])
        return (points - MIDDLE + swing) @ self.axes + breath * np.array([0.3, 1.2, 0.5])

    def carry(self, rest: Array, frames: Array | float) -> Array:
        """Where resting points of the wall (points, 3) are in the world at `frames`: (..., points, 3)."""
        return self.to_world(self.wall.move(rest, self.activation(frames)), frames)

    @cached_property
    def points3d(self) -> Array:
        """(frames, markers, 3), at the middle of each exposure."""
        return self.carry(self.rest, np.arange(self.frames))

    @cached_property
    def points2d(self) -> Array:
        """(frames, markers, views, 2)."""
        return np.stack([camera.project(self.points3d) for camera in self.cameras], 2)

    def strain(self, rest: Array, frames: Array | float) -> Array:
        """The Green-Lagrange strain (..., points, 3, 3) against frame 0, along the world's axes."""
        gradient = self.wall.gradient(rest, self.activation(frames)) @ self.axes
        return (gradient.swapaxes(-1, -2) @ gradient - np.eye(3)) / 2

    @cached_property
    def scale(self) -> Array:
        """Pixels a mm at the heart, along x and y."""
        shape = np.array([self.aspect, 1])
        return shape * (self.size / (FIELD * shape)).min()

    @cached_property
    def cameras(self) -> list[Camera]:
        focal, middle = self.scale * SOURCE_DISTANCE, (np.array(self.size) - 1) / 2
        lens = np.array([[focal[0], 0, middle[0]], [0, focal[1], middle[1]], [0, 0, 1]])
        cameras = []
        for turn, rise in ((np.radians(30), 0.02), (np.radians(-60), -0.09)):
            forward = np.array([np.sin(turn) * np.cos(rise), np.sin(rise), np.cos(turn) * np.cos(rise)])
            right = np.array([np.cos(turn), 0, -np.sin(turn)])
            pose = np.c_[[right, np.cross(forward, right), forward], [0, 0, SOURCE_DISTANCE]]
            cameras.append(Camera(lens @ pose, self.size))
        return cameras

    @cached_property
    def videos(self) -> list[HeartVideo]:
        return [HeartVideo(self, view) for view in range(2)]


class HeartVideo(Video):
    """One camera's video, drawn a frame at a time."""

    def __init__(self, heart: Heart, view: int) -> None:
        self.name, self.shape, self.rate = f"simulated cam{view + 1}", heart.size[::-1], heart.rate
        self._heart, self._view = heart, view
        self._film = Film(heart.cameras[view], heart.size, heart.scale)

    def __len__(self) -> int:
        return self._heart.frames

    def frame(self, index: int) -> Array:
        heart, film = self._heart, self._film
        index = range(len(self))[index]
        shadow = self._still + self._muscle(index)
        self._add_electrode(shadow, index)
        radius = heart.marker_width / 2 / heart.scale[0]
        for places in film.place(heart.carry(heart.rest, index + EXPOSURE)).swapaxes(0, 1):
            film.add_ball(shadow, places, radius, heart.contrast)
        return expose(shadow, heart.noise, heart._rng(3, heart.visit, self._view, index))

    @cached_property
    def _still(self) -> Array:
        """The chest, two catheters and the calibration ring."""
        heart, film = self._heart, self._film
        shadow = chest(film, heart._rng(4, heart.visit, self._view))
        rng = heart._rng(5, heart.visit)
        for entry, radius in (((-30, -95, 20), 1.1), ((45, -95, -10), 0.8)):
            bends = rng.normal([(entry[0], -35, 0), (0, -25, 0), (0, 5, 0)], 11)
            hollow = (0.2, 0.22, 0.3, 0.24, 0)
            film.add_rod(shadow, film.place(curve(entry, *bends)), radius, hollow)
        turn = np.linspace(0, 2 * np.pi, 41)[:, None]
        ring = 7 * (np.cos(turn) * (0.96, 0, 0.28) + np.sin(turn) * (0, 1, 0))
        centre = rng.normal((-28, 22, -12), 2)
        film.add_rod(shadow, film.place(centre + ring), 0.75, (0.6, 0.55, 0.35, 0))
        return shadow

    def _muscle(self, index: int) -> Array:
        heart = self._heart
        equator = heart.wall.move(np.array([[0, OUTER * heart.wall.size, 0]]), heart.activation(index))
        half_axes = 1.2 * np.linalg.norm(equator) * ELONGATION[:, None] * heart.axes
        centre = heart.to_world(np.zeros((1, 3)), index)[0]
        return np.float32(0.6) * self._film.ellipsoid(centre, half_axes)

    def _add_electrode(self, shadow: Array, index: int) -> None:
        """A pacing wire whose tip is stitched to the outside of the wall."""
        heart, film = self._heart, self._film
        stitches = (OUTER + 4) * heart.wall.size * np.array([[0, 0.99, 0.3], [0.12, 0.98, 0.42]])
        tip, neck = heart.carry(stitches, index)
        wire = curve(neck, neck + 5 * (neck - tip), (20, -45, 25), (70, -70, 30), points=12)
        film.add_rod(shadow, film.place(wire), 0.4, (0.3, 0.2, 0))
        film.add_rod(shadow, film.place(np.array([tip, neck])), 0.9, (0.7, 0.65, 0.45, 0))
