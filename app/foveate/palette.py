"""The colours of markers, organs and curves over an image, which colour-blind users can tell apart."""

from typing import TypeAlias

Colour: TypeAlias = tuple[int, int, int]

# After Okabe and Ito, with the dark colours lightened to stand out on X-rays, and white for black.
PALETTE: tuple[Colour, ...] = (
    (86, 180, 233),
    (230, 159, 0),
    (0, 190, 140),
    (240, 228, 66),
    (214, 131, 177),
    (230, 94, 20),
    (70, 115, 255),
    (235, 235, 235),
)


def shade(index: int) -> Colour:
    """The palette, then darker, then paler, so that twenty organs do not share eight colours."""
    again, place = divmod(index, len(PALETTE))
    kept, added = ((1, 0), (0.75, 0), (0.5, 105))[again % 3]
    red, green, blue = (round(kept * value + added) for value in PALETTE[place])
    return red, green, blue
