"""The Deformation panel: curves along the timeline, regions, settings, and the wall in 3D."""

from PyQt6.QtGui import QPaintEvent
from PyQt6.QtWidgets import QCheckBox, QComboBox, QScrollArea, QSplitter, QTabWidget, QWidget

from foveate.errors import InputError
from foveate.formats.own_results import own_results
from foveate.gui import theme
from foveate.gui.deformation.curves import CurvePlot
from foveate.gui.deformation.growth_dialog import choose_results_folder, compare_with_file
from foveate.gui.deformation.lists import BodyList, RegionList
from foveate.gui.deformation.options import Options
from foveate.gui.deformation.series import (
    DISTANCE,
    ROTATION,
    TITLES,
    Choice,
    Series,
    make_series,
    offered_measures,
)
from foveate.gui.deformation.wall_view import WallView
from foveate.gui.loader import Loader
from foveate.gui.markers.session import Session
from foveate.gui.viewers.view3d import View3D
from foveate.gui.widgets import controls, dialogs
from foveate.gui.widgets.hint import Hinted
from foveate.markers.deformation.analysis import analyse
from foveate.markers.deformation.result import Deformation
from foveate.markers.deformation.screening.subject import Subject
from foveate.markers.deformation.settings import EVERY_MARKER, DeformationSettings, Recording
from foveate.markers.deformation.ventricle.segments import WHOLE_WALL
from foveate.progress import Progress
from foveate.reports.deformation import formatting
from foveate.study.deformation import recording_of

NO_TRACKS = (
    "Strain, torsion and rigid bodies show here once the markers are tracked, or 3D points are opened."
)
WHITE, GREY = (235, 235, 235), (150, 155, 165)


