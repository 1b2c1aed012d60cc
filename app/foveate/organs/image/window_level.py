"""The usual windows for CT, as width and level in HU."""

CT_WINDOWS = {
    "Soft tissue": (400, 40),
    "Lung": (1500, -600),
    "Bone": (1800, 400),
    "Brain": (80, 40),
    "Liver": (150, 60),
}


def ct_levels(name: str) -> tuple[float, float]:
    """The values shown as black and white."""
    width, level = CT_WINDOWS[name]
    return level - width / 2, level + width / 2


def window_for(hounsfield: float) -> str:
    """The window in which an organ of this mean value is read."""
    low, high = ct_levels("Soft tissue")
    return "Lung" if hounsfield < low else "Bone" if hounsfield > high else "Soft tissue"
