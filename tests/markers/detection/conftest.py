import pytest

from foveate.markers.detection.training import train_detector
from foveate.simulate.heart import Heart


@pytest.fixture(scope="session")
def filmed():
    return Heart(seed=1, frames=12, markers=14)


@pytest.fixture(scope="session")
def learnt(filmed):
    return train_detector(filmed.videos)
