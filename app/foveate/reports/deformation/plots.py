"""The curves of a report, each with its legend."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from foveate.markers.deformation.beats import mean_beat, usual_lengths
from foveate.markers.deformation.result import Deformation
from foveate.markers.deformation.rigid import Body, rotation_angles
from foveate.markers.deformation.screening.subject import Subject
from foveate.markers.deformation.strain.measures import MEASURES, Measured
from foveate.markers.deformation.ventricle.segments import WHOLE_WALL
from foveate.reports.blocks import COLOURS, INK, Curve, Picture, Plot
from foveate.reports.deformation import formatting

MOST_MARKED_BEATS = 30
PRINCIPAL = ("line_strain",), ("surface_e1", "surface_e2"), ("e1", "e2", "e3")  # by a region's dimensions


def over_time(result: Deformation, title: str, y_label: str, series: Mapping[str, Measured]) -> Plot:
    step, unit = (1 / rate, "s") if (rate := result.recording.rate) else (1, "frames")
    times = step * np.arange(len(result.points))
    curves = [Curve(name, times, value, band=error) for name, (value, error) in series.items()]
    is_marked = result.subject is Subject.HEART and len(result.beats) <= MOST_MARKED_BEATS
    marks = step * np.unique(np.reshape(result.beats, (-1, 3))[:, ::2]) if is_marked else np.empty(0)
    return Plot(title, f"Time ({unit})", y_label, curves, marks=marks.tolist(), marks_name="end-diastole")


def of_regions(result: Deformation, measure: str, regions: Mapping[str, str], title: str = "") -> Plot:
    """In the mean beat, if there are beats. `regions` gives each one's name in the legend."""
    shown = [name for name in regions if result.strains[name].has(measure)][: 2 * len(COLOURS)]
    series = {regions[name]: result.strains[name].measure(measure) for name in shown}
    if not result.beats:
        return over_time(result, title or MEASURES[measure], MEASURES[measure], series)
    step, unit = (1000 / rate, "ms") if (rate := result.recording.rate) else (1, "frames")
    curves = []
    for name, measured in series.items():
        value, error = (mean_beat(part, result.beats) for part in measured)
        curves.append(
            Curve(
                name,
                step * value.frames,
                value.mean,
                band=error.mean,
                colour=INK if name == WHOLE_WALL else None,
            )
        )
    start, peak = (
        ("end-diastole", "end-systole")
        if result.subject is Subject.HEART
        else ("the largest size", "smallest")
    )
    title = title or f"{MEASURES[measure]}, mean {formatting.beat_word(result)}"
    marks = [step * usual_lengths(result.beats)[0]]
    return Plot(title, f"Time from {start} ({unit})", MEASURES[measure], curves, marks=marks, marks_name=peak)


def principal_strains(result: Deformation) -> Plot:
    measures = PRINCIPAL[len(result.whole.region.basis) - 1]
    series = {
        MEASURES[name].split()[0].lower() * (len(measures) > 1): result.whole.measure(name)
        for name in measures
    }
    return over_time(result, "Principal strains of all markers", "Strain", series)


def size(result: Deformation) -> Plot:
    name = ("Length", "Area", "Volume")[len(result.whole.region.basis) - 1]
    series = {f"{name.lower()} that the markers span": result.whole.size()}
    return over_time(result, name, "Ratio to the reference", series)


def torsion(result: Deformation) -> Plot:
    return over_time(result, "Torsion", "Torsion (°)", {"apex against base": result.torsion})


def rotations(result: Deformation, bodies: Sequence[Body]) -> Plot:
    series = {
        name: Measured(angles, 0 * angles) for name, angles in rotation_angles(bodies[: len(COLOURS)]).items()
    }
    return over_time(result, f"Rotation since frame {result.reference}", "Angle (°)", series)


def on_one_scale(plots: Mapping[str, Plot]) -> dict[str, Picture]:
    values = np.concatenate([[0], *(curve.y for plot in plots.values() for curve in plot.curves)])
    low, high = np.nanmin(values), np.nanmax(values)
    margin = max(0.1 * (high - low), 0.005)
    y_range, last = (low - margin, high + margin), list(plots)[-1]
    return {
        name: replace(plot, y_range=y_range, marks_name=plot.marks_name * (name == last))
        for name, plot in plots.items()
    }
