import csv

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from foveate.errors import InputError
from foveate.formats.bones.ct_space import MAYA_ENTRIES, read_axes, read_ct_markers, write_ct_markers
from foveate.formats.bones.mesh import read_mesh
from foveate.formats.points.read import read_points
from foveate.formats.points.xmalab import write_points3d
from foveate.formats.scans.write import write_scan
from foveate.markers.bones.mesh import laid_on, simplified
from foveate.markers.deformation.fitting import gaps
from foveate.simulate.knee import Knee
from foveate.study.bones.beads import find_beads

KNEE = Knee()
FEMUR = KNEE.skeleton.bones[0]


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def joints(path):
    return np.array(
        [[float(row[name]) for name in ("rx", "ry", "rz", "tx", "ty", "tz")] for row in rows(path)]
    )


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Unnamed tracks in cm, and CT files in mm."""
    monkeypatch.chdir(tmp_path)
    write_points3d(tmp_path / "points.csv", [f"marker{n:03}" for n in range(1, 11)], KNEE.points3d / 10)
    for bone in KNEE.skeleton.bones:
        write_ct_markers(tmp_path / f"{bone.name}.csv", bone.markers, bone.shape)
    np.savetxt("axes.csv", KNEE.axes.reshape(1, 16), delimiter=",")
    return tmp_path


def test_bones_writes_every_table_once_the_units_agree(foveate, files):
    line = (
        "bones points.csv --bone tibia=tibia.csv femur=femur.csv --axes femur=axes.csv --axes tibia=axes.csv"
    )
    line += " --joint femur:tibia --length flexor=marker009,marker010 --rate 100 --out out"
    refused = foveate(*line.split())
    assert refused.status == 2 and "--ct-scale 0.1" in refused.err and not (files / "out").exists()
    assert foveate(*line.split(), "--ct-scale", 0.1).status == 0
    truth = KNEE.joint(np.arange(60)) * (1, 1, 1, 0.1, 0.1, 0.1)
    np.testing.assert_allclose(joints(files / "out/joints.csv"), truth, atol=1e-7)
    assert (
        (files / "out/joints.csv")
        .read_text()
        .startswith("frame,time,joint,rx,ry,rz,tx,ty,tz\n0,0,femur:tibia,")
    )
    assert list(rows(files / "out/transforms.csv")[0])[::16] == ["tibia_R11", "femur_R11"]
    assert rows(files / "out/fit_errors.csv")[59]["femur_markers"] == "4"
    assert read_points(files / "out/named_points3d.csv").names[:8] == KNEE.names[:8]
    assert rows(files / "out/lengths.csv")[0]["relative_length"] == "1"

    assert (
        foveate("bones", "--markers", "b=marker001,marker002,marker003", "points.csv", "--out", "out").status
        == 0
    )
    assert not (files / "out/lengths.csv").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "has no bones"),
        ("--bone femur.csv", "give a name"),
        ("--bone a=points.csv", "moving points"),
        ("--bone a=femur.csv --joint a:b", "needs two of the bones"),
        ("--bone a=femur.csv --axes b=axes.csv", "not among the bones"),
        ("--bone a=femur.csv --axes a=femur.csv", "4 × 4 matrix"),
        ("--bone a=femur.csv b=femur.csv --ct-scale 0.1", "Bone b: no tracks"),
        ("--bone a=femur.csv --ct-scale 0.1 --cutoff 20", "frame rate"),
        ("--length a=marker001,nobody", "no track is called nobody"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(foveate, files, options, cause):
    refused = foveate("bones", "points.csv", *options.split(), "--out", "out")
    assert (refused.status, refused.err.count("\n")) == (2, 1) and cause in refused.err
    assert not (files / "out").exists()


def test_ct_files_read_the_same_after_a_spreadsheet(files):
    for name, read in ("femur.csv", lambda path: read_ct_markers(path)[1]), ("axes.csv", read_axes):
        text = (files / name).read_text().replace(",", ";").replace(".", ",").replace("\n", "\r\n;;\r\n")
        (files / "saved.csv").write_text(f"\ufeffRat 7;;\r\n{text.upper()}", encoding="utf-8", newline="")
        np.testing.assert_allclose(read(files / "saved.csv"), read(files / name))


@pytest.mark.parametrize(
    "layout", ["2024\n{row}", "{lost}\n{row}", "{square}", "a,b,{headings},c\n1,0,{row},seen"]
)
def test_axes_are_found_among_other_rows_and_columns(files, layout):
    row = (files / "axes.csv").read_text().strip()
    square = "\n".join(" ".join(map(str, numbers)) for numbers in KNEE.axes)
    headings = ",".join(f"jaw.{entry}" for entry in MAYA_ENTRIES)
    text = layout.format(row=row, lost=",".join(["NaN"] * 16), square=square, headings=headings)
    (files / "saved.csv").write_text(text)
    np.testing.assert_allclose(read_axes(files / "saved.csv"), KNEE.axes, atol=1e-9)


@pytest.mark.parametrize("header", ["Name,X,Y,Z,remark", "label,l,p,s,description"])
def test_ct_markers_may_have_a_row_each(files, header):
    lines = [f"{name},{x},{y},{z},seen" for name, (x, y, z) in zip(FEMUR.markers, FEMUR.shape, strict=True)]
    (files / "saved.csv").write_text("\n".join(["Femur", header, *lines]))
    names, shape = read_ct_markers(files / "saved.csv")
    assert names == FEMUR.markers and np.allclose(shape, FEMUR.shape)


def test_axes_that_are_poses_or_in_another_unit_do_not_pass_unseen(foveate, files):
    command = [
        "bones",
        "points.csv",
        "--bone",
        "femur=femur.csv",
        "--ct-scale",
        "0.1",
        "--out",
        "out",
        "--axes",
    ]
    assert "its axes lie" not in foveate(*command, "femur=axes.csv").out
    far = KNEE.axes.copy()
    far[3, :3] += 1000
    np.savetxt("far.csv", far.reshape(1, 16), delimiter=",")
    assert "its axes lie" in foveate(*command, "femur=far.csv").out
    with pytest.raises(InputError, match="poses in the world"):
        read_axes(files / "out/transforms.csv")


def test_from_a_ct_scan_to_joint_angles_with_no_other_program(foveate, files):
    write_scan(files / "ct.nii.gz", KNEE.scan())
    assert foveate("beads", "ct.nii.gz", "--out", "beads.csv").status == 0
    found = read_ct_markers(files / "beads.csv")[1]
    assert len(found) == 10 and gaps(KNEE.ct_beads, found).min(1).max() < 0.1
    groups = [
        f"{name}=" + ",".join(f"marker{n + first:03}" for n in range(4))
        for name, first in (("f", 1), ("t", 5))
    ]
    options = ["--beads", "beads.csv", "--axes", "f=axes.csv", "t=axes.csv", "--joint", "f:t", "--out", "out"]
    assert foveate("bones", "points.csv", "--markers", *groups, *options).status == 0
    assert np.abs(joints(files / "out/joints.csv") - KNEE.joint(np.arange(60)))[:, :3].max() < 1


def test_beads_are_told_from_a_wire_and_a_tooth_in_thick_slices():
    scan = KNEE.scan((1.0, 0.5, 0.5))
    scan.voxels[10:40, 24:26, 24:26] = scan.voxels[80:88, 20:32, 20:32] = 3071
    found = find_beads(scan).positions
    assert len(found) == 10 and gaps(KNEE.ct_beads, found).min(1).max() < 0.25
    scan.voxels.clip(None, 1500, out=scan.voxels)
    with pytest.raises(InputError, match="no small round bead"):
        find_beads(scan)


@pytest.mark.parametrize("ending", ["obj", "stl", "ply"])
def test_a_mesh_in_another_unit_and_ras_is_laid_on_its_markers(tmp_path, ending):
    path = tmp_path / f"femur.{ending}"
    trimesh.Trimesh(FEMUR.mesh.vertices * (-0.1, -0.1, 0.1), FEMUR.mesh.triangles).export(path)
    mesh, note = laid_on(FEMUR, simplified(read_mesh(path)))
    assert gaps(mesh.vertices[::7], FEMUR.mesh.vertices).min(1).max() < 0.02
    assert "multiplied by 10 and turned from RAS" in note
    path.write_bytes(path.read_bytes()[:90])
    with pytest.raises(InputError, match="femur"):
        read_mesh(path)


def test_the_pig_agrees_with_xmalab(foveate, data, tmp_path):
    pig = data / "markers/pig"
    points = read_points(pig / "xmalab_points3d_435_frames.csv").positions
    write_points3d(tmp_path / "points.csv", [f"marker{n:03}" for n in range(10)], points[:, ::-1])
    options = [
        f"--{option}={name}={pig}/bones/{name}_{kind}.csv"
        for name in ("jaw", "skull")
        for option, kind in (("bone", "markers"), ("axes", "axes"))
    ]
    assert (
        foveate("bones", tmp_path / "points.csv", *options, "--joint", "skull:jaw", "--out", tmp_path).status
        == 0
    )
    ours, theirs = (
        np.loadtxt(path, delimiter=",", skiprows=1).reshape(-1, 2, 4, 4)
        for path in (tmp_path / "transforms.csv", pig / "bones/xmalab_transforms.csv")
    )
    between = (ours @ np.linalg.inv(theirs))[..., :3, :3].reshape(-1, 3, 3)
    assert np.median(np.degrees(Rotation.from_matrix(between).magnitude())) < 0.12
    jaw, skull = (
        read_axes(pig / f"bones/{name}_axes.csv") @ theirs[:, at] for at, name in enumerate(["jaw", "skull"])
    )
    angles = Rotation.from_matrix((jaw @ np.linalg.inv(skull))[:, :3, :3]).inv().as_euler("ZYX", degrees=True)
    assert np.median(np.abs(joints(tmp_path / "joints.csv")[:, 2::-1] - angles)) < 0.12
