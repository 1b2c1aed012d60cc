"""The values of DICOM frames."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from pydicom import uid
from pydicom.pixels import iter_pixels, pixel_array
from pydicom.pixels.utils import get_expected_length, pixel_dtype

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.input import reading
from foveate.formats.scans.dicom.codecs import CODECS, PLUGIN
from foveate.formats.scans.dicom.frames import Frame
from foveate.formats.scans.dicom.header import Header, read_dataset
from foveate.formats.scans.values import rescaled
from foveate.progress import Progress
from foveate.threads import WORKERS, in_parallel

_PADDING_BYTES = 256  # More than this, and the stated rows or columns are not to be believed.
_FILES_BETWEEN_UPDATES = 16 * WORKERS


def read_values(frames: Sequence[Frame], progress: Progress) -> Array:
    """(frames, rows, columns), each by its own rescale."""
    header = frames[0].header
    if "ModalityLUTSequence" in header.dataset:
        raise InputError(f"{header.path}: maps its values through a modality lookup table, which is not read")
    slopes, intercepts = _rescale(frames, "RescaleSlope", 1), _rescale(frames, "RescaleIntercept", 0)
    # High is bright everywhere inside. Hounsfield units are left alone: they mean the same however shown.
    if header["PhotometricInterpretation"] == "MONOCHROME1" and header["Modality"] != "CT":
        highest = -1 if header["PixelRepresentation"] else 2 ** header["BitsStored"] - 1
        slopes, intercepts = -slopes, intercepts + slopes * highest
    return rescaled(_stored_values(frames, progress), slopes, intercepts)


def pictures(header: Header, indices: Sequence[int] | None = None) -> Iterator[Array]:
    """The stored values of a file's frames. It is read afresh, so that its header keeps no pixels."""
    with reading(header.path, "the pixels"):
        dataset = read_dataset(header.path)
        syntax = dataset.file_meta.TransferSyntaxUID
        if syntax not in CODECS and syntax not in uid.UncompressedTransferSyntaxes:
            raise InputError(f"{header.path}: its compression is not supported ({syntax.name:.80})")
        spare = len(dataset.get("PixelData", b"")) - get_expected_length(dataset)
        if syntax not in CODECS and spare > _PADDING_BYTES:
            raise InputError(f"{header.path}: holds other pixels than its header states")
        if dataset.BitsAllocated == 1 and dataset.Rows * dataset.Columns % 8:
            # pydicom cannot pick out a frame that starts within a byte.
            every = pixel_array(dataset).reshape(-1, dataset.Rows, dataset.Columns)
            yield from every if indices is None else every[indices]
        else:
            yield from iter_pixels(dataset, indices=indices, decoding_plugin=PLUGIN * (syntax in CODECS))


def _rescale(frames: Sequence[Frame], keyword: str, neutral: float) -> Array:
    stated = [frame.get(keyword) for frame in frames]
    if None in stated and set(stated) - {None, neutral}:
        lacking = frames[stated.index(None)].header.path
        raise InputError(f"{lacking}: lacks the {keyword} that its series has, so its values cannot be known")
    return np.array([value or neutral for value in stated], float)


def _stored_values(frames: Sequence[Frame], progress: Progress) -> Array:
    places: dict[Header, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, frame in enumerate(frames):
        places[frame.header][frame.index].append(number)  # A mosaic's one picture fills many slices.
    rows, columns = frames[0].shape
    kind = np.result_type(*{_stored_type(header) for header in places})
    stored = np.empty((len(frames), rows, columns), kind)

    def read(header: Header) -> None:
        own = places[header]
        for picture, numbers in zip(pictures(header, [*own]), own.values(), strict=True):
            progress.check()
            for number in numbers:
                top, left = frames[number].tile
                stored[number] = picture[top : top + rows, left : left + columns]

    # Threads pay only in the decoders, which release the interpreter lock.
    headers = [*places]
    at_once = _FILES_BETWEEN_UPDATES if headers[0].dataset.file_meta.TransferSyntaxUID in CODECS else 1
    for start in progress.each(range(0, len(headers), at_once), "Reading slices"):
        in_parallel(read, headers[start : start + at_once])
    return stored


def _stored_type(header: Header) -> np.dtype:
    with reading(header.path, "the pixels"):
        return pixel_dtype(header.dataset, as_float="PixelData" not in header.dataset)
