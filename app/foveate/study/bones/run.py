"""Bones from files to a folder of tables, as `foveate bones`, `track`, `batch` and the window do it."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import xma
from foveate.formats.bones import tables
from foveate.formats.bones.ct_space import read_axes, read_ct_markers
from foveate.formats.input import check_folder
from foveate.formats.output_set import replacing_all
from foveate.formats.own_results import discard
from foveate.markers.bones.building import bone_from_tracks
from foveate.markers.bones.matching import shared_names
from foveate.markers.bones.motion import Motion, measure_motion, summary
from foveate.markers.bones.skeleton import Bone, Joint, Length, Skeleton, scaled_axes
from foveate.markers.deformation.settings import Recording
from foveate.progress import SILENT, Progress
from foveate.study.bones.animal import load_markers
from foveate.study.deformation import read_recording, recording_of
from foveate.study.markers.edits import rename_tracks
from foveate.study.markers.part import MarkersPart
from foveate.study.saving import save_study
from foveate.study.study import ENDING, Study

NO_TABLES = "The bones' tables were not written."


def track_bones(
    points3d: Path | str,
    bones: Mapping[str, Path | str | Sequence[str]] | None = None,
    *,
    axes: Mapping[str, Path | str] | None = None,
    joints: Sequence[tuple[str, str]] = (),
    lengths: Sequence[Length] = (),
    rate: float | None = None,
    cutoff: float | None = None,
    ct_scale: float = 1.0,
    beads: Path | str | None = None,
    out: Path | str | None = None,
    study: Path | str | None = None,
    progress: Progress = SILENT,
) -> Motion:
    """The motion of bones in a file of 3D points or a study, with its tables in the folder `out`.

    Each of `bones` is a CT marker file, or the names of its tracks, which are then looked for among
    the CT's `beads`. Without `bones`, a study's own are used. `ct_scale` brings the marker and axes
    files to the tracks' unit. A study is saved as `study` with these bones, for other trials to take over.
    """
    path, bones, axes = Path(points3d), bones or {}, axes or {}
    if not 0 < ct_scale < float("inf"):
        raise InputError("The CT's scale must be a positive number")
    if study and Path(study).suffix.lower() != ENDING:
        raise InputError(f"{study}: the name of a study ends in {ENDING}")
    if out:
        check_folder(Path(out))
    if path.suffix.lower() in (ENDING, xma.ENDING):
        part = load_markers(path)
        recording, own = recording_of(part, str(path))[0], part.skeleton
    elif study:
        raise InputError(f"{path}: holds no calibration to save with the bones; give the trial's study")
    else:
        recording, own = read_recording(path)[0], Skeleton()
    recording = recording if rate is None else replace(recording, rate=rate)
    if bones:
        found = read_ct_markers(Path(beads))[1] if beads else None
        made = (_bone(name, source, recording, ct_scale, found) for name, source in bones.items())
        own = replace(own, bones=tuple(made), joints=())
    if unknown := set(axes) - {bone.name for bone in own.bones}:
        raise InputError(f"Axes are given for {min(unknown)}, which is not among the bones")
    skeleton = Skeleton(
        tuple(with_axes(bone, Path(axes[bone.name])) if bone.name in axes else bone for bone in own.bones),
        tuple(Joint(*joint) for joint in joints) or own.joints,
        tuple(lengths) or own.lengths,
        own.cutoff if cutoff is None else cutoff,
    )
    if not skeleton:
        raise InputError(f"{path}: has no bones of its own; give one, as in --bone jaw=jaw_markers.csv")
    motion = measure_motion(recording, skeleton, progress=progress.part(0.3, 0.6)).complete()
    if out:
        files = [one for one in (*bones.values(), *axes.values(), beads) if isinstance(one, str | Path)]
        write_motion(Path(out), motion, [path, *map(Path, files)], progress.part(0.6, 1))
    if study:
        _save_with_bones(part, motion, Path(study))
    return motion


def _save_with_bones(part: MarkersPart, motion: Motion, path: Path) -> None:
    old = part.tracks.names
    names, skeleton = shared_names(motion.skeleton, motion.matches, old)
    rename_tracks(part, {at: name for at, name in enumerate(names) if name != old[at]}).apply()
    part.skeleton, part.rate = replace(skeleton, beads=part.skeleton.beads), motion.recording.rate
    save_study(Study(markers=part), path)


def write_motion(
    folder: Path, motion: Motion, inputs: Sequence[Path] = (), progress: Progress = SILENT
) -> list[str]:
    """Write its tables, all or none. Returns their names."""
    writers = tables.tables_of(motion)
    with replacing_all([folder / name for name in writers], inputs) as partials:
        for write, partial in zip(
            writers.values(), progress.each(partials, "Writing the tables"), strict=True
        ):
            write(partial, motion)
    _discard_others(folder, writers, inputs)
    return list(writers)


def write_trial_motion(folder: Path, part: MarkersPart) -> list[str]:
    """The tables of a tracked trial's own bones, if it has any. Returns what to tell the user."""
    if not part.skeleton:
        return []
    try:
        motion = measure_motion(recording_of(part, "The trial")[0], part.skeleton).complete()
    except InputError as refusal:  # The tracks are worth keeping even so.
        _discard_others(folder, (), ())
        return [f"{NO_TABLES} {refusal}."]
    write_motion(folder, motion)
    return [*summary(motion), *motion.notes]


def _discard_others(folder: Path, written: Container[str], inputs: Sequence[Path]) -> None:
    for stale in (folder / name for name in tables.ALL_TABLES if name not in written):
        if stale.resolve() not in map(Path.resolve, inputs):
            discard(stale)


def read_bone(name: str, path: Path) -> Bone:
    return Bone(name, *read_ct_markers(path))


def with_axes(bone: Bone, path: Path) -> Bone:
    """The file is in the unit of the bone's CT markers."""
    return replace(bone, axes=scaled_axes(read_axes(path), bone.ct_scale))


def _bone(
    name: str, source: Path | str | Sequence[str], recording: Recording, ct_scale: float, beads: Array | None
) -> Bone:
    if isinstance(source, Path | str):
        return read_bone(name, Path(source)).scaled(ct_scale)
    return bone_from_tracks(name, source, recording, beads)
