"""A camera with its distortion as JSON values and arrays, for a study to store."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from foveate.arrays import Array
from foveate.markers.calibration.distortion import (
    ChainedWarp,
    LensWarp,
    LookupWarp,
    PolynomialWarp,
    Warp,
    degree_of,
)
from foveate.markers.camera import Camera


def pack_camera(camera: Camera) -> tuple[dict[str, Any], dict[str, Array]]:
    arrays = {"matrix": camera.matrix}
    warp = camera.distortion
    for part in (warp.lens, warp.table) if isinstance(warp, ChainedWarp) else (warp,):
        if isinstance(part, PolynomialWarp):
            arrays |= {"circle": part.circle, "polynomial": part.coefficients}
        elif isinstance(part, LensWarp):
            arrays |= {"intrinsics": part.intrinsics, "lens": part.coefficients}
        elif isinstance(part, LookupWarp):
            arrays["lookup"] = part.shifts
        elif part is not None:
            raise TypeError(f"a {type(part).__name__} cannot be stored")
    size = [int(side) for side in camera.size] if camera.size else None
    reading = {"dlt_origin": camera.dlt_origin, "turned_height": int(camera.turned_height)}
    return {"size": size, "origin_known": camera.origin_known, **reading}, arrays


def unpack_camera(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Camera:
    """Raises KeyError or ValueError on what `pack_camera` did not write."""

    def take(name: str, *shape: int) -> Array:
        if not np.isfinite(arrays[name]).all():
            raise ValueError(f"the camera's {name} is damaged")
        return arrays[name].reshape(shape)

    parts: list[Warp] = []
    if "polynomial" in arrays:
        degree_of(len(arrays["polynomial"]))
        parts.append(PolynomialWarp(take("circle", 3), take("polynomial", -1, 2)))
    if "lens" in arrays:
        parts.append(LensWarp(take("intrinsics", 3, 3), take("lens", 8)))
    if "lookup" in arrays:
        rows, columns, _ = arrays["lookup"].shape
        parts.append(LookupWarp(take("lookup", rows, columns, 2)))
    warp = ChainedWarp(parts[0], parts[1]) if len(parts) > 1 else next(iter(parts), None)
    size = (int(header["size"][0]), int(header["size"][1])) if header["size"] else None
    reading = header.get("dlt_origin", ""), int(header.get("turned_height", 0))
    return Camera(take("matrix", 3, 4), size, warp, bool(header["origin_known"]), *reading)
