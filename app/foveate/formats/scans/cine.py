"""Reads every phase of a scan that was taken through time."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from foveate.formats import limits
from foveate.formats.scans.read import chosen_volume, list_volumes, scan_of
from foveate.formats.scans.volume import SeveralVolumes, cines_in, same_grid
from foveate.organs.image.scan import Scan
from foveate.progress import SILENT, Progress

log = logging.getLogger(__name__)


class Phases(NamedTuple):
    scans: list[Scan]  # in order, on one grid
    times_ms: list[float] | None  # None where the file does not say
    left_out: int  # the phases that lack some of the slices


def read_phases(
    path: Path, volume: int | None = None, spacing: Sequence[float] | None = None, progress: Progress = SILENT
) -> Phases:
    """Those of the cine that `volume` belongs to; by default, of the only one that has several slices.

    A scan that is no cine is its own single phase.
    """
    offered = list_volumes(path, progress.part(0, 0.3))
    cines = cines_in(offered)
    if volume is None:
        stacks = [cine for cine in cines if offered[cine[0] - 1].shape[0] > 1] or cines
        if len(stacks) > 1:
            listed = "; ".join(f"all:{cine[0]} for {offered[cine[0] - 1].title}" for cine in stacks)
            question = SeveralVolumes(path, offered)
            question.args = (f"{path}: holds {len(stacks)} cines; choose one with --volume ({listed})",)
            raise question
        volume = stacks[0][0] if stacks else None
    chosen = chosen_volume(path, offered, volume)
    every = next(([offered[number - 1] for number in cine] for cine in cines if volume in cine), [chosen])
    fullest = max(every, key=lambda one: one.shape[0])
    whole = [one for one in every if not (one.grid and fullest.grid) or same_grid(one.grid, fullest.grid)]
    limits.check(path, "voxels in its phases", len(whole) * math.prod(fullest.shape), limits.VOXELS)
    log.info("Reading %d phases; %d others lack slices", len(whole), len(every) - len(whole))
    scans = [scan_of(path, one, spacing) for one in progress.part(0.3, 1).each(whole, "Reading phases")]
    scans = [replace(scan, grid=scans[0].grid) for scan in scans]
    times = [one.phase.time_ms for one in whole if one.phase and one.phase.time_ms is not None]
    is_timed = len(set(times)) == len(whole) and times == sorted(times)
    return Phases(scans, times if is_timed else None, len(every) - len(whole))
