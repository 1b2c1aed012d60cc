"""Runs a manifest, and writes its summary."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from foveate.errors import InputError
from foveate.formats.input import check_folder
from foveate.formats.own_results import own_results
from foveate.progress import SILENT, Progress
from foveate.study.batch import executors
from foveate.study.batch.case import BatchSettings, CaseResult, run_case
from foveate.study.batch.manifest import SUMMARY_FILE, BatchCase, read_manifest
from foveate.study.batch.results import last_summary
from foveate.study.organs.results.tables import Row, write_rows

_FIRST_COLUMNS = ("name", "status", "doubt", "doubts", "study")


def run_batch(
    manifest: Path,
    out: Path,
    settings: BatchSettings | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    progress: Progress = SILENT,
    done: Callable[[CaseResult], None] = lambda result: None,
) -> list[CaseResult]:
    """The results in the manifest's order. Only what is missing or out of date is computed.

    With `scheduler`, the workers must see the same files at the same paths.
    """
    settings, cases = settings or BatchSettings(), read_manifest(manifest)
    check_folder(out)
    if (out / SUMMARY_FILE).resolve() == manifest.resolve():
        raise InputError(f"{manifest}: would be overwritten by the summary; choose another name")
    if settings.organs.model or settings.organs.district or settings.organs.organs:
        settings.organs.load_model()  # A fault here would otherwise be reported for every case.
    if settings.organs.model:
        settings = replace(settings, organs=replace(settings.organs, model=settings.organs.model.resolve()))
    work = partial(run_case, out=out.resolve(), settings=settings)
    finishing = (
        executors.on_dask(work, cases, scheduler)
        if scheduler
        else executors.on_processes(work, cases, workers)
    )
    results: dict[str, CaseResult] = {}
    try:
        with closing(finishing):
            for finished in finishing:
                if finished:
                    case, result = finished
                    if not isinstance(result, CaseResult):
                        cause = " ".join(f"{type(result).__name__}: {result}".split())[:300]
                        result = CaseResult(
                            case.name, failure=case.fault or f"{case.inputs[0]}: stopped ({cause})"
                        )
                    results[case.name] = result
                    done(result)
                progress.update(len(results) / len(cases), f"{len(results)} of {len(cases)} cases")
    finally:
        if results:
            with own_results("batch", next(iter(results.values())).notes.append, out):
                rows = [_row(case, results.get(case.name), out) for case in cases]
                write_rows(out / SUMMARY_FILE, rows, [manifest], _FIRST_COLUMNS)
    return [results[case.name] for case in cases]


def _row(case: BatchCase, result: CaseResult | None, out: Path) -> Row:
    """A case that a stopped run did not reach keeps what an earlier run gave."""
    if result is None:
        return {"name": case.name, "status": "not run"} | last_summary(out / case.folder)
    status = "failed" if result.failure else "done"
    return {"name": case.name, "status": status, "doubts": result.failure} | result.summary
