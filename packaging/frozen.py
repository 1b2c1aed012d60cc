"""The standalone program's entry point. It also stands in for Python when Foveate starts a process."""

import multiprocessing
import os
import runpy
import shutil
import sys
from pathlib import Path

OWN_MODULES = "foveate", "foveate.gui.scene.server"
# Compiled code is shipped for these generations of processor, best first, in place of the builder's own.
GENERATIONS = {
    "x86-64-v4": ("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"),
    "x86-64-v3": ("avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"),
}


def generations() -> list[str]:
    from llvmlite.binding import get_host_cpu_features

    features = get_host_cpu_features()
    return [name for name, needs in GENERATIONS.items() if all(map(features.get, needs))]


def use_shipped_code() -> None:
    import foveate
    from foveate.home import home, is_writable

    for generation in generations()[:1]:
        os.environ.setdefault("NUMBA_CPU_NAME", generation)
        os.environ.setdefault("NUMBA_CPU_FEATURES", "")
    package = Path(foveate.__file__).parent
    if is_writable(package) or "NUMBA_CACHE_DIR" in os.environ:
        return
    # numba reads compiled code only from a folder that it can also write.
    cache = home() / "compiled" / foveate.__version__
    os.environ["NUMBA_CACHE_DIR"] = str(cache)
    if not cache.exists():
        from numba.core.caching import UserProvidedCacheLocator

        for shipped in package.rglob("__pycache__/*"):
            folder = cache / UserProvidedCacheLocator.get_suitable_cache_subpath(str(shipped.parent))
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(shipped, folder / shipped.name)


if __name__ == "__main__":
    multiprocessing.freeze_support()
    module = "foveate"
    if sys.argv[1:3] in (["-m", name] for name in OWN_MODULES):
        module, sys.argv[1:] = sys.argv[2], sys.argv[3:]
    if module == "foveate":
        use_shipped_code()
    runpy.run_module(module, run_name="__main__")
