"""From version 1 of the model format, which stored each value under its class and field names."""

from typing import Any

import numpy as np

from foveate.arrays import Array
from foveate.formats.archive import Contents, Header
from foveate.organs.quality.estimator import Estimator

BIAS_SHIFT = -0.6  # These finders never saw the focuser's map, so even good outlines agree less with it.
_KINDS = {"Focuser": "map", "Finder": "position", "PaperFocuser": "paper", "PaperFinder": "paper"}


def from_version_1(header: Header, arrays: dict[str, Array]) -> Contents:
    model = _plain(header)
    return {"regions": list(map(_region, model["districts"])), "selector": model["selector"]}, arrays


def _plain(value: Any) -> Any:
    match value:
        case {"class": name, "fields": fields}:
            kind = {"kind": _KINDS[name]} if name in _KINDS else {}
            return kind | {key: _plain(item) for key, item in fields.items()}
        case {"network": inner} | {"dict": inner} | {"tuple": inner}:
            return inner
        case list():
            return list(map(_plain, value))
    return value


def _region(old: Header) -> Header:
    anatomy = old["anatomy"]
    organs = anatomy["organs"] = anatomy.pop("shapes")
    for index, organ in enumerate(organs):
        height, (before, after) = organ["place"]["values"][0], np.array(organ["reach"]["values"])[:, 0]
        overlaps = [other for other in range(len(organs)) if other != index and anatomy["overlapping"]]
        organ |= {"levels": {"values": [height - before, height + after]}, "overlaps": overlaps}
        organ |= {"within": "", "bluntness": []}
    anatomy["ceiling"] = None
    old["card"]["settings"] |= {"any_contrast": False, "keep_outliers": False}
    untrained = Estimator.untrained(len(organs))
    estimator = {
        "weights": untrained.weights,
        "biases": untrained.biases + BIAS_SHIFT,
        "usual": untrained.usual,
    }
    return old | {
        "recogniser": None,
        "appearances": old["likenesses"],
        "estimator": {key: {"values": array.tolist()} for key, array in estimator.items()},
    }
