"""The two experiments of Egmont-Petersen and Arts (1999), beside the numbers that they published."""

from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from foveate.markers.detection.detector import Detector
from foveate.markers.detection.paper1999 import preset
from foveate.markers.detection.paper1999.profile import ProfileFit
from foveate.markers.detection.roc import Roc, evaluate
from foveate.markers.detection.settings import DetectorSettings
from foveate.markers.detection.training import learn
from foveate.markers.detection.truth import KnownFrame, Truth
from foveate.progress import SILENT, Progress
from foveate.study.reproduce.marker_images import Images, choose_images
from foveate.study.reproduce.results import Options, Reproduction, ResultFigure, ResultTable
from foveate.threads import in_parallel, one_blas_thread

WINDOWS, HIDDEN, REPEATS = (7, 9, 11), (3, 4, 5), 3
QUICK_CYCLES = 100
MOST_DETECTIONS = 30  # for the paper's 14 markers; a video with more gets more

PUBLISHED_PROFILE = ProfileFit(3.9, 0.495, 4.034, 0.786, 0.792)
PUBLISHED_CORRECTNESS = {  # by window, then hidden nodes: the mean and the standard deviation
    7: ((0.9945, 0.0016), (0.9978, 0.0007), (0.9988, 0.0008)),
    9: ((0.9983, 0.0007), (0.9981, 0.0008), (0.9982, 0.0008)),
    11: ((0.9988, 0.0010), (0.9987, 0.0008), (0.9986, 0.0010)),
}
# For each image: template matching, then 3, 4 and 5 hidden nodes, then 5 trained without blur.
PUBLISHED_STILL = (0.848, 0.934, 0.969, 0.969), (0.904, 0.958, 0.987, 0.985), (0.957, 0.946, 0.995, 1.000)
PUBLISHED_MOVING = (0.505, 0.552, 0.495, 0.657, 0.574), (0.621, 0.815, 0.812, 0.862, 0.831)
DEFAULT = "Foveate's default"


class Design(NamedTuple):
    contrasts: tuple[float, float]
    blurred: bool
    window: int
    hidden: int


@dataclass(frozen=True)
class Trained:
    """The networks of one design, which differ in their first weights."""

    best: Detector
    correctness: list[float]
    recognised: float  # the share of the test set's markers that the best one finds


def reproduce(options: Options, progress: Progress = SILENT) -> Reproduction:
    progress.update(0, "Choosing images")
    images = choose_images(options)
    profile = images.material.profile()
    with one_blas_thread():
        trained = _train_all(images, profile.radius, options, progress.part(0.02, 0.95))
        default = learn(images.material.footage, DetectorSettings(seed=options.seed), progress.part(0.95, 1))

    def networks(window: int, blurred: bool) -> dict[str, Detector]:
        return {f"{n} hidden": trained[Design(preset.HIGH_CONTRAST, blurred, window, n)].best for n in HIDDEN}

    template = {"Template matching": preset.template_detector(images.material.appearances, profile.radius, 7)}
    first = template | networks(7, False)
    second = template | networks(7, True) | {"5 hidden, no blur": first["5 hidden"]}
    larger = {f"{w} × {w}, {name}": each for w in WINDOWS[1:] for name, each in networks(w, True).items()}
    still = [_Curves(first, {DEFAULT: default}, image) for image in images.still]
    moving = [_Curves(second, {DEFAULT: default} | larger, image) for image in images.moving]
    results: list[ResultTable | ResultFigure] = [
        _profile_table(profile),
        _correctness_table(trained),
        _area_table("table2", "Table 2. ROC area, markers at rest", still, PUBLISHED_STILL),
        _area_table("table3", "Table 3. ROC area, blurred markers", moving, PUBLISHED_MOVING),
        moving[0].figure(),
    ]
    return Reproduction("Marker recognition with neural networks", _introduction(images, options), results)


def _train_all(images: Images, radius: float, options: Options, progress: Progress) -> dict[Design, Trained]:
    kinds = (preset.HIGH_CONTRAST, False), (preset.LOW_CONTRAST, False), (preset.HIGH_CONTRAST, True)
    repeats, cycles = (1, QUICK_CYCLES) if options.quick else (REPEATS, preset.CYCLES)
    quiet, trained = Progress(cancel=progress.cancel), {}
    for (contrasts, blurred), window in progress.each(list(product(kinds, WINDOWS)), "Training networks"):
        sets = preset.learning_sets(images.material, radius, window, contrasts, blurred, options.seed)
        runs = [
            DetectorSettings(steps=cycles, hidden=(hidden,), seed=options.seed * REPEATS + repeat)
            for hidden, repeat in product(HIDDEN, range(repeats))
        ]
        learner = partial(preset.train_window_network, sets, images.material.appearances, progress=quiet)
        detectors, test = in_parallel(learner, runs), sets[1]
        for at, hidden in enumerate(HIDDEN):
            alike = detectors[at * repeats : (at + 1) * repeats]
            correctness = list(map(test.correctness, alike))
            best = alike[int(np.argmax(correctness))]
            recognised = test.markers_only().correctness(best)
            trained[Design(contrasts, blurred, window, hidden)] = Trained(best, correctness, recognised)
    return trained


