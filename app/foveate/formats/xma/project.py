"""The archive of an XMALab project, and the cameras in it."""

from __future__ import annotations

import logging
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats import limits
from foveate.formats.input import check_file, reading
from foveate.markers.calibration.distortion import ChainedWarp, LensWarp, PolynomialWarp, Warp, monomials
from foveate.markers.calibration.pinhole import compose
from foveate.markers.camera import Camera

HIGHEST_DEGREE, HOLES_PER_TERM = 9, 5
LARGEST_GRID_RESIDUAL_PX = 1.0
log = logging.getLogger(__name__)


class Project:
    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self.path, self._archive = path, archive
        self.members = {_plain(info.filename): info for info in archive.infolist()}
        tables = (
            info.file_size for name, info in self.members.items() if name.endswith((".csv", ".txt", ".xml"))
        )
        limits.check(path, "bytes of tables", sum(tables), limits.TABLE_BYTES)
        if "project.xml" not in self.members:
            raise InputError(f"{path}: has no project.xml, as when it is from XMAPortal; save it from XMALab")
        root = fromstring(archive.read(self.members["project.xml"]))
        self.camera_elements = list(root.iter("Camera"))
        self.trials = {trial.attrib["Name"]: trial for trial in root.iter("Trial")}

    def lines(self, name: str) -> list[str]:
        """No lines for a file that the project lacks."""
        info = self.members.get(_plain(name))
        return self._archive.read(info).decode(errors="replace").splitlines() if info else []

    def numbers(self, name: str) -> Array:
        if not any(lines := self.lines(name)):
            raise InputError(f"{self.path}: lacks {name}")
        return np.loadtxt(lines, delimiter=",", ndmin=2)

    def cameras(self, trial: str | None = None) -> list[Camera]:
        """In the pose of the trial's calibration picture. With no trial, all trials must agree on that."""
        trials = [self.trials[trial]] if trial else self.trials.values()
        poses = {int(each.get("referenceCalibration") or 0) for each in trials} or {0}
        if len(poses) > 1:
            raise InputError(f"{self.path}: its trials differ in calibration; export one of them as a study")
        if len(self.camera_elements) < 2:
            raise InputError(f"{self.path}: has fewer than two cameras")
        return [self._camera(element, min(poses)) for element in self.camera_elements]

    def _camera(self, element: Element, pose: int) -> Camera:
        name = element.attrib["Name"]
        pictures = [each for each in element.iter() if each.tag == "CalibrationImage"]

        def table(ending: str, of_pose: bool = False) -> Array | None:
            """The one that project.xml names or, where it names none, that lies in the camera's folder."""
            owner = pictures[pose] if of_pose and pose < len(pictures) else element
            named = [
                value for each in owner.iter() for value in each.attrib.values() if value.endswith(ending)
            ]
            lying = sorted(
                each for each in self.members if each.startswith(f"{name}/") and each.endswith(ending)
            )
            found = named if named or pictures else lying
            at = pose if of_pose and not pictures else 0
            return self.numbers(found[at]) if at < len(found) else None

        intrinsics = table("CameraMatrix.csv")
        rotation, translation = table("RotationMatrix.csv", True), table("TranslationVector.csv", True)
        if intrinsics is None or rotation is None or translation is None:
            raise InputError(f"{self.path}: {name} is not calibrated")
        matrix = compose(intrinsics, rotation, translation.ravel())
        if not np.isfinite(matrix).all() or not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01):
            raise InputError(f"{self.path}: the numbers of {name} describe no camera")
        warp: Warp | None = None
        raw, ideal = table("GridPointsDistorted.csv"), table("GridPointsReferences.csv")
        if raw is not None and ideal is not None:
            inliers = table("GridPointsInlier.csv")
            used = slice(None) if inliers is None else inliers.ravel() > 0
            warp = self._grid_warp(name, ideal[used], raw[used])
        if (lens := table("UndistortionParameter.csv")) is not None and lens.any():
            model = LensWarp(intrinsics, lens.reshape(8))
            warp = ChainedWarp(model, warp) if warp else model
        return Camera(matrix, distortion=warp)

    def _grid_warp(self, name: str, ideal: Array, raw: Array) -> PolynomialWarp:
        """XMALab keeps the grid's holes and not its model of them, so ours is fitted to the same holes."""
        centre = ideal.mean(axis=0)
        radius = np.linalg.norm(ideal - centre, axis=1).max()
        degrees = range(1, HIGHEST_DEGREE + 1)
        degree = max((k for k in degrees if HOLES_PER_TERM * (k + 1) * (k + 2) / 2 <= len(ideal)), default=1)
        coefficients = np.linalg.lstsq(monomials((ideal - centre) / radius, degree), raw - ideal)[0]
        warp = PolynomialWarp(np.r_[centre, radius], coefficients)
        residual = np.sqrt(((warp.to_raw(ideal) - raw) ** 2).sum(axis=1).mean())
        log.info("A warp of degree %d fits %d grid holes to %.2f px", degree, len(ideal), residual)
        if not residual < LARGEST_GRID_RESIDUAL_PX:
            raise InputError(
                f"{self.path}: the grid of {name} is {residual:.1f} px from any smooth distortion"
            )
        return warp


@contextmanager
def open_project(path: Path) -> Iterator[Project]:
    check_file(path)
    with reading(path, "the XMALab project"), zipfile.ZipFile(path) as archive:
        yield Project(path, archive)


def _plain(name: str) -> str:
    """Paths are written with the separator of the system that saved them."""
    return "/".join(filter(None, name.replace("\\", "/").split("/")))
