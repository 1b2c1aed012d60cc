"""Remakes the shipped organ models: `python packaging/make_models.py DATA [REGION...]`.

DATA holds `organs`. Run it in an environment that has Foveate installed. With FOVEATE_PICTURES set to a
folder, it draws every training case of the chest and the abdomen there, to check the model-made labels.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from models import pictures, training_sets

from foveate.formats.model import write_model
from foveate.organs.model import District, OrganModel
from foveate.organs.settings import TrainingSettings
from foveate.organs.training.plan import networks_of
from foveate.organs.training.region import learn_region
from foveate.organs.training.training_set import TrainingSet
from foveate.progress import SILENT

MODELS = Path(__file__).resolve().parent.parent / "resources" / "foveate_resources" / "models"
_TOTAL = "label maps from TotalSegmentator's data set (Wasserthal and others; CC BY 4.0)"
_CHESTS = (
    "LIDC-IDRI (CC BY 3.0), CPTAC-LSCC, 4D-Lung, NSCLC Radiogenomics and HCC-TACE-Seg (TCIA; CC BY, not "
    "confirmed at the source)"
)
_BTCV = "BTCV (Landman and others, 2015; listed by others as CC BY 4.0, not confirmed at its source)"
_OPENKBP = "OpenKBP (Babier and others, 2021; MIT licence)"
_IXI = "IXI (CC BY-SA 3.0)"
_SUNNYBROOK = "Sunnybrook (Radau and others, 2009; CC0)"


class Recipe(NamedTuple):
    material: Callable[[Path, OrganModel | None], training_sets.Material]
    budget: float
    credit: str
    caveats: str
    draft_budget: float = 0  # of a first model, which labels the unlabelled scans
    goes_on: bool = False  # from that draft
    any_contrast: bool = False


RECIPES = {
    "neck_ct": Recipe(
        training_sets.neck,
        400,
        f"Head and neck CT with clinicians' contours from {_OPENKBP}. Scans of other regions from {_BTCV} "
        f"and {_CHESTS}.",
        "Learnt at pixels of 4 mm or more, where the cord is 2 to 4 pixels wide: finer scans gain no "
        "detail, and the outlines are too coarse for planning treatment. The data's Hounsfield offset and "
        "axis directions were inferred.",
    ),
    "chest_ct": Recipe(
        training_sets.chest,
        220,
        f"One CT model-labelled by TotalSegmentator, CT drawn from {_TOTAL}, and scans model-labelled by a "
        f"first version of this model, from {_CHESTS}, {_BTCV} and {_OPENKBP}.",
        "No person drew any of its labels. The cord is nearer the spinal canal than the cord itself. "
        "Collapsed or consolidated lung, and large tumours, may be left out.",
        draft_budget=55,
    ),
    "abdomen_ct": Recipe(
        training_sets.abdomen,
        1000,
        f"Portal-phase CT drawn by trained students and checked by a radiologist, from {_BTCV}; CT drawn "
        f"from {_TOTAL}; model-labelled scans from {_CHESTS}; heads from {_OPENKBP}.",
        "Learnt from 17 people's drawn labels. The pancreas, adrenals, gallbladder and veins are often "
        "rough, the more so without contrast agent.",
        draft_budget=250,
        goes_on=True,
    ),
    "head_mr": Recipe(
        training_sets.head,
        500,
        f"T1 head MR from {_IXI}, through CBICA's NiChart project; model-labelled by DLMUSE. Scans of other "
        f"regions from {_SUNNYBROOK} and {_BTCV}.",
        "It imitates another model's labels, at 2 mm. Other contrasts were learnt by redrawing T1 scans, "
        "and only the intracranial volume has been checked on real ones. Untested on children.",
        any_contrast=True,
    ),
    "heart_mr": Recipe(
        training_sets.heart,
        240,
        f"Short-axis cardiac MR with an expert's contours from {_SUNNYBROOK}, through SegNetCMR. Scans of "
        f"other regions from {_IXI} and {_BTCV}.",
        "Short-axis bright-blood stacks only. Slices past the base and the apex were learnt from made-up "
        "pictures: check both ends. The cavity includes the papillary muscles.",
    ),
}


def learnt(name: str, material: training_sets.Material, budget: float, old: District | None) -> OrganModel:
    recipe = RECIPES[name]
    settings = TrainingSettings(
        budget=budget,
        credit=recipe.credit,
        caveats=recipe.caveats,
        any_contrast=recipe.any_contrast,
        keep_outliers=True,  # The sources differ on purpose.
    )
    cases = TrainingSet(name, material.cases, settings, old, SILENT)
    return OrganModel([learn_region(cases, held_out=material.held_out, notify=print)])


def make(name: str, data: Path) -> OrganModel:
    recipe, draft = RECIPES[name], None
    if recipe.draft_budget:
        draft = learnt(name, recipe.material(data, None), recipe.draft_budget, None)
    material = recipe.material(data, draft)
    if draft and (folder := os.environ.get("FOVEATE_PICTURES")):
        pictures.draw(material.cases, Path(folder, f"{name}.png"))
    return learnt(name, material, recipe.budget, draft.districts[0] if draft and recipe.goes_on else None)


def round_weights(district: District) -> None:
    """To half precision, which halves the file and changes no outline noticeably."""
    assert district.recogniser
    for network in *networks_of(district), district.recogniser.network:
        for weights in network.parameters():
            weights[:] = weights.astype("float16")


if __name__ == "__main__":
    for region in sys.argv[2:] or RECIPES:
        model = make(region, Path(sys.argv[1], "organs"))
        round_weights(model.districts[0])
        write_model(MODELS / f"{region}.fovmodel", model)
        print(model.describe())
