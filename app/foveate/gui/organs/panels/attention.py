"""The attention stepper: what each stage of the last run saw, for the slice and the organ in view."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PyQt6.QtCore import QTimer
from PyQt6.QtWidgets import QWidget

from foveate.arrays import Array
from foveate.gui import pictures, theme
from foveate.gui.loader import Loader
from foveate.gui.organs.panels.tiles import Bars, Tile
from foveate.gui.organs.session import Session
from foveate.gui.organs.views.drawing import Outline, colour_of
from foveate.gui.organs.views.fovea import FoveaCrosshair
from foveate.gui.organs.views.layout import Views
from foveate.gui.widgets import controls
from foveate.gui.widgets.hint import Hinted
from foveate.study.organs.entry import Entry

if TYPE_CHECKING:
    from foveate.organs.attention.trace import Step, Trace

HINT = "Press Segment. Then step through what the model saw, and where it looked."
PLAY_MS = 140
TILES = {
    "Retina": "The whole slice, blurred to 16 × 16",
    "Log-polar": "The retina unrolled round the section's centroid, which makes size matter little",
    "View": "The characteristic view that this slice is most like",
    "Fovea": "What the region finder saw",
    "Probability": "That each pixel belongs to the organ: white is sure",
    "Outline": "Where the probability is above the threshold",
}


class AttentionPanel(Hinted):
    """`place(point)` segments again with the chosen organ's fovea there; None leaves it to the model."""

    def __init__(self, session: Session, views: Views, place: Callable[[Array | None], object]) -> None:
        super().__init__(QWidget(), HINT)
        self._session, self._loader, self._is_active = session, Loader(self), False
        self._asked: object = None
        self.tools = {name: FoveaCrosshair(view, place) for name, view in views.slices.items()}
        for name, view in views.slices.items():
            view.tools["Crosshair"] = self.tools[name]
        self._timer = QTimer(self)
        self._timer.timeout.connect(lambda: None if self.step(1) else self.switch_play())
        self.tiles = {caption: Tile(caption, tip) for caption, tip in TILES.items()}
        self.districts = Bars("Which district this slice alone suggests")
        self.levels = Bars("The likeliest characteristic views")
        self.where = controls.Line(colour=theme.TEXT)
        self.back = controls.icon_button("skip-previous", "Step back", lambda: self.step(-1))
        self.play = controls.icon_button("play", "Play through every slice of every organ", self.switch_play)
        self.forward = controls.icon_button("skip-next", "Step on", lambda: self.step(1))
        tip = "Put the fovea's centre at the crosshair, and segment again"
        self.put = controls.button("Fovea to crosshair", lambda: place(session.point), "crosshairs-gps", tip)
        self.reset = controls.button("Reset", lambda: place(None), tip="Let the model place the fovea again")
        self._lay_out()
        session.changed.connect(self._refresh)
        session.moved.connect(self._refresh)

    @property
    def trace(self) -> Trace | None:
        return self._session.part.trace if self._session.part else None

    def set_active(self, is_active: bool) -> None:
        """Whether it is in view. Only then is the fovea drawn on the slices."""
        self._is_active = is_active
        for tool in self.tools.values():
            tool.is_shown = is_active
            tool.view.canvas.update()
        if not is_active and self._timer.isActive():
            self.switch_play()
        self._refresh()

    def switch_play(self) -> None:
        if self._timer.isActive():
            self._timer.stop()
        else:
            self._timer.start(PLAY_MS)
        self.play.setIcon(theme.icon("pause" if self._timer.isActive() else "play", theme.MUTED))

    def step(self, way: int) -> bool:
        """To the next slice of the organ's fovea, or else to the next organ. False after the last of all."""
        session, trace = self._session, self.trace
        if trace is None:
            return False
        view = next(name for name, plane in session.planes.items() if plane.axis == trace.axis)
        stops = [
            (entry, index)
            for entry in session.organs
            if (box := trace.box(entry.learnt_as))
            for index in range(session.planes[view].count)[box[trace.axis]][:: session.planes[view].forwards]
        ]
        if not stops:
            return False
        here = session.selected, session.cursor[trace.axis]
        own = [at for at, (entry, _) in enumerate(stops) if entry is session.selected]
        following = stops.index(here) + way if here in stops else (own or [0])[0]
        entry, index = stops[following % len(stops)]
        if entry is not session.selected:
            session.select(entry, go=True)
        session.set_slice(view, index)
        return following != len(stops) - 1

    def _lay_out(self) -> None:
        def stage(heading: str, *row: QWidget) -> QWidget:
            line = controls.row(*row)
            if isinstance(row[-1], Bars):
                for tile in row[:-1]:
                    tile.setFixedWidth(tile.sizeHint().width())
            return controls.column(controls.label(heading, "heading"), line, spacing=3)

        retina, log_polar, view, *foveal = self.tiles.values()
        stages = controls.column(
            stage("1  Which part of the body?", retina, self.districts),
            stage("2  At which level?", log_polar, view, self.levels),
            stage("3  Where is the organ's edge?", *foveal),
        )
        save = controls.icon_button(
            "camera-outline",
            "Save these stages as a picture",
            lambda: pictures.export_picture(self, stages.grab().toImage(), "attention"),
        )
        advice = controls.label("If the fovea is misplaced, drag its box on any slice.", "muted", wrap=True)
        buttons = controls.row(self.back, self.play, self.forward, self.where, save, spacing=2)
        controls.fill(
            self.content, buttons, stages, advice, controls.row(self.put, self.reset), None, margin=8
        )

    def _refresh(self) -> None:
        session, trace, entry = self._session, self.trace, self._session.selected
        if not self._is_active:
            return
        if not (trace and entry and entry.learnt_as in trace.organs):
            self._loader.drop()
            self._asked = None
            self.set_hint(f"The last run did not look for {entry.name}." if trace and entry else HINT)
            return
        self.set_hint("")
        self.reset.setEnabled(entry.fovea is not None)
        self.where.setText(f"Slice {session.cursor[trace.axis] + 1}, {entry.name}")
        asked = trace, entry, tuple(session.cursor), entry.threshold, entry.colour
        if asked != self._asked:
            self._asked = asked
            self._loader.request(
                partial(trace.step, session.point, entry.learnt_as), partial(self._show, trace, entry)
            )

    def _show(self, trace: Trace, entry: Entry, step: Step) -> None:
        self.districts.show_chances(step.districts)
        self.levels.show_chances(dict.fromkeys(step.expected, 1.0))
        for name, pixels in ("Retina", step.retina), ("Log-polar", step.log_polar), ("View", step.view):
            self.tiles[name].show_pixels(pixels)
        if step.fovea is None or step.probability is None:
            for name in "Fovea", "Probability", "Outline":
                self.tiles[name].show_pixels(None)
            return
        lattice = trace.predictions[entry.learnt_as].fovea.lattice
        aspect, upright = (
            lattice.spacing[2] / lattice.spacing[1],
            -1 if trace.district.anatomy.slicing.across < 2 else 1,
        )
        seen, probability = step.fovea[::upright], step.probability[::upright]
        inside = probability > (entry.threshold or 0.5)
        self.tiles["Fovea"].show_pixels(seen, None, aspect)
        self.tiles["Probability"].show_pixels(probability, (0, 1), aspect)
        self.tiles["Outline"].show_pixels(
            seen, None, aspect, Outline(inside, colour_of(entry)) if inside.any() else None
        )
