import numpy as np
import pytest

from foveate.markers.camera import triangulate
from foveate.simulate.heart import Heart


@pytest.mark.parametrize("scarred", [False, True])
def test_the_wall_keeps_its_volume_and_its_strain_is_that_of_its_motion(scarred):
    heart = Heart(markers=40, scarred=scarred)
    strain = heart.strain(heart.rest, 9)
    assert np.linalg.det(2 * strain + np.eye(3)) == pytest.approx(1)
    step = np.array([1e-5, -2e-5, 1.5e-5])
    before, after = (heart.carry(heart.rest + step, frame) - heart.points3d[frame] for frame in (0, 9))
    change = ((after**2).sum(1) - (before**2).sum(1)) / 2
    assert np.einsum("mi,mij,mj->m", before, strain, before) == pytest.approx(change, abs=1e-13)


def test_a_seed_repeats_every_frame_in_any_order():
    first, again = Heart(5).videos[1], Heart(5).videos[1]
    again.frame(9)
    assert np.array_equal(first.frame(3), again.frame(3))
    assert not np.array_equal(first.frame(3), Heart(6).videos[1].frame(3))
    with pytest.raises(IndexError):
        first.frame(len(first))


def test_the_markers_stay_in_both_pictures_and_the_truths_agree():
    for heart in map(Heart, range(10)):
        assert 12 <= len(heart.names) <= 18
        assert ((heart.points2d > 4) & (heart.points2d < np.subtract(heart.size, 4))).all()
    assert triangulate(heart.cameras, heart.points2d)[0] == pytest.approx(heart.points3d)


@pytest.mark.parametrize(("width", "aspect"), [(7, 1), (12, 1.5)])
def test_a_marker_is_drawn_where_the_truth_says_even_when_blurred(width, aspect):
    marked, bare = (Heart(markers=count, noise=0, marker_width=width, aspect=aspect) for count in (1, 0))
    shadow = np.log(bare.videos[0].frame(6) / marked.videos[0].frame(6))
    rows, columns = np.indices(shadow.shape)
    centre = [np.average(places, weights=shadow) for places in (columns, rows)]
    assert centre == pytest.approx(marked.points2d[6, 0, 0], abs=0.05)
    dark = shadow > 0.25 * shadow.max()
    assert (dark.any(0).sum(), dark.any(1).sum()) == pytest.approx((width, width / aspect), abs=1.5)
