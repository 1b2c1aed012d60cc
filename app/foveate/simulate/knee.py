"""A small animal's knee with beads in two bones and a muscle: its CT scan, two X-ray videos, exact truth."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from foveate.arrays import Array
from foveate.markers.bones.skeleton import Bone, Joint, Length, Mesh, Skeleton, placed
from foveate.markers.camera import Camera
from foveate.markers.video import Video
from foveate.organs.image.scan import Grid, Scan
from foveate.simulate.heart import EXPOSURE, Heart
from foveate.simulate.heart_xray import Film, expose

# In mm, in the joint's axes: x runs down the straight leg, and the knee bends about z.
# A bone is ellipsoids, each a centre and three radii.
ELLIPSOIDS: dict[str, list[tuple[tuple[float, ...], tuple[float, ...]]]] = {
    "femur": [((-22, 1, 0), (26, 5, 5)), ((-2, 0, 4), (7, 6.5, 4.5)), ((-2, 0, -4), (7, 6.5, 4.5))],
    "tibia": [((28, 0, 0), (22, 4.5, 4.5)), ((10, 0, 0), (4.5, 7, 8.5))],
}
BEADS = {
    "femur": [(-34, 4.5, 1.5), (-23, -2.5, -2.5), (-13, 4, -2.5), (-3, -2.5, 7)],
    "tibia": [(9.5, 5, -4.5), (18, -3, 1.5), (29, 3.5, 2), (40, -1.5, -3)],
}
MUSCLE = np.array([(-27, -12, 3.0), (24, -11, -2.0)])  # its ends, which follow the femur and the tibia
MUSCLE_BEADS = np.array([0.15, 0.62])  # of the way along it
BEAD_RADIUS, CT_BLUR_VOXELS = 0.6, 0.65
AIR_HU, TISSUE_HU, BONE_HU, METAL_HU, HIGHEST_HU = -1000, 40, 1400, 20000, 3071


def _matrix(angles: Array, origin: Array) -> Array:
    """From rx, ry and rz (..., 3) in degrees, turning about z, then the new y, then the newest x."""
    from scipy.spatial.transform import Rotation

    angles = np.asarray(angles, float)
    matrix = np.zeros((*angles.shape[:-1], 4, 4))
    matrix[..., :3, :3] = Rotation.from_euler("ZYX", angles[..., ::-1], degrees=True).inv().as_matrix()
    matrix[..., 3, :3], matrix[..., 3, 3] = origin, 1
    return matrix


@dataclass(frozen=True)
class Knee:
    """The same fields give the same pictures. Lengths are mm. The leg is straight in the CT scan."""

    seed: int = 0
    frames: int = 60
    rate: float = 100.0
    strides_a_second: float = 100 / 60
    start: float = 0.0  # in strides; another value gives another trial of the same animal
    size: tuple[int, int] = (512, 384)

    @cached_property
    def axes(self) -> Array:
        """Of both bones, in CT space."""
        rng = np.random.default_rng([self.seed, 0])
        return _matrix(rng.normal((0, 90, 0), 4), rng.normal((12, -30, 150), 3))

    @cached_property
    def skeleton(self) -> Skeleton:
        bones = tuple(
            Bone(name, tuple(f"{name}_{n}" for n in "abcd"), self._in_ct(beads), self.axes, self._mesh(name))
            for name, beads in BEADS.items()
        )
        return Skeleton(bones, (Joint("femur", "tibia"),), (Length("flexor", ("flexor_a", "flexor_b")),))

    @property
    def names(self) -> list[str]:
        return [
            *(name for bone in self.skeleton.bones for name in bone.markers),
            *self.skeleton.lengths[0].markers,
        ]

    def joint(self, frames: Array) -> Array:
        """rx, ry, rz, tx, ty and tz (frames, 6) of the tibia in the femur."""
        phase = self._phase(frames)[:, None] + (0.8, 2, 0, 0, 1, 2)
        return (0, 0, -40, 0.5, 0, 0) + np.cos(phase) * (6, 3, 25, -0.5, 0.4, 0.2)

    def transforms(self, frames: Array) -> dict[str, Array]:
        """Each bone's (frames, 4, 4), from CT space to the world."""
        sway, joint = np.sin(self._phase(frames))[:, None], self.joint(frames)
        femur = _matrix((20, 0, 110) + sway * (4, 3, 6), (-9, 0, 0) + sway * (3, 1, 2)) @ _matrix(
            np.array([0, -12, 0]), np.zeros(3)
        )
        in_world = {"femur": femur, "tibia": _matrix(joint[:, :3], joint[:, 3:]) @ femur}
        return {name: np.linalg.inv(self.axes) @ axes for name, axes in in_world.items()}

    def beads(self, frames: Array) -> Array:
        """(frames, markers, 3) in the world, in the order of `names`."""
        return self._beads_in(list(self.transforms(frames).values()))

    @cached_property
    def points3d(self) -> Array:
        return self.beads(np.arange(self.frames))

    @cached_property
    def ct_beads(self) -> Array:
        return self._beads_in([np.eye(4)[None]] * 2)[0]

    def scan(self, spacing: tuple[float, float, float] = (0.6, 0.45, 0.45), noise: float = 25.0) -> Scan:
        """A 12-bit CT, in which metal saturates. `spacing` is between slices, rows and columns."""
        from scipy.ndimage import gaussian_filter

        extent = np.array([112, 48, 48])
        shape, affine = tuple(np.rint(extent / spacing).astype(int)), np.eye(4)
        affine[:3, :3], affine[:3, 3] = np.diag(spacing)[::-1], self.axes[3, :3] - extent[::-1] / 2
        grid = Grid.from_affine(shape, affine)
        to_joint = (affine.T @ np.linalg.inv(self.axes)).astype(np.float32)
        indices = np.ix_(*(np.arange(count, dtype=np.float32) for count in shape))
        at = [sum(map(np.multiply, indices, column[:3])) + column[3] for column in to_joint.T[:3]]
        voxels = np.where(at[1] ** 2 + at[2] ** 2 < 18**2, TISSUE_HU, AIR_HU).astype(np.float32)
        for centre, radii in (one for bone in ELLIPSOIDS.values() for one in bone):
            voxels[sum(((x - c) / r) ** 2 for x, c, r in zip(at, centre, radii, strict=True)) < 1] = BONE_HU
        voxels = gaussian_filter(voxels, CT_BLUR_VOXELS)
        specks = np.array(list(product(np.linspace(-BEAD_RADIUS, BEAD_RADIUS, 15), repeat=3)))
        specks = specks[np.linalg.norm(specks, axis=1) <= BEAD_RADIUS]
        mass = METAL_HU * 4 / 3 * np.pi * BEAD_RADIUS**3 / len(specks) / np.prod(spacing)
        for bead in grid.to_index(self.ct_beads[:, None] + specks):  # Each is blurred before it is sampled.
            near = [np.arange(int(along.min()) - 2, int(along.max()) + 4) for along in bead.T]
            spreads = [
                np.exp(-(((cells - along[:, None]) / CT_BLUR_VOXELS) ** 2) / 2)
                / (CT_BLUR_VOXELS * np.sqrt(2 * np.pi))
                for cells, along in zip(near, bead.T, strict=True)
            ]
            voxels[np.ix_(*near)] += mass * np.einsum("si,sj,sk->ijk", *spreads)
        voxels += noise * np.random.default_rng([self.seed, 1]).standard_normal(shape, np.float32)
        return Scan(voxels.clip(-1024, HIGHEST_HU).astype(np.int16), grid, "knee", "CT")

    @cached_property
    def _rig(self) -> Heart:
        return Heart(size=self.size)

    @property
    def cameras(self) -> list[Camera]:
        return self._rig.cameras

    @cached_property
    def videos(self) -> list[KneeVideo]:
        return [KneeVideo(self, view) for view in range(2)]

    def _phase(self, frames: Array) -> Array:
        return 2 * np.pi * (self.start + frames / self.rate * self.strides_a_second)

    def _in_ct(self, points: object) -> Array:
        return placed(np.array(points, float), self.axes)

    def _beads_in(self, poses: list[Array]) -> Array:
        first, last = (placed(self._in_ct([end]), pose) for end, pose in zip(MUSCLE, poses, strict=True))
        bones = [placed(self._in_ct(beads), pose) for beads, pose in zip(BEADS.values(), poses, strict=True)]
        return np.concatenate([*bones, first + MUSCLE_BEADS[:, None] * (last - first)], axis=1)

    def _mesh(self, name: str, rings: int = 24) -> Mesh:
        down, around = np.meshgrid(
            np.linspace(0, np.pi, rings), np.arange(rings) * 2 * np.pi / rings, indexing="ij"
        )
        ball = np.stack([np.cos(down), np.sin(down) * np.cos(around), np.sin(down) * np.sin(around)], -1)
        here = np.arange(rings * rings).reshape(rings, rings)
        beside = np.roll(here, -1, axis=1)
        faces = np.r_[
            np.dstack([here[:-1], here[1:], beside[1:]]), np.dstack([here[:-1], beside[1:], beside[:-1]])
        ]
        parts = [ball.reshape(-1, 3) * radii + centre for centre, radii in ELLIPSOIDS[name]]
        triangles = np.concatenate(
            [faces.reshape(-1, 3) + number * here.size for number in range(len(parts))]
        )
        return Mesh(self._in_ct(np.concatenate(parts)), triangles)


