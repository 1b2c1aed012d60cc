"""The Bones panel: curves along the timeline, beside the list of bones, joints and lengths."""

from collections.abc import Mapping

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QPaintEvent
from PyQt6.QtWidgets import QComboBox, QMenu, QPushButton, QSplitter, QTreeWidgetItem, QWidget

from foveate.gui import theme
from foveate.gui.bones.actions import ADDING, BUTTONS, EXPORT
from foveate.gui.bones.plot import MEASURES, BonePlot, curves_of
from foveate.gui.bones.state import BoneState, Item, bone_colour
from foveate.gui.markers.panels.numbers import number_box, show_number
from foveate.gui.shell.actions import Action, BoundAction
from foveate.gui.widgets import controls
from foveate.gui.widgets.hint import Hinted
from foveate.markers.bones.skeleton import Bone, Joint
from foveate.study.bones.edits import change_skeleton

NO_BONES = (
    "Add a bone from its CT marker file, or from the selected markers. Its poses follow your corrections."
)
NO_TRACKS = "The bones are matched to the markers once those are tracked."


class BonesPanel(QWidget):
    def __init__(self, state: BoneState, actions: Mapping[str, Action]) -> None:
        super().__init__()
        self.state, self.session = state, state.session
        self.plot, self.measure, self.notes = BonePlot(), QComboBox(), controls.Line(colour=theme.WARNING)
        self.hinted, self.list = Hinted(self.plot, NO_BONES), controls.table("Name", "Kind", "")
        self.cutoff = number_box(
            lambda hz: self.session.do(change_skeleton(self.session.part, "Set cutoff", cutoff=hz or None)),
            *(
                1e6,
                1,
                " Hz",
                "no filter",
                "Low-pass filters the poses and lengths. The tracks stay as they are.",
            ),
        )
        self.add, menu = QPushButton("Add"), QMenu(self)
        self._adding = [BoundAction(actions[title], menu) for title in ADDING]
        menu.addActions(self._adding)
        menu.aboutToShow.connect(self._enable)
        self.add.setMenu(menu)
        self.buttons = {
            short: (controls.button(short, actions[title].run, tip=actions[title].tip), actions[title])
            for short, title in (BUTTONS | {"Export…": EXPORT}).items()
        }
        self._is_stale = True
        self._lay_out()
        state.changed.connect(self._outdate)
        state.picked.connect(self._follow_pick)
        self.session.frame_changed.connect(self.plot.cursor_line.setValue)
        self.plot.frame_chosen.connect(self.session.set_frame)
        self.measure.activated.connect(self._replot)
        self.list.currentItemChanged.connect(self._pick)
        self._follow_pick()

    def _lay_out(self) -> None:
        *of_item, export = (button for button, _ in self.buttons.values())
        self.measure.setMinimumWidth(150)
        top = controls.row(self.measure, None, controls.label("Filter", "muted"), self.cutoff, export)
        halves = QSplitter()
        halves.addWidget(controls.column(top, self.hinted, spacing=3))
        halves.addWidget(controls.column(controls.row(self.add, *of_item, spacing=3), self.list, spacing=3))
        halves.setStretchFactor(0, 1)
        halves.setSizes([700, 300])
        controls.fill(self, halves, self.notes, margin=4, spacing=3)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if self._is_stale:  # A dock behind a tab is shown, but never painted.
            self._refresh()

    def _outdate(self) -> None:
        self._is_stale = True
        self.update()

    def _refresh(self) -> None:
        state, motion, self._is_stale = self.state, self.state.motion, False
        self.list.blockSignals(True)
        self.list.clear()
        for item in state.items:
            row = QTreeWidgetItem(self.list, [item.name, type(item).__name__.lower(), self._describe(item)])
            row.setToolTip(0, controls.tooltip("" if isinstance(item, Joint) else ", ".join(item.markers)))
            row.setData(0, Qt.ItemDataRole.UserRole, type(item).__name__)
            if isinstance(item, Bone):
                row.setIcon(0, theme.swatch(bone_colour(state.skeleton, item.name)))
            else:
                row.setIcon(0, theme.icon("angle-acute" if isinstance(item, Joint) else "arrow-left-right"))
            if item is state.item:
                self.list.setCurrentItem(row)
        self.list.blockSignals(False)
        notes = [*map(str, motion.refusals), *motion.notes] if motion else []
        self.notes.setText(" ".join(notes))
        self.notes.setVisible(bool(notes))
        self.notes.setToolTip(controls.tooltip("\n".join(notes)))
        show_number(self.cutoff, state.skeleton.cutoff or 0)
        self.cutoff.setEnabled(bool(self.session.part.rate or state.skeleton.cutoff))
        self._offer_measures()
        self._enable()
        self._replot()

    def _describe(self, item: Item) -> str:
        motion, unit = self.state.motion, self.session.part.unit
        if isinstance(item, Joint):
            has_axes = all(self.state.skeleton.bone(end).has_axes for end in item)
            return "" if has_axes else "without anatomical axes"
        if not motion:
            return ""
        if not isinstance(item, Bone):
            return (
                f"L₀ {motion.lengths[item.name].rest:.4g} {unit}"
                if item.name in motion.lengths
                else "no track"
            )
        fit = motion.poses.get(item.name)
        return (
            f"{fit.used.any(0).sum()} markers, error {np.nanmedian(fit.error):.2g} {unit}"
            if fit
            else "no match"
        )

    def _offer_measures(self) -> None:
        kinds, chosen = set(map(type, self.state.items)), self.measure.currentText()
        titles = [title for title, measure in MEASURES.items() if measure.of in kinds]
        self.measure.clear()
        self.measure.addItems(titles)
        self.measure.setVisible(bool(titles))
        self.measure.setCurrentText(chosen)

    def _enable(self) -> None:
        for action in self._adding:
            action.refresh()
        for button, declared in self.buttons.values():
            button.setEnabled(bool(declared.enabled()))

    def _pick(self, row: QTreeWidgetItem | None) -> None:
        if row is None:
            return
        wanted = row.data(0, Qt.ItemDataRole.UserRole), row.text(0)
        for item in (item for item in self.state.items if (type(item).__name__, item.name) == wanted):
            self.state.pick(item)
            names, markers = self.session.tracks.names, () if isinstance(item, Joint) else item.markers
            self.session.select(names.index(name) for name in dict.fromkeys(markers) if name in names)

    def _follow_pick(self) -> None:
        self._offer_measures()
        fitting = [title for title, measure in MEASURES.items() if isinstance(self.state.item, measure.of)]
        if fitting and self.measure.currentText() not in fitting:
            self.measure.setCurrentText(fitting[0])
        self._outdate()

    def _replot(self) -> None:
        state, measure = self.state, MEASURES.get(self.measure.currentText())
        curves = curves_of(state.motion, measure, state.item) if state.motion and measure else {}
        curves = {name: curve for name, curve in curves.items() if np.isfinite(curve[0]).any()}
        self.plot.show_curves(
            curves, measure.unit.format(self.session.part.unit or "units") if measure else ""
        )
        self.plot.cursor_line.setValue(self.session.frame)
        self.hinted.set_hint("" if curves else self._why_nothing())

    def _why_nothing(self) -> str:
        state = self.state
        if not state.motion:
            return state.refusal or (NO_TRACKS if state.skeleton else NO_BONES)
        if self.measure.currentText() == "Velocity" and not self.session.part.rate:
            return "A velocity needs the frame rate: set it in the Tracking tab."
        return "\n".join(map(str, state.motion.refusals)) or "No frame has the markers that this needs."
