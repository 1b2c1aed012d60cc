"""What an empty panel shows: the thing to do next."""

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QStackedWidget, QWidget

from foveate.gui.widgets import controls


class Hinted(QStackedWidget):
    """Shows `content`, or in its place a hint with any buttons under it."""

    def __init__(self, content: QWidget, hint: str, *buttons: QWidget) -> None:
        super().__init__()
        self.content = content
        self._label = controls.label(role="muted", wrap=True)
        self._label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.addWidget(content)
        offered = controls.row(None, controls.column(*buttons), None)
        self.addWidget(controls.column(None, self._label, offered, None, margin=12))
        self.set_hint(hint)

    @property
    def hint(self) -> str:
        return self._label.text()

    def set_hint(self, hint: str) -> None:
        """An empty hint shows the content."""
        self._label.setText(hint)
        self.setCurrentIndex(1 if hint else 0)
