"""Boxes for numbers that are settings of the study."""

from collections.abc import Callable

from PyQt6.QtWidgets import QDoubleSpinBox


def number_box(
    changed: Callable[[float], object], most: float, decimals: int, unit: str, at_zero: str, tip: str
) -> QDoubleSpinBox:
    """`changed` hears of a typed number once it is whole. `at_zero`, if not empty, shows in place of 0."""
    box = QDoubleSpinBox()
    box.setDecimals(decimals)
    box.setRange(0, most)
    box.setSuffix(unit)
    box.setSpecialValueText(at_zero)
    box.setToolTip(tip)
    box.setMinimumWidth(60)
    box.setKeyboardTracking(False)
    box.valueChanged.connect(changed)
    return box


def show_number(box: QDoubleSpinBox, value: float, limits: tuple[float, float] | None = None) -> None:
    """Without calling `changed`."""
    box.blockSignals(True)
    if limits:
        box.setRange(*limits)
    box.setValue(value)
    box.blockSignals(False)
