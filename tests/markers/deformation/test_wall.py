"""Rings, segments and the wall's surface."""

import numpy as np
import pytest

from foveate.errors import InputError
from foveate.markers.deformation.fitting import gaps
from foveate.markers.deformation.ventricle.segments import RINGS, SAMPLES, SEGMENTS, WEAK_AREA
from foveate.markers.deformation.ventricle.surface import WallSurface
from foveate.simulate.heart import Heart


def egg(count):
    """Markers in a patient's coordinates: x is to the left, y to the back and z towards the base."""
    height, turn = np.linspace(-0.9, 0.25, count), 2.39996 * np.arange(count)
    width = 30 * np.sqrt(1 - height**2) * (1 + 0.06 * np.cos(2 * turn))
    return np.c_[width * np.cos(turn), width * np.sin(turn), 48 * height]


def squeezed(rest, weak_side=None):
    """By 15% round the axis, less towards `weak_side`, and twisted."""
    flat = rest[:, 0] + 1j * rest[:, 1]
    share = 1 if weak_side is None else 1 - np.exp(-((np.angle(flat / weak_side) / 0.8) ** 4))
    flat = flat * (1 - 0.15 * share) * np.exp(-0.004j * rest[:, 2])
    return np.c_[flat.real, flat.imag, 0.9 * rest[:, 2]]


def test_rings_share_no_marker_and_recover_an_even_contraction_under_twist(analysed):
    result = analysed([egg(14), squeezed(egg(14))])
    assert list(result.strains) == ["all", "whole wall", *RINGS]
    members = [result.strains[ring].region.markers for ring in reversed(RINGS)]
    assert np.concatenate(members).tolist() == list(range(14))
    found = [result.at_peak(ring, "circumferential").value for ring in RINGS]
    assert found == pytest.approx([(0.85**2 - 1) / 2] * 3, abs=0.005)
    assert not result.strains["mid"].has("radial")


@pytest.mark.parametrize(("side", "name"), [(-1j, "7 mid anterior"), (np.exp(0.5j), "11 mid inferolateral")])
def test_segments_are_named_by_the_septum(analysed, side, name):
    rest = egg(36)
    septum = tuple(map(str, np.flatnonzero(rest[:, 0] < -1.2 * abs(rest[:, 1]))))
    result = analysed([rest, squeezed(rest, side)], 0.02, septum=septum)
    assert list(result.strains)[-16:] == [segment.name for segment in SEGMENTS]
    assert next(region for region in result.weak if "mid" in region) == name


def test_a_septum_all_round_the_axis_is_refused(analysed):
    with pytest.raises(InputError, match="one side"):
        analysed([egg(14), squeezed(egg(14))], septum=tuple(map(str, range(14))))


@pytest.mark.parametrize("markers", [24, 60])
def test_a_scar_is_found_without_a_septum(analysed, markers):
    heart = Heart(21, markers=markers, scarred=True)
    result = analysed(heart.points3d, noise=0.03)
    assert result.weak == [WEAK_AREA]
    assert heart.wall.contractility(heart.rest[result.strains[WEAK_AREA].region.markers]).mean() < 0.3


def test_the_errors_of_segments_are_of_the_size_of_their_true_errors(analysed):
    scores = []
    for heart in (Heart(seed, 13, 14, scarred=seed % 2 == 0) for seed in range(50, 56)):
        fit = analysed(heart.points3d, noise=0.05).wall
        places, around = (
            fit.wall.place(*SAMPLES).reshape(-1, 3),
            fit.wall.axes(*SAMPLES).reshape(-1, 3, 3)[:, 0],
        )
        tensors = heart.strain((places - heart.to_world(np.zeros((1, 3)), 0)) @ heart.axes.T, 12)
        truth = np.einsum("pi,pij,pj->p", around, tensors, around).reshape(16, -1).mean(1)
        for index in fit.covered:
            value, error = fit.strain("", [index]).measure("circumferential")
            scores.append((value[12] - truth[index]) / error[12])
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.7


def test_a_side_with_no_markers_gets_no_values(analysed):
    rest = egg(60)[egg(60)[:, 0] < 5]
    result = analysed([rest, squeezed(rest)], septum=(str(rest[:, 0].argmin()),), direction=(0, 0, 1))
    assert "2 basal anteroseptal" in result.strains and len(result.wall.covered) < 16


def test_a_hidden_marker_hardly_changes_a_segment_but_widens_its_error(analysed):
    points = Heart(6, frames=13).points3d[[0, 12, 12]]
    points[2, 5] = np.nan
    result = analysed(points, septum=("1",))
    value, error = result.wall.strain("", [result.wall.segment_of[5]]).measure("circumferential")
    assert value[2] == pytest.approx(value[1], abs=0.01) and error[2] > 1.1 * error[1]


def test_the_surface_is_smooth_and_passes_through_its_markers_as_they_beat(analysed):
    result = analysed(Heart(6).points3d)
    surface = WallSurface(result.wall, result.shape)
    for markers in result.points[[0, 12]]:
        corners = surface.through(markers)[surface.triangles]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        nearest = gaps(markers, corners.mean(1)).argmin(1)
        assert abs(((markers - corners[nearest, 0]) * normals[nearest]).sum(1)).max() < 0.3
        assert (normals[48:] * normals[:-48]).sum(1)[: len(normals) // 2 - 48].min() > 0.85
