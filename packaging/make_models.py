"""Remakes the shipped organ models: `python packaging/make_models.py DATA [DISTRICT...]`.

DATA holds `organs/DISTRICT/train`. Run it in an environment that has Foveate installed.
"""

import subprocess
import sys
from pathlib import Path

MODELS = Path(__file__).resolve().parent.parent / "resources" / "foveate_resources" / "models"
CARDS = {
    "head_mr": (
        "T1 head MR from IXI (CC BY-SA 3.0), through CBICA's NiChart project; model-labelled by DLMUSE.",
        "The organ is the intracranial volume, fluid included, not the brain's tissue. It imitates another "
        "model's labels. Learnt at 2 mm from one site: untested on other contrasts, children and lesions.",
    ),
    "neck_ct": (
        "Head and neck CT with clinicians' contours from OpenKBP (Babier and others, 2021; MIT licence).",
        "Learnt at pixels of 4 mm or more, where the cord is 2 to 4 pixels wide: finer scans gain no "
        "detail, and the outlines are too coarse for planning treatment. The cord ends at an arbitrary "
        "level. The data's Hounsfield offset and axis directions were inferred.",
    ),
    "heart_mr": (
        "Short-axis cardiac MR with an expert's contours from Sunnybrook (Radau and others, 2009; CC0), "
        "through SegNetCMR.",
        "Every training slice held the ventricle, so slices beyond its base and apex may be outlined "
        "wrongly: check both ends. The data's spacing and orientation are nominal. Short-axis stacks only.",
    ),
}

if __name__ == "__main__":
    for district in sys.argv[2:] or CARDS:
        credit, caveats = CARDS[district]
        folder, out = Path(sys.argv[1], "organs", district, "train"), MODELS / f"{district}.fovmodel"
        train = [sys.executable, "-m", "foveate", "train", str(folder), "--out", str(out)]
        subprocess.run([*train, "--credit", credit, "--caveats", caveats], check=True)
