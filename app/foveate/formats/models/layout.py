"""The layout of an organ model's header, version 2.

Each record lists its keys in the file, with the attribute that each is read into if that differs. The keys
are the format: they stay as they are whatever the classes come to be called.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.nets.packing import pack, unpack
from foveate.organs.attention.anatomy import Anatomy, Shape
from foveate.organs.attention.finder import Finder
from foveate.organs.attention.focuser import Focuser
from foveate.organs.attention.recogniser import Recogniser
from foveate.organs.attention.single_fovea import PositionFinder
from foveate.organs.image.resampling import Slicing
from foveate.organs.model import Card, District, OrganModel
from foveate.organs.paper1992.finder import PaperFinder
from foveate.organs.paper1992.focuser import PaperFocuser
from foveate.organs.paper1992.views import Views
from foveate.organs.quality.appearance import Appearance
from foveate.organs.quality.estimator import Estimator
from foveate.organs.settings import TrainingSettings

SMALL_ARRAY = 16  # values; these are written in the header, which is quicker to read


class Field(NamedTuple):
    write: Callable[[Any, str, dict[str, Array]], Any]  # a value, a name for its arrays, and where they go
    read: Callable[[Any, Mapping[str, Array]], Any]
    attribute: str = ""

    def into(self, attribute: str) -> "Field":
        return self._replace(attribute=attribute)


def _plain(kind: Callable[[Any], Any]) -> Field:
    return Field(lambda value, name, arrays: kind(value), lambda stored, arrays: kind(stored))


def _write_array(value: Array, name: str, arrays: dict[str, Array]) -> dict[str, Any]:
    if value.size <= SMALL_ARRAY and value.dtype == float and np.isfinite(value).all():
        return {"values": value.tolist()}
    arrays[name] = value
    return {"array": name}


def _optional(field: Field, missing: Any = None) -> Field:
    return Field(
        lambda value, name, arrays: (
            None if value is missing or value == missing else field.write(value, name, arrays)
        ),
        lambda stored, arrays: missing if stored is None else field.read(stored, arrays),
    )


def _many(field: Field, kind: type = list) -> Field:
    return Field(
        lambda values, name, arrays: [
            field.write(one, f"{name}.{k}", arrays) for k, one in enumerate(values)
        ],
        lambda stored, arrays: kind(field.read(one, arrays) for one in stored),
    )


def _record(kind: type, **fields: Field) -> Field:
    own = [(key, field.attribute or key, field) for key, field in fields.items()]
    return Field(
        lambda value, name, arrays: {
            key: field.write(getattr(value, attribute), f"{name}.{key}", arrays)
            for key, attribute, field in own
        },
        lambda stored, arrays: kind(
            **{attribute: field.read(stored[key], arrays) for key, attribute, field in own}
        ),
    )


def _one_of(**kinds: tuple[type, dict[str, Field]]) -> Field:
    """A record with a `kind` that says which."""
    records = {key: _record(kind, **fields) for key, (kind, fields) in kinds.items()}

    def write(value: Any, name: str, arrays: dict[str, Array]) -> Any:
        key = next(key for key, (kind, _) in kinds.items() if type(value) is kind)
        return {"kind": key, **records[key].write(value, name, arrays)}

    return Field(write, lambda stored, arrays: records[stored["kind"]].read(stored, arrays))


TEXT, WHOLE, NUMBER, FLAG = map(_plain, (str, int, float, bool))
ARRAY = Field(
    _write_array,
    lambda stored, arrays: (
        arrays[stored["array"]] if "array" in stored else np.array(stored["values"], float)
    ),
)
NETWORK = Field(pack, unpack)

ORGAN = _record(
    Shape,
    name=TEXT,
    value=WHOLE,
    colour=_optional(_many(WHOLE, tuple)),
    spacing=ARRAY,
    reach=ARRAY,
    place=ARRAY,
    volumes=ARRAY,
    parts=WHOLE,
    twin=WHOLE,
    sparse=FLAG,
    levels=ARRAY,
    overlaps=_many(WHOLE, tuple),
    within=TEXT,
    bluntness=_many(NUMBER, tuple),
)
ANATOMY = _record(
    Anatomy,
    hounsfield=FLAG,
    slicing=_record(Slicing, across=WHOLE, thick=FLAG, flat=FLAG),
    coarse_spacing=ARRAY,
    organs=_many(ORGAN).into("shapes"),
    ceiling=_optional(NUMBER, np.inf),
)
VIEWS = _record(
    Views, sizes=ARRAY, pictures=ARRAY, maps=ARRAY, centring=_optional(NETWORK), evaluator=_optional(NETWORK)
)
APPEARANCE = _record(
    Appearance, tissue=ARRAY, spread=ARRAY, reach=ARRAY, surroundings=ARRAY, least_match=NUMBER
)
SETTINGS = _record(
    TrainingSettings,
    preset=TEXT,
    budget=NUMBER,
    width=WHOLE,
    seed=WHOLE,
    credit=TEXT,
    caveats=TEXT,
    any_contrast=FLAG,
    keep_outliers=FLAG,
)
REGION = _record(
    District,
    name=TEXT,
    anatomy=ANATOMY,
    recogniser=_optional(_record(Recogniser, network=NETWORK, span=ARRAY, usual=NUMBER)),
    focuser=_one_of(
        map=(Focuser, {"network": NETWORK}),
        paper=(PaperFocuser, {"views": VIEWS, "networks": _many(NETWORK)}),
    ),
    finder=_one_of(
        hinted=(Finder, {"network": NETWORK}),
        position=(PositionFinder, {"network": NETWORK}),
        paper=(PaperFinder, {"networks": _many(NETWORK), "greys": ARRAY}),
    ),
    appearances=_many(_many(APPEARANCE)),
    estimator=_record(Estimator, weights=ARRAY, biases=ARRAY, usual=ARRAY),
    card=_record(Card, settings=SETTINGS, scans=WHOLE, steps=WHOLE, held_out=TEXT, dice=_plain(dict)),
    views=_optional(VIEWS),
)
MODEL = _record(OrganModel, regions=_many(REGION).into("districts"), selector=_optional(NETWORK))
