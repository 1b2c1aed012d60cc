"""Finds markers that are not in the moving tissue, such as a bead on a rib or on the table."""

from collections.abc import Collection

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.beats import LEAST_SWING, find_beats
from foveate.markers.deformation.fitting import fit_linear, gaps, mean_and_deviation, median, sample_frames
from foveate.markers.deformation.ventricle.axis import estimate_ventricle
from foveate.markers.deformation.ventricle.shape import FEWEST_MARKERS, Ventricle

FEWEST_MOVING = 4  # markers
STILL_SHARE = 0.2  # of the usual marker's motion in a beat
QUITE_STILL_SHARE = 0.07  # the same within a wall, where its swing may happen to cancel its contraction
LAGGING_SHARE = 0.6  # of the motion that the moving markers predict
SWING_SHARE = 0.5  # of the usual motion, at the centre of a heart that moves as a whole
STALLED_SHARE = 0.1  # of the beats
NEIGHBOURS = 5
MOST_MISFIT = 0.3  # of the markers' spread. No piece of a wall departs so far from an even strain.


def overall_size(points: Array, shape: Array) -> Array:
    """The median ratio (frames,) of distances to those in `shape`, which a few wrong markers do not upset."""
    known = np.flatnonzero(np.isfinite(shape[:, 0]))
    apart = gaps(shape[known], shape[known])
    ranks = np.unique(np.linspace(1, max(len(known) // 2, 1), 4).astype(int))
    firsts = np.arange(len(known))[:: len(known) // 16 or 1].repeat(len(ranks))
    seconds = np.argsort(apart)[firsts, np.resize(ranks, len(firsts))]
    steps = points.take(known[firsts], 1) - points.take(known[seconds], 1)
    at_rest = np.where(apart > 0, apart, np.nan)[firsts, seconds]
    return median(np.sqrt(np.einsum("fpc,fpc->fp", steps, steps)) / at_rest)


def find_strays(points: Array, size: Array, kept: Collection[int]) -> list[int]:
    """The markers that stay still while the tissue beats, or that move as no part of a ventricle can."""
    if np.ptp(np.nanquantile(size, [0.02, 0.98])) < LEAST_SWING / 3:
        return []
    if beats := find_beats(size**3):
        starts, systoles, ends = np.transpose(beats)
    else:
        starts, systoles, ends = np.c_[[np.nanargmax(size), np.nanargmin(size), np.nanargmax(size)]]
    full = _without_beat(points, starts, systoles, ends)
    places, strokes = mean_and_deviation(full)[0], mean_and_deviation(points[systoles] - full)[0]
    travels = np.linalg.norm(points[systoles] - points[np.stack([starts, ends])], axis=-1).max(0)
    still = sorted({*_still(places, strokes), *_stalled(travels)} - set(kept))
    places[still] = np.nan
    return sorted([*still, *_misfits(sample_frames(points), places, strokes, kept)])


def _without_beat(points: Array, starts: Array, systoles: Array, ends: Array) -> Array:
    """Where slow motion alone, such as breathing, would have the markers at each end-systole.

    That is on a parabola through the beat's two end-diastoles and a third, or else on their line.
    """
    full = points[starts]
    for beat, (start, systole, end) in enumerate(zip(starts, systoles, ends, strict=True)):
        if start == end:
            continue
        slope = (points[end] - points[start]) / (end - start)
        bends = [
            ((points[third] - points[start]) / (third - start) - slope) / (third - end)
            for third in (*starts[ends == start], *ends[starts == end])
        ]
        bend = np.nan_to_num(mean_and_deviation(np.array(bends))[0]) if bends else 0
        full[beat] += (systole - start) * (slope + (systole - end) * bend)
    return full


def _stalled(travels: Array) -> list[int]:
    """Those that move in some beats and not at all in others: they have come loose, or their track sticks."""
    usual = median(travels)[:, None]
    shares = (travels / np.where(usual > 0, usual, np.nan)).T
    is_still, is_moving = shares < QUITE_STILL_SHARE, shares > LAGGING_SHARE
    return np.flatnonzero(np.minimum(is_still.mean(1), is_moving.mean(1)) >= STALLED_SHARE).tolist()


def _still(places: Array, strokes: Array) -> list[int]:
    """`strokes` (markers, 3) is how each moves from end-diastole to end-systole."""
    lengths = np.linalg.norm(strokes, axis=1)
    usual = median(lengths)
    still, moving = np.flatnonzero(lengths < STILL_SHARE * usual), lengths >= STILL_SHARE * usual
    if not len(still) or moving.sum() < FEWEST_MOVING:
        return []
    offsets = places - places[moving].mean(0)
    gradient = np.linalg.lstsq(offsets[moving], strokes[moving], rcond=0.05)[0]
    predicted = np.linalg.norm(strokes[moving].mean(0) + offsets @ gradient, axis=1)
    ventricle = estimate_ventricle(places[moving], (places + strokes)[moving])
    centre = ventricle.centre - places[moving].mean(0) if ventricle else np.full(3, np.nan)
    swings = np.linalg.norm(strokes[moving].mean(0) + centre @ gradient) > SWING_SHARE * usual
    apart = gaps(places, places)
    spacing = np.median(np.sort(apart[moving][:, moving])[:, 1])
    is_lagging = lengths < LAGGING_SHARE * (np.minimum(predicted, 1.3 * usual) if ventricle else usual)

    def belongs(marker: int, strays: list[int]) -> bool:
        """Tissue may be still too: at a pivot, or in a scar, where its neighbours lag as well."""
        near = np.argsort(apart[marker])[1 : NEIGHBOURS + 1]
        moves = lengths[marker] > QUITE_STILL_SHARE * usual
        if swings and not moves:  # A scar would swing with the rest of the heart.
            near = near[:0]
        if (is_lagging & moving & (apart[marker] < 2 * spacing))[near].any():  # the border of a scar
            return True
        if not moves and apart[marker, strays].min(initial=np.inf) < apart[marker, moving].min():
            return False  # one of a group of beads that touches the wall
        is_among = apart[marker, moving].min() < 3 * spacing
        if ventricle:
            is_among = _is_in_wall(places[marker], ventricle, places[moving])
        is_pivot = predicted[marker] < 1.5 * STILL_SHARE * usual
        return bool(is_among and (is_pivot or moves or is_lagging[near].any()))

    strays: list[int] = []
    while more := [
        marker for marker in still.tolist() if marker not in strays and not belongs(marker, strays)
    ]:
        strays += more
    return strays


def _is_in_wall(place: Array, ventricle: Ventricle, wall: Array) -> bool:
    radii, heights, radius = ventricle.radii(wall), ventricle.heights(wall), ventricle.radius
    return bool(
        radii.min() - 0.2 * radius < ventricle.radii(place) < radii.max() + 0.2 * radius
        and heights.min() - 0.7 * radius < ventricle.heights(place) < heights.max() + 0.7 * radius
    )


def _misfits(points: Array, places: Array, strokes: Array, kept: Collection[int]) -> list[int]:
    """The few markers that depart far from an even strain, if the rest are a ventricle."""
    markers, found = np.flatnonzero(np.isfinite(strokes + places)[:, 0]), list[int]()
    while len(markers) >= FEWEST_MARKERS and len(found) <= len(markers) / 3:
        offsets = places[markers] - places[markers].mean(0)
        spread = float(np.median(np.linalg.norm(offsets, axis=1))) or 1.0
        design, tracks = np.c_[np.ones(len(markers)), offsets / spread], points[:, markers]
        misfits = np.linalg.norm(design @ fit_linear(design, tracks).coefficients - tracks, axis=-1)
        leverage = (design * np.linalg.pinv(design).T).sum(1)
        worst = np.nan_to_num(median(misfits.T, 0.95)) / np.sqrt(np.maximum(1 - leverage, 0.01))
        worst[np.isin(markers, list(kept))] = 0
        if worst.max() < MOST_MISFIT * spread:
            is_heart = found and estimate_ventricle(places[markers], (places + strokes)[markers])
            return found if is_heart else []
        found.append(int(markers[worst.argmax()]))
        markers = np.delete(markers, worst.argmax())
    return []
