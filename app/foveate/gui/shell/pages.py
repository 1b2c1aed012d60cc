"""What the start page, the menus and the demos may ask of the window, beyond what a workspace may."""

from foveate.gui.shell.actions import BoundAction
from foveate.gui.shell.document import Document
from foveate.gui.shell.interface import Shell
from foveate.gui.shell.workspace import Workspace


class PagedShell(Shell):
    """The pages are "start", "markers" and "organs"."""

    def __init__(self) -> None:
        super().__init__()
        self.document = Document(self)
        self.page = "start"
        self.workspaces: dict[str, Workspace] = {}  # those made so far

    @property
    def current(self) -> Workspace | None:
        return self.workspaces.get(self.page)

    @property
    def shown_actions(self) -> list[BoundAction]:
        """The window's and the page's, in the order of the menus."""
        raise NotImplementedError

    def workspace(self, name: str) -> Workspace:
        """Made on first use, so that the window is up before its heavy modules are loaded."""
        raise NotImplementedError

    def show_page(self, name: str) -> None:
        raise NotImplementedError
