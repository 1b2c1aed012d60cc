"""The Bones menu, and the bones' entries in the File menu."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from foveate.gui.bones import ct
from foveate.gui.bones.state import BoneState
from foveate.gui.bones.tasks import BoneTasks
from foveate.gui.bones.trials import choose_trial
from foveate.gui.shell.actions import Action
from foveate.markers.bones.skeleton import FEWEST_MARKERS, Bone, Length

ADDING = (
    "Bones from CT marker files…",
    "Bone from selected markers…",
    "Joint…",
    "Length along selected markers…",
    "Find beads in a CT scan…",
)
BUTTONS = {
    "Axes…": "Set the bone's axes…",
    "Mesh…": "Set the bone's mesh…",
    "L₀…": "Set the length's L₀…",
    "Remove": "Remove bone, joint or length",
}
EXPORT = "Transforms, joints and lengths…"


def declare_actions(state: BoneState, reveal: Callable[[], object]) -> list[Action]:
    """`reveal` brings the panel to the front."""
    session, tasks = state.session, BoneTasks(state, reveal)

    def is_picked(*kinds: type) -> Callable[[], bool]:
        return lambda: isinstance(state.item, kinds)

    add = partial(Action, menu="Bones", group="add")
    change = partial(Action, menu="Bones", group="change", enabled=is_picked(Bone))
    export = partial(Action, menu="File/Export", group="bones")
    from_files, from_selection, joint, length, beads = ADDING
    return [
        add(
            from_files,
            tasks.add_from_files,
            enabled=lambda: session.part.frames,
            tip="Their markers are matched to the tracks by name, or else by arrangement",
        ),
        add(
            from_selection,
            tasks.add_from_selection,
            enabled=lambda: len(session.selected) >= FEWEST_MARKERS,
            tip="Select three or more markers of one bone, with Ctrl and a click",
        ),
        add(joint, tasks.add_joint, enabled=lambda: len(state.skeleton.bones) > 1),
        add(
            length,
            tasks.add_length,
            enabled=lambda: len(session.selected) > 1,
            tip="As of a muscle, through the markers in the order in which you selected them",
        ),
        add(beads, partial(ct.choose_scan, tasks), enabled=lambda: session.part.frames),
        change(BUTTONS["Axes…"], tasks.choose_axes, tip="A 4 × 4 matrix: its anatomical axes in CT space"),
        change(
            BUTTONS["Mesh…"],
            partial(ct.choose_mesh, tasks),
            tip="OBJ, STL or PLY, or an organ that was outlined in the CT",
        ),
        change(
            BUTTONS["L₀…"],
            tasks.set_rest_length,
            enabled=is_picked(Length),
            tip="The length at which L/L₀ is 1",
        ),
        change("Rename bone or length…", tasks.rename, enabled=is_picked(Bone, Length)),
        change(BUTTONS["Remove"], tasks.remove, enabled=lambda: state.item, tip="The tracks stay"),
        Action("Show bones", state.switch, "Bones", "B", checked=lambda: state.is_shown, group="view"),
        export(
            "Bone transforms (XMALab)…",
            tasks.export_transforms,
            enabled=lambda: state.skeleton.bones and session.tracks.names,
        ),
        export(
            EXPORT,
            tasks.export_tables,
            enabled=lambda: state.skeleton and session.tracks.names,
            tip="Write every table that `foveate bones` writes",
        ),
        Action(
            "New trial of this animal…",
            partial(choose_trial, session),
            "File",
            group="trial",
            tip="Open two videos, which take over the calibration, unit, rate, marker names and bones",
        ),
    ]
