"""Decodes frames off the GUI thread, a little ahead of where they are needed, and plays them."""

from dataclasses import dataclass
from functools import partial

from PyQt6.QtCore import QObject, Qt, QTimer, pyqtSignal

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.gui.loader import Loader
from foveate.gui.markers.session import Session
from foveate.gui.markers.views.enhance import enhance
from foveate.study.markers.part import MarkersPart
from foveate.threads import in_parallel

READ_AHEAD = 3
KEPT_BYTES = 64 * 2**20  # Stepping back in a compressed video is slow, so recent frames stay.


@dataclass(frozen=True, eq=False)
class Picture:
    """One view in one frame. Both arrays are None where its video has no such frame."""

    frame: int
    pixels: Array | None = None
    shown: Array | None = None
    is_enhanced: bool = False
    fault: str = ""  # why it could not be read


def read_picture(part: MarkersPart, frame: int, is_enhanced: bool, view: int) -> Picture:
    index = part.frame_of(view, frame)
    if index is None:
        return Picture(frame)
    pixels = part.videos[view].frame(index)
    return Picture(frame, pixels, enhance(pixels) if is_enhanced else pixels, is_enhanced)


class Player(QObject):
    """Both views' pictures of a frame are delivered together, so they are never out of step."""

    delivered = pyqtSignal(list)
    playing_changed = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session, self.loader = session, Loader(self)
        self._pictures: dict[int, list[Picture]] = {}
        self._shown: list[Picture] | None = None
        self._source: object = None
        self._timer = QTimer(self)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)
        self._is_late = False
        self.set_speed(60)
        for signal in session.opened, session.jumped, session.dragged:
            signal.connect(self.stop)
        for signal in session.changed, session.options_changed, session.frame_changed:
            signal.connect(self._update)

    @property
    def is_playing(self) -> bool:
        return self._timer.isActive()

    def set_speed(self, frames_a_second: int) -> None:
        self._timer.setInterval(1000 // frames_a_second)

    def play_or_stop(self) -> None:
        if self.is_playing:
            self.stop()
        else:
            self._timer.start()
            self.playing_changed.emit()
            self._update()

    def stop(self) -> None:
        if self.is_playing:
            self._timer.stop()
            self._is_late = False
            self.playing_changed.emit()

    def step(self, frames: int) -> None:
        self.session.jump(self.session.frame + frames)

    def _after(self, frame: int) -> int:
        """Playing goes round the picked frames, or else round the whole clip."""
        loop = self.session.span or range(self.session.part.frames)
        return frame + 1 if frame + 1 in loop else loop.start

    def _advance(self) -> None:
        """A frame that is not decoded in time is waited for: to skip it could hide a fault."""
        following = self._after(self.session.frame)
        self._is_late = following not in self._pictures
        if not self._is_late:
            self.session.set_frame(following)

    def _update(self) -> None:
        session = self.session
        source = session.part, session.part.settings.offset, session.options["enhance"]
        if source != self._source:
            self._source, self._pictures = source, {}
            self.loader.drop()
        if session.frame in self._pictures:
            self._show(self._pictures[session.frame])
        wanted = [session.frame]
        for _ in range(READ_AHEAD if self.is_playing else 1):
            wanted.append(self._after(wanted[-1]))
        lacking = [frame for frame in wanted if frame not in self._pictures]
        if lacking:
            self._request(lacking[0])

    def _request(self, frame: int) -> None:
        session = self.session
        read = partial(read_picture, session.part, frame, session.options["enhance"])
        pictures, is_pool_free = self._pictures, not session.shell.jobs.busy

        def work() -> list[Picture]:
            try:
                # During a job the shared workers are taken, and a frame would wait behind its work.
                return pictures.get(frame) or (
                    in_parallel(read, range(2)) if is_pool_free else [read(0), read(1)]
                )
            except InputError as error:
                return [Picture(frame, fault=str(error))] * 2

        self.loader.request(work, partial(self._keep, is_current=frame == session.frame))

    def _keep(self, pictures: list[Picture], is_current: bool) -> None:
        self._pictures[pictures[0].frame] = pictures
        size = sum(2 * picture.pixels.nbytes for picture in pictures if picture.pixels is not None)
        while len(self._pictures) > max(2 * READ_AHEAD + 2, KEPT_BYTES // max(size, 2**18)):
            del self._pictures[next(iter(self._pictures))]
        if is_current and self.session.frame not in self._pictures:
            self._show(pictures)  # The user has scrubbed on, but this is nearer than what is in view.
        if self._is_late:
            self._advance()
        self._update()

    def _show(self, pictures: list[Picture]) -> None:
        if pictures is not self._shown:
            self._shown = pictures
            self.delivered.emit(pictures)
            if pictures[0].fault:
                self.stop()
                self.session.shell.complain(pictures[0].fault)
