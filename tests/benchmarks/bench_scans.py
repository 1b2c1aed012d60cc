"""Scans and labels in and out, `foveate segment` for each further scan, and cohorts."""

from dataclasses import replace
from functools import partial

import nibabel as nib
import numpy as np
import SimpleITK as sitk
from pydicom import uid

from foveate.formats.labels.read import read_labels
from foveate.formats.labels.write import write_labels
from foveate.formats.scans.read import read_scan
from foveate.formats.scans.write import write_scan
from foveate.organs.image.scan import Grid
from foveate.study.segmenting.many import segment_files
from foveate.study.segmenting.options import SegmentOptions
from tests.benchmarks.harness import Figure, command, data, seconds
from tests.scan_files import posed_scan, write_dicom
from tests.torso import torso


def itk_series(folder):
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))


def beside_itk(name, path, read_with_itk=sitk.ReadImage):
    read_scan(path)
    return Figure(
        name, seconds(lambda: read_scan(path)), "s", seconds(lambda: read_with_itk(path)), "SimpleITK"
    )


def bench_reading(work):
    series = data() / "organs/thorax_ct_dicom/image"
    yield beside_itk("read the thorax series, 512 × 512 × 134", series, itk_series)
    thorax = read_scan(series)
    part = replace(
        thorax, voxels=thorax.voxels[:32], grid=Grid.from_affine((32, 512, 512), thorax.grid.affine)
    )
    for syntax in (uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless):
        folder = write_dicom(work / syntax.keyword, part, syntax)
        yield beside_itk(f"read 32 of its slices as {syntax.keyword}", folder, itk_series)
    for ending in (".nii.gz", ".nrrd", ".mha"):
        path, image = work / f"thorax{ending}", sitk.GetImageFromArray(thorax.voxels)
        theirs = seconds(partial(sitk.WriteImage, image, path, True, 1), 1)
        yield Figure(
            f"write it as {ending}", seconds(partial(write_scan, path, thorax), 1), "s", theirs, "SimpleITK"
        )
        yield beside_itk(f"read it as {ending}", path)


def bench_ten_times_the_slices(work):
    times = []
    for slices in (150, 1500):
        folder = write_dicom(work / str(slices), posed_scan(shape=(slices, 128, 128)))
        times.append(seconds(lambda folder=folder: read_scan(folder)))
    yield Figure("read 1,500 DICOM slices", times[1], "s", 10 * times[0], "ten times 150")


def bench_labels(work):
    folder = data() / "organs/thorax_ct_dicom"
    scan, reading = read_scan(folder), seconds(lambda: itk_series(folder / "image"))
    organs = read_labels(folder / "mask_rtstruct/1-1.dcm", scan)
    for ending in (".rtstruct.dcm", ".seg.dcm", ".seg.nrrd", ".nii.gz"):
        path = work / f"thorax{ending}"
        for verb, job in (
            ("write", lambda path=path: write_labels(path, organs, scan, flatten=path.suffix == ".gz")),
            ("read", lambda path=path: read_labels(path, scan)),
        ):
            yield Figure(
                f"{verb} four thorax organs as {ending}",
                seconds(job),
                "s",
                reading,
                "SimpleITK reading the scan",
            )


def bench_large_series(work):
    folder = write_dicom(work / "large", torso(data(), 400, 512))
    taken, megabytes = min(command("segment", folder, "--out", work / "out") for _ in range(2))
    reading = seconds(lambda: itk_series(folder))
    yield Figure(
        "foveate segment, 512 × 512 × 400 from DICOM to surfaces",
        taken,
        "s",
        reading,
        "SimpleITK only reading",
    )
    yield Figure("its peak memory", megabytes, "MB", 2000, "the limit")
    yield Figure("its organs", len(list((work / "out").rglob("*.stl"))), "")
    yield Figure(
        "for the liver alone", command("segment", folder, "--organs", "liver", "--out", work / "one")[0]
    )


def bench_ejection_fraction(work):
    """End-diastolic and end-systolic stacks, put together as cines of two phases."""
    truths = {}
    for systole in sorted((data() / "organs/other_sites/heart_mr").glob("*_ES_image.nii.gz")):
        paths = [systole.with_name(systole.name.replace("_ES_", phase)) for phase in ("_ED_", "_ES_")]
        name = systole.name.partition("_")[0]
        nib.save(nib.concat_images(paths, check_affines=False), work / f"{name}.nii")
        full, empty = (
            organ.mask.count()
            for path in paths
            for organ in read_labels(path.with_name(path.name.replace("_image", "_label")), read_scan(path))
            if organ.name == "left_ventricle_cavity"
        )
        truths[name] = 100 * (1 - empty / full)
    outcomes = segment_files([work], work / "out", SegmentOptions(surfaces=None, cine=True))
    rows = [row for outcome in outcomes for row in outcome.rows if "ejection_fraction_percent" in row]
    yield Figure("Cines of another site that get an ejection fraction", len(rows), f"of {len(truths)}")
    for kind, own in (("all", rows), ("undoubted", [row for row in rows if not row["cine_doubt"]])):
        if errors := [abs(row["ejection_fraction_percent"] - truths[row["scan"]]) for row in own]:
            yield Figure(f"Mean error of the ejection fraction, {kind} {len(own)}", np.mean(errors), "points")
            yield Figure("its largest", max(errors), "points")


def bench_cohort(work):
    scans, figures = sorted((data() / "organs/heart_mr/test").glob("*_image.nii.gz")), {}
    for count in (20, 200):
        manifest = work / f"{count}.csv"
        manifest.write_text(
            "\n".join(["name,scan", *(f"case{n},{scans[n % len(scans)]}" for n in range(count))])
        )
        figures[count] = command("batch", manifest, "--out", work / str(count))
    yield Figure(
        "foveate batch, for each of 200 scans", figures[200][0] / 200, "s", figures[20][0] / 20, "of 20"
    )
    yield Figure("its main process's peak memory", figures[200][1], "MB", figures[20][1], "of 20")
    again, _ = command("batch", manifest, "--out", work / "200")
    yield Figure("a second run, with nothing to redo", again, "s", figures[200][0], "the first")
