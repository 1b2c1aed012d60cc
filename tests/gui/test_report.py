import os
import subprocess
import sys

import numpy as np
import pytest
from pypdf import PdfReader
from PyQt6.QtGui import QImage

from foveate.errors import InputError
from foveate.gui.pictures import to_array
from foveate.gui.report import Curve, Heading, Paragraph, Plot, Table, write_pdf, write_picture


def pages(path):
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


def test_text_stays_plain_and_a_long_table_repeats_its_header(qapp, tmp_path):
    table = Table(["Organ", "Comment"], [[f"row{row}", "<i>=1 & 2"] for row in range(70)])
    write_pdf(tmp_path / "a.pdf", "<b>Case</b>", [Paragraph("word " * 90 + "end"), Heading("Organs"), table])
    first, second = pages(tmp_path / "a.pdf")
    assert "<b>Case</b>" in first and first.count("word") == 90 and "row0 <i>=1 & 2" in first
    assert "Organ Comment" in second and "row69" in second


def test_a_lone_spike_in_a_long_curve_is_drawn(qapp, tmp_path):
    values = np.zeros(50_000)
    values[12_345], values[30_000:35_000] = 1, np.nan
    write_picture(tmp_path / "a.png", Plot("", "", "", [Curve("", np.arange(50_000), values, "#ff0000")]))
    pixels = to_array(QImage(str(tmp_path / "a.png"))).astype(int)
    is_red = pixels[..., 0] - pixels[..., 1] > 60
    assert is_red.any(1).mean() > 0.6
    assert np.diff(np.flatnonzero(is_red.any(0))).max() > 80


def test_a_place_that_cannot_be_written_is_named(qapp, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        write_pdf(tmp_path / "file/a.pdf", "Title", [])


def test_a_report_needs_no_display(qapp, tmp_path):
    bare = {
        name: value for name, value in os.environ.items() if not name.endswith(("DISPLAY", "QPA_PLATFORM"))
    }
    code = "import pathlib, foveate.gui.report as r; r.write_pdf(pathlib.Path('a.pdf'), 'Title', [])"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=bare, check=True)
    assert "Title" in pages(tmp_path / "a.pdf")[0]
