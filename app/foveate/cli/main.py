"""The entry point: gathers the commands, starts the log, and turns any failure into one line."""

import atexit
import gc
import io
import logging
import os
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from foveate import __version__, log
from foveate.cli import commands
from foveate.cli.guard import guarded
from foveate.errors import Cancelled, InputError

YOUNG_OBJECTS = 500_000
NAMES = [module.name for module in pkgutil.iter_modules(commands.__path__)]


def build_app() -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

    @app.callback(invoke_without_command=True)
    def foveate(
        verbose: Annotated[
            bool, typer.Option("--verbose", help="With any command: say what each stage decided, and why.")
        ] = False,
        version: Annotated[
            bool, typer.Option("--version", help="Show the version and the log file.")
        ] = False,
    ) -> None:
        """Track markers in biplane X-ray video, and outline organs in CT and MR.

        With no command, `foveate FILE...` opens the window.
        """
        if version:
            print(f"Foveate {__version__}\nThe log is {log.log_path()}")
            raise typer.Exit

    for name in NAMES:
        module = import_module(f"{commands.__name__}.{name}")
        app.command(name, cls=getattr(module, "Command", None))(guarded(name)(getattr(module, name)))
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    os.environ[log.VERBOSE] = "1" if "--verbose" in arguments else ""
    arguments = [word for word in arguments if word != "--verbose"]  # It may stand anywhere.
    if not arguments or not (arguments[0] in NAMES or arguments[0].startswith("-")):
        arguments = ["window", *arguments]
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the terminal cannot show must not end a run.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Modules are never garbage. Looking through them as they load, and again at the end, is slow.
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Foveate shares out its work itself.
    log.start_log()
    if arguments[0] in NAMES:
        logging.getLogger(__name__).info("Foveate %s runs %s", __version__, arguments[0])
    try:
        build_app()(arguments, prog_name="foveate")
    except InputError as error:
        print(f"foveate: {error}", file=sys.stderr)
        sys.exit(2)
    except Cancelled:
        sys.exit(130)
    except Exception as error:
        print(f"foveate: {log.explain(error)}", file=sys.stderr)
        raise SystemExit(1) from error
