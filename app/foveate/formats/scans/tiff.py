"""TIFF stacks, in one file or a folder. Only ImageJ's and OME's metadata give a voxel size."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.input import reading
from foveate.formats.scans.volume import MILLIMETRES, Volume, axial_grid, checked_shape, readers
from foveate.progress import Progress

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # Damage is reported once, as an InputError.


def volumes(path: Path) -> list[Volume]:
    with tifffile.TiffFile(path) as file:
        stack = file.series[0]
        sizes = dict(zip(stack.axes, stack.shape, strict=True))
        if "S" in sizes:
            raise InputError(f"{path}: holds colours, not grey values")
        # Pages that were appended one by one are each a series of their own.
        is_paged = len(file.series) > 1 and stack.ndim == 2
        lengths = [len(file.pages), *stack.shape] if is_paged else list(stack.shape)
        depth = stack.axes.index("Z") if "Z" in sizes and not is_paged else len(lengths) - 3
        slices = lengths[depth] if depth >= 0 else 1
        count = math.prod(lengths[:-2]) // max(slices, 1)
        shape = checked_shape(path, [slices, *lengths[-2:]], count)
        _check_whole(path, file, count * slices)
        spacing, (slope, intercept) = _spacing(file), _calibration(file)

    def read_all() -> Array:
        with tifffile.TiffFile(path) as file:
            stored = file.asarray(key=range(slices)) if is_paged else file.series[0].asarray()
        stacks = np.moveaxis(stored, depth, -3) if depth >= 0 else stored
        return stacks.reshape(count, *shape)

    grid = axial_grid(path, shape, spacing) if spacing else None
    return [
        Volume(shape, grid, read, (path,), f"stack {number}", is_oriented=False)
        for number, read in enumerate(readers(read_all, count, slope, intercept), 1)
    ]


def folder_volume(folder: Path, files: Sequence[Path]) -> Volume:
    """One slice a file, in the order of the last number in their names."""
    numbered = sorted((int(["-1", *re.findall(r"\d+", file.stem, re.ASCII)][-1]), file) for file in files)
    if len(set(np.diff([number for number, _ in numbered]))) > 1 or len(dict(numbered)) < len(files):
        raise InputError(
            f"{folder}: its slices are not numbered evenly, so one is missing or does not belong"
        )
    ordered = [file for _, file in numbered]
    shape = checked_shape(folder, [len(files), *volumes(ordered[0])[0].shape[1:]])

    def read_slice(file: Path, progress: Progress) -> Array:
        with reading(file, "the slice"):
            found = volumes(file)
            if [volume.shape for volume in found] != [(1, *shape[1:])]:
                raise InputError(f"{file}: is not one slice of the same size as {ordered[0].name}")
            return found[0].read(progress)

    def read(progress: Progress) -> Array:
        return np.concatenate(
            [read_slice(file, progress) for file in progress.each(ordered, "Reading slices")]
        )

    return Volume(shape, None, read, tuple(ordered))


def _check_whole(path: Path, file: Any, planes: int) -> None:
    """tifffile returns the pages that it finds, so a cut stack would pass for a thinner one."""
    last, handle = file.pages[-1], file.filehandle
    handle.seek(file.pages.next_page_offset)
    is_last = handle.read(file.tiff.offsetsize) == bytes(file.tiff.offsetsize)
    end = max(map(sum, zip(last.dataoffsets, last.databytecounts, strict=True)))
    if not is_last or end > handle.size or (file.imagej_metadata or {}).get("images", planes) > planes:
        raise InputError(f"{path}: is cut short: some of its slices are missing")


def _spacing(file: Any) -> list[float] | None:
    """Resolution tags alone are a default for printing, such as 72 dpi, and say nothing of depth."""
    if file.is_ome:
        stated = dict(re.findall(r'PhysicalSize(\w+)="([^"]*)"', file.ome_metadata))
        units = [MILLIMETRES.get(stated.get(f"{axis}Unit", "um")) for axis in "ZYX"]
        sizes = [float(stated.get(axis, 0)) * (unit or 0) for axis, unit in zip("ZYX", units, strict=True)]
        return sizes if all(sizes) else None
    stated = file.imagej_metadata or {}
    units = [MILLIMETRES.get(str(stated.get(f"{axis}unit", stated.get("unit"))).lower()) for axis in "zyx"]
    if "spacing" not in stated or None in units:
        return None
    across, down = file.pages[0].resolution
    return (np.array([abs(stated["spacing"]), 1 / down, 1 / across]) * np.array(units, float)).tolist()


def _calibration(file: Any) -> tuple[float, float]:
    """ImageJ keeps signed values as unsigned ones and a straight line."""
    stated = file.imagej_metadata or {}
    return (stated.get("c1", 1), stated.get("c0", 0)) if stated.get("cf") == 0 else (1, 0)
