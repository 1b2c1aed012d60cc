"""Learning organs and segmenting them, beside the U-Net peer."""

import json
import os
import re
import time
from dataclasses import replace

import numpy as np

from foveate.formats.labels.cases import read_cases
from foveate.formats.labels.read import read_labels
from foveate.formats.labels.write import write_labels
from foveate.formats.model import shipped_model
from foveate.formats.scans.read import read_scan
from foveate.formats.scans.write import write_scan
from foveate.organs.compare import dice, mask_dice
from foveate.organs.image.mask import Case, Mask
from foveate.organs.segment import segment
from foveate.organs.train import train
from tests.benchmarks.harness import Figure, command, data, seconds, tool
from tests.scan_changes import off_centre, reordered, with_half_pixels
from tests.torso import torso

DISTRICTS = "neck_ct", "heart_mr", "head_mr"
PEER_SECONDS = 300


def folders(district):
    return (data() / "organs" / district / part for part in ("train", "test"))


def bench_learning(work):
    """The peer's training takes 15 minutes in all, so it runs only when FOVEATE_TRAIN_PEER is set."""
    for district in DISTRICTS:
        learn, test = folders(district)
        taken, _ = command("train", learn, "--out", work / "model")
        yield Figure(f"foveate train, {district}", taken, "s", PEER_SECONDS, "the U-Net's budget")
        command("segment", *test.glob("*_image.*"), "--model", work / "model", "--out", work / district)
        peer = {}
        if os.environ.get("FOVEATE_TRAIN_PEER"):
            tool("peer_organs.py", "unet", learn, PEER_SECONDS, test, work / f"peer_{district}")
            peer = json.loads(tool("score_organs.py", test, work / f"peer_{district}"))
        for organ, scores in json.loads(tool("score_organs.py", test, work / district)).items():
            for kind, score in scores.items():
                yield Figure(f"  {organ}, {kind}", score, "Dice", peer.get(organ, {}).get(kind), "the U-Net")


def bench_short_budget(work):
    for district in DISTRICTS[:2]:
        learn, test = folders(district)
        taken, _ = command("train", learn, "--budget", 10, "--out", work / "model")
        yield Figure(f"foveate train --budget 10, {district}", taken)
        command("segment", *test.glob("*_image.*"), "--model", work / "model", "--out", work / district)
        scores = json.loads(tool("score_organs.py", test, work / district)).values()
        yield Figure("  its mean", np.mean([one["mean"] for one in scores]), "Dice")


def bench_training_memory(work):
    """One scan of 512 × 512 × 300 under many names."""
    scan = torso(data(), 300, 512)
    write_scan(work / "image.nii", scan)
    organs = segment(scan, shipped_model(), organs=["liver", "spleen", "kidney_left", "kidney_right"]).organs
    write_labels(work / "label.seg.nrrd", organs, scan)
    for count in (10, 100):
        (folder := work / str(count)).mkdir()
        for number in range(count):
            for name in "image.nii", "label.seg.nrrd":
                (folder / f"{number}_{name}").hardlink_to(work / name)
        taken, megabytes = command("train", folder, "--budget", 10, "--out", work / "model")
        yield Figure(
            f"foveate train --budget 10 on {count} large scans: {taken:.0f} s",
            megabytes,
            "MB",
            2000,
            "the limit",
        )


def bench_in_memory(work):
    """The peer's speed does not depend on how long it has trained."""
    for district in DISTRICTS:
        learn, test = folders(district)
        printed = tool("peer_organs.py", "unet", learn, 8, test, work / district)
        peer = float(re.search(r"([\d.]+) s per scan", printed)[1])
        times = [seconds(lambda scan=case.scan: segment(scan, shipped_model())) for case in read_cases(test)]
        yield Figure(f"one scan in memory, {district}", np.median(times), "s", peer, "the U-Net")
        scans = sorted(test.glob("*_image.*"))
        one, ten = (
            min(command("segment", *some, "--out", work / "out")[0] for _ in range(2))
            for some in (scans[:1], scans)
        )
        yield Figure(f"foveate segment, one scan, {district}", one)
        yield Figure(f"foveate segment, one more scan, {district}", (ten - one) / 9, "s", peer, "the U-Net")


def bench_stored_otherwise(work):
    def mean_dice(cases, district):
        pairs = (
            zip(segment(case.scan, shipped_model(), district).organs, case.organs, strict=False)
            for case in cases
        )
        return np.mean([mask_dice(found.mask, truth.mask, None) for pair in pairs for found, truth in pair])

    for district in DISTRICTS:
        cases = read_cases(list(folders(district))[1])
        plain = mean_dice(cases, district)
        for change in reordered, off_centre, with_half_pixels:
            yield Figure(
                f"fall in Dice, {district}, {change.__name__}",
                plain - mean_dice(map(change, cases), district),
                "",
            )


def bench_sparse_labels(work):
    folder = data() / "organs/thorax_ct_dicom"
    scan = read_scan(folder / "image")
    organs = read_labels(next((folder / "mask_rtstruct").iterdir()), scan)
    organs = [organ for organ in organs if "GTV" not in organ.name]
    known = np.zeros(scan.grid.shape, bool)
    known[::10] = True
    sparse = [
        replace(one, mask=Mask.from_array(one.mask.full() & known), known=Mask.from_array(known))
        for one in organs
    ]
    start = time.perf_counter()
    model = train({"thorax": [Case(scan, sparse)]})
    yield Figure("training on every tenth slice of the thorax", time.perf_counter() - start)
    for found, organ in zip(segment(scan, model).organs, organs, strict=True):
        truth = organ.mask.full()
        others = truth.any((1, 2)) & ~known[:, 0, 0]
        yield Figure(
            f"  {organ.name}, on the other slices", dice(found.mask.full()[others], truth[others]), "Dice"
        )
