"""Compiling into an empty cache, as the set-up does, and each command's first run beside its second."""

from tests.benchmarks.bench_tracking import pig_videos
from tests.benchmarks.harness import Figure, command, data


def bench_help(work):
    yield Figure("foveate --help", min(command("--help")[0] for _ in range(3)))


def bench_compiling(work):
    organs = data() / "organs/neck_ct"
    lines = {
        "track": [*pig_videos(2), "--calibration", data() / "markers/pig/dlt.csv"],
        "segment": [min(organs.glob("test/*_image.*"))],
        "train": [organs / "train", "--budget", 1],
    }
    cache = str(work / "prepared_cache")
    yield Figure("foveate prepare", command("prepare", NUMBA_CACHE_DIR=cache)[0])
    for name, line in lines.items():
        first, second = (
            command(name, *line, "--out", work / name, NUMBA_CACHE_DIR=cache)[0] for _ in range(2)
        )
        yield Figure(f"foveate {name}, the first time after the set-up", first, "s", second, "the second")
