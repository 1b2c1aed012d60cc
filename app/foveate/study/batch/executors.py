"""Where the cases run.

An executor yields (item, result or exception) as each finishes, and None while it waits.
"""

from __future__ import annotations

import os
import queue
import signal
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import Pipe, connection, get_context
from typing import Any

from foveate.errors import InputError
from foveate.log import start_log

Finished = Generator[tuple[Any, Any] | None, None, None]

POLL_SECONDS = 0.2
CONNECT_SECONDS, WORKER_SECONDS = 10, 300
_MOST_PROCESSES = 8  # by default, as each may need a gigabyte


def on_processes(work: Callable[[Any], Any], items: Sequence[Any], workers: int | None = None) -> Finished:
    """Each process is a pool of its own, so that one that dies takes no other's item with it."""
    cores = os.cpu_count() or 1
    workers = min(workers or min(cores, _MOST_PROCESSES), len(items))
    waiting = [(item, 0) for item in reversed(items)]
    running: dict[Future[Any], tuple[ProcessPoolExecutor, Any, int]] = {}

    lifeline, our_end = Pipe(duplex=False)

    def new_pool() -> ProcessPoolExecutor:
        # A forked copy of a process with threads may hang.
        return ProcessPoolExecutor(1, get_context("spawn"), _set_up, (max(1, cores // workers), lifeline))

    idle = [new_pool() for _ in range(workers)]
    try:
        while waiting or running:
            while waiting and idle:
                (item, deaths), pool = waiting.pop(), idle.pop()
                running[_submitted(pool, work, item)] = pool, item, deaths
            yield None
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                pool, item, deaths = running.pop(future)
                if has_died := isinstance(future.exception(), BrokenProcessPool):
                    pool.shutdown()
                idle.append(new_pool() if has_died else pool)
                if has_died and not deaths:
                    waiting.append((item, 1))
                else:
                    yield item, future.exception() or future.result()
    finally:
        if running:
            our_end.close()
        for pool in [*idle, *(pool for pool, _, _ in running.values())]:
            pool.shutdown()


def on_dask(work: Callable[[Any], Any], items: Sequence[Any], scheduler: str) -> Finished:
    """Dask gives a dead worker's items to the others, and fails an item whose workers keep dying.

    That is also the fate of those queued behind it, so where several fail, each is tried once more alone.
    """
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("A scheduler needs Dask: pip install 'foveate[cluster]'") from error
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{scheduler}: no Dask scheduler answers there") from error
    with client:
        suspects = []
        for finished in _on_client(client, work, items, scheduler):
            if finished and isinstance(finished[1], KilledWorker):
                suspects.append(finished)
            else:
                yield finished
        if len(suspects) == 1:
            yield suspects.pop()
        for item, _ in suspects:
            yield from _on_client(client, work, [item], scheduler)


def _on_client(client: Any, work: Callable[[Any], Any], items: Sequence[Any], scheduler: str) -> Finished:
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    running = dict(zip(client.map(work, items, pure=False, key="foveate"), items, strict=True))
    for future in running:
        future.add_done_callback(finished.put)
    alone = 0.0
    while running:
        try:
            future = finished.get(timeout=POLL_SECONDS)
        except queue.Empty:
            alone = 0 if _has_workers(client, scheduler) else alone + POLL_SECONDS
            if alone > WORKER_SECONDS:
                raise InputError(f"{scheduler}: has had no worker for {WORKER_SECONDS} s") from None
            yield None
            continue
        try:
            result = future.result(WORKER_SECONDS)
        except Exception as error:
            result = error
        yield running.pop(future), result
        future.release()


def _has_workers(client: Any, scheduler: str) -> bool:
    try:
        return bool(client.nthreads())
    except Exception as error:
        raise InputError(f"{scheduler}: the Dask scheduler no longer answers; run again to go on") from error


def _submitted(pool: ProcessPoolExecutor, work: Callable[[Any], Any], item: Any) -> Future[Any]:
    try:
        return pool.submit(work, item)
    except BrokenProcessPool as error:  # It died between two items.
        failed: Future[Any] = Future()
        failed.set_exception(error)
        return failed


def _set_up(threads: int, lifeline: Any) -> None:
    """A process takes its share of the cores, and ends without a word on Ctrl+C or when the run ends."""
    os.environ.setdefault("FOVEATE_THREADS", str(threads))
    start_log()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with, args=[lifeline], daemon=True).start()


def _end_with(lifeline: Any) -> None:
    connection.wait([lifeline])
    os._exit(1)
