"""Writes a movie, one frame in memory at a time."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.output import replacing

_H264 = "libx264", "yuv420p", {"crf": "16", "preset": "veryfast"}
_MJPEG = "mjpeg", "yuvj420p", {"qmin": "2", "qmax": "2"}
_CODECS = {".mp4": _H264, ".mov": _H264, ".avi": _MJPEG}
MOVIE_OUT_ENDINGS = tuple(_CODECS)


def write_movie(path: Path, frames: Iterable[Array], rate: float, inputs: Iterable[Path] = ()) -> None:
    """Grey (rows, columns) or RGB (rows, columns, 3) uint8 frames, as H.264 or, in an AVI, Motion JPEG.

    An odd width or height grows by one pixel, since players need even ones.
    """
    if path.suffix.lower() not in _CODECS:
        raise InputError(f"{path}: a movie's name must end in {', '.join(_CODECS)}")
    codec, pixel_format, options = _CODECS[path.suffix.lower()]
    remaining = map(_even, frames)
    if (first := next(remaining, None)) is None:
        raise InputError(f"{path}: there are no frames to write")
    with replacing(path, inputs) as partial, av.open(f"file:{partial}", "w") as container:
        stream = container.add_stream(codec, Fraction(rate).limit_denominator(1001), options)
        assert isinstance(stream, av.VideoStream)
        (stream.cctx.height, stream.cctx.width), stream.cctx.pix_fmt = first.shape[:2], pixel_format
        for frame in chain([first], remaining):
            picture = av.VideoFrame.from_ndarray(frame, "gray" if frame.ndim == 2 else "rgb24")
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))


def _even(frame: Array) -> Array:
    growth = [(0, size % 2 if axis < 2 else 0) for axis, size in enumerate(frame.shape)]
    return np.ascontiguousarray(np.pad(frame, growth, "edge"))
