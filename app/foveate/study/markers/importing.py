"""Points from other programs: as tracks to review or refine, or as the truth for ROC curves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.points.points import Points, distinct
from foveate.formats.points.read import read_points, read_points2d
from foveate.markers.camera import Camera
from foveate.markers.centring import CLEAR_SIGNIFICANCE
from foveate.markers.detection.refine import Fitter
from foveate.markers.readings import named_pair
from foveate.markers.tracking.names import names_from_trial, numbered
from foveate.markers.tracking.settings import NamedPoints
from foveate.markers.tracks import Source, Tracks
from foveate.progress import SILENT, Progress
from foveate.study.deformation import read_recording
from foveate.study.history import Assign, Edit, Together
from foveate.study.markers.blocks import Insert, can_triangulate, retriangulate, shift_second_view
from foveate.study.markers.doubts import reassigned
from foveate.study.markers.part import MarkersPart
from foveate.study.markers.setup import resolved_cameras

if TYPE_CHECKING:
    from foveate.markers.detection.appearance import Appearance

SAMPLED_FRAMES = 5
ON_A_MARKER_PX = 0.7


def read_any_points(paths: Sequence[Path], recording: str = "") -> Points:
    return read_points(paths[0], recording=recording) if len(paths) == 1 else read_points2d(paths, recording)


def open_points(paths: Sequence[Path]) -> MarkersPart:
    """3D points with no videos, for their motion and deformation alone."""
    points = read_any_points(paths)
    if not points.is_3d:
        raise InputError(f"{paths[0]}: holds 2D points; open their videos first")
    positions = points.from_frame_zero()
    tracks = Tracks.empty(len(positions), points.names)
    tracks.points3d[:] = positions
    tracks.source[np.isfinite(positions).all(axis=-1)] = Source.SEEN
    return MarkersPart([], tracks, sources=list(paths), unit=points.unit or "", rate=points.rate)


def tracks_of_points(part: MarkersPart, points: Points, path: Path, looks: Sequence[Appearance]) -> Tracks:
    """Points laid on the part's videos. 3D points are projected, and count as filled until refined."""
    positions = points.from_frame_zero()
    if len(positions) > part.frames:
        raise InputError(f"{path}: has {len(positions)} frames, and the videos have only {part.frames}")
    named = named_pair(part.videos)
    if not points.is_3d and positions.shape[2] > 2 and all(0 <= k < positions.shape[2] for k in named):
        positions = positions[:, :, named]
    tracks, rows = Tracks.empty(part.frames, points.names), slice(len(positions))
    if points.is_3d:
        if not can_triangulate(part.cameras):
            raise InputError(f"{path}: 3D points need a calibration whose pixel origin is known; track first")
        tracks.points3d[rows] = positions
        tracks.points2d[rows] = np.stack([camera.project(positions) for camera in part.cameras], axis=2)
    elif (views := positions.shape[2]) != len(part.videos):
        advice = (
            "choose all their files together" if views < len(part.videos) else "name each video like cam3.avi"
        )
        raise InputError(f"{path}: has points for {views} of {len(part.videos)} cameras; {advice}")
    else:
        tracks.points2d[rows, :, :views] = positions
        if looks:
            tracks.points2d = _in_our_convention(part, tracks.points2d, points.origin_known, looks)
        retriangulate(tracks, resolved_cameras(part, tracks))
    tracks.source[np.isfinite(tracks.points2d).all(axis=-1)] = Source.FILLED if points.is_3d else Source.SEEN
    return tracks


def refine(
    part: MarkersPart, tracks: Tracks, looks: Sequence[Appearance], progress: Progress = SILENT
) -> int:
    """Move each of `tracks`' points to the centre of the marker under it, if any. Returns how many moved."""
    if not looks:
        raise InputError(
            f"{part.videos[0].name}: no markers were found to centre on; give their width under Tracking"
        )
    moved = 0
    for frame in progress.each(range(part.frames), "Centring the points"):
        for view in range(len(part.videos)):
            centres = centres_under(part, frame, view, tracks.points2d[frame, :, view], looks)
            found = np.isfinite(centres).all(axis=1)
            tracks.points2d[frame, found, view], tracks.source[frame, found, view] = (
                centres[found],
                Source.SEEN,
            )
            moved += int(found.sum())
    retriangulate(tracks, resolved_cameras(part, tracks))
    return moved


