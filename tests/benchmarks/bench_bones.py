"""Bones: the pig against XMALab's published transforms, beads in a simulated CT, and time by size."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from foveate.formats.bones.ct_space import write_ct_markers
from foveate.formats.points.xmalab import write_points3d
from foveate.formats.scans.write import write_scan
from foveate.markers.bones.joints import joint_coordinates
from foveate.markers.bones.motion import measure_motion
from foveate.markers.deformation.fitting import gaps
from foveate.markers.deformation.settings import Recording
from foveate.markers.tracks import Source, Tracks
from foveate.organs.image.scan import Grid, Scan
from foveate.simulate.knee import Knee
from foveate.study.bones.beads import find_beads
from foveate.study.bones.edits import change_skeleton
from foveate.study.bones.run import track_bones
from foveate.study.markers import edits
from foveate.study.markers.part import MarkersPart
from foveate.study.tracking_run import track_files
from tests.benchmarks.harness import Figure, command, data, seconds

FRAMES = 2_000, 20_000
NUMBERED = [f"marker{number:03}" for number in range(1, 11)]


def bench_pig(work):
    """From the videos of clip 2, with no names. XMALab's transforms were filtered at 50 Hz."""
    pig = data() / "markers/pig"
    track_files(pig / "clip2/cam1.avi", pig / "clip2/cam2.avi", [pig / "dlt.csv"], work)
    yield from against_xmalab(work / "points3d.csv")


def against_xmalab(points3d):
    folder, names = data() / "markers/pig/bones", ("jaw", "skull")
    bones, axes = ({name: folder / f"{name}_{kind}.csv" for name in names} for kind in ("markers", "axes"))
    published = np.loadtxt(folder / "xmalab_transforms.csv", delimiter=",", skiprows=1)[25:50]
    published = dict(zip(names, published.reshape(-1, 2, 4, 4).swapaxes(0, 1), strict=True))
    for cutoff in None, 50:
        motion = track_bones(points3d, bones, axes=axes, joints=[("skull", "jaw")], rate=250, cutoff=cutoff)
        way = "at 50 Hz" if cutoff else "unfiltered"
        for name, fit in motion.poses.items():
            between = (fit.transforms @ np.linalg.inv(published[name]))[:, :3, :3]
            angles = np.degrees(Rotation.from_matrix(between).magnitude())
            yield Figure(
                f"{name}'s rotation from XMALab's, {way}, median", np.median(angles), "°", 0.3, "the goal"
            )
            yield Figure(f"{name}'s rotation from XMALab's, {way}, worst", angles.max(), "°")
        theirs = joint_coordinates(
            *(motion.skeleton.bone(name).axes @ published[name] for name in names[::-1])
        )
        apart = np.median(np.abs(motion.joints["skull:jaw"] - theirs), axis=0)
        for name, value in zip(("rx", "ry", "rz"), apart, strict=False):
            yield Figure(f"jaw's {name} from XMALab's, {way}, median", value, "°", 0.3, "the goal")


def bench_beads(work):
    for spacing in (0.3, 0.3, 0.3), (0.6, 0.45, 0.45), (1.25, 0.4, 0.4):
        knees = [Knee(seed) for seed in range(10, 14)]
        found = [find_beads(knee.scan(spacing)).positions for knee in knees]
        errors = np.concatenate(
            [gaps(one, knee.ct_beads).min(1) for one, knee in zip(found, knees, strict=True)]
        )
        yield Figure(f"beads found of 40, voxels of {spacing} mm", len(errors), "")
        yield Figure("  their mean error", errors.mean(), "mm")
        yield Figure("  their worst error", errors.max(), "mm")
    leg = Knee().scan()
    for slices in 40, 400:
        voxels = np.full((slices, 512, 512), -1000, np.int16)
        voxels[:187, 200:307, 200:307] = leg.voxels[:slices]
        scan = Scan(voxels, Grid.from_affine(voxels.shape, leg.grid.affine))
        write_scan(work / "ct.nii", scan)
        yield Figure(f"find_beads, 512 × 512 × {slices}", seconds(partial(find_beads, scan), 1))
        yield Figure(
            f"foveate beads, 512 × 512 × {slices}",
            command("beads", work / "ct.nii", "--out", work / "b.csv")[0],
        )


def bench_time(work):
    """Two bones, a joint and a muscle from ten unnamed tracks, filtered."""
    options = "--joint femur:tibia --length flexor=marker009,marker010 --rate 100 --cutoff 15".split()  # noqa: SIM905
    for bone in Knee().skeleton.bones:
        write_ct_markers(work / f"{bone.name}.csv", bone.markers, bone.shape)
        options += ["--bone", f"{bone.name}={work / bone.name}.csv"]
    for frames in FRAMES:
        knee, points = noisy_knee(frames)
        write_points3d(work / "points.csv", NUMBERED, points)
        skeleton = replace(knee.skeleton, cutoff=15)
        measure = partial(
            measure_motion, Recording("knee", NUMBERED[:8] + knee.names[8:], points, 100), skeleton
        )
        yield Figure(f"measure_motion, {frames:,} frames", seconds(measure))
        elapsed, memory = command("bones", work / "points.csv", *options, "--out", work / "out")
        yield Figure(f"foveate bones, {frames:,} frames", elapsed)
        yield Figure("  its peak memory", memory, "MB")


def bench_window(work):
    from tests.benchmarks.bench_marker_window import Looped, settle, wait, workspace

    for frames in FRAMES:
        knee, points = noisy_knee(frames)
        tracks = Tracks.empty(frames, knee.names)
        tracks.points3d[:], tracks.source[:] = points, Source.SEEN
        tracks.points2d[:] = np.stack([camera.project(points) for camera in knee.cameras], 2)
        part = MarkersPart(
            [Looped(video, frames) for video in knee.videos], tracks, cameras=knee.cameras, rate=100
        )
        with workspace(part, work) as space:
            space.reveal("Bones")
            settle(space.shell)
            for title, edit in (
                ("from adding bones to their curves", change_skeleton(part, "", **vars(knee.skeleton))),
                (
                    "from moving a point to new curves",
                    edits.set_point(part, 0, 0, 0, tracks.points2d[0, 0, 0] + 1),
                ),
            ):
                before, start = space.bones.motion, time.perf_counter()
                space.session.do(edit)
                while space.bones.motion is before:
                    wait(0.002)
                space.bones_panel.panel.repaint()
                yield Figure(f"{title}, {frames:,} frames", time.perf_counter() - start)
                settle(space.shell)
            yield Figure(
                f"drawing a view with two meshes, {frames:,} frames", seconds(space.views[0].canvas.repaint)
            )


def noisy_knee(frames):
    knee = Knee(frames=frames)
    return knee, knee.points3d + np.random.default_rng(0).normal(0, 0.05, (frames, 10, 3))
