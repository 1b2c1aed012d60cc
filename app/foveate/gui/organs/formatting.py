"""How the panels and the report put an organ into words."""

import numpy as np

from foveate.organs.compare import Comparison
from foveate.organs.measures import Measures
from foveate.study.organs.entry import Entry, Review
from foveate.study.organs.part import OrgansPart

ENOUGH_SLICES = 4
STATES = {"partial": "Cut by the edge of the scan.", "absent": "Not found in this scan."}


def millilitres(volume: float) -> str:
    return f"{volume:.0f}" if volume >= 100 else f"{volume:#.3g}".rstrip(".")


def extent(measures: Measures) -> str:
    return " × ".join(f"{length:.0f}" if length >= 10 else f"{length:.2g}" for length in measures.extent)


def intensity(measures: Measures) -> str:
    mean, spread = measures.mean_intensity, measures.intensity_sd
    if np.isnan(mean):
        return "–"
    return f"{mean:.0f} ± {spread:.0f}" if spread >= 10 else f"{mean:.4g} ± {spread:.2g}"


def agreement(comparison: Comparison) -> dict[str, str]:
    distances = comparison.mean_distance_mm, comparison.distance_95_mm, comparison.largest_distance_mm
    mean, most, largest = (f"{distance:.1f} mm" if np.isfinite(distance) else "–" for distance in distances)
    return {
        "Dice": f"{comparison.dice:.3f}",
        "Mean distance": mean,
        "95% within": most,
        "Largest distance": largest,
        "CA, TP, TN": ", ".join(f"{rate:.3f}" for rate in comparison.rates),
    }


def remarks(entry: Entry) -> str:
    """What the last run wants the reviewer to know."""
    is_drawn_since = entry.state == "absent" and entry.is_edited
    doubt = entry.doubt and f"{entry.doubt[0].upper()}{entry.doubt[1:].rstrip('.')}."
    return "" if is_drawn_since else f"{STATES.get(entry.state, '')} {doubt}".strip()


def outcome(part: OrgansPart) -> str:
    """What came of the last run."""
    found = sum(entry.state in ("whole", "partial") for entry in part.organs)
    doubted = ", ".join(entry.name for entry in part.organs if entry.doubt and not entry.is_final)
    has_own = any(entry.is_edited or entry.is_final for entry in part.organs)
    return (
        f"Outlined {found} {'organ' if found == 1 else 'organs'} (district: {part.district})."
        + f" Check {doubted}." * bool(doubted)
        + " What you drew or accepted was kept." * has_own
    )


def next_step(part: OrgansPart | None, entry: Entry | None) -> str:
    if part is None:
        return "Open a scan first."
    if entry is None:
        return "Press Segment to outline the organs that Foveate knows.\n\nAdd any other, and teach it."
    if all(other.review != Review.OPEN for other in part.organs):
        return "Every organ is reviewed. Type a case label and make the report."
    if entry.state == "absent" and not entry.is_edited:
        return "If it is in the scan after all, put its fovea there under Attention, or draw it."
    if entry.state or entry.is_imported:
        again = " Teach learns from your corrections." if entry.labelled else ""
        return f"Scroll through the outline, correct it if need be, then accept or reject it.{again}"
    count = len(entry.labelled)
    if count < ENOUGH_SLICES:
        so_far = f" ({count} so far)" if count else ""
        return f"Outline it on {ENOUGH_SLICES} or more slices, from end to end{so_far}. Then press Teach."
    return f"{count} slices are labelled. Press Teach to find it on the others."
