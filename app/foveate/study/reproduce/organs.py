"""The experiments of Coppini and others (1992) with both presets, beside the numbers that they published."""

from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.errors import InputError
from foveate.formats.labels.cases import read_cases
from foveate.organs.compare import Rates, dice, rates
from foveate.organs.image.mask import Case
from foveate.organs.model import OrganModel
from foveate.organs.segment import segment
from foveate.organs.settings import TrainingSettings
from foveate.organs.train import train
from foveate.progress import SILENT, Progress
from foveate.simulate.phantom import ELLIPSOIDS, head_phantom
from foveate.study.reproduce.results import Options, Reproduction, ResultFigure, ResultTable

PRESETS = {"paper": "1992 preset", "default": "Default"}
QUICK_BUDGET = 3.0
HEIGHTS = tuple(np.linspace(0, ELLIPSOIDS["E"].radii[2], 10))
LEARNT, FURTHER, NOISY_SLICE = 9, 10, 5
NOISES = range(10, 81, 10)
FOVEA_IN_SECTIONS = 5  # The paper's rates imply that the organ's largest section filled a fifth of its fovea.

PUBLISHED_PHANTOM = (
    Rates(0.985, 0.921, 1),
    Rates(0.986, 0.925, 1),
    Rates(0.988, 0.935, 1),
    Rates(0.992, 0.952, 1),
    Rates(0.992, 0.950, 1),
    Rates(0.997, 0.985, 0.999),
    Rates(0.995, 0.992, 0.996),
    Rates(0.994, 1, 0.994),
    Rates(0.991, 1, 0.991),
    Rates(1, 1, 1),
    Rates(0.992, 0.966, 0.998),
)


class Study(NamedTuple):
    """One of the paper's two trials on patients."""

    name: str
    title: str
    words: tuple[str, ...]  # the organ's name ends in one of these
    published: tuple[Rates, ...]  # for each training scan, then their mean


CORD = Study(
    "table3",
    "Table 3. The spinal cord",
    ("cord",),
    tuple(
        Rates(ca, 1, tn)
        for ca, tn in ((0.993, 0.99), (0.993, 0.992), (0.997, 0.995), (0.989, 0.986), (0.993, 0.991))
    ),
)
BRAIN = Study(
    "table4",
    "Table 4. The brain",
    ("brain", "intracranial", "intracranial_volume"),
    (
        Rates(0.993, 0.955, 0.996),
        Rates(0.991, 0.967, 0.995),
        Rates(0.987, 0.951, 0.993),
        Rates(0.99, 0.957, 0.994),
    ),
)


class Sections(NamedTuple):
    """One scan's labelled slices: for each, the pixels that count, as found and as they truly are."""

    found: list[Array]
    truth: list[Array]

    def by_slice(self) -> Array:
        """(slices, 4): CA, TP, TN and Dice."""
        return np.array([_scores(*pair) for pair in zip(self.found, self.truth, strict=True)])

    def pooled(self) -> Array:
        """The same over all the slices in which the organ is, or was found."""
        pairs = [pair for pair in zip(self.found, self.truth, strict=True) if np.any(pair)]
        return _scores(*map(np.concatenate, zip(*pairs, strict=True)))


def _scores(found: Array, truth: Array) -> Array:
    return np.array([*rates(found, truth), dice(found, truth)])


def sections(found: Array, truth: Array, known: Array) -> Sections:
    """Of boolean volumes. A slice counts as many pixels as the paper's fovea held, among them every one
    that is found or true, so that no error escapes by lying outside a fovea."""
    size = min(FOVEA_IN_SECTIONS * truth.sum((1, 2)).max(), truth[0].size)
    counted = (found | truth) & known
    return Sections(
        *(
            [
                np.pad(volume[at][counted[at]], (0, max(size - counted[at].sum(), 0)))
                for at in np.flatnonzero(known.any((1, 2)))
            ]
            for volume in (found, truth)
        )
    )


