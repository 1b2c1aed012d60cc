"""Small scans in every pose, and DICOM files of them written without Foveate's help."""

from functools import cache

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate
from scipy.spatial.transform import Rotation

from foveate.organs.image.mask import Mask, Organ
from foveate.organs.image.scan import Grid, Scan

SHAPE = (7, 19, 23)  # No plane is a whole number of bytes in single bits.
_AXIAL = np.array([[0, 0, 2.5], [0, 1.1, 0], [0.7, 0, 0]])
STEPS = {
    "ascending": _AXIAL,
    "descending": _AXIAL * [[-1], [1], [1]],
    "sagittal": np.array([[2.5, 0, 0], [0, 0, -1.1], [0, 0.7, 0]]),
    "oblique": Rotation.from_euler("xyz", (20, -35, 50), degrees=True).apply(_AXIAL),
    "tilted": np.r_[_AXIAL[:1], Rotation.from_euler("x", 18, degrees=True).apply(_AXIAL[1:])],
}
POSES = [*STEPS, "uneven"]
ENCODERS = {
    uid.JPEGLosslessSV1: lambda plane: imagecodecs.jpeg8_encode(
        plane.view("u2"), lossless=True, bitspersample=16
    ),
    uid.JPEGLSLossless: lambda plane: imagecodecs.jpegls_encode(plane.view("u2")),
    uid.JPEG2000Lossless: lambda plane: imagecodecs.jpeg2k_encode(plane, codecformat="j2k", reversible=True),
    uid.HTJ2KLossless: lambda plane: imagecodecs.htj2k_encode(plane, reversible=True),
}


def posed_scan(pose="ascending", shape=SHAPE):
    steps = STEPS["tilted" if pose == "uneven" else pose]
    numbers = np.arange(shape[0]) + (np.arange(shape[0]) > 3) * (pose == "uneven")
    grid = Grid(shape, (-20.5, 31.25, 104) + numbers[:, None] * steps[0], steps[1], steps[2])
    return Scan(np.random.default_rng(1).integers(-1000, 2000, shape, np.int16), grid, modality="CT")


def tube_organs(grid, overlap=True):
    """A hollow tube with an island inside, and a block at the scan's corner that cuts into it."""
    rows, columns = np.indices(grid.shape[1:])
    radius = np.hypot(rows - 9, columns - 12)
    tube, block = np.zeros((2, *grid.shape), bool)
    tube[1:6] = (radius < 2) | ((radius > 4) & (radius < 7.5))
    block[:3, :8, :9] = True
    return [
        Organ("=Röhre, <b>1</b>", 3, Mask.from_array(tube), (200, 30, 10)),
        Organ("../block", 300, Mask.from_array(block & (overlap | ~tube)), (0, 90, 255)),
    ]


def points_of(voxels, grid):
    """The positions of what is true, in an order that does not depend on the grid's."""
    return in_order(grid.to_patient(np.argwhere(voxels)))


def in_order(points):
    return points[np.argsort(points @ [1, np.pi**3, np.e**7])]


