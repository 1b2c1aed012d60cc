"""Finds where tracks exchange their markers or jump off them, and mends that in a copy."""

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import centroid, gaps, median, rigid_motion

FEWEST_FRAMES, FEWEST_MARKERS = 5, 4
LEAST_JUMP = 0.3  # of the distance to the nearest marker
BRISK_STEP_QUANTILE = 0.85  # of a marker's steps from frame to frame
JUMP_OVER_STEP = 3  # A jump is this many times what the marker would have moved by itself,
JUMP_OVER_SCATTER = 5  # and this many times the error with which its neighbours are predicted.
SWAP_MISS_SHARE = 0.4  # A track is another marker if it misses that by under this share of its own.
MOST_SUSPECTS = 1 / 3  # of the markers in a frame
LONGEST_BLANK = 1000  # frames
AFFINE_FROM = 8  # markers that predict the others


def mend_tracks(points: Array, names: list[str]) -> tuple[Array, list[str]]:
    """`points` (frames, markers, 3) with swaps undone and jumps taken out, and a note of each."""
    counts = np.isfinite(points[..., 0]).sum(1)
    if (counts >= FEWEST_MARKERS).sum() < FEWEST_FRAMES:
        return points, []
    least, steps = _least_jumps(points[counts.argmax()]), _steps(points)
    brisk = np.nan_to_num(median(steps.T, BRISK_STEP_QUANTILE))
    is_large = steps > np.maximum(least, 1.5 * brisk)
    if not is_large.any():
        return points, []
    mender, padded = _Mender(points, least), np.pad(steps, ((0, 1), (0, 0)), constant_values=np.nan)
    for frame in np.flatnonzero(is_large.any(1)).tolist():
        speeds = np.fmax(brisk, np.fmin(padded[frame - 1], padded[frame + 1]))
        mender.check(frame, is_large[frame], speeds)
    return mender.finish(names)


def _least_jumps(shape: Array) -> Array:
    nearest = np.sort(gaps(shape, shape))[:, 1]
    usual = median(nearest)
    return LEAST_JUMP * np.fmax(np.fmin(nearest, usual), usual / 3)


def _steps(points: Array) -> Array:
    """How far each marker is (frames, markers) from where it was last seen, less the shift of them all."""
    own = points.copy()
    own[1:] -= centroid(np.diff(points, axis=0)).cumsum(0)
    seen_at = np.where(np.isfinite(points[..., 0]), np.arange(len(points))[:, None], 0)
    own[1:] -= own[np.maximum.accumulate(seen_at)[:-1], np.arange(points.shape[1])]
    own[0] = np.nan
    return np.sqrt(np.einsum("fmc,fmc->fm", own, own))


