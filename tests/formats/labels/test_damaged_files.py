"""Cut-short and altered copies of every kind of scan and label file give a result or one clear line."""

import tracemalloc

import numpy as np
import pytest
import tifffile
from pydicom import uid

from foveate.errors import InputError
from foveate.formats.labels.read import read_labels
from foveate.formats.labels.write import LABEL_FORMATS, write_labels
from foveate.formats.scans.read import read_scan
from foveate.formats.scans.write import SCAN_FORMATS, write_scan
from tests.scan_files import ENCODERS, posed_scan, tube_organs, write_dicom

COPIES = 20
MOST_BYTES = 300e6


def damaged(whole):
    rng = np.random.default_rng(len(whole) // 1000)
    for _ in range(COPIES):
        yield True, whole[: rng.integers(len(whole))]
        altered = np.frombuffer(whole, np.uint8).copy()
        within = min(len(whole), rng.choice([400, 1500, len(whole)]))
        altered[rng.integers(within, size=3)] = rng.choice([0, 255, ord("9"), ord("-"), rng.integers(256)], 3)
        yield False, altered.tobytes()


def check(path, read, capfd):
    """`read` returns an array. A copy that is cut short may give only the whole file's."""
    whole = read()
    tracemalloc.start()
    try:
        for is_cut, copy in damaged(path.read_bytes()):
            path.write_bytes(copy)
            try:
                found = read()
            except InputError as error:
                assert path.parent.name in str(error) and "\n" not in str(error)
            else:
                assert not is_cut or np.array_equal(found, whole)
        assert tracemalloc.get_traced_memory()[1] < MOST_BYTES
    finally:
        tracemalloc.stop()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("ending", [*SCAN_FORMATS, ".tif"])
def test_scan_files(tmp_path, capfd, ending):
    path, scan = tmp_path / f"scan{ending}", posed_scan("oblique")
    if ending == ".tif":
        tifffile.imwrite(path, scan.voxels, compression="lzw", metadata=None)
    else:
        write_scan(path, scan)
    check(path, lambda: read_scan(path, spacing=(1, 1, 1)).voxels, capfd)


@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.RLELossless, *ENCODERS], ids=lambda one: one.keyword
)
def test_dicom_slices(tmp_path, capfd, syntax):
    write_dicom(tmp_path, posed_scan(shape=(2, 19, 23)), syntax)
    check(next(tmp_path.iterdir()), lambda: read_scan(tmp_path).voxels, capfd)


@pytest.mark.parametrize("ending", [ending for ending in LABEL_FORMATS if ending != ".nrrd"])
def test_label_files(tmp_path, capfd, ending):
    path, scan = tmp_path / f"labels{ending}", read_scan(write_dicom(tmp_path / "scan", posed_scan()))
    write_labels(path, tube_organs(scan.grid, overlap=False), scan)
    check(path, lambda: [organ.mask.full() for organ in read_labels(path, scan)], capfd)
