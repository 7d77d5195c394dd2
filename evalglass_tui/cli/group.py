"""Picks the command for a command line, where a bare PATH stands for `explore PATH`."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from evalglass_tui.errors import UserError
from evalglass_tui.wording import suggestion

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_DEFAULT_COMMAND = "explore"


class PipeClosed(Exception):
    """Raised when nobody reads the output any more."""


@contextmanager
def _hiding_broken_pipes() -> Iterator[None]:
    """Turns BrokenPipeError into PipeClosed. Click would answer it with exit 1, which would read as a verdict."""
    try:
        yield
    except BrokenPipeError:
        raise PipeClosed from None


class Commands(click.Group):
    """The group of all commands, which runs `explore` when the command line names none."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Returns the commands in the order that they are declared, which follows a day's work."""
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_completing = ctx.resilient_parsing
        if is_completing and not args:
            return super().parse_args(ctx, args)
        group_flags = [flag for param in self.get_params(ctx) for flag in param.opts]
        if not args or (args[0] not in self.commands and args[0].partition("=")[0] not in group_flags):
            is_missing_path = args and not is_completing and not os.path.lexists(args[0])
            if is_missing_path and (advice := suggestion(args[0], self.commands, 0.7)):
                raise UserError(f"{args[0]} is not a command, file or folder.{advice}")
            args = [_DEFAULT_COMMAND, *args]
        with _hiding_broken_pipes():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _hiding_broken_pipes():
            return super().invoke(ctx)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        """Returns completions for the first word, which may be a command, or a path or flag of the default one."""
        from click.shell_completion import CompletionItem

        completions = super().shell_complete(ctx, incomplete)
        if incomplete.startswith("-"):
            default = self.commands[_DEFAULT_COMMAND]
            flags = default.shell_complete(click.Context(default, ctx), incomplete)
            return list({item.value: item for item in (*flags, *completions)}.values())
        if not completions:
            return [CompletionItem(incomplete, type="file")]
        # Bash would drop the commands if it were asked to add the paths itself.
        return completions + [CompletionItem(name) for name in sorted(glob.glob(f"{incomplete}*"))]  # noqa: PTH207
