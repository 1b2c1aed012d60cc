"""Turning a scan whose header has the patient lying the wrong way. No voxel is resampled."""

import logging
from typing import Literal, TypeAlias

import numpy as np

from foveate.organs.image.planes import VIEWS
from foveate.organs.image.turning import as_filed, turned
from foveate.study.history import Assign, Edit, Together
from foveate.study.organs.part import OrgansPart

Turning: TypeAlias = Literal["quarter", "mirror", "back"]

log = logging.getLogger(__name__)


def turn(part: OrgansPart, how: Turning, view: str = "Axial") -> Edit:
    """A quarter turn clockwise or a mirroring, as seen in `view`; or back to what the file says."""
    log.info("Turned the scan (%s, in the %s view)", how, view.lower())
    return Together("Turn the scan", [edit for phase in part.phases for edit in _turn(phase, how, view)])


def _turn(part: OrgansPart, how: Turning, view: str) -> list[Edit]:
    right, down = VIEWS[view]
    if how == "back":
        scan = as_filed(part.scan)
    elif how == "mirror":
        scan = turned(part.scan, np.eye(3) - 2 * np.outer(right, right))
    else:
        normal = np.cross(right, down)
        scan = turned(part.scan, np.outer(normal, normal) + np.outer(down, right) - np.outer(right, down))
    unplaced = [Assign("", entry, fovea=None) for entry in part.organs]
    return [Assign("", part, scan=scan, trace=None), *unplaced]
