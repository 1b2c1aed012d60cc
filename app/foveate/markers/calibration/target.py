"""The calibration object: beads at known places, a few of which have shapes of their own."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from foveate.arrays import Array

FEWEST_BEADS = 10


@dataclass(frozen=True, eq=False)
class Target:
    """Beads are counted from 0 here, and from 1 wherever the user sees them."""

    beads: Array  # (n, 3), in the unit that the calibration will have
    references: dict[int, str] = field(default_factory=dict)  # the specially shaped beads, with their names

    def label(self, bead: int) -> str:
        return f"{bead + 1} {self.references.get(bead, '')}".strip()


def is_flat(points: Array) -> bool:
    """Whether points lie so nearly in one plane that they cannot fix a camera."""
    extents = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return len(points) < 4 or bool(extents[2] <= 0.02 * extents[0])
