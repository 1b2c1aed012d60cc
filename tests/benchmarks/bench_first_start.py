"""Commands with an empty compile cache, beside their second run."""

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
    for name, line in lines.items():
        cache = str(work / f"{name}_cache")
        first, second = (
            command(name, *line, "--out", work / name, NUMBA_CACHE_DIR=cache)[0] for _ in range(2)
        )
        yield Figure(f"foveate {name}, the first time", first, "s", second, "the second")
