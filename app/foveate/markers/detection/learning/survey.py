"""Finds out whether a video has markers, and what they look like, before anything is learnt.

Spots are sought at every size and in both polarities. A marker in the clear is a spot that a
blob on a smooth background explains almost wholly, and the markers of one video are alike.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import SIGMAS_PER_DIAMETER, fit_centres
from foveate.markers.detection.appearance import VISIBLE, Appearance
from foveate.markers.detection.learning.synthesis import Stamps
from foveate.markers.detection.picture import PLACES, SIDE, Picture, distances
from foveate.markers.detection.settings import Box, DetectorSettings
from foveate.progress import Progress

DIAMETERS = 4.5, 7.0, 11.0, 17.0, 26.0
SHAPES = np.array([(size, aspect) for size in (0.85, 1.15) for aspect in (0.5, 1.0, 2.0)])
SPOTS_PER_SIZE = 150
# Clarity is what a blob explains of a patch over what it leaves. Anatomy and noise seldom pass 1.5.
FAINT, CLEAR = 1.5, 1.75
PROMINENT = 9.0  # times the strength of the spots around
FEWEST = 3  # clear markers in a frame; one or two round things are too often an electrode or a clip
ALIKE = 0.3  # in log size
MOST_FITTED = 20  # in each frame
DARK_SHARE = 0.3  # of the brightness round a marker: the dark level

SPOT = np.dtype([("place", float, 2), ("size", float, 2), ("bright", bool), ("clarity", float)])


def survey(
    frames: Sequence[Array], box: Box | None, settings: DetectorSettings, progress: Progress
) -> Appearance | None:
    """The appearance of the markers in these frames of one video, or None if there are none."""
    diameters = DIAMETERS if settings.diameter is None else (settings.diameter, settings.diameter / VISIBLE)
    polarities = (False, True) if settings.bright is None else (settings.bright,)
    guesses = [Appearance(diameter, bright=bright) for diameter in diameters for bright in polarities]
    spots = [_spots(frame, box, guesses) for frame in progress.each(frames, "Looking for markers")]
    pooled = np.concatenate(spots)
    if not len(pooled):
        return None
    voters = pooled[np.argsort(-pooled["clarity"])[:200]]
    typical = voters[np.argmax(_alike(voters[:, None], pooled) @ (pooled["clarity"] - FAINT))]
    spots = [each[_alike(typical, each)] for each in spots]
    fewest = min(FEWEST, settings.markers or FEWEST)
    convincing = sum(np.sum(each["clarity"] > CLEAR) >= fewest for each in spots)
    return _measure(frames, spots, bool(typical["bright"])) if convincing > (len(frames) > 2) else None


def clarity(patches: Array) -> tuple[Array, Array]:
    """For each patch, the clarity of the best of SHAPES, and which one that is."""
    weights, smooth, templates = _regression()
    rest = patches.reshape(-1, len(weights)) * weights
    rest -= rest @ smooth @ smooth.T
    explained = rest @ templates.T
    best = explained.max(axis=1)
    return best / np.sqrt(np.abs(np.sum(rest * rest, axis=1) - best**2) + 1e-4), explained.argmax(axis=1)


@cache
def _regression() -> tuple[Array, Array, Array]:
    """A patch's weights, a basis of smooth backgrounds, and unit blobs with no background left in them."""
    x, y = (axis.ravel() for axis in np.meshgrid(PLACES, PLACES))
    weights = np.clip(1 - ((x * x + y * y) / 1.5**2) ** 2, 0, 1)
    smooth = np.linalg.qr((np.array([x**0, x, y, x * x, x * y, y * y]) * weights).T)[0]
    shapes = np.c_[SHAPES[:, 0] / np.sqrt(SHAPES[:, 1]), SHAPES[:, 0] * np.sqrt(SHAPES[:, 1])]
    templates = Stamps(PLACES, 0.2).blobs(np.zeros_like(shapes), shapes).reshape(len(shapes), -1) * weights
    templates -= templates @ smooth @ smooth.T
    templates /= np.linalg.norm(templates, axis=1, keepdims=True)
    return weights.astype(np.float32), smooth.astype(np.float32), templates.astype(np.float32)


