"""The report of one recording. It opens on what was recorded: a heart, bones, or other tissue."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.result import Deformation, mean_measured
from foveate.markers.deformation.rigid import Body
from foveate.markers.deformation.screening.quality import track_quality
from foveate.markers.deformation.screening.subject import Subject
from foveate.markers.deformation.settings import EVERY_MARKER
from foveate.markers.deformation.strain.measures import MEASURES
from foveate.markers.deformation.strain.regions import Kind
from foveate.markers.deformation.ventricle.segments import RINGS, SEGMENTS, WEAK_AREA, WHOLE_WALL
from foveate.reports.blocks import Block, Heading, Paragraph, Picture, Pictures, Plot, Table, column_width
from foveate.reports.deformation import bullseye, formatting, plots
from foveate.reports.deformation.formatting import counted, marker_names, number
from foveate.reports.figures import render

TITLES = {Subject.HEART: "Cardiac strain", Subject.SKELETON: "Rigid bodies", Subject.TISSUE: "Tissue strain"}
PLOT_HEIGHT = 55.0
LISTED_UP_TO = 10  # markers in the table of tracks
COLUMNS = {
    "circumferential": "Circumferential",
    "longitudinal": "Longitudinal",
    "radial": "Radial",
    "shear": "Shear",
    "thickening": "Thickening",
    "thickening_from_area": "Thickening*",
    "e1": "Largest principal",
    "e2": "Middle principal",
    "e3": "Smallest principal",
    "surface_e1": "Largest in the surface",
    "surface_e2": "Smallest in the surface",
}


class StrainReport:
    """`pictures` holds each figure's pixels by name, so that it can be saved by itself as well."""

    def __init__(self, result: Deformation, bodies: Sequence[Body]) -> None:
        self.result, self.title = result, TITLES[result.subject]
        self.pictures: dict[str, Array] = {}
        self._numbers = {"Figure": 0, "Table": 0}
        self.blocks: list[Block] = [
            Paragraph(self._facts(), small=True),
            Paragraph(formatting.headline(result)),
        ]
        self.blocks += map(Paragraph, result.notes)
        if result.subject is Subject.SKELETON:
            own = [name for name in result.strains if name != EVERY_MARKER]
            self.blocks += [*self._bodies(bodies), *self._regions(own)]
        else:
            self.blocks += [*(self._ventricle() if WHOLE_WALL in result.strains else self._tissue())]
            self.blocks += self._bodies(bodies)
        self.blocks += [*self._tracks(), Heading("Method"), Paragraph(" ".join(self._method()), small=True)]

    def _facts(self) -> str:
        result, recording, cutoff = self.result, self.result.recording, self.result.settings.cutoff
        facts = [
            f"{Path(recording.source).name}: {counted(len(recording.names), 'marker')}"
            f" in {counted(len(result.points), 'frame')}"
            + (f" at {recording.rate:g} Hz" if recording.rate else ", rate unknown"),
            f"Lengths are in {recording.unit_label}",
            f"Low-pass filtered at {cutoff:g} Hz" if cutoff else "Not filtered",
            f"The reference is {formatting.reference_title(result)}",
        ]
        return ". ".join(facts) + "."

    def _caption(self, kind: str, text: str) -> str:
        self._numbers[kind] += 1
        return f"{kind} {self._numbers[kind]}. {text}"

    def _table(self, header: Sequence[str], rows: Sequence[Sequence[str]], caption: str) -> Table:
        return Table(header, rows, self._caption("Table", caption))

    def _figure(
        self, pictures: Mapping[str, Picture], legend: str, height: float = PLOT_HEIGHT
    ) -> Iterator[Block]:
        shown = {
            name: picture
            for name, picture in pictures.items()
            if not isinstance(picture, Plot) or any(np.isfinite(curve.y).any() for curve in picture.curves)
        }
        drawn = {name: render(picture, (column_width(len(shown)), height)) for name, picture in shown.items()}
        self.pictures |= drawn
        if drawn:
            yield Pictures(list(drawn.values()), height=height, legend=self._caption("Figure", legend))

    def _ventricle(self) -> Iterator[Block]:
        result, wall, when = self.result, self.result.wall, formatting.peak_title(self.result)
        assert wall
        rings = [name for name in (*RINGS, WHOLE_WALL, WEAK_AREA) if name in result.strains]
        segments = [segment.name for segment in SEGMENTS if segment.name in result.strains]
        thickening = "thickening" if wall.is_transmural else "thickening_from_area"
        measures = ["circumferential", "longitudinal", *["radial"] * wall.is_transmural, "shear", thickening]
        legend = f"Green-Lagrange strain {when}; shortening is negative. {formatting.ERROR_NOTE}"
        yield self._strain_table(rings, measures, legend)

        eye = bullseye.BullsEye(wall, result.recording.names, result.shape, result.weak_segments)
        ways = "circumferential", "longitudinal"
        key = (
            "The 16 segments of the American Heart Association"
            if segments
            else "The basal, mid and apical rings"
        )
        key += f" {when}, seen from the apex." + " Hypokinetic wall is outlined." * bool(result.weak_segments)
        key += " Mark the septum to get the standard segments." * (not segments)
        key += " Grey has no marker near it." * (len(wall.covered) < len(SEGMENTS))
        yield from self._figure(self._bulls_eyes(eye, ways), key, bullseye.SIZE[1])
        curves = {way: plots.of_regions(result, way, {name: name for name in rings}) for way in ways}
        yield from self._figure(curves, "Strain through the beat. Shading is ± one standard error.")
        yield self._chamber()
        yield from self._torsion_and_size()
        others = {**self._bulls_eyes(eye, [thickening]), "markers": eye.markers}
        key = f"Thickening {when}, and where the markers are."
        key += " Thickening from area assumes that the wall keeps its volume." * (not wall.is_transmural)
        yield from self._figure(others, key, bullseye.SIZE[1])
        if segments:
            yield Heading("Segments")
            legend = "As Table 1. A segment with no marker is interpolated from the markers round it."
            if absent := [segment.name for segment in SEGMENTS if segment.name not in segments]:
                legend += f" Too far from every marker for a value: {', '.join(absent)}."
            yield self._strain_table(segments, measures, legend)
            yield from self._figure(self._segment_curves(), "Circumferential strain of each segment.", 62)
        yield from self._regions(
            [name for name in result.strains if name not in (EVERY_MARKER, *rings, *segments)]
        )

    def _chamber(self) -> Table:
        result, unit = self.result, self.result.recording.unit or "unit"
        torsion = result.peak_torsion
        cells = {
            "Volume ratio": formatting.peak_value(result, EVERY_MARKER, "volume_ratio"),
            "Torsion (°)": formatting.with_error(torsion, 1),
            f"Over a length ({unit})": f"{result.length:.3g}",
            f"Torsion for each {unit} (°)": formatting.with_error(torsion, 3, 1 / result.length),
        }
        legend = (
            f"The chamber {formatting.peak_title(result)}. Its volume is that which the markers span, "
            "and not the cavity's. Torsion is between the most basal and the most apical marker."
        )
        return self._table(["", *cells], [["chamber", *cells.values()]], legend)

    def _bulls_eyes(self, eye: bullseye.BullsEye, measures: Sequence[str]) -> dict[str, Picture]:
        result, peaks = self.result, self.result.peaks
        shown = [name for name in (*RINGS, *(segment.name for segment in SEGMENTS)) if name in result.strains]
        limit = formatting.colour_limit(
            np.array([result.at_peak(n, m).value for n in shown for m in measures])
        )

        def draw(measure: str) -> Picture:
            return eye.values(
                MEASURES[measure], lambda strain: mean_measured(strain.at(peaks).measure(measure)), limit
            )

        return {f"bullseye_{measure.split('_')[0]}": draw(measure) for measure in measures}

    def _segment_curves(self) -> dict[str, Picture]:
        curves = {}
        for ring in RINGS:
            names = [s.name for s in SEGMENTS if s.ring == ring and s.name in self.result.strains]
            legend = {name: name.replace(f"{ring} ", "") for name in names}
            curves[f"segments_{ring}"] = plots.of_regions(
                self.result, "circumferential", legend, ring.capitalize()
            )
        return plots.on_one_scale(curves)

    def _torsion_and_size(self) -> Iterator[Block]:
        result, legend = self.result, "The whole recording. Shading is ± one standard error."
        if result.ventricle:
            legend += " Torsion is positive where the apex turns anticlockwise, as seen from the apex."
        pictures = {"torsion": plots.torsion(result)} if result.ventricle else {}
        return self._figure({**pictures, "size": plots.size(result)}, legend)

    def _tissue(self) -> Iterator[Block]:
        result = self.result
        names = {name: formatting.region_title(name, strain) for name, strain in result.strains.items()}
        measure = "circumferential" if result.whole.has("circumferential") else None
        regional = plots.of_regions(
            result, measure or plots.PRINCIPAL[len(result.whole.region.basis) - 1][-1], names
        )
        pictures = {"principal": plots.principal_strains(result), "regions": regional}
        yield from self._figure(pictures, "Green-Lagrange strain. Shading is ± one standard error.")
        yield from self._torsion_and_size()
        yield from self._regions(list(result.strains))

    def _regions(self, names: Sequence[str]) -> Iterator[Block]:
        """Those whose strain is fitted to their own markers alone."""
        result = self.result
        if names:
            yield Heading("Groups of markers")
        legend = f"One even strain for each group, {formatting.peak_title(result)}. {formatting.ERROR_NOTE}"
        if any(result.strains[name].region.kind is Kind.CHAMBER for name in names):
            legend += f" {formatting.CHAMBER_NOTE}"
        for measures in (
            ("e1", "e2", "e3", "volume_ratio", "radial", "thickening"),
            ("circumferential", "longitudinal", "area_ratio", "thickening_from_area"),
            ("surface_e1", "surface_e2", "line_strain"),
        ):
            if shown := [name for name in names if any(map(result.strains[name].has, measures))]:
                known = [
                    measure for measure in measures if any(result.strains[n].has(measure) for n in shown)
                ]
                yield self._strain_table(shown, known, legend)
                legend = "The same, in other measures."
        for name in names:
            if name != EVERY_MARKER:
                yield Paragraph(
                    f"{name}: {marker_names(result, result.strains[name].region.markers)}.", small=True
                )

    def _strain_table(self, names: Sequence[str], measures: Sequence[str], caption: str) -> Table:
        result, rows = self.result, []
        for name in names:
            strain = result.strains[name]
            title = formatting.region_title(name, strain, name in result.weak)
            rows.append([title, str(len(strain.region.markers))])
            rows[-1] += [formatting.peak_value(result, name, measure) for measure in measures]
        if "thickening_from_area" in measures:
            caption += " *From the loss of area, if the wall keeps its volume; 0.3 is 30% thicker."
        if any("±" not in cell and cell != formatting.UNKNOWN for row in rows for cell in row[2:]):
            caption += " A value with no ± has too few markers and frames to tell its error."
        return self._table(
            ["Region", "Markers", *(COLUMNS.get(m, MEASURES[m]) for m in measures)], rows, caption
        )

    def _bodies(self, bodies: Sequence[Body]) -> Iterator[Block]:
        if not bodies:
            return
        result = self.result
        if result.subject is not Subject.SKELETON:
            yield Heading("Rigid bodies")
        rows = [[body.name, marker_names(result, body.markers), f"{body.precision:.2g}"] for body in bodies]
        legend = (
            "Precision is the mean standard deviation of the unfiltered distances between a body's markers."
        )
        yield self._table(["Body", "Markers", f"Precision ({result.recording.unit_label})"], rows, legend)
        legend = "The angle of each body's whole rotation. For a joint's anatomical angles, use Bones."
        yield from self._figure({"rotation": plots.rotations(result, bodies)}, legend)

    def _tracks(self) -> Iterator[Block]:
        result, recording = self.result, self.result.recording
        total, *each = track_quality(result)
        header = ["Marker", "Points", "Missing", "Left out"]
        legend = "Counts of 3D points."
        if np.isfinite(result.noise):
            legend += f" The noise of a coordinate is {result.noise:.2g} {recording.unit_label}."
        if recording.record:
            header += [
                "One view",
                "Filled",
                "Set by hand",
                "In doubt",
                "Reprojection, median (px)",
                "95th percentile",
            ]
        else:
            legend += (
                " A file of points does not tell the reprojection error, nor which points were filled, set by"
                " hand or in doubt. For those, measure the study in which they were tracked."
            )
            each = [row for row in each if row.missing or row.left_out]
        if len(each) > LISTED_UP_TO:
            each = sorted(each, key=lambda row: (-np.nansum(row[2:8]), -row.reprojection_median_px))[
                :LISTED_UP_TO
            ]
            legend += f" The {LISTED_UP_TO} least sure tracks are listed; track_quality.csv has them all."
        rows = [
            [row.marker, *(f"{count:,}" for count in row[1:8]), *(number(error, 2) for error in row[8:])]
            for row in (total, *each)
        ]
        yield Heading("Quality of the tracks")
        yield self._table(header, [row[: len(header)] for row in rows], legend)

    def _method(self) -> Iterator[str]:
        result, settings = self.result, self.result.settings
        if result.subject is Subject.SKELETON:
            yield "A rigid body is three or more markers whose distances vary by no more than the tolerance."
            yield "Its pose in each frame is the least-squares rigid fit of its mean shape."
            return
        yield "Strain is E = (FᵀF − I) / 2, where F is the deformation gradient from the reference."
        if result.beats:
            yield f"Peak values are the mean of {counted(len(result.beats), formatting.beat_word(result))}."
        if result.ventricle:
            is_given = settings.direction or (settings.apex and settings.base)
            yield f"The long axis was {'set by the user' if is_given else 'estimated from shape and motion'}."
        if result.wall:
            yield "The markers' motion was interpolated over the wall by kriging, and averaged by area."
            yield "The rings are thirds of the long axis between the most basal and the most apical marker."
        if settings.septum:
            yield f"The middle of the septum is that of {', '.join(settings.septum)}."
            yield "Anterior and inferior assume right-handed coordinates."
        yield "A group's F is the least-squares fit to its markers."
        yield "Errors come from the tracking noise and from what the markers leave undetermined."
        yield (
            "They leave out errors of the calibration"
            + " and of the long axis" * bool(result.ventricle)
            + "."
        )
