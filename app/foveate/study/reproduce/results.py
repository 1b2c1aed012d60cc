"""What a rerun of a paper's experiments takes and gives, whichever paper it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foveate.arrays import Array


@dataclass(frozen=True)
class Options:
    video: Path | None = None  # instead of simulated images
    truth: Path | None = None  # its 2D points
    view: int = 0  # which camera of `truth`, from 0
    quick: bool = False
    seed: int = 0
    cord: Path | None = None  # folders of labelled scans
    brain: Path | None = None
    organs: Sequence[str] = ()  # which of their organs, where the names do not say


@dataclass(frozen=True)
class ResultTable:
    name: str  # of its file, without the ending
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    remark: str = ""


@dataclass(frozen=True)
class ResultFigure:
    name: str
    title: str
    x_label: str
    y_label: str
    curves: dict[str, tuple[Array, Array]]  # x and y by name
    remark: str = ""


@dataclass(frozen=True)
class Reproduction:
    title: str
    introduction: Sequence[str]  # paragraphs
    results: Sequence[ResultTable | ResultFigure]
