"""The motion of the study's bones, kept up to date with every edit, and what the user has picked of it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PyQt6.QtCore import QObject, pyqtSignal

from foveate.errors import InputError
from foveate.gui import theme
from foveate.gui.loader import Loader
from foveate.gui.markers.session import Session
from foveate.markers.bones.skeleton import Bone, Joint, Length, Mesh, Skeleton
from foveate.progress import Progress
from foveate.study.deformation import recording_of

if TYPE_CHECKING:
    from foveate.markers.bones.mesh import Outline
    from foveate.markers.bones.motion import Motion

Item = Bone | Joint | Length
BONE_COLOURS = (232, 168, 64), (80, 175, 225), (110, 195, 120), (220, 125, 180), (165, 140, 240)


class BoneState(QObject):
    """None of this is saved or undone."""

    changed = pyqtSignal()  # the motion, or whether it is shown
    picked = pyqtSignal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session
        self.motion: Motion | None = None
        self.refusal = ""  # why there is none
        self.outlines: dict[Mesh, Outline] = {}
        self.is_shown = True
        self._picked: tuple[type, str] | None = None
        self._loader, self._progress = Loader(self), Progress()
        session.opened.connect(lambda: self._take((None, "", {})))
        session.changed.connect(self._measure)

    @property
    def skeleton(self) -> Skeleton:
        return self.session.part.skeleton

    @property
    def items(self) -> list[Item]:
        return [*self.skeleton.bones, *self.skeleton.joints, *self.skeleton.lengths]

    @property
    def item(self) -> Item | None:
        return next((item for item in self.items if (type(item), item.name) == self._picked), None)

    def pick(self, item: Item) -> None:
        self._picked = type(item), item.name
        self.picked.emit()
        self.session.shell.refresh_actions()

    def switch(self) -> None:
        self.is_shown = not self.is_shown
        self.changed.emit()

    def _measure(self) -> None:
        self._progress.cancel.set()
        self._loader.drop()
        skeleton, known = self.skeleton, self.outlines
        if not (skeleton and self.session.tracks.names):
            self._take((None, "", {}))
            return
        recording = recording_of(self.session.part, self.session.study.name)[0]
        progress = self._progress = Progress()

        def work() -> tuple[Motion | None, str, dict[Mesh, Outline]]:
            from foveate.markers.bones.mesh import Outline
            from foveate.markers.bones.motion import measure_motion

            outlines = {
                one.mesh: known.get(one.mesh) or Outline(one.mesh) for one in skeleton.bones if one.mesh
            }
            try:
                return measure_motion(recording, skeleton, progress=progress), "", outlines
            except InputError as error:
                return None, str(error), outlines

        self._loader.request(work, self._take)

    def _take(self, outcome: tuple[Motion | None, str, dict[Mesh, Outline]]) -> None:
        self.motion, self.refusal, self.outlines = outcome
        self.changed.emit()


def bone_colour(skeleton: Skeleton, name: str) -> theme.Colour:
    """Of middle brightness, to show on both dark bone and white air."""
    return BONE_COLOURS[[bone.name for bone in skeleton.bones].index(name) % len(BONE_COLOURS)]
