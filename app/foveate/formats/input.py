"""What every reader does about a file that is missing, empty or damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foveate.errors import Cancelled, InputError
from foveate.log import is_fault_of_code, keep_traceback

_OF_FILE_OR_CODE = TypeError, AttributeError, RuntimeError, AssertionError, ZeroDivisionError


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
    """Decoders raise all kinds of errors on a damaged file. Make each one line that names it.

    A fault of the program or its installation passes through, so that the file is not blamed.
    """
    try:
        yield
    except (InputError, Cancelled):
        raise
    except Exception as error:
        if is_fault_of_code(error):
            raise
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())[:200] or "damaged"
        message = f"{path}: {what} cannot be read ({cause})"
        if type(error) in _OF_FILE_OR_CODE:
            message += f". If other programs open it, the fault is Foveate's. {keep_traceback(error)}"
        raise InputError(message) from error
