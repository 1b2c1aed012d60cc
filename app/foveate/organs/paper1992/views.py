"""Characteristic views: the few kinds of slice in a district, told apart by the organs that they cut."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import Layer
from foveate.organs.attention.anatomy import Anatomy, Labelled
from foveate.organs.image.resampling import Block
from foveate.organs.paper1992 import retina

MOST_VIEWS = 6


@dataclass(frozen=True, eq=False)
class Views:
    """Without the paper's two networks, a slice's view is the one whose mean map is nearest."""

    sizes: Array  # (views, organs): the organs' typical widths in mm
    pictures: Array  # (views, 16, 16): the mean retina image
    maps: Array  # and the mean log-polar map
    centring: Layer | None = None  # finds the section's centroid
    evaluator: Layer | None = None  # names the view

    def log_polar(self, images: Array) -> Array:
        if self.centring is None:
            return retina.log_polar(images, retina.centres_of_gravity(images))
        return retina.log_polar(images, retina.decoded(self.centring(images.reshape(len(images), -1))))

    def levels(self, images: Array) -> Array:
        """The probability of each view, for retina images (slices, 16, 16)."""
        maps = self.log_polar(images)
        scores = self.evaluator(maps.reshape(len(maps), -1)) if self.evaluator else nearness(maps, self.maps)
        return scores / scores.sum(1, keepdims=True)

    def of_widths(self, widths: Array) -> Array:
        """The view of each slice, from its organs' widths."""
        return np.linalg.norm(widths[:, None] - self.sizes, axis=2).argmin(1)


def nearness(images: Array, prototypes: Array) -> Array:
    """(images, prototypes): 1 for equal pictures, falling quickly as they differ."""
    distances = np.abs(images[:, None] - prototypes).mean((2, 3), dtype=float)
    return 1 / (1 + (distances / 0.05) ** 4)


def labelled_slices(case: Labelled, anatomy: Anatomy) -> tuple[Array, Array, Array]:
    """For the slices that have labels: retina images, the organs' widths (slices, organs), and their
    centroids on the retina (slices, organs, 2), which are NaN where the slice misses the organ."""
    overview = anatomy.overview(case[0])
    resampled, count = overview.resampled, len(overview.values)
    widths, centroids = np.zeros((count, len(case[1]))), np.full((count, len(case[1]), 2), np.nan)
    is_known = np.zeros(count, bool)
    for index, organ in enumerate(case[1]):
        if organ is None:
            continue
        share = resampled.take(organ.mask.read, overview.box)
        is_known |= resampled.take(organ.known.read, overview.box).max((1, 2)) > 0 if organ.known else True
        areas = share.sum((1, 2))
        widths[:, index] = np.sqrt(areas * resampled.spacing[1:].prod())
        moments = np.tensordot(share, np.indices(share.shape[1:]), ((1, 2), (1, 2)))
        centroids[areas > 0, index] = retina.to_cells(overview, moments[areas > 0] / areas[areas > 0, None])
    return retina.retina(overview)[is_known], widths[is_known], centroids[is_known]


def find_views(cases: Sequence[Labelled], anatomy: Anatomy) -> Views:
    """Groups the labelled slices by their organs' widths, as far as the groups really differ."""
    from scipy.cluster.hierarchy import fcluster, ward

    images, widths, _ = map(
        np.concatenate, zip(*(labelled_slices(case, anatomy) for case in cases), strict=True)
    )
    step = len(images) // 2000 + 1  # Clustering needs memory for every pair.
    images, widths = images[::step], widths[::step]
    groups = fcluster(ward(widths), MOST_VIEWS, "maxclust") if len(widths) > 1 else np.ones(1)
    maps = retina.log_polar(images, retina.centres_of_gravity(images))
    sizes, pictures, mean_maps = (
        np.array([values[groups == one].mean(0) for one in np.unique(groups)])
        for values in (widths, images, maps)
    )
    return Views(sizes, pictures, mean_maps)


def slice_chances(views: Views, overview: Block, selector: Layer | None, district: int) -> Array:
    """How well each slice fits a region: by the paper's selector, or else by the nearest view."""
    images = retina.retina(overview)
    if selector:
        return selector(images.reshape(len(images), -1))[:, district]
    return nearness(images, views.pictures).max(1)
