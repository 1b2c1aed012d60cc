"""Groups of markers, and how much of a deformation each group can determine."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import fit_linear, principal_axes
from foveate.markers.deformation.ventricle.shape import Ventricle

MOST_PARTS, SMALLEST_PART = 8, 5  # of a tissue; markers in one
FLAT = 0.05  # A group is flat where its spread is under this share of its widest.
THIN = 0.07  # the same for depth in a curved wall, whose unevenness is easily taken for depth
MOST_TILT = 0.25  # the slope of a surface against the wall
MOST_INFLATION = 4  # of the variance along the wall, by the term for depth
BENT_FROM = 11  # markers, with which the wall's curvature can be fitted as well


class Kind(StrEnum):
    """What a region's strain describes."""

    CHAMBER = "chamber"  # Its markers surround the cavity, so this is not the strain of the wall.
    WALL = "wall"  # a piece of wall, through its depth
    SOLID = "solid"  # markers in three dimensions, on no known ventricle
    SURFACE = "surface"
    LINE = "line"
    POINT = "point"  # determines nothing


@dataclass(frozen=True, eq=False)
class Region:
    name: str
    markers: Array  # indices
    kind: Kind
    centre: Array  # where its strain holds, in the reference frame
    basis: Array  # (dimensions, 3): the directions that it determines; in a wall, the last is radial
    directions: Array | None  # (samples, 3, 3): circumferential, longitudinal and radial rows
    is_on_wall: bool  # whether the first two directions of its basis run along a ventricle's wall


@dataclass(frozen=True, eq=False)
class MarkerGroup(Region):
    """A region whose strain is fitted to its own markers alone."""

    size: float  # its widest spread
    design: Array  # (markers, terms): 1, the place along `basis` over `size`, then any terms for bending
    loose: int = 0  # how many of the last terms are fitted only as far as the markers allow


def describe_region(name: str, markers: Array, shape: Array, ventricle: Ventricle | None) -> MarkerGroup:
    """The richest fit that `markers` support, at their places in `shape` (all markers, 3)."""
    points = shape[markers]
    centre = points.mean(0)
    spreads, axes = principal_axes(points)
    size = float(spreads[0]) or 1.0
    dimensions = int((spreads > FLAT * size).sum())

    def region(kind: Kind, basis: Array, directions: Array | None) -> MarkerGroup:
        design = np.c_[np.ones(len(points)), (points - centre) @ basis.T / size]
        return MarkerGroup(name, markers, kind, centre, basis, directions, kind is Kind.WALL, size, design)

    kind = (Kind.POINT, Kind.LINE, Kind.SURFACE, Kind.SOLID)[dimensions]
    if ventricle is None:
        return region(kind, axes[:dimensions], None)
    normals = ventricle.normals(points)
    facing = np.linalg.norm(normals.mean(0))  # 1 for a small piece of wall, 0 for a ring
    is_everything = len(markers) == np.isfinite(shape[:, 0]).sum()
    if facing < (0.9 if is_everything else 0.4):
        return region(
            Kind.CHAMBER if dimensions > 1 else kind, axes[:dimensions], ventricle.directions(normals)
        )
    middle = ventricle.onto(centre, ventricle.radii(points).mean())
    wall = ventricle.directions(ventricle.normals(middle))
    if dimensions == 3:
        sag = (((points - centre) @ wall[:2].T) ** 2).sum(1) / (2 * ventricle.radius)
        if np.sqrt(np.mean(sag**2)) < 0.25 * spreads[2]:  # so small a piece that its curvature is no matter
            return region(Kind.WALL, wall, wall[None])
        if (design := _bent_design(points, middle, ventricle, size)) is not None:
            return MarkerGroup(name, markers, Kind.WALL, middle, wall, wall[None], True, size, design)
    if dimensions > 1:
        # Depth is a term too, or markers at unlike depths would pass thickening off as stretch.
        sheet = region(Kind.SURFACE, wall, wall[None])
        if _spans_wall(sheet.design):
            return replace(sheet, centre=middle, basis=wall[:2], is_on_wall=True, loose=1)
    return region(kind, axes[:dimensions], wall[None] if dimensions < 3 else None)


def _spans_wall(design: Array) -> bool:
    """Whether markers at (1, around, along, out) tell stretch along the wall from change in depth."""
    plain, with_depth = (fit_linear(design[:, : 3 + loose], design[None, :, 3:], loose) for loose in (0, 1))
    before, after = (np.linalg.eigvalsh(fit.inverse[0, 1:3, 1:3])[1] for fit in (plain, with_depth))
    is_broad = before * len(design) < FLAT**-2
    tilt = np.linalg.norm(with_depth.coefficients[0, 1:3])
    return bool(is_broad and tilt < MOST_TILT and after < MOST_INFLATION * before)


def _bent_design(points: Array, middle: Array, ventricle: Ventricle, size: float) -> Array | None:
    """The terms for a piece of curved wall, if it has enough markers and they lie at different depths.

    Each part of it thickens along its own normal, and the whole curves more tightly. One gradient would
    mix those up. Further terms take them up, and have no slope at `middle`, where the gradient is read.
    """
    if len(points) < BENT_FROM:
        return None
    wall = ventricle.directions(ventricle.normals(middle))
    around, along, out = ((points - middle) @ wall.T / size).T
    depth = ventricle.heights_above(points, middle) / size
    surface = np.c_[np.ones(len(points)), around, along, around**2, around * along, along**2]
    if np.std(depth - surface @ np.linalg.lstsq(surface, depth)[0]) < THIN:
        return None
    thickening = depth[:, None] * ventricle.normals(points) @ wall.T - np.outer(out, (0, 0, 1))
    terms = np.c_[surface[:, :3], out, thickening, around * along, depth**2, along**2]
    return terms[:, : len(points) - 4]


def split_evenly(markers: Array, shape: Array, most: int = MOST_PARTS) -> list[Array]:
    """Compact groups that share no marker, by halving along the widest spread."""
    if len(markers) < 2 * SMALLEST_PART or most < 2:
        return [markers]
    along = shape[markers] @ principal_axes(shape[markers])[1][0]
    halves = sorted(map(np.sort, np.array_split(markers[np.argsort(along)], 2)), key=min)
    return [part for half in halves for part in split_evenly(half, shape, most // 2)]
