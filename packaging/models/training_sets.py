"""What each shipped model learns from."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from models import hearts, sources
from models.sources import ABDOMEN, CHEST, HEAD, HEART, NECK
from models.synthetic_ct import synthetic_ct
from scipy import ndimage

from foveate.formats.scans.read import read_scan
from foveate.organs.image.mask import Case, Mask, Organ
from foveate.organs.image.scan import Scan
from foveate.organs.model import OrganModel
from foveate.organs.segment import segment

WHOLE_CHESTS = "s0004", "s0327"
LUNG_HU = -400
CONUS_MM = 75  # below the lowest lung


class Material(NamedTuple):
    cases: list[Case]
    held_out: list[int]  # real scans, none of which is copied in another case


def _mapped(
    data: Path, organs: dict[str, int], maps: tuple[str, ...], spacing: tuple[float, ...]
) -> list[Case]:
    """The one labelled chest, then a CT drawn from each of the label maps."""
    folder, rng = data / "chest_ct", np.random.default_rng(0)
    labels = sources.upright(read_scan(folder / "labelled/lidc0001_label.nii.gz")).voxels
    names = sources.label_names(folder / "labelled")
    cases = [sources.mapped_case(sources.scans_in(folder / "labelled")[0], labels, names, organs)]
    names = sources.label_names(folder / "label_maps")
    for name in maps:
        own = sources.upright(read_scan(folder / f"label_maps/{name}_label.nii.gz"))
        cases.append(sources.mapped_case(*synthetic_ct(own, names, np.array(spacing), rng), names, organs))
    return cases


def _model_labelled(scan: Scan, draft: OrganModel, least_quality: float) -> Case:
    """The organs of which a first model is sure, with a rim round each left unknown."""
    run, organs = segment(scan, draft, draft.names[0]), []
    for organ in run.organs:
        finding = run.findings[organ.name]
        if finding.state == "absent" and not finding.doubt:
            organs.append(replace(organ, known=sources.everywhere(scan)))
        elif (finding.quality or 0) > least_quality:
            box, chances = run.trace.probability(organ.name)
            known = np.ones(scan.grid.shape, bool)
            known[box] = (chances < 0.15) | (chances > 0.6)
            organs.append(replace(organ, known=Mask(scan.grid.shape, np.zeros(3, int), known)))
    return Case(scan, organs)


def _with_aerated_lungs(case: Case) -> Case:
    """Air within the body is lung or airway, so each voxel of it near a lung joins the nearer."""
    own = {one.name: one for one in case.organs if one.mask.count()}
    if not (names := [name for name in ("lung_left", "lung_right", "trachea") if name in own]):
        return case
    labels = sum(number * own[name].mask.full() for number, name in enumerate(names, 1))
    distance, nearest = ndimage.distance_transform_edt(
        labels == 0, case.scan.grid.spacing, return_indices=True
    )
    is_air = case.scan.voxels < LUNG_HU
    joined = ndimage.binary_propagation(is_air & (labels > 0), mask=is_air & (distance < 10))
    for number, name in enumerate(names, 1):
        if name != "trachea":
            lung = joined & (labels[tuple(nearest)] == number)
            lung = np.array([ndimage.binary_fill_holes(one) for one in lung])
            lung |= ndimage.binary_erosion(labels == number, iterations=2)
            own[name] = Organ(name, CHEST[name], Mask.from_array(lung))
    return Case(case.scan, [own.get(one.name, one) for one in case.organs])


def _with_conus(case: Case) -> Case:
    """The label maps' cord is the canal, down to the sacrum. The cord itself ends near the second lumbar."""
    own = {one.name: one for one in case.organs if one.mask.count()}
    if "spinal_cord" in own and (
        lungs := [one.mask.corner[0] for name, one in own.items() if "lung" in name]
    ):
        voxels = own["spinal_cord"].mask.full()
        voxels[: max(0, min(lungs) - round(CONUS_MM / case.scan.grid.spacing[0]))] = False
        own["spinal_cord"].mask = Mask.from_array(voxels)
    return case


def _real_ct(data: Path, region: str) -> list[Scan]:
    return sources.scans_in(
        data
        / {"neck": "neck_ct/train", "chest": "chest_ct/unlabelled", "abdomen": "abdomen_ct/train"}[region]
    )


def _heads_alone(data: Path, organs: dict[str, int]) -> Iterator[Case]:
    """Neck scans from the top of the shoulders up."""
    for scan in _real_ct(data, "neck"):
        widths = (scan.voxels > LUNG_HU).any(1).sum(1) * scan.grid.spacing[2]
        if (start := np.flatnonzero(widths > 260).max(initial=0) + 12) < len(widths) - 20:
            yield sources.without_organs(sources.slab(scan, start, len(widths)), organs)


