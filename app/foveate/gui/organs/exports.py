"""Asks where each export goes, and writes it off the GUI thread."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from foveate.formats.file_names import file_name
from foveate.gui.organs.session import Session
from foveate.gui.widgets import dialogs
from foveate.study.organs.part import OrgansPart

CSV = {".csv": "CSV"}


def labels(session: Session) -> None:
    from foveate.formats.labels.image import Overlapping
    from foveate.formats.labels.write import LABEL_FORMATS
    from foveate.study.organs.exports import export_labels

    def failed(path: Path, error: Exception) -> None:
        if not isinstance(error, Overlapping):
            session.shell.jobs.failed.emit(error)
            return
        whole, flat = "Choose another format…", "Give shared voxels to the smaller organ"
        answer = dialogs.ask(session.shell, "Some organs overlap.", whole, flat, detail=str(error))
        if answer == whole:
            labels(session)
        elif answer == flat:
            _write(session, path, partial(export_labels, flatten=True))

    # DICOM labels refer to the scan's own files.
    formats = {
        end: name for end, name in LABEL_FORMATS.items() if session.has_scan or not end.endswith(".dcm")
    }
    if path := _ask(session, "Export labels", "_label", formats):
        _write(session, path, export_labels, partial(failed, path))


def surfaces(session: Session) -> None:
    from foveate.formats.surface import SURFACE_FORMATS
    from foveate.study.organs.exports import export_surfaces, surface_paths

    if session.part and (
        path := _ask(session, "Export surfaces, a file for each organ", "", SURFACE_FORMATS)
    ):
        paths = surface_paths(session.part, path)
        taken = [other.name for other in paths if other != path and other.exists()]
        if not taken or dialogs.ask(session.shell, f"Replace {', '.join(taken)}?", "Replace"):
            _write(
                session,
                path,
                export_surfaces,
                saved=f"{len(paths)} surfaces in {path.parent}" if len(paths) > 1 else "",
            )


def measures(session: Session) -> None:
    from foveate.study.organs.exports import export_measures

    if path := _ask(session, "Export measures", "_volumes", CSV):
        _write(session, path, export_measures)


def cross_sections(session: Session) -> None:
    from foveate.study.organs.exports import export_sections

    if path := _ask(session, "Export cross-sections", "_sections", CSV):
        _write(session, path, export_sections)


def scan(session: Session) -> None:
    from foveate.formats.scans.write import SCAN_FORMATS, write_scan

    if path := _ask(session, "Export the scan", "_image", SCAN_FORMATS):
        _write(session, path, lambda part, path: write_scan(path, part.scan, part.input_files))


def report(session: Session, levels: tuple[float, float]) -> None:
    from foveate.gui.organs.report import write_report

    if path := _ask(session, "Save the report", "_report", {".pdf": "PDF"}):
        _write(session, path, partial(write_report, levels=levels))


def _ask(session: Session, title: str, suffix: str, formats: Mapping[str, str]) -> Path | None:
    """The name offered has no ending, so that it takes that of whichever format is chosen."""
    assert session.part
    filters = ";;".join(f"{name} (*{ending})" for ending, name in formats.items())
    name = file_name(session.part.case_label or session.scan.name).replace(".", "_")
    return dialogs.save_file(session.shell, title, name + suffix, filters)


def _write(
    session: Session,
    path: Path,
    write: Callable[[OrgansPart, Path], list[str] | None],
    failed: Callable[[Exception], object] | None = None,
    saved: str = "",
) -> None:
    assert session.part
    part = session.part.snapshot()
    part.sources = tuple(session.shell.study.protected_paths)

    def done(notes: list[str] | None) -> None:
        rejected = ", ".join(entry.name for entry in part.organs if entry not in part.exported)
        session.shell.say(f"Saved {saved or path}" + (f" (rejected: {rejected})" if rejected else ""))
        if notes:
            session.shell.complain(" ".join(notes))

    session.shell.jobs.run(
        f"Writing {path.name}", lambda progress: write(part, path), done, failed=failed, is_export=True
    )
