"""The shipped models on new people and sites: accuracy, refusals and silent errors."""

import json
from collections import defaultdict
from dataclasses import replace

import numpy as np

from foveate.formats.labels.cases import read_cases
from foveate.formats.labels.read import read_labels
from foveate.formats.model import shipped_model
from foveate.formats.scans.read import read_scan
from foveate.organs.compare import mask_dice
from foveate.organs.image.contrast import is_ct
from foveate.organs.image.mask import Case, Mask, Organ
from foveate.organs.model import OrganModel
from foveate.organs.quality import damage
from foveate.organs.quality.finding import UnknownDistrict
from foveate.organs.segment import segment
from tests.benchmarks.harness import Figure, data
from tests.scan_changes import cropped

THORAX = {"Spinal-Cord": "spinal_cord", "Lung-Left": "lung_left", "Lung-Right": "lung_right"}
RIGHT_VOLUME = 0.1


def heads():
    folder = data() / "organs/head_mr"
    groups = json.loads((folder / "regions/regions.json").read_text())
    for case in read_cases(folder / "test"):
        labels = read_scan(folder / f"regions/{case.scan.name}_label.nii.gz").voxels
        yield Case(
            case.scan, [Organ(name, 1, Mask.from_array(np.isin(labels, own))) for name, own in groups.items()]
        )


def thorax():
    folder = data() / "organs/thorax_ct_dicom"
    scan = read_scan(folder / "image")
    organs = read_labels(next((folder / "mask_rtstruct").iterdir()), scan)
    return [Case(scan, [replace(one, name=THORAX[one.name]) for one in organs if one.name in THORAX])]


def sets():
    """A title, the region, and the cases."""
    for folder in (
        "other_sites/heart_mr",
        "other_sites/head_mr",
        "heart_mr/test",
        "neck_ct/test",
        "abdomen_ct/test",
    ):
        yield (
            folder,
            folder.replace("other_sites/", "").removesuffix("/test"),
            read_cases(data() / "organs" / folder),
        )
    yield "thorax_ct_dicom", "chest_ct", thorax()
    yield "head_mr/test", "head_mr", list(heads())


def run(scan, model=None):
    try:
        return segment(scan, model or shipped_model())
    except UnknownDistrict:
        return None


def dice_where_drawn(found, truth, grid, both_ends=False):
    """Clinicians stop drawing the cord at an arbitrary level."""
    if truth.name != "spinal_cord":
        return mask_dice(found, truth.mask)
    drawn, voxels = grid.to_patient(np.argwhere(truth.mask.full()))[:, 2], found.full()
    heights = grid.to_patient(np.argwhere(voxels))[:, 2]
    voxels[voxels] = (heights > drawn.min() - 0.1) & ((heights < drawn.max() + 0.1) | (not both_ends))
    return mask_dice(Mask.from_array(voxels), truth.mask)


def bench_accuracy(work):
    """A refusal counts as 0."""
    outlines, accepted = [], []
    for title, region, cases in sets():
        scores, volumes = defaultdict(list), {}
        for case in cases:
            result = run(case.scan)
            accepted.append(bool(result and result.district == region))
            found = {organ.name: organ.mask for organ in result.organs} if result else {}
            for truth in case.organs:
                if truth.name in shipped_model().district(region).organs and truth.mask.count():
                    mask = found.get(truth.name, Mask.empty(truth.mask.shape))
                    scores[truth.name].append(
                        dice_where_drawn(mask, truth, case.scan.grid, region == "chest_ct")
                    )
                    volumes[case.scan.name] = np.array([mask.count(), truth.mask.count()])
                    if truth.name in found:
                        outlines.append((scores[truth.name][-1], result.findings[truth.name]))
        yield Figure(f"{title}: scans refused, of {len(cases)}", accepted[-len(cases) :].count(False), "")
        for organ, own in scores.items():
            yield Figure(f"  {organ}", np.mean(own), "Dice", min(own) or None, "the worst scan")
        yield Figure("  mean", np.mean([np.mean(own) for own in scores.values()]), "Dice")
        pairs = [(own, volumes[name[:-1] + "S"]) for name, own in volumes.items() if name.endswith("_ED")]
        errors = [100 * np.ptp(es / ed) if min(ed[0], es[0]) else np.inf for ed, es in pairs]
        if errors:
            yield Figure("  median error of the ejection fraction", np.median(errors), "points")
    yield Figure(f"scans that get their region, of {len(accepted)}", sum(accepted), "")
    poor = [not finding.doubt for dice, finding in outlines if dice < 0.5]
    good = [bool(finding.doubt) for dice, finding in outlines if dice > 0.8 and finding.state == "whole"]
    yield Figure(f"outlines under 0.5 with no doubt, of {len(poor)}", sum(poor), "")
    yield Figure(f"whole outlines over 0.8 with a doubt, of {len(good)}", sum(good), "")
    errors = [abs(dice - finding.quality) for dice, finding in outlines if finding.quality]
    yield Figure("mean error of the expected Dice", np.mean(errors), "")


