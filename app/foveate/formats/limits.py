"""The largest input that is accepted, far above real use. Readers check before they allocate."""

from pathlib import Path

from foveate.errors import InputError

FRAME_PIXELS = 8192 * 8192
FRAMES = 2_000_000
MARKERS = 1000
TABLE_BYTES = 1 << 30
TABLE_VALUES = 140_000_000
VOXELS = 2_000_000_000
FIELD_OF_VIEW_MM = 1200, 1200, 3000
SLICES = 100_000
VOLUMES = 10_000
DICOM_FILES = 200_000
ORGANS = 4096
UNPACKED_BYTES = 4 << 30  # of a study or a model
ARCHIVE_HEADER_BYTES = 64 << 20


def check(path: Path, what: str, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"{path}: has {count:,} {what}, more than the limit of {limit:,}")
