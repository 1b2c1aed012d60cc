"""MayaCam 2.0: labelled blocks of numbers. Foveate adds one block, for an intensifier's distortion."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.table import Table, is_number, write_table
from foveate.markers.calibration.distortion import ChainedWarp, LensWarp, PolynomialWarp, degree_of
from foveate.markers.calibration.pinhole import compose, decompose
from foveate.markers.camera import Camera, Distortion

SIZE, INTRINSICS, ROTATION, TRANSLATION = "image size", "camera matrix", "rotation", "translation"
LENS, WARP = "undistortion", "foveate intensifier warp"
_COUNTS = {SIZE: 2, INTRINSICS: 9, ROTATION: 9, TRANSLATION: 3}


def is_mayacam(table: Table) -> bool:
    return any(cells and cells[0].lower() in _COUNTS for cells in table[:20].rows())


def parse_mayacam(table: Table) -> Camera:
    blocks = _blocks(table)
    for label, count in _COUNTS.items():
        if len(blocks.get(label, ())) != count:
            found = len(blocks.get(label, ()))
            raise InputError(f"{table.path}: '{label}' has {found} numbers where {count} belong")
    intrinsics, rotation = blocks[INTRINSICS].reshape(3, 3), blocks[ROTATION].reshape(3, 3)
    if np.abs(rotation).max() > 1.01 or not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01):
        raise InputError(f"{table.path}: '{ROTATION}' is not a rotation matrix")
    if blocks[SIZE].min() < 1 or not intrinsics.diagonal().all():
        raise InputError(f"{table.path}: its image size or focal length is zero")
    size = round(blocks[SIZE][0]), round(blocks[SIZE][1])
    matrix = compose(intrinsics, rotation, blocks[TRANSLATION])
    return Camera(matrix, size, _distortion(table.path, blocks, intrinsics))


def write_mayacam(path: Path, camera: Camera, inputs: Iterable[Path] = ()) -> None:
    """A lookup table does not fit in this format, and stays a file of its own."""
    if camera.size is None or not camera.origin_known:
        raise InputError(f"{path}: this DLT's image size and pixel origin are unknown until it has tracked")
    intrinsics, rotation, translation = decompose(camera.matrix)
    blocks: dict[str, Any] = {SIZE: [camera.size], INTRINSICS: intrinsics, ROTATION: rotation}
    blocks[TRANSLATION] = translation[:, None]
    warp = camera.distortion.lens if isinstance(camera.distortion, ChainedWarp) else camera.distortion
    if isinstance(warp, LensWarp):
        blocks[LENS] = warp.coefficients[:, None]
    elif isinstance(warp, PolynomialWarp):
        blocks[WARP] = np.r_[warp.circle, warp.coefficients.ravel()][:, None]
    rows = [row for label, values in blocks.items() for row in ([], [label], *values)]
    write_table(path, None, rows[1:], inputs)


def _blocks(table: Table) -> dict[str, Array]:
    blocks: dict[str, list[float]] = {}
    values: list[float] | None = None  # Whatever stands above the first label is a title.
    for row, cells in enumerate(table.rows()):
        if cells and (label := cells[0].lower()) in (*_COUNTS, LENS, WARP):
            if label in blocks:
                raise table.error(row, f"repeats '{label}'; each camera needs a file of its own")
            values = blocks[label] = []
        elif cells and values is not None:
            if not any(map(is_number, cells)):
                raise table.error(row, f"{cells[0][:40]!r} is not a block of MayaCam 2.0")
            values += [table.number(row, cell) for cell in cells]
            if not (np.abs(values[-len(cells) :]) < 1e12).all():
                raise table.error(row, "a number is missing or out of range")
    return {label: np.array(values) for label, values in blocks.items()}


def _distortion(path: Path, blocks: dict[str, Array], intrinsics: Array) -> Distortion | None:
    if WARP in blocks:
        try:
            circle, coefficients = blocks[WARP][:3], blocks[WARP][3:].reshape(-1, 2)
            if degree_of(len(coefficients)) <= 12 and circle[2] >= 1:
                return PolynomialWarp(circle, coefficients)
        except ValueError:
            pass
        raise InputError(f"{path}: '{WARP}' is incomplete or damaged")
    lens = blocks.get(LENS, np.zeros(8))
    if len(lens) not in (4, 5, 8):
        raise InputError(f"{path}: '{LENS}' has {len(lens)} numbers where 8 belong")
    return LensWarp(intrinsics, np.pad(lens, (0, 8 - len(lens)))) if lens.any() else None
