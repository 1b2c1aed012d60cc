"""Where label images keep their organs' names: labels.json, Slicer's NRRD fields, or Foveate's comment."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.input import check_file, reading
from foveate.organs.image.mask import Organ

NAMES_FILE = "labels.json"
BACKGROUND, UNLABELLED = "background", "unlabelled"
_COMMENT_KEY = "foveate_labels"
_NAMES_BYTES = 1 << 24


class Label(NamedTuple):
    value: int
    name: str
    colour: tuple[int, int, int] | None = None
    layer: int = 0


def is_unlabelled(name: str) -> bool:
    return name.strip().lower() in (UNLABELLED, "unlabeled")


def colour_of(parts: Iterable[Any] | None, scale: float = 1) -> tuple[int, int, int] | None:
    levels = [min(max(round(float(part) * scale), 0), 255) for part in parts or ()]
    return (levels[0], levels[1], levels[2]) if len(levels) == 3 else None


def read_names(path: Path) -> dict[int, str]:
    """`{"1": "liver"}`, or the other way round, or either under "labels" as nnU-Net has it."""
    check_file(path)
    limits.check(path, "bytes", path.stat().st_size, _NAMES_BYTES)
    with reading(path, "the JSON"):
        try:
            stated = json.loads(path.read_bytes())
        except UnicodeDecodeError as error:
            raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    if isinstance(stated, dict) and isinstance(stated.get("labels"), dict):
        stated = stated["labels"]
    if not isinstance(stated, dict):
        raise InputError(f'{path}: should name each label value, as in {{"1": "liver"}}')
    limits.check(path, "labels", len(stated), limits.ORGANS)
    names = {}
    for pair in stated.items():
        value, name = pair if re.fullmatch(r"\s*\d{1,9}\s*", pair[0]) else pair[::-1]
        if not re.fullmatch(r"\s*\d{1,9}\s*", str(value)) or not isinstance(name, str) or not name.strip():
            raise InputError(f"{path}: its entry {pair[0][:40]!r} is not a label value with a name")
        names[int(value)] = name.strip()
    return names


def labels_of(path: Path, stored: list[Label] | None, names: Mapping[int, str] | None) -> list[Label]:
    """A name given for a value replaces the stored one, unless the file uses that name for another."""
    if stored and not names and any(label.name != str(label.value) for label in stored):
        return stored
    if names is None:
        names = read_names(beside) if (beside := path.with_name(NAMES_FILE)).exists() else {}
    if stored is None:
        return [Label(value, name) for value, name in names.items()]
    shared = {label.name.casefold() for label in stored} & {name.casefold() for name in names.values()}
    free = {value: name for value, name in names.items() if name.casefold() not in shared}
    return [
        label
        if label.layer or label.name.casefold() in shared
        else label._replace(name=free.get(label.value, label.name))
        for label in stored
    ]


def comment_of(organs: Sequence[Organ]) -> dict[str, str]:
    labels = [[int(organ.value), organ.name, colour_of(organ.colour)] for organ in organs]
    return {"comment": json.dumps({_COMMENT_KEY: labels})}


def slicer_fields(labels: Sequence[Label], shape: Sequence[int]) -> dict[str, str]:
    fields = {"Segmentation_MasterRepresentation": "Binary labelmap"}
    for number, label in enumerate(labels):
        own = {
            "ID": f"Segment_{number + 1}",
            "Name": label.name,
            "LabelValue": label.value,
            "Layer": label.layer,
        }
        own["Extent"] = " ".join(f"0 {size - 1}" for size in shape[::-1])
        if label.colour:
            own["Color"] = " ".join(f"{level / 255:.6f}" for level in label.colour)
        fields |= {f"Segment{number}_{key}": str(value) for key, value in own.items()}
    return fields


def stored_labels(fields: Mapping[str, Any]) -> list[Label] | None:
    """What a file's own header names; None if it has no such list."""
    if (comment := str(fields.get("comment", ""))).startswith(f'{{"{_COMMENT_KEY}"'):
        stated = json.loads(comment)[_COMMENT_KEY]
        return [Label(int(value), str(name), colour_of(colour)) for value, name, colour in stated]
    numbers = sorted({int(match[1]) for key in fields if (match := re.match(r"Segment(\d+)_", key))})
    if not numbers:
        return None
    from foveate.formats.scans.nrrd import unescaped

    # Before Slicer 4.11 each segment had a layer of its own, and no value.
    return [
        Label(
            int(fields.get(f"Segment{number}_LabelValue", 1)),
            unescaped(fields.get(f"Segment{number}_Name", "")),
            colour_of(fields.get(f"Segment{number}_Color", "").split(), 255),
            int(fields.get(f"Segment{number}_Layer", number)),
        )
        for number in numbers
    ]