def add_tracks(part: MarkersPart, tracks: Tracks, cameras: list[Camera]) -> Edit:
    """Beside those that are there, so that nothing is lost. `cameras` are those that placed them in 3D."""
    names = distinct([*part.tracks.names, *tracks.names])[len(part.tracks.names) :]
    doubts = reassigned(tracks.doubts, range(part.frames), dict(zip(tracks.names, names, strict=True)))
    doubt = Assign("", part.tracks, doubts=part.tracks.doubts + doubts)
    insert = Insert(part.tracks, len(part.tracks.names), replace(tracks, names=names))
    return Together("Import points", [insert, doubt, Assign("", part, cameras=cameras)])


def names_from(part: MarkersPart, trial: Path, progress: Progress = SILENT) -> tuple[dict[str, str], str]:
    """A new name for each old one, after the same animal's markers in a study or 3D points; and a note."""
    other = read_recording(trial, progress=progress)[0]
    found, note = names_from_trial(NamedPoints(other.names, other.points), part.tracks.points3d)
    if not any(found):
        raise InputError(f"{trial}: {note}")
    # A marker with no match keeps its name, unless the other trial gave that to a different marker.
    own = [None if name in other.names else name for name in part.tracks.names]
    names = numbered([new or old for new, old in zip(found, own, strict=True)], other.names)
    return dict(zip(part.tracks.names, names, strict=True)), note


def set_truth(part: MarkersPart, tracks: Tracks | None) -> Edit:
    """Truth is kept by each video's own frames, so that a later offset does not move it."""
    if tracks:
        shift_second_view(tracks, -part.settings.offset)
    return Assign("Import reference points" if tracks else "Remove reference points", part, truth=tracks)


def centres_under(
    part: MarkersPart, frame: int, view: int, points: Array, looks: Sequence[Appearance]
) -> Array:
    """NaN where there is no marker."""
    centres, index = np.full_like(points, np.nan), part.frame_of(view, frame)
    inside = np.flatnonzero(((points >= 0) & (points < part.videos[view].shape[::-1])).all(axis=1))
    if index is not None and len(inside):
        look = looks[view]
        fit = Fitter(look, look.looks).centre(part.videos[view].frame(index), points[inside])
        is_near = np.linalg.norm(fit.points - points[inside], axis=1) < look.diameter / 2
        is_clear = is_near & (fit.significance > CLEAR_SIGNIFICANCE)
        centres[inside[is_clear]] = fit.points[is_clear]
    return centres


def _in_our_convention(
    part: MarkersPart, pixels: Array, is_stated: bool, looks: Sequence[Appearance]
) -> Array:
    """No file records whether it counts from 1 or has y up, so the way that hits the markers is taken."""
    used = np.flatnonzero(np.isfinite(pixels).any(axis=(1, 2, 3)))
    frames = used[:: len(used) // SAMPLED_FRAMES + 1].tolist()
    bottom = np.zeros((2, 2))
    bottom[: len(part.videos), 1] = [video.shape[0] - 1 for video in part.videos]

    def convert(points: Array, first: int, is_up: bool) -> Array:
        return (points - first) * (1, -1) + bottom if is_up else points - first

    def hits(way: tuple[int, bool]) -> int:
        tried = (
            (frame, view, convert(pixels[frame], *way)[:, view])
            for frame in frames
            for view in range(len(part.videos))
        )
        misses = (
            np.linalg.norm(centres_under(part, frame, view, at, looks) - at, axis=1)
            for frame, view, at in tried
        )
        return sum(int((miss < ON_A_MARKER_PX).sum()) for miss in misses)

    # The last undoes the reader's guess that points named pt1, pt2, ... count from 1.
    counts = {way: hits(way) for way in [(0, False), (1, False), (0, True), (1, True), (-1, False)]}
    counts[0, False] = 3 * counts[0, False] + 2 if is_stated else counts[0, False]
    return convert(pixels, *max(counts, key=counts.__getitem__))
