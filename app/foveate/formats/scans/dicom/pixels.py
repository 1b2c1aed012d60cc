"""The stored values of DICOM frames. imagecodecs decodes outside the interpreter lock, so threads pay."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels import pixel_array

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.input import reading
from foveate.formats.scans.dicom.frames import Frame
from foveate.formats.scans.dicom.header import PIXEL_TAGS, Header
from foveate.progress import Progress
from foveate.threads import WORKERS, in_parallel

_CODECS: dict[Any, str] = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg8_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
    **dict.fromkeys((f"1.2.840.10008.1.2.4.{kind}" for kind in (110, 111, 112)), "jpegxl_decode"),
    uid.RLELossless: "dicomrle_decode",
}
_PADDING_BYTES = 256  # More than this, and the stated rows or columns are not to be believed.
_FRAMES_BETWEEN_UPDATES = 16 * WORKERS

Decoder = Callable[[int, Array], None]  # writes a file's nth picture into an array of its shape and type


def stored_type(header: Header) -> np.dtype:
    bits = header["BitsAllocated"]
    if bits not in (1, 8, 16, 32, 64):
        raise InputError(f"{header.path}: its pixel depth is damaged")
    kind = "f" if header.pixels.tag != PIXEL_TAGS[0] else "i" if header["PixelRepresentation"] else "u"
    return np.dtype(f"{kind}{max(bits // 8, 1)}")


def read_frames(frames: Sequence[Frame], progress: Progress) -> Array:
    """(frames, rows, columns) of stored values."""
    decoders = {header: decoder(header) for header in dict.fromkeys(frame.header for frame in frames)}
    stored = np.empty((len(frames), *frames[0].shape), np.result_type(*set(map(stored_type, decoders))))

    def read(number: int) -> None:
        frame = frames[number]
        header, (top, left), (rows, columns) = frame.header, frame.tile, frame.shape
        shape, dtype = (header["Rows"], header["Columns"]), stored_type(header)
        picture = stored[number] if shape == frame.shape and dtype == stored.dtype else np.empty(shape, dtype)
        with reading(header.path, "the pixels"):
            decoders[header](frame.index, picture)
            _drop_unused_bits(picture, header)
        if picture.base is None:
            stored[number] = picture[top : top + rows, left : left + columns]

    for start in progress.each(range(0, len(frames), _FRAMES_BETWEEN_UPDATES), "Reading slices"):
        in_parallel(read, range(len(frames))[start : start + _FRAMES_BETWEEN_UPDATES])
    return stored


def decoder(header: Header) -> Decoder:
    with reading(header.path, "the pixels"):
        syntax, count = header.syntax, header["NumberOfFrames"] or 1
        if syntax in _CODECS:
            with header.path.open("rb") as file:
                file.seek(header.pixels.value_tell)
                packed = list(generate_frames(file, number_of_frames=count))
            return partial(_decode, _CODECS[syntax], packed)
        if syntax not in uid.UncompressedTransferSyntaxes:
            raise InputError(f"{header.path}: its compression is not supported ({syntax.name:.80})")
        stated = (count * header["Rows"] * header["Columns"] * header["BitsAllocated"] + 7) // 8
        if not 0 <= header.pixels.length - stated <= _PADDING_BYTES:
            raise InputError(f"{header.path}: holds other pixels than its header states")
        if syntax.is_little_endian and not syntax.is_deflated:
            return partial(_read_bits if header["BitsAllocated"] == 1 else _read_bare, header)
        pictures = pixel_array(header.dataset).reshape(count, header["Rows"], header["Columns"])
        return lambda index, picture: np.copyto(picture, pictures[index])


def _read_bare(header: Header, index: int, picture: Array) -> None:
    with header.path.open("rb") as file:
        file.seek(header.pixels.value_tell + index * picture.nbytes)
        if file.readinto(picture.data) != picture.nbytes:
            raise InputError(f"{header.path}: is cut short")


def _read_bits(header: Header, index: int, picture: Array) -> None:
    """Frames of single bits follow each other with no padding, so one may start within a byte."""
    start, skipped = divmod(index * picture.size, 8)
    count = (skipped + picture.size + 7) // 8
    packed = np.fromfile(header.path, np.uint8, count, offset=header.pixels.value_tell + start)
    picture[:] = np.unpackbits(packed, bitorder="little")[skipped:][: picture.size].reshape(picture.shape)


def _decode(codec: str, packed: list[bytes], index: int, picture: Array) -> None:
    import imagecodecs

    decode = getattr(imagecodecs, codec)
    if codec == "dicomrle_decode":
        decoded = np.frombuffer(decode(packed[index], picture.dtype), picture.dtype)[: picture.size]
        decoded = decoded.reshape(picture.shape)
    else:
        # A given buffer keeps a damaged stream from allocating whatever size it states.
        decoded = decode(packed[index], out=bytearray(picture.size * max(picture.itemsize, 2)))
    if decoded.shape != picture.shape:
        raise ValueError("they have another size than the header states")
    picture[:] = decoded


def _drop_unused_bits(picture: Array, header: Header) -> None:
    """They may hold an overlay, or lack the sign."""
    unused = 8 * picture.itemsize - (header["BitsStored"] or header["BitsAllocated"])
    if not 0 <= unused < 8 * picture.itemsize:
        raise ValueError("their depth is impossible")
    if unused and picture.dtype.kind == "u":
        picture &= np.iinfo(picture.dtype).max >> unused
    elif unused and picture.dtype.kind == "i":
        picture <<= unused
        picture >>= unused
