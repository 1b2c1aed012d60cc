"""Draws docs/images/completion.png. FOVEATE_DATA must name the folder of real data."""

import json
import os
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from foveate.formats.scans.read import read_scan
from foveate.organs.editing.cells import Cells
from foveate.organs.editing.completion import complete, first_box
from foveate.organs.editing.cues import APPEARANCE_CUE, SHAPE_CUE, WALKER_CUE, cues
from foveate.organs.image.mask import Mask, Organ

IMAGE = Path(__file__).parents[2] / "docs" / "images" / "completion.png"
ORANGE, BLUE = "#e69f00", "#56b4e9"


def draw() -> None:
    heads = Path(os.environ["FOVEATE_DATA"], "organs", "head_mr")
    scan = read_scan(heads / "test" / "subject11_image.nii.gz")
    values = json.loads((heads / "regions" / "regions.json").read_text())["cerebellum"]
    truth = Mask.from_array(np.isin(read_scan(heads / "regions" / "subject11_label.nii.gz").voxels, values))
    known, sections = np.zeros(truth.shape, bool), truth.largest_sections()
    for axis, index in sections:
        known.swapaxes(0, axis)[index] = True
    inside, marks = Mask.from_array(truth.full() & known), Mask.from_array(known)
    found = complete(scan, Organ("cerebellum", 1, inside, known=marks))
    cells = Cells(first_box(inside, marks, scan.grid))
    layers, side = cues(scan, cells, inside, marks), truth.box[0]
    farther_end = max(side.start, side.stop, key=lambda end: abs(end - sections[0][1]))
    index = (2 * sections[0][1] + farther_end) // 3  # a slice that was not outlined
    box = (slice(index, index + 1), *cells.box[1:])
    figure = Figure((10, 1.9), layout="constrained")
    panels = figure.subplots(1, 5)
    titles = "What the outlines say here", "Shape", "Appearance", "Random walk", "Result (blue), reference"
    for panel, title in zip(panels, titles, strict=True):
        panel.set_title(title, fontsize=10)
        panel.axis("off")
    for panel in panels[[0, -1]]:
        panel.imshow(scan.voxels[box][0], "gray", origin="lower")
    for mask, colour in (marks, "white"), (inside, ORANGE):
        panels[0].plot(*np.nonzero(mask.read(box)[0])[::-1], "s", color=colour, markersize=1)
    for panel, cue in zip(panels[1:], (SHAPE_CUE, APPEARANCE_CUE, WALKER_CUE), strict=False):
        panel.imshow(cells.at_voxels(layers[..., cue], box)[0], "PuOr_r", vmin=-2.5, vmax=2.5, origin="lower")
    for mask, colour in (truth, ORANGE), (found, BLUE):
        panels[-1].contour(mask.read(box)[0], [0.5], colors=colour, linewidths=1.2)
    figure.savefig(IMAGE, dpi=90, bbox_inches="tight")


if __name__ == "__main__":
    draw()
