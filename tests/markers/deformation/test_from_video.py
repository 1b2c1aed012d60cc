import pytest

from foveate.markers.tracking.track import track
from foveate.simulate.heart import Heart


def test_strain_and_torsion_from_video_are_those_of_the_true_points(analysed):
    heart = Heart(seed=5, frames=34)
    found, true = analysed(track(heart.videos, heart.cameras).tracks.points3d), analysed(heart.points3d)
    for measure in "e1", "e2", "e3", "circumferential", "longitudinal":
        assert found.at_peak("all", measure).value == pytest.approx(
            true.at_peak("all", measure).value, abs=0.01
        )
    assert found.peak_torsion.value == pytest.approx(true.peak_torsion.value, abs=0.5)
