"""The line across the window that says what went wrong."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFrame, QHBoxLayout, QLabel

from foveate.gui import theme
from foveate.gui.widgets import controls


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        sign = QLabel()
        sign.setPixmap(theme.icon("alert", theme.WARNING).pixmap(18))
        self._label = controls.label(wrap=True)
        self._label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._label.setMinimumWidth(100)  # A long path must not widen the window.
        layout = QHBoxLayout(self)
        layout.setContentsMargins(10, 4, 6, 4)
        layout.addWidget(sign)
        layout.addWidget(self._label, 1)
        layout.addWidget(controls.icon_button("close", "Dismiss", lambda: self.set_text("")))
        self.hide()

    def text(self) -> str:
        return self._label.text()

    def set_text(self, text: str) -> None:
        self._label.setText(text)
        self.setVisible(bool(text))
