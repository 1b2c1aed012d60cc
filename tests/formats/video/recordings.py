"""Small recordings in each format, for the tests to read."""

import struct
from fractions import Fraction

import av
import numpy as np
import pydicom
from PIL import Image


def moving_frames(count=12, shape=(48, 64), top=255):
    """Every frame differs from every other."""
    texture = np.random.default_rng(0).random((shape[0] // 4, (shape[1] + count) // 4 + 1))
    texture = np.kron(texture, np.ones((4, 4))) * top
    frames = [texture[:, start : start + shape[1]] for start in range(count)]
    return np.array(frames).astype(np.uint8 if top < 256 else np.uint16)


def movie(path, frames, codec="mjpeg", pixels="yuvj420p", ticks=None, rate=50, muxing=None, **options):
    with av.open(str(path), "w", options=muxing or {}) as container:
        stream = container.add_stream(codec, rate, options)
        stream.cctx.height, stream.cctx.width, stream.cctx.pix_fmt = *frames[0].shape, pixels
        for tick, frame in zip(range(len(frames)) if ticks is None else ticks, frames, strict=True):
            picture = av.VideoFrame.from_ndarray(frame, "gray" if frame.dtype == np.uint8 else "gray16le")
            picture.pts, picture.time_base = int(tick), Fraction(1, rate)
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))
    return path


def folder(path, frames, numbers, pattern="shot_{}.png"):
    path.mkdir()
    for number, frame in zip(numbers, frames, strict=True):
        Image.fromarray(frame).save(path / pattern.format(number))
    return path


def angiogram(path, frames, compression=None, **attributes):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID, dataset.SOPInstanceUID = pydicom.uid.XRayAngiographicImageStorage, "1.2.3"
    dataset.Modality, dataset.PatientName = "XA", "Private^Name"
    bits = 8 if frames.dtype == np.uint8 else 12
    dataset.set_pixel_data(frames, "MONOCHROME2", bits, generate_instance_uid=False)
    dataset.update(attributes)
    if compression:
        dataset.compress(compression, generate_instance_uid=False)
    dataset.save_as(path, enforce_file_format=True)
    return path


def cine(path, frames, first=-3, rate=500, header_rate=5000, packing=0, flip=0):
    """A 12-bit Phantom file, rows bottom-up, with time stamps. Packed, it is 10 bits and top-down."""
    count, height, width = frames.shape
    setup = bytearray(6000)
    struct.pack_into("<HH", setup, 140, 0x5453, len(setup))
    struct.pack_into("<III", setup, 760, flip, 0, header_rate)
    struct.pack_into("<I", setup, 896, 12)
    ticks = [(10**9 << 32) + round(frame / rate * 2**32) for frame in range(count)]
    stamps = struct.pack(f"<IHH{count}Q", 8 + 8 * count, 1002, 0, *ticks)
    table = 84 + len(setup) + len(stamps)
    stored = [frame[::-1].astype("<u2").tobytes() for frame in frames]
    if packing:
        stored = [np.packbits(frame[..., None] >> np.arange(9, -1, -1) & 1).tobytes() for frame in frames]
    images = [struct.pack("<II", 8, len(pixels)) + pixels for pixels in stored]
    offsets = table + 8 * count + len(images[0]) * np.arange(count, dtype="<i8")
    head = struct.pack("<2sHHHiIiIIIIQ", b"CI", 44, 0, 1, first, count, first, count, 44, 84, table, 0)
    bitmap = struct.pack("<IiiHHI20x", 40, width, height, 1, 16, packing)
    path.write_bytes(b"".join([head, bitmap, setup, stamps, offsets.tobytes(), *images]))
    return path
