import numpy as np
import pytest

from foveate.gui.markers.views.enhance import enhance


@pytest.mark.parametrize(
    ("shape", "kind", "white"), [((128, 256), np.uint8, 255), ((131, 259), np.uint16, 4095)]
)
def test_a_marker_looks_alike_over_dark_and_bright_tissue(shape, kind, white):
    frame = np.where(np.arange(shape[1]) < 128, 0.3, 0.9) * np.random.default_rng(0).normal(1, 0.03, shape)
    frame[62:67, 62:67] *= 0.7
    frame[62:67, 190:195] *= 0.7
    shown = enhance((frame * white).astype(kind))
    over_dark, over_bright = 128 - shown[62:67, 62:67].mean(), 128 - shown[62:67, 190:195].mean()
    assert over_dark == pytest.approx(over_bright, rel=0.2) and over_dark > 50
    assert np.median(shown) == pytest.approx(128, abs=3)


@pytest.mark.parametrize("shape", [(1, 1), (5, 3), (40, 40)])
def test_a_black_frame_turns_grey(shape):
    assert np.abs(enhance(np.zeros(shape, np.uint8)).astype(int) - 128).max() <= 1
