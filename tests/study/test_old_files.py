"""Files saved by earlier versions. Never make them again: change the reader until they open."""

from pathlib import Path

import numpy as np
import pytest

from foveate.formats.model import read_model
from foveate.markers.tracks import Doubt, Source
from foveate.organs.compare import mask_dice
from foveate.organs.measures import measure
from foveate.organs.segment import segment
from foveate.study.saving import load_study
from tests.scan_files import egg_case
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


@pytest.mark.parametrize(("district", "preset"), [("eggs", "default"), ("eggs_1992", "paper")])
def test_a_model_of_version_1_still_outlines(district, preset):
    model, (scan, truth) = read_model(FIXTURES / "model_1.fovmodel"), egg_case(9)
    card = model.district(district).card
    assert (card.scans, card.settings.preset, card.settings.credit) == (5, preset, "Simulated.")
    for found, organ in zip(segment(scan, model, district).organs, truth, strict=True):
        assert (found.name, found.value) == (organ.name, organ.value)
        assert mask_dice(found.mask, organ.mask, None) > 0.98
