from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader

from foveate.errors import InputError
from foveate.reports.blocks import Curve, Heading, Paragraph, Pictures, Plot, Table
from foveate.reports.figures import write_picture
from foveate.reports.pdf import write_pdf


def pages(path):
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


def test_text_stays_plain_and_a_long_table_repeats_its_header(tmp_path):
    table = Table(["Organ", "Comment"], [[f"row{row}", "<i>=1 & 2"] for row in range(70)])
    write_pdf(tmp_path / "a.pdf", "<b>Case</b>", [Paragraph("word " * 90 + "end"), Heading("Organs"), table])
    first, second = pages(tmp_path / "a.pdf")
    assert "<b>Case</b>" in first and first.count("word") == 90 and "row0 <i>=1 & 2" in first
    assert "Organ Comment" in second and "row69" in second


def test_a_lone_spike_in_a_long_curve_is_drawn(tmp_path):
    values = np.zeros(50_000)
    values[12_345], values[30_000:35_000] = 1, np.nan
    write_picture(tmp_path / "a.png", Plot("", "", "", [Curve("", np.arange(50_000), values, "#ff0000")]))
    pixels = np.array(Image.open(tmp_path / "a.png"), int)
    is_red = pixels[..., 0] - pixels[..., 1] > 60
    assert is_red.any(1).mean() > 0.6
    assert np.diff(np.flatnonzero(is_red.any(0))).max() > 80


def test_a_place_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        write_pdf(tmp_path / "file/a.pdf", "Title", [])


def test_any_script_is_kept_on_any_thread_and_none_of_it_in_the_metadata(tmp_path):
    names = ["Müller Łódź", "Печень", "患者 42", "_$\\frac{$", "مريض", "कलेजा", "a\x00\tb"]
    plot = Plot(names[2], names[3], names[4], [Curve(name, [0, 1], [0, 1]) for name in names])
    blocks = [*map(Paragraph, names), plot, Table(names, [names, ["long " * 900]])]
    with ThreadPoolExecutor() as pool:
        pool.submit(write_pdf, tmp_path / "a.pdf", "Müller", blocks).result()
    text = " ".join(pages(tmp_path / "a.pdf"))
    assert all(name in text for name in names[:4]) and text.count("long") == 900
    assert "ller" not in str(PdfReader(tmp_path / "a.pdf").metadata)


def test_a_report_can_be_held_to_one_page(tmp_path):
    blocks = [Pictures([np.zeros((9, 9), np.uint8)], ["Axial"]), Table(["Organ"], [[n] for n in range(70)])]
    write_pdf(tmp_path / "a.pdf", "Title", blocks, one_page=True)
    (page,) = pages(tmp_path / "a.pdf")
    assert "Axial" in page and "69" in page
