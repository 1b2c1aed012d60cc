"""What the window remembers between runs."""

from pathlib import Path

from PyQt6.QtCore import QSettings

from foveate.home import home

RECENT_KEPT = 8


def store() -> QSettings:
    return QSettings(str(home() / "settings.ini"), QSettings.Format.IniFormat)


def recent_studies() -> list[Path]:
    return [Path(name) for name in store().value("recent", [], list)]


def remember_study(path: Path) -> None:
    latest = dict.fromkeys([path.resolve(), *recent_studies()])
    store().setValue("recent", [str(path) for path in latest][:RECENT_KEPT])


def forget_studies() -> None:
    store().remove("recent")