class DeformationPanel(QWidget):
    """It follows every edit, off the GUI thread, but only while it is in view."""

    def __init__(self, session: Session, view3d: View3D) -> None:
        super().__init__()
        self.session = session
        self.result: Deformation | None = None
        self.series: list[Series] = []
        self._analyser, self._plotter, self._progress = Loader(self), Loader(self), Progress()
        self._is_stale, self._has_chosen = True, False
        self._subject: Subject | None = None  # that the panel was last opened on
        self.options, self.plot, self.wall = Options(session), CurvePlot(), WallView(view3d)
        self.regions, self.bodies = RegionList(self.options), BodyList(self.options)
        self.hinted, self.summary, self.tabs = Hinted(self.plot, NO_TRACKS), controls.Line(), QTabWidget()
        self.measure, self.mean_beat = QComboBox(), QCheckBox("Mean beat")
        self.measure.setMaxVisibleItems(len(TITLES))
        self.measure.setMinimumWidth(150)
        self.measure.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.notes = controls.Line(colour=theme.WARNING)
        self.growth = controls.button(
            "Growth…", self._compare, tip="Compare with another recording of this heart"
        )
        self.export = controls.button(
            "Export…", self._export, tip="Write the tables, poses, plots and a PDF report"
        )
        self._lay_out()
        session.opened.connect(self._forget)
        session.changed.connect(self._outdate)
        session.frame_changed.connect(self._show_frame)
        session.selection_changed.connect(self._follow_selection)
        self.plot.frame_chosen.connect(session.set_frame)
        self.measure.activated.connect(self._choose_measure)
        self.mean_beat.clicked.connect(self._replot)
        self.regions.chosen.connect(self._choose_region)

    def _lay_out(self) -> None:
        settings = QScrollArea()
        settings.setWidgetResizable(True)
        settings.setWidget(self.options)
        for page, title in (self.regions, "Regions"), (settings, "Settings"), (self.bodies, "Rigid bodies"):
            self.tabs.addTab(page, title)
        self.tabs.setMinimumWidth(460)
        self.tabs.setCornerWidget(controls.row(self.growth, self.export, spacing=4))
        top = controls.row(self.measure, self.mean_beat, None, self.wall)
        halves = QSplitter()
        halves.addWidget(controls.column(top, self.hinted, spacing=3))
        halves.addWidget(self.tabs)
        halves.setStretchFactor(0, 1)
        halves.setSizes([700, 460])
        controls.fill(self, halves, self.summary, self.notes, margin=4, spacing=1)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self._is_stale:  # A dock behind a tab is shown, but never painted.
            self._analyse()

    def _inputs(self) -> tuple[Recording, DeformationSettings]:
        return recording_of(self.session.part, self.session.study.name)

    def _forget(self) -> None:
        self._has_chosen = self.wall.is_upright = False
        self._subject = None
        self._show_result(NO_TRACKS)

    def _outdate(self) -> None:
        self._is_stale = True
        self._progress.cancel.set()
        self._analyser.drop()
        self._plotter.drop()
        self.options.refresh(self.result)
        if self.visibleRegion().isEmpty():
            self._show_result("Measuring…")  # takes the old wall out of the 3D view
        self.update()

    def _analyse(self) -> None:
        self._is_stale, self._progress = False, Progress()
        (recording, settings), progress = self._inputs(), self._progress

        def work() -> Deformation | str:
            try:
                return analyse(recording, settings, progress=progress) if recording.names else NO_TRACKS
            except InputError as error:
                return str(error)

        self._analyser.request(work, self._show_result)

    def _show_result(self, outcome: Deformation | str) -> None:
        """A result, or else why there is none."""
        result = self.result = None if isinstance(outcome, str) else outcome
        self.options.refresh(result)
        self.bodies.show_result(result)
        self.mean_beat.setEnabled(bool(result and result.beats))
        for widget in self.measure, self.growth, self.export, self.regions.add:
            widget.setEnabled(result is not None)
        self.regions.septum.setVisible(bool(result and result.wall))
        for line, texts in (
            (self.summary, [formatting.headline(result)] if result else []),
            (self.notes, result.notes if result else []),
        ):
            line.setText(" ".join(texts))
            line.setToolTip(controls.tooltip("\n".join(texts)))
        self.notes.setVisible(bool(result and result.notes))
        if result is None:
            self.series = []
            self._plotter.drop()
            self.hinted.set_hint(str(outcome))
            self.regions.clear()
            self.wall.show_result(None)
            self.wall.set_frame(self.session.frame)
            return
        self._open_on(result)
        self._replot()

    def _open_on(self, result: Deformation) -> None:
        """Offers what suits a heart, bones or tissue."""
        offered, chosen = offered_measures(result), self.measure.currentData()
        if offered != [self.measure.itemData(index) for index in range(self.measure.count())]:
            self.measure.clear()
            for measure in offered:
                self.measure.addItem(TITLES[measure], measure)
        self.measure.setCurrentIndex(offered.index(chosen) if self._has_chosen and chosen in offered else 0)
        self.mean_beat.setText(f"Mean {formatting.beat_word(result)}")
        self.growth.setVisible(result.subject is not Subject.SKELETON)
        has_bodies = result.subject is not Subject.HEART or bool(result.settings.rigid_tolerance)
        self.tabs.setTabVisible(self.tabs.indexOf(self.bodies), has_bodies)
        if self._subject is None:
            self.tabs.setCurrentWidget(self.bodies if result.subject is Subject.SKELETON else self.regions)
        self._subject = result.subject

    def _choose_measure(self) -> None:
        self._has_chosen = True
        self._replot()

    def _choose_region(self, name: str) -> None:
        if self.result and not self._is_stale and name in self.result.strains and name != EVERY_MARKER:
            self.session.select(self.result.strains[name].region.markers.tolist())
        self._replot()

    def _follow_selection(self) -> None:
        if self.measure.currentData() == DISTANCE:
            self._replot()

    def _replot(self) -> None:
        result = self.result
        if result is None or self._is_stale:
            return
        markers = tuple(marker for marker in self.session.selected if marker < len(result.recording.names))
        choice = Choice(self.measure.currentData(), self.mean_beat.isChecked(), self.regions.current, markers)
        self._plotter.request(
            lambda: make_series(result, choice), lambda made: self._show_series(result, choice, made)
        )

    def _show_series(self, result: Deformation, choice: Choice, made: list[Series]) -> None:
        self.series = made
        drawn = [series for series in made if series.is_drawn]
        names = [series.name for series in drawn if series.name not in (EVERY_MARKER, WHOLE_WALL)]
        colours = {name: theme.colour(index % 7) for index, name in enumerate(names)}
        colours |= {EVERY_MARKER: GREY if WHOLE_WALL in result.strains else WHITE, WHOLE_WALL: WHITE}
        self.regions.show_series(result, choice.measure, made, colours)
        beats = [] if result.subject is Subject.SKELETON and not choice.in_mean_beat else result.beats
        self.plot.show_series(drawn, colours, choice.region, beats)
        self.wall.show_result(result, choice.measure)
        self.hinted.set_hint("" if made else _why_nothing(choice.measure))
        self._show_frame(self.session.frame)

    def _show_frame(self, frame: int) -> None:
        self.plot.set_frame(frame)
        self.wall.set_frame(frame)

    def _export(self) -> None:
        if folder := choose_results_folder(self, "strain.csv"):
            (recording, settings), shell = self._inputs(), self.session.shell
            is_distance, inputs = self.measure.currentData() == DISTANCE, shell.study.protected_paths
            among = [recording.names[marker] for marker in self.session.selected] if is_distance else []

            def work(progress: Progress) -> None:
                from foveate.reports.deformation.export import export_strain

                result = analyse(recording, settings, progress=progress.part(0, 0.1))
                with own_results("strain", lambda _: None, folder):
                    export_strain(folder, result, among, inputs, progress.part(0.1, 1))

            shell.jobs.run(
                "Exporting",
                work,
                lambda _: shell.say(f"Wrote the tables and the report to {folder}"),
                is_export=True,
            )

    def _compare(self) -> None:
        if path := dialogs.open_file(
            self, "The other recording", "Studies and 3D points (*.foveate *.csv *.trc *.c3d)"
        ):
            compare_with_file(self.options, path)


def _why_nothing(measure: str) -> str:
    if measure == ROTATION:
        return "No markers keep their distances within the tolerance."
    return "Select two or more markers, with Ctrl and a click in a view or the list."
