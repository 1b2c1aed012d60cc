"""Plain pictures of markers at chosen places, and a score for tracks against those places."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.optimize import linear_sum_assignment

from foveate.markers.video import ArrayVideo

SIZE, WIDTH = (256, 192), 6.0


def draw(points, size=SIZE, width=WIDTH, aspect=1.0, depth=0.5):
    """The attenuation of Gaussian markers at `points` (n, 2), of which some may be NaN."""
    points = points[np.isfinite(points).all(axis=1)]
    across, down = (
        np.exp(-8 * ((np.arange(length) - centres[:, None]) / extent) ** 2)
        for length, centres, extent in zip(size, points.T, (width, width * aspect), strict=True)
    )
    return depth * down.T @ across


def film(pixels, seed=0, noise=2.5):
    """Both views' videos of markers at `pixels` (frames, markers, 2, 2)."""
    rng, videos = np.random.default_rng(seed), []
    for view in range(2):
        tissue = 6 * gaussian_filter(rng.normal(size=SIZE[::-1]), 10)
        frames = np.array([150 * np.exp(-tissue - draw(points)) for points in pixels[:, :, view]])
        frames += noise * rng.standard_normal(frames.shape, np.float32)
        videos.append(ArrayVideo(frames.clip(0, 255).round().astype(np.uint8), f"cam{view + 1}"))
    return videos


class Score(NamedTuple):
    found: float  # the share of true points that have their own track within 2.5 px
    wrong: int  # points more than 5 px off
    extra: int
    order: np.ndarray  # the track of each true marker


def score(truth, tracks):
    distances = np.linalg.norm(truth[:, :, None] - tracks.points2d[:, None], axis=-1)
    markers, order = linear_sum_assignment(-(distances < 2.5).sum(axis=(0, 3)))
    errors = distances[:, markers, order]
    found = (errors < 2.5).sum() / np.isfinite(truth[..., 0]).sum()
    return Score(float(found), int((errors > 5).sum()), len(tracks.names) - len(order), order)
