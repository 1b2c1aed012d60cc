import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pypdf import PdfReader

from foveate.formats.deformation import strain_tables, write_together
from foveate.formats.points.read import read_points3d
from foveate.formats.points.xmalab import write_points3d
from foveate.markers.deformation.analysis import analyse
from foveate.markers.deformation.settings import DeformationSettings, Recording
from foveate.markers.tracks import Doubt, Source, Tracks
from foveate.progress import SILENT
from foveate.simulate.heart import Heart
from foveate.study.deformation import read_recording
from foveate.study.markers.part import MarkersPart
from foveate.study.saving import save_study
from foveate.study.study import Study

HEART = Heart(seed=3, frames=35)


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def report(folder):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(folder / "report.pdf").pages).split())


def saved(path, points, names=None):
    write_points3d(path, names or [f"p{number}" for number in range(points.shape[1])], points)
    return path


def test_strain_writes_its_tables_plots_and_report(foveate, tmp_path):
    points, out = saved(tmp_path / "heart.csv", HEART.points3d, HEART.names), tmp_path / "out"
    options = ["--rate", "50", "--cutoff", "15", "--unit", "mm", "--reference", "12", "--region"]
    outcome = foveate("strain", points, "--out", out, *options, "+pair=m01,m02", "--distances", "m01,m02")
    assert outcome.status == 0 and "1 beat, 100 a minute" in outcome.out
    table = rows(out / "strain.csv")
    whole = [row for row in table if row["region"] == "all"]
    assert [row["frame"] for row in whole] == [str(frame) for frame in range(35)]
    assert whole[0]["kind"] == "chamber" and float(whole[12]["e1"]) == 0
    design = np.c_[HEART.points3d[12], np.ones(len(HEART.names))]
    gradient = np.linalg.lstsq(design, HEART.points3d[0])[0][:3]
    expected = *(np.linalg.svd(gradient)[1] ** 2 - 1) / 2, np.linalg.det(gradient)
    found = [float(whole[0][column]) for column in ("e1", "e2", "e3", "volume_ratio")]
    assert found == pytest.approx(expected, abs=0.003)
    lengths = [float(row["m01 to m02 (mm)"]) for row in rows(out / "distances.csv")]
    pair = next(row for row in table if row["region"] == "'+pair")
    assert float(pair["line_strain"]) == pytest.approx(((lengths[0] / lengths[12]) ** 2 - 1) / 2, abs=1e-6)
    assert (out / "report.pdf").read_bytes().startswith(b"%PDF") and (out / "torsion.png").exists()


def test_the_recorded_heart_twists_and_has_no_weak_region(foveate, data, tmp_path):
    out = foveate("strain", data / "markers/heart/points3d.csv", "--out", tmp_path, "--rate", 50).out
    assert "2 beats, 100 a minute" in out and "Hypokinetic" not in out and not rows(tmp_path / "bodies.csv")
    # Its markers span 28.5 mm along Y, and turn about it by 0.4° a mm.
    assert float(rows(tmp_path / "beats.csv")[0]["torsion"]) == pytest.approx(-11.4, abs=1)


def test_the_faulty_recordings_give_their_true_values(data):
    def analysed(name, start=0):
        recording, _ = read_recording(data / f"faults/strain/{name}.csv", rate=50)
        return analyse(replace(recording, points=recording.points[start:]))

    for result in (analysed("analytic", start) for start in (0, 3, 10, 22)):
        found = [result.at_peak(region, "circumferential").value for region in result.strains]
        assert found == pytest.approx([-0.139] * 5, abs=0.003)
        assert result.peak_torsion.value == pytest.approx(12, abs=0.2)
    for name, note in ("bead", "wall: bead"), ("swap", "m03 and m10 at frame 20"):
        result = analysed(name)
        assert note in result.notes[0] and [beat.end - beat.start for beat in result.beats] == [30, 30]
        assert result.at_peak("all", "volume_ratio").value == pytest.approx(0.7, abs=0.002)


def test_the_report_has_segments_marks_unsure_values_and_tells_the_quality_of_the_tracks(foveate, tmp_path):
    heart = Heart(seed=3, frames=35, scarred=True)
    tracks = Tracks.empty(35, heart.names)
    tracks.points3d[:], tracks.source[:], tracks.error[:] = heart.points3d, Source.SEEN, 0.25
    tracks.source[:3, 0], tracks.source[:2, 1, 0] = Source.FILLED, Source.MANUAL
    tracks.doubts.append(Doubt("m03", 4, 10, "it is faint"))
    save_study(Study(markers=MarkersPart(videos=[], tracks=tracks)), tmp_path / "tracks.foveate")
    points, out = saved(tmp_path / "points3d.csv", heart.points3d, heart.names), tmp_path / "out"
    assert "in doubt: m03" in foveate("strain", points, "--septum", "m02", "--out", out).out
    text = report(out)
    assert "Cardiac strain" in text[:100] and "16 apical lateral" in text
    assert "all markers 595 0 0 0 3 2 7 0.25 0.25" in text
    unsure = [row for row in rows(out / "regions.csv") if "circumferential" in row["within_error"]]
    assert unsure and all(f"{float(row['circumferential_error']):.3f})" in text for row in unsure)
    assert (out / "segments_mid.png").exists()


