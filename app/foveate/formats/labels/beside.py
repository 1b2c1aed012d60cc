"""Finds the labels that were saved beside a scan, from names and headers alone."""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from foveate.errors import InputError
from foveate.formats.labels.placing import is_crop
from foveate.formats.labels.read import LABEL_WORD, is_label_file, is_mask_folder, mask_files
from foveate.formats.scans.read import format_of, list_volumes, scan_name
from foveate.organs.image.scan import Scan

log = logging.getLogger(__name__)

_MOST_FOLDERS, _MOST_ENTRIES = 100, 10_000
_FEWEST_SLICES = 20  # More files than this under one pattern of name are another series.


def labels_beside(path: Path, scan: Scan) -> list[Path]:
    """Label files and folders of masks that belong to `scan`, which was read from `path`."""
    if not scan.files:
        return []
    is_series = not format_of(scan.files[0])
    own = scan.files[0].parent if is_series and len(scan.files) > 1 else path
    found: list[Path] = []
    with suppress(InputError, OSError):  # What cannot be looked into is not offered.
        found += _referring_to(scan) if is_series else ()
        found += _named_for(own, scan)
    log.info("Found %d sets of labels beside the scan", len(found))
    return found


def _referring_to(scan: Scan) -> Iterator[Path]:
    """An archive keeps an RTSTRUCT or a SEG among the slices, or in a folder next to theirs."""
    from foveate.formats.labels.source import frames_of_reference
    from foveate.formats.scans.dicom.header import LABEL_MODALITIES, read_header

    home, slices, first = scan.files[0].parent, set(scan.files), read_header(scan.files[0])
    near = dict.fromkeys([home, home.parent, *_entries(home), *_entries(home.parent)])
    for folder in islice(filter(Path.is_dir, near), _MOST_FOLDERS):
        files = {file: re.sub(r"\d", "", file.name) for file in _entries(folder) if file not in slices}
        counts = Counter(files.values())
        for file in (file for file in files if counts[files[file]] < _FEWEST_SLICES or folder == home):
            with suppress(InputError):
                header = read_header(file) if file.is_file() else None
                is_labels = header and header["Modality"] in LABEL_MODALITIES
                if (
                    first
                    and header
                    and is_labels
                    and first["FrameOfReferenceUID"] in frames_of_reference(header)
                ):
                    yield file


def _named_for(own: Path, scan: Scan) -> Iterator[Path]:
    """Label images name no scan, so they must bear its name, or it must be the only scan there."""
    entries = [entry for entry in _entries(own.parent) if entry != own and entry not in scan.files]
    name = scan_name(own).removesuffix("_image")
    bearing = [
        one for one in entries if re.fullmatch(rf"{re.escape(name)}[\W_]+{LABEL_WORD}(\..*)?", one.name, re.I)
    ]
    inside = _entries(own) if own.is_dir() else []
    for entry in dict.fromkeys([*bearing, *inside, *(entries if _is_alone(entries) else ())]):
        with suppress(InputError):
            if entry.is_dir():
                is_masks = re.search(LABEL_WORD, entry.name, re.I) or is_mask_folder(entry)
                grid = list_volumes(files[0])[0].grid if is_masks and (files := mask_files(entry)) else None
                if grid and is_crop(grid, scan.grid):
                    yield entry
            elif format_of(entry) and is_label_file(entry):
                yield entry


def _is_alone(entries: list[Path]) -> bool:
    from foveate.formats.labels.cases import has_slices

    return len(entries) < _MOST_FOLDERS and not any(
        has_slices(_entries(entry)) if entry.is_dir() else format_of(entry) and not is_label_file(entry)
        for entry in entries
    )


def _entries(folder: Path) -> list[Path]:
    """A folder that cannot be listed holds nothing to offer."""
    with suppress(OSError):
        return sorted(entry for entry in islice(folder.iterdir(), _MOST_ENTRIES) if entry.name[0] != ".")
    return []