class _Curves:
    """One image's ROC curves. They end where the poorest of the paper's detectors stops finding markers."""

    def __init__(self, compared: dict[str, Detector], others: dict[str, Detector], image: KnownFrame) -> None:
        self.compared = list(compared)
        self.rocs = {name: evaluate(each, Truth([image], "")) for name, each in (compared | others).items()}
        most = max(MOST_DETECTIONS, 2 * len(image.markers) + 2)
        self.most_false = most - len(image.markers)
        self.boundary = right_boundary([self.rocs[name] for name in compared], most)

    def figure(self) -> ResultFigure:
        false, curves = np.arange(self.most_false + 1), {}
        for name in *self.compared, DEFAULT:
            roc = self.rocs[name]
            recall = np.r_[0, roc.recall][np.searchsorted(roc.false_per_image, false, side="right")]
            curves[name] = false, recall
        title, remark = (
            "Figure 5. ROC curves on the image with most blur",
            "No polynomial is fitted to the curves.",
        )
        return ResultFigure("roc", title, "False detections", "Share of the markers found", curves, remark)


def right_boundary(rocs: list[Roc], most: int) -> float:
    """One more than the false detections before the poorest detector's last marker among its `most` best."""
    hits = [np.flatnonzero(roc.detections["true"][:most]) for roc in rocs]
    false = [(-len(each), each[-1] + 1 - len(each) if len(each) else most) for each in hits]
    return float(max(false)[1] + 1)


def _profile_table(profile: ProfileFit) -> ResultTable:
    names = "Radius k (px)", "Offset a", "Amplitude b", "R², cosine", "R², fourth-order polynomial"
    rows = [
        (name, round(float(here), 3), there)
        for name, here, there in zip(names, profile, PUBLISHED_PROFILE, strict=True)
    ]
    return ResultTable(
        "profile", "The cosine profile, fitted to the markers", ("Quantity", "Here", "Paper"), rows
    )


def _correctness_table(trained: dict[Design, Trained]) -> ResultTable:
    header = "Markers", "Window", "Hidden", "Mean", "SD", "Paper's mean", "Paper's SD", "Markers found"
    rows = []
    for (contrasts, blurred, window, hidden), result in trained.items():
        is_published = contrasts == preset.HIGH_CONTRAST and not blurred
        published = PUBLISHED_CORRECTNESS[window][HIDDEN.index(hidden)] if is_published else ()
        mean, spread = (
            f"{np.mean(result.correctness):.4f}",
            np.std(result.correctness, ddof=len(result.correctness) > 1),
        )
        kind = f"{contrasts[0]:g} to {contrasts[1]:g}" + (", blurred" if blurred else "")
        theirs = [f"{value:.4f}" for value in published] or ["", ""]
        rows.append(
            (kind, f"{window} × {window}", hidden, mean, f"{spread:.4f}", *theirs, f"{result.recognised:.2f}")
        )
    remark = (
        "Always answering 'background' scores 0.987, so the last column gives the share of test markers that "
        "the best network found. In the paper, the networks for contrast 20 to 40 failed to learn."
    )
    return ResultTable("table1", "Table 1. Correctness on the test set", header, rows, remark)


def _area_table(
    name: str, title: str, images: list[_Curves], published: tuple[tuple[float, ...], ...]
) -> ResultTable:
    header = ["Detector"] + [f"{whose} {n + 1}" for n in range(len(images)) for whose in ("Image", "Paper's")]
    rows = []
    for at, detector in enumerate(images[0].rocs):
        row = [detector]
        for image, theirs in zip(images, published, strict=True):
            row += (
                f"{image.rocs[detector].area_up_to(image.boundary):.3f}",
                f"{theirs[at]:.3f}" if at < len(theirs) else "",
            )
        rows.append(row)
    ends = ", ".join(f"{image.boundary:g}" for image in images)
    remark = f"Windows are 7 × 7 unless stated. The areas run to these numbers of false detections: {ends}."
    return ResultTable(name, title, header, rows, remark)


def _introduction(images: Images, options: Options) -> list[str]:
    schedule = (
        f"This is a quick trial: one network of each design, trained for {QUICK_CYCLES} cycles. Its numbers "
        "cannot be compared with the paper's."
        if options.quick
        else f"Each design was trained {REPEATS} times for {preset.CYCLES} cycles, "
        f"at a rate of {preset.RATE:g} with momentum {preset.MOMENTUM}."
    )
    return [
        f"The experiments of Egmont-Petersen and Arts (1999), rerun on {images.source}. The paper's own "
        "images are not public, so its numbers show a pattern to compare with, not values to match.",
        f"A learning set has {preset.MARKERS} synthetic markers and {preset.BACKGROUNDS} windows of "
        f"background from three images; a fifth is kept for testing. {schedule} Other images give the "
        "ROC curves.",
    ]
