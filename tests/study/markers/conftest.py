import numpy as np
import pytest

from foveate.markers.tracks import Doubt, Source, Tracks
from foveate.simulate.heart import Heart
from foveate.study.markers.blocks import retriangulate
from foveate.study.markers.part import MarkersPart


@pytest.fixture(scope="session")
def small_heart():
    return Heart(seed=1, frames=30, markers=6)


@pytest.fixture
def part(small_heart):
    """A simulated heart, perfectly tracked, with one doubt."""
    tracks = Tracks.empty(30, list("abcdef"))
    tracks.points2d[:], tracks.source[:] = small_heart.points2d, Source.SEEN
    tracks.doubts = [Doubt("a", 8, 14, "passes close to b")]
    retriangulate(tracks, small_heart.cameras)
    assert np.allclose(tracks.points3d, small_heart.points3d)
    return MarkersPart(list(small_heart.videos), tracks, cameras=list(small_heart.cameras))
