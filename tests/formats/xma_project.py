"""Writes an XMALab project as its Windows version lays one out."""

import zipfile
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from foveate.markers.calibration.pinhole import decompose

HOLES = np.mgrid[8:384:16, 8:288:16].reshape(2, -1).T.astype(float)


def write_project(path, cameras, trials, holes=HOLES):
    """Each trial has `names`, `pixels` and `points`, and may have `status`, `videos` and `bodies`.

    The trials use the second of two calibration pictures. The first is of another pose.
    """
    root, files = Element("Project", Version="0.3"), {}

    def table(name, values):
        files[name] = "".join(" , ".join(f"{value:.12g}" for value in row) + "\r\n" for row in values)
        return name.replace("/", "\\")

    for number, camera in enumerate(cameras, 1):
        name, (intrinsics, rotation, translation) = f"Camera {number}", decompose(camera.matrix)
        stem = f"{name}/data/"
        element = SubElement(
            root, "Camera", Name=name, CameraMatrix=table(f"{stem}{name}_CameraMatrix.csv", intrinsics)
        )
        if camera.distortion:
            grid, raw = SubElement(element, "UndistortionGrid"), camera.to_raw(holes)
            raw[0] += 40
            inliers = (np.arange(len(holes)) > 0)[:, None]
            for kind, values in ("Distorted", raw), ("References", holes), ("Inlier", inliers):
                SubElement(
                    grid, f"GridPoints{kind}", Filename=table(f"{stem}grid_GridPoints{kind}.csv", values)
                )
        for picture, shift in ("z", 30 * number), ("a", 0):
            pose = SubElement(element, "CalibrationImage")
            for kind, values in (
                ("RotationMatrix", rotation),
                ("TranslationVector", translation[:, None] + shift),
            ):
                SubElement(pose, kind, Filename=table(f"{stem}{picture}_{kind}.csv", values))
    for name, trial in trials.items():
        SubElement(
            root, "Trial", Name=name, referenceCalibration="1", recordingSpeed="250", cutOffFrequency="50"
        )
        stem, pixels = f"{name}/data/", trial["pixels"]
        files[f"{stem}MarkerDescription.txt"] = "".join(f"{each}\r\n" for each in trial["names"])
        status = trial.get("status", np.full(pixels.shape[:3], 40))
        for marker in range(pixels.shape[1]):
            own = f"{stem}Marker{marker:03}"
            table(
                f"{own}points2d.csv",
                np.where(status[..., None] > 0, pixels, -2)[:, marker].reshape(len(pixels), -1),
            )
            table(f"{own}status2d.csv", status[:, marker])
            table(f"{own}points3d.csv", trial["points"][:, marker])
            table(f"{own}status3d.csv", status[:, marker].min(axis=1, keepdims=True))
        files[f"{stem}RigidBodies.txt"] = ""
        for number, (body, markers, shape) in enumerate(trial.get("bodies", [])):
            files[f"{stem}RigidBodies.txt"] += f"{body}[{' , '.join(str(k + 1) for k in markers)}]\r\n"
            if shape is not None:
                table(f"{stem}RigidBody{number:03}ReferencePoints3d.csv", shape)
        for number, video in enumerate(trial.get("videos", []), 1):
            files[f"{name}/Camera {number}_filenames_absolute.txt"] = f"D:\\lab\\day1\\{video}\r\n"
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in {"project.xml": tostring(root), **files}.items():
            archive.writestr(name, text)
    return path
