"""Writing several files that only make sense together."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from foveate.errors import InputError
from foveate.formats.output import replacing


@contextmanager
def replacing_all(paths: Sequence[Path], inputs: Sequence[Path] = ()) -> Iterator[list[Path]]:
    """Like `replacing`: no file appears or changes until the block has written all of them."""
    if folder := next(filter(Path.is_dir, paths), None):
        raise InputError(f"{folder}: cannot be written (it is a folder)")
    with ExitStack() as stack:
        yield [stack.enter_context(replacing(path, inputs)) for path in paths]