def reproduce(options: Options, progress: Progress = SILENT) -> Reproduction:
    # The folders are read first, so that a bad one costs no training.
    studies = [
        (study, _cases(folder, study, options.organs, progress.part(0, 0)))
        for study, folder in ((CORD, options.cord), (BRAIN, options.brain))
        if folder
    ]
    ends = np.linspace(0, 1, len(studies) + 2)
    results = _phantom(options, progress.part(0, ends[1]))
    for (study, cases), start, stop in zip(studies, ends[1:], ends[2:], strict=False):
        results.append(_patients(study, cases, options, progress.part(start, stop)))
    return Reproduction("Neural networks for understanding 3D scenes", _introduction(options), results)


def _budget(options: Options) -> float:
    return QUICK_BUDGET if options.quick else TrainingSettings().budget


def _models(cases: Sequence[Case], options: Options, progress: Progress) -> dict[str, OrganModel]:
    return {
        title: train(
            {"district": cases},
            TrainingSettings(preset, _budget(options), seed=options.seed),
            progress=progress.part(number / len(PRESETS), (number + 1) / len(PRESETS)),
        )
        for number, (preset, title) in enumerate(PRESETS.items())
    }


def _sections(model: OrganModel, case: Case) -> Sections:
    result, truth = segment(case.scan, model, model.names[0]), case.organs[0]
    known = truth.known.full() if truth.known else np.ones(truth.mask.shape, bool)
    volumes = result.organs[0].mask.full(), truth.mask.full(), known
    return sections(*(np.moveaxis(volume, result.trace.axis, 0) for volume in volumes))


def _phantom(options: Options, progress: Progress) -> list[ResultTable | ResultFigure]:
    seeds = count(1000 * options.seed)
    models = _models(
        [head_phantom(next(seeds), heights=HEIGHTS) for _ in range(LEARNT)], options, progress.part(0, 0.9)
    )
    tested = next(
        seed for seed in seeds if not head_phantom(seed, heights=HEIGHTS[-1:]).organs[0].mask.count()
    )
    trials = [(tested, noise) for noise in NOISES]
    trials += [(next(seeds), NOISES[0]) for _ in range(1 if options.quick else FURTHER)]
    found: dict[str, list[Sections]] = {title: [] for title in models}
    for seed, noise in progress.part(0.9, 1).each(trials, "Segmenting phantoms"):
        case = head_phantom(seed, noise, HEIGHTS)
        for title, model in models.items():
            found[title].append(_sections(model, case))
    scores = {title: np.array([one.by_slice() for one in each]) for title, each in found.items()}
    noisy = {title: each[: len(NOISES), NOISY_SLICE] for title, each in scores.items()}
    absent = [(title, int(each[0].found[-1].sum())) for title, each in found.items()]
    return [
        _phantom_table(scores),
        ResultTable(
            "absent",
            "The slice without the ellipsoid",
            ("Method", "Pixels marked"),
            [("Published", 0), *absent],
        ),
        *_noise_results(noisy),
    ]


def _phantom_table(scores: dict[str, Array]) -> ResultTable:
    """`scores` are (trials, slices, 4)."""
    labels = [*map(str, range(1, len(HEIGHTS) + 1)), "Mean", "Further phantoms"]
    columns = {
        title: [*each[0], each[0].mean(0), each[len(NOISES) :].mean((0, 1))] for title, each in scores.items()
    }
    remark = (
        f"Trained on {LEARNT} phantoms with noise {NOISES[0]}. The test phantom is the next one whose last "
        "slice misses ellipsoid E. The last rows are means over the phantoms that follow it, as they come."
    )
    return _table(
        "table2", "Table 2. Ellipsoid E of the phantom", "Slice", labels, PUBLISHED_PHANTOM, columns, remark
    )


