import numpy as np
import pytest

from foveate.markers.detection.appearance import Appearance
from foveate.markers.detection.learning.samples import Footage
from foveate.markers.detection.paper1999 import profile
from foveate.markers.detection.paper1999.preset import Material, learning_sets, template_detector
from foveate.markers.detection.paper1999.window import region_of_interest

LOOKS = Appearance(7.8)


def moments(darkness):
    places = np.indices(darkness.shape)[::-1].reshape(2, -1) - len(darkness) // 2
    weights = darkness.ravel() / darkness.sum()
    centre = places @ weights
    return centre, (places * weights) @ places.T - np.outer(centre, centre)


def test_the_profile_fit_recovers_a_known_radius():
    rng = np.random.default_rng(0)
    marker = profile.marker_window(15, 3.9)
    windows = [profile.fourier_shift(marker, *rng.uniform(-0.5, 0.5, 2))[3:-3, 3:-3] for _ in range(45)]
    fit = profile.fit_profile(80 + 50 * np.array(windows))
    assert fit.radius == pytest.approx(3.9, abs=0.1)
    assert fit.explained > 0.99


def test_a_fourier_shift_moves_the_centre_by_a_fraction():
    shifted = profile.fourier_shift(1 - profile.marker_window(15, 3.9), 0.3, -0.45)
    assert moments(shifted)[0] == pytest.approx([0.3, -0.45], abs=0.01)


def test_motion_blur_stretches_along_its_angle_and_keeps_the_centre():
    centre, spread = moments(profile.motion_blur(1 - profile.marker_window(15, 3.9), 3, np.pi / 2))
    assert centre == pytest.approx([0, 0], abs=0.01)
    assert spread[1, 1] - spread[0, 0] == pytest.approx(2 / 3, abs=0.02)


def test_background_fades_where_the_marker_absorbs():
    marker, background = profile.marker_window(9, 3.9), np.random.default_rng(0).normal(100, 5, (9, 9))
    texture = profile.lay_marker(background, marker, 50) - profile.lay_marker(0 * background, marker, 50)
    assert texture[4, 4] == 0
    assert texture[0, 0] == pytest.approx(background[0, 0] - background.mean())


def test_the_learning_set_has_the_papers_classes_and_split(filmed):
    material = Material([Footage([filmed.videos[0].frame(0)], None, LOOKS)], [[filmed.points2d[0, :, 0]]])
    training, test = learning_sets(material, 3.9, 9, blurred=True)
    assert (training.inputs.shape, len(test.inputs)) == ((6015, 81), 1504)
    assert (training.targets.sum(axis=0) + test.targets.sum(axis=0)).tolist() == [100, 7419]
    assert np.abs(training.inputs.mean(axis=1)).max() < 1e-3


def test_the_region_of_interest_is_the_disc_although_anatomy_bites_into_it():
    rows, columns = np.indices((200, 260))
    radius = np.hypot(columns - 135, rows - 98)
    frame = (150 * ((radius < 90) & (np.hypot(columns - 50, rows - 98) > 30))).astype(np.uint8)
    region = region_of_interest(frame, LOOKS, 5)
    assert region[radius < 83].all()
    assert not region[radius > 87].any()
    assert region_of_interest(frame + 50, LOOKS, 5).all()


def test_the_template_finds_a_marker_and_its_centre_of_gravity():
    rows, columns = np.indices((40, 50))
    frame = (100 + 55 * profile.transmission(np.hypot(columns - 20.3, rows - 17.8), 3.9)).astype(np.uint8)
    detector = template_detector((LOOKS,), 3.9, 7)
    (found,) = detector.centres(frame, detector.detect(frame))
    assert found == pytest.approx([20.3, 17.8, 0.5], abs=0.06)
