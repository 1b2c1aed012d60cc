"""Remakes the figure of docs/methods/deformation.md: `python packaging/figures/strain.py`."""

from pathlib import Path

import numpy as np
from PIL import Image

from foveate.markers.deformation.analysis import analyse
from foveate.markers.deformation.settings import DeformationSettings, Recording
from foveate.markers.deformation.ventricle.segments import WHOLE_WALL
from foveate.markers.deformation.ventricle.surface import WallSurface
from foveate.reports.deformation import formatting
from foveate.reports.deformation.strain_report import StrainReport
from foveate.reports.figures import render
from foveate.simulate.heart import Heart

NOISE_MM = 0.03

heart = Heart(seed=3, frames=95, markers=24, scarred=True)
points = heart.points3d + np.random.default_rng(0).normal(0, NOISE_MM, heart.points3d.shape)
septum = (heart.names[heart.rest[:, 1].argmax()],)
result = analyse(
    Recording("heart", heart.names, points, heart.rate, "mm"), DeformationSettings(septum=septum)
)


def draw_wall(figure):
    surface, wall, frame = WallSurface(result.wall, result.shape), result.wall.wall, result.peaks[0]
    values = result.strains[WHOLE_WALL].by_segment("circumferential")[frame]
    shades = formatting.colours(surface.blend(values), formatting.colour_limit(values)) / 255
    view = np.array([wall.across[0], wall.ventricle.axis, wall.across[1]]).T
    mesh, markers = surface.through(points[frame]) @ view, points[frame] @ view
    triangles = surface.triangles[mesh[surface.triangles, 2].mean(1).argsort()]
    axes = figure.add_axes((0, 0.03, 1, 0.85), aspect=1, frame_on=False, xticks=[], yticks=[])
    for corners in triangles:
        axes.fill(*mesh[corners, :2].T, color=shades[corners].mean(0), linewidth=0.3)
    axes.plot(*markers[markers[:, 2] > mesh[:, 2].mean(), :2].T, "o", color="black", markersize=4)
    figure.text(0.005, 0.99, "The wall at end-systole, from the front", size=8, weight="bold", va="top")


bulls_eye = StrainReport(result, []).pictures["bullseye_circumferential"]
picture = Image.fromarray(np.hstack([bulls_eye, render(draw_wall, (70, 80))]))
picture.thumbnail((760, 760), Image.Resampling.LANCZOS)
picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(
    Path(__file__).parents[2] / "docs/images/strain.png", optimize=True
)
