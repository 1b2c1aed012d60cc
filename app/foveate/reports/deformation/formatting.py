"""How results are worded and coloured, the same in the window and in the reports."""

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.analysis import Deformation
from foveate.markers.deformation.growth import Growth
from foveate.markers.deformation.regions import Kind
from foveate.markers.deformation.settings import EVERY_MARKER
from foveate.markers.deformation.strain import Measured

UNKNOWN = "–"
CHAMBER_NOTE = "One gradient over markers round the cavity describes the chamber, not the wall."
# From shortening over none to lengthening. Blue against orange suits colour-blind readers.
SCALE = np.array([(20, 80, 175), (95, 170, 225), (240, 240, 235), (245, 170, 80), (200, 70, 10)])
NO_VALUE = (130, 130, 130)
GROWTH_HEADER = "Region", "Kind", "Markers", "Growth in length (%)", "Area ratio", "Volume ratio"


def number(value: float | Array, decimals: int = 3) -> str:
    return f"{value:z.{decimals}f}".replace("-", "−") if np.isfinite(value) else UNKNOWN


def with_error(measured: Measured, decimals: int = 3, factor: float = 1) -> str:
    value, error = (factor * np.ravel(part)[0] for part in measured)
    return number(value, decimals) + (f" ± {number(error, decimals)}" if np.isfinite(value + error) else "")


def region_title(result: Deformation, name: str) -> str:
    is_chamber = result.strains[name].region.kind is Kind.CHAMBER
    return name + " (chamber)" * is_chamber + " (weak)" * (name in result.weak)


def peak_title(result: Deformation) -> str:
    if not result.beats:
        return f"at the peak, frame {result.peaks[0]}"
    return "at end-systole" if result.ventricle else "at the smallest size"


def beat_word(result: Deformation) -> str:
    return "beat" if result.ventricle else "cycle"


def headline(result: Deformation) -> str:
    """The beats, the torsion and the weak regions."""
    count, rate = len(result.beats), result.recording.rate
    beat = beat_word(result)
    parts = [f"{count} {beat}{'s' * (count > 1)}" if count else f"No whole {beat}"]
    if count and rate:
        parts[0] += f", {60 * rate / np.mean([beat.end - beat.start for beat in result.beats]):.0f} a minute"
    if np.isfinite(result.peak_torsion.value):
        parts.append(f"Torsion {with_error(result.peak_torsion, 1)}° {peak_title(result)}")
    if result.weak:
        parts.append(f"Hardly contracting: {', '.join(result.weak)}")
    return ". ".join(parts) + "."


def growth_headline(growth: Growth) -> str:
    change = with_error(growth.lengthening(EVERY_MARKER), 1, 100)
    return f"Growth in length: {change}%, from {len(growth.pairs)} matched markers."


def growth_rows(growth: Growth) -> list[list[str]]:
    """Under GROWTH_HEADER."""
    return [
        [
            name,
            strain.region.kind,
            str(len(strain.region.markers)),
            with_error(growth.lengthening(name), 1, 100),
        ]
        + [with_error(strain.measure(ratio)) for ratio in ("area_ratio", "volume_ratio")]
        for name, strain in growth.strains.items()
    ]


def at_rest(measure: str) -> int:
    return 1 if measure.endswith("_ratio") else 0


def colour_limit(changes: Array) -> float:
    """The change from rest that gets the strongest colour."""
    return max(float(np.abs(np.nan_to_num(changes)).max(initial=0)), 0.01)


def colours(changes: Array, limit: float) -> Array:
    """RGB (..., 3) for changes from rest."""
    stops = np.linspace(-limit, limit, len(SCALE))
    shades = np.stack([np.interp(changes, stops, channel) for channel in SCALE.T], -1)
    return np.where(np.isnan(shades), NO_VALUE, shades).astype(np.uint8)