def neck(data: Path, draft: OrganModel | None) -> Material:
    cases = [*sources.labelled(data / "neck_ct/train", NECK), *sources.labelled(data / "neck_ct/more", NECK)]
    for case in cases:
        # The cord's contour stops at an arbitrary level, and says nothing of what lies below.
        cord, grid = next(one for one in case.organs if one.name == "spinal_cord"), case.scan.grid
        lowest = grid.to_patient(np.argwhere(cord.mask.full()))[:, 2].min()
        heights = grid.to_patient(np.moveaxis(np.indices(grid.shape), 0, -1))[..., 2]
        cord.known = Mask.from_array(heights > lowest - 0.1)
    lower = [
        *_real_ct(data, "abdomen")[:6],
        *(sources.slab(one, 0, len(one.voxels) // 2) for one in _real_ct(data, "chest")),
    ]
    others = {name: value for name, value in NECK.items() if name != "spinal_cord"}
    return Material([*cases, *(sources.without_organs(scan, others) for scan in lower)], [3, 15, 25, 35])


def chest(data: Path, draft: OrganModel | None) -> Material:
    cases = _mapped(data, CHEST, (*WHOLE_CHESTS * 2, "s0328"), (2.5, 2, 2))
    others = {name: value for name, value in CHEST.items() if name != "spinal_cord"}
    foreign = list(_heads_alone(data, others))
    if not draft:
        return Material([*cases, cases[0], cases[0], *foreign], [1])
    scans = [
        *_real_ct(data, "chest"),
        *sources.scans_in(data / "abdomen_ct/unlabelled"),
        *_real_ct(data, "abdomen")[2:8],
        *_real_ct(data, "neck")[2:4],
    ]
    guessed = [_with_aerated_lungs(_model_labelled(scan, draft, 0.5)) for scan in scans]
    return Material([*map(_with_conus, cases + guessed), *foreign], [0, len(cases) + 4])


def abdomen(data: Path, draft: OrganModel | None) -> Material:
    real = sources.labelled(data / "abdomen_ct/train", ABDOMEN)
    held = [real.pop(9), real.pop(3)]
    mapped = _mapped(data, ABDOMEN, (*WHOLE_CHESTS, "s0328"), (3, 1.8, 1.8))
    cases = [*real, *mapped, mapped[0], *_heads_alone(data, ABDOMEN)]
    if not draft:
        return Material(cases, [len(real) + 3])
    # These are in true Hounsfield units, and most have no contrast agent.
    scans = [*_real_ct(data, "chest"), *sources.scans_in(data / "abdomen_ct/unlabelled")]
    scans = [
        scan for scan in scans if not scan.name.startswith("4dlung")
    ]  # The draft takes its heart for liver.
    return Material([*held, *cases, *real, *(_model_labelled(scan, draft, 0.75) for scan in scans)], [0, 1])


def _foreign_mr(data: Path, tilt: float, rng: np.random.Generator) -> Iterator[Scan]:
    """Abdomens and pelvises, drawn as MR from CT."""
    for case in sources.labelled(data / "abdomen_ct/train", ABDOMEN):
        kidney = next(one.mask for one in case.organs if one.name.startswith("kidney") and one.mask.count())
        height = case.scan.grid.to_patient(kidney.corner + np.divide(kidney.voxels.shape, 2))[2]
        middle = case.scan.grid.to_patient(np.divide(case.scan.grid.shape, 2))
        for shift in rng.uniform(-10, 30), rng.uniform(-180, -20):
            yield hearts.thick_mr(case.scan, np.r_[middle[:2], height + shift], tilt, rng)


def _heads(data: Path) -> list[Scan]:
    return [*sources.scans_in(data / "head_mr/train"), *sources.scans_in(data / "head_mr/more")]


def head(data: Path, draft: OrganModel | None) -> Material:
    folder, rng = data / "head_mr/regions", np.random.default_rng(0)
    groups, cases = json.loads((folder / "regions.json").read_text()), []
    for scan in _heads(data):
        if scan.name.startswith("subject50"):  # Its labels give most of the left side's parts to the right.
            continue
        labels = sources.upright(
            read_scan(folder / f"{scan.name.removesuffix('_image')}_label.nii.gz")
        ).voxels
        cases.append(sources.case_of(scan, {name: np.isin(labels, groups[name]) for name in HEAD}, HEAD))
    foreign = [
        *list(_foreign_mr(data, 0.1, rng))[::3],
        *(one.scan for one in sources.labelled(data / "heart_mr/train", HEART)),
    ]
    return Material([*cases, *(sources.without_organs(scan, HEAD) for scan in foreign)], [4, 14, 24])


def heart(data: Path, draft: OrganModel | None) -> Material:
    rng = np.random.default_rng(0)
    real = [
        *sources.labelled(data / "heart_mr/train", HEART),
        *sources.labelled(data / "heart_mr/more", HEART),
    ]
    held = [
        index
        for index, case in enumerate(real)
        if case.scan.name[:9] in ("subject09", "subject20", "subject32")
    ]
    made = [
        hearts.lengthened(case, rng) for index, case in enumerate(real) if index not in held for _ in range(2)
    ]
    heads = [
        hearts.thick_mr(
            one, one.grid.to_patient(np.divide(one.grid.shape, 2)) + rng.normal(0, 20, 3), 0.8, rng
        )
        for one in _heads(data)[:14]
    ]
    foreign = [sources.without_organs(scan, HEART) for scan in (*_foreign_mr(data, 0.3, rng), *heads)]
    return Material([*real, *made, *foreign], held)
