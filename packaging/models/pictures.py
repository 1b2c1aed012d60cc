"""Three sections of each CT with its labels, on one sheet."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from foveate.organs.image.mask import Case


def draw(cases: list[Case], path: Path) -> None:
    cases = [case for case in cases if any(organ.mask.count() for organ in case.organs)]
    rows = -(-len(cases) // 3)
    figure = Figure(figsize=(24, 2.4 * rows), layout="tight")
    for number, case in enumerate(cases):
        labels = np.max([organ.mask.full() * np.uint8(organ.value % 10 + 1) for organ in case.organs], axis=0)
        z, y, x = np.argwhere(labels).mean(0).astype(int)
        for column, section in enumerate([np.s_[z], np.s_[::-1, y], np.s_[::-1, :, x]], 1):
            axes = figure.add_subplot(
                rows, 9, 3 * number + column, title=case.scan.name, xticks=[], yticks=[]
            )
            axes.imshow(np.arcsinh(case.scan.voxels[section] / 60), cmap="gray", aspect="auto")
            shown = np.ma.masked_equal(labels[section], 0)
            axes.imshow(
                shown, cmap="tab10", vmin=0.5, vmax=10.5, alpha=0.45, aspect="auto", interpolation="none"
            )
    figure.savefig(path, dpi=80)
