"""The questions that the window asks. Each returns None, or nothing, if the user cancels."""

import math
from collections.abc import Sequence
from pathlib import Path

from PyQt6.QtCore import QPoint, Qt
from PyQt6.QtWidgets import QFileDialog, QInputDialog, QLabel, QListView, QMessageBox, QWidget

from foveate.gui import settings

WIDEST_LIST = 1000


def ask(parent: QWidget, question: str, *answers: str, detail: str = "") -> str | None:
    """One of `answers`, of which the first is the default. There is always a Cancel button too."""
    box = QMessageBox(QMessageBox.Icon.Question, "Foveate", "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{question}\n\n{detail}".strip())
    buttons = {box.addButton(answer, QMessageBox.ButtonRole.AcceptRole): answer for answer in answers}
    box.addButton(QMessageBox.StandardButton.Cancel)
    box.setDefaultButton(next(iter(buttons)))
    box.exec()
    box.deleteLater()
    return next((answer for button, answer in buttons.items() if button is box.clickedButton()), None)


def ask_text(parent: QWidget, question: str, text: str = "") -> str | None:
    dialog = QInputDialog(parent)
    dialog.setTextValue(text)
    return _answer(dialog, question)


def ask_number(
    parent: QWidget, question: str, unit: str, value: float, least: float, most: float
) -> float | None:
    dialog = QInputDialog(parent)
    dialog.setInputMode(QInputDialog.InputMode.DoubleInput)
    dialog.setDoubleDecimals(max(1, -math.floor(math.log10(least))))
    dialog.setDoubleRange(least, most)
    dialog.setDoubleValue(value)
    return None if _answer(dialog, f"{question} (in {unit})") is None else dialog.doubleValue()


def choose(parent: QWidget, question: str, choices: Sequence[str]) -> str | None:
    dialog = QInputDialog(parent)
    dialog.setOption(QInputDialog.InputDialogOption.UseListViewForComboBoxItems)
    dialog.setComboBoxItems(choices)
    listed = next(view for view in dialog.findChildren(QListView) if view.parent() is dialog)
    listed.setCurrentIndex(listed.indexAt(QPoint(0, 0)))
    listed.setWordWrap(True)  # Choices often differ only at their ends.
    listed.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    listed.setMinimumWidth(min(listed.sizeHintForColumn(0) + 24, WIDEST_LIST))
    return _answer(dialog, question)


def open_files(parent: QWidget, title: str, filters: str = "") -> list[Path]:
    """`filters` is in Qt's form: "Videos (*.avi *.mp4);;All files (*)"."""
    return _browse(QFileDialog(parent, title, filter=filters), QFileDialog.FileMode.ExistingFiles)


def open_file(parent: QWidget, title: str, filters: str = "") -> Path | None:
    chosen = _browse(QFileDialog(parent, title, filter=filters), QFileDialog.FileMode.ExistingFile)
    return next(iter(chosen), None)


def open_folder(parent: QWidget, title: str) -> Path | None:
    return next(iter(_browse(QFileDialog(parent, title), QFileDialog.FileMode.Directory)), None)


def save_file(parent: QWidget, title: str, name: str, filters: str = "") -> Path | None:
    """`name` is the name offered. One typed without an ending gets that of the chosen filter."""
    dialog = QFileDialog(parent, title, filter=filters)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(_first_ending(filters) or Path(name).suffix)
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(_first_ending(chosen)))
    return next(iter(_browse(dialog, QFileDialog.FileMode.AnyFile, name)), None)


def _first_ending(filters: str) -> str:
    return filters.partition("*.")[2].partition(")")[0].partition(" ")[0]


def _browse(dialog: QFileDialog, mode: QFileDialog.FileMode, name: str = "") -> list[Path]:
    dialog.setFileMode(mode)
    dialog.setDirectory(settings.store().value("folder", str(Path.cwd()), str))
    dialog.selectFile(name)
    chosen = [Path(name) for name in dialog.selectedFiles()] if dialog.exec() else []
    dialog.deleteLater()
    if chosen:
        settings.store().setValue("folder", str(chosen[0].parent))
    return chosen


def _answer(dialog: QInputDialog, question: str) -> str | None:
    dialog.setWindowTitle("Foveate")
    dialog.setLabelText(question)
    for label in dialog.findChildren(QLabel):
        label.setTextFormat(Qt.TextFormat.PlainText)
    accepted = dialog.exec()
    dialog.deleteLater()
    return dialog.textValue() if accepted else None
