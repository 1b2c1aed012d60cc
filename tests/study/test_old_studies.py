"""Studies saved by earlier versions. Never make these files again: change the reader until they open."""

from pathlib import Path

import numpy as np
import pytest

from foveate.markers.tracks import Doubt, Source
from foveate.organs.measures import measure
from foveate.study.saving import load_study
from tests.small_study import closing

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_study_of_version_1_opens_whole():
    with closing(load_study(FIXTURES / "study_1/study.foveate")) as study:
        markers, tracks, (cube,) = study.markers, study.markers.tracks, study.organs.organs
        assert (tracks.names, tracks.doubts) == (["apex", "base", "septum"], [Doubt("base", 1, 2, "faint")])
        assert np.argwhere(tracks.source == Source.MANUAL).tolist() == [[2, 1, 0]]
        for view, camera in enumerate(markers.cameras):
            np.testing.assert_allclose(
                camera.project(tracks.points3d), tracks.points2d[:, :, view], atol=1e-3
            )
        assert (len(markers.cameras), markers.unit, markers.detector.method) == (2, "mm", "network")
        assert (cube.name, cube.review, cube.comment) == ("cube", "accepted", "drawn for the tests")
        assert cube.labelled == {(0, 2)}
        assert measure(cube.mask, study.organs.scan).volume_ml == pytest.approx(0.18)
