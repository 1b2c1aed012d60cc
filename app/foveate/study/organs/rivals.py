"""Each method's ROC curve for one organ: the last run, earlier runs, and the grey level alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from foveate.organs.image.mask import Box, Organ
from foveate.organs.image.scan import Scan
from foveate.organs.quality.roc import Chances, Roc, roc

if TYPE_CHECKING:
    from foveate.organs.attention.trace import Trace

GREY_LEVEL = "Grey level alone"


class Method(NamedTuple):
    title: str
    chances: Chances
    curve: Roc | None  # None without a truth


def methods(traces: Sequence[Trace], names: Sequence[str], truth: Organ | None) -> list[Method]:
    """The first of `traces` has the organ under one of its `names`. All are counted in that one's fovea."""
    runs = [
        (trace, name) for trace in traces if (name := next((n for n in names if n in trace.predictions), ""))
    ]
    found = [(_title(trace, name), _chances(trace, name)) for trace, name in runs[: None if truth else 1]]
    (trace, name), *_ = runs
    if not (truth and (fovea := trace.box(name))):
        return [Method(*found[0], None)]
    if (nearness := _grey_nearness(trace.scan, fovea, truth)) is not None:
        found.append((GREY_LEVEL, nearness))
    return [Method(title, chances, roc(chances, truth, fovea)) for title, chances in found]


def _title(trace: Trace, organ: str) -> str:
    card = trace.district_of(organ).card
    preset = "Paper's" if card.settings.preset == "paper" else "Default"
    return f"{preset} network, {card.steps} steps"


def _chances(trace: Trace, name: str) -> Chances:
    box, probability = trace.probability(name)
    # A voxel that a neighbouring organ wins is never this one's.
    return Chances.of(trace.scan.grid.shape, box, probability * trace.mask(name, 0).read(box))


def _grey_nearness(scan: Scan, fovea: Box, truth: Organ) -> Chances | None:
    """How near each voxel is to the organ's true mean: 0.5 at one standard deviation."""
    voxels = scan.voxels[fovea].astype(np.float32)
    if not len(own := voxels[truth.mask.read(fovea)]):
        return None
    return Chances.of(scan.grid.shape, fovea, 1 / (1 + abs(voxels - own.mean()) / (own.std() or 1)))
