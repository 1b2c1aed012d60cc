"""Beats, found in the size of the chamber, and the mean beat."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import mean_and_deviation

LEAST_SWING = 0.01  # of the size
SHORTEST = 5  # frames
LONGEST_GAP = 0.2  # of a beat


class Beat(NamedTuple):
    start: int  # end-diastole
    end_systole: int
    end: int  # the next end-diastole


@dataclass(frozen=True, eq=False)
class MeanBeat:
    frames: Array  # from end-diastole
    mean: Array
    deviation: Array  # between beats


def find_beats(size: Array) -> list[Beat]:
    """The whole beats in `size` (frames,). A swing that noise could give is none."""
    frames = np.flatnonzero(np.isfinite(size))
    if len(frames) <= SHORTEST:
        return []
    known = size[frames]
    noise = 1.4826 * np.median(np.abs(np.diff(known, 4))) / np.sqrt(70)
    least = max(10 * noise, LEAST_SWING * abs(np.median(known)))
    # The range includes drift, so it serves only to learn how large a beat is.
    swings = np.abs(
        np.diff(known[_turning_points(known, max(least, 0.15 * np.ptp(np.quantile(known, [0.02, 0.98]))))])
    )
    if len(swings) < 2:
        return []
    turns = _turning_points(known, max(least, 0.4 * np.quantile(swings, 0.75, method="lower")))
    turns = turns[int(len(turns) > 1 and known[turns[0]] < known[turns[1]]) :]
    peaks, troughs = turns[::2], turns[1::2]
    # The size may rest at its largest for a while. End-diastole is where it starts to fall.
    starts = [
        peak + int(np.flatnonzero(known[peak:stop] >= 0.99 * known[peak] + 0.01 * known[low])[-1])
        for peak, stop, low in zip(peaks, [*troughs, None], troughs + troughs[-1:], strict=False)
    ]
    beats = []
    for (start, end), trough in zip(pairwise(starts), troughs, strict=False):
        fall, rise = known[start] - known[trough], known[end] - known[trough]
        is_cut = (start <= 1 and fall < 0.93 * rise) or (end >= len(known) - 2 and rise < 0.93 * fall)
        length = frames[end] - frames[start]
        if (
            not is_cut
            and length >= SHORTEST
            and np.diff(frames[start : end + 1]).max() <= LONGEST_GAP * length + 1
        ):
            beats.append(Beat(*frames[[start, trough, end]].tolist()))
    return beats


def _turning_points(values: Array, swing: float) -> list[int]:
    """Highs and lows in turn, each at least `swing` from the next."""
    series, turns = values.tolist(), []
    high = low = heading = 0
    for index, value in enumerate(series):
        high = index if value > series[high] else high
        low = index if value < series[low] else low
        if heading >= 0 and series[high] - value > swing:
            turns.append(high)
            heading, low = -1, index
        elif heading <= 0 and value - series[low] > swing:
            turns.append(low)
            heading, high = 1, index
    return [*turns, high if heading > 0 else low]


def usual_lengths(beats: Sequence[Beat]) -> list[int]:
    """Of systole and of diastole, in frames."""
    return np.round(np.median(np.diff(beats), 0)).astype(int).tolist()


def mean_beat(values: Array, beats: list[Beat]) -> MeanBeat:
    """`values` (frames,) over one usual beat. Systole and diastole are each stretched to the usual length."""
    marks = np.array(beats)
    systole, diastole = usual_lengths(beats)
    frames = np.arange(systole + diastole + 1)
    blend = np.array([np.interp(frames, [0, systole, systole + diastole], row) for row in np.eye(3)])
    moments = np.round(marks @ blend, 6)
    before, after, share = np.floor(moments).astype(int), np.ceil(moments).astype(int), moments % 1
    return MeanBeat(frames, *mean_and_deviation((1 - share) * values[before] + share * values[after]))
