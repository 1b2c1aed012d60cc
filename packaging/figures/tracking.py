"""Draws docs/images/tracking_method.png: what shows a marker's identity, and what the cameras' alignment."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from foveate.markers.camera import fundamental_matrix
from foveate.markers.tracking.rig import epipolar_lines, off_line
from foveate.simulate.heart import Heart

FRAMES = np.arange(120)
DARK, DROPPED, BUMPED = slice(55, 75), 40, 85
SHAPES = np.random.default_rng(4).uniform(-1, 1, (2, 4, 3)) * (22, 8, 22)


def two_bones(times: np.ndarray) -> np.ndarray:
    swing = Rotation.from_rotvec(np.outer(0.5 * np.sin(times / 7), (1, 0.4, 0))).as_matrix()
    nod = Rotation.from_rotvec(np.outer(0.4 * np.sin(times / 4.5), (0, 0.5, 1))).as_matrix()
    return np.hstack([SHAPES[0] @ swing + (0, -12, 0), SHAPES[1] @ nod + (0, 12, 0)])


def main() -> None:
    figure = Figure((9, 3), layout="constrained")
    identity, alignment = figure.subplots(1, 2)
    points = two_bones(FRAMES)
    apart = np.linalg.norm(points - points[:, :1], axis=2)
    apart[DARK] = np.nan
    identity.plot(apart[:, 4:], color="0.75")[0].set_label("in another bone")
    identity.plot(apart[:, 1:4], color="C0")[0].set_label("in its own bone")
    identity.axvspan(DARK.start, DARK.stop - 1, color="0.93", label="beam off")
    identity.set(title="Distances from one marker", xlabel="Frame", ylabel="mm", ylim=(0, None))
    identity.legend(loc="lower center", ncols=3, frameon=False, fontsize=8)

    first, second = Heart().cameras
    lines = epipolar_lines(fundamental_matrix(first, second), first.project(points))
    late = second.project(two_bones(FRAMES + (FRAMES >= DROPPED)))
    late[BUMPED:] += (0, 7)
    alignment.plot(off_line(lines, late), color="C0", linewidth=0.8)
    for frame, text in (DROPPED, "dropped frame"), (BUMPED, "bump"):
        alignment.axvline(frame, color="0.4", linestyle=":")
        alignment.text(frame - 1, 0.97, text, ha="right", va="top", transform=alignment.get_xaxis_transform())
    alignment.set(title="Distances from the epipolar lines", xlabel="Frame", ylabel="px")
    figure.savefig(Path(__file__).parents[2] / "docs/images/tracking_method.png", dpi=90)


if __name__ == "__main__":
    main()
