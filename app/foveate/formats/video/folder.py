"""One picture a frame: a folder of numbered images, or a single image."""

from __future__ import annotations

import re
import warnings
from pathlib import Path

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.input import reading
from foveate.formats.video.base import FileVideo, check_frame_size, to_grey

TIFF_ENDINGS = {".tif", ".tiff"}
IMAGE_ENDINGS = TIFF_ENDINGS | {".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".jp2"}
_DIGITS = re.compile(r"((?:(?<![^\W_])-)?[0-9]{1,15})")  # A minus counts only after a separator.


class ImageSequence(FileVideo):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        files = list_images(path) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path}: holds no images (TIFF, PNG, JPEG or BMP)")
        numbers = _frame_numbers(files) if len(files) > 1 else np.zeros(1, int)
        self._files = [files[at] for at in np.argsort(numbers)]
        first = read_image(self._files[0])
        self._describe(first.shape[0], first.shape[1], len(files))
        self.numbers, self.is_numbered, self._type = np.sort(numbers), len(files) > 1, first.dtype

    def _read(self, index: int) -> Array:
        frame = read_image(self._files[index])
        if frame.dtype != self._type:
            raise InputError(f"{self._files[index]}: has another bit depth than {self._files[0].name}")
        return frame


def list_images(folder: Path) -> list[Path]:
    """Hidden files are left out: macOS puts a `._` twin beside each file that it copies."""
    files = (file for file in folder.iterdir() if not file.name.startswith("."))
    return sorted(file for file in files if file.suffix.lower() in IMAGE_ENDINGS)


def read_image(path: Path) -> Array:
    with reading(path, "the image"):
        return _read_tiff(path) if path.suffix.lower() in TIFF_ENDINGS else _read_other(path)


def _read_tiff(path: Path) -> Array:
    from foveate.formats.video.tiff import read_page, tifffile

    with tifffile.TiffFile(path) as file:
        if sum(not page.is_reduced for page in file.pages[:3]) > 1:  # type: ignore[union-attr]
            raise InputError(f"{path}: is a whole video; choose it in place of its folder")
        return read_page(file.pages.first, path)


def _read_other(path: Path) -> Array:
    from PIL import Image

    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        image = Image.open(path, formats=["PNG", "JPEG", "BMP", "PPM", "JPEG2000"])
    with image:
        check_frame_size(path, image.height, image.width)
        return to_grey(np.array(image if image.mode[0] in "IF" else image.convert("L")), path)


def _frame_numbers(files: list[Path]) -> Array:
    """The one number in which the names differ."""
    parts = [_DIGITS.split(file.stem) for file in files]
    texts = [[text.lower() for text in part[::2]] for part in parts]
    for file, text in zip(files, texts, strict=True):
        if text != texts[0]:
            raise InputError(f"{file.parent}: {files[0].name} and {file.name} are not of one numbered series")
    numbers = np.array([[int(digits) for digits in part[1::2]] for part in parts], np.int64)
    varying = [column for column in numbers.T if np.ptp(column)]
    counting = [column for column in varying if len(np.unique(column)) == len(files)]
    # A clock time may rise along with the frame number; a second camera's number would not.
    if counting and all((np.diff(column[np.argsort(counting[-1])]) >= 0).all() for column in varying):
        return min(counting, key=np.ptp)
    raise InputError(f"{files[0].parent}: the images' numbers repeat; put each camera in a folder of its own")
