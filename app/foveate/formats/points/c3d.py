"""C3D, the binary motion capture format."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from pathlib import Path

import c3d
import numpy as np

from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.input import check_file, reading
from foveate.formats.output import replacing
from foveate.formats.points.points import Points, distinct

MOST_MARKERS, MOST_FRAMES = 255, 65_535  # what every reader takes; beyond, vendors' extensions differ
LONGEST_TEXT = 100  # bytes


class _Reader(c3d.Reader):
    @property
    def analog_rate(self) -> float:
        """The library demands an exact multiple of the point rate, which 599.4 in 32 bits is not."""
        return np.float64(self.point_rate) * self.header.analog_per_frame

    def get_analog_transform(self) -> tuple[int, int]:
        """The analog channels are not used, so their scales and offsets need not be in order."""
        return 1, 0


def read_c3d(path: Path) -> Points:
    check_file(path)
    with reading(path, "the C3D"), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        reader = _Reader(file)
        count, markers = int(reader.frame_count), int(reader.point_used)
        limits.check(path, "markers", markers, limits.MARKERS)
        limits.check(path, "frames", count, limits.FRAMES)
        if min(count, markers) < 1:
            raise InputError(f"{path}: holds no points")
        if count * (markers * 8 + 2 * int(reader.header.analog_count)) > path.stat().st_size:
            raise InputError(f"{path}: is cut short: it is too small for its {count} frames")
        frames = np.array([points[:, :4] for _, points, _ in reader.read_frames()], float)
        if len(frames) < count:
            raise InputError(f"{path}: is cut short: it holds {len(frames)} of {count} frames")
        is_seen = (frames[..., 3:] >= 0) & np.isfinite(frames[..., :3])
        parameters = (reader.get(f"POINT:LABELS{more}") for more in ("", 2, 3, 4))
        names = [name.strip() for labels in parameters if labels for name in np.ravel(labels.string_array)]
        unit = reader.get("POINT:UNITS")
        return Points(
            distinct((names + [""] * markers)[:markers]),
            np.where(is_seen, frames[..., :3], np.nan),
            float(reader.point_rate) if 0 < reader.point_rate < np.inf else None,
            (unit.string_value.strip(" \0") or None) if unit else None,
            max(int(reader.first_frame) - 1, 0),
        )


def write_c3d(path: Path, points: Points, inputs: Iterable[Path] = ()) -> None:
    rate, unit = points.rate_and_unit(path)
    count, markers = points.positions.shape[:2]
    if markers > MOST_MARKERS or points.first_frame + count > MOST_FRAMES:
        raise InputError(f"{path}: C3D holds {MOST_MARKERS} markers and {MOST_FRAMES:,} frames; export TRC")
    values = np.zeros((count, markers, 5), np.float32)
    values[..., :3] = np.nan_to_num(points.positions)
    values[..., 3] = np.where(np.isnan(points.positions[..., 0]), -1, 0)
    with replacing(path, inputs) as partial, partial.open("wb") as file:
        writer = c3d.Writer(point_rate=rate)
        # The library pads by characters and the format by bytes, which differ for accented names.
        labels = [name.encode() for name in distinct([_shortened(name) for name in points.names])]
        width, unit = max(map(len, labels)), _shortened(unit)
        padded = b"".join(label.ljust(width) for label in labels).decode()
        writer.point_group.add_str("LABELS", "", padded, width, markers)
        writer.point_group.add_str("UNITS", "", unit, len(unit.encode()))
        writer.set_start_frame(points.first_frame + 1)
        writer.add_frames([(frame, np.empty((0, 0))) for frame in values])
        with warnings.catch_warnings(action="ignore"):  # It warns of having no analog data.
            writer.write(file)


def _shortened(text: str) -> str:
    return text.encode()[:LONGEST_TEXT].decode(errors="ignore")
