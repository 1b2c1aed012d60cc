"""The wall's basal, mid and apical rings, and its 16 segments after the American Heart Association."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import unit_vectors
from foveate.markers.deformation.ventricle.relief import Relief
from foveate.markers.deformation.ventricle.shape import Ventricle

WHOLE_WALL, WEAK_AREA = "whole wall", "hypokinetic area"
RINGS = "basal", "mid", "apical"
_SIXTHS = "anterior", "anteroseptal", "inferoseptal", "inferior", "inferolateral", "anterolateral"
_SIDES = _SIXTHS, _SIXTHS, ("anterior", "septal", "inferior", "lateral")
NEAREST_TO_POLE = 0.98  # of its height; at the pole itself nothing is circumferential


class Segment(NamedTuple):
    name: str
    ring: str
    level: float  # of its middle; it is a third high
    angle: float  # of its middle
    width: float  # as an angle


def _standard_segments() -> list[Segment]:
    found: list[Segment] = []
    for ring, level, sides in zip(RINGS, (5 / 6, 1 / 2, 1 / 6), _SIDES, strict=True):
        for index, side in enumerate(sides):
            width = 2 * np.pi / len(sides)
            found.append(
                Segment(f"{len(found) + 1} {ring} {side}", ring, level, np.pi / 2 + index * width, width)
            )
    return found


SEGMENTS = _standard_segments()
LEVELS, ANGLES, WIDTHS = np.array([segment[2:] for segment in SEGMENTS]).T
# Levels and angles (16, 6) that are spread over each segment.
SAMPLES = LEVELS[:, None] + np.repeat([-1, 1], 3) / 12, ANGLES[:, None] + np.outer(WIDTHS, [-1, 0, 1] * 2) / 3


@dataclass(frozen=True, eq=False)
class Wall:
    """Places on it go by level, from 0 at the most apical marker to 1 at the most basal, and by angle.

    Angles are those of a bull's-eye: anticlockwise as seen from the apex, with the septum at π.
    """

    ventricle: Ventricle
    relief: Relief
    heights: tuple[float, float]  # of levels 0 and 1
    across: Array  # (2, 3): the directions of the angles 0 and π/2
    has_septum: bool  # Without it the angles are arbitrary, and the segments have no names.

    @classmethod
    def through(cls, points: Array, ventricle: Ventricle, septum: Array | None = None) -> Wall:
        """`septum` is a point in the middle of the septum. Without it the first marker is at the top."""
        ventricle = replace(ventricle, radius=float(ventricle.radii(points).mean()))
        limit, axis = NEAREST_TO_POLE * ventricle.pole, ventricle.axis
        heights = ventricle.heights(ventricle.onto(points, ventricle.radius)).clip(-limit, limit)
        if septum is None:
            sideways = np.cross(points - ventricle.centre, axis)
            right = -unit_vectors(
                sideways[(np.linalg.norm(sideways, axis=1) > ventricle.radius / 3).argmax()]
            )
            up = np.cross(right, axis)
        else:
            up = unit_vectors(np.cross(axis, septum - ventricle.centre))
            right = np.cross(axis, up)
        relief = Relief.of(points, ventricle)
        return cls(
            ventricle, relief, (heights.min(), heights.max()), np.array([right, up]), septum is not None
        )

    def place(self, levels: Array, angles: Array) -> Array:
        """Points (..., 3) of the markers' surface, in the reference frame."""
        heights = self.heights[0] + np.ptp(self.heights) * levels
        feet = self.at_height(heights, angles, self.ventricle.widths(heights))
        return self.ventricle.onto(feet, self.ventricle.radius * (1 + self.relief.heights(feet)))

    def axes(self, levels: Array, angles: Array) -> Array:
        """Rows (..., 3, 3): circumferential, longitudinal and radial."""
        here = self.place(levels, angles)
        up, around = self.place(levels + 1e-4, angles) - here, self.place(levels, angles + 1e-4) - here
        return self.ventricle.directions(unit_vectors(np.cross(up, around)))

    def at_height(self, heights: Array, angles: Array, widths: Array) -> Array:
        spokes = np.stack([np.cos(angles), np.sin(angles)], -1) @ self.across
        return self.ventricle.centre + heights[..., None] * self.ventricle.axis + widths[..., None] * spokes

    def locate(self, points: Array) -> tuple[Array, Array]:
        """The levels and angles of points (n, 3)."""
        heights = self.ventricle.heights(self.ventricle.onto(points, self.ventricle.radius))
        x, y = self.across @ (points - self.ventricle.centre).T
        return np.interp(heights, self.heights, (0, 1)), np.arctan2(y, x)

    def segment_of(self, points: Array) -> Array:
        """The index in SEGMENTS of each of points (n, 3)."""
        levels, angles = (part[:, None] for part in self.locate(points))
        is_other_ring = np.minimum(levels * 3 // 1, 2) != LEVELS * 3 // 1
        return (3 * is_other_ring - np.cos(angles - ANGLES)).argmin(1)

    @cached_property
    def centres(self) -> Array:
        """Of SEGMENTS (16, 3)."""
        return self.place(LEVELS, ANGLES)

    @cached_property
    def areas(self) -> Array:
        """In proportion, that which each of SAMPLES stands for."""
        ventricle, heights = self.ventricle, self.ventricle.heights(self.place(*SAMPLES))
        return WIDTHS[:, None] * np.hypot(ventricle.widths(heights), (1 - ventricle.elongation) * heights)

    @cached_property
    def centre_axes(self) -> Array:
        return self.axes(LEVELS, ANGLES)
