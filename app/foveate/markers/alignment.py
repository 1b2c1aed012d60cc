"""How the second camera's time and pose differ from the first's and the calibration's, frame by frame."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array


def resample(values: Array, at: Array) -> Array:
    """Rows of `values` at the fractional indices `at`: cubic, linear beside a NaN, and NaN within a gap."""
    floor = np.floor(at).astype(int)
    rows = floor + np.arange(-1, 3)[:, None]
    near = values[rows.clip(0, len(values) - 1)]
    near[(rows < 0) | (rows >= len(values))] = np.nan
    return between(near, (at - floor).reshape(-1, *[1] * (values.ndim - 1)))


def between(near: Array, part: Array) -> Array:
    """The Lagrange polynomial through four evenly spaced samples, `part` of the way from second to third."""
    bends = np.diff(near, 2, axis=0)
    bends = np.nan_to_num(np.where(np.isnan(bends), bends[::-1], bends))
    curve = part * (part - 1) * ((2 - part) * bends[0] + (1 + part) * bends[1]) / 6
    return np.where(part == 0, near[1], near[1] + part * (near[2] - near[1]) + curve)


@dataclass(frozen=True, eq=False)
class Alignment:
    """The first camera's frame t was taken at the moment of the second view's row t - `delay[t]`.

    At that moment the second picture lay `shift[t]` pixels from where the calibration has it.
    """

    delay: Array  # (frames,), in frames
    shift: Array  # (frames, 2)

    @classmethod
    def none(cls, frames: int) -> Alignment:
        return cls(np.zeros(frames), np.zeros((frames, 2)))

    @property
    def corrects(self) -> bool:
        return bool(self.delay.any() or self.shift.any())

    @property
    def moments(self) -> Array:
        """For each frame of the first camera, the second view's row, with its fraction."""
        return np.arange(len(self.delay)) - self.delay

    @property
    def nearest_rows(self) -> Array:
        """For each frame of the first camera, the second view's nearest row, or -1."""
        # Cameras that take turns are half a frame apart. Rounding that towards 0 leaves no row unused.
        rows = np.arange(len(self.delay)) - np.trunc(self.delay + 0.4 * np.sign(self.delay)).astype(int)
        return np.where((rows >= 0) & (rows < len(rows)), rows, -1)

    @property
    def nearest_frames(self) -> Array:
        """For each row of the second view, the first camera's nearest frame, or -1."""
        rows, frames = self.nearest_rows, np.full(len(self.delay), -1)
        order = np.argsort(-np.abs(self.moments - rows), kind="stable")  # The nearest is written last.
        order = order[rows[order] >= 0]
        frames[rows[order]] = order
        return frames

    def within(self, length: int, frames: range) -> Alignment | None:
        """As the `frames` of a video of this `length`, held beyond them; None if it corrects nothing."""
        own = (np.arange(length) - frames.start).clip(0, len(frames) - 1)
        return Alignment(self.delay[own], self.shift[own]) if self.corrects else None

    def aligned(self, pixels: Array, frames: slice | Array = slice(None)) -> Array:
        """Some `frames` of recorded pixels (frames, markers, 2, 2), as if both views were taken at once."""
        if not self.corrects:
            return pixels[frames]
        second = resample(pixels[:, :, 1], self.moments[frames]) - self.shift[frames, None]
        return np.stack([pixels[frames][:, :, 0], second], axis=2)

    def recorded(self, pixels: Array) -> Array:
        """The reverse of `aligned`."""
        if not self.corrects:
            return pixels
        frames = self.nearest_frames
        at = np.where(frames < 0, -1, np.arange(len(frames)) + self.delay[frames])
        return np.stack([pixels[:, :, 0], resample(pixels[:, :, 1] + self.shift[:, None], at)], axis=2)


def spliced(old: Alignment | None, frames: range, new: Alignment | None) -> Alignment | None:
    """`old`, with `frames` as in `new`. None is an alignment that corrects nothing."""
    if not (known := old or new):
        return None
    none, inside = Alignment.none(len(known.delay)), np.isin(np.arange(len(known.delay)), frames)
    old, new = old or none, new or none
    both = Alignment(np.where(inside, new.delay, old.delay), np.where(inside[:, None], new.shift, old.shift))
    return both if both.corrects else None


def second_view_from(values: Array, rows: Array, blank: float) -> Array:
    """`values` (frames, markers, 2) with the second view taken from `rows`, and `blank` for a row of -1."""
    taken = values.copy()
    taken[:, :, 1] = values[rows, :, 1]
    taken[rows < 0, :, 1] = blank
    return taken
