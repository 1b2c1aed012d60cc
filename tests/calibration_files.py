"""What a lab would bring to calibrate two cameras, as files."""

from dataclasses import replace

from PIL import Image

from foveate.formats.table import write_table
from foveate.simulate.calibration import Intensifier, camera_round, cube, render_grid, render_target

CAMERAS = [camera_round(cube(), azimuth, 14, 512, Intensifier((512, 512))) for azimuth in (17, 107)]


def write_pictures(folder):
    pictures = {
        "right": render_target(CAMERAS[0], cube()),
        "left": render_target(CAMERAS[1], cube()),
        "plain": render_target(CAMERAS[1], replace(cube(), references={})),
        "grid": render_grid(CAMERAS[0], pitch=20),
    }
    for name, picture in pictures.items():
        Image.fromarray(picture).save(folder / f"{name}.png")
    write_table(folder / "cube.csv", ["x y z"], cube().beads)
    (folder / "cube.ref").write_text("".join(f"{cube().label(bead)}\n" for bead in cube().references))
    return folder