def write_dicom(folder, scan, syntax=uid.ExplicitVRLittleEndian, change=lambda dataset, number: None):
    """File names are shuffled and have no ending, and the stated thickness is wrong."""
    folder.mkdir(parents=True, exist_ok=True)
    study, series, space = (uid.generate_uid() for _ in range(3))
    grid, names = scan.grid, np.random.default_rng(2).permutation(len(scan.voxels))
    for number, plane in enumerate(scan.voxels):
        one = Dataset()
        one.file_meta = FileMetaDataset()
        one.file_meta.TransferSyntaxUID = syntax if syntax != uid.RLELossless else uid.ExplicitVRLittleEndian
        one.SOPClassUID, one.SOPInstanceUID, one.Modality = (
            uid.CTImageStorage,
            uid.generate_uid(),
            scan.modality,
        )
        one.StudyInstanceUID, one.SeriesInstanceUID, one.FrameOfReferenceUID = study, series, space
        one.SpecificCharacterSet, one.PatientName, one.PatientID = "ISO_IR 100", "Secrét^Name", "SECRET-1"
        one.SeriesDescription, one.SeriesNumber, one.InstanceNumber = "Secret series", 2, int(names[number])
        one.ImagePositionPatient = grid.origins[number].round(6).tolist()
        axes = np.r_[grid.column_step / grid.spacing[2], grid.row_step / grid.spacing[1]]
        one.ImageOrientationPatient, one.PixelSpacing = (
            axes.round(9).tolist(),
            grid.spacing[1:].round(7).tolist(),
        )
        one.SliceThickness, one.SpacingBetweenSlices = 9, -9
        one.Rows, one.Columns = plane.shape
        one.SamplesPerPixel, one.PhotometricInterpretation = 1, "MONOCHROME2"
        one.BitsAllocated, one.BitsStored, one.HighBit, one.PixelRepresentation = 16, 16, 15, 1
        if syntax in ENCODERS:
            one.add_new(
                "PixelData", "OB", encapsulate([bytes(ENCODERS[syntax](plane))], fragments_per_frame=2)
            )
        else:
            one.add_new(
                "PixelData", "OW", plane.astype("<i2" if syntax.is_little_endian else ">i2").tobytes()
            )
        if syntax == uid.RLELossless:
            one.compress(syntax, encoding_plugin="pydicom")
        change(one, number)
        one.save_as(folder / f"IM{series[-6:]}{names[number]:04}", enforce_file_format=True)
    return folder


def egg_case(seed):
    """A body with a bright egg and a dark one in it: quick to learn."""
    rng = np.random.default_rng(seed)
    grid = Grid.from_affine(
        (20, 40, 40), np.array([[0, 0, 3, -60], [0, 3, 0, -60], [4, 0, 0, -40], [0, 0, 0, 1.0]])
    )
    points = grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))
    voxels = np.where(np.linalg.norm(points / (55, 48, 90), axis=-1) < 1, 0, -1000)
    organs = []
    for value, (name, side, grey) in enumerate([("egg", 22, 400), ("=yolk/1", -22, -200)], 2):
        inside = np.linalg.norm((points - (side, 0, 0) - rng.uniform(-3, 3, 3)) / (14, 18, 20), axis=-1) < 1
        voxels[inside] = grey
        organs.append(Organ(name, value, Mask.from_array(inside)))
    return Scan((voxels + rng.normal(0, 15, grid.shape)).astype(np.int16), grid, modality="CT"), organs


def write_eggs(folder, seeds):
    from foveate.formats.labels.write import write_labels
    from foveate.formats.scans.write import write_scan

    for seed in seeds:
        scan, organs = egg_case(seed)
        write_scan(folder / f"egg{seed}_image.nii.gz", scan)
        write_labels(folder / f"egg{seed}_label.nii.gz", organs, scan)
    return folder


@cache
def egg_model(temporary):
    """Trained once for the whole test run."""
    from foveate.organs.settings import TrainingSettings
    from foveate.study.training_run import train_folders

    folder = write_eggs(temporary / "egg_model", range(5))
    train_folders({"eggs": folder}, folder / "eggs.fovmodel", TrainingSettings(budget=2, credit="Simulated."))
    return folder / "eggs.fovmodel"


def write_masks(folder, scan):
    """A file of noughts and ones for each organ, of which one is empty."""
    from foveate.formats.scans.write import write_scan

    organs = tube_organs(scan.grid)
    masks = {"aorta": organs[0].mask, "kidney_left": organs[1].mask, "skull": Mask.empty(scan.grid.shape)}
    for name, mask in masks.items():
        write_scan(folder / f"{name}.nii.gz", Scan(mask.full().view(np.uint8), scan.grid))
    return organs
