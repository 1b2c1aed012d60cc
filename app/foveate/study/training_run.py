"""Learning organs from folders of labelled scans, into a model file."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from foveate.errors import Cancelled, InputError
from foveate.formats.labels.cases import LabelledFolder, case_files
from foveate.formats.labels.names import NAMES_FILE
from foveate.formats.model import write_model
from foveate.formats.output_set import replacing_all
from foveate.formats.scans.volume import Spacing
from foveate.organs.model import OrganModel
from foveate.organs.settings import TrainingSettings
from foveate.organs.train import train
from foveate.progress import SILENT, Progress

_SPLITS = {"train", "training", "test", "val", "validation"}


def district_folders(folders: Sequence[Path], names: Sequence[str] | None = None) -> dict[str, Path]:
    """By default a body region is named after its folder, or after the one above a folder such as `train`."""
    if names and len(names) != len(folders):
        raise InputError(f"{len(folders)} folders need as many region names, not {len(names)}")
    places = [folder.resolve() for folder in folders]
    names = names or [(place.parent if place.name.lower() in _SPLITS else place).name for place in places]
    districts: dict[str, Path] = {}
    for name, folder in zip(map(str.strip, names), folders, strict=True):
        if not name or name.casefold() in map(str.casefold, districts):
            raise InputError(
                f"{folder}: needs a region name of its own; give --district once for each folder"
            )
        districts[name] = folder
    return districts


def settings_after(start: OrganModel | None, districts: Iterable[str], **given: Any) -> TrainingSettings:
    """A body region that goes on learning keeps its kind of network, its credit and its caveats."""
    earlier = [one.card.settings for one in start.districts if one.name in districts] if start else []
    own = {name: value for name, value in given.items() if value is not None}
    for name in ("credit", "caveats"):
        texts = [*(getattr(settings, name) for settings in earlier), own.get(name)]
        own[name] = " ".join(dict.fromkeys(filter(None, texts)))
    kept: dict[str, Any] = {"preset": earlier[0].preset, "width": earlier[0].width} if earlier else {}
    own["any_contrast"] = bool(own.get("any_contrast") or any(one.any_contrast for one in earlier))
    return TrainingSettings(**kept | own)


def train_folders(
    districts: Mapping[str, Path],
    out: Path,
    settings: TrainingSettings | None = None,
    start: OrganModel | None = None,
    inputs: Sequence[Path] = (),
    volume: int | None = None,
    spacing: Spacing | None = None,
    *,
    notify: Callable[[str], object] = warnings.warn,
    progress: Progress = SILENT,
) -> OrganModel:
    """`out` may be none of the folders' files nor of `inputs`, and is checked before the training starts."""
    files = [file for folder in districts.values() for pair in case_files(folder) for file in pair]
    inputs = [*inputs, *files, *(folder / NAMES_FILE for folder in districts.values())]
    _check_writable(out, inputs)
    cases = {name: LabelledFolder(folder, volume, spacing) for name, folder in districts.items()}
    model = train(cases, settings, start=start, progress=progress, notify=notify)
    write_model(out, model, inputs=inputs)
    return model


def _check_writable(path: Path, inputs: Sequence[Path]) -> None:
    """Begin to write, and give it up."""
    with suppress(Cancelled), replacing_all([path], inputs) as (partial,):
        partial.touch()
        raise Cancelled
