"""Says what a file is, for a reader that was given one of another kind."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from pathlib import Path

SCAN, ARCHIVE = "a scan", "a compressed archive"
IMAGES, DICOM, BINARY = "an image or a stack of images", "a DICOM file", "a binary file"
VIDEO, WORKBOOK, HDF5, MATLAB = "a video", "a spreadsheet workbook", "an HDF5 file", "a MATLAB file"
_KINDS = {
    VIDEO: ".avi .mp4 .m4v .mov .mkv .wmv .cine .mpg .mpeg .mts .webm .mraw .seq",
    WORKBOOK: ".xlsx .xlsm .xls .ods .numbers",
    HDF5: ".h5 .hdf5 .slp",
    MATLAB: ".mat",
    IMAGES: ".tif .tiff .png .jpg .jpeg .bmp .gif",
    DICOM: ".dcm",
    SCAN: ".nii .nrrd .mha",
    "a C3D file of 3D points": ".c3d",
    "an XMALab project": ".xma",
    "an XMAPortal trial": ".xmatrial",
    "a Foveate study": ".foveate",
    "a Foveate organ model": ".fovmodel",
    "a surface mesh": ".stl .ply",
    "a document": ".pdf .doc .docx",
    "a NumPy or pickle file": ".npy .npz .pkl .pickle",
    ARCHIVE: ".zip .gz .7z .rar .tar",
}
ADVICE = {
    WORKBOOK: "; export its sheet as CSV",
    HDF5: "; DeepLabCut writes the same points as a CSV file",
    MATLAB: "; export the points or coefficients from DLTdv as CSV",
}


def kind_of(path: Path) -> str:
    """In a few words. Empty for text, whatever its name, and for a file that cannot be opened."""
    head = b""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(4096)
    if head.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) or not (b"\0" in head or head.startswith(b"%PDF")):
        return ""
    named = (kind for kind, endings in _KINDS.items() if path.suffix.lower() in endings.split())
    return next(named, DICOM if head[128:132] == b"DICM" else BINARY)


def is_not(path: Path, wanted: str) -> str:
    """The line that refuses it: "a.mat: is a MATLAB file, not a video; export ...", given "a video"."""
    kind = kind_of(path)
    return f"{path}: is {f'{kind}, ' * bool(kind)}not {wanted}{ADVICE.get(kind, '') * ('table' in wanted)}"
