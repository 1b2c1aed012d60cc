"""Tells bones from tissue that deforms."""

from enum import StrEnum

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import median, sample_frames
from foveate.markers.deformation.rigid import Distances, measure_distances, rigid_groups, usual_tolerance

RIGID_STRAIN = 0.005  # the deviation of a distance in a bone, beyond noise, over that distance
RIGID_SHARE = 0.25  # or else of that between markers of different bones
NOISE_MARGIN = 1.4  # for the chance in a deviation that is taken from few frames
FEWEST_FRAMES = 5


class Subject(StrEnum):
    """What the markers are in, which decides what is measured and shown first."""

    HEART = "heart"  # round a chamber, or with a long axis that the user gave
    SKELETON = "skeleton"  # mostly in rigid bodies
    TISSUE = "tissue"


def is_skeleton(points: Array, noise: float) -> bool:
    """Whether most markers are in rigid bodies."""
    sample = sample_frames(points)
    if len(sample) < FEWEST_FRAMES:
        return False
    distances = measure_distances(sample)
    groups = truly_rigid(rigid_groups(distances, usual_tolerance(distances, noise)), distances, noise)
    return 2 * sum(map(len, groups)) > int(np.count_nonzero(np.diag(distances.frames)))


def truly_rigid(groups: list[list[int]], distances: Distances, noise: float) -> list[list[int]]:
    """Without the groups that keep their distances only because those are short, or the noise is large."""
    beyond_noise = np.sqrt((distances.deviation**2 - 2 * (NOISE_MARGIN * np.nan_to_num(noise)) ** 2).clip(0))
    strains = beyond_noise / np.where(distances.mean > 0, distances.mean, np.nan)
    between = strains.copy()
    for group in groups:
        between[np.ix_(group, group)] = np.nan
    most = np.fmax(RIGID_STRAIN, RIGID_SHARE * median(between.ravel()))
    return [group for group in groups if median(strains[np.ix_(group, group)].ravel(), 0.75) < most]
