"""How the panels and the report put an organ into words."""

import numpy as np

from foveate.organs.compare import Comparison
from foveate.organs.measures import Measures
from foveate.study.organs.entry import Entry, to_the_minute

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
    distances = comparison.mean_surface_distance_mm, comparison.hausdorff_95_mm, comparison.hausdorff_mm
    mean, most, largest = (f"{distance:.1f} mm" if np.isfinite(distance) else "–" for distance in distances)
    return {
        "Dice": f"{comparison.dice:.3f}",
        "Mean surface distance": mean,
        "95% Hausdorff distance": most,
        "Hausdorff distance": largest,
        **{name.capitalize(): f"{rate:.3f}" for name, rate in comparison.rates._asdict().items()},
    }


def remarks(entry: Entry) -> str:
    """What the last run wants the reviewer to know."""
    is_drawn_since = entry.state == "absent" and not entry.is_absent
    doubt = entry.doubt and f"{entry.doubt[0].upper()}{entry.doubt[1:].rstrip('.')}."
    return "" if is_drawn_since else f"{STATES.get(entry.state, '')} {doubt}".strip()


def expected_dice(entry: Entry) -> str:
    return "" if entry.expected_dice is None else f"{entry.expected_dice:.2f}"


def signature(entry: Entry) -> str:
    """Who gave the verdict and when, as far as that is known: "by Ada on 2027-01-04 18:30"."""
    when = to_the_minute(entry.reviewed_at)
    return " ".join(f"{word} {text}" for word, text in (("by", entry.reviewer), ("on", when)) if text)
