"""Makes input fields behave among a workspace's single-key shortcuts and scrolling panels."""

from typing import cast

from PyQt6.QtCore import QEvent, QObject, Qt, pyqtSlot
from PyQt6.QtGui import QKeyEvent
from PyQt6.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QLineEdit, QSlider, QWidget

Key = Qt.Key
VERTICAL_KEYS = Key.Key_Up, Key.Key_Down, Key.Key_PageUp, Key.Key_PageDown
SLIDER_KEYS = *VERTICAL_KEYS, Key.Key_Left, Key.Key_Right, Key.Key_Home, Key.Key_End


class FieldGuard(QObject):
    """A field with the focus keeps its arrow keys, and one without it ignores the wheel."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._refuse_handover)

    @pyqtSlot(QWidget, QWidget)
    def _refuse_handover(self, old: QWidget | None, new: QWidget | None) -> None:
        """When a pressed button goes, Qt gives the keyboard to the next field, which then eats the keys."""
        is_field = isinstance(new, QAbstractSpinBox | QComboBox | QLineEdit | QSlider)
        if (
            old
            and new
            and is_field
            and old.window() is new.window()
            and not (old.isVisible() and old.isEnabled())
        ):
            new.clearFocus()

    def guard(self, panel: QWidget) -> None:
        for field in panel.findChildren((QAbstractSpinBox, QComboBox, QSlider)):
            if field.focusPolicy() == Qt.FocusPolicy.WheelFocus:
                field.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            field.installEventFilter(self)  # Installing twice has no effect.

    def eventFilter(self, field: QObject | None, event: QEvent | None) -> bool:
        if event is None or not isinstance(field, QWidget):
            return False
        if event.type() == QEvent.Type.Wheel and not field.hasFocus():
            event.ignore()  # It goes on to the panel, which scrolls.
            return True
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            is_kept = event.key() in (SLIDER_KEYS if isinstance(field, QSlider) else VERTICAL_KEYS)
            event.setAccepted(is_kept)
            return is_kept
        return False