def test_the_pig_has_a_jaw_and_a_skull_and_no_ventricle(foveate, data, tmp_path):
    path = data / "markers/pig/xmalab_points3d_435_frames.csv"
    assert "orsion" not in foveate("strain", path, "--out", tmp_path).out
    assert "Rigid bodies" in report(tmp_path)[:100] and "torsion" not in report(tmp_path).lower()
    bodies = rows(tmp_path / "bodies.csv")
    assert [row["body"] for row in bodies] == ["body1"] * 5 + ["body2"] * 5
    assert all(float(row["precision"]) < 0.01 and row["unit"] == "calibration units" for row in bodies)
    last = rows(tmp_path / "poses.csv")[-1]
    assert list(last)[:4] + list(last)[12:16] == [
        f"body1_{end}" for end in ["R11", "R12", "R13", "01", "TX", "TY", "TZ", "1"]
    ]
    pose = np.array(list(last.values())[:16], float).reshape(4, 4)
    jaw = np.array([[row["x"], row["y"], row["z"], 1] for row in bodies[:5]], float)
    assert (jaw @ pose)[:, :3] == pytest.approx(read_points3d(path).positions[-1, :5], abs=0.03)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--cutoff 5", "no frame rate"),
        ("--rate 0", "0 frames a second"),
        ("--reference 99", "no frame 99"),
        ("--region wall=p0,nobody", "no marker 'nobody'"),
        ("--region all=p0,p1", "another name"),
        ("--region p0,p1", "--region"),
        ("--septum nobody", "no marker 'nobody'"),
        ("--apex p0", "--base"),
        ("--apex p0 --base p0", "no direction"),
    ],
)
def test_a_bad_option_gives_one_line_and_no_files(foveate, tmp_path, options, cause):
    points = saved(tmp_path / "heart.csv", HEART.points3d)
    outcome = foveate("strain", points, "--out", tmp_path / "out", *options.split())
    assert outcome.status == 2 and cause in outcome.err and outcome.err.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_an_input_is_not_overwritten_and_then_nothing_is_written(foveate, tmp_path):
    points = saved(tmp_path / "points3d_used.csv", HEART.points3d)
    assert "is an input" in foveate("strain", points, "--out", tmp_path).err
    assert list(tmp_path.iterdir()) == [points]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 9999), st.integers(1, 9), st.integers(2, 12), st.integers(1, 3), st.booleans())
def test_any_arrangement_of_markers_gives_results(
    foveate, tmp_path, seed, frames, markers, dimensions, has_axis
):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 4, (frames, markers, 3)) * (np.arange(3) < dimensions).astype(float)
    points[1:][rng.random((frames - 1, markers)) < 0.3] = np.nan
    points[0, 0, 0] = 5
    choices = DeformationSettings(direction=(0, 0, 1) if has_axis else None, regions={"two": ("0", "1")})
    result = analyse(Recording("points", [str(number) for number in range(markers)], points), choices)
    write_together(tmp_path, strain_tables(result, *result.rigid_bodies(), [], SILENT))
    assert len(rows(tmp_path / "strain.csv")) == frames * len(result.strains)
    assert "inf" not in (tmp_path / "strain.csv").read_text("utf-8")


def test_growth_matches_by_itself_and_takes_corrected_matches(foveate, tmp_path):
    later = Heart(seed=3, frames=35, growth=0.1, visit=1).points3d[:, :1:-1]
    files = saved(tmp_path / "a.csv", HEART.points3d, HEART.names), saved(tmp_path / "b.csv", later)
    assert "Growth in length: 10.0" in foveate("growth", *files, "--out", tmp_path).out
    matches = tmp_path / "matches.csv"
    assert {row["after"]: row["before"] for row in rows(matches)} == {
        f"p{at}": name for at, name in enumerate(HEART.names[:1:-1])
    }
    matches.write_text("\n".join(matches.read_text().splitlines()[:7]))
    assert "6 matched" in foveate("growth", *files, "--out", tmp_path / "again", "--matches", matches).out
    assert float(rows(tmp_path / "again/growth.csv")[0]["growth"]) == pytest.approx(0.1, abs=1e-3)


def test_growth_refuses_another_heart(foveate, tmp_path):
    files = [saved(tmp_path / f"{seed}.csv", Heart(seed, 3).points3d) for seed in (1, 2)]
    outcome = foveate("growth", *files, "--out", tmp_path / "out")
    assert outcome.status == 2 and "2.csv" in outcome.err and not (tmp_path / "out").exists()
