"""A cine in a study. Its leading phase is stored as any scan is, and holds the others."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.study.organs import packing
from foveate.study.organs.cine.curve import leading_phase
from foveate.study.organs.cine.phases import Cine
from foveate.study.organs.part import OrgansPart
from foveate.study.study import Header

KEY = "cine"


def pack(part: OrgansPart, cine: Cine) -> tuple[Header, dict[str, Array]]:
    """The phases share one model, which is stored once."""
    leading = leading_phase(part)
    model = leading.model or next((phase.model for phase in cine.phases if phase.model), None)
    header, arrays = packing.pack(replace(leading, model=model, case_label=cine.phases[0].case_label))
    header[KEY] = {"times_ms": cine.times_ms, "left_out": cine.left_out, "phases": []}
    for index, phase in enumerate(cine.phases):
        own, own_arrays = (None, {}) if phase is leading else packing.pack(replace(phase, model=None))
        header[KEY]["phases"].append(own)
        arrays |= {f"phase{index}/{name}": array for name, array in own_arrays.items()}
    return header, arrays


def unpack(header: Header, arrays: Mapping[str, Array], part: OrgansPart) -> OrgansPart:
    """Fills in the phases of `part`, or makes blank ones if its scan is lost. Returns the leading one."""
    stored = header[KEY]["phases"]
    if not part.has_scan:
        times = header[KEY]["times_ms"] and [
            float(header[KEY]["times_ms"][index]) for index in range(len(stored))
        ]
        Cine([part, *(replace(part) for _ in stored[1:])], times, int(header[KEY]["left_out"])).join()
    if len(part.phases) != len(stored):
        raise InputError(
            f"{part.reference.path}: has other phases than the scan that the study was made from"
        )
    leading = part.phases[stored.index(None)]
    packing.unpack(header, arrays, leading)
    for index, (phase, own) in enumerate(zip(part.phases, stored, strict=True)):
        if phase is not leading:
            prefix = f"phase{index}/"
            packing.unpack(
                own,
                {name[len(prefix) :]: one for name, one in arrays.items() if name.startswith(prefix)},
                phase,
            )
            phase.model, phase.case_label = leading.model, leading.case_label
    return leading
