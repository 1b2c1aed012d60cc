"""A network as plain data and named arrays, ready for a model file."""

from collections.abc import Mapping
from dataclasses import fields
from importlib import import_module
from typing import Any

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import Layer

# The files' name for each kind of layer, its module and class, and the files' names for its fields in order.
_LAYOUT = {
    "Dense": ("layers", "Dense", ("weights", "bias", "activation")),
    "Network": ("layers", "Network", ("layers",)),
    "Branches": ("layers", "Branches", ("split", "layers")),
    "Conv": ("convolution", "Conv", ("weights", "bias", "activation")),
    "Coarser": ("convolution", "Coarser", ("depth", "layers")),
    "Hinted": ("convolution", "Hinted", ("split", "depth", "layers")),
    "Halved": ("convolution", "Halved", ("flatten",)),
}


def pack(layer: Any, name: str, arrays: dict[str, Array]) -> dict[str, Any]:
    """A description fit for JSON. The weights are added to `arrays`, under names that start with `name`."""
    kind = next(kind for kind, (_, own, _) in _LAYOUT.items() if own == type(layer).__name__)
    description: dict[str, Any] = {"kind": kind}
    for key, field in zip(_LAYOUT[kind][2], fields(layer), strict=True):
        value = getattr(layer, field.name)
        if isinstance(value, np.ndarray):
            description[key] = {"array": f"{name}.{key}"}
            arrays[f"{name}.{key}"] = value
        elif key == "layers":
            description[key] = [pack(inner, f"{name}.{index}", arrays) for index, inner in enumerate(value)]
        else:
            description[key] = value
    return description


def unpack(description: Mapping[str, Any], arrays: Mapping[str, Array]) -> Layer:
    """The reverse of `pack`. A damaged description raises KeyError, TypeError or ValueError."""
    module, kind, keys = _LAYOUT[description["kind"]]
    values = {key: description[key] for key in keys}
    for key, value in values.items():
        if isinstance(value, dict):
            values[key] = np.array(arrays[value["array"]], np.float32)
        elif key == "layers":
            values[key] = [unpack(inner, arrays) for inner in value]
    if "weights" in values and values["bias"].shape != values["weights"].shape[-1:]:
        raise ValueError("a layer's weights and bias do not fit")
    # Late, since only the convolutions need the compiler loaded.
    return getattr(import_module(f"foveate.nets.{module}"), kind)(*values.values())
