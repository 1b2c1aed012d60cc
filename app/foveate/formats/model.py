"""Organ model files. A model holds weights and averages, and nothing that names a scan or a patient."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module, resources
from pathlib import Path
from typing import Any

import numpy as np

from foveate.arrays import Array
from foveate.formats.archive import Contents, read_archive, write_archive
from foveate.formats.input import reading
from foveate.nets.layers import Layer
from foveate.nets.packing import pack, unpack
from foveate.organs.model import OrganModel

KIND, VERSION, ENDING = "organ model", 1, ".fovmodel"
SMALL_ARRAY = 16  # values; these are written in the header, which is quicker to read

# The only classes that a file can name, and their modules in `foveate.organs`.
_CLASSES = {
    "OrganModel": "model",
    "District": "model",
    "Card": "model",
    "TrainingSettings": "settings",
    "Anatomy": "attention.anatomy",
    "Shape": "attention.anatomy",
    "Slicing": "image.resampling",
    "Views": "attention.views",
    "Likeness": "quality.appearance",
    "Focuser": "attention.focuser",
    "Finder": "attention.finder",
    "PaperFocuser": "paper1992.focuser",
    "PaperFinder": "paper1992.finder",
}


def write_model(path: Path, model: OrganModel, inputs: Iterable[Path] = ()) -> None:
    write_archive(path, KIND, VERSION, *pack_model(model), inputs)


def read_model(path: Path) -> OrganModel:
    header, arrays = read_archive(path, KIND, VERSION)
    with reading(path, f"the {KIND}"):
        return unpack_model(header, arrays)


@cache
def shipped_model() -> OrganModel:
    """Head MR, neck CT and cardiac MR."""
    with resources.as_file(resources.files("foveate_resources") / "models") as folder:
        paths = sorted(folder.glob(f"*{ENDING}"))
        return OrganModel([district for path in paths for district in read_model(path).districts])


def pack_model(model: OrganModel) -> Contents:
    arrays: dict[str, Array] = {}
    return _packed(model, "model", arrays), arrays


def unpack_model(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> OrganModel:
    model = _unpacked(header, arrays)
    if not isinstance(model, OrganModel):
        raise ValueError("it holds no model")
    return model


def _packed(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    if isinstance(value, Layer):
        return {"network": pack(value, name, arrays)}
    if is_dataclass(value):
        own = {
            key.name: _packed(getattr(value, key.name), f"{name}.{key.name}", arrays) for key in fields(value)
        }
        return {"class": type(value).__name__, "fields": own}
    if isinstance(value, np.ndarray):
        if value.size <= SMALL_ARRAY and value.dtype == float and np.isfinite(value).all():
            return {"values": value.tolist()}
        arrays[name] = value
        return {"array": name}
    if isinstance(value, list):
        return [_packed(item, f"{name}.{index}", arrays) for index, item in enumerate(value)]
    if isinstance(value, dict | tuple):
        return {type(value).__name__: value}
    return value.item() if isinstance(value, np.generic) else value


def _unpacked(value: Any, arrays: Mapping[str, Array]) -> Any:
    match value:
        case {"network": description}:
            return unpack(description, arrays)
        case {"class": name, "fields": own}:
            kind = getattr(import_module(f"foveate.organs.{_CLASSES[name]}"), name)
            return kind(**{key: _unpacked(item, arrays) for key, item in own.items()})
        case {"values": values}:
            return np.array(values, float)
        case {"array": name}:
            return arrays[name]
        case {"dict": items}:
            return dict(items)
        case {"tuple": items}:
            return tuple(items)
        case list():
            return [_unpacked(item, arrays) for item in value]
    return value
