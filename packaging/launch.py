"""Sets up what is missing, then runs `foveate ARGS`, or `test`, `newest`, `lint`, `benchmark` or `freeze`."""

import argparse
import ctypes.util
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PINS = ROOT / "packaging" / "pins.txt"
VENV = ROOT / ".venv"
BIN = "Scripts" if os.name == "nt" else "bin"
PROGRAMS = VENV / BIN
PYTHON = str(PROGRAMS / "python")
OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 14)  # as `requires-python` in pyproject.toml
PYTEST = ["-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]

# Each library that Qt needs on Linux, and its Debian packages.
QT_LIBRARIES = {
    "GL": "libgl1",
    "EGL": "libegl1",
    "glib-2.0": "libglib2.0-0",
    "dbus-1": "libdbus-1-3",
    "fontconfig": "libfontconfig1 fonts-dejavu-core",
    "xkbcommon-x11": "libxkbcommon-x11-0",
    "xcb-cursor": "libxcb-cursor0",
    "xcb-icccm": "libxcb-icccm4",
    "xcb-keysyms": "libxcb-keysyms1",
    "xcb-shape": "libxcb-shape0",
}
TASKS = {
    "test": ("[test,cluster]", [[PYTHON, *PYTEST]]),
    "benchmark": ("[test,cluster]", [[PYTHON, "-m", "tests.benchmarks"]]),
    "freeze": ("[freeze]", [[PYTHON, "-m", "PyInstaller", "--noconfirm", "packaging/foveate.spec"]]),
    "lint": (
        "[lint]",
        [
            [PYTHON, "-m", "ruff", "check"],
            [PYTHON, "-m", "ruff", "format", "--check"],
            [PYTHON, "-m", "mypy"],
            [str(PROGRAMS / "lint-imports")],
        ],
    ),
}


def install_system_packages() -> None:
    missing = [package for library, package in QT_LIBRARIES.items() if not ctypes.util.find_library(library)]
    if not (Path(venv.__file__).parent.parent / "ensurepip").exists():
        missing.append("python3-venv")
    if not missing:
        return
    if not shutil.which("apt-get"):
        sys.exit(f"Install your system's equivalent of these Debian packages: {' '.join(missing)}")
    command = f"apt-get update && apt-get install -y --no-install-recommends {' '.join(missing)}"
    if os.geteuid() != 0:
        sys.exit(f"Some system packages are missing. Install them with:\n  sudo sh -c '{command}'")
    subprocess.run(command, shell=True, check=True, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})


def set_up(extras: str, compiles: bool = False) -> None:
    """The stamp holds what was installed, so a changed pin or a moved checkout installs again."""
    stamp = VENV / f"installed{extras}.txt"
    wanted = str(ROOT).encode() + PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    if sys.platform == "linux":
        install_system_packages()
    print("Installing Foveate's libraries. This happens once.", file=sys.stderr)
    if not any(VENV.glob("installed*.txt")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--constraint", str(PINS)]
    subprocess.run([*install, "--editable", f".{extras}"], cwd=ROOT, check=True)
    # pip leaves an editable install uncompiled, which slows each start where Python writes no cache.
    subprocess.run([PYTHON, "-m", "compileall", "-q", "app"], cwd=ROOT, check=True)
    if compiles:
        print("Compiling Foveate's inner loops. This also happens once.", file=sys.stderr)
        subprocess.call([PYTHON, "-P", "-m", "foveate", "prepare"], stdout=subprocess.DEVNULL)
    stamp.write_bytes(wanted)


def test_newest(arguments: list[str]) -> int:
    """Test what `pip install` gives today, with no pins, in an environment that is then thrown away."""
    parser = argparse.ArgumentParser(
        "launch.py newest", epilog="Other arguments go to pytest.", allow_abbrev=False
    )
    parser.add_argument("--python", default=sys.executable, help="the Python to test on")
    options, for_pytest = parser.parse_known_args(arguments)
    if not (interpreter := shutil.which(options.python)):
        sys.exit(f"{options.python}: there is no such Python")
    if sys.platform == "linux":
        install_system_packages()
    with tempfile.TemporaryDirectory(prefix="foveate-newest-") as folder:
        python = str(Path(folder, BIN, "python"))
        subprocess.run([interpreter, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", ".[test,cluster]"], cwd=ROOT, check=True)
        subprocess.run([python, "-m", "pip", "freeze", "--exclude", "foveate"], check=True)
        return subprocess.call([python, *PYTEST, *for_pytest], cwd=ROOT)


def hand_over(command: list[str]) -> int:
    """Ctrl+C is left to Foveate, which may have files to tidy or unsaved work to ask about."""
    if os.name != "nt":
        os.execv(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


def main(arguments: list[str]) -> int:
    if not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        wanted = "Python {}.{} to {}.{}".format(*OLDEST_PYTHON, *NEWEST_PYTHON)
        sys.exit(f"Foveate needs {wanted}, and this is {sys.version.split()[0]}. Start it with one of those.")
    if os.environ.get("FOVEATE_DATA"):
        os.environ["FOVEATE_DATA"] = str(Path(os.environ["FOVEATE_DATA"]).resolve())
    if arguments[:1] == ["newest"]:
        return test_newest(arguments[1:])
    if not arguments or arguments[0] not in TASKS:
        set_up(
            "[cluster]" if any(word.startswith("--scheduler") for word in arguments) else "", compiles=True
        )
        return hand_over([PYTHON, "-P", "-m", "foveate", *arguments])
    extras, commands = TASKS[arguments[0]]
    set_up(extras)
    return int(any([subprocess.call([*command, *arguments[1:]], cwd=ROOT) for command in commands]))  # noqa: C419


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except subprocess.CalledProcessError:
        sys.exit("The set-up failed; the messages above say why. Run the same command to try again.")
    except KeyboardInterrupt:
        sys.exit(130)
