"""Remakes the figure of docs/methods/bones.md: `python packaging/figures/bones.py`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from foveate.markers.bones.motion import measure_motion
from foveate.markers.deformation.fitting import gaps
from foveate.markers.deformation.settings import Recording
from foveate.simulate.knee import Knee
from foveate.study.bones.beads import find_beads

COLOURS = "#e69f00", "#0072b2", "#009e73"
NOISE_MM, FRAME = 0.05, 30

knee, figure = Knee(), Figure(figsize=(9, 3.1), dpi=100, layout="constrained")
scan = knee.scan()
beads = find_beads(scan).positions
bones = tuple(replace(bone, shape=beads[gaps(bone.shape, beads).argmin(1)]) for bone in knee.skeleton.bones)
points = knee.points3d + np.random.default_rng(0).normal(0, NOISE_MM, knee.points3d.shape)
motion = measure_motion(Recording("knee", knee.names, points, knee.rate), replace(knee.skeleton, bones=bones))

ct, xray, angles = figure.subplots(1, 3, width_ratios=(1, 2.6, 2.8))
ct.imshow(scan.voxels.max(2), cmap="gray", aspect=scan.grid.spacing[0] / scan.grid.spacing[1])
xray.imshow(knee.videos[0].frame(FRAME), cmap="gray")
for bone, colour in zip(bones, COLOURS, strict=False):
    pixels = knee.cameras[0].project(points[FRAME, motion.matches[bone.name].tracks])
    for axes, places in (ct, scan.grid.to_index(bone.shape)[:, 1::-1]), (xray, pixels):
        axes.plot(*places.T, "o", color=colour, fillstyle="none", markersize=9, label=bone.name)
        axes.set_axis_off()
xray.legend(loc="upper right", fontsize=8)
frames = np.arange(knee.frames)
for axis, (name, colour) in enumerate(zip(("rx", "ry", "rz"), COLOURS, strict=True)):
    angles.plot(frames, motion.joints["femur:tibia"][:, axis], ".", color=colour, label=name)
angles.plot(frames, knee.joint(frames)[:, :3], color="black", linewidth=0.6, label=["truth", "_", "_"])
angles.set(xlabel="Frame", ylabel="Degrees")
angles.legend(fontsize=8, loc="lower left")
for axes, title in (ct, "Beads in CT"), (xray, "Their tracks"), (angles, "The tibia in the femur's axes"):
    axes.set_title(title, fontsize=10)
figure.savefig(Path(__file__).parents[2] / "docs/images/bones_method.png")
