"""What an organ's name stands for in DICOM: its SNOMED CT code, its side and its ROI type."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from pydicom.dataset import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from foveate.formats.scans.dicom.write import dataset_of
from foveate.organs.image.mask import Organ

METHODS = "MANUAL", "SEMIAUTOMATIC", "AUTOMATIC"
# Names that are not the keyword of an anatomical structure in pydicom's dictionary.
_KEYWORDS = {
    "adrenal": "AdrenalGland",
    "caudate": "CaudateNucleus",
    "cerebellum": "Cerebellum",
    "intracranialvolume": "CranialCavity",
    "leftventriclecavity": "LeftVentricle",
    "oesophagus": "Esophagus",
    "parotid": "ParotidGland",
    "portalandsplenicveins": "PortalVein",
    "portalveinandsplenicvein": "PortalVein",
    "thyroidgland": "Thyroid",
    "urinarybladder": "Bladder",
}
_SIDES = dict.fromkeys(("left", "lt", "l"), "Left") | dict.fromkeys(("right", "rt", "r"), "Right")


class Term(NamedTuple):
    structure: Code
    side: Code | None = None


def term_of(name: str) -> Term | None:
    """`kidney_left`, `Left kidney` and `Kidney_L` are one term. A name that says more has none."""
    words, known = re.findall(r"[^\W_]+", name.lower()), _structures()
    if "".join(words) in known:
        return Term(known["".join(words)])
    for side, rest in ((words[-1], words[:-1]), (words[0], words[1:])) if words else ():
        if side in _SIDES and "".join(rest) in known:
            return Term(known["".join(rest)], getattr(codes.SCT, _SIDES[side]))
    return None


def roi_type(organ: Organ) -> str:
    """Empty where neither the name nor the organ's source says."""
    if organ.roi_type:
        return organ.roi_type
    if term_of(organ.name):
        return "CAVITY" if re.search("cavity|intracranial", organ.name, re.I) else "ORGAN"
    if target := re.match("[GCP]TV", organ.name.upper()):
        return target[0]
    return "EXTERNAL" if organ.name.lower() in ("body", "external") else ""


def coded(code: Code) -> list[Dataset]:
    return [
        dataset_of(
            CodeValue=code.value, CodingSchemeDesignator=code.scheme_designator, CodeMeaning=code.meaning
        )
    ]


def coded_term(term: Term) -> list[Dataset]:
    items = coded(term.structure)
    if term.side:
        items[0].SegmentedPropertyTypeModifierCodeSequence = coded(term.side)
    return items


@cache
def _structures() -> dict[str, Code]:
    listed = codes.cid7192.concepts  # Anatomical Structure Segmentation Property Types
    own = {name: getattr(codes.SCT, keyword) for name, keyword in _KEYWORDS.items()}
    return {keyword.lower(): code for keyword, code in listed.items()} | own
