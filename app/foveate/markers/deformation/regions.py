"""Groups of markers, and how much of a deformation each group can determine."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import fit_linear, gaps, principal_axes
from foveate.markers.deformation.ventricle import FEWEST, Ventricle

MOST_REGIONS = 18
FLAT = 0.05  # A group is flat where its spread is under this share of its widest.
THIN = 0.07  # the same for depth in a curved wall, whose unevenness is easily taken for depth
MOST_TILT = 0.25  # the slope of a surface against the wall
MOST_INFLATION = 4  # of the variance along the wall, by the term for depth
BROAD = 0.35  # an automatic region's breadth over its length, at least
BENT_FROM = 11  # markers, with which the wall's curvature can be fitted as well
DENSE_FROM = 40  # markers, with which a region can have that many and still be local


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
    size: float  # its widest spread
    design: Array  # (markers, terms): 1, the place along `basis` over `size`, then any terms for bending
    directions: Array | None  # (samples, 3, 3): circumferential, longitudinal and radial rows
    loose: int = 0  # how many of the last terms are fitted only as far as the markers allow

    @property
    def is_on_wall(self) -> bool:
        """Whether the first two directions of its basis run along a ventricle's wall."""
        return self.kind is Kind.WALL or self.loose > 0


def describe_region(name: str, markers: Array, shape: Array, ventricle: Ventricle | None) -> Region:
    """The richest fit that `markers` support, at their places in `shape` (all markers, 3)."""
    points = shape[markers]
    centre = points.mean(0)
    spreads, axes = principal_axes(points)
    size = float(spreads[0]) or 1.0
    dimensions = int((spreads > FLAT * size).sum())

    def region(kind: Kind, basis: Array, directions: Array | None) -> Region:
        design = np.c_[np.ones(len(points)), (points - centre) @ basis.T / size]
        return Region(name, markers, kind, centre, basis, size, design, directions)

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
            return Region(name, markers, Kind.WALL, middle, wall, size, design, wall[None])
    if dimensions > 1:
        # Depth is a term too, or markers at unlike depths would pass thickening off as stretch.
        sheet = region(Kind.SURFACE, wall, wall[None])
        if _spans_wall(sheet.design):
            return replace(sheet, centre=middle, basis=wall[:2], loose=1)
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


def automatic_groups(names: list[str], shape: Array, ventricle: Ventricle | None) -> dict[str, Array]:
    """Overlapping groups of neighbours that cover the markers, each named after the one at its middle."""
    known = np.flatnonzero(np.isfinite(shape[:, 0]))
    if len(known) < FEWEST:
        return {}
    points = places = shape[known]
    if ventricle is None:
        members = max(5, len(known) // 6)
    else:
        members = max(BENT_FROM + 2, len(known) // 6) if len(known) >= DENSE_FROM else max(4, len(known) // 6)
        # Neighbours are found on one surface, so that a group reaches through the wall's depth.
        places = ventricle.onto(points, ventricle.radius)
    apart = gaps(places, places)
    nearest = np.argsort(apart)
    groups: dict[int, set[int]] = {}
    for seed in _spread_out(apart):
        if len(groups) >= MOST_REGIONS and any(known[seed] in group for group in groups.values()):
            continue
        patch = _patch(known[nearest[seed]], members, shape, ventricle)
        if patch is not None and set(patch) not in groups.values():
            groups[seed] = set(patch)
    if ventricle is None:
        return {f"near {names[known[seed]]}": np.array(sorted(groups[seed])) for seed in sorted(groups)}
    heights = ventricle.heights(points)
    levels = np.digitize(heights, np.linspace(heights.min(), heights.max(), 4)[1:3])
    return {
        f"{('apical', 'mid', 'basal')[levels[seed]]} {names[known[seed]]}": np.array(sorted(groups[seed]))
        for seed in sorted(groups, key=lambda seed: (-levels[seed], seed))
    }


def _patch(nearest: Array, members: int, shape: Array, ventricle: Ventricle | None) -> Array | None:
    """The closest group round `nearest[0]` that covers an area of the wall, if there is one."""
    if ventricle is None:
        return nearest[:members]
    for group in _offers(nearest, members):
        spreads, _ = principal_axes(ventricle.onto(shape[group], ventricle.radius))
        is_broad = spreads[1] > BROAD * spreads[0]
        if is_broad and describe_region("", group, shape, ventricle).is_on_wall:
            return group
    return None


def _offers(nearest: Array, members: int) -> Iterator[Array]:
    """The first `members`; then with the next in the place of one of them; then with more and more."""
    yield nearest[:members]
    for left_out in range(members - 1, 0, -1):
        yield np.delete(nearest[: members + 1], left_out)
    for count in range(members + 1, members + 4):
        yield nearest[:count]


def _spread_out(apart: Array) -> list[int]:
    """Every marker, from the most central on, each as far as can be from those before it."""
    order = [int(apart.sum(1).argmin())]
    room = apart[order[0]]
    while room.max() > 0:
        order.append(int(room.argmax()))
        room = np.minimum(room, apart[order[-1]])
    return order
