import csv

import ezc3d
import numpy as np
import pytest

from foveate.errors import InputError
from foveate.formats.points.deeplabcut import SeveralRecordings
from foveate.formats.points.export import POINT_FORMATS
from foveate.formats.points.points import Points, distinct
from foveate.formats.points.read import read_points, read_points2d
from tests.formats.spreadsheet import SAVED_AGAIN, save_again


def sample(kind, names=("APEX_1", "BASE", "É")):
    positions = np.random.default_rng(0).uniform(-99, 99, (6, 3, 3) if kind.is_3d else (6, 3, 2, 2))
    positions[2] = positions[4, 2] = np.nan
    return Points(list(names), positions, 250.0, "cm")


def read(paths):
    return read_points(paths[0]) if len(paths) == 1 else read_points2d(paths)


def table(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    return read_points(tmp_path / "a.csv")


@pytest.mark.parametrize("key", POINT_FORMATS)
def test_every_format_reads_back_with_awkward_names(tmp_path, key):
    kind = POINT_FORMATS[key]
    points = sample(kind, ["=1+1", "a,<b>é", "../x_cam2_Y"])
    again = read(kind.write(tmp_path / f"a{kind.ending}", points))
    np.testing.assert_allclose(again.positions, points.positions, atol=1e-5)
    assert again.names == (["pt1", "pt2", "pt3"] if "dltdv" in key else points.names)
    assert (again.rate, again.unit) == ((250, "cm") if key in ("trc", "c3d") else (None, None))


@pytest.mark.parametrize("how", SAVED_AGAIN)
@pytest.mark.parametrize("key", ["xmalab2d", "xmalab3d", "deeplabcut", "trc"])
def test_a_table_saved_by_a_spreadsheet_gives_the_same_points(tmp_path, key, how):
    kind = POINT_FORMATS[key]
    paths = kind.write(tmp_path / f"a{kind.ending}", sample(kind))
    for path in paths:
        save_again(path, how)
    np.testing.assert_allclose(read(paths).positions, sample(kind).positions)
    assert read(paths).names == sample(kind).names


def test_ezc3d_reads_our_c3d_and_we_read_its(tmp_path):
    points = sample(POINT_FORMATS["c3d"])
    POINT_FORMATS["c3d"].write(tmp_path / "a.c3d", points)
    theirs = ezc3d.c3d(str(tmp_path / "a.c3d"))
    np.testing.assert_allclose(theirs["data"]["points"][:3].T, points.positions, atol=1e-5)
    stated = {key: list(theirs["parameters"]["POINT"][key]["value"]) for key in ("LABELS", "UNITS", "RATE")}
    assert stated == {"LABELS": points.names, "UNITS": ["cm"], "RATE": [250]}
    theirs.write(str(tmp_path / "b.c3d"))
    np.testing.assert_allclose(read_points(tmp_path / "b.c3d").positions, points.positions, atol=1e-5)


def test_tables_have_the_layouts_of_their_programs(tmp_path):
    def rows(key, positions):
        path = POINT_FORMATS[key].write(tmp_path / "a.txt", Points(["m"], np.array(positions), 50, "mm"))[-1]
        return list(csv.reader(path.read_text().splitlines(), delimiter="\t" if key == "trc" else ","))

    pixels = [[[[1, 2], [np.nan, 4]]]]
    assert rows("xmalab2d", pixels) == [
        ["m_cam1_X", "m_cam1_Y", "m_cam2_X", "m_cam2_Y"],
        ["1", "2", "NaN", "NaN"],
    ]
    assert rows("dltdv2d", pixels)[1] == ["2", "3", "NaN", "NaN"]
    assert rows("deeplabcut", pixels)[2:] == [["coords", "x", "y", "likelihood"], ["0", "", "", "0"]]
    assert rows("trc", [[[1.0, 2, 3]]] * 2)[2:] == [
        ["50", "50", "2", "1", "mm", "50", "1", "2"],
        ["Frame#", "Time", "m", "", ""],
        ["", "", "X1", "Y1", "Z1"],
        [],
        ["1", "0", "1", "2", "3"],
        ["2", "0.02", "1", "2", "3"],
    ]


def test_no_unit_is_assumed_and_no_input_is_overwritten(tmp_path):
    with pytest.raises(InputError, match="length unit"):
        POINT_FORMATS["c3d"].write(tmp_path / "a.c3d", Points(["m"], np.ones((2, 1, 3)), 50))
    (source := tmp_path / "a_cam2.csv").write_text("mine")
    with pytest.raises(InputError, match="is an input"):
        POINT_FORMATS["deeplabcut"].write(tmp_path / "a.csv", sample(POINT_FORMATS["deeplabcut"]), [source])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_xmalab_options(tmp_path):
    part = table(tmp_path, "Frame,a_b_50Hz_X,a_b_50Hz_Y,a_b_50Hz_Z\n11,1,2,3\n13,4,5,6\n")
    assert (part.names, part.first_frame) == (["a_b"], 10)
    np.testing.assert_equal(part.positions[:, 0, 0], [1, np.nan, 4])
    header = "cam0_offsetcam1_offseta_cam1_X,a_cam1_Y,a_cam2_X,a_cam2_Y\n"
    assert table(tmp_path, header + "0,0,1,2,3,4\n").positions.tolist() == [[[[1, 2], [3, 4]]]]
    assert table(tmp_path, "a_z,Remarks,a_x,a_y\n3,fine,1,2\n").positions.tolist() == [[[1, 2, 3]]]
    with pytest.raises(InputError, match="line 1: has numbers but no header"):
        table(tmp_path, "1,2,3\n")


def test_an_empty_row_never_shifts_the_frames_by_a_guess(tmp_path):
    header = "a_X,a_Y,a_Z,b_X,b_Y,b_Z\n1,1,1,1,1,1\n,,,,,\n"
    assert len(table(tmp_path, header + "2,2,2,NaN,NaN,NaN\n").positions) == 2
    assert len(table(tmp_path, header + "2,2,2,,,\n").positions) == 3
    with pytest.raises(InputError, match="line 3: is an empty row"):
        table(tmp_path, header + "2,2,2,2,2,2\n")


def test_deeplabcut_predictions_of_several_animals(tmp_path):
    head = "scorer,n,n,n\nindividuals,pig,pig,pig\nbodyparts,jaw,jaw,jaw\ncoords,x,y,likelihood\n"
    points = table(tmp_path, head + "0,1,2,0.99\n1,3,4,0.1\n")
    assert points.names == ["pig_jaw"]
    np.testing.assert_equal(points.positions[:, 0, 0], [[1, 2], [np.nan, np.nan]])


def test_names_are_made_distinct():
    assert distinct(["a", "a", "", "a (2)", "marker003"]) == [
        "a",
        "a (3)",
        "marker003 (2)",
        "a (2)",
        "marker003",
    ]


@pytest.mark.parametrize("name", ["CollectedData_one_index_col.csv", "CollectedData_three_index_cols.csv"])
def test_real_labels_are_split_by_recording_and_camera(data, name):
    with pytest.raises(SeveralRecordings) as several:
        read_points(data / "markers/formats" / name)
    assert several.value.choices == ["trail02", "trial01"]
    points = read_points(data / "markers/formats" / name, recording="trial01_cam1.avi")
    assert points.names[0] == "lowerIncisor"
    rows = np.flatnonzero(np.isfinite(points.positions[:, 0, 1, 0]))
    assert rows.tolist() == [0, 6, 16, 20, 24]
    published = read_points(data / "markers/pig/clip1/points2d.csv").positions
    np.testing.assert_allclose(points.positions[rows], published[rows, : len(points.names)], atol=0.01)


@pytest.mark.parametrize(
    ("names", "frames"),
    [
        ("img0000 img0007", [0, 7]),
        ("img0003", [3]),
        ("t_cam1_0003", [2]),
        ("t_cam1_0000 t_cam1_0003", [0, 3]),
    ],
)
def test_only_xromm_labels_count_from_one(tmp_path, names, frames):
    rows = "".join(f"labeled-data/t/{name}.png,1,2\n" for name in names.split())
    (tmp_path / "a.csv").write_text(f"scorer,a,a\nbodyparts,b,b\ncoords,x,y\n{rows}")
    assert (
        np.flatnonzero(np.isfinite(read_points(tmp_path / "a.csv").positions[:, 0, 0, 0])).tolist() == frames
    )


def test_a_c3d_whose_analog_rate_is_rounded(data):
    path = data / "faults/c3d_analog/points.c3d"
    points = read_points(path)
    assert (points.positions.shape, points.rate) == ((100, 4, 3), pytest.approx(59.94))
    np.testing.assert_allclose(points.positions, ezc3d.c3d(str(path))["data"]["points"][:3].T)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.xlsx", "a spreadsheet workbook"),
        ("a.h5", "an HDF5 file"),
        ("a.mat", "a MATLAB file"),
        ("a", "a binary file"),
    ],
)
def test_a_file_that_is_no_text_is_named(tmp_path, name, kind):
    (tmp_path / name).write_bytes(b"\x89\0\xff" * 9)
    with pytest.raises(InputError, match=f"is {kind}, not a text table"):
        read_points(tmp_path / name)


def test_real_trc_and_c3d(data):
    trc = read_points(data / "markers/formats/markers.trc")
    assert (trc.positions.shape, trc.rate, trc.unit, trc.names[1]) == ((93, 51, 3), 100, "mm", "ASISr")
    assert trc.positions[0, 1].tolist() == [651.6759, 313.4902, 178.9877]
    path = data / "markers/formats/SQ07_run03.c3d"
    np.testing.assert_allclose(read_points(path).positions, ezc3d.c3d(str(path))["data"]["points"][:3].T)


def test_zeros_that_stand_for_a_missing_point_are_missing(tmp_path):
    rows = [f"{0 if frame == 4 else 20 + frame / 9},0,0,{frame - 4},0,0,0,0,0" for frame in range(9)]
    header = ",".join(f"{name}_{axis}" for name in ("lost", "passing", "origin") for axis in "XYZ")
    (path := tmp_path / "zeros.csv").write_text("\n".join([header, *rows]))
    assert np.argwhere(np.isnan(read_points(path).positions[..., 0])).tolist() == [[4, 0]]
