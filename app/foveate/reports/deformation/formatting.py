"""How results are worded and coloured, the same in the window and in the reports."""

from collections.abc import Iterable

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.growth import Growth
from foveate.markers.deformation.result import Deformation
from foveate.markers.deformation.screening.subject import Subject
from foveate.markers.deformation.settings import EVERY_MARKER
from foveate.markers.deformation.strain.measures import Measured, Strain, at_rest
from foveate.markers.deformation.strain.regions import Kind
from foveate.markers.deformation.ventricle.segments import WEAK_AREA, WHOLE_WALL

UNKNOWN = "–"
CHAMBER_NOTE = "A chamber's markers surround the cavity, so its strain is not that of the wall."
ERROR_NOTE = "± is one standard error. A value in parentheses is smaller than its error, and shows no change."
# From shortening over none to lengthening. Blue against orange suits colour-blind readers.
SCALE = np.array([(20, 80, 175), (95, 170, 225), (240, 240, 235), (245, 170, 80), (200, 70, 10)])
NO_VALUE = (130, 130, 130)
GROWTH_HEADER = "Region", "Markers", "Growth in length (%)", "Area ratio", "Volume ratio"


def number(value: float | Array, decimals: int = 3) -> str:
    return f"{value:z.{decimals}f}".replace("-", "−") if np.isfinite(value) else UNKNOWN


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def with_error(measured: Measured, decimals: int = 3, factor: float = 1, rest: float = 0) -> str:
    """In parentheses if the error exceeds the change from `rest`."""
    value, error = (factor * np.ravel(part)[0] for part in measured)
    text = number(value, decimals) + (f" ± {number(error, decimals)}" if np.isfinite(value + error) else "")
    return f"({text})" if measured.is_within_error(rest) else text


def peak_value(result: Deformation, region: str, measure: str) -> str:
    return with_error(result.at_peak(region, measure), rest=at_rest(measure))


def marker_names(result: Deformation, markers: Iterable[int]) -> str:
    return ", ".join(result.recording.names[marker] for marker in markers)


def region_title(name: str, strain: Strain, is_weak: bool = False) -> str:
    title = "all markers" if name == EVERY_MARKER else name
    return (
        title
        + " (chamber)" * (strain.region.kind is Kind.CHAMBER)
        + ", hypokinetic" * (is_weak and name != WEAK_AREA)
    )


def peak_title(result: Deformation) -> str:
    if not result.beats:
        return f"at the peak, frame {result.peaks[0]}"
    return "at end-systole" if result.subject is Subject.HEART else "at the smallest size"


def beat_word(result: Deformation) -> str:
    return "beat" if result.subject is Subject.HEART else "cycle"


def reference_title(result: Deformation) -> str:
    count = len(result.reference_frames)
    if not result.beats or result.settings.reference is not None or result.subject is Subject.SKELETON:
        return f"frame {result.reference}"
    phase = "end-diastole" if result.subject is Subject.HEART else "the largest size"
    return f"{phase} (the mean of {count} frames)" if count > 1 else f"{phase} (frame {result.reference})"


def headline(result: Deformation) -> str:
    """What was recorded, and its main results."""
    if result.subject is Subject.SKELETON:
        return "The markers are in rigid bodies, such as bones."
    count, rate = len(result.beats), result.recording.rate
    parts = [counted(count, beat_word(result)) if count else f"No whole {beat_word(result)}"]
    if count and rate:
        parts[0] += f", {60 * rate / np.mean([beat.end - beat.start for beat in result.beats]):.0f} a minute"
    region = WHOLE_WALL if WHOLE_WALL in result.strains else EVERY_MARKER
    values = {
        f"{way} strain": (result.at_peak(region, way), 3, "") for way in ("circumferential", "longitudinal")
    }
    values["torsion"] = result.peak_torsion, 1, "°"
    known = [
        f"{name} {with_error(value, decimals)}{unit}" + " within its error of zero" * value.is_within_error()
        for name, (value, decimals, unit) in values.items()
        if np.isfinite(value.value)
    ]
    if known:
        parts.append(f"{peak_title(result).capitalize()}: {', '.join(known)}")
    if weak := [_where(result, name) for name in result.weak]:
        parts.append(f"Hypokinetic: {'; '.join(weak)}")
    return ". ".join(parts) + "."


def _where(result: Deformation, name: str) -> str:
    if name != WEAK_AREA:
        return name
    region = result.strains[name].region
    nearest = np.argsort(np.linalg.norm(result.shape - region.centre, axis=1))
    own = nearest[np.isin(nearest, region.markers)]
    return f"the wall near {marker_names(result, sorted(own[:4] if len(own) else nearest[:1]))}"


def growth_headline(growth: Growth) -> str:
    change = growth.lengthening(EVERY_MARKER)
    doubt = " That is within its error of zero." * change.is_within_error()
    return (
        f"Growth in length: {with_error(change, 1, 100)}%, from {len(growth.pairs)} matched markers.{doubt}"
    )


def growth_rows(growth: Growth) -> list[list[str]]:
    """Under GROWTH_HEADER."""
    return [
        [
            region_title(name, strain),
            str(len(strain.region.markers)),
            with_error(growth.lengthening(name), 1, 100),
        ]
        + [with_error(strain.measure(ratio), rest=1) for ratio in ("area_ratio", "volume_ratio")]
        for name, strain in growth.strains.items()
    ]


def colour_limit(changes: Array) -> float:
    """The change from rest that gets the strongest colour: a round number, beyond every one of them."""
    most = max(float(np.abs(np.nan_to_num(changes)).max(initial=0)), 0.01)
    step = 5 * 10 ** np.floor(np.log10(most) - 0.7)
    return float(np.ceil(most / step) * step)


def colours(changes: Array, limit: float) -> Array:
    """RGB (..., 3) for changes from rest."""
    stops = np.linspace(-limit, limit, len(SCALE))
    shades = np.stack([np.interp(changes, stops, channel) for channel in SCALE.T], -1)
    return np.where(np.isnan(shades), NO_VALUE, shades).astype(np.uint8)
