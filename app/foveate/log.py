"""The log file: what each stage decided, and the traceback of any fault.

Users send it to others, so it holds nothing of a patient. File names and the text of most exceptions
can name one, and are left out.
"""

from __future__ import annotations

import linecache
import logging
import os
import platform
import re
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from types import ModuleType

from foveate import __version__
from foveate.errors import InputError
from foveate.home import home, is_writable, temporary_home

VERBOSE = "FOVEATE_VERBOSE"  # in the environment, so that batch processes inherit it
LARGEST_BYTES = 2 << 20  # then the log is set aside, in place of the one before
LOGGED_LIBRARIES = "numpy", "scipy", "numba", "av", "pydicom", "PyQt6", "vtk"
_WRONG_CALL = re.compile(r"\w\(\) (got an unexpected keyword|got multiple values|missing \d+ req|takes )")


class _Anonymous(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        own = logging.makeLogRecord(vars(record) | {"exc_info": None, "exc_text": None})
        if isinstance(own.args, tuple):
            own.args = tuple("…" if isinstance(each, PurePath | Exception) else each for each in own.args)
        error = record.exc_info[1] if record.exc_info else None
        return "\n".join([super().format(own), *_traceback(error)])


_IN_FILE = _Anonymous("%(asctime)s [%(process)d] %(name)s: %(message)s")


def log_path() -> Path:
    return (home() if is_writable(home()) else temporary_home()) / "foveate.log"


def start_log() -> None:
    """For a process of Foveate's own. Other libraries' messages quote headers, so they are not kept."""
    logger = logging.getLogger("foveate")
    logger.setLevel(logging.INFO)
    for handler in list(logger.handlers):
        logger.removeHandler(handler)
        handler.close()
    handlers: list[logging.Handler] = [logging.NullHandler(), *_file_handler()]
    if os.environ.get(VERBOSE):
        handlers.append(logging.StreamHandler())
        handlers[-1].setFormatter(_Anonymous("%(name)s: %(message)s"))
    for handler in handlers:
        logger.addHandler(handler)


def explain(error: BaseException) -> str:
    """One line for the user, for whatever ended a job. A fault's traceback goes to the log."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Close other programs, or work on a smaller part."
    cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
    return f"This is a fault of Foveate or of its installation ({cause}). {keep_traceback(error)}"


def keep_traceback(error: BaseException) -> str:
    """Write it to the log, whether or not that was started. Returns a sentence that says where it is."""
    from importlib import metadata

    versions = [f"Foveate {__version__}", f"Python {platform.python_version()}", platform.platform()]
    for name in LOGGED_LIBRARIES:
        with suppress(metadata.PackageNotFoundError):  # as in the standalone folder
            versions.append(f"{name} {metadata.version(name)}")
    fields = {"name": "foveate", "msg": ", ".join(versions), "exc_info": (type(error), error, None)}
    for handler in _file_handler():
        handler.handle(logging.makeLogRecord(fields))
        handler.close()
        return f"The traceback is in {handler.baseFilename}"
    return f"The traceback could not be written to {log_path()}"


def is_fault_of_code(error: BaseException) -> bool:
    """Whether no input can have caused it: code that is missing, fails to load, or is called wrongly."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return _names_only_code(error) or any(
        frame.f_code.co_name == "<module>" or frame.f_globals.get("__name__", "").startswith("numba.")
        for frame in frames[1:]
    )


def _names_only_code(error: BaseException) -> bool:
    if isinstance(error, AttributeError):
        return isinstance(error.obj, ModuleType | type)
    if isinstance(error, TypeError):
        return bool(_WRONG_CALL.search(str(error)))
    return isinstance(error, ImportError | NameError)


def _traceback(error: BaseException | None, depth: int = 10) -> Iterator[str]:
    """Modules stand for files, since the installation may lie in a folder named after somebody."""
    if error is None or not depth:
        return
    yield from _traceback(error.__cause__ or error.__context__, depth - 1)
    yield "Traceback (most recent call last):"
    for frame, line in traceback.walk_tb(error.__traceback__):
        yield f'  File "{frame.f_globals.get("__name__")}", line {line}, in {frame.f_code.co_name}'
        yield f"    {linecache.getline(frame.f_code.co_filename, line).strip()}"
    text = error if _names_only_code(error) else isinstance(error, OSError) and error.errno and error.strerror
    yield f"{type(error).__name__}: {text or '(its text is left out, as it may name a patient)'}"


def _file_handler() -> Iterator[logging.FileHandler]:
    """None if the disk is full or closed to us, which must not stop the work."""
    try:
        path = log_path()
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # There is none yet, or Windows has it open in another process.
            if path.stat().st_size > LARGEST_BYTES:
                path.replace(path.with_suffix(".old.log"))
        handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
    except OSError:
        return
    handler.setFormatter(_IN_FILE)
    yield handler
