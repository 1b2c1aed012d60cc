"""Turns a study of format version 1 into one of version 2.

Each step changes one part's header and arrays in place, and gives a new field the value that
means what version 1 did.
"""

from collections.abc import Callable

from foveate.arrays import Array
from foveate.formats.archive import Contents, Header

Step = Callable[[Header, dict[str, Array]], None]

MARKER_STEPS: list[Step] = []


def _add_findings_and_reviewers(header: Header, arrays: dict[str, Array]) -> None:
    for organ in header["organs"]:
        organ |= {"quality": None, "region": header["district"] if organ["state"] else "", "within": ""}
        organ |= {"reviewer": "", "reviewed_at": "", "is_completed": False}


def _migrate_model(header: Header, arrays: dict[str, Array]) -> None:
    if "model" in header:
        from foveate.formats.models.version1 import from_version_1

        header["model"], _ = from_version_1(header["model"], arrays)


ORGAN_STEPS: list[Step] = [
    _migrate_model,
    _add_findings_and_reviewers,
]


def from_version_1(header: Header, arrays: dict[str, Array]) -> Contents:
    migrated: dict[str, Array] = {}
    for name, stored in header["parts"].items():
        own = part_arrays(arrays, name)
        for step in {"markers": MARKER_STEPS, "organs": ORGAN_STEPS}[name]:
            step(stored["header"], own)
        migrated |= {f"{name}/{key}": array for key, array in own.items()}
    return header, migrated


def part_arrays(arrays: dict[str, Array], part: str) -> dict[str, Array]:
    """The arrays of one part of a study, by the names that the part gave them."""
    return {key.partition("/")[2]: array for key, array in arrays.items() if key.startswith(f"{part}/")}
