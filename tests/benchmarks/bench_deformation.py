"""Strain, growth, the Deformation panel and the heart simulator."""

import os
import time

import numpy as np

from foveate.formats.points.xmalab import write_points3d
from foveate.markers.deformation.analysis import analyse
from foveate.markers.deformation.growth import match_visits, measure_growth, visit
from foveate.markers.deformation.settings import DeformationSettings, Recording
from foveate.markers.deformation.ventricle.segments import SAMPLES, SEGMENTS
from foveate.simulate.heart import Heart
from tests.benchmarks.harness import Figure, command, seconds

NOISE = 0.03  # mm, as tracking leaves it
PRINCIPAL = "e1", "e2", "e3"
DIRECTIONS = "circumferential", "longitudinal", "radial"


def recorded(heart, gaps=0.0, noise=NOISE):
    rng = np.random.default_rng([heart.seed, heart.visit])
    points = heart.points3d + rng.normal(0, noise, heart.points3d.shape)
    points[1:][rng.random(points[1:].shape[:2]) < gaps] = np.nan
    return Recording("heart", heart.names, points, heart.rate, "mm")


def frame_by_frame(recording, groups):
    """What a lab's script does: one least-squares fit for each region and frame."""
    for markers in groups:
        rest = np.c_[recording.points[0, markers], np.ones(len(markers))]
        for points in recording.points[:, markers]:
            seen = np.isfinite(points[:, 0])
            gradient = np.linalg.lstsq(rest[seen], points[seen])[0][:3]
            np.linalg.eigvalsh(gradient @ gradient.T)


def bench_analysis(work):
    settings = DeformationSettings(septum=("m01",))
    for frames in 2000, 20_000:
        recording = recorded(Heart(900, frames, 50), gaps=0.01)

        def ours(recording=recording):
            strains = analyse(recording, settings).strains.values()
            return [[strain.values(name) for name in DIRECTIONS] for strain in strains]

        groups = [strain.region.markers for strain in analyse(recording, settings).strains.values()]
        loop = seconds(lambda: frame_by_frame(recording, groups), 1)  # noqa: B023
        title = f"Checks, and strain of each ring and segment, {frames} frames of 50 markers"
        yield Figure(title, seconds(ours), "s", loop, "a loop of plain fits")
        result = analyse(recording, DeformationSettings(cutoff=10))
        yield Figure(f"Distances and rigid bodies, {frames} frames", seconds(result.rigid_bodies, 1))


def bench_commands(work):
    for frames, markers in (200, 15), (2000, 15), (2000, 100):
        for name, growth in ("before", 0), ("after", 0.1):
            recording = recorded(Heart(901, frames, markers, growth=growth, visit=int(growth > 0)))
            write_points3d(work / f"{name}.csv", recording.names, recording.points)
        taken, memory = command("strain", work / "before.csv", "--out", work / "out", "--rate", 50)
        yield Figure(f"foveate strain, {frames} frames of {markers} markers", taken)
        yield Figure("    its peak memory", memory, "MB")
        taken, _ = command("growth", work / "before.csv", work / "after.csv", "--out", work / "out")
        yield Figure(f"foveate growth, {frames} frames of {markers} markers", taken)


def bench_panel(work):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["FOVEATE_HOME"] = str(work)
    from foveate.gui.application import application
    from foveate.gui.deformation.panel import DeformationPanel
    from foveate.gui.shell.window import MainWindow

    app = application()

    def until(is_done):
        while not is_done():
            app.processEvents()
            time.sleep(0.002)
        app.processEvents()

    for frames in 2000, 20_000:
        recording, window = recorded(Heart(900, frames, 50), gaps=0.01), MainWindow()
        window.resize(1366, 768)
        window.show()
        write_points3d(work / "heart.csv", recording.names, recording.points)
        window.open_files([work / "heart.csv"])
        until(lambda: window.study.markers)  # noqa: B023
        window.study.markers.rate = recording.rate
        window.current.reveal("Deformation")
        until(lambda: getattr(window.findChild(DeformationPanel), "series", None))  # noqa: B023
        panel = window.findChild(DeformationPanel)

        def change(box, panel=panel):
            shown = panel.series
            box.setValue(box.value() + 5)
            until(lambda: panel.series is not shown)
            panel.plot.viewport().repaint()

        for name, box in ("reference", panel.options.reference), ("cutoff", panel.options.cutoff):
            taken = seconds(lambda: change(box))  # noqa: B023
            yield Figure(
                f"The panel follows a new {name}, {frames} frames of 50 markers", taken, "s", 1, "the goal"
            )
        window.shut_down()


def bench_simulator(work):
    for size, markers in ((384, 288), 15), ((1024, 1024), 100):
        video = Heart(902, 20, markers, size).videos[0]
        taken = seconds(lambda: list(video.frames()))  # noqa: B023
        yield Figure(
            f"One simulated frame, {size[0]} × {size[1]} with {markers} markers", 1000 * taken / 20, "ms"
        )