def _spots(frame: Array, box: Box | None, guesses: list[Appearance]) -> Array:
    """The marker-like spots of a frame, clearest first, each at the size that suits it best."""
    spots = np.concatenate([_spots_like(Picture(frame, guess), box) for guess in guesses])
    spots = spots[np.argsort(-spots["clarity"])]
    same = distances(spots["place"], spots["place"]) < spots["size"].min(axis=1)
    return spots[~np.tril(same, -1).any(axis=1)]


def _spots_like(picture: Picture, box: Box | None) -> Array:
    found, guess = picture.candidates(0.0, box), picture.appearance
    prominence = _prominence(found, 7 * guess.diameter)
    kept = np.argsort(-prominence * np.sqrt(found[:, 2]))[:SPOTS_PER_SIZE]
    clear, shape = clarity(picture.patches(found[kept]))
    size, aspect = SHAPES[shape].T
    spots = np.empty(len(kept), SPOT)
    spots["place"], spots["bright"] = found[kept, :2], guess.bright
    spots["size"] = (guess.diameter * size * np.array([aspect**-0.5, aspect**0.5])).T
    spots["clarity"] = clear * np.sqrt(np.minimum(prominence[kept] / PROMINENT, 1))
    return spots[spots["clarity"] > FAINT]


def _prominence(found: Array, cell: float) -> Array:
    """Each spot's strength over the mean of the others in its cell of the frame."""
    columns, rows = (found[:, :2] / cell).astype(int).T
    cells, strength = rows * (columns.max(initial=0) + 1) + columns, found[:, 2]
    slight = 0.003 * strength.max(initial=0)
    return strength / ((np.bincount(cells, strength)[cells] - strength) / np.bincount(cells)[cells] + slight)


def _alike(first: Array, second: Array) -> Array:
    apart = np.abs(np.log(first["size"] / second["size"])).mean(axis=-1)
    return (first["bright"] == second["bright"]) & (apart < ALIKE)


def _measure(frames: Sequence[Array], spots: list[Array], bright: bool) -> Appearance:
    """Fit the marker model to the spots, twice: the size that a fit starts from also sets its window."""
    width, height = np.exp(np.log(np.concatenate(spots)["size"]).mean(axis=0))
    pairs = [(frame, each["place"][:MOST_FITTED]) for frame, each in zip(frames, spots, strict=True)]
    for _ in range(2):
        fits = [fit_centres(frame, places, width, bright, height / width) for frame, places in pairs]
        _, across, _, down, flatness = np.median(np.concatenate([fit.looks for fit in fits]), axis=0)
        width, height = SIGMAS_PER_DIAMETER / across, SIGMAS_PER_DIAMETER / down
    measured = Appearance(float(width), float(height / width), bright, flatness=float(flatness))
    around = np.concatenate([_ring(Picture(frame, measured).patches(places)) for frame, places in pairs])
    light = np.exp(-np.median(around)) - measured.dark_level
    measured = replace(measured, dark_level=round(max(DARK_SHARE * float(light), 0.01), 2))
    patches = np.concatenate([Picture(frame, measured).patches(places) for frame, places in pairs])
    depth = max(float(np.median(patches[:, SIDE // 2, SIDE // 2] - _ring(patches))), 1e-4)
    return replace(measured, depth=depth, count=int(np.median([len(s) for s in spots if len(s)])))


def _ring(patches: Array) -> Array:
    """The attenuation of each patch just outside the marker."""
    return np.median(patches[:, np.abs(np.hypot(*np.meshgrid(PLACES, PLACES)) - 0.85) < 0.17], axis=1)
