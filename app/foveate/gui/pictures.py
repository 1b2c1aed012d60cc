"""Arrays as Qt pictures and back, and pictures as files."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PyQt6.QtCore import QBuffer
from PyQt6.QtGui import QImage
from PyQt6.QtWidgets import QWidget

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.output import replacing
from foveate.gui.widgets import dialogs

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


def write_picture(path: Path, picture: QImage, inputs: Iterable[Path] = ()) -> None:
    encoded = QBuffer()
    if not picture.save(encoded, path.suffix.removeprefix(".") or "no ending"):
        raise InputError(f"{path}: a picture's name must end in .png or .jpg")
    with replacing(path, inputs) as partial:
        partial.write_bytes(encoded.data().data())


def export_picture(parent: QWidget, picture: QImage, name: str = "view") -> None:
    """Ask where to, and write it."""
    if path := dialogs.save_file(parent, "Save picture", f"{name}.png", "PNG (*.png);;JPEG (*.jpg)"):
        inputs = _protected_paths(parent)
        # A video may be a folder of pictures, each of which is then an input.
        write_picture(path, picture, [*inputs, *(folder / path.name for folder in inputs)])


def _protected_paths(widget: QWidget | None) -> list[Path]:
    """Those of the study in the window that `widget` belongs to, even from a floating dock or a dialog."""
    if widget is None:
        return []
    return (
        widget.study.protected_paths if hasattr(widget, "study") else _protected_paths(widget.parentWidget())
    )
