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
from foveate.gui.organs.panels.stages import Stages
from foveate.gui.organs.session import Session
from foveate.gui.organs.views.fovea import FoveaCrosshair
from foveate.gui.organs.views.layout import Views
from foveate.gui.widgets import controls
from foveate.gui.widgets.hint import Hinted

if TYPE_CHECKING:
    from foveate.organs.attention.trace import Trace

HINT = "Press Segment. Then step through what the model saw, and where it looked."
PLAY_MS = 140


class AttentionPanel(Hinted):
    """`place(point)` segments again with the chosen organ's fovea there; None leaves it to the model."""

    def __init__(self, session: Session, views: Views, place: Callable[[Array | None], object]) -> None:
        super().__init__(QWidget(), HINT)
        self._session, self._loader, self._is_active = session, Loader(self), False
        self._scene, self._asked = views.scene, tuple[object, ...]()
        self.tools = {name: FoveaCrosshair(view, place) for name, view in views.slices.items()}
        for name, view in views.slices.items():
            view.tools["Crosshair"] = self.tools[name]
        self._timer = QTimer(self)
        self._timer.timeout.connect(lambda: None if self.step(1) else self.switch_play())
        self.stages = Stages(session, views)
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
        save = controls.icon_button(
            "camera-outline",
            "Save this stage as a picture",
            lambda: pictures.export_picture(self, self.stages.grab().toImage(), "attention"),
        )
        advice = controls.label(
            "The yellow line is the fovea's path. Drag a misplaced box on any slice.", "muted", wrap=True
        )
        buttons = controls.row(self.back, self.play, self.forward, self.where, save, spacing=2)
        controls.give_spare_room(self.stages)
        self.stages.setMinimumHeight(400)
        controls.fill(
            self.content, buttons, self.stages, advice, controls.row(self.put, self.reset), margin=8
        )

    def _refresh(self) -> None:
        session, trace, entry = self._session, self.trace, self._session.selected
        if not (self._is_active and trace and entry and entry.learnt_as in trace.organs):
            self._show_path(None)
            self._loader.drop()
            self._asked = ()
            self.set_hint(f"The last run did not look for {entry.name}." if trace and entry else HINT)
            return
        self.set_hint("")
        self.reset.setEnabled(entry.fovea is not None)
        self.where.setText(f"Slice {session.cursor[trace.axis] + 1}, {entry.name}")
        asked = trace, entry, tuple(session.cursor), entry.threshold, entry.colour
        if self._asked[:2] != asked[:2]:
            self._show_path(trace.path(entry.learnt_as))
        if asked != self._asked:
            self._asked = asked
            self._loader.request(
                partial(trace.step, session.point, entry.learnt_as),
                partial(self.stages.show_step, trace, entry),
            )

    def _show_path(self, path: Array | None) -> None:
        self._scene.show_fovea_path(path)
        for tool in self.tools.values():
            tool.path = path
            tool.view.canvas.update()
