"""Users' names as file names that every system takes, that lead nowhere else, and that do not collide."""

import re
import unicodedata
from collections.abc import Iterable

_NAME_BYTES = 100
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.I)  # reserved on Windows


def file_name(text: str) -> str:
    name = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*]', "_", unicodedata.normalize("NFC", text))
    name = name.encode(errors="replace")[:_NAME_BYTES].decode(errors="ignore").strip(" .").replace("?", "_")
    return f"_{name}" if not name or _DEVICES.match(name) else name


def file_names(texts: Iterable[str], reserved: Iterable[str] = ()) -> list[str]:
    """One for each text. Repeats end in _2, _3 and so on, also where they differ only in case."""
    stems = list(map(file_name, texts))
    wanted, taken = {stem.casefold() for stem in stems}, {name.casefold() for name in reserved}
    names = []
    for stem in stems:
        name, number = stem, 1
        while name.casefold() in taken or (number > 1 and name.casefold() in wanted):
            number += 1
            name = f"{stem}_{number}"
        taken.add(name.casefold())
        names.append(name)
    return names
