"""Remakes the figure of docs/methods/organs.md: `python packaging/figures/organs.py DATA`."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from foveate.formats.model import shipped_model
from foveate.formats.scans.read import read_scan
from foveate.organs.segment import segment

ORGAN = "mandible"
run = segment(read_scan(Path(sys.argv[1], "organs/neck_ct/test/subject10_image.nii.gz")), shipped_model())
step = run.trace.step(run.trace.predictions[ORGAN].centroid, ORGAN)

figure = Figure(figsize=(9, 2.5), dpi=100, layout="constrained")
retina, level, focuser, finder = figure.subplots(1, 4)
for axes, picture in (retina, step.retina), (focuser, step.overview), (finder, step.fovea):
    axes.imshow(picture, cmap="gray")
    axes.set_axis_off()
for name, glimpse in run.trace.glimpses.items():
    level.plot(glimpse.placement.chances, glimpse.overview.places(0), label=name)
level.set(xlabel="Chance", yticks=[], ylabel="Slices, towards the head")
level.legend(fontsize=7)
focuser.imshow(np.ones_like(step.sight), cmap="autumn", vmax=2, vmin=0, alpha=0.8 * step.sight)
finder.contour(step.probability, [0.5], colors="#e69f00")
titles = (
    "Retina",
    "Region and level",
    "Focuser's map",
    f"Outline: expected Dice {run.findings[ORGAN].quality:.2f}",
)
for axes, title in zip((retina, level, focuser, finder), titles, strict=True):
    axes.set_title(title, fontsize=9)
figure.savefig(Path(__file__).resolve().parents[2] / "docs/images/organ_stages.png")
