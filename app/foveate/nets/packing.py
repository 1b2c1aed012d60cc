"""A network as plain data and named arrays, ready for a model file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import Branches, Dense, Layer, Network


def pack(layer: Layer, name: str, arrays: dict[str, Array]) -> dict[str, Any]:
    """A description fit for JSON. The weights are added to `arrays`, under names that start with `name`."""
    description: dict[str, Any] = {"kind": type(layer).__name__}
    for key, value in vars(layer).items():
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
    fields = dict(description)
    kind = _kind(fields.pop("kind"))
    for key, value in fields.items():
        if isinstance(value, dict):
            fields[key] = np.array(arrays[value["array"]], np.float32)
        elif key == "layers":
            fields[key] = [unpack(inner, arrays) for inner in value]
    if "weights" in fields and fields["bias"].shape != fields["weights"].shape[-1:]:
        raise ValueError("a layer's weights and bias do not fit")
    return kind(**fields)


def _kind(name: str) -> Any:
    if kind := {"Dense": Dense, "Network": Network, "Branches": Branches}.get(name):
        return kind
    from foveate.nets.convolution import Coarser, Conv  # Only these need the compiler loaded.

    return {"Conv": Conv, "Coarser": Coarser}[name]
