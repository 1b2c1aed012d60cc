"""The markers part as JSON values and arrays, and back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, astuple
from typing import TYPE_CHECKING, Any

import numpy as np

from foveate.arrays import Array
from foveate.formats.bones.packing import pack_skeleton, unpack_skeleton
from foveate.markers.alignment import Alignment
from foveate.markers.bones.skeleton import Skeleton
from foveate.markers.tracking.settings import NamedPoints, TrackSettings
from foveate.markers.tracks import Doubt, Source, Tracks
from foveate.study.markers.blocks import ARRAYS
from foveate.study.study import Header

if TYPE_CHECKING:
    from foveate.markers.detection.detector import Detector
    from foveate.study.markers.part import MarkersPart

Packed = tuple[Header, dict[str, Array]]


def pack(part: MarkersPart) -> Packed:
    from foveate.formats.cameras.packing import pack_camera

    arrays = {"reviewed": part.reviewed}

    def nest(kind: str, items: Iterable[Packed]) -> list[Header]:
        headers = []
        for index, (header, own) in enumerate(items):
            headers.append(header)
            arrays.update({f"{kind}{index}.{name}": array for name, array in own.items()})
        return headers

    header = {
        "tracks": nest("tracks", map(_pack_tracks, [part.tracks])),
        "truth": nest("truth", map(_pack_tracks, [part.truth] if part.truth else [])),
        "rejected_tracks": nest("rejected_tracks", map(_pack_tracks, filter(None, [part.rejected_tracks]))),
        "cameras": nest("cameras", map(pack_camera, part.cameras)),
        "detector": nest("detector", map(_pack_detector, [part.detector] if part.detector else [])),
        "rejected": nest("rejected", (({}, {"sightings": rows}) for rows in part.rejected)),
        "skeleton": nest("skeleton", [pack_skeleton(part.skeleton)]),
        "known": nest("known", map(_pack_known, filter(None, [part.known_markers]))),
        "settings": asdict(part.settings),
        "hidden": sorted(part.hidden),
        "colours": part.colours,
        "dismissed": list(map(astuple, part.dismissed)),
        "notes": part.notes,
        "trial": part.trial,
        "unit": part.unit,
        "rate": part.rate,
        "deformation": part.deformation,
    }
    return header, arrays


def unpack(header: Header, arrays: Mapping[str, Array]) -> dict[str, Any]:
    """The part's fields, all but its videos."""
    from foveate.formats.cameras.packing import unpack_camera

    def each(kind: str, build: Callable[[Header, dict[str, Array]], Any]) -> list[Any]:
        return [
            build(own, _under(f"{kind}{index}.", arrays)) for index, own in enumerate(header.get(kind, []))
        ]

    return {
        "tracks": each("tracks", _unpack_tracks)[0],
        "truth": next(iter(each("truth", _unpack_tracks)), None),
        "rejected_tracks": next(iter(each("rejected_tracks", _unpack_tracks)), None),
        "cameras": each("cameras", unpack_camera),
        "detector": next(iter(each("detector", _unpack_detector)), None),
        "rejected": tuple(each("rejected", lambda _, own: own["sightings"])),
        "skeleton": next(iter(each("skeleton", unpack_skeleton)), Skeleton()),
        "known_markers": next(
            iter(each("known", lambda own, held: NamedPoints(own["names"], held["points"]))), None
        ),
        "settings": TrackSettings(**{name: _tuples(value) for name, value in header["settings"].items()}),
        "hidden": frozenset(header["hidden"]),
        "colours": {name: int(number) for name, number in header.get("colours", {}).items()},
        "dismissed": tuple(Doubt(*doubt) for doubt in header.get("dismissed", [])),
        "trial": header.get("trial", ""),
        "reviewed": arrays["reviewed"],
        **{name: header[name] for name in ("notes", "unit", "rate", "deformation")},
    }


def _pack_known(known: NamedPoints) -> Packed:
    return {"names": known.names}, {"points": known.points3d}


def _pack_detector(detector: Detector) -> Packed:
    from foveate.formats.detector import pack_detector  # Slow to load, so only a study that has one does.

    return pack_detector(detector)


def _unpack_detector(header: Header, arrays: Mapping[str, Array]) -> Detector:
    from foveate.formats.detector import unpack_detector

    return unpack_detector(header, arrays)


def _pack_tracks(tracks: Tracks) -> Packed:
    header = {"names": list(tracks.names), "doubts": list(map(astuple, tracks.doubts))}
    arrays = {name: getattr(tracks, name).copy() for name in ARRAYS}
    if tracks.alignment:
        arrays |= {"delay": tracks.alignment.delay, "shift": tracks.alignment.shift}
    return header, arrays


def _unpack_tracks(header: Header, arrays: Mapping[str, Array]) -> Tracks:
    own = {name: np.require(arrays[name], requirements=["W", "C"]) for name in ARRAYS}
    tracks = Tracks(
        header["names"], **own, doubts=[Doubt(*doubt) for doubt in header["doubts"]], alignment=None
    )
    shapes = [(len(tracks.source), len(tracks.names), *rest) for rest in [(2, 2), (2,), (3,), ()]]
    if [array.shape for array in own.values()] != shapes or tracks.source.max(initial=0) > max(Source):
        raise ValueError("its tracks do not fit together")
    if "delay" in arrays:
        frames = len(tracks.source)
        tracks.alignment = Alignment(arrays["delay"].reshape(frames), arrays["shift"].reshape(frames, 2))
    return tracks


def _under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def _tuples(value: Any) -> Any:
    """JSON has turned the settings' tuples into lists."""
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