def _noise_results(scores: dict[str, Array]) -> tuple[ResultFigure, ResultTable]:
    kinds = {"wrong": 0, "false positives": 2, "false negatives": 1}
    errors = {
        f"{title}: {kind}": 1 - each[:, at] for title, each in scores.items() for kind, at in kinds.items()
    }
    remark = (
        "The same phantom and networks at every level of noise. The paper gives no numbers: its errors grow "
        "slowly, and mostly as false positives."
    )
    curves = {name: (np.array(NOISES), each) for name, each in errors.items()}
    rows = [(noise, *_printed(row)) for noise, *row in zip(NOISES, *errors.values(), strict=True)]
    title = "Figure 11. Errors in the sixth slice against noise"
    return (
        ResultFigure(
            "noise", title, "Standard deviation of the noise", "Share of the pixels", curves, remark
        ),
        ResultTable("noise", "The values of Figure 11", ("Noise", *errors), rows),
    )


def _cases(folder: Path, study: Study, named: Sequence[str], progress: Progress) -> list[Case]:
    """The folder's scans that show the study's organ, with that organ alone."""
    cases = read_cases(folder, progress=progress)
    names = list(dict.fromkeys(organ.name for case in cases for organ in case.organs if organ.mask.count()))
    fitting = [name for name in names if name in named]
    fitting = fitting or [name for name in names if name.casefold().endswith(study.words)] or names
    if len(fitting) != 1:
        cause = f"labels {', '.join(names)}; choose one with --organ" if names else "labels no organ"
        raise InputError(f"{folder}: {cause}")
    return [
        Case(case.scan, [organ])
        for case in cases
        for organ in case.organs
        if organ.name == fitting[0] and organ.mask.count()
    ]


def _patients(study: Study, cases: list[Case], options: Options, progress: Progress) -> ResultTable:
    learnt = min(len(study.published) - 1, len(cases))
    columns = {}
    for title, model in _models(cases[:learnt], options, progress.part(0, 0.9)).items():
        scores = np.array(
            [_sections(model, case).pooled() for case in progress.part(0.9, 0.9).each(cases, "Segmenting")]
        )
        columns[title] = [
            *scores[:learnt],
            *(part.mean(0) for part in np.split(scores, [learnt]) if len(part)),
        ]
    labels = [*map(str, range(1, learnt + 1)), "Mean", "Unseen scans"][: learnt + 1 + (len(cases) > learnt)]
    remark = (
        f"The organ is {cases[0].organs[0].name}. As in the paper, the numbered scans are the ones learnt: "
        f"the folder's first {learnt} of {len(cases)}. The published rows are of other patients and scanners."
    )
    published = *study.published[:learnt], study.published[-1]
    return _table(study.name, study.title, "Scan", labels, published, columns, remark)


def _table(
    name: str,
    title: str,
    heading: str,
    labels: list[str],
    published: Sequence[Rates],
    columns: dict[str, list[Array]],
    remark: str,
) -> ResultTable:
    rows = []
    for at, label in enumerate(labels):
        for ca, tp, tn in published[at : at + 1]:
            rows.append((label, "Published", *_printed((ca, 1 - ca, tp, tn)), ""))
        for method, scores in columns.items():
            ca, *others = scores[at]
            rows.append((label, method, *_printed((ca, 1 - ca, *others))))
    return ResultTable(name, title, (heading, "Method", "CA", "WA", "TP", "TN", "Dice"), rows, remark)


def _printed(shares: Iterable[float]) -> list[str]:
    return [f"{share:.3f}" for share in shares]


def _introduction(options: Options) -> list[str]:
    paragraphs = [
        "The experiments of Coppini and others (1992), rerun with that paper's networks (the 1992 preset) "
        f"and with Foveate's default ones. Each training had a budget of {_budget(options):g} s."
        + " This is a quick trial: its numbers cannot be compared with the paper's."
        * options.quick,
        "CA and WA are the shares of pixels assigned correctly and wrongly, TP the share of the organ's "
        "pixels found, and TN the share of the others left out. They are counted over a region the size of "
        f"the paper's fovea, {FOVEA_IN_SECTIONS} times the organ's largest section, and every wrong pixel of "
        "the slice counts.",
    ]
    if not (options.cord and options.brain):
        paragraphs.append("Table 3 needs a folder of labelled scans as --cord, and Table 4 one as --brain.")
    return paragraphs
