"""The `renewal` command. Wiring only; what is slow to import is imported where it is used."""

import atexit
import gc

import click

from pinwatch_renewal.cli import cycles, namespace, servers


@click.group(commands=[*cycles.COMMANDS, *servers.COMMANDS, namespace.group])
def main() -> None:
    """Run lease renewals.

    Settings come from RENEWAL_* variables, and the connection from Temporal's own variables and profiles.
    Exit codes: 0 done, 1 held or refused, 2 bad usage or something could not be reached.
    """
    atexit.register(gc.freeze)  # Collecting the SDK's modules at exit would add a fifth to a short command.
