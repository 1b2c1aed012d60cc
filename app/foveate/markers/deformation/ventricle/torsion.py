"""How far the apex turns against the base."""

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import centroid, fit_linear, unit_vectors
from foveate.markers.deformation.strain.measures import Measured, Strain
from foveate.markers.deformation.ventricle.shape import Ventricle

FEWEST_MARKERS = 6
LEAST_GAIN = 0.25


def fit_torsion(
    points: Array, shape: Array, whole: Strain, ventricle: Ventricle | None, noise: float
) -> Measured:
    """In degrees, from the most basal marker's level to the most apical one's.

    It is positive where the apex turns anticlockwise against the base, as seen from the apex. `whole`
    is undone first, so that neither rigid motion nor an even stretch gives any.
    """
    markers, unknown = whole.region.markers, np.full(len(points), np.nan)
    if ventricle is None or len(markers) < FEWEST_MARKERS or len(whole.region.basis) < 3:
        return Measured(unknown, unknown)
    rest, now = shape[markers] - ventricle.centre, points.take(markers, 1)
    undo = np.linalg.inv(whole.gradient).swapaxes(1, 2) @ whole.region.basis
    seen = np.isfinite(now[:, None, :, 0]) / np.maximum(whole.markers, 1)[:, None, None]
    undone = now @ undo
    undone += seen @ rest - centroid(now) @ undo

    heights = rest @ ventricle.axis
    spokes = rest - heights[:, None] * ventricle.axis
    widths, outwards = np.linalg.norm(spokes, axis=1), unit_vectors(spokes)
    around = np.cross(ventricle.axis, outwards)
    angles = np.arctan2(np.einsum("fmc,mc->fm", undone, around), np.einsum("fmc,mc->fm", undone, outwards))

    # Beside the twist: a turn, a shift and a tilt of the whole and, given enough markers, a squeeze.
    cosine, sine = outwards @ outwards[widths.argmax()], outwards @ around[widths.argmax()]
    level, lever = (heights - heights.mean()) / np.ptp(heights), widths / widths.max()
    terms = [lever * level, lever, cosine, sine, level * cosine, level * sine]
    if len(markers) >= 10:
        terms += [lever * cosine * sine, lever * (cosine**2 - sine**2)]
    fit = fit_linear(np.transpose(terms), (lever * angles)[..., None])
    # Without those terms, undoing `whole` takes a part of the twist with it. A known twist tells how much.
    twist, even = around * (lever * level)[:, None], np.c_[np.ones(len(rest)), rest]
    left = ((twist - even @ np.linalg.lstsq(even, twist)[0]) * around).sum(1)
    gain = max(np.linalg.lstsq(np.transpose(terms), left)[0][0], LEAST_GAIN)
    leverage = fit.inverse[fit.pattern, 0, 0]
    determined = whole.determined & (leverage * fit.count < 1e3)
    error = np.sqrt(abs(leverage) * np.fmax(fit.scatter[:, 0, 0], 2 * (noise / widths.max()) ** 2))
    return Measured(
        *(
            np.where(determined, np.degrees(part) / gain, np.nan)
            for part in (fit.coefficients[:, 0, 0], error)
        )
    )
