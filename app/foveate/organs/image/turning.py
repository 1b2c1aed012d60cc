"""A scan set straight in patient space, because its header has the patient lying the wrong way.

Only the grid turns, so masks fit before and after. Files are read and written `as_filed`, so that they
still lie on the scan in other programs.
"""

from dataclasses import dataclass, field, fields, replace

import numpy as np

from foveate.arrays import Array
from foveate.organs.image.scan import Scan


@dataclass(frozen=True, eq=False)
class TurnedScan(Scan):
    turn: Array = field(kw_only=True)  # (3, 3): from the file's patient space to this one


def turn_of(scan: Scan) -> Array:
    return scan.turn if isinstance(scan, TurnedScan) else np.eye(3)


def turned(scan: Scan, turn: Array) -> Scan:
    """`turn` (3, 3) swaps or reverses the patient's axes, and so loses no precision."""
    if not np.array_equal(turn @ turn.T, np.eye(3)):
        raise ValueError("a scan is turned by quarter turns and mirrorings")
    grid = scan.grid
    steps = {name: getattr(grid, name) @ turn.T for name in ("origins", "row_step", "column_step")}
    values = {one.name: getattr(scan, one.name) for one in fields(Scan)}
    values["grid"] = replace(grid, **steps)
    whole = turn @ turn_of(scan)
    return Scan(**values) if np.array_equal(whole, np.eye(3)) else TurnedScan(**values, turn=whole)


def as_filed(scan: Scan) -> Scan:
    return turned(scan, scan.turn.T) if isinstance(scan, TurnedScan) else scan
