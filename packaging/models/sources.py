"""Reads the public scans that the shipped models learn from, under the shipped organs' names and values."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from foveate.arrays import Array
from foveate.formats.labels.cases import read_cases
from foveate.formats.scans.read import read_scan
from foveate.organs.image.mask import Case, Mask, Organ
from foveate.organs.image.resampling import ResampledGrid, Slicing
from foveate.organs.image.scan import Grid, Scan

NECK = {"spinal_cord": 1, "brainstem": 2, "mandible": 3, "parotid_left": 4, "parotid_right": 5}
CHEST = {"spinal_cord": 1, "lung_left": 6, "lung_right": 7, "heart": 8, "trachea": 9}
_ABDOMEN = (
    "spleen kidney_right kidney_left gallbladder oesophagus liver stomach aorta inferior_vena_cava "
    "portal_and_splenic_veins pancreas adrenal_right adrenal_left"
)
ABDOMEN = {name: value for value, name in enumerate(_ABDOMEN.split(), 10)}
_PAIRED = "lateral_ventricle", "thalamus", "caudate", "putamen", "hippocampus"
_PARTS = ["brain", "cerebellum", *(f"{name}_{side}" for name in _PAIRED for side in ("right", "left"))]
HEAD = {"intracranial_volume": 1, "brainstem": 2} | {name: value for value, name in enumerate(_PARTS, 23)}
HEART = {"left_ventricle_cavity": 1}
# TotalSegmentator's names, where they are not ours.
SYNONYMS = {
    "esophagus": "oesophagus",
    "portal_vein_and_splenic_vein": "portal_and_splenic_veins",
    "adrenal_gland_left": "adrenal_left",
    "adrenal_gland_right": "adrenal_right",
    "atrial_appendage_left": "heart",
    "kidney_cyst_left": "kidney_left",
    "kidney_cyst_right": "kidney_right",
} | {
    f"lung_{lobe}_lobe_{side}": f"lung_{side}"
    for lobe in ("upper", "middle", "lower")
    for side in ("left", "right")
}


def upright(scan: Scan) -> Scan:
    """With its axes towards the head, the back and the left."""
    resampled = ResampledGrid(scan.grid, Slicing())
    voxels = resampled.take(scan.voxels.__getitem__, resampled.whole).round().astype(scan.voxels.dtype)
    affine = np.r_[np.c_[resampled.axes, resampled.origin], [[0, 0, 0, 1]]]
    return replace(scan, voxels=voxels, grid=Grid.from_affine(voxels.shape, affine))


def scans_in(folder: Path) -> list[Scan]:
    return [upright(read_scan(path)) for path in sorted(folder.glob("*_image.nii.gz"))]


def label_names(folder: Path) -> dict[int, str]:
    names = json.loads((folder / "labels.json").read_text())
    return {int(value): SYNONYMS.get(name, name) for value, name in names.items()}


def everywhere(scan: Scan) -> Mask:
    return Mask(scan.grid.shape, np.zeros(3, int), np.broadcast_to(True, scan.grid.shape))


def case_of(scan: Scan, masks: dict[str, Array], organs: dict[str, int]) -> Case:
    """An organ without voxels is known to be absent; one without a mask is not labelled."""
    own = [
        Organ(name, value, Mask.from_array(masks[name])) for name, value in organs.items() if name in masks
    ]
    return Case(scan, [one if one.mask.count() else replace(one, known=everywhere(scan)) for one in own])


def without_organs(scan: Scan, organs: dict[str, int]) -> Case:
    return case_of(scan, dict.fromkeys(organs, np.zeros(scan.grid.shape, bool)), organs)


def mapped_case(scan: Scan, labels: Array, names: dict[int, str], organs: dict[str, int]) -> Case:
    values = {name: [value for value, own in names.items() if own == name] for name in organs}
    return case_of(scan, {name: np.isin(labels, own) for name, own in values.items()}, organs)


def labelled(folder: Path, organs: dict[str, int]) -> list[Case]:
    cases = read_cases(folder)
    return [Case(case.scan, [replace(one, value=organs[one.name]) for one in case.organs]) for case in cases]


def slab(scan: Scan, start: int, stop: int) -> Scan:
    voxels = scan.voxels[start:stop]
    return replace(
        scan,
        voxels=voxels,
        grid=replace(scan.grid, shape=voxels.shape, origins=scan.grid.origins[start:stop]),
    )
