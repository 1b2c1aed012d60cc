"""The table of a cohort's cases, with how far the review of each has got."""

from collections.abc import Callable, Mapping

from PyQt6.QtWidgets import QDialog, QHeaderView, QTreeWidgetItem, QWidget

from foveate.gui import theme
from foveate.gui.widgets import controls
from foveate.study.cohort import CaseState
from foveate.study.organs.entry import Review, to_the_minute

HEADINGS = "Case", "State", "Accepted", "Rejected", "To do", "Reviewer", "Last verdict", "To check"
MARKS = {
    "reviewed": ("check-circle", theme.GOOD),
    "partly reviewed": ("circle-half-full", theme.WARNING),
    "failed": ("close-circle", theme.BAD),
    "cannot be read": ("close-circle", theme.BAD),
}
NO_MARK = "circle-outline", theme.MUTED


class CaseTable(QDialog):
    def __init__(
        self, parent: QWidget, open_case: Callable[[str], object], export: Callable[[], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("All cases")
        self.resize(940, 480)
        self.tree, self.total = controls.table(*HEADINGS), controls.label()
        self.tree.setStyleSheet("QTreeView::item { padding: 2px 10px 2px 0; }")
        if header := self.tree.header():
            header.setSectionResizeMode(0, QHeaderView.ResizeMode.ResizeToContents)
            header.setSectionResizeMode(len(HEADINGS) - 1, QHeaderView.ResizeMode.Stretch)
        self.tree.itemActivated.connect(lambda item, _: open_case(item.text(0)))
        self.export_button = controls.button(
            "Export reviewed results…",
            export,
            "export",
            "One table of the accepted organs, and the labels of each fully reviewed case",
        )
        close = controls.button("Close", self.close)
        for button in self.export_button, close:
            button.setAutoDefault(False)
        hint = controls.label("Double-click a case to open it.", "muted")
        controls.fill(
            self, self.tree, controls.row(self.total, hint, None, self.export_button, close), margin=8
        )

    def show_states(self, states: Mapping[str, CaseState], notes: Mapping[str, str], current: int) -> None:
        self.tree.clear()
        for name, state in states.items():
            counts = (state.verdicts[verdict] for verdict in (Review.ACCEPTED, Review.REJECTED, Review.OPEN))
            cells = [name, state.summary, *(str(count or "") for count in counts), state.reviewers]
            note = notes.get(name, state.doubts)
            item = QTreeWidgetItem([*cells, to_the_minute(state.reviewed_at), note])
            item.setIcon(1, theme.icon(*MARKS.get(state.summary, NO_MARK)))
            item.setToolTip(len(HEADINGS) - 1, controls.tooltip(note))
            self.tree.addTopLevelItem(item)
        self.tree.setCurrentItem(self.tree.topLevelItem(current))
        reviewed = sum(state.summary == "reviewed" for state in states.values())
        self.total.setText(f"{reviewed} of {len(states)} reviewed.")
        self.export_button.setEnabled(any(state.verdicts[Review.ACCEPTED] for state in states.values()))
