import numpy as np

from foveate.cli.commands.export import ORGAN_TABLES, Format
from foveate.formats.points.export import POINT_FORMATS
from foveate.formats.points.read import read_points
from foveate.markers.tracks import Tracks
from foveate.study.markers.part import MarkersPart
from foveate.study.saving import save_study
from foveate.study.study import Study


def test_a_study_goes_to_every_format(foveate, tmp_path):
    tracks = Tracks.empty(3, ["a"])
    tracks.points2d[:], tracks.points3d[:] = 5, 7
    save_study(Study(markers=MarkersPart([], tracks, unit="cm", rate=50)), tmp_path / "a.foveate")
    assert list(Format) == [*POINT_FORMATS, *ORGAN_TABLES]
    for key, kind in POINT_FORMATS.items():
        outcome = foveate("export", tmp_path / "a.foveate", tmp_path / f"{key}{kind.ending}", "--format", key)
        assert np.unique(read_points(outcome.out.splitlines()[0]).positions).tolist() == [
            7 if kind.is_3d else 5
        ]


def test_nothing_is_assumed(foveate, tmp_path):
    source, out = tmp_path / "a.csv", tmp_path / "b.trc"
    source.write_text("a_X,a_Y,a_Z\n1,2,3\n")
    assert "--rate" in foveate("export", source, out).err
    assert "--unit" in foveate("export", source, out, "--rate", 50).err
    assert "is an input" in foveate("export", source, source).err
    assert foveate("export", source, out, "--rate", 50, "--unit", "cm").status == 0
    assert "is in cm" in foveate("export", out, tmp_path / "c.c3d", "--unit", "mm").err


def test_dltdv_pixels_need_their_origin(foveate, tmp_path):
    source, out = tmp_path / "xypts.csv", tmp_path / "b.csv"
    source.write_text("pt1_cam1_X,pt1_cam1_Y\n11,1\n")
    assert "--origin" in foveate("export", source, out).err
    assert foveate("export", source, out, "--origin", 100).status == 0
    assert out.read_text().splitlines()[1] == "10,99"


def test_points_named_like_dltdvs_are_shifted_only_once(foveate, data, tmp_path):
    foveate("export", data / "faults/pt_names/xypts.csv", tmp_path / "a.csv", "--origin", "top")
    assert foveate("export", tmp_path / "a.csv", tmp_path / "b.csv", "--origin", "top").status == 0
    for name in "a.csv", "b.csv":
        assert read_points(tmp_path / name).positions[0, 0, 0].tolist() == [100, 200]
    foveate("export", data / "faults/pt_names/xypts.csv", tmp_path / "c.csv", "--origin", "xmalab")
    assert read_points(tmp_path / "c.csv").positions[0, 0, 0].tolist() == [101, 201]
