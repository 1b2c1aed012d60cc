"""Runs the tools that change a whole organ off the GUI thread, each as one step of Undo."""

from collections.abc import Callable
from functools import partial

from foveate.arrays import Array
from foveate.gui.organs.session import Session
from foveate.gui.widgets import dialogs
from foveate.organs.editing import morphology, selection
from foveate.organs.image.mask import Mask, Organ
from foveate.study.history import Edit
from foveate.study.organs import shaping
from foveate.study.organs.entry import Entry

LARGEST_MM, LARGEST_ML = 50.0, 10_000.0
COMPLETED = "Where it is wrong, one stroke of the brush or the eraser mends the part round it."


class Shaper:
    """Everything acts on the chosen organ."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._last_answers: dict[str, float] = {}

    def complete(self) -> None:
        scan = self._session.scan

        def work(organ: Organ) -> Mask:
            from foveate.organs.editing.completion import complete

            return complete(scan, organ)

        self._session.shell.complain("")
        self._run("Complete", work, shaping.adopt_completion, shaping.marked_organ, COMPLETED)

    def threshold(self) -> None:
        scan, (low, high), is_within = (
            self._session.scan,
            self._session.grey_range,
            self._session.stays_within,
        )
        self._change(
            "Threshold", lambda mask: selection.thresholded(scan, low, high, mask if is_within else None)
        )

    def grow_region(self, seed: Array, tolerance: float, adds: bool) -> None:
        scan, combine = self._session.scan, morphology.union if adds else morphology.difference
        self._change("Grow region", lambda mask: combine(mask, selection.grown_region(scan, seed, tolerance)))

    def cut(self, projection: Array, stencil: Array, keeps: bool) -> None:
        """Cut away what is seen through `stencil`, or else all the rest."""
        seen = partial(
            selection.seen_through, grid=self._session.scan.grid, projection=projection, stencil=stencil
        )
        self._change("Scissors", seen if keeps else lambda mask: morphology.difference(mask, seen(mask)))

    def keep_largest(self) -> None:
        self._change("Keep largest island", partial(morphology.largest_part, grid=self._session.scan.grid))

    def remove_islands(self) -> None:
        grid = self._session.scan.grid
        if smallest := self._ask("Remove the islands smaller than", "ml", 1.0, 0.001, LARGEST_ML):
            self._change(
                "Remove small islands", lambda mask: morphology.without_islands(mask, grid, smallest)
            )

    def fill_holes(self, in_slices: bool) -> None:
        across = self._session.plane.axis if in_slices else None
        self._change("Fill holes", partial(morphology.holes_filled, across=across))

    def smooth(self) -> None:
        self._by_millimetres("Smooth", "Smooth away detail finer than", morphology.smoothed, 4)

    def grow(self) -> None:
        self._by_millimetres("Grow", "Grow the organ by", morphology.grown, 2)

    def shrink(self) -> None:
        self._by_millimetres("Shrink", "Shrink the organ by", morphology.shrunk, 2)

    def combine(self, title: str, question: str, operation: Callable[[Mask, Mask], Mask]) -> None:
        session = self._session
        others = {entry.name: entry for entry in session.organs if entry is not session.selected}
        if name := dialogs.choose(session.shell, question, list(others)):
            other = others[name].mask.trimmed()
            self._change(title, lambda mask: operation(mask, other))

    def _by_millimetres(self, title: str, question: str, operation: Callable[..., Mask], voxels: int) -> None:
        grid = self._session.scan.grid
        finest = float(grid.spacing.min())
        if size := self._ask(
            question, "mm", round(voxels * finest + 0.05, 1), finest / 2, LARGEST_MM * max(finest, 1)
        ):
            self._change(title, lambda mask: operation(mask, grid, size))

    def _ask(self, question: str, unit: str, usual: float, least: float, most: float) -> float | None:
        offered = self._last_answers.get(question, usual)
        if answer := dialogs.ask_number(self._session.shell, question, unit, offered, least, most):
            self._last_answers[question] = answer
        return answer

    def _change(self, title: str, operation: Callable[[Mask], Mask]) -> None:
        self._run(title, lambda organ: operation(organ.mask), partial(shaping.change, title=title))

    def _run(
        self,
        title: str,
        work: Callable[[Organ], Mask],
        adopt: Callable[[Entry, Mask], Edit | None],
        copy: Callable[[Entry], Organ] = Entry.organ,
        advice: str = "",
    ) -> None:
        session, entry = self._session, self._session.selected
        if entry is None:
            return
        organ, state = copy(entry), (entry.revision, entry.labelled)

        def done(mask: Mask) -> None:
            if state != (entry.revision, entry.labelled):
                session.shell.say(f"{title}: not done, since {entry.name} was changed meanwhile.")
            elif edit := adopt(entry, mask):
                session.do(edit)
                session.shell.say(advice)
            else:
                session.shell.say(f"{title}: {entry.name} stays as it was.")

        session.shell.jobs.run(title, lambda progress: work(organ), done)
