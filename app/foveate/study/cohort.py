"""The review of many cases: how far each has got, and the accepted results of all together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from foveate.errors import InputError
from foveate.formats.file_names import file_names
from foveate.formats.input import check_folder, reading
from foveate.formats.own_results import discard, own_results
from foveate.progress import SILENT, Progress
from foveate.study.organs.entry import Review
from foveate.study.saving import Answers, load_study, part_headers
from foveate.study.study import ENDING

REVIEWED_FILE = "reviewed.csv"
_FIRST_COLUMNS = ("scan", "organ", "volume_ml", "review")


@dataclass(frozen=True)
class CaseState:
    summary: str
    verdicts: Counter[str] = field(default_factory=Counter)
    reviewers: str = ""
    reviewed_at: str = ""  # the last verdict's time
    doubts: str = ""


def case_state(study: Path | None) -> CaseState:
    """Only the study's header is read."""
    if not (study and study.exists()):
        return CaseState("not started")
    try:
        with reading(study, "the study"):
            headers = part_headers(study)
            if "organs" not in headers:
                return CaseState("marker tracks")
            organs = headers["organs"]["organs"]
            verdicts = Counter(organ["review"] for organ in organs)
            reviewers = ", ".join(sorted({organ.get("reviewer", "") for organ in organs} - {""}))
            last = max((organ.get("reviewed_at", "") for organ in organs), default="")
            doubts = "; ".join(f"{organ['name']}: {organ['doubt']}" for organ in organs if organ["doubt"])
    except InputError:
        return CaseState("cannot be read")
    done = len(organs) - verdicts[Review.OPEN]
    summary = "not reviewed" if not done else "partly reviewed" if done < len(organs) else "reviewed"
    return CaseState(summary, verdicts, reviewers, last, doubts)


def studies_of(path: Path) -> dict[str, Path | None]:
    """By name, from a batch's results or a folder of studies. A case that failed has none."""
    from foveate.study.batch.summary import studies_in_order, summary_at

    if summary := summary_at(path):
        return studies_in_order(summary)
    if not (studies := sorted(path.glob(f"[!.]*{ENDING}"))):
        raise InputError(f"{path}: holds neither studies nor the summary of a batch")
    return {study.stem: study for study in studies}


def export_reviewed(studies: Mapping[str, Path | None], out: Path, progress: Progress = SILENT) -> list[str]:
    """One table, with numbers for the accepted organs alone. Returns what the user should be told.

    Unless `out` is a CSV file, it is a folder that also gets the labels of each fully reviewed case.
    """
    from foveate.study.organs.results.tables import write_rows

    table = out if out.suffix.lower() == ".csv" else out / REVIEWED_FILE
    check_folder(table.parent)
    rows, notes = [], list[str]()
    with own_results("export", notes.append, table.parent):
        for name, stem in progress.each(list(zip(studies, file_names(studies), strict=True)), "Exporting"):
            labels = None if table == out else out / f"{stem}_label.nii.gz"
            try:
                rows += _export_case(name, studies[name], labels, notes)
            except InputError as error:
                rows.append({"scan": name, "review": "cannot be read"})
                notes.append(str(error))
        write_rows(table, rows, filter(None, studies.values()), _FIRST_COLUMNS)
    waiting = {row["scan"] for row in rows if row["review"] not in (Review.ACCEPTED, Review.REJECTED)}
    accepted = sum(row["review"] == Review.ACCEPTED for row in rows)
    reviewed = f"{len(studies) - len(waiting)} of {len(studies)} cases are fully reviewed"
    return [f"{table}: {reviewed}; accepted organs: {accepted}.", *notes]


def _export_case(name: str, study: Path | None, labels: Path | None, notes: list[str]) -> list[dict]:
    from foveate.study.organs.results import exports, tables
    from foveate.study.organs.results.measuring import measure_organs

    state, written = case_state(study), list[Path]()
    rows: list[dict] = [{"scan": name, "review": state.summary}]
    if study and state.verdicts and (part := load_study(study, Answers(without_missing=True)).organs):
        accepted = replace(part, organs=[entry for entry in part.organs if entry.review == Review.ACCEPTED])
        measured = measure_organs(part, accepted.organs)
        measured = {
            entry: replace(own, curve=own.curve and own.curve.if_accepted())
            for entry, own in measured.items()
        }
        rows = [tables.reviewed_row(name, entry, measured.get(entry)) for entry in part.organs]
        if labels and accepted.organs and not state.verdicts[Review.OPEN]:
            written, more = exports.export_labels(accepted, labels)
            notes += more
    for path in [labels, *exports.label_companions(labels)] if labels else []:
        if path not in written:
            discard(path, keeps_others=True)
    return rows
