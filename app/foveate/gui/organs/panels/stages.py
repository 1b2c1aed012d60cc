"""The five stages of a run. Each has a question, and one is open: its sentence and its pictures."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QWidget

from foveate.arrays import Array
from foveate.gui import theme
from foveate.gui.organs.panels.tiles import Bars, Tile
from foveate.gui.organs.session import Session
from foveate.gui.organs.views.drawing import Outline
from foveate.gui.organs.views.layout import Views
from foveate.gui.widgets import controls
from foveate.study.organs.entry import Entry
from foveate.study.organs.results.formatting import remarks

if TYPE_CHECKING:
    from foveate.organs.attention.trace import Step, Trace

QUESTIONS = (
    "Which body region is this?",
    "At which level of the body?",
    "Where should the fovea look?",
    "Where is the organ's edge?",
    "How good is the outline?",
)
CAPTIONS = {
    "retina": "The retina",
    "side": "Where this slice lies",
    "log_polar": "The retina, log-polar",
    "view": "The likeliest characteristic view",
    "overview": "What the focuser saw",
    "sight": "Where it expects the organ",
    "fovea": "What the finder saw",
    "probability": "Its probability: white is sure",
}
FIRST_OPEN = 3
MOST_NAMED = 6


class Stages(QWidget):
    def __init__(self, session: Session, views: Views) -> None:
        super().__init__()
        self._session, self._views = session, views
        self.tiles = {name: Tile(caption) for name, caption in CAPTIONS.items()}
        self.regions, self.qualities = Bars(".0%", rows=4), Bars(".2f")
        self.sentences = [controls.label(wrap=True) for _ in QUESTIONS]
        retina, side, log_polar, view, overview, sight, fovea, probability = self.tiles.values()
        contents = (
            (retina, self.regions),
            (side, log_polar, view),
            (overview, sight),
            (fovea, probability),
            (self.qualities,),
        )
        self._pages = [
            controls.column(sentence, *shown, spacing=4)
            for sentence, shown in zip(self.sentences, contents, strict=True)
        ]
        self.buttons = [
            controls.button(f"{number + 1}  {question}", partial(self.open, number))
            for number, question in enumerate(QUESTIONS)
        ]
        for button, page in zip(self.buttons, self._pages, strict=True):
            button.setCheckable(True)
            button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            button.setStyleSheet("QPushButton { text-align: left; padding: 3px 8px; }")
            controls.give_spare_room(page)
            page.setMinimumHeight(240)
        controls.fill(
            self, *(one for pair in zip(self.buttons, self._pages, strict=True) for one in pair), spacing=3
        )
        self.open(FIRST_OPEN)

    def open(self, stage: int) -> None:
        for number, (button, page) in enumerate(zip(self.buttons, self._pages, strict=True)):
            button.setChecked(number == stage)
            page.setVisible(number == stage)

    def show_step(self, trace: Trace, entry: Entry, step: Step) -> None:
        self._show_pictures(trace, entry, step)
        self._show_side(trace)
        self.regions.show_values(dict(sorted(step.districts.items(), key=lambda item: -item[1])))
        rated = {one.name: one.quality for one in self._session.organs if one.quality is not None}
        self.qualities.show_values(dict(sorted(rated.items(), key=lambda item: item[1])))
        for label, sentence in zip(self.sentences, sentences(entry, step), strict=True):
            label.setText(sentence)

    def _show_pictures(self, trace: Trace, entry: Entry, step: Step) -> None:
        prediction, tiles = trace.predictions.get(entry.learnt_as), self.tiles
        upright = -1 if trace.district_of(entry.learnt_as).anatomy.slicing.across < 2 else 1
        for name, pixels in ("log_polar", step.log_polar), ("view", step.view):
            tiles[name].show_pixels(pixels)
            tiles[name].setVisible(pixels is not None)
        tiles["retina"].show_pixels(step.retina[::upright])

        def show(
            names: tuple[str, str], seen: Array | None, chances: Array | None, least: float, aspect: float
        ) -> None:
            seen, chances = (None if one is None else one[::upright] for one in (seen, chances))
            is_found = chances is not None and (chances > least).any()
            outline = (
                Outline(chances > least, entry.shown_colour) if chances is not None and is_found else None
            )
            tiles[names[0]].show_pixels(seen, None, aspect, outline)
            tiles[names[1]].show_pixels(chances, (0, 1), aspect)

        spacing = prediction.fovea.resampled.spacing if prediction else np.ones(3)
        show(("overview", "sight"), step.overview, step.sight, 0.5, 1)
        show(
            ("fovea", "probability"),
            step.fovea,
            step.probability,
            entry.threshold or 0.5,
            spacing[2] / spacing[1],
        )

    def _show_side(self, trace: Trace) -> None:
        session = self._session
        plane = [one for one in session.planes.values() if one.axis != trace.axis][-1]
        image = plane.cut(session.scan.voxels, session.cursor[plane.axis])
        line = np.indices(image.shape)[plane.within.index(trace.axis)] == session.cursor[trace.axis]
        shown, marked = plane.show(image, session.darkest), plane.show(line)
        outline = Outline(marked, theme.FOVEA) if marked.any() else None
        self.tiles["side"].show_pixels(shown, self._views.levels, plane.pixel[0] / plane.pixel[1], outline)


def sentences(entry: Entry, step: Step) -> list[str]:
    """One for each stage."""
    region = max(step.districts, key=step.districts.__getitem__)
    region = "of no region that it knows" if region == "none" else region
    more = len(step.expected) - MOST_NAMED
    organs = ", ".join(step.expected[:MOST_NAMED]) + f" and {more} more" * (more > 0) or "none of its organs"
    if step.levels is not None:
        level = (
            f"This slice is most like characteristic view {step.levels.argmax() + 1} of {len(step.levels)}"
        )
    elif step.level is None:
        level = "These slices do not run across the body, so they have no level"
    else:
        side = "above" if step.level > 0 else "below"
        level = f"This slice lies {abs(step.level):.0f} mm {side} the region's middle"
    if entry.is_absent:
        quality = f"{entry.name} was not found, so there is no outline to judge."
    elif entry.quality is None:
        quality = "This model gives no estimate of its own accuracy."
    else:
        quality = f"The model expects a Dice of {entry.quality:.2f} for {entry.name}, where 1 is perfect."
    return [
        f"From a coarse sample of this slice, the retina, a network judges that it is {region}.",
        f"{level}; here the model looks for {organs}.",
        f"The focuser finds {entry.name} in a blurred scan, and puts the fovea there: the yellow box.",
        "The region finder sees only the fovea, in detail, and keeps the pixels that it is sure enough of.",
        f"{quality} {remarks(entry)}".strip(),
    ]
