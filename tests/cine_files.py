"""A beating egg, as a 4D NIfTI file."""

import nibabel as nib
import numpy as np

from foveate.organs.image.mask import Mask
from tests.scan_files import egg_case

SCALES = 0.95, 1.05, 0.9, 0.8  # of the egg's axes in each phase


def write_cine(path, scales=SCALES):
    """Returns each phase's true mask. The phases are 40 ms apart."""
    scan, (egg, _) = egg_case(20)
    points = scan.grid.to_patient(np.moveaxis(np.indices(scan.grid.shape), 0, -1))
    inside = egg.mask.full()
    reach = np.linalg.norm((points - points[inside].mean(axis=0)) / (14, 18, 20), axis=-1)
    phases = [scan.voxels + 400 * ((reach < scale) * 1 - inside) for scale in scales]
    affine = (np.diag([-1, -1, 1, 1]) @ scan.grid.affine)[:, [2, 1, 0, 3]]
    image = nib.Nifti1Image(np.array(phases, np.int16).T, affine)
    image.header.set_xyzt_units("mm", "msec")
    image.header["pixdim"][4] = 40
    nib.save(image, path)
    return [Mask.from_array(reach < scale) for scale in scales]
