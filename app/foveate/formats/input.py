"""What every reader does about a file that is missing, empty or damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foveate.errors import Cancelled, InputError


def check_file(path: Path) -> None:
    with reading(path, "the file"):
        if not path.exists():
            raise InputError(f"{path}: does not exist")
        if not path.is_file():
            raise InputError(f"{path}: is not a file")
        if not path.stat().st_size:
            raise InputError(f"{path}: is empty")


def check_folder(path: Path) -> None:
    """For results. It need not exist yet."""
    if not next(place for place in (path.absolute(), *path.absolute().parents) if place.exists()).is_dir():
        raise InputError(f"{path}: is a file or lies within one, and the results need a folder")


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Decoders raise all kinds of errors on a damaged file. Make each one line that names it."""
    try:
        yield
    except (InputError, Cancelled):
        raise
    except Exception as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split()) or "damaged"
        raise InputError(f"{path}: {what} cannot be read ({cause[:200]})") from error
