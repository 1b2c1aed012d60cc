"""Remakes the figure of docs/methods/calibration.md: `python packaging/figures/calibration.py`."""

from pathlib import Path

from matplotlib.figure import Figure

from foveate.markers.calibration.calibrate import State, calibrate
from foveate.markers.calibration.grid import fit_grid
from foveate.simulate.calibration import Intensifier, camera_round, cube, render_grid, render_target

SIDE, MAGNIFIED = 640, 3
COLOURS = {State.USED: "#009e73", State.OVERLAPPED: "#e69f00", State.SHAPED: "#0072b2"}

target = cube()
camera = camera_round(target, 17, side=SIDE, distortion=Intensifier((SIDE, SIDE)))
sheet, picture = render_grid(camera, pitch=26), render_target(camera, target)
grid = fit_grid(sheet)
result = calibrate(picture, target, grid.warp)

figure = Figure(figsize=(7, 3.6), dpi=90, layout="constrained")
left, right = figure.subplots(1, 2)
holes = grid.holes[::3]
moves = MAGNIFIED * (result.camera.to_ideal(holes) - holes)
left.imshow(sheet, cmap="gray", alpha=0.5)
left.quiver(*holes.T, *moves.T, color="#d55e00", angles="xy", scale_units="xy", scale=1)
right.imshow(picture, cmap="gray")
for state, colour in COLOURS.items():
    right.plot(*result.expected[result.beads(state)].T, "o", color=colour, fillstyle="none", label=state)
right.legend(fontsize=7, loc="lower right")
for axes, title in (left, f"Undistortion, magnified {MAGNIFIED} times"), (right, "The cube's beads"):
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()
figure.savefig(Path(__file__).parents[2] / "docs/images/calibration_method.png")
