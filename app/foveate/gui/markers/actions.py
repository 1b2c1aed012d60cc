"""Everything that can be done in the Markers workspace, with its key and when it is enabled."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from foveate.formats.points.export import POINT_FORMATS
from foveate.gui.markers.exports import Exports
from foveate.gui.shell.actions import Action
from foveate.study.markers.importing import set_truth
from foveate.study.markers.setup import change_settings

if TYPE_CHECKING:
    from foveate.gui.markers.workspace import MarkersWorkspace

GESTURES = (
    ("Click a marker", "Select it; with Ctrl, select several"),
    ("Drag a marker", "Move it, snapping to the centre; with Shift, no snapping"),
    ("Double-click", "Put the selected marker here, or a new one if none is selected"),
    ("Drag the timeline", "Move through the frames; with Shift, select frames"),
    ("Wheel on the timeline", "Zoom; a right-drag pans"),
)
LIST_BUTTONS = {
    "Swap": "Swap tracks",
    "Split": "Split track",
    "Join": "Join tracks",
    "New": "New marker",
    "Rename": "Rename…",
    "Delete": "Delete tracks",
}


def declare_actions(space: MarkersWorkspace) -> list[Action]:
    return [*_tracking(space), *_files(space), *_corrections(space), *_viewing(space), *_going(space)]


def _tracking(space: MarkersWorkspace) -> list[Action]:
    session, runs, files = space.session, space.runs, space.files

    def is_free(videos: int = 1) -> bool:
        return len(session.part.videos) >= videos and not session.shell.jobs.busy

    def has_tracks() -> bool:
        return is_free(2) and bool(session.part.cameras and session.tracks.names)

    def clear_regions() -> None:
        session.do(change_settings(session.part, regions=(None, None)))

    run = partial(Action, menu="Tracking", group="run")
    cameras = partial(Action, menu="Tracking", group="cameras", enabled=is_free)
    detector = partial(
        Action, menu="Tracking", group="detector", enabled=lambda: is_free() and session.part.detector
    )
    return [
        run(
            "Track",
            space.run_job,
            shortcut="F5",
            icon="play-circle-outline",
            primary=True,
            enabled=partial(is_free, 2),
            tip="Find and follow every marker in the trial. Points that you placed by hand are kept.",
        ),
        run(
            "Re-track from corrections",
            runs.track_again,
            shortcut="R",
            icon="reload",
            toolbar=True,
            enabled=has_tracks,
            tip="Follow the markers on from the points that you corrected, in the selected frames or in all",
        ),
        run(
            "Rejected tracks…",
            space.rejected.open_list,
            enabled=lambda: session.part.rejected_tracks and session.part.rejected_tracks.names,
            tip="Show the tracks that were taken for no markers, and restore any that is one",
        ),
        run(
            "Take names from another trial…",
            runs.take_names,
            enabled=has_tracks,
            tip="Name these tracks after the same animal's markers in a study or a file of 3D points",
        ),
        cameras(
            "Open calibration…", files.choose_calibration, tip="Both cameras' MayaCam files, or a DLT file"
        ),
        cameras(
            "Calibrate…",
            files.calibrate,
            enabled=lambda: True,
            tip="Make a calibration from pictures of a calibration object",
        ),
        cameras(
            "Exchange the two videos",
            files.exchange_videos,
            enabled=lambda: is_free(2) and not session.tracks.names,
        ),
        cameras(
            "Exchange the two calibrations",
            files.exchange_cameras,
            enabled=lambda: is_free() and session.part.cameras,
        ),
        cameras(
            "Draw the search region",
            space.use_region_tools,
            tip="Drag a box in each view; markers outside it are ignored",
        ),
        cameras(
            "Search the whole picture",
            clear_regions,
            enabled=lambda: is_free() and any(session.part.settings.regions),
        ),
        detector(
            "Load detector…",
            runs.choose_detector,
            enabled=is_free,
            tip="Use a saved detector in place of training one",
        ),
        detector(
            "Save detector…",
            runs.save_detector,
            tip="Save it for other recordings with the same markers and settings",
        ),
        detector("Discard detector", runs.drop_detector, tip="Track then trains a new one"),
    ]


def _files(space: MarkersWorkspace) -> list[Action]:
    session, files, exports = space.session, space.files, Exports(space.session)
    export = partial(Action, menu="File/Export", enabled=lambda: session.tracks.names)
    of_video = partial(export, group="video", enabled=lambda: session.part.videos)
    formats = [
        export(f"{kind.title}…", partial(exports.points, kind, name), group="formats")
        for name, kind in POINT_FORMATS.items()
    ]
    return [
        Action("Open videos…", files.choose_videos, "File", group="markers"),
        Action("Import points…", files.choose_points, "File", "Ctrl+I", group="markers"),
        Action(
            "Remove the reference points",
            lambda: session.do(set_truth(session.part, None)),
            "File",
            enabled=lambda: session.part.truth,
            group="markers",
        ),
        export(
            "2D points, 3D points and statuses…",
            exports.results,
            shortcut="Ctrl+E",
            icon="export",
            toolbar=True,
            tip="Export the tracks in XMALab's layouts. File ▸ Export has the other formats.",
            group="run",
        ),
        *formats,
        of_video("Detections in every frame…", exports.detections),
        of_video("Movie…", partial(exports.movie, space.views, space.bones)),
    ]


def _corrections(space: MarkersWorkspace) -> list[Action]:
    session, fix = space.session, space.corrections
    point = partial(Action, menu="Correct", group="points", enabled=fix.has_one)
    track = partial(Action, menu="Correct", group="tracks", enabled=fix.has_one)
    several = partial(track, enabled=lambda: session.selected)
    pair = partial(track, enabled=fix.has_two)
    review = partial(Action, menu="Correct", group="review")
    scope = "in the selected frames, or else from this frame on"
    return [
        point("New marker", fix.new_marker, shortcut="M", icon="plus", enabled=lambda: session.part.videos),
        point(
            "Delete point",
            fix.delete_points,
            shortcut=("Del", "Backspace"),
            tip="In this frame, or in the selected frames",
        ),
        point(
            "Delete point in the active camera",
            partial(fix.delete_points, True),
            shortcut="Shift+Del",
            enabled=lambda: fix.has_one() and session.part.videos,
        ),
        point(
            "Delete points from this frame on",
            lambda: fix.delete_points(frames=session.scope),
            shortcut="Alt+Del",
        ),
        point(
            "Interpolate",
            fix.interpolate,
            shortcut="G",
            icon="vector-curve",
            enabled=lambda: session.visible and session.part.videos,
            tip="Bridge the gap at this frame, or in the selected frames, with a cubic spline: "
            "for the selected markers, or else for all",
        ),
        pair(
            "Swap tracks",
            fix.swap,
            shortcut="S",
            icon="swap-horizontal",
            tip=f"Exchange two selected markers {scope}",
        ),
        pair(
            "Swap in the active camera",
            partial(fix.swap, True),
            shortcut="Shift+S",
            enabled=lambda: fix.has_two() and session.part.videos,
        ),
        track(
            "Split track",
            fix.split,
            shortcut="X",
            icon="call-split",
            tip=f"Move the selected marker's points to a new track, {scope}",
        ),
        pair(
            "Join tracks",
            fix.join,
            shortcut="J",
            icon="call-merge",
            tip="Give the marker selected first the points of the second",
        ),
        track("Rename…", fix.rename, shortcut="F2", icon="rename-box"),
        several("Hide", fix.hide, shortcut="H", checked=fix.is_hidden),
        several(
            "Delete tracks",
            fix.delete_tracks,
            shortcut="Ctrl+Del",
            icon="trash-can-outline",
            tip="Remove the selected markers from every frame. Re-tracking does not bring them back.",
        ),
        review("Dismiss this doubt", fix.dismiss_doubt, shortcut="K", enabled=lambda: session.doubt),
        review(
            "Mark frames as checked",
            fix.switch_reviewed,
            shortcut="V",
            checked=fix.is_reviewed,
            enabled=lambda: session.tracks.names,
            tip="Tracking leaves checked frames alone, and detectors are compared on them",
        ),
    ]


def _viewing(space: MarkersWorkspace) -> list[Action]:
    session = space.session

    def switch(title: str, option: str, key: str, icon: str, tip: str = "") -> Action:
        run, is_on = partial(session.switch, option), lambda: session.options[option]
        return Action(title, run, "View", key, icon, tip, checked=is_on, toolbar=True, group="markers")

    return [
        switch(
            "Enhance contrast",
            "enhance",
            "E",
            "image-filter-black-white",
            "Show each pixel relative to its surroundings",
        ),
        switch("Show tracks", "tracks", "T", "circle-double"),
        switch("Show names", "names", "Shift+T", "label-outline"),
        switch("Show magnifier", "loupe", "L", "magnify", "The pixels round the selected marker"),
        replace(
            switch("Snap to centres", "snap", "C", "magnet", "Hold Shift to place one point freely"),
            menu="Correct",
        ),
        Action(
            "Zoom to markers",
            space.zoom_to_markers,
            "View",
            "Z",
            "image-filter-center-focus",
            "The selected ones, or else all",
            lambda: session.tracks.names,
            toolbar=True,
            group="markers",
        ),
        Action("Fit the views", space.fit_views, "View", "F", group="markers"),
    ]


def _going(space: MarkersWorkspace) -> list[Action]:
    session, player, fix = space.session, space.player, space.corrections
    frames = partial(Action, menu="Go", group="frames", enabled=lambda: session.part.frames)
    markers = partial(Action, menu="Go", group="markers", enabled=lambda: session.visible)
    steps = {"Next frame": (1, "Right"), "Previous frame": (-1, "Left")}
    steps |= {"Ten frames on": (10, "Shift+Right"), "Ten frames back": (-10, "Shift+Left")}
    steps |= {"First frame": (-(2**30), "Home"), "Last frame": (2**30, "End")}
    return [
        frames("Play or stop", player.play_or_stop, shortcut="Space"),
        *(frames(title, partial(player.step, step), shortcut=key) for title, (step, key) in steps.items()),
        markers("Next doubt", fix.go_to_doubt, shortcut="N"),
        markers("Previous doubt", partial(fix.go_to_doubt, -1), shortcut="Shift+N"),
        markers("Next marker", partial(fix.step_marker, 1), shortcut="Down"),
        markers("Previous marker", partial(fix.step_marker, -1), shortcut="Up"),
        frames("Select frames from here", partial(fix.set_span_end, True), shortcut="I", group="picking"),
        frames("Select frames up to here", partial(fix.set_span_end, False), shortcut="O", group="picking"),
        frames("Clear the selection", space.escape, shortcut="Esc", group="picking"),
    ]
