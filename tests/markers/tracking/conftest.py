import pytest

from foveate.markers.detection.training import train_detector
from foveate.markers.tracking.settings import TrackSettings
from foveate.markers.tracking.track import track
from foveate.simulate.heart import Heart
from tests.markers.scenes import SIZE, film


@pytest.fixture(scope="session")
def heart():
    """Only its motion and its cameras are used: `film` draws far faster."""
    return Heart(seed=1, frames=60, markers=12, size=SIZE)


@pytest.fixture(scope="session")
def videos(heart):
    return film(heart.points2d)


@pytest.fixture(scope="session")
def detector(videos):
    return train_detector(videos)


@pytest.fixture(scope="session")
def run(heart, videos, detector):
    def run(videos=videos, cameras=heart.cameras, fixed=None, names_from=None, **settings):
        return track(
            videos, cameras, TrackSettings(**settings), detector=detector, fixed=fixed, names_from=names_from
        )

    return run


@pytest.fixture(scope="session")
def plain(run):
    return run().tracks
