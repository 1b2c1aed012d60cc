"""What the panel plots of a result. It is worked out off the GUI thread."""

from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.beats import mean_beat
from foveate.markers.deformation.fitting import mean_and_deviation
from foveate.markers.deformation.result import Deformation
from foveate.markers.deformation.rigid import distance, rotation_angles
from foveate.markers.deformation.screening.subject import Subject
from foveate.markers.deformation.settings import EVERY_MARKER
from foveate.markers.deformation.strain.measures import MEASURES, Measured
from foveate.markers.deformation.ventricle.segments import SEGMENTS

TORSION, ROTATION, DISTANCE = "torsion", "rotation", "distance"
TITLES = MEASURES | {
    TORSION: "Torsion (°)",
    ROTATION: "Rotation of the rigid bodies (°)",
    DISTANCE: "Distances of the selected markers",
}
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
    summary: Measured  # at the peak; for a distance, its mean and deviation; for a rotation, its largest
    is_drawn: bool = True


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
    if choice.measure == ROTATION:
        angles = rotation_angles(result.rigid_bodies()[1])
        return [
            series(name, values, None, Measured(np.fmax.reduce(values), np.array(np.nan)))
            for name, values in angles.items()
        ]
    if choice.measure == TORSION:
        is_known = np.isfinite(result.torsion.value).any()
        return [series(EVERY_MARKER, *result.torsion, result.peak_torsion)] if is_known else []
    found, rings = [], {segment.name: segment.ring for segment in SEGMENTS}
    for name, strain in result.strains.items():
        if not strain.has(choice.measure):
            continue
        peak = result.at_peak(name, choice.measure)
        # Sixteen more curves would hide one another, so segments are drawn a ring at a time.
        if name in rings and rings[name] != rings.get(choice.region, choice.region):
            found.append(Series(name, np.empty(0), np.empty(0), None, peak, is_drawn=False))
        else:
            errors = strain.measure(choice.measure).error if name == choice.region else None
            found.append(series(name, strain.values(choice.measure), errors, peak))
    return found


def offered_measures(result: Deformation) -> list[str]:
    """Those that suit the recording, the most telling first."""
    strains = [
        strain
        for name, strain in result.strains.items()
        if name != EVERY_MARKER or result.subject is not Subject.SKELETON
    ]
    first = "circumferential", "longitudinal", "radial", "thickening", "thickening_from_area"
    measures = [name for name in dict.fromkeys([*first, *MEASURES]) if any(s.has(name) for s in strains)]
    measures += [TORSION] * bool(np.isfinite(result.torsion.value).any())
    return [ROTATION] * (result.subject is Subject.SKELETON) + measures + [DISTANCE]
