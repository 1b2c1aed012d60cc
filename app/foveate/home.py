"""Where Foveate keeps its own files: settings, autosaves, the log and compiled code."""

import os
from functools import cache
from pathlib import Path


def home() -> Path:
    """The user's folder for them or, for a user with no writable home, one among the temporary files."""
    from platformdirs import user_data_path

    if chosen := os.environ.get("FOVEATE_HOME"):
        return Path(chosen)
    usual = user_data_path("foveate", appauthor=False)
    return usual if is_writable(usual) else temporary_home()


def is_writable(folder: Path) -> bool:
    """It need not exist yet."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if os.access(place, os.F_OK))
    return nearest.is_dir() and os.access(nearest, os.W_OK)


@cache
def temporary_home() -> Path:
    """The same one on every run. It holds code that is run, so nobody else may have a way into it."""
    import tempfile

    if os.name == "posix":
        folder = Path(tempfile.gettempdir(), f"foveate-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)
        if (status := folder.lstat()).st_uid == os.getuid() and not status.st_mode & 0o077:
            return folder
    return Path(tempfile.mkdtemp(prefix="foveate-"))


def provide_cache() -> None:
    """numba refuses to load a read-only installation if it cannot write to the user's cache either."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    if os.name == "posix" and not (cache.is_absolute() and is_writable(cache)):
        os.environ["XDG_CACHE_HOME"] = os.environ["MPLCONFIGDIR"] = str(temporary_home() / "cache")
