"""The main window: the start page and the workspaces, under one set of menus."""

from collections.abc import Sequence
from pathlib import Path

from PyQt6.QtCore import QByteArray, QSize, Qt, QTimer
from PyQt6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PyQt6.QtWidgets import QMenuBar, QStackedWidget, QToolBar

from foveate.errors import InputError
from foveate.gui import settings
from foveate.gui.loader import Loader
from foveate.gui.shell import opening
from foveate.gui.shell.actions import BoundAction, fill_menus, fill_toolbar
from foveate.gui.shell.cases import CaseStepper
from foveate.gui.shell.job_bar import JobBar
from foveate.gui.shell.pages import PagedShell
from foveate.gui.shell.start_page import StartPage
from foveate.gui.shell.window_actions import window_actions
from foveate.gui.shell.workspace import Workspace, workspace_class
from foveate.gui.widgets import controls, dialogs
from foveate.study.history import Edit
from foveate.study.study import Study

PREFERRED_SIZE = QSize(1500, 920)


class MainWindow(PagedShell):
    """Puts the parts together. None of them imports it."""

    cases: CaseStepper

    def __init__(self) -> None:
        super().__init__()
        self.start_page, self.job_bar = StartPage(self), JobBar(self.jobs)
        self.menu_bar, self.toolbar = QMenuBar(), QToolBar("Toolbar")
        self.cases = CaseStepper(self, self.document)
        self._pages = QStackedWidget()
        self._own_actions = [BoundAction(action, self) for action in window_actions(self)]
        self._page_actions: dict[str, list[BoundAction]] = {"start": []}
        self._assemble()
        for action in self._own_actions:
            action.triggered.connect(self.refresh_actions)
        self.jobs.changed.connect(self.refresh_actions)
        self.jobs.failed.connect(self._show_failure)
        self.study.history.listeners.append(self._show_edit)
        self.show_page("start")

    def open_files(self, paths: Sequence[Path]) -> None:
        self.complain("")
        opening.open_files(self, paths)

    def start_study(self, study: Study, discard: bool = False) -> bool:
        if not self.may_leave_study(discard):
            return False
        if self.jobs.busy:
            self.say(f"Cancelled: {', '.join(job.title for job in self.jobs.running)}")
        self.jobs.cancel_all()
        self.study.history.listeners.remove(self._show_edit)
        self.study = study
        study.history.listeners.append(self._show_edit)
        self.document.follow_study()
        self.cases.follow_study()
        for workspace in self.workspaces.values():
            workspace.show_study()
        self.show_page(self.page if self.page in study.parts else next(iter(study.parts), "start"))
        return True

    def may_leave_study(self, discard: bool = False) -> bool:
        """Ask about a training or export under way and, unless told to `discard` it, about unsaved work."""
        for job in [job for job in self.jobs.running if job.can_finish_early or job.is_export]:
            if not dialogs.ask(self, f"{job.title} has not finished.", "Abandon it"):
                return False
        return discard or self.document.settle()

    def workspace(self, name: str) -> Workspace:
        if name not in self.workspaces:
            made = self.workspaces[name] = workspace_class(name)(self)
            self._pages.addWidget(made)
            self._page_actions[name] = [BoundAction(action, self) for action in made.declare_actions()]
            for action in self._page_actions[name]:
                action.triggered.connect(self.refresh_actions)
            made.show_study()
        return self.workspaces[name]

    def show_page(self, name: str) -> None:
        page = self.start_page if name == "start" else self.workspace(name)
        for action in self.shown_actions:
            self.removeAction(action)
        if self.current:
            self.current.set_in_view(False)
        self.page = name
        self._pages.setCurrentWidget(page)
        self.addActions(self.shown_actions)
        menus = fill_menus(self.menu_bar, self.shown_actions)
        for menu in menus.values():
            menu.aboutToShow.connect(self.refresh_actions)
        fill_toolbar(
            self.toolbar, sorted(self.shown_actions, key=lambda action: action not in self._own_actions)
        )
        if isinstance(page, Workspace):
            page.restore_layout()
            page.set_in_view(True)
            menus["View/Panels"].addSeparator()
            menus["View/Panels"].addActions(
                filter(None, (dock.toggleViewAction() for dock in page.docks.values()))
            )
        else:
            self.start_page.refresh()
        self.refresh_actions()

    @property
    def shown_actions(self) -> list[BoundAction]:
        actions = self._own_actions + self._page_actions[self.page]
        return sorted(actions, key=lambda action: action.declared.group == "last")

    def action(self, title: str) -> BoundAction:
        return {action.declared.title: action for action in self.shown_actions}[title]

    def refresh_actions(self) -> None:
        for action in self.shown_actions:
            action.refresh()
        history = self.study.history
        for title, edit in (("Undo", history.to_undo), ("Redo", history.to_redo)):
            self.action(title).setText(f"{title}: {edit.title}".replace("&", "&&") if edit else title)
        self.setWindowTitle(f"{self.study.name}[*] – Foveate" if self.study.parts else "Foveate[*]")
        self.setWindowModified(not history.is_clean)

    @property
    def is_idle(self) -> bool:
        """Whether every job has ended and every view has what it asked for."""
        return not (self.jobs.busy or any(loader.busy for loader in self.findChildren(Loader)))

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and _dropped_paths(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event and (paths := _dropped_paths(event)):
            event.acceptProposedAction()
            # Later, so that a question does not hold up the program that they were dragged from.
            QTimer.singleShot(0, lambda: self.open_files(paths))

    def closeEvent(self, event: QCloseEvent | None) -> None:
        if event and not self.may_leave_study():
            event.ignore()
            return
        settings.store().setValue("geometry", self.saveGeometry())
        for workspace in self.workspaces.values():
            workspace.remember_layout()
        self.shut_down()

    def shut_down(self) -> None:
        """End every thread, without a question."""
        self.jobs.cancel_all()
        for loader in self.findChildren(Loader):
            loader.close()
        self.jobs.join(timeout=2)
        self.document.shut_down()
        for workspace in self.workspaces.values():
            workspace.shut_down()

    def _assemble(self) -> None:
        self._pages.addWidget(self.start_page)
        self.setCentralWidget(controls.column(self.banner, self.cases, self._pages, spacing=0))
        self.setMenuBar(self.menu_bar)
        self.toolbar.setMovable(False)
        self.toolbar.setIconSize(QSize(20, 20))
        self.addToolBar(self.toolbar)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.status_bar.addPermanentWidget(self.job_bar)
        self.status_bar.setSizeGripEnabled(False)
        self.status_bar.setFixedHeight(
            self.fontMetrics().height() + 12
        )  # Views stay put as jobs come and go.
        self.setStatusBar(self.status_bar)
        self.setAcceptDrops(True)
        screen = self.screen()
        if not self.restoreGeometry(settings.store().value("geometry", QByteArray(), QByteArray)) and screen:
            self.resize(PREFERRED_SIZE.boundedTo(screen.availableSize()))

    def _show_edit(self, edit: Edit) -> None:
        self.document.autosave_soon()
        for workspace in self.workspaces.values():
            workspace.show_edit(edit)
        self.refresh_actions()

    def _show_failure(self, error: Exception) -> None:
        if not isinstance(error, InputError):
            raise error
        self.complain(str(error))


def _dropped_paths(event: QDropEvent) -> list[Path]:
    data = event.mimeData()
    return [Path(url.toLocalFile()) for url in (data.urls() if data else []) if url.isLocalFile()]
