"""Adding, changing and exporting bones, joints and lengths. Files are read and written in jobs."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from foveate.errors import InputError
from foveate.gui.bones.state import BoneState, Item
from foveate.gui.widgets import dialogs
from foveate.markers.bones.matching import OtherUnit
from foveate.markers.bones.skeleton import Bone, Joint, Length, Mesh
from foveate.progress import Progress
from foveate.study.bones import edits, run
from foveate.study.deformation import recording_of
from foveate.study.history import Edit

if TYPE_CHECKING:
    from foveate.markers.bones.motion import Motion

TABLES = "CSV (*.csv);;All files (*)"
_NOT_OF_THE_NAME = re.compile(r"[ _-]*(ct)?[ _-]*(markers?|beads|coordinates|points)?$", re.IGNORECASE)


class BoneTasks:
    def __init__(self, state: BoneState, reveal: Callable[[], object]) -> None:
        self.state, self.session, self.shell, self._reveal = state, state.session, state.session.shell, reveal

    def add_from_files(self) -> None:
        if paths := dialogs.open_files(self.shell, "Open each bone's CT marker file", TABLES):
            self.session.part.sources += paths
            names = [_NOT_OF_THE_NAME.sub("", path.stem) or path.stem for path in paths]
            self.shell.jobs.run("Reading", lambda _: list(map(run.read_bone, names, paths)), self._add_bones)

    def add_from_selection(self) -> None:
        from foveate.markers.bones.building import bone_from_tracks

        if name := self._ask_name("What is this bone called?"):
            recording = recording_of(self.session.part, self.shell.study.name)[0]
            bone = partial(bone_from_tracks, name, self._selected(), recording, self.state.skeleton.beads)
            self.shell.jobs.run("Making the bone", lambda _: [bone()], self._add_bones)

    def add_joint(self) -> None:
        names = [bone.name for bone in self.state.skeleton.bones]
        if parent := dialogs.choose(
            self.shell, "Which bone is the parent, in whose axes the other moves?", names
        ):
            names.remove(parent)
            child = (
                names[0] if len(names) == 1 else dialogs.choose(self.shell, "And which is the child?", names)
            )
            if child:
                self._do(edits.add(self.session.part, joint := Joint(parent, child)), joint)

    def add_length(self) -> None:
        markers = self._selected()
        if name := self._ask_name(f"What is the length along {', '.join(markers)} called?"):
            self._do(edits.add(self.session.part, length := Length(name, markers)), length)

    def choose_axes(self) -> None:
        bone = self.state.item
        if isinstance(bone, Bone) and (
            path := dialogs.open_file(self.shell, f"The axes of {bone.name}", TABLES)
        ):
            self.session.part.sources.append(path)
            self._do(
                edits.change_bone(
                    self.session.part, "Set axes", bone.name, axes=run.with_axes(bone, path).axes
                )
            )

    def set_mesh(self, bone: Bone, read: Callable[[], Mesh]) -> None:
        from foveate.markers.bones.mesh import laid_on, simplified

        def done(laid: tuple[Mesh, str]) -> None:
            self._do(edits.change_bone(self.session.part, "Set mesh", bone.name, mesh=laid[0]))
            self.shell.complain(laid[1])

        self.shell.jobs.run("Reading the mesh", lambda _: laid_on(bone, simplified(read())), done)

    def set_rest_length(self) -> None:
        length, motion = self.state.item, self.state.motion
        if not (isinstance(length, Length) and motion and length.name in motion.lengths):
            return
        question = (
            f"L₀ of {length.name}. This frame's length is offered; leave it empty for the first frame's."
        )
        text = dialogs.ask_text(
            self.shell, question, f"{motion.lengths[length.name].length[self.session.frame]:.5g}"
        )
        if text is not None:
            rest: float | None = math.nan
            with suppress(ValueError):
                rest = float(text.replace(",", ".")) if text.strip() else None
            self._do(edits.change_length(self.session.part, "Set L₀", length.name, rest=rest))

    def rename(self) -> None:
        item = self.state.item
        if item and (name := self._ask_name(f"The new name of {item.name}", item.name)):
            change = edits.change_bone if isinstance(item, Bone) else edits.change_length
            at = self.state.items.index(item)
            self._do(change(self.session.part, "Rename", item.name, name=name))
            self.state.pick(self.state.items[at])

    def remove(self) -> None:
        if item := self.state.item:
            self._do(edits.remove(self.session.part, item))

    def export_transforms(self) -> None:
        from foveate.formats.bones.tables import write_transforms

        name = f"{self.shell.study.name}_transforms.csv"
        if path := dialogs.save_file(self.shell, "Export the bones' transforms", name, TABLES):
            self._export(path, write_transforms)

    def export_tables(self) -> None:
        from foveate.formats.bones.tables import ALL_TABLES

        if folder := dialogs.open_folder(
            self.shell, "Choose a folder for the transforms, joints and lengths"
        ):
            there = ", ".join(name for name in ALL_TABLES if (folder / name).exists())
            if not there or dialogs.ask(self.shell, f"That folder already holds {there}.", "Replace"):
                self._export(folder, run.write_motion)

    def _export(self, path: Path, write: Callable[[Path, Motion, list[Path]], object]) -> None:
        from foveate.markers.bones.motion import measure_motion

        recording, skeleton = recording_of(self.session.part, self.shell.study.name)[0], self.state.skeleton
        inputs = self.shell.study.protected_paths

        def work(progress: Progress) -> None:
            write(path, measure_motion(recording, skeleton, progress=progress).complete(), inputs)

        self.shell.jobs.run("Exporting", work, lambda _: self.shell.say(f"Wrote {path}"), is_export=True)

    def _add_bones(self, bones: Sequence[Bone]) -> None:
        bones = list(bones)
        for _ in range(len(bones) + 1):
            try:
                self._do(edits.add_bones(self.session.part, bones), bones[0])
                return
            except OtherUnit as other:
                if not dialogs.ask(self.shell, f"{other}.", f"Multiply by {other.factor:g}"):
                    return
                factor = other.factor
                bones = [bone.scaled(factor) if bone.name == other.bone else bone for bone in bones]
        raise InputError("The CT coordinates fit the tracks in no unit")

    def _do(self, edit: Edit, picked: Item | None = None) -> None:
        self.shell.complain("")
        self.session.do(edit)
        if picked:
            self.state.pick(picked)
        self._reveal()

    def _selected(self) -> tuple[str, ...]:
        return tuple(self.session.tracks.names[marker] for marker in self.session.selected)

    def _ask_name(self, question: str, offered: str = "") -> str:
        return " ".join((dialogs.ask_text(self.shell, question, offered) or "").split())
