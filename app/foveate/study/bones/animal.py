"""What the trials of one animal share. Any of its studies holds it all, and a new trial takes it over."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from foveate.errors import InputError
from foveate.markers.bones.naming import recognise, sample_frames
from foveate.markers.tracking.names import in_order_of, numbered
from foveate.markers.tracking.settings import NamedPoints, TrackResult
from foveate.study.markers.doubts import reassigned
from foveate.study.markers.part import MarkersPart
from foveate.study.markers.xma import load_results

log = logging.getLogger(__name__)


def load_markers(study: Path) -> MarkersPart:
    """A saved study's markers, whether or not its videos are still there."""
    part = load_results(study).markers
    if part is None:
        raise InputError(f"{study}: holds no markers")
    part.close()
    return part


def as_trial_of(animal: MarkersPart, trial: MarkersPart) -> MarkersPart:
    """`trial`, with the calibration, unit, rate, names and bones of `animal`. Its own calibration stays."""
    if not trial.cameras:
        for camera, old, new in zip(
            animal.cameras, animal.videos or trial.videos, trial.videos, strict=False
        ):
            if (size := camera.size or old.shape[::-1]) != new.shape[::-1]:
                raise InputError(
                    f"{new.name}: the animal's calibration is for pictures of {size[0]} × {size[1]}"
                )
    return replace(
        trial,
        cameras=trial.cameras or animal.cameras,
        unit=animal.unit,
        rate=animal.rate or trial.rate,
        skeleton=animal.skeleton,
        known_markers=_known_markers(animal),
    )


def with_animal_names(part: MarkersPart, result: TrackResult) -> TrackResult:
    """The first run of a trial, with the names that its markers have in the animal's other trials."""
    known, tracks = part.known_markers, result.tracks
    if part.tracks.names or not (known or part.skeleton.bones):
        return result
    expected = {
        *(known.names if known else []),
        *(name for bone in part.skeleton.bones for name in bone.markers),
    }
    found = recognise(tracks.points3d, part.skeleton, known)
    names, missed = numbered(found, list(expected)), sorted(expected - set(found))
    doubts = reassigned(tracks.doubts, range(part.frames), dict(zip(tracks.names, names, strict=True)))
    log.info("%d of the animal's %d markers were recognised", len(expected) - len(missed), len(expected))
    note = f"{len(expected) - len(missed)} of the animal's {len(expected)} markers were recognised and named."
    note += f" Not found: {', '.join(missed)}." * bool(missed)
    tracks = in_order_of(known.names if known else [], replace(tracks, names=names, doubts=doubts))
    return replace(result, tracks=tracks, notes=[*result.notes, note])


def _known_markers(animal: MarkersPart) -> NamedPoints | None:
    if not np.isfinite(animal.tracks.points3d).any():
        return animal.known_markers
    return NamedPoints(list(animal.tracks.names), sample_frames(animal.tracks.points3d))
