"""imagecodecs as a decoder for pydicom. It reads every JPEG and RLE, outside the interpreter lock."""

from typing import Any

import numpy as np
from pydicom import uid
from pydicom.pixels import get_decoder

PLUGIN = "imagecodecs"
CODECS: dict[str, str] = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg8_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys((uid.JPEG2000, uid.JPEG2000Lossless), "jpeg2k_decode"),
    **dict.fromkeys((uid.HTJ2K, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL), "jpeg2k_decode"),
    uid.RLELossless: "dicomrle_decode",
}


def is_available(syntax: str) -> bool:
    return syntax in CODECS


def decode_grey(packed: bytes, runner: Any) -> bytes:
    import imagecodecs

    decode, dtype = getattr(imagecodecs, CODECS[runner.transfer_syntax]), runner.pixel_dtype
    size = runner.rows * runner.columns
    if runner.transfer_syntax == uid.RLELossless:
        return np.frombuffer(decode(packed, dtype), dtype, size).tobytes()
    # A given buffer keeps a damaged stream from allocating whatever size it states.
    picture = decode(packed, out=bytearray(size * max(dtype.itemsize, 2)))
    if picture.shape != (runner.rows, runner.columns):
        raise ValueError("they have another size than the header states")
    return picture.astype(dtype, copy=False).tobytes()


for _syntax in CODECS:
    get_decoder(_syntax).add_plugin(PLUGIN, (__name__, "decode_grey"))
