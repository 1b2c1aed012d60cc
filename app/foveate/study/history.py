"""Reversible edits, and the history that undoes and redoes them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol


class Edit(Protocol):
    """One change to a study. It keeps only what it changed, and `revert` restores that exactly."""

    @property
    def title(self) -> str:
        """What the Edit menu shows after "Undo", such as "Move point"."""

    def apply(self) -> None: ...

    def revert(self) -> None: ...


def swap(target: object, values: Mapping[str, Any]) -> dict[str, Any]:
    """Set attributes of `target`, and return what they were."""
    replaced = {name: getattr(target, name) for name in values}
    for name, value in values.items():
        setattr(target, name, value)
    return replaced


class Assign:
    """The edit that sets attributes of one object: `Assign("Rename", organ, name="cord")`."""

    def __init__(self, title: str, target: object, **values: Any) -> None:
        self.title, self.target, self._values = title, target, values

    def apply(self) -> None:
        self._values = swap(self.target, self._values)

    def revert(self) -> None:
        self.apply()  # Swapping twice restores.


@dataclass
class Together:
    """Several edits that are done and undone as one."""

    title: str
    edits: Sequence[Edit]

    def apply(self) -> None:
        for done, edit in enumerate(self.edits):
            try:
                edit.apply()
            except Exception:
                Together(self.title, self.edits[:done]).revert()
                raise

    def revert(self) -> None:
        for edit in reversed(self.edits):
            edit.revert()


class History:
    """Every edit since the study was opened. Each of `listeners` gets an edit once it is done or undone."""

    def __init__(self) -> None:
        self.listeners: list[Callable[[Edit], None]] = []
        self._done: list[Edit] = []
        self._undone: list[Edit] = []
        self._saved: object = None

    @property
    def to_undo(self) -> Edit | None:
        return self._done[-1] if self._done else None

    @property
    def to_redo(self) -> Edit | None:
        return self._undone[-1] if self._undone else None

    @property
    def is_clean(self) -> bool:
        """Whether the study is as it was last saved."""
        return self.to_undo is self._saved

    def mark_saved(self, last: Edit | None) -> None:
        """Record that the file holds the state after `last`. Edits made while it was written stay unsaved."""
        self._saved = last

    def mark_unsaved(self) -> None:
        """Record that no state of this history is on disk, as after a recovery."""
        self._saved = object()

    def do(self, edit: Edit) -> None:
        edit.apply()
        self._done.append(edit)
        self._undone.clear()
        self._announce(edit)

    def undo(self) -> None:
        if self._done:
            self._done[-1].revert()
            self._undone.append(self._done.pop())
            self._announce(self._undone[-1])

    def redo(self) -> None:
        if self._undone:
            self._undone[-1].apply()
            self._done.append(self._undone.pop())
            self._announce(self._done[-1])

    def _announce(self, edit: Edit) -> None:
        for listener in self.listeners:
            listener(edit)
