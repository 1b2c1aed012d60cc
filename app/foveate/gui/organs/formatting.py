"""What the window tells the user after a run, and what to do next."""

from foveate.study.organs.entry import Entry, Review
from foveate.study.organs.part import OrgansPart
from foveate.study.organs.results.formatting import signature


def verdict(entry: Entry) -> str:
    return f"{entry.review.capitalize()} {signature(entry)}".strip() + "."


def outcome(part: OrgansPart) -> str:
    """What came of the last run."""
    found = sum(entry.state in ("whole", "partial") for entry in part.organs)
    doubted = ", ".join(entry.name for entry in part.organs if entry.doubt and not entry.is_final)
    has_own = any(entry.is_edited or entry.is_final for entry in part.organs)
    return (
        f"Outlined {found} {'organ' if found == 1 else 'organs'} (body region: {part.district})."
        + f" Check {doubted}." * bool(doubted)
        + " What you drew or accepted was kept." * has_own
    )


def next_step(part: OrgansPart | None, entry: Entry | None) -> str:
    if part is None:
        return "Open a scan first."
    if entry is None:
        return "Press Segment to outline the organs that Foveate knows.\n\nFor any other, press Add organ."
    if entry.review != Review.OPEN:
        is_last = all(other.review != Review.OPEN for other in part.organs)
        following = "Every organ is reviewed." if is_last else "Add a comment, or choose the next organ (.)."
        return f"{verdict(entry)} {following}"
    if entry.state == "absent" and not entry.is_edited:
        return "If it is in the scan after all, put its fovea there under Attention, or draw it."
    if entry.state or entry.is_imported:
        again = " Training learns from your corrections." if entry.labelled else ""
        return f"Scroll through the outline, correct it if need be, then accept or reject it.{again}"
    if entry.is_completed:
        return "Mend it with the brush or the eraser: each stroke corrects the part round it. Then accept it."
    count, views = len(entry.labelled), len({axis for axis, _ in entry.labelled})
    if views == 3 or (entry.drawn.voxels.any() and not count):
        return "Press Complete to find the whole organ."
    if count > 3:
        return f"{count} slices are labelled. Press Complete, or Train on this scan."
    so_far = f" ({views} of 3 so far)" if views else ""
    return f"Outline it once in each view, where it is large{so_far}. Then press Complete."