def segment_errors(heart):
    """Each segment's error at end-systole in DIRECTIONS, and the standard error that it states."""
    fit = analyse(recorded(heart)).wall
    places, axes = fit.wall.place(*SAMPLES), fit.wall.axes(*SAMPLES)
    rest = (places.reshape(-1, 3) - heart.to_world(np.zeros((1, 3)), 0)) @ heart.axes.T
    along = np.einsum("spdi,spij,spdj->spd", axes, heart.strain(rest, 12).reshape(axes.shape), axes)
    for index in fit.covered:
        strain = fit.strain(SEGMENTS[index].name, [index]).at([12])
        values, errors = np.array([strain.measure(name) for name in DIRECTIONS])[..., 0].T
        yield values - np.average(along[index], 0, fit.wall.areas[index]), errors


def bench_faults(work):
    starts, swaps, beads = [], 0, 0
    for heart in (Heart(seed, 95, scarred=seed % 2 == 0) for seed in range(900, 920)):
        recording, rng = recorded(heart, gaps=0.01), np.random.default_rng(heart.seed)
        points, names = recording.points, recording.names

        def peaks(points, names=names):
            result = analyse(Recording("heart", names, points), DeformationSettings(septum=("m01",)))
            values = [
                result.at_peak(region, way).value for region in result.strains for way in DIRECTIONS[:2]
            ]
            return np.array(values), " ".join(result.notes)

        true = peaks(points)[0]
        starts.append(abs(peaks(points[rng.integers(1, 30) :])[0] - true).max())
        pair, frame, swapped = rng.choice(len(names), 2, replace=False), rng.integers(2, 90), points.copy()
        swapped[frame:, pair] = points[frame:, pair[::-1]]
        values, notes = peaks(swapped)
        swaps += "swap" in notes and abs(values - true).max() < 0.01
        direction = rng.normal(size=3)
        bead = rng.uniform(45, 90) * direction / np.linalg.norm(direction) + rng.normal(0, NOISE, (95, 1, 3))
        values, notes = peaks(np.hstack([points, bead]), [*names, "bead"])
        beads += "wall: bead" in notes and abs(values - true).max() < 0.01
    yield Figure(
        "Another start, in 20 hearts: the most that any region's peak changes",
        max(starts),
        "",
        0.01,
        "the goal",
    )
    yield Figure("A swap is named and changes no peak by 0.01", swaps, "of 20")
    yield Figure("A still bead is named and changes no peak by 0.01", beads, "of 20")


def bench_accuracy(work):
    for markers, count in (None, 20), (100, 6):
        for scarred in False, True:
            hearts = (Heart(seed, 13, markers, scarred=scarred) for seed in range(900, 900 + count))
            errors, stated = np.array([row for heart in hearts for row in segment_errors(heart)]).swapaxes(
                0, 1
            )
            case = f"{markers or '12 to 18'} markers, {'a scar' if scarred else 'healthy'}"
            for way, error, own in zip(DIRECTIONS, errors.T, stated.T, strict=True):
                if np.isfinite(error).all():
                    yield Figure(
                        f"{case}: RMS error of the segments' {way} strain", np.sqrt(np.mean(error**2)), ""
                    )
                    yield Figure("    within two stated errors", 100 * np.mean(abs(error) < 2 * own), "%")

    for markers, count in (None, 40), (30, 20), (100, 10):
        found = alarms = 0
        for seed in range(900, 900 + count):
            heart = Heart(seed, 34, markers, scarred=True)
            result = analyse(recorded(heart))
            weak = [heart.rest[result.strains[name].region.markers] for name in result.weak]
            found += any(heart.wall.contractility(places).min(initial=1) < 0.1 for places in weak[:1])
            alarms += bool(analyse(recorded(Heart(seed, 34, markers))).weak)
        yield Figure(
            f"{markers or '12 to 18'} markers: the weakest region is at the scar", found, f"of {count}"
        )
        yield Figure("    healthy hearts with a region called weak", alarms, f"of {count}")

    wrong, worst = 0, 0
    for seed in range(900, 930):
        later = recorded(Heart(seed, 34, growth=0.1, visit=1))
        kept = np.random.default_rng(seed).permutation(len(later.names))[2:]
        after = visit(analyse(Recording("later", later.names[2:], later.points[:, kept])))
        before = visit(analyse(recorded(Heart(seed, 34))))
        pairs = match_visits(before, after).pairs
        wrong += len(kept) - (kept[pairs[:, 1]] == pairs[:, 0]).sum()
        growth = measure_growth(before, after, pairs)
        worst = max(worst, *(abs(growth.lengthening(name).value - 0.1) for name in growth.strains))
    yield Figure("10% growth in 30 hearts: markers matched wrongly or not at all", wrong, "")
    yield Figure("    the worst error of any region", 100 * worst, "points", 1, "the goal")


def bench_from_video(work):
    from foveate.markers.tracking.track import track

    for heart in map(Heart, range(900, 906)):
        tracks = track(heart.videos, heart.cameras).tracks
        found, true = (
            analyse(Recording("tracks", tracks.names, tracks.points3d)),
            analyse(recorded(heart, noise=0)),
        )
        strain = max(
            abs(found.at_peak("all", name).value - true.at_peak("all", name).value) for name in PRINCIPAL
        )
        yield Figure(
            f"From video, heart {heart.seed}: worst peak principal strain", strain, "", 0.01, "the goal"
        )
        yield Figure(
            "    peak torsion", abs(found.peak_torsion.value - true.peak_torsion.value), "°", 0.5, "the goal"
        )
