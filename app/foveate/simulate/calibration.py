"""Pictures of a calibration cube and of a perforated grid, through an image intensifier, with exact truth."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from foveate.arrays import Array
from foveate.markers.calibration.distortion import Warp
from foveate.markers.calibration.pinhole import compose, decompose, project
from foveate.markers.calibration.target import Target
from foveate.markers.camera import Camera

_CORNERS = {"triangle": 3, "rectangle": 4, "pentagon": 5}
_SUBPIXELS = (np.arange(3) - 1) / 3


@dataclass(frozen=True, eq=False)
class Intensifier(Warp):
    """Pincushion, and the twist that a magnetic field gives. Neither is a polynomial, as fits assume."""

    size: tuple[int, int]
    pincushion: float = 0.05  # the stretch at the rim, as a fraction
    twist: float = 0.03  # the turn at the rim, in radians

    def to_raw(self, points: Array) -> Array:
        centre, radius = np.array(self.size) * [0.51, 0.485], max(self.size) / 2
        offsets = (points - centre) @ [1, 1j]
        rim = np.minimum(np.abs(offsets) / radius, 2)
        stretch = self.pincushion * (np.cosh(rim) - 1) / (np.cosh(1) - 1)
        moved = (
            offsets * (1 + stretch) * np.exp(1j * self.twist * (1 - np.cos(1.2 * rim)) / (1 - np.cos(1.2)))
        )
        return centre + np.stack([moved.real, moved.imag], -1)


def cube() -> Target:
    """The usual XROMM cube, in centimetres: 4 × 4 × 4 places, four of which hold lead shapes."""
    beads = 6.5 * np.array([(x, y, z) for y, x, z in product(range(4), repeat=3)])
    return Target(beads, {25: "circle", 42: "rectangle", 41: "triangle", 33: "pentagon"})


def camera_round(
    target: Target, azimuth: float, elevation: float = 11, side: int = 1024, distortion: Warp | None = None
) -> Camera:
    """A camera that looks at the target from a direction in degrees, and just takes all of it in."""
    centre = target.beads.mean(axis=0)
    distance = 6 * np.linalg.norm(target.beads - centre, axis=1).max()
    rotation = Rotation.from_euler("yxz", [azimuth, elevation, 4], degrees=True).as_matrix()
    intrinsics = np.array([[2.9 * side, 0, 0.48 * side], [0, 2.9 * side, 0.51 * side], [0, 0, 1]])
    return Camera(
        compose(intrinsics, rotation, [0, 0, distance] - rotation @ centre), (side, side), distortion
    )


def render_target(
    camera: Camera,
    target: Target,
    bead: float = 0.4,
    shape: float = 2.0,
    noise: float = 3,
    seed: int = 0,
    depth: float = 1.3,
) -> Array:
    """Spheres `bead` wide, in the target's unit, that attenuate by `depth` in the middle.

    References are flat shapes `shape` times as wide.
    """
    assert camera.size
    intrinsics, rotation, translation = decompose(camera.matrix)
    radii = bead / 2 * intrinsics[0, 0] / np.abs(target.beads @ rotation[2] + translation[2])
    attenuation = np.zeros(camera.size[::-1])
    for index, (centre, radius) in enumerate(zip(project(camera.matrix, target.beads), radii, strict=True)):
        reach = int(1.4 * max(shape, 1) * radius) + 2
        corner = camera.to_raw(centre).round().astype(int) - reach
        x, y = (
            np.arange(max(low, 0), min(low + 2 * reach + 1, end))
            for low, end in zip(corner, camera.size, strict=True)
        )
        samples = np.stack(np.meshgrid(np.add.outer(x, _SUBPIXELS), np.add.outer(y, _SUBPIXELS)), -1)
        offsets = (camera.to_ideal(samples) - centre) @ [1, 1j] / radius
        if index in target.references:
            thickness = _inside(offsets / shape * np.exp(1j * index), target.references[index])
        else:
            thickness = np.sqrt(np.maximum(1 - np.abs(offsets) ** 2, 0))
        attenuation[np.ix_(y, x)] += depth * thickness.reshape(len(y), 3, len(x), 3).mean(axis=(1, 3))
    return _expose(np.exp(-attenuation), noise, seed)


def render_grid(
    camera: Camera, pitch: float = 26, is_square: bool = False, noise: float = 3, seed: int = 0
) -> Array:
    """A steel sheet on the intensifier's face, with holes `pitch` pixels apart."""
    assert camera.size
    rows, columns = np.indices(camera.size[::-1])
    nodes = np.stack(np.meshgrid(*(np.arange(0, side + 8, 8.0) for side in camera.size)), -1)
    ideal = ndimage.map_coordinates(camera.to_ideal(nodes) @ [1, 1j], [rows / 8, columns / 8], order=1)
    sheet = ideal * np.exp(0.12j) / pitch
    period = 1 if is_square else 3**0.5
    distances = [
        np.hypot((at.real + 0.5) % 1 - 0.5, (at.imag + period / 2) % period - period / 2)
        for at in ([sheet] if is_square else [sheet, sheet + 0.5 + 0.5j * period])
    ]
    is_open = ((0.3 - np.min(distances, axis=0)) * pitch + 0.5).clip(0, 1)
    return _expose(0.3 + 0.7 * is_open, noise, seed)


def _inside(offsets: Array, name: str) -> Array:
    if name not in _CORNERS:
        return np.abs(offsets) < 1
    corners = _CORNERS[name]
    normals = np.exp(2j * np.pi * np.arange(corners) / corners)
    return (offsets[..., None] * normals).real.max(axis=-1) < 1.15 * np.cos(np.pi / corners)


def _expose(transmitted: Array, noise: float, seed: int) -> Array:
    """A round field that dims towards its rim, blurred, with quantum noise."""
    rows, columns = np.indices(transmitted.shape)
    height, width = transmitted.shape
    rim = np.hypot(columns - width / 2, rows - height / 2) / (0.53 * max(height, width))
    light = ndimage.gaussian_filter(transmitted * (1 - 0.35 * rim**2) * (rim < 1), 0.8)
    grain = np.random.default_rng(seed).standard_normal(light.shape)
    return (215 * light + 4 + noise * np.sqrt(light + 0.02) * grain).round().clip(0, 255).astype(np.uint8)
