"""What every benchmark shares: a figure beside its baseline, timers, and the real data."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


class Unavailable(Exception):
    """The data or the peer that a benchmark needs is not here."""


@dataclass
class Figure:
    name: str
    value: float
    unit: str = "s"
    baseline: float | None = None
    baseline_name: str = ""

    def __str__(self):
        line = f"{self.name:<72} {self.value:>9.4g} {self.unit}"
        if self.baseline is None:
            return line
        ratio = f"{self.value / self.baseline:.2f} ×" if self.baseline else "beside"
        return f"{line:<90} {ratio} {self.baseline_name} ({self.baseline:.4g})"


def data():
    if not os.environ.get("FOVEATE_DATA"):
        raise Unavailable("FOVEATE_DATA does not name the folder of real data")
    return Path(os.environ["FOVEATE_DATA"]).resolve()


def tool(script, *arguments):
    """What a scoring or peer script prints. It runs in the Python that FOVEATE_PEERS names."""
    if not os.environ.get("FOVEATE_PEERS"):
        raise Unavailable("FOVEATE_PEERS does not name a Python that has the peers")
    line = [os.environ["FOVEATE_PEERS"], data().parent / "tools" / script, *arguments]
    return subprocess.run(list(map(str, line)), check=True, capture_output=True, text=True).stdout


def seconds(work, repeats=3):
    """The median wall time of `work()`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command(*arguments, **environment):
    """The wall time in seconds and the peak memory in MB of one `foveate` command, start-up included."""
    line = [sys.executable, "-m", "foveate", *map(str, arguments)]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(line, stdout=subprocess.DEVNULL, env=os.environ | environment)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, line)
    return time.perf_counter() - start, peak / 1e6
