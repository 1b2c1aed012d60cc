"""XMALab's undistortion lookup table: the source x of every ideal pixel, then the source y."""

import numpy as np

from foveate.errors import InputError
from foveate.formats.table import Table, is_number
from foveate.markers.calibration.distortion import LookupWarp

SMALLEST_SIDE = 16


def is_lookup_table(table: Table) -> bool:
    if len(table) < 2 * SMALLEST_SIDE:
        return False
    cells = table.cells(0)
    return len(cells) >= SMALLEST_SIDE and all(map(is_number, cells))


def parse_lookup_table(table: Table) -> LookupWarp:
    table = table.without_empty_rows()
    if len(table) % 2:
        raise InputError(f"{table.path}: is cut short: a lookup table has an even number of rows")
    values = table.numbers(len(table.cells(0)))
    sources = np.stack(np.split(values, 2), -1)
    shifts = sources - np.moveaxis(np.indices(sources.shape[:2])[::-1], 0, -1)
    # Where the grid gave no support, the table holds NaN or one constant in place of a position.
    repeats = (np.diff(sources, axis=1) == 0).all(axis=-1)
    void = np.pad(repeats, ((0, 0), (1, 0))) | np.pad(repeats, ((0, 0), (0, 1)))
    void |= ~(np.abs(shifts) < max(sources.shape) / 4).all(axis=-1)
    if void.mean() > 0.6:
        raise InputError(f"{table.path}: is not a whole lookup table: its values are not source positions")
    if void.any():
        from scipy.ndimage import distance_transform_edt

        shifts = shifts[tuple(distance_transform_edt(void, return_distances=False, return_indices=True))]
    return LookupWarp(shifts.astype(np.float32))
