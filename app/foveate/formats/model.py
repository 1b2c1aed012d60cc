"""Organ model files. A model holds weights and averages, and nothing that names a scan or a patient."""

from collections.abc import Iterable, Mapping
from functools import cache
from importlib import resources
from os import PathLike
from pathlib import Path
from typing import Any

from foveate.arrays import Array
from foveate.formats.archive import Contents, read_archive, write_archive
from foveate.formats.input import reading
from foveate.formats.models.layout import MODEL
from foveate.formats.models.version1 import from_version_1
from foveate.organs.model import OrganModel

KIND, VERSION, ENDING = "organ model", 2, ".fovmodel"
MIGRATIONS = {1: from_version_1}


def write_model(path: str | PathLike[str], model: OrganModel, *, inputs: Iterable[Path] = ()) -> None:
    write_archive(Path(path), KIND, VERSION, *pack_model(model), inputs)


def read_model(path: str | PathLike[str]) -> OrganModel:
    header, arrays = read_archive(Path(path), KIND, VERSION, MIGRATIONS)
    with reading(Path(path), f"the {KIND}"):
        return unpack_model(header, arrays)


@cache
def shipped_model() -> OrganModel:
    """Neck, chest and abdominal CT, head MR and cardiac MR."""
    with resources.as_file(resources.files("foveate_resources") / "models") as folder:
        paths = sorted(folder.glob(f"*{ENDING}"))
        return OrganModel([district for path in paths for district in read_model(path).districts])


def pack_model(model: OrganModel) -> Contents:
    arrays: dict[str, Array] = {}
    return MODEL.write(model, "model", arrays), arrays


def unpack_model(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> OrganModel:
    return MODEL.read(header, arrays)
