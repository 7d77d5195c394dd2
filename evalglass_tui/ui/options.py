"""What the command line tells the explorer."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from evalglass_tui.lookup import Lookup
from evalglass_tui.workspace.parents import ParentChoice
from evalglass_tui.workspace.workspace import Workspace

if TYPE_CHECKING:  # imported after the first frame
    from evalglass_tui.watch.watcher import WatchPlan


@dataclass(frozen=True)
class Options:
    lookup: Lookup = Lookup()
    include_forbidden: bool = False
    """Whether what is copied or exported includes the text of forbidden sources."""
    parent: ParentChoice | None = None
    """The parent to compare with, if the user named one."""
    watch: "WatchPlan | None" = None
    greeting: str = ""
    """A line that is shown under the first run's header, to say where to begin."""

    def new_workspace(self) -> Workspace:
        """Returns a workspace for one job.

        It always includes forbidden text, which the screen shows. Copying and exporting leave that text out themselves.
        """
        return Workspace(self.lookup, include_forbidden=True, is_for_screen=True)
