"""Runs the benchmarks: `python -m tests.benchmarks [AREA[:WHAT]]...`, all of them by default."""

import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tests.benchmarks.harness import Unavailable


def run(choice):
    area, _, what = choice.partition(":")
    module = import_module(f"tests.benchmarks.bench_{area}")
    for name, benchmark in vars(module).items():
        if name.startswith(f"bench_{what}"):
            print(f"\n{area}:{name.removeprefix('bench_')}")
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as work:
                try:
                    for figure in benchmark(Path(work)):
                        print(f"  {figure}", flush=True)
                except Unavailable as reason:
                    print(f"  skipped: {reason}")


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ.setdefault("QT_LOGGING_RULES", "default.warning=false")  # Off screen, Qt warns of every dock.
    areas = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    for choice in sys.argv[1:] or areas:
        run(choice)