def bench_foreign_scans(work):
    """CT regions adjoin, so a CT may rightly get the organs of the next one."""
    foreign = read_cases(data() / "organs/other_sites/abdomen_mr")
    yield Figure(
        f"abdominal MR given organs, of {len(foreign)}", sum(bool(run(one.scan)) for one in foreign), ""
    )
    for title, region, cases in sets():
        apart = {"neck_ct": ["chest_ct"], "abdomen_ct": ["chest_ct"], "chest_ct": ["neck_ct", "abdomen_ct"]}
        others = [
            one for one in shipped_model().districts if one.name not in [region, *apart.get(region, [])]
        ]
        given = sum(bool(run(case.scan, OrganModel(others))) for case in cases)
        yield Figure(f"{title} given organs with its region left out, of {len(cases)}", given, "")


def damaged(case, organ, rng):
    """Each damaged scan, and the organ's true volume as a share of what it was."""
    scan, box = case.scan, organ.mask.trimmed().box
    axis = int(np.abs(scan.grid.affine[2, :3] / scan.grid.spacing).argmax())
    start, stop = box[axis].start, box[axis].stop
    for name, first, last in (
        ("a blank slice", (start + stop) // 2, (start + stop) // 2 + 1),
        ("a blank end", (start + 3 * stop) // 4, None),
    ):
        voxels = scan.voxels.copy()
        voxels.swapaxes(0, axis)[first:last] = -1000 if is_ct(scan) else 0
        yield name, replace(scan, voxels=voxels), 1
    ends = np.array(scan.grid.shape)
    ends[axis] = (start + 2 * stop) // 3
    yield "a cut field", cropped(case, (0, 0, 0), ends).scan, 1
    kinds = {
        "a cyst": damage.with_cyst,
        "metal": damage.with_metal,
        "noise": damage.noisy,
        "removal": damage.without_organ,
    }
    for name, change in kinds.items():
        if name != "removal" or is_ct(scan):  # Nobody lives without a brain or a ventricle.
            yield name, change((scan, [organ]), rng)[0], name != "removal"


def bench_damaged_scans(work):
    """Silent: whole, with no doubt, and a volume that is off by over a tenth of the intact scan's."""
    rng, silent = np.random.default_rng(0), defaultdict(list)
    chosen = {
        "heart_mr/test": ["left_ventricle_cavity"],
        "head_mr/test": ["intracranial_volume"],
        "neck_ct/test": ["parotid_left"],
        "abdomen_ct/test": ["kidney_left"],
    }
    for folder, (name,) in chosen.items():
        for case in read_cases(data() / "organs" / folder)[:5]:
            intact = next(one.mask.count() for one in run(case.scan).organs if one.name == name)
            for kind, scan, share in damaged(case, next(one for one in case.organs if one.name == name), rng):
                result = run(scan)
                finding = result and result.findings.get(name)
                volume = finding and next(one.mask.count() for one in result.organs if one.name == name)
                is_sure = bool(finding and finding.state == "whole" and not finding.doubt)
                silent[kind].append(name if is_sure and abs(volume / intact - share) > RIGHT_VOLUME else "")
    for kind, own in silent.items():
        names = ", ".join(sorted(set(own) - {""}))
        yield Figure(f"{kind}: silently wrong, of {len(own)} {names}", sum(map(bool, own)), "")
