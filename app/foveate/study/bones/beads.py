"""The beads of a CT scan, in the patient space and the millimetres of the organs' surfaces."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.bones.ct_space import write_ct_markers
from foveate.markers.bones import beads
from foveate.organs.image.scan import Scan
from foveate.progress import SILENT, Progress

UNITS_PER_MM = {"mm": 1.0, "cm": 0.1, "m": 0.001}


class ScanBeads(NamedTuple):
    positions: Array  # (beads, 3) in patient mm: x to the left, y to the back, z to the head
    diameters: Array  # (beads,) in mm

    @property
    def names(self) -> list[str]:
        return [f"bead{number:03}" for number in range(1, len(self.positions) + 1)]


def find_beads(scan: Scan, *, threshold: float | None = None, progress: Progress = SILENT) -> ScanBeads:
    """The metal beads of a CT scan. Each one's brightest voxel reaches `threshold`."""
    if scan.modality not in ("CT", ""):
        raise InputError(f"{scan.name}: is {scan.modality}, and beads are found in CT")
    found = beads.find_beads(scan.voxels, scan.grid.spacing, threshold, progress)
    if not len(found.centres):
        raise InputError(
            f"{scan.name}: has no small round bead that reaches {found.threshold:g}; lower the threshold"
        )
    return ScanBeads(scan.grid.to_patient(found.centres), found.diameters)


def write_beads(path: Path, found: ScanBeads, unit: str = "mm", inputs: Iterable[Path] = ()) -> None:
    write_ct_markers(path, found.names, found.positions * UNITS_PER_MM[unit], inputs)
