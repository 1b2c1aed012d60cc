"""The manual stays true: its examples run, and it names every command and option."""

import inspect
import pkgutil
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

import foveate
from foveate.cli.main import NAMES, main
from foveate.formats.bones.ct_space import write_ct_markers
from foveate.formats.cameras.mayacam import write_mayacam
from foveate.formats.points.xmalab import write_points3d
from foveate.formats.scans.write import write_scan
from foveate.organs.image.mask import Mask
from foveate.simulate.heart import Heart
from foveate.simulate.knee import Knee
from foveate.simulate.phantom import head_phantom

DOCS = Path(__file__).parent.parent / "docs"
EXAMPLE = re.compile(r"```python\n(.*?)```", re.S)
# What the manual of 0.1.0 showed: each name, how many arguments it passed by position, and its keywords.
FIRST_MANUAL = """
errors:Cancelled errors:InputError progress:Progress,0,report nets.watch:Snapshot
formats.cameras.framespec:read_target,1 formats.cameras.read:read_cameras,1
formats.detector:read_detector,1 formats.detector:write_detector,2
formats.labels.cases:read_cases,1 formats.labels.read:read_labels,2 formats.labels.write:write_labels,3
formats.model:read_model,1 formats.model:shipped_model,0 formats.model:write_model,2
formats.points.export:POINT_FORMATS formats.points.read:read_points,1
formats.scans.read:read_scan,1 formats.scans.write:write_scan,2 formats.surface:write_surface,2
formats.video.open:open_pair,2 formats.video.open:open_video,1,partial
markers.centring markers.wire_fit markers.video:ArrayVideo,1
markers.deformation.analysis:analyse,2 markers.deformation.settings:Recording,5
markers.detection.roc:evaluate,2 markers.detection.training:train_detector,1
markers.detection.truth:given_truth markers.detection.truth:synthetic_truth,2
markers.tracking.settings:TrackSettings,0,diameter,frames markers.tracking.track:track,3,progress,watch
organs.compare:compare,3 organs.interpolate organs.measures:measure,2 organs.surface:surface,2
organs.segment:segment,2,district organs.segment:segment,3,progress
organs.settings:TrainingSettings,1,budget organs.train:train,2,progress,watch
simulate.calibration simulate.heart:Heart,0,seed,frames,markers simulate.phantom:head_phantom,1,heights,organs
study.batch.run:run_batch,2 study.calibration_run:Shot study.deformation:read_recording,1,rate
study.organs.edits study.organs.part:OrgansPart study.organs.runs:adopt_run,3
study.saving:Answers,0,without_missing study.saving:load_study,2 study.saving:save_study,2
study.segmenting.single:segment_file study.study:Study,0,organs study.tracking_run:track_files,4
"""


def write_example_files():
    heart, knee = Heart(seed=0, frames=16, markers=12), Knee()
    for number, (video, camera) in enumerate(zip(heart.videos, heart.cameras, strict=True), 1):
        tifffile.imwrite(f"cam{number}.tif", np.stack(list(video.frames())))
        write_mayacam(Path(f"cam{number}.txt"), camera)
    write_points3d(Path("heart.csv"), Heart().names, Heart().points3d)
    write_points3d(Path("knee.csv"), knee.names, knee.points3d)
    for bone in knee.skeleton.bones:
        write_ct_markers(Path(f"{bone.name}.csv"), bone.markers, bone.shape)
    for seed, name in enumerate(["heads/a_image", "heads/b_image", "heads/c_image", "new"]):
        case = head_phantom(seed, heights=range(-48, 49, 8), organs="D")
        write_scan(Path(f"{name}.nii.gz"), case.scan)
        foveate.write_labels(f"{name.removesuffix('_image')}_label.seg.nrrd", case.organs, case.scan)
    mask, known = case.organs[0].mask.full(), np.zeros(case.scan.voxels.shape, bool)
    k, j, i = np.argwhere(mask).mean(axis=0).round().astype(int)
    known[k] = known[:, j] = known[:, :, i] = True
    outlined = replace(case.organs[0], mask=Mask.from_array(mask & known), known=Mask.from_array(known))
    foveate.write_labels("outlines.seg.nrrd", [outlined], case.scan)


def test_api_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_example_files()
    results = {}
    exec("\n".join(EXAMPLE.findall((DOCS / "api.md").read_text("utf-8"))), results)
    assert results["points"].positions.shape == (16, 12, 3) and len(results["found"]) >= 10
    assert results["shortening"].min() < -0.05 and results["angles"].shape == (60, 3)
    assert results["dice"] > 0.7
    assert foveate.compare(results["whole"], results["truth"].mask, results["scan"].grid).dice > 0.7
    assert (tmp_path / "copy.foveate").exists()


def test_the_manual_shows_the_public_names_and_no_others():
    listed = (DOCS / "api.md").read_text("utf-8").split("| For | Names |")[1].split("\n\n")[0]
    assert sorted(re.findall(r"`(\w+)`", listed)) == dir(foveate)
    pages = [page.read_text("utf-8") for page in DOCS.rglob("*.md")]
    examples = "".join(example for page in pages for example in EXAMPLE.findall(page))
    assert set(re.findall(r"\bfoveate\.(\w+)", examples)) <= set(dir(foveate))
    assert all(callable(getattr(foveate, name)) for name in dir(foveate))


@pytest.mark.parametrize("entry", FIRST_MANUAL.split())
def test_what_the_first_manual_showed_still_works(entry):
    name, *arguments = entry.split(",")
    found = pkgutil.resolve_name(f"foveate.{name}")
    if arguments:
        inspect.signature(found).bind(*range(int(arguments[0])), **dict.fromkeys(arguments[1:]))


@pytest.mark.parametrize("name", NAMES)
def test_command_page_names_every_option(name, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    with pytest.raises(SystemExit):
        main([name, "--help"])
    section = (DOCS / "commands.md").read_text("utf-8").split(f"\n## {name}\n")[1].split("\n## ")[0]
    option = re.compile(r"--[a-z][a-z0-9-]*")
    assert set(option.findall(section)) == set(option.findall(capsys.readouterr().out)) - {"--help"}
