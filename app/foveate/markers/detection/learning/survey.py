"""Finds out whether a video has markers, and what they look like, before anything is learnt.

Spots are sought at every size and in both polarities. A marker in the clear is a spot that a
blob on a smooth background explains almost wholly. The markers of one video come in a few sizes,
and a larger one is also darker, which dirt and lettering need not be.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from foveate.arrays import Array
from foveate.markers.centring import SIGMAS_PER_DIAMETER, breadth_of, elongation_of, fit_centres, fit_unknown
from foveate.markers.detection.appearance import VISIBLE, Appearance
from foveate.markers.detection.learning.synthesis import Stamps
from foveate.markers.detection.picture import PLACES, SIDE, Picture, distances, ring_level, within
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

STILL_PX = 1.0
ROUND = 1.25  # length over width
# Spots of one size differ by less than this in log breadth and log depth, and two sizes by more in breadth.
SAME_SIZE, OTHER_SIZE = np.array([0.1, 0.3]), 0.13
WIDEST_RATIO = 3.5  # of two sizes in one video
RECURRING = 0.75  # of the frames, in which a size must show

SPOT = np.dtype(
    [
        ("frame", int),
        ("place", float, 2),
        ("size", float, 2),
        ("bright", bool),
        ("clarity", float),
        ("ink", bool),
    ]
)


def survey(
    frames: Sequence[Array], box: Box | None, settings: DetectorSettings, progress: Progress
) -> Appearance | None:
    """The appearance of the markers in these frames of one video, or None if there are none."""
    diameters = DIAMETERS if settings.diameter is None else (settings.diameter, settings.diameter / VISIBLE)
    polarities = (False, True) if settings.bright is None else (settings.bright,)
    guesses = [Appearance(diameter, bright=bright) for diameter in diameters for bright in polarities]
    spots = [_spots(frame, box, guesses) for frame in progress.each(frames, "Looking for markers")]
    pooled = np.concatenate(spots)
    pooled["frame"] = np.repeat(np.arange(len(frames)), list(map(len, spots)))
    repeats = np.sum([within(pooled["place"], each["place"], STILL_PX) for each in spots], axis=0)
    still = (repeats > 1) & (repeats >= len(frames) / 2)
    printed = pooled["ink"] & still
    # What moves is surely in the subject. What is still and wholly black is most likely lettering.
    tiers = (~still & ~pooled["ink"], ~printed), (~pooled["ink"], ~printed), (~printed, ~printed), (..., ...)
    for voting, counted in tiers:
        typical = _commonest(pooled[voting], len(frames), min(FEWEST, settings.markers or FEWEST))
        if typical is not None:
            spots_of_kind = pooled[counted][pooled[counted]["bright"] == typical["bright"]]
            found = _measure_sizes(frames, spots_of_kind, typical, settings.diameter is None)
            logging.getLogger(__name__).info(
                "Found %s among %d round spots, of which %d lie still", found, len(pooled), still.sum()
            )
            return found
    return None


def _commonest(spots: Array, frames: int, fewest: int) -> Array | None:
    """The spot that most others are like, if enough frames hold `fewest` clear ones that could go with it."""
    if not len(spots):
        return None
    voters = spots[np.argsort(-spots["clarity"])[:200]]
    typical = voters[np.argmax(_alike(voters[:, None], spots) @ (spots["clarity"] - FAINT))]
    clear = spots[_alike(typical, spots) & (spots["clarity"] > CLEAR)]
    return typical if np.sum(np.bincount(clear["frame"]) >= fewest) > (frames > 2) else None


def _measure_sizes(frames: Sequence[Array], spots: Array, typical: Array, several: bool) -> Appearance:
    alike = _alike(typical, spots) & (spots["ink"] <= typical["ink"])
    usual = _measure(frames, spots[alike])
    if not several:
        return usual
    widths = np.sqrt(spots["size"].prod(axis=1) / usual.aspect)
    looks = np.vstack([
        fit_unknown(frame, spots["place"][own], widths[own], usual.bright, usual.aspect).looks
        for index, frame in enumerate(frames) for own in [spots["frame"] == index]
    ])  # fmt: skip
    logs = np.log([breadth_of(looks, usual.aspect), looks[:, 0]]).T
    plain = (elongation_of(looks, usual.aspect)[0] < ROUND) & (spots["clarity"] > CLEAR)
    modes = _modes(logs[plain], spots[plain], alike[plain], len(frames))
    while len(modes) > 1:
        apart = np.abs((logs[:, None] - modes) / SAME_SIZE).sum(axis=2)
        size = np.where(apart.min(axis=1) < 6, apart.argmin(axis=1), -1)
        sizes = [_measure(frames, spots[size == index], usual.aspect) for index in range(len(modes))]
        order = np.argsort([-each.count for each in sizes], kind="stable")
        measured = np.log([(sizes[index].diameter, sizes[index].fitted_depth) for index in order])
        repeated = [index for rank, index in enumerate(order) if not _is_new(measured[rank], measured[:rank])]
        if not repeated:
            first, *others = (sizes[index] for index in order)
            return replace(first, count=sum(each.count for each in sizes), others=tuple(others))
        modes = np.delete(modes, repeated[-1], axis=0)
    return usual


def _modes(logs: Array, spots: Array, alike: Array, frames: int) -> Array:
    """The log breadth and log depth (sizes, 2) of each size. The first is the commonest among the `alike`."""
    modes, free = np.empty((0, 2)), np.ones(len(logs), bool)
    close = (np.abs(logs[:, None] - logs) < SAME_SIZE).all(axis=2)
    while (seeds := free & (alike | bool(len(modes)))).any():
        members = free & close[np.argmax(seeds * (close @ (free * (spots["clarity"] - FAINT))))]
        mode = np.median(logs[members], axis=0)
        free &= ~members
        recurs = len(set(spots["frame"][members])) >= RECURRING * frames
        if not len(modes) or (
            _is_new(mode, modes) and recurs and np.sum(spots["clarity"][members] - FAINT) > frames
        ):
            modes = np.vstack([modes, mode])
    return modes


def _is_new(size: Array, known: Array) -> bool:
    """Whether markers of this log breadth and log depth are a further size beside those `known` (n, 2)."""
    wider, deeper = (size - known).T * np.sign(size[0] - known[:, 0])
    # The wider is the deeper: by enough to tell it from blur, and by no more than blur can hide of its width.
    deep_enough = (deeper > np.maximum(0.3 - wider, -0.2)) & (deeper < 0.35 + 2 * wider)
    return bool(np.all(deep_enough & (wider > OTHER_SIZE) & (wider < np.log(WIDEST_RATIO))))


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
    spots["place"], spots["bright"], spots["ink"] = found[kept, :2], guess.bright, picture.is_ink(found[kept])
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


def _measure(frames: Sequence[Array], spots: Array, aspect: float | None = None) -> Appearance:
    """Fit the marker model to the spots, twice: the size that a fit starts from also sets its window."""
    bright, (width, height) = bool(spots["bright"][0]), np.exp(np.log(spots["size"]).mean(axis=0))
    pairs = [(frame, spots["place"][spots["frame"] == n][:MOST_FITTED]) for n, frame in enumerate(frames)]
    for _ in range(2):
        fits = [fit_centres(frame, places, width, bright, height / width) for frame, places in pairs]
        fitted, across, _, down, flatness = np.median(np.concatenate([fit.looks for fit in fits]), axis=0)
        width, height = SIGMAS_PER_DIAMETER / across, SIGMAS_PER_DIAMETER / down
    if aspect:  # That of the camera's pixels is known.
        width, height = np.sqrt(width * height / aspect) * np.array([1, aspect])
    measured = Appearance(
        float(width), float(height / width), bright, flatness=float(flatness), fitted_depth=float(fitted)
    )
    around = np.concatenate([ring_level(Picture(frame, measured).patches(places)) for frame, places in pairs])
    light = np.exp(-np.median(around)) - measured.dark_level
    measured = replace(measured, dark_level=round(max(DARK_SHARE * float(light), 0.01), 2))
    patches = np.concatenate([Picture(frame, measured).patches(places) for frame, places in pairs])
    depth = max(float(np.median(patches[:, SIDE // 2, SIDE // 2] - ring_level(patches))), 1e-4)
    count = int(np.median(np.unique(spots["frame"], return_counts=True)[1]))
    return replace(measured, depth=depth, count=count)
