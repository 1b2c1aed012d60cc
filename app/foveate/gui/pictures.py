"""Arrays as Qt pictures and back, and pictures as files."""

from pathlib import Path

import numpy as np
from PyQt6.QtCore import QBuffer
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QWidget

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.output import replacing
from foveate.gui import dialogs

_FORMATS = {
    1: QImage.Format.Format_Grayscale8,
    3: QImage.Format.Format_RGB888,
    4: QImage.Format.Format_RGBA8888,
}


def to_picture(pixels: Array) -> QImage:
    """Grey (rows, columns), or RGB or RGBA (rows, columns, channels), of uint8."""
    rows, columns, channels = np.atleast_3d(pixels).shape
    return QImage(pixels.tobytes(), columns, rows, columns * channels, _FORMATS[channels]).copy()


def to_array(picture: QImage) -> Array:
    """RGB (rows, columns, 3) of uint8."""
    picture = picture.convertToFormat(QImage.Format.Format_RGBA8888)
    bits = picture.constBits()
    assert bits is not None
    rgba = np.frombuffer(bits.asstring(picture.sizeInBytes()), np.uint8)
    return rgba.reshape(picture.height(), picture.width(), 4)[..., :3].copy()


def write_picture(path: Path, picture: QImage) -> None:
    encoded = QBuffer()
    if not picture.save(encoded, path.suffix.removeprefix(".") or "no ending"):
        raise InputError(f"{path}: a picture's name must end in .png or .jpg")
    with replacing(path) as partial:
        partial.write_bytes(encoded.data().data())


def export_picture(parent: QWidget, picture: QImage, name: str = "view") -> None:
    """Ask where to, and write it."""
    if path := dialogs.save_file(parent, "Save picture", f"{name}.png", "PNG (*.png);;JPEG (*.jpg)"):
        write_picture(path, picture)
