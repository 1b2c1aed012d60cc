"""What the panel plots of a result. It is worked out off the GUI thread."""

from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.analysis import Deformation
from foveate.markers.deformation.beats import mean_beat
from foveate.markers.deformation.fitting import mean_and_deviation
from foveate.markers.deformation.rigid import distance
from foveate.markers.deformation.settings import EVERY_MARKER
from foveate.markers.deformation.strain import MEASURES, Measured

TORSION, DISTANCE = "torsion", "distance"
TITLES = MEASURES | {TORSION: "Torsion (°)", DISTANCE: "Distances of the selected markers"}
MOST_DISTANCES = 15


@dataclass(frozen=True)
class Choice:
    measure: str  # one of TITLES
    in_mean_beat: bool = False
    region: str = ""  # the one to bring out
    markers: tuple[int, ...] = ()  # for DISTANCE


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    values: Array  # in each frame
    plotted: Array  # the same, or the mean beat
    band: Array | None  # the standard error or, in the mean beat, the deviation between beats
    summary: Measured  # at the peak; for a distance, its mean and deviation


def make_series(result: Deformation, choice: Choice) -> list[Series]:
    def series(name: str, values: Array, errors: Array | None, summary: Measured) -> Series:
        if choice.in_mean_beat and result.beats:
            beat = mean_beat(values, result.beats)
            return Series(name, values, beat.mean, None if errors is None else beat.deviation, summary)
        return Series(name, values, values, errors, summary)

    if choice.measure == DISTANCE:
        names = result.recording.names
        lengths = {
            f"{names[first]} to {names[second]}": distance(result.points, first, second)
            for first, second in islice(combinations(choice.markers, 2), MOST_DISTANCES)
        }
        return [
            series(name, values, None, Measured(*mean_and_deviation(values)))
            for name, values in lengths.items()
        ]
    if choice.measure == TORSION:
        is_known = np.isfinite(result.torsion.value).any()
        return [series(EVERY_MARKER, *result.torsion, result.peak_torsion)] if is_known else []
    found = []
    for name, strain in result.strains.items():
        if strain.has(choice.measure):
            errors = strain.measure(choice.measure).error if name == choice.region else None
            found.append(
                series(name, strain.values(choice.measure), errors, result.at_peak(name, choice.measure))
            )
    return found


def usual_measure(result: Deformation) -> str:
    """The first to show."""
    return next(filter(result.whole.has, ("circumferential", "e1", "surface_e1")), "line_strain")
