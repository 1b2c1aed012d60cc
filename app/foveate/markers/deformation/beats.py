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
LEAST_RECOVERY = 0.5  # A beat's fall and rise are alike to within this ratio; a step in the size is no beat.
SLACK = 0.05  # of a beat, in the time from one end-systole to the next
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
    known = size[frames]
    starts, troughs = _highs_and_lows(known)
    beats = []
    for (start, end), trough in zip(pairwise(starts), troughs, strict=False):
        fall, rise = known[start] - known[trough], known[end] - known[trough]
        is_cut = (start <= 1 and fall < 0.93 * rise) or (end >= len(known) - 2 and rise < 0.93 * fall)
        length = frames[end] - frames[start]
        is_seen = np.diff(frames[start : end + 1]).max() <= LONGEST_GAP * length + 1
        if (
            not is_cut
            and is_seen
            and length >= SHORTEST
            and min(fall, rise) > LEAST_RECOVERY * max(fall, rise)
        ):
            beats.append(Beat(*frames[[start, trough, end]].tolist()))
    return beats[:-1] if beats and _is_cut_short(beats, size, frames) else beats


def _is_cut_short(beats: list[Beat], size: Array, frames: Array) -> bool:
    """A recording that ends while the heart rests, full, does not show when its last beat ends."""
    last = beats[-1]
    if len(beats) > 1:
        return bool(last.start + np.median([one.end - one.start for one in beats[:-1]]) > frames[-1] + 0.5)
    before = int(np.nanargmin(size[: last.start + 1]))  # the end-systole of a beat that began earlier
    depths = size[last.start] - size[[before, last.end_systole]]
    is_systole = before > frames[0] and depths[0] > LEAST_RECOVERY * depths[1]
    return bool(is_systole and last.start + (1 - SLACK) * (last.end_systole - before) > frames[-1])


def end_diastoles(size: Array, beats: Sequence[Beat]) -> list[int]:
    """Those of the beats or, with only part of a beat, the largest frame. None without a swing."""
    frames = np.flatnonzero(np.isfinite(size))
    if not beats:
        highs = frames[_highs_and_lows(size[frames])[0]]
        return [int(highs[size[highs].argmax()])] if len(highs) else []
    found = np.unique(np.array(beats)[:, ::2])
    # At an end of the recording, the true end-diastole may lie beyond it.
    is_inner = (found > frames[1]) & (found < frames[-2])
    least = size[found[is_inner] if is_inner.any() else found[[size[found].argmax()]]].min()
    return found[size[found] >= least - 0.01 * (least - size[beats[0].end_systole])].tolist()


def _highs_and_lows(size: Array) -> tuple[list[int], list[int]]:
    """Where `size` starts to fall, and the least after each."""
    if len(size) <= SHORTEST:
        return [], []
    noise = 1.4826 * np.median(np.abs(np.diff(size, 4))) / np.sqrt(70)
    least = max(10 * noise, LEAST_SWING * abs(np.median(size)))
    # The range includes drift, so it serves only to learn how large a beat is.
    rough = _turning_points(size, max(least, 0.15 * np.ptp(np.quantile(size, [0.02, 0.98]))))
    if len(swings := np.abs(np.diff(size[rough]))) < 2:
        return [], []
    usual = np.quantile(swings, 0.75, method="lower")
    turns = _turning_points(size, max(least, 0.4 * usual))
    turns = turns[int(len(turns) > 1 and size[turns[0]] < size[turns[1]]) :]
    peaks, troughs, starts = turns[::2], turns[1::2], []
    for peak, stop in zip(peaks, [*troughs, None], strict=False):
        # The size may rest at its largest for a while. End-diastole is where it starts to fall.
        margin = np.clip(3 * noise, 0.01 * usual, 0.1 * usual)
        starts.append(peak + int(np.flatnonzero(size[peak:stop] >= size[peak] - margin)[-1]))
    return starts, troughs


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
