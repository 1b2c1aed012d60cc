"""The list of organs, and the review of the chosen one."""

from collections.abc import Callable

from PyQt6.QtCore import QSignalBlocker, Qt
from PyQt6.QtGui import QColor, QIcon
from PyQt6.QtWidgets import (
    QColorDialog,
    QLineEdit,
    QSizePolicy,
    QSlider,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from foveate.errors import InputError
from foveate.gui import settings, theme
from foveate.gui.organs.formatting import next_step, verdict
from foveate.gui.organs.session import Session
from foveate.gui.organs.views.drawing import colour_of
from foveate.gui.widgets import controls, dialogs
from foveate.gui.widgets.hint import Hinted
from foveate.study.history import Assign, Edit
from foveate.study.organs import edits
from foveate.study.organs.entry import Entry, Review
from foveate.study.organs.results.formatting import expected_dice, millilitres, remarks

MARKS = {Review.ACCEPTED: ("check-circle", theme.GOOD), Review.REJECTED: ("close-circle", theme.BAD)}
LONGEST_COMMENT, LONGEST_CASE_LABEL = 300, 80
QUALITY_TIP = "The Dice that the model expects of its outline: 1 is perfect"
WHILE_TRAINING = "Watch the outlines improve. Stop and keep ends the training early."


class TextField(QLineEdit):
    """Text that is in the study from the first key, so a save never misses it, yet is undone as a whole."""

    def __init__(self, session: Session, title: str, attribute: str, placeholder: str, longest: int) -> None:
        super().__init__()
        self._session, self._title, self._attribute = session, title, attribute
        self._target: object = None
        self._last: Assign | None = None
        self._is_typing = False
        self.setPlaceholderText(placeholder)
        self.setMaxLength(longest)
        self.textEdited.connect(self._store)
        self.returnPressed.connect(self.clearFocus)

    def show_of(self, target: object) -> None:
        self._target, text = target, getattr(target, self._attribute, "")
        self.setEnabled(target is not None)
        if not self._is_typing and text != self.text():
            self.setText(text)

    def _store(self, text: str) -> None:
        history, self._is_typing = self._session.shell.study.history, True
        if self._last and history.to_undo is self._last and self._last.target is self._target:
            history.undo()
        self._last = Assign(self._title, self._target, **{self._attribute: text})
        self._session.do(self._last)
        self._is_typing = False


class OrganPanel(QWidget):
    def __init__(self, session: Session, above: QWidget, below: QWidget) -> None:
        super().__init__()
        self._session = session
        self.tree = self._make_tree()
        self._hinted = Hinted(self.tree, "")
        self._hinted.setSizePolicy(
            QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored
        )  # It gives way first.
        self._hinted.setMinimumHeight(110)
        self.add_button = controls.button(
            "Add organ", self.add, "plus", "Name an organ, to outline it yourself"
        )
        self._changers = controls.row(
            controls.icon_button("pencil-outline", "Rename the chosen organ", self.rename),
            controls.icon_button("palette-outline", "Change its colour", self.recolour),
            controls.icon_button("delete-outline", "Delete it", self.delete),
            spacing=0,
        )
        self.accept_button = controls.button(
            "Accept",
            lambda: self.review(Review.ACCEPTED),
            "check",
            "The outline is right (A). No run will change it, and an edit takes this back.",
        )
        self.reject_button = controls.button(
            "Reject",
            lambda: self.review(Review.REJECTED),
            "close",
            "The outline is wrong (X). It is not exported.",
        )
        for button in self.accept_button, self.reject_button:
            button.setCheckable(True)
        self.accept_all_button = controls.button(
            "Accept all", self.accept_all, "check-all", "Accept every organ that has no verdict yet (Shift+A)"
        )
        self.reviewer = self._make_reviewer()
        self.comment = TextField(session, "Comment", "comment", "Comment on this organ", LONGEST_COMMENT)
        self.case_label = TextField(
            session, "Case label", "case_label", "Case label, for the report", LONGEST_CASE_LABEL
        )
        self.opacity = QSlider(Qt.Orientation.Horizontal)
        self.opacity.setRange(5, 100)
        self.opacity.setTracking(False)
        self.opacity.setToolTip("The chosen organ's opacity in the 3D view, in per cent")
        self.opacity.valueChanged.connect(lambda percent: self._assign("Opacity", opacity=percent / 100))
        self.remarks = controls.label(role="warning", wrap=True)
        self.advice = controls.label(role="muted", wrap=True)
        self._details = controls.column(
            self.remarks,
            controls.row(self.accept_button, self.reject_button),
            self.comment,
            controls.row(self.reviewer, self.accept_all_button),
            controls.row(controls.label("3D opacity", "muted"), self.opacity),
        )
        buttons = controls.row(self.add_button, None, self._changers)
        controls.fill(
            self, above, self._hinted, buttons, self._details, self.advice, self.case_label, below, margin=6
        )
        session.changed.connect(self._refresh)
        session.shell.jobs.changed.connect(self._refresh)
        session.analysis.updated.connect(self._refresh)

    def add(self) -> bool:
        """Gives whether an organ was added. It is then the chosen one, and a drawing tool is in hand."""
        part = self._session.part
        if not (
            part and self._ask_name("What is the organ called?", "", lambda name: edits.add_organ(part, name))
        ):
            return False
        if self._session.tool not in ("Brush", "Fill", "Scribble"):
            self._session.set_option("tool", "Polygon")
        self._session.shell.refresh_actions()
        return True

    def rename(self) -> None:
        part, entry = self._session.part, self._session.selected
        if part and entry:
            self._ask_name(
                "What should it be called?", entry.name, lambda name: edits.rename_organ(part, entry, name)
            )

    def recolour(self) -> None:
        if entry := self._session.selected:
            colour = QColorDialog.getColor(QColor(*colour_of(entry)), self, "The organ's colour")
            if colour.isValid():
                self._assign("Change colour", colour=(colour.red(), colour.green(), colour.blue()))

    def delete(self) -> None:
        if (part := self._session.part) and (entry := self._session.selected):
            self._session.do(edits.delete_organ(part, entry))

    def review(self, review: Review) -> None:
        """Giving the same verdict again takes it back. The organ stays chosen, so that a comment is on it."""
        if entry := self._session.selected:
            given = Review.OPEN if entry.review == review else review
            self._session.do(edits.review_organ(entry, given, self.reviewer.text().strip()))
            if entry.is_rejected:
                self.comment.setFocus()

    def accept_all(self) -> None:
        if self._session.part and self.has_unreviewed:
            self._session.do(edits.accept_all(self._session.part, self.reviewer.text().strip()))

    @property
    def has_unreviewed(self) -> bool:
        return any(entry.review == Review.OPEN for entry in self._session.organs)

    def _make_reviewer(self) -> QLineEdit:
        field = QLineEdit(settings.store().value("reviewer", "", str))
        field.setPlaceholderText("Your name")
        field.setToolTip("Each verdict records this name, and the time")
        field.setMaxLength(LONGEST_CASE_LABEL)
        field.textEdited.connect(lambda name: settings.store().setValue("reviewer", name))
        field.returnPressed.connect(field.clearFocus)
        return field

    def _ask_name(self, question: str, name: str, edit: Callable[[str], Edit]) -> bool:
        fault = ""
        while (answer := dialogs.ask_text(self, fault + question, name)) is not None:
            try:
                self._session.do(edit(answer))
                return True
            except InputError as error:
                fault, name = f"{error}.\n", answer
        return False

    def _assign(self, title: str, **values: object) -> None:
        if self._session.selected:
            self._session.do(Assign(title, self._session.selected, **values))

    def _make_tree(self) -> QTreeWidget:
        tree = controls.table("Organ", "mL", "Quality", "")
        tree.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # Names differ at the end: left and right.
        tree.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        if header := tree.header():
            header.setMinimumSectionSize(24)
        if headings := tree.headerItem():
            headings.setToolTip(2, QUALITY_TIP)
        tree.currentItemChanged.connect(
            lambda item, _: self._session.select(self._entry(item)) if item else None
        )
        tree.itemClicked.connect(lambda item, _: self._session.select(self._entry(item), go=True))
        tree.itemDoubleClicked.connect(lambda *_: self.rename())
        tree.itemChanged.connect(self._switch_visible)
        return tree

    def _entry(self, item: QTreeWidgetItem) -> Entry:
        return self._session.organs[self.tree.indexOfTopLevelItem(item)]

    def _switch_visible(self, item: QTreeWidgetItem) -> None:
        is_visible = item.checkState(0) == Qt.CheckState.Checked
        self._session.do(
            Assign("Show organ" if is_visible else "Hide organ", self._entry(item), is_visible=is_visible)
        )

    def _refresh(self) -> None:
        session, entry = self._session, self._session.selected
        with QSignalBlocker(self.tree):
            if self.tree.topLevelItemCount() != len(session.organs):
                self.tree.clear()
                self.tree.addTopLevelItems(QTreeWidgetItem() for _ in session.organs)
            for row, listed in enumerate(session.organs):
                if item := self.tree.topLevelItem(row):
                    self._fill(item, listed)
        self.tree.setColumnHidden(2, all(listed.quality is None for listed in session.organs))
        advice = WHILE_TRAINING if session.is_training else next_step(session.part, entry)
        self._hinted.set_hint("" if session.organs else advice)
        self.advice.setText(advice if entry else "")
        self.add_button.setEnabled(session.part is not None)
        self._changers.setEnabled(entry is not None)
        self._details.setVisible(entry is not None)
        self.accept_all_button.setEnabled(self.has_unreviewed)
        self.comment.show_of(entry)
        self.case_label.show_of(session.part and session.part.phases[0])
        if entry:
            self.comment.setPlaceholderText(f"Comment on {entry.name}")
            self.remarks.setText(remarks(entry))
            self.remarks.setVisible(bool(remarks(entry)))
            self.accept_button.setChecked(entry.review == Review.ACCEPTED)
            self.reject_button.setChecked(entry.review == Review.REJECTED)
            with QSignalBlocker(self.opacity):
                self.opacity.setValue(round(100 * entry.opacity))

    def _fill(self, item: QTreeWidgetItem, entry: Entry) -> None:
        result = self._session.analysis.latest(entry)
        volume = result.measures.volume_ml if result else None
        remark = ("alert", theme.WARNING) if entry.doubt else ("information-outline", theme.MUTED)
        mark = MARKS.get(entry.review, remark if remarks(entry) else None)
        item.setText(0, entry.name)
        item.setIcon(0, theme.swatch(colour_of(entry)))
        item.setCheckState(0, Qt.CheckState.Checked if entry.is_visible else Qt.CheckState.Unchecked)
        item.setToolTip(0, controls.tooltip(f"{entry.name}: {entry.origin}. The tick shows or hides it."))
        nothing = "…" if volume is None else "absent" if entry.is_absent else "empty"
        item.setText(1, millilitres(volume) if volume else nothing)
        item.setText(2, expected_dice(entry))
        item.setToolTip(2, QUALITY_TIP)
        for column in 1, 2:
            item.setTextAlignment(column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        item.setIcon(3, theme.icon(*mark) if mark else QIcon())
        item.setToolTip(3, controls.tooltip(f"{verdict(entry)} {remarks(entry)}"))
        if entry is self._session.selected:
            self.tree.setCurrentItem(item)
