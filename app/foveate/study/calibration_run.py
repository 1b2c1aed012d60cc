"""Calibration from files to files, as the command and the window both do it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.cameras.dlt import write_dlt
from foveate.formats.cameras.mayacam import write_mayacam
from foveate.formats.cameras.read import RESIDUALS_HEADER
from foveate.formats.output_set import replacing_all
from foveate.formats.table import write_table
from foveate.formats.video.open import open_video
from foveate.markers.calibration.calibrate import Calibration, calibrate
from foveate.markers.calibration.grid import GridFit, fit_grid
from foveate.markers.calibration.target import Target
from foveate.progress import SILENT, Progress


@dataclass(frozen=True)
class Shot:
    """One camera's picture of the object, with what helps to calibrate from it."""

    path: Path
    picture: Array
    grid_path: Path | None = None
    grid: GridFit | None = None
    picks: Mapping[int, Array] = field(default_factory=dict)

    @classmethod
    def open(cls, path: Path) -> Shot:
        return cls(path, _first_frame(path))

    def with_grid(self, path: Path, progress: Progress = SILENT) -> Shot:
        picture = _first_frame(path)
        if picture.shape != self.picture.shape:
            raise InputError(f"{path}: is not the size of {self.path.name}, so it is not that camera's grid")
        return replace(self, grid_path=path, grid=fit_grid(picture, str(path), progress))

    def calibrate(
        self, target: Target, is_mirrored: bool = False, progress: Progress = SILENT
    ) -> Calibration:
        warp = self.grid.warp if self.grid else None
        return calibrate(
            self.picture,
            target,
            warp,
            self.picks,
            is_mirrored=is_mirrored,
            name=str(self.path),
            progress=progress,
        )


def write_calibration(
    folder: Path, shots: Sequence[Shot], results: Sequence[Calibration], inputs: Sequence[Path] = ()
) -> list[Path]:
    """A MayaCam 2.0 file for each camera, which are returned, with `dlt.csv` and `residuals.csv`."""
    inputs = [*inputs, *(path for shot in shots for path in (shot.path, shot.grid_path) if path)]
    # The number leads, so that the files sort in the cameras' order.
    files = [
        folder / f"cam{number}_{shot.path.stem[:100]}_MayaCam.txt" for number, shot in enumerate(shots, 1)
    ]
    rows = [
        (number, bead + 1, *result.found[bead], residual, result.states[bead])
        for number, result in enumerate(results, 1)
        for bead, residual in enumerate(result.residuals_px)
    ]
    with replacing_all([folder / "dlt.csv", folder / "residuals.csv", *files], inputs) as (
        dlt,
        table,
        *mayacams,
    ):
        write_dlt(dlt, [result.camera for result in results])
        write_table(table, RESIDUALS_HEADER, rows)
        for path, result in zip(mayacams, results, strict=True):
            write_mayacam(path, result.camera)
    return files


def _first_frame(path: Path) -> Array:
    with closing(open_video(path)) as video:
        return video.frame(0)
