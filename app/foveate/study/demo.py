"""The demos' simulated inputs, written to files so that their studies save and open like any other."""

from pathlib import Path

import numpy as np
import tifffile

from foveate.formats.cameras.mayacam import write_mayacam
from foveate.formats.output import replacing
from foveate.formats.scans.write import write_scan
from foveate.organs.compare import mask_dice
from foveate.organs.image.mask import Case
from foveate.organs.settings import TrainingSettings
from foveate.progress import SILENT, Progress
from foveate.simulate.heart import Heart
from foveate.simulate.phantom import head_phantom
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


def heart_part(folder: Path, seed: int = 0, progress: Progress = SILENT) -> MarkersPart:
    """Two videos of a beating heart, calibrated and not yet tracked."""
    heart, videos, cameras = Heart(seed), [], []
    for view, (video, camera) in enumerate(zip(heart.videos, heart.cameras, strict=True)):
        videos.append(folder / f"heart_cam{view + 1}.tif")
        cameras.append(folder / f"heart_cam{view + 1}.txt")
        frames = progress.part(view / 2, (view + 1) / 2).each(range(len(video)), "the heart")
        with replacing(videos[-1]) as partial:
            tifffile.imwrite(partial, np.stack([video.frame(index) for index in frames]))
        write_mayacam(cameras[-1], camera)
    part = MarkersPart.open(videos, cameras)
    part.unit, part.rate = "mm", heart.rate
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


def judge_head(part: OrgansPart) -> str:
    pairs = [(organ, part.reference_of(organ)) for organ in part.organs]
    scores = [
        f"{organ.name} {mask_dice(organ.mask, truth.mask, None):.3f}" for organ, truth in pairs if truth
    ]
    done = (
        f"Trained on {TRAINING_HEADS} heads, segmented another, and completed an organ from three outlines."
    )
    return f"{done} Dice against the truth: {', '.join(scores)}."
