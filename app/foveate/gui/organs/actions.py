"""The workspace's menus, toolbar and keys."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from foveate.gui.organs import exports
from foveate.gui.organs.shape_actions import shape_actions, turning_actions
from foveate.gui.organs.views.layout import AUTOMATIC
from foveate.gui.organs.views.toolbox import TOOLS
from foveate.gui.organs.views.tools import DrawingTool
from foveate.gui.shell.actions import Action
from foveate.organs.image.window_level import CT_WINDOWS
from foveate.study.organs import edits
from foveate.study.organs.entry import Review

if TYPE_CHECKING:
    from foveate.gui.organs.workspace import OrgansWorkspace

BRUSH_STEP = 1.25
SWITCHES = {
    "Outlines": ("shows_outlines", "O"),
    "Reference labels": ("shows_references", ""),
    "Crosshair lines": ("shows_crosshair", "H"),
    "Patient details": ("shows_identity", "Ctrl+I"),
    "Slice in 3D": ("shows_slice", ""),
    "The chosen organ's axis in 3D": ("shows_axis", ""),
}


def organ_actions(workspace: OrgansWorkspace) -> list[Action]:
    return [
        *_drawing(workspace),
        *shape_actions(workspace.session, workspace.shaper),
        *_runs(workspace),
        *_review(workspace),
        *_files(workspace),
        *_view(workspace),
        *turning_actions(workspace.session),
    ]


def _drawing(workspace: OrgansWorkspace) -> list[Action]:
    session, views = workspace.session, workspace.views

    def take(tool: str) -> None:
        is_ready = session.selected or not issubclass(TOOLS[tool], DrawingTool) or workspace.organs.add()
        if is_ready:
            session.set_option("tool", tool)
            workspace.shell.say(TOOLS[tool].help)

    def resize(factor: float) -> None:
        views.options.size_box.setValue(session.brush_mm * factor)

    def clear() -> None:
        if entry := session.selected:
            session.do(
                edits.paint(entry, session.section, entry.mask.plane(*session.section), False, "Clear slice")
            )

    def release() -> None:
        if session.selected:
            session.do(edits.release(session.selected))
            workspace.shell.say("Segment may now change all of this organ but its labelled slices.")

    def jump(way: int) -> None:
        (axis, index), way = session.section, way * session.plane.forwards
        labelled = session.selected.labelled if session.selected else ()
        if ahead := [
            way * (other - index)
            for across, other in labelled
            if across == axis and way * (other - index) > 0
        ]:
            session.set_slice(session.view, index + way * min(ahead))

    on_scan = partial(Action, menu="Draw", enabled=lambda: session.part)
    on_organ = partial(Action, menu="Draw", enabled=lambda: session.selected, group="slices")
    tool = partial(on_scan, toolbar=True, group="tools")
    return [
        *(
            tool(
                name,
                partial(take, name),
                shortcut=kind.key,
                icon=kind.icon,
                tip=kind.help,
                checked=_is(session, "tool", name),
            )
            for name, kind in TOOLS.items()
        ),
        on_organ(
            "Fill between slices",
            workspace.runner.interpolate,
            shortcut="I",
            icon="layers-triple-outline",
            tip="Interpolate the chosen organ between its labelled slices, in the view last used",
            toolbar=True,
            group="tools",
        ),
        on_scan("Larger brush", partial(resize, BRUSH_STEP), shortcut="]", group="size"),
        on_scan("Smaller brush", partial(resize, 1 / BRUSH_STEP), shortcut="[", group="size"),
        on_organ("Label or unlabel this slice", views.switch_labelled, shortcut="L"),
        on_organ("Clear this slice", clear, shortcut="Del"),
        on_organ("Next labelled slice", partial(jump, 1), shortcut="Ctrl+Up"),
        on_organ("Previous labelled slice", partial(jump, -1), shortcut="Ctrl+Down"),
        on_organ("Let Segment replace my edits", release),
    ]


def _runs(workspace: OrgansWorkspace) -> list[Action]:
    session, runner = workspace.session, workspace.runner
    on_scan = partial(
        Action, menu="Organs", enabled=lambda: session.has_scan and runner.is_idle, group="runs"
    )
    on_model = partial(Action, menu="Organs", enabled=lambda: runner.is_idle, group="model")
    return [
        on_scan(
            "Segment",
            runner.segment,
            shortcut="F5",
            icon="auto-fix",
            tip="Outline every organ that the model knows. What you drew or accepted stays.",
            primary=True,
        ),
        on_scan(
            "Train on this scan",
            workspace.teach,
            shortcut="F6",
            icon="school-outline",
            tip="Train a model on the slices and organs that you outlined, to use here and on other scans",
            titled=True,
        ),
        on_scan("Segment as body region…", runner.choose_district),
        on_model("Train from labelled folders…", workspace.trainer.train_from_folders),
        on_model("Load model…", runner.choose_model),
        on_model("Save model…", runner.save_model, enabled=lambda: runner.model),
        on_model("Use the shipped model", partial(runner.use_model, None), enabled=lambda: runner.model),
        on_model("About this model", runner.describe_model),
    ]


def _review(workspace: OrgansWorkspace) -> list[Action]:
    session, panel, cases = workspace.session, workspace.organs, workspace.shell.cases

    def choose(way: int) -> None:
        if session.selected:
            following = (session.organs.index(session.selected) + way) % len(session.organs)
            session.select(session.organs[following], go=True)

    def copy_references() -> None:
        if session.part:
            session.do(edits.copy_references(session.part))

    on_organ = partial(Action, menu="Organs", enabled=lambda: session.selected, group="list")
    in_review = partial(on_organ, menu="Review")
    return [
        on_organ("Add organ…", panel.add, shortcut="Ctrl+N", enabled=lambda: session.part),
        on_organ("Rename organ…", panel.rename, shortcut="F2"),
        on_organ("Change colour…", panel.recolour),
        on_organ("Delete organ", panel.delete),
        on_organ(
            "Copy reference labels to organs",
            copy_references,
            enabled=lambda: session.part and session.part.references,
        ),
        in_review("Accept organ", partial(panel.review, Review.ACCEPTED), shortcut="A"),
        in_review("Reject organ", partial(panel.review, Review.REJECTED), shortcut="X"),
        in_review("Accept all", panel.accept_all, shortcut="Shift+A", enabled=lambda: panel.has_unreviewed),
        in_review("Next organ", partial(choose, 1), shortcut="."),
        in_review("Previous organ", partial(choose, -1), shortcut=","),
        in_review(
            "Next scan",
            partial(cases.step, 1),
            shortcut="N",
            enabled=partial(cases.can_step, 1),
            group="scans",
        ),
        in_review(
            "Previous scan",
            partial(cases.step, -1),
            shortcut="Shift+N",
            enabled=partial(cases.can_step, -1),
            group="scans",
        ),
        in_review(
            "All cases…",
            cases.show_table,
            enabled=partial(cases.can_step, 0),
            group="scans",
        ),
    ]


def _files(workspace: OrgansWorkspace) -> list[Action]:
    session, opener = workspace.session, workspace.opener
    export = partial(
        Action, menu="File/Export", enabled=lambda: session.part and session.part.exported, group="organs"
    )
    on_scan = partial(Action, menu="File", enabled=lambda: session.part, group="organs")
    return [
        on_scan("Import reference labels…", opener.choose_references),
        export("Labels…", partial(exports.labels, session), shortcut="Ctrl+E"),
        export("Surfaces…", partial(exports.surfaces, session)),
        export("Measures…", partial(exports.measures, session)),
        export("Cross-sections…", partial(exports.cross_sections, session)),
        export("Scan…", partial(exports.scan, session), enabled=lambda: session.has_scan),
        on_scan(
            "Report…",
            workspace.report,
            shortcut="Ctrl+P",
            icon="file-document-outline",
            enabled=lambda: session.organs,
        ),
    ]


def _view(workspace: OrgansWorkspace) -> list[Action]:
    session, views = workspace.session, workspace.views

    def switch(option: str) -> None:
        session.set_option(option, not getattr(session, option))

    on_scan = partial(Action, menu="View", enabled=lambda: session.part, group="slices")
    window = partial(
        on_scan, menu="View/Window and level", enabled=lambda: session.part and session.is_ct, group="options"
    )
    return [
        on_scan("Next slice", partial(session.step, 1), shortcut="Up"),
        on_scan("Previous slice", partial(session.step, -1), shortcut="Down"),
        on_scan("Ten slices on", partial(session.step, 10), shortcut="PgUp"),
        on_scan("Ten slices back", partial(session.step, -10), shortcut="PgDown"),
        on_scan("One view or four", lambda: views.enlarge(views.enlarged or session.view), shortcut="Space"),
        on_scan("Zoom to the organ", views.zoom_to_organ, shortcut="Z", enabled=lambda: session.selected),
        *(
            on_scan(
                title,
                partial(switch, option),
                shortcut=key or (),
                checked=_is(session, option, True),
                group="options",
            )
            for title, (option, key) in SWITCHES.items()
        ),
        *(
            window(name, partial(views.set_window, name), shortcut=str(key))
            for key, name in enumerate(CT_WINDOWS, 1)
        ),
        window(AUTOMATIC, partial(views.set_window, AUTOMATIC), shortcut="0", enabled=lambda: session.part),
    ]


def _is(owner: object, attribute: str, value: object) -> Callable[[], bool]:
    return lambda: getattr(owner, attribute) == value
