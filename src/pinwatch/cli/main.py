"""The `pinwatch` entry point."""

import atexit
import gc
import importlib
import pkgutil

import click

from pinwatch.cli import commands


class _Commands(click.Group):
    """Loads only the command that was asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command


@click.group(name="pinwatch", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pinwatch")
def main() -> None:
    """Make Temporal Worker Versioning safe to run on Kubernetes.

    Exit codes: 0 clean, 1 a finding or a failed gate, 2 bad usage or an unknown result.
    """
    atexit.register(gc.freeze)  # Collecting the SDK's modules at exit would add a fifth to a short command.