class KneeVideo(Video):
    """One camera's video, drawn a frame at a time."""

    def __init__(self, knee: Knee, view: int) -> None:
        self.name, self.shape, self.rate = f"simulated cam{view + 1}", knee.size[::-1], knee.rate
        self._knee, self._view = knee, view
        self._film = Film(knee.cameras[view], knee.size, knee._rig.scale)

    def __len__(self) -> int:
        return self._knee.frames

    def frame(self, index: int) -> Array:
        knee, film, index = self._knee, self._film, range(len(self))[index]
        shadow = film.blank() + np.float32(0.2)
        for name, (pose,) in knee.transforms(np.array([index])).items():
            axes = knee.axes @ pose
            flesh = (np.add(ELLIPSOIDS[name][0][0], (0, -6, 0)), (48, 19, 15))
            for centre, radii in [flesh, *ELLIPSOIDS[name]]:
                thickness = film.ellipsoid(placed(np.array([centre]), axes)[0], np.diag(radii) @ axes[:3, :3])
                shadow += np.float32(0.3) * thickness
        for places in film.place(knee.beads(index + EXPOSURE)).swapaxes(0, 1):
            film.add_ball(shadow, places, BEAD_RADIUS, 0.6)
        return expose(shadow, 4.0, np.random.default_rng([knee.seed, 2, self._view, index]))
