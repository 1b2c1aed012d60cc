"""Turns what is selected into edits of the tracks, and says what was done."""

from foveate.gui.markers.session import Session
from foveate.gui.widgets import dialogs
from foveate.study.markers import edits
from foveate.study.markers.doubts import in_order, next_doubt
from foveate.study.markers.interpolation import gap_round


class Corrections:
    def __init__(self, session: Session) -> None:
        self.session = session

    def has_one(self) -> bool:
        return len(self.session.selected) == 1

    def has_two(self) -> bool:
        return len(self.session.selected) == 2

    @property
    def here(self) -> range:
        """The picked frames, or else the current one."""
        return self.session.span or range(self.session.frame, self.session.frame + 1)

    def is_reviewed(self) -> bool:
        return bool(
            self.session.part.frames and self.session.part.reviewed[self.here.start : self.here.stop].all()
        )

    def is_hidden(self) -> bool:
        session = self.session
        return bool(session.selected) and not set(session.selected) & set(session.visible)

    def new_marker(self) -> None:
        self.session.select([])
        self.session.is_adding = True
        self.session.shell.say("Double-click the new marker in one view, and then in the other")

    def rename(self) -> None:
        session, [marker] = self.session, self.session.selected
        old = session.tracks.names[marker]
        if (name := dialogs.ask_text(session.shell, f"The new name of {old}:", old)) not in (None, old):
            session.do(edits.rename_tracks(session.part, {marker: name or ""}))

    def hide(self) -> None:
        self.session.do(edits.hide_tracks(self.session.part, self.session.selected, not self.is_hidden()))

    def delete_tracks(self) -> None:
        told = f"Deleted {self._names}. Ctrl+Z brings it back."
        self.session.do(edits.delete_tracks(self.session.part, self.session.selected))
        self.session.shell.say(told)

    def delete_points(self, in_one_view: bool = False, frames: range | None = None) -> None:
        session, frames = self.session, frames or self.here
        views = [session.active_view] if in_one_view else [0, 1]
        session.do(edits.delete_points(session.part, frames, session.selected[0], views))
        session.shell.say(f"Deleted {self._names} in {edits.describe(frames)}{self._in_view(in_one_view)}")

    def interpolate(self) -> None:
        """The selected markers or else all, in the picked frames or else in the gap at this frame."""
        session = self.session
        markers = session.selected or session.visible
        gaps = [gap_round(session.tracks.source[:, marker], session.frame) for marker in markers]
        gaps = [gap for gap in gaps if gap] or [self.here]
        # Of several markers, only the gap that they share.
        frames = session.span or range(max(gap.start for gap in gaps), min(gap.stop for gap in gaps))
        session.do(edits.interpolate_points(session.part, frames, markers))
        session.shell.say(f"Interpolated {self._names or 'all markers'} in {edits.describe(frames)}")

    def swap(self, in_one_view: bool = False) -> None:
        session, [first, second] = self.session, self.session.selected
        views = [session.active_view] if in_one_view else [0, 1]
        session.do(edits.swap_tracks(session.part, session.scope, first, second, views))
        session.shell.say(
            f"Swapped {self._names} in {edits.describe(session.scope)}{self._in_view(in_one_view)}"
        )

    def split(self) -> None:
        session, [marker] = self.session, self.session.selected
        session.do(edits.split_track(session.part, session.scope, marker))
        session.shell.say(
            f"{self._names} is now {session.tracks.names[-1]} in {edits.describe(session.scope)}"
        )
        session.select([len(session.tracks.names) - 1])

    def join(self) -> None:
        """The marker that was selected first keeps its name."""
        session, [kept, other] = self.session, self.session.selected
        name, other_name = (session.tracks.names[marker] for marker in (kept, other))
        session.do(edits.join_tracks(session.part, session.span or range(session.part.frames), kept, other))
        session.select([session.tracks.names.index(name)])
        session.shell.say(f"{other_name} is now part of {name}")

    def switch_reviewed(self) -> None:
        self.session.do(edits.mark_reviewed(self.session.part, self.here, not self.is_reviewed()))

    def go_to_doubt(self, step: int = 1) -> None:
        session = self.session
        doubt = next_doubt(
            in_order(session.tracks.doubts, session.part.hidden), session.frame, session.doubt, step
        )
        if doubt is None:
            session.shell.say("No doubts are left")
            return
        session.jump(doubt.first)
        session.select([at for at, name in enumerate(session.tracks.names) if name == doubt.marker], doubt)

    def dismiss_doubt(self) -> None:
        if doubt := self.session.doubt:
            self.session.do(edits.dismiss_doubt(self.session.part, doubt))
            self.go_to_doubt()

    def step_marker(self, step: int) -> None:
        session, visible = self.session, self.session.visible
        start = visible.index(session.marker) + step if session.marker in visible else min(step, 0)
        session.select([visible[start % len(visible)]])

    def set_span_end(self, is_start: bool) -> None:
        session = self.session
        span, frame = session.span or range(session.part.frames), session.frame
        session.set_span(
            range(frame, max(span.stop, frame + 1)) if is_start else range(min(span.start, frame), frame + 1)
        )

    @property
    def _names(self) -> str:
        return " and ".join(self.session.tracks.names[marker] for marker in self.session.selected)

    def _in_view(self, in_one_view: bool) -> str:
        return f" of camera {self.session.active_view + 1}" if in_one_view else ""
