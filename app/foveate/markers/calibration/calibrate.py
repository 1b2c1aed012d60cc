"""From a picture of the calibration object to a camera, with a residual for every bead."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.spatial import KDTree

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.calibration.beads import Blobs, find_blobs
from foveate.markers.calibration.match import TOUCHING, Matcher
from foveate.markers.calibration.target import FEWEST_BEADS, Target, is_flat
from foveate.markers.calibration.view import INTENSIFIER_FIELDS, NO_FIELDS, View, free_fields
from foveate.markers.camera import Camera, Distortion
from foveate.markers.centring import CLEAR_SIGNIFICANCE, fit_centres, fit_unknown
from foveate.progress import SILENT, Progress

LARGEST_RMS_PX = 1.5
OUTLIER_IN_MEDIANS, SMALLEST_OUTLIER_PX = 4.5, 0.5
CLEAR_OF_A_SHAPE = 2.2  # diameters
FLAT_TOPPED = 1.4  # the diameter of the blob that fits an opaque disc, over the disc's


class Ambiguous(InputError):
    """The beads could not be told apart. The user picks four of them."""


class State(StrEnum):
    USED = "used"
    OUTLIER = "outlier"
    OVERLAPPED = "overlapped"
    SHAPED = "reference shape"
    NOT_FOUND = "not found"


@dataclass(frozen=True)
class Calibration:
    camera: Camera
    found: Array  # (beads, 2): each bead's centre in the picture, or NaN
    expected: Array  # (beads, 2): where the camera puts it
    states: list[State]

    @property
    def residuals_px(self) -> Array:
        return np.linalg.norm(self.found - self.expected, axis=1)

    @property
    def rms_px(self) -> float:
        return float(np.sqrt(np.mean(self.residuals_px[self.beads(State.USED)] ** 2)))

    def beads(self, state: State) -> list[int]:
        return [bead for bead, own in enumerate(self.states) if own is state]

    def summary(self) -> str:
        text = f"{self.rms_px:.2f} px RMS over {len(self.beads(State.USED))} of {len(self.states)} beads"
        wrong = [
            f"bead {bead + 1} ({self.residuals_px[bead]:.1f} px off)" for bead in self.beads(State.OUTLIER)
        ]
        return f"{text}; rejected {', '.join(wrong)}" if wrong else text


def calibrate(
    picture: Array,
    target: Target,
    distortion: Distortion | None = None,
    picks: Mapping[int, Array] | None = None,
    *,
    is_mirrored: bool = False,
    name: str = "the picture",
    progress: Progress = SILENT,
) -> Calibration:
    """Calibrate one camera. `picks` gives the rough recorded pixels of four beads, where that is needed.

    Without a `distortion` from a grid, as much of it as the beads show is fitted along with the camera.
    """
    blobs = find_blobs(picture, len(target.beads), progress.part(0, 0.5))
    if len(blobs.centres) < FEWEST_BEADS:
        raise InputError(f"{name}: shows {len(blobs.centres)} beads, and calibrating needs {FEWEST_BEADS}")
    size = picture.shape[1], picture.shape[0]
    lens = Camera(np.eye(3, 4), size, distortion)
    matcher = Matcher(target, lens.to_ideal(blobs.centres), blobs.diameter, size, distortion is not None)
    if picks:
        if is_flat(target.beads[list(picks)]):
            raise Ambiguous(f"{name}: pick four beads that do not lie in one plane")
        ideal = {bead: lens.to_ideal(np.array(at, float)) for bead, at in picks.items()}
        match = matcher.from_picks(ideal, is_mirrored)
        if match is None:
            raise Ambiguous(f"{name}: the picked beads fit no view of this object; check their numbers")
    elif (match := matcher.from_shapes(blobs.oddness, is_mirrored, progress.part(0.5, 0.9))) is None:
        raise Ambiguous(f"{name}: its beads cannot be told apart; pick four of them")
    elif _circle_has_corners(match.blob_of, blobs, target):
        raise Ambiguous(
            f"{name}: its shapes suggest that it is {'not ' * is_mirrored}mirrored; pick four of them"
        )
    progress.update(0.9, "Fitting the camera")
    found, states = _locate(picture, blobs, lens.to_raw(match.view.pixels()), target)
    return _fit(match.view, target, found, states, lens, name)


def _circle_has_corners(blob_of: Array, blobs: Blobs, target: Target) -> bool:
    """The usual cube's references are mirror-symmetric: only their outlines betray a mirrored picture."""
    seen = [
        (name.lower(), blobs.roundness[blob_of[bead]])
        for bead, name in target.references.items()
        if blob_of[bead] >= 0
    ]
    roundest = max((roundness for _, roundness in seen), default=0)
    return any(name == "circle" and roundness < roundest - 0.02 for name, roundness in seen)


