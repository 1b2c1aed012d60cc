"""Writes a rerun of a paper's experiments as tables, figures and one report."""

from collections.abc import Sequence
from pathlib import Path

from foveate.formats.table import write_table
from foveate.reports.blocks import Block, Curve, Heading, Paragraph, Plot, Table
from foveate.reports.figures import write_picture
from foveate.reports.pdf import write_pdf
from foveate.study.reproduce.results import Reproduction, ResultTable


def write_reproduction(folder: Path, reproduction: Reproduction, inputs: Sequence[Path] = ()) -> None:
    blocks: list[Block] = list(map(Paragraph, reproduction.introduction))
    for result in reproduction.results:
        if isinstance(result, ResultTable):
            write_table(folder / f"{result.name}.csv", result.header, result.rows, inputs)
            blocks += Heading(result.title), Table(result.header, result.rows)
        else:
            curves = [Curve(name, x, y) for name, (x, y) in result.curves.items()]
            plot = Plot(result.title, result.x_label, result.y_label, curves)
            write_picture(folder / f"{result.name}.png", plot, inputs=inputs)
            blocks.append(plot)
        if result.remark:
            blocks.append(Paragraph(result.remark, small=True))
    write_pdf(folder / "report.pdf", reproduction.title, blocks, inputs)
