"""Tells the user how the calibration was read, and what the markers could not decide."""

from __future__ import annotations

import logging
from collections.abc import Sequence

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.markers.camera import triangulate
from foveate.markers.readings import DLT_ORIGINS, Reading, named_pair
from foveate.markers.video import Video

log = logging.getLogger(__name__)


def explain_choice(
    tied: Sequence[Reading], pixels: Array, videos: Sequence[Video], cameras: int, is_stated: bool
) -> list[str]:
    """`tied` all fit the matched `pixels` as well as the best, and the first is taken.

    Another pair of the calibration's `cameras` would give wholly other points, so that tie is refused.
    """
    chosen, notes = tied[0], []
    log.info(
        "Took cameras %s, DLT origin %r, turned %s; %d readings fit",
        chosen.pair,
        chosen.origin,
        chosen.turned,
        len(tied),
    )
    if cameras > 2:
        pairs = [" and ".join(str(k + 1) for k in pair) for pair in dict.fromkeys(each.pair for each in tied)]
        if len(pairs) > 1 and chosen.pair != named_pair(videos):
            raise InputError(
                f"{videos[0].name} and {videos[1].name}: the markers fit cameras {pairs[0]} as well as "
                f"{pairs[1]}. Put each camera's number in its video's name, as in cam3.avi, or give only "
                "those two cameras."
            )
        reason = "as their names say" if len(pairs) > 1 else "which the markers fit best"
        notes.append(f"The videos are from cameras {pairs[0]} of the calibration's {cameras}, {reason}.")
    rivals = [each for each in tied[1:] if each.pair == chosen.pair]

    def shift(others: Sequence[Reading]) -> str:
        points = [triangulate(each.cameras, pixels.astype(float))[0] for each in (chosen, *others)]
        largest = np.nanmedian(np.linalg.norm(points[1:] - points[0], axis=-1), axis=(1, 2)).max()
        return f"the 3D points by about {largest:.2g} calibration units"

    if others := [each for each in rivals if each.origin != chosen.origin]:
        alternatives = " or ".join(dict.fromkeys(DLT_ORIGINS[each.origin] for each in others))
        notes.append(
            "The markers cannot tell how the DLT file counts pixels. It was taken as "
            f"{DLT_ORIGINS[chosen.origin]}; {alternatives} fits as well, and would move {shift(others)}. "
            "If you know, state it with --dlt-origin, or under DLT pixels in the Tracking panel."
        )
    elif chosen.origin:
        reason = "as you stated" if is_stated else "which the markers fit best"
        notes.append(f"The DLT file counts pixels {DLT_ORIGINS[chosen.origin]}, {reason}.")
    if turned := [video.name for video, turn in zip(videos, chosen.turned, strict=True) if turn]:
        notes.append(
            f"The calibration is for {' and '.join(turned)} upside down, as XMALab shows a cine with a flip "
            "flag, and was turned to fit. To take the 2D points to XMALab, import them with y up."
        )
    if others := [each for each in rivals if each.turned != chosen.turned and each.origin == chosen.origin]:
        notes.append(
            "The markers cannot tell whether the calibration is for the cine upside down, as XMALab "
            f"shows it. That would mirror and move {shift(others)}: check left against right."
        )
    return notes
