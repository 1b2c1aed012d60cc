"""The Shape menu: the tools that change the chosen organ as a whole."""

from functools import partial

from foveate.gui.organs.session import Session
from foveate.gui.organs.shaper import Shaper
from foveate.gui.shell.actions import Action
from foveate.organs.editing import morphology
from foveate.organs.image.turning import TurnedScan
from foveate.study.organs import turning

COMBINATIONS = {
    "Add another organ": ("Add which organ to this one?", morphology.union),
    "Intersect with another organ": ("Keep what this organ shares with which?", morphology.intersection),
    "Subtract another organ": ("Subtract which organ from this one?", morphology.difference),
}


def shape_actions(session: Session, shaper: Shaper) -> list[Action]:
    on_organ = partial(Action, menu="Shape", enabled=lambda: session.selected)
    islands, margins = partial(on_organ, group="islands"), partial(on_organ, group="margins")
    return [
        on_organ(
            "Complete",
            shaper.complete,
            shortcut="G",
            icon="shape-polygon-plus",
            tip="Find the whole organ from one outline in each view, or from scribbles inside and outside",
            enabled=lambda: session.selected and session.has_scan,
            titled=True,
            group="tools",
        ),
        islands("Keep largest island", shaper.keep_largest),
        islands("Remove small islands…", shaper.remove_islands),
        islands("Fill holes", partial(shaper.fill_holes, False)),
        islands("Fill holes in each slice", partial(shaper.fill_holes, True)),
        margins("Smooth…", shaper.smooth),
        margins("Grow…", shaper.grow),
        margins("Shrink…", shaper.shrink),
        *(
            on_organ(
                f"{title}…",
                partial(shaper.combine, title, *how),
                enabled=lambda: len(session.organs) > 1,
                group="logic",
            )
            for title, how in COMBINATIONS.items()
        ),
    ]


def turning_actions(session: Session) -> list[Action]:
    def turn(how: turning.Turning) -> None:
        if session.part:
            session.do(turning.turn(session.part, how, session.view))

    on_scan = partial(
        Action,
        menu="View/Turn the scan",
        enabled=lambda: session.part and not session.shell.jobs.busy,
        group="options",
    )
    return [
        on_scan("A quarter turn clockwise in this view", partial(turn, "quarter")),
        on_scan("Mirror this view from side to side", partial(turn, "mirror")),
        on_scan(
            "As its file says",
            partial(turn, "back"),
            enabled=lambda: session.part and isinstance(session.scan, TurnedScan),
        ),
    ]
