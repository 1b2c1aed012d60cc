"""The worker threads that compiled loops and decoders share."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import current_thread
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKERS = min(8, int(os.environ.get("FOVEATE_THREADS") or os.cpu_count() or 1))
_PREFIX = "foveate-worker"
_pool = ThreadPoolExecutor(WORKERS, _PREFIX)


@cache
def _libraries() -> ThreadpoolController:
    import numpy  # noqa: F401 (only a loaded library is found)

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For work that has threads of its own. Those of numpy's BLAS spin when idle, and take their cores."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on each item, in order. It pays only where `work` releases the interpreter lock."""
    items = list(items)
    # A worker that waited for other workers could leave none to do the work.
    if min(WORKERS, len(items)) <= 1 or current_thread().name.startswith(_PREFIX):
        return [work(item) for item in items]
    return list(_pool.map(work, items))
