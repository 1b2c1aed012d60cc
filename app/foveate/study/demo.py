"""The demos' simulated inputs, written to files so that their studies save and open like any other."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import tifffile

from foveate.formats.bones.ct_space import write_ct_markers
from foveate.formats.cameras.mayacam import write_mayacam
from foveate.formats.output import replacing
from foveate.formats.scans.write import write_scan
from foveate.formats.table import write_table
from foveate.markers.bones.motion import measure_motion
from foveate.markers.deformation.fitting import gaps
from foveate.markers.tracking.settings import NamedPoints
from foveate.organs.compare import mask_dice
from foveate.organs.image.mask import Case
from foveate.organs.settings import TrainingSettings
from foveate.progress import SILENT, Progress
from foveate.simulate.heart import Heart
from foveate.simulate.knee import Knee
from foveate.simulate.phantom import head_phantom
from foveate.study.bones.beads import find_beads
from foveate.study.deformation import recording_of
from foveate.study.history import Assign, Edit
from foveate.study.markers.part import MarkersPart
from foveate.study.organs.edits import free_value, paint
from foveate.study.organs.entry import Entry
from foveate.study.organs.part import OrgansPart
from foveate.study.organs.results.tables import VOLUMES_FILE, write_rows
from foveate.study.segmenting.options import SegmentOptions
from foveate.study.segmenting.single import write_results

DISTRICT = "head phantom"
ORGANS = "CD"
UNKNOWN_ORGAN = "E"  # The model does not learn it: it is completed from three outlines.
TRAINING_HEADS = 5
TRAINING_SECONDS = 10
FOUND_WITHIN_MM = 1.0
KNEE_CUTOFF_HZ = 10


def heart_part(folder: Path, seed: int = 0, progress: Progress = SILENT) -> MarkersPart:
    """Two videos of a beating heart, calibrated and not yet tracked."""
    return _filmed(Heart(seed), "heart", folder, progress)


def knee_part(folder: Path, seed: int = 0, progress: Progress = SILENT) -> MarkersPart:
    """A new trial of a knee, not yet tracked. Its bones' markers are the beads found in its CT scan."""
    knee = Knee(seed)
    part, scan = _filmed(knee, "knee", folder, progress.part(0, 0.7)), knee.scan()
    write_scan(folder / "knee_ct.nii.gz", scan)
    beads = find_beads(scan, progress=progress.part(0.7, 1)).positions
    bones = tuple(replace(one, shape=beads[gaps(one.shape, beads).argmin(1)]) for one in knee.skeleton.bones)
    for bone in bones:
        write_ct_markers(folder / f"{bone.name}_markers.csv", bone.markers, bone.shape)
    write_table(folder / "knee_axes.csv", None, knee.axes)
    part.skeleton = replace(knee.skeleton, bones=bones, cutoff=KNEE_CUTOFF_HZ, beads=beads)
    part.known_markers = NamedPoints(knee.names, replace(knee, start=0.5).points3d)
    return part


def _filmed(subject: Heart | Knee, name: str, folder: Path, progress: Progress) -> MarkersPart:
    videos, cameras = [], []
    for view, (video, camera) in enumerate(zip(subject.videos, subject.cameras, strict=True)):
        videos.append(folder / f"{name}_cam{view + 1}.tif")
        cameras.append(folder / f"{name}_cam{view + 1}.txt")
        frames = progress.part(view / 2, (view + 1) / 2).each(range(len(video)), f"the {name}")
        with replacing(videos[-1]) as partial:
            tifffile.imwrite(partial, np.stack([video.frame(index) for index in frames]))
        write_mayacam(cameras[-1], camera)
    part = MarkersPart.open(videos, cameras)
    part.unit, part.rate = "mm", subject.rate
    return part


def head_part(folder: Path, seed: int = 0) -> OrgansPart:
    """A head that is not among `training_heads`, with its true organs as the reference."""
    case, path = head_phantom(seed, organs=ORGANS + UNKNOWN_ORGAN), folder / "head.nii.gz"
    write_scan(path, case.scan)
    part = OrgansPart.open(path)
    part.references = case.organs
    return part


def training_heads(seed: int = 0, progress: Progress = SILENT) -> dict[str, list[Case]]:
    seeds = range(seed + 1, seed + 1 + TRAINING_HEADS)
    return {DISTRICT: [head_phantom(other, organs=ORGANS) for other in progress.each(seeds, "the heads")]}


def training_settings(seed: int = 0) -> TrainingSettings:
    return TrainingSettings(budget=TRAINING_SECONDS, seed=seed, credit="Simulated head phantoms")


def outline_unknown_organ(part: OrgansPart) -> Edit:
    """Adds the last reference as an organ, outlined on its largest section in each plane."""
    truth = part.references[-1]
    entry = Entry.blank(truth.name, free_value(part.organs), truth.mask.shape)
    for section in truth.mask.largest_sections():
        if outlining := paint(entry, section, truth.mask.plane(*section), True):
            outlining.apply()
    return Assign("Outline in three views", part, organs=[*part.organs, entry])


def write_head_results(folder: Path, part: OrgansPart) -> None:
    """What `foveate segment` writes."""
    write_rows(folder / VOLUMES_FILE, write_results(part, folder, part.scan.name, SegmentOptions()).rows)


def judge_heart(part: MarkersPart, seed: int = 0) -> str:
    """The tracks against the simulation's truth, in a sentence. Each marker is held to one track."""
    truth, tracked = Heart(seed).points3d, part.tracks.points3d
    apart = np.linalg.norm(truth[:, :, None] - tracked[:, None], axis=-1)
    track = (apart < FOUND_WITHIN_MM).sum(0).argmax(1)
    errors = apart[:, np.arange(len(track)), track]
    is_found = errors < FOUND_WITHIN_MM
    mean = errors[is_found].sum() / max(is_found.sum(), 1)
    return (
        f"Made {tracked.shape[1]} tracks of {truth.shape[1]} markers. {is_found.mean():.1%} of positions "
        f"are within {FOUND_WITHIN_MM:g} mm of the truth, with a mean error of {mean:.2f} mm."
    )


def judge_knee(part: MarkersPart, seed: int = 0) -> str:
    motion = measure_motion(recording_of(part, "The knee")[0], part.skeleton).complete()
    (found,) = motion.joints.values()
    errors = np.nanmedian(np.abs(found - Knee(seed).joint(np.arange(len(found)))), axis=0)
    return (
        f"Matched {len(motion.poses)} bones to the beads of a CT scan. The knee's rx, ry and rz are a median "
        f"of {errors[0]:.2f}°, {errors[1]:.2f}° and {errors[2]:.2f}° from the truth."
    )


def judge_head(part: OrgansPart) -> str:
    pairs = [(organ, part.reference_of(organ)) for organ in part.organs]
    scores = [
        f"{organ.name} {mask_dice(organ.mask, truth.mask, None):.3f}" for organ, truth in pairs if truth
    ]
    done = (
        f"Trained on {TRAINING_HEADS} heads, segmented another, and completed an organ from three outlines."
    )
    return f"{done} Dice against the truth: {', '.join(scores)}."
