"""Smoothing tracks, and measuring the noise in them."""

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import gaps
from foveate.markers.deformation.settings import Recording
from foveate.progress import SILENT, Progress

DIFFERENCE = np.array([-1.0, 3, -3, 1])
LOWEST_CUTOFF = 1 / 500  # of the rate; below it rounding would show


def low_pass(recording: Recording, cutoff: float | None, progress: Progress = SILENT) -> Array:
    """The points with what is faster than `cutoff` Hz taken out. Nothing is delayed, and no gap is crossed.

    It minimises |smooth − points|² + stiffness · |third differences of smooth|². That is a third-order
    Butterworth filter run forwards and backwards, but it needs no padding at the end of a stretch.
    """
    rate = recording.rate
    if cutoff is None:
        return recording.points
    if not rate:
        raise recording.error("states no frame rate, which a cutoff needs; set it (--rate)")
    if not LOWEST_CUTOFF * rate <= cutoff < rate / 2:
        raise recording.error(
            f"at {rate:g} frames a second the cutoff must be from {LOWEST_CUTOFF * rate:g} Hz"
            f" to under {rate / 2:g} Hz"
        )
    from scipy.linalg import solveh_banded

    frames, order = len(recording.points), len(DIFFERENCE) - 1
    if frames <= order:
        return recording.points
    stiffness = (np.sqrt(2) - 1) / (2 * np.sin(np.pi * cutoff / rate)) ** (2 * order)
    tracks = recording.points.swapaxes(0, 1).copy()
    for marker in progress.each(range(len(tracks)), "Filtering"):
        # A difference that would span a gap is NaN, and gets no weight.
        differences = np.diff(tracks[marker], order, axis=0)
        weights = stiffness * np.isfinite(differences[:, 0])
        bands = np.zeros((order + 1, frames))
        for band in range(order + 1):
            bands[band, : frames - band] = np.convolve(
                weights, DIFFERENCE[band:] * DIFFERENCE[: order + 1 - band]
            )
        bands[0] += 1
        pull = [np.convolve(stiffness * column, DIFFERENCE) for column in np.nan_to_num(differences).T]
        # Solving for the small correction keeps digits that large coordinates would lose.
        tracks[marker] -= solveh_banded(bands, np.transpose(pull), lower=True, check_finite=False)
    return np.ascontiguousarray(tracks.swapaxes(0, 1))


def tracking_noise(points: Array, shape: Array) -> float:
    """The deviation of one coordinate, from how the distances between neighbours in `shape` jitter.

    Distances ignore rigid motion, and their fourth differences ignore smooth change. NaN for a few frames.
    """
    known = np.flatnonzero(np.isfinite(shape[:, 0]))
    nearest = known[np.argsort(gaps(shape[known], shape[known]))[:, 1]]
    start = int(np.isfinite(points[:, known, 0]).any(1).argmax())
    sample = points[start : start + 2000]
    jitter = np.diff(np.linalg.norm(sample[:, known] - sample[:, nearest], axis=-1), 4, axis=0)
    jitter = np.abs(jitter[np.isfinite(jitter)])
    if len(jitter) < 4 * len(known):
        return np.nan
    # A fourth difference has 70 times the variance, and a distance has two ends.
    return float(1.4826 * np.median(jitter) / np.sqrt(70 * 2))
