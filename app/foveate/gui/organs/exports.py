"""Asks where each export goes, and writes it off the GUI thread."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from foveate.formats.file_names import file_name
from foveate.gui.organs.session import Session
from foveate.gui.widgets import dialogs
from foveate.study.organs.part import OrgansPart

Written = tuple[list[Path], list[str]]  # the files, and what the user should be told
CSV = {".csv": "CSV"}


def labels(session: Session) -> None:
    from foveate.formats.labels.write import LABEL_FORMATS
    from foveate.study.organs.results.exports import export_labels, label_companions

    # DICOM labels refer to the scan's own files.
    formats = {
        end: name for end, name in LABEL_FORMATS.items() if session.has_scan or not end.endswith(".dcm")
    }
    path = _ask(session, "Export labels", "_label", formats)
    if path and _may_replace(session, label_companions(path)):
        _write(session, path, export_labels)


def surfaces(session: Session) -> None:
    from foveate.formats.surface import SURFACE_FORMATS
    from foveate.study.organs.results.exports import export_surfaces, surface_files

    path = _ask(session, "Export surfaces, a file for each organ", "", SURFACE_FORMATS)
    if (
        path
        and session.part
        and _may_replace(session, set(surface_files(session.part, path).values()) - {path})
    ):
        _write(session, path, lambda part, path: (export_surfaces(part, path), []))


def measures(session: Session) -> None:
    from foveate.study.organs.results.exports import export_measures

    if path := _ask(session, "Export measures", "_volumes", CSV):
        _write(session, path, export_measures)


def cross_sections(session: Session) -> None:
    from foveate.study.organs.results.exports import export_sections

    if path := _ask(session, "Export cross-sections", "_sections", CSV):
        _write(session, path, export_sections)


def volume_curves(session: Session) -> None:
    from foveate.study.organs.cine.results import export_curves

    if path := _ask(session, "Export the volume in each phase", "_curves", CSV):
        _write(session, path, export_curves)


def scan(session: Session) -> None:
    from foveate.formats.scans.write import SCAN_FORMATS, write_scan

    if path := _ask(session, "Export the scan", "_image", SCAN_FORMATS):
        _write(session, path, lambda part, path: ([path], write_scan(path, part.scan, part.input_files)))


def report(session: Session) -> None:
    from foveate.study.organs.results.report import write_report

    if path := _ask(session, "Save the report", "_report", {".pdf": "PDF"}):
        _write(session, path, write_report)


def _ask(session: Session, title: str, suffix: str, formats: Mapping[str, str]) -> Path | None:
    """The name offered has no ending, so that it takes that of whichever format is chosen."""
    assert session.part
    filters = ";;".join(f"{name} (*{ending})" for ending, name in formats.items())
    name = file_name(session.part.phases[0].case_label or session.scan.name).replace(".", "_")
    return dialogs.save_file(session.shell, title, name + suffix, filters)


def _may_replace(session: Session, paths: Iterable[Path]) -> bool:
    """The file dialog has asked only about the file that the user named."""
    taken = sorted(path.name for path in paths if path.exists())
    return not taken or bool(dialogs.ask(session.shell, f"Replace {', '.join(taken)}?", "Replace"))


def _write(session: Session, path: Path, write: Callable[[OrgansPart, Path], Written | None]) -> None:
    assert session.part
    part = session.part.snapshot()
    part.sources = tuple(session.shell.study.protected_paths)

    def done(written: Written | None) -> None:
        paths, notes = written or ([path], [])
        names = " and ".join(one.name for one in paths) if len(paths) < 3 else f"{len(paths)} files"
        rejected = ", ".join(entry.name for entry in part.organs if entry.is_rejected)
        session.shell.say(
            f"Saved {names} in {path.parent}" + (f" (rejected: {rejected})" if rejected else "")
        )
        if notes:
            session.shell.complain(" ".join(notes))

    session.shell.jobs.run(f"Writing {path.name}", lambda progress: write(part, path), done, is_export=True)
