"""Tells bones from tissue that deforms."""

from enum import StrEnum
from itertools import combinations

import numpy as np

from foveate.arrays import Array
from foveate.markers.deformation.fitting import median, sample_frames
from foveate.markers.deformation.rigid import Distances, measure_distances, rigid_groups, usual_tolerance
from foveate.markers.deformation.screening.strays import overall_size

RIGID_STRAIN = 0.005  # the deviation of a distance in a bone, beyond noise, over that distance
RIGID_SHARE = 0.25  # or else of that between markers of different bones
NOISE_MARGIN = 1.4  # for the chance in a deviation that is taken from few frames
IN_STEP_SHARE = 0.15  # of the overall change of size, in groups that are tissue after all
MOST_TRIED = 12  # markers of a group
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
    is_most = 2 * sum(map(len, groups)) > int(np.count_nonzero(np.diag(distances.frames)))
    return is_most and not _strain_with_the_rest(sample, groups, distances, noise)


def _strain_with_the_rest(points: Array, groups: list[list[int]], distances: Distances, noise: float) -> bool:
    """Whether the groups deform in step with the overall size. Noise can hide that in any one distance."""
    size = overall_size(points, points[np.isfinite(points[..., 0]).sum(1).argmax()])
    size = np.nan_to_num(size / np.nanmean(size) - 1)
    if size.std() < np.fmax(RIGID_STRAIN, noise / median(distances.mean.ravel())):
        return False
    firsts, seconds = np.transpose([pair for group in groups for pair in combinations(group[:MOST_TRIED], 2)])
    lengths = distances.mean[firsts, seconds]
    changes = np.nan_to_num(np.linalg.norm(points[:, firsts] - points[:, seconds], axis=-1) - lengths)
    by_chance = 2 * (NOISE_MARGIN * np.nan_to_num(noise)) ** 2 / len(size)
    in_step = ((size @ changes / size.std() / len(size)) ** 2).mean() - by_chance
    return bool(in_step > max(RIGID_STRAIN, IN_STEP_SHARE * size.std()) ** 2 * (lengths**2).mean())


def truly_rigid(groups: list[list[int]], distances: Distances, noise: float) -> list[list[int]]:
    """Without the groups that keep their distances only because those are short, or the noise is large."""
    beyond_noise = np.sqrt((distances.deviation**2 - 2 * (NOISE_MARGIN * np.nan_to_num(noise)) ** 2).clip(0))
    strains = beyond_noise / np.where(distances.mean > 0, distances.mean, np.nan)
    between = strains.copy()
    for group in groups:
        between[np.ix_(group, group)] = np.nan
    most = np.fmax(RIGID_STRAIN, RIGID_SHARE * median(between.ravel()))
    return [group for group in groups if median(strains[np.ix_(group, group)].ravel(), 0.75) < most]
