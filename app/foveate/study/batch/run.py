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
from foveate.study.batch.manifest import SUMMARY_FILE, read_manifest
from foveate.study.organs.results.tables import write_rows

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
    ordered = [results[case.name] for case in cases]
    rows = [
        {"name": one.name, "status": "failed" if one.failure else "done", "doubts": one.failure} | one.summary
        for one in ordered
    ]
    with own_results("batch", ordered[-1].notes.append, out):
        write_rows(out / SUMMARY_FILE, rows, [manifest], _FIRST_COLUMNS)
    return ordered