def _locate(picture: Array, blobs: Blobs, expected: Array, target: Target) -> tuple[Array, list[State]]:
    """The exact centre of each bead that is plain and stands clear, even if it is out of place."""
    width = blobs.diameter
    distances, nearest = KDTree(blobs.centres).query(expected)
    apart = np.linalg.norm(expected - expected[:, None], axis=2) + np.diag(np.full(len(expected), np.inf))
    states = np.full(len(expected), State.USED, object)
    is_closest = distances <= np.array([distances[nearest == blob].min() for blob in nearest])
    states[(distances > 3 * width) | ~is_closest] = State.NOT_FOUND
    shaped = list(target.references)
    is_crowded = (apart < TOUCHING * width).any(axis=1) | (apart[shaped] < CLEAR_OF_A_SHAPE * width).any(
        axis=0
    )
    states[is_crowded & (distances < 3 * width)] = State.OVERLAPPED
    # A shape's middle is not a precise point, but a reference that is just a bead serves like any other.
    states[[bead for bead in shaped if blobs.oddness[nearest[bead]] > 1]] = State.SHAPED
    # A fit that starts narrower than a flat-topped bead takes the bead for background.
    first = fit_unknown(picture, blobs.centres, FLAT_TOPPED * width, blobs.is_bright)
    looks = np.tile(np.median(first.looks, axis=0), (len(blobs.centres), 1))
    fit = fit_centres(picture, blobs.centres, float(np.median(first.diameter)), blobs.is_bright, looks=looks)
    states[~(first.significance[nearest] > CLEAR_SIGNIFICANCE) & (states == State.USED)] = State.NOT_FOUND
    # The field's rim or a screw across a bead shifts its centre, and shows in what the fit leaves over.
    is_marred = fit.residual[nearest] > 3 * np.median(fit.residual)
    states[is_marred & (states == State.USED)] = State.OVERLAPPED
    return np.where((states == State.USED)[:, None], fit.points[nearest], np.nan), list(map(State, states))


def _fit(
    view: View, target: Target, found: Array, states: list[State], lens: Camera, name: str
) -> Calibration:
    beads = np.flatnonzero(np.isfinite(found[:, 0]))
    if len(beads) < FEWEST_BEADS:
        raise InputError(f"{name}: only {len(beads)} beads stand clear of others; turn the object a little")
    seen = lens.to_ideal(found[beads])
    choices = [NO_FIELDS]
    if lens.distortion is None:
        choices += [INTENSIFIER_FIELDS, *map(free_fields, (3, 4, 5))]
    choices = [fields for fields in choices if not len(fields) or len(fields) + 10 <= 0.85 * len(beads)]
    fits = [_fit_without_outliers(view.with_fields(fields), beads, seen) for fields in choices]
    view, kept = _simplest_that_fits(fits, beads, seen)
    reach = np.linalg.norm(seen[kept] - np.array(view.size) / 2, axis=1).max()
    reach = np.hypot(*view.size) / 2 if view.fields is INTENSIFIER_FIELDS else 1.1 * reach
    camera = view.camera(target.beads.mean(axis=0), reach, lens.distortion)
    states = [State.OUTLIER if bead in beads[~kept] else state for bead, state in enumerate(states)]
    result = Calibration(camera, found, camera.project(target.beads), states)
    if result.rms_px > LARGEST_RMS_PX or kept.mean() < 0.75 or is_flat(target.beads[beads[kept]]):
        raise InputError(
            f"{name}: no camera fits the beads ({result.rms_px:.1f} px RMS, {(~kept).sum()} rejected); "
            "check the framespec, and give a grid picture if there is distortion"
        )
    return result


def _fit_without_outliers(view: View, beads: Array, seen: Array) -> tuple[View, Array]:
    """Beads are judged by how well the others predict them, since a flexible model bends towards each."""
    noise, kept = 1.0, np.ones(len(beads), bool)
    for _ in range(6):
        view, doubt = view.fitted(beads[kept], seen[kept], noise, 4)
        misses = np.linalg.norm(view.pixels()[beads] - seen, axis=1)
        leverage = np.trace(doubt[beads], axis1=1, axis2=2) / 2 / noise**2
        misses /= np.sqrt(np.where(kept, np.maximum(1 - leverage, 0.05), 1 + leverage))
        noise = max(float(np.median(misses)), 0.02)
        kept = misses < max(OUTLIER_IN_MEDIANS * noise, SMALLEST_OUTLIER_PX)
    view = view.fitted(beads[kept], seen[kept], noise, 4)[0]
    kept |= np.linalg.norm(view.pixels()[beads] - seen, axis=1) < SMALLEST_OUTLIER_PX
    return view.fitted(beads[kept], seen[kept], 2 * noise, 4)[0], kept


def _simplest_that_fits(fits: list[tuple[View, Array]], beads: Array, seen: Array) -> tuple[View, Array]:
    """By the Bayesian information criterion, with a price for every bead that a model rejects."""

    def cost(fit: tuple[View, Array]) -> float:
        view, kept = fit
        count, unknowns = 2 * len(beads), len(view.values) + 2 * int((~kept).sum())
        variance = ((view.pixels()[beads] - seen)[kept] ** 2).sum() / max(count - unknowns, 1) + 0.02**2
        return count * np.log(variance) + unknowns * np.log(count)

    return min(fits, key=cost)
