"""Writing that leaves either the whole file or none of it."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from foveate.errors import InputError
from foveate.formats.own_results import put

_PARTIAL_PREFIX = re.compile(r"(\.[0-9a-f]{8}\.)+")


@contextmanager
def replacing(path: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a temporary path with the same ending, which becomes `path` if the block succeeds.

    `path` may be none of `inputs`. Within `own_results`, a file of anyone else is kept.
    """
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path}: is an input and would be overwritten; choose another name")
    partial = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
            if _PARTIAL_PREFIX.match(path.name):  # A writer was handed a temporary path.
                partial.replace(path)
            else:
                put(partial, path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error})") from error
    _remove_partials(path)


def _remove_partials(path: Path) -> None:
    """Those of killed writers. A rival that is still writing fails, and so cannot overwrite `path` unseen."""
    with suppress(OSError):
        for name in os.listdir(path.parent):  # noqa: PTH208 (a Path for each entry is slow in a large folder)
            if name.endswith(path.name) and _PARTIAL_PREFIX.fullmatch(name.removesuffix(path.name)):
                path.with_name(name).unlink()
