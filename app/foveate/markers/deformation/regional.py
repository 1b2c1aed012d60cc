"""Turns the user's choices into a ventricle and regions, and fits each region's strain."""

from dataclasses import replace

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.screening.subject import Subject
from foveate.markers.deformation.settings import EVERY_MARKER, DeformationSettings, Recording
from foveate.markers.deformation.strain.measures import Strain, fit_strain
from foveate.markers.deformation.strain.regions import Kind, describe_region, split_evenly
from foveate.markers.deformation.ventricle.axis import estimate_ventricle, ventricle_along
from foveate.markers.deformation.ventricle.segments import Wall
from foveate.markers.deformation.ventricle.shape import FEWEST_MARKERS, Ventricle
from foveate.markers.deformation.ventricle.wall_strain import WallFit, fit_wall
from foveate.threads import in_parallel

NEAREST_SEPTUM = 0.25  # radii from the long axis


def choose_ventricle(
    recording: Recording, settings: DeformationSettings, shape: Array, deformed: Array, may_estimate: bool
) -> Ventricle | None:
    known, apex = np.isfinite(shape[:, 0]), None
    if settings.apex and settings.base:
        apex = _middle(recording, settings.apex, shape, "the apex")
        direction = _middle(recording, settings.base, shape, "the base") - apex
    elif settings.direction:
        direction = np.array(settings.direction, float)
    else:
        return estimate_ventricle(shape[known], deformed[known]) if may_estimate else None
    if not 0 < np.linalg.norm(direction) < np.inf:
        raise recording.error("the long axis has no direction")
    return ventricle_along(shape[known], deformed[known], direction, apex)


def fit_regions(
    recording: Recording,
    settings: DeformationSettings,
    subject: Subject,
    ventricle: Ventricle | None,
    whole: Strain,
    points: Array,
    shape: Array,
    peak: Array,
    noise: float,
) -> tuple[WallFit | None, dict[str, Strain]]:
    """The wall, and each region's strain: all markers, then the user's regions, then the automatic ones.

    `whole` is the strain of all markers from `shape` to `points`, as fitted with no ventricle in mind.
    """
    if EVERY_MARKER in settings.regions:
        raise recording.error(f"the region {EVERY_MARKER!r} is every marker; give yours another name")
    known = whole.region.markers
    groups = {EVERY_MARKER: known}
    for name, markers in settings.regions.items():
        if len(present := np.intersect1d(recording.indices(markers), known).astype(int)):
            groups[name] = present
    if (
        settings.automatic_regions
        and subject is Subject.TISSUE
        and len(parts := split_evenly(known, shape)) > 1
    ):
        groups |= {
            name: part for n, part in enumerate(parts, 1) if (name := f"part {n}") not in settings.regions
        }

    def fit(name: str) -> Strain:
        region = describe_region(name, groups[name], shape, ventricle)
        is_same_fit = name == EVERY_MARKER and region.kind in (Kind.CHAMBER, Kind.SOLID)
        return replace(whole, region=region) if is_same_fit else fit_strain(region, points, shape, noise)

    strains = dict(zip(groups, in_parallel(fit, groups), strict=True))
    chamber = strains[EVERY_MARKER].region
    is_chamber = chamber.kind is Kind.CHAMBER and len(chamber.basis) == 3 and len(known) >= FEWEST_MARKERS
    if not (ventricle and is_chamber and np.isfinite(peak[known, 0]).sum() >= FEWEST_MARKERS):
        if settings.septum:
            raise recording.error(
                f"segments need {FEWEST_MARKERS} or more markers round a chamber; unmark the septum"
            )
        return None, strains
    layout = Wall.through(shape[known], ventricle, _septum(recording, settings, shape, ventricle))
    wall = fit_wall(layout, whole, points, shape, peak, noise)
    standard = wall.regions() if settings.automatic_regions else {}
    return wall, strains | {name: strain for name, strain in standard.items() if name not in settings.regions}


def _middle(recording: Recording, names: tuple[str, ...], shape: Array, role: str) -> Array:
    places = shape[recording.indices(names)]
    if np.isnan(places).all():
        raise recording.error(f"the reference frame has no marker of {role}")
    return np.nanmean(places, 0)


def _septum(
    recording: Recording, settings: DeformationSettings, shape: Array, ventricle: Ventricle
) -> Array | None:
    if not settings.septum:
        return None
    middle = _middle(recording, settings.septum, shape, "the septum")
    if (
        np.linalg.norm(np.cross(middle - ventricle.centre, ventricle.axis))
        < NEAREST_SEPTUM * ventricle.radius
    ):
        raise recording.error("the septum's markers lie round the long axis; choose some on one side of it")
    return middle
