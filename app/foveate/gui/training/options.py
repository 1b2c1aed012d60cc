"""A training's settings, declared as data and shown as a form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from PyQt6.QtWidgets import QComboBox, QFormLayout, QSpinBox, QWidget

from foveate.gui.widgets import controls


@dataclass(frozen=True)
class Choice:
    key: str
    title: str
    values: Mapping[str, Any]  # by the words shown; the first is the default
    tip: str = ""


@dataclass(frozen=True)
class Number:
    """A whole number. With no `default` it starts as "automatic", whose value is None."""

    key: str
    title: str
    least: int
    most: int
    default: int | None = None
    unit: str = ""
    tip: str = ""
    step: int = 1


class OptionsForm(QWidget):
    def __init__(self, options: Sequence[Choice | Number]) -> None:
        super().__init__()
        self._options = options
        self.fields = {option.key: _field(option) for option in options}
        form = QFormLayout(self)
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(4)
        for option in options:
            self.fields[option.key].setToolTip(controls.tooltip(option.tip))
            form.addRow(option.title, self.fields[option.key])

    def values(self) -> dict[str, Any]:
        return {option.key: self._value(option) for option in self._options}

    def describe(self) -> str:
        """The settings that differ from their defaults."""
        words = []
        for option in self._options:
            field = self.fields[option.key]
            if isinstance(field, QComboBox) and field.currentIndex():
                words.append(f"{option.title.lower()} {field.currentText()}")
            elif (
                isinstance(field, QSpinBox)
                and isinstance(option, Number)
                and self._value(option) != option.default
            ):
                words.append(f"{option.title.lower()} {field.text()}")
        return ", ".join(words)

    def _value(self, option: Choice | Number) -> Any:
        field = self.fields[option.key]
        if isinstance(field, QComboBox):
            assert isinstance(option, Choice)
            return option.values[field.currentText()]
        return None if isinstance(option, Number) and field.value() < option.least else field.value()


def _field(option: Choice | Number) -> QComboBox | QSpinBox:
    if isinstance(option, Choice):
        choice = QComboBox()
        choice.addItems(option.values)
        return choice
    number = QSpinBox()
    number.setRange(option.least - option.step * (option.default is None), option.most)
    number.setSingleStep(option.step)
    number.setSuffix(f" {option.unit}".rstrip())
    number.setSpecialValueText("automatic" if option.default is None else "")
    number.setValue(number.minimum() if option.default is None else option.default)
    return number
