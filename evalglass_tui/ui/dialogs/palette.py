"""Textual's command palette, offering every action of the screen by name."""

from collections.abc import Callable, Iterable

from textual.binding import Binding
from textual.command import CommandList, CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.fuzzy import FuzzySearch

from evalglass_tui.present.text import line, safe
from evalglass_tui.ui.dialogs.base import ClosesOnce

Command = tuple[str, Callable[[], object]]
"""A command's name, and the function that runs it."""

_MATCHED_CHARACTERS = 80  # fuzzy matching is slow on long names


class Palette(CommandPalette, ClosesOnce[None]):
    BINDINGS = [Binding("pagedown", "page('page_down')", show=False), Binding("pageup", "page('page_up')", show=False)]

    def __init__(self, commands: Iterable[Command], question: str = "Search for commands…") -> None:
        super().__init__([_Commands], placeholder=question)
        self.commands = list(commands)

    async def action_page(self, action: str) -> None:
        """Pages through the commands, if there are any and they have room.

        Textual's own paging crashes in a list with nothing to choose, or with no room, as before it is laid out.
        """
        command_list = self.query_one(CommandList)
        if command_list.highlighted is not None and command_list.scrollable_content_region:
            await command_list.run_action(action)


class _Commands(Provider):
    """Supplies the open palette's commands to Textual.

    Names may come from a run, so they are given as Rich text: the palette would read a string as markup.
    """

    @property
    def _commands(self) -> list[Command]:
        palette = self.app.screen
        return palette.commands if isinstance(palette, Palette) else []

    async def discover(self) -> Hits:
        for name, run in self._commands:
            yield DiscoveryHit(line(name), run, text=safe(name))

    async def search(self, query: str) -> Hits:
        for name, run in self._commands:
            score, _ = FuzzySearch().match(query, name[:_MATCHED_CHARACTERS])
            if score:
                yield Hit(score, line(name), run, text=safe(name))