class _Mender:
    """Goes through the frames in order. Each column of `points` keeps the marker that it began with."""

    def __init__(self, points: Array, least_jumps: Array) -> None:
        self.points, self.least_jumps = points.copy(), least_jumps
        self.track_of = np.arange(points.shape[1])  # each marker's track, as it was given
        self.astray: dict[int, tuple[int, float]] = {}  # by marker: since which frame, and how far
        self.swaps: list[tuple[int, int, int]] = []  # two tracks and a frame
        self.dropped: list[tuple[int, int, int]] = []  # a marker, its first frame and its last

    def check(self, frame: int, is_large: Array, speeds: Array) -> None:
        """`is_large` and `speeds` are of each track's step into this frame."""
        now, speeds = self.points[frame], speeds[self.track_of]
        suspects = {*np.flatnonzero(is_large[self.track_of]).tolist(), *self.astray}
        if len(suspects) > MOST_SUSPECTS * np.isfinite(now[:, 0]).sum():
            suspects = {*self._worst_carried(frame, suspects), *self.astray}
        expected = {marker: self._expect(marker, frame, suspects) for marker in sorted(suspects)}

        def miss(marker: int, owner: int) -> float:
            return float(np.linalg.norm(now[marker] - expected[owner][0]))

        def is_lost(marker: int) -> bool:
            return miss(marker, marker) > expected[marker][1]

        if any(map(is_lost, expected)):  # A track may have gone over to a marker that is hidden.
            hidden = np.flatnonzero(np.isnan(now[:, 0])).tolist()
            expected |= {marker: self._expect(marker, frame, suspects) for marker in hidden}
        for marker in expected:
            while is_lost(marker):
                free = [other for other in expected if not miss(other, other) <= expected[other][1]]
                owner = free[int(np.nanargmin([miss(marker, other) for other in free]))]
                if miss(marker, owner) > min(expected[owner][1], SWAP_MISS_SHARE * miss(marker, marker)):
                    break
                self._swap(marker, owner, frame)
        for marker, (_, _, waited) in expected.items():
            away = miss(marker, marker)
            if marker in self.astray and away < self.astray[marker][1] / 2:
                self._drop(marker, self.astray.pop(marker)[0], frame)
            elif is_lost(marker) and away > JUMP_OVER_STEP * waited * speeds[marker]:
                self.astray.setdefault(marker, (frame, away))

    def finish(self, names: list[str]) -> tuple[Array, list[str]]:
        for marker, (frame, _) in self.astray.items():  # It never came back, so the longer part is kept.
            seen = np.isfinite(self.points[:, marker, 0])
            is_later_longer = seen[frame:].sum() > seen[:frame].sum()
            self._drop(marker, *((0, frame) if is_later_longer else (frame, len(seen))))
        swaps = [
            f"{names[first]} and {names[second]} at frame {frame}" for first, second, frame in self.swaps
        ]
        jumps = [
            f"{names[marker]} in " + (f"frame {first}" if first == last else f"frames {first} to {last}")
            for marker, first, last in self.dropped
        ]
        notes = {
            "Markers swap in the tracks: {}. They are swapped back for these results": swaps,
            "Tracks jump away from their markers: {}. Those points are left out": jumps,
        }
        return self.points, [f"{text.format(_some(found))}." for text, found in notes.items() if found]

    def _worst_carried(self, frame: int, suspects: set[int]) -> set[int]:
        """After blank frames most markers have taken a large step. Only those out of step stay suspect."""
        now = self.points[frame]
        shared = np.isfinite(self.points[max(frame - LONGEST_BLANK, 0) : frame, :, 0] + now[:, 0]).sum(1)
        blank = int((shared[::-1] > shared.max() / 2).argmax())
        before = self.points[frame - 1 - blank]
        guides = np.setdiff1d(np.flatnonzero(np.isfinite(before + now)[:, 0]), list(self.astray))
        if not blank or len(guides) < AFFINE_FROM:
            return suspects
        for _ in range(int(MOST_SUSPECTS * len(guides))):
            misses = np.linalg.norm(_carried(before, guides, now[guides]) - now, axis=1)[guides]
            guides = np.delete(guides, misses.argmax())
        return suspects - set(guides.tolist())

    def _expect(self, marker: int, frame: int, suspects: set[int]) -> tuple[Array, float, int]:
        """Where the others carry it from its last good frame, within what distance, and over how long."""
        until = self.astray.get(marker, (frame,))[0]
        last = np.flatnonzero(np.isfinite(self.points[:until, marker, 0]))[-1:]
        if len(last):
            before, now = self.points[last[0]], self.points[frame]
            others = np.setdiff1d(np.flatnonzero(np.isfinite(before + now)[:, 0]), list(suspects))
            if len(others) >= 3:
                carried = _carried(before, others, now[others])
                scatter = np.median(np.linalg.norm(carried - now, axis=1)[others])
                reach = max(self.least_jumps[marker], JUMP_OVER_SCATTER * scatter)
                return carried[marker], reach, frame - int(last[0])
            if median(np.sort(gaps(before, now))[:, 0]) < median(self.least_jumps):  # All change places.
                return before[marker], self.least_jumps[marker], frame - int(last[0])
        return np.full(3, np.nan), 0, 0

    def _swap(self, first: int, second: int, frame: int) -> None:
        pair = [first, second]
        self.swaps.append((min(self.track_of[pair]), max(self.track_of[pair]), frame))
        self.points[frame:, pair] = self.points[frame:, pair[::-1]]
        self.track_of[pair] = self.track_of[pair[::-1]]

    def _drop(self, marker: int, start: int, stop: int) -> None:
        frames = start + np.flatnonzero(np.isfinite(self.points[start:stop, marker, 0]))
        self.points[frames, marker] = np.nan
        if len(frames):
            self.dropped.append((marker, frames[0], frames[-1]))


def _carried(points: Array, guides: Array, targets: Array) -> Array:
    """`points`, moved as those numbered `guides` move to `targets`."""
    turn, shift = rigid_motion(points[guides], targets)
    moved = points @ turn + shift
    if len(guides) < AFFINE_FROM:
        return moved
    offsets = np.nan_to_num(moved - targets.mean(0))
    return moved + offsets @ np.linalg.lstsq(offsets[guides], targets - moved[guides], rcond=0.1)[0]


def _some(items: list[str], most: int = 12) -> str:
    return "; ".join(items[:most]) + f"; and {len(items) - most} more" * (len(items) > most)
