"""A tiny study of both jobs, with its inputs, for the tests of saving."""

from contextlib import contextmanager

import numpy as np
import tifffile

from foveate.formats.scans.write import write_scan
from foveate.markers.tracks import Source, Tracks
from foveate.organs.image.mask import Mask
from foveate.organs.image.scan import Grid, Scan
from foveate.simulate.heart import Heart
from foveate.study.markers.part import MarkersPart
from foveate.study.organs.entry import Entry
from foveate.study.organs.part import OrgansPart
from foveate.study.study import Study

FRAMES, SHAPE = 5, (6, 16, 16)


def write_video(path, shift=0):
    pixels = np.arange(FRAMES * 24 * 32).reshape(FRAMES, 24, 32) % 251 + shift
    tifffile.imwrite(path, pixels.astype(np.uint8), photometric="minisblack")
    return path


def write_small_scan(path, shift=0):
    voxels = (np.arange(np.prod(SHAPE)).reshape(SHAPE) % 97 + shift).astype(np.int16)
    affine = np.array([[0, 0, 1, 0], [0, 1, 0, 0], [2, 0, 0, 0], [0, 0, 0, 1.0]])
    write_scan(path, Scan(voxels, Grid.from_affine(SHAPE, affine)))
    return path


def small_study(folder):
    folder.mkdir(parents=True, exist_ok=True)
    markers = MarkersPart.open([write_video(folder / "cam1.tif"), write_video(folder / "cam2.tif", 1)])
    heart = Heart(frames=FRAMES, markers=3, size=(32, 24))
    markers.cameras, markers.unit = heart.cameras, "mm"
    markers.tracks = tracks = Tracks.empty(FRAMES, ["apex", "base", "septum"])
    tracks.points2d[:], tracks.points3d[:] = heart.points2d, heart.points3d
    tracks.error[:], tracks.source[:] = 0.1, Source.SEEN
    tracks.source[2, 1, 0] = Source.MANUAL
    organs = OrgansPart.open(write_small_scan(folder / "scan.nii.gz"))
    cube, voxels = Entry.blank("cube", 1, SHAPE), np.zeros(SHAPE, bool)
    voxels[1:4, 3:8, 5:11] = True
    cube.mask, cube.comment = Mask.from_array(voxels), "drawn for the tests"
    organs.organs, organs.case_label = [cube], "first"
    return Study(markers, organs)


@contextmanager
def closing(study):
    try:
        yield study
    finally:
        for video in study.markers.videos if study.markers else ():
            video.close()
