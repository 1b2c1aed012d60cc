"""The report of a heart's growth between two recordings."""

from pathlib import Path

import numpy as np

from foveate.markers.deformation.growth import Growth, lengthening
from foveate.reports.blocks import Block, Heading, Paragraph, Pictures, Table
from foveate.reports.deformation import bullseye, formatting


def growth_report(growth: Growth) -> list[Block]:
    before, after = growth.before.recording, growth.after.recording
    blocks: list[Block] = []
    for title, side, matched in zip(
        ("Before", "After"), (growth.before, growth.after), growth.pairs.T, strict=True
    ):
        left = [name for marker, name in enumerate(side.recording.names) if marker not in matched]
        text = f"{title}: {Path(side.recording.source).name}, at {side.moment}."
        blocks.append(Paragraph(text + f" Not matched: {', '.join(left)}." * bool(left), small=True))
    blocks += map(Paragraph, [formatting.growth_headline(growth), *growth.notes])
    legend = (
        "Growth is the mean change of length: along the wall in a piece of wall, and otherwise all round."
    )
    blocks.append(
        Table(formatting.GROWTH_HEADER, formatting.growth_rows(growth), f"{legend} {formatting.ERROR_NOTE}")
    )
    if growth.wall:
        eye = bullseye.BullsEye(growth.wall, before.names, growth.before.shape)
        limit = formatting.colour_limit(
            np.array([lengthening(strain).value for strain in growth.strains.values()])
        )
        pictures = [eye.values("Growth in length", lengthening, limit), eye.markers]
        blocks.append(Pictures(pictures, height=bullseye.SIZE[1], legend="The wall, seen from the apex."))
    rows = [
        [before.names[first], after.names[second], formatting.number(misfit, 2)]
        for (first, second), misfit in zip(growth.pairs, growth.misfits, strict=True)
    ]
    legend = "The misfit is how far a marker lies from where an even growth would put it."
    return [
        *blocks,
        Heading("Matches"),
        Table(["Before", "After", f"Misfit ({before.unit_label})"], rows, legend),
    ]
