"""A trained marker detector, as a file of its own or as a part of a study."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.archive import read_archive, write_archive
from foveate.markers.detection.appearance import Appearance
from foveate.markers.detection.detector import CandidateDetector, Detector
from foveate.markers.detection.paper1999.window import WindowDetector
from foveate.markers.detection.settings import TITLES, WIDEST
from foveate.nets.packing import pack, unpack

ENDING = ".detector"
KIND, VERSION = "marker detector", 2


def write_detector(path: Path, detector: Detector, inputs: Iterable[Path] = ()) -> None:
    write_archive(path, KIND, VERSION, *pack_detector(detector), inputs=inputs)


def read_detector(path: Path) -> Detector:
    header, arrays = read_archive(path, KIND, VERSION, {1: lambda *contents: contents})  # It had one size.
    try:
        return unpack_detector(header, arrays)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: the detector is damaged ({error})") from error


def pack_detector(detector: Detector) -> tuple[dict[str, Any], dict[str, Array]]:
    arrays: dict[str, Array] = {}
    network, appearances = pack(detector.network, "network", arrays), list(map(asdict, detector.appearances))
    return vars(detector) | {"network": network, "appearances": appearances}, arrays


def unpack_detector(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Detector:
    """The reverse of `pack_detector`. Damage raises KeyError, TypeError or ValueError."""
    appearances = tuple(map(_appearance, header["appearances"]))
    every = [size for each in appearances for size in each.sizes]
    sizes = np.array([each.size for each in every])
    if not (len(sizes) and np.all((sizes > 1) & (sizes < 4 * WIDEST)) and all(a.depth > 0 for a in every)):
        raise ValueError("no marker has such a size")
    if header["method"] not in TITLES:
        raise ValueError("unknown method")
    kind = CandidateDetector if header["method"] == "network" else WindowDetector
    detector = kind(**{**header, "network": unpack(header["network"], arrays), "appearances": appearances})
    # A trial shows now, and not in the middle of a job, whether the layers fit together.
    if not np.isfinite(detector.score(np.zeros((1, 1), np.uint8), np.zeros((1, 2)))).all():
        raise ValueError("its weights are not numbers")
    return detector


def _appearance(fields: Mapping[str, Any]) -> Appearance:
    return Appearance(**{**fields, "others": tuple(map(_appearance, dict(fields).get("others", ())))})
