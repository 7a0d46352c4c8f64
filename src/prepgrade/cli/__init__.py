"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

from prepgrade.cli import rubric
from prepgrade.cli.adopt import calibrate, evaluate, validate
from prepgrade.cli.analyse import arch, bitewing, panoramic
from prepgrade.cli.examples import examples
from prepgrade.cli.grade import grade
from prepgrade.cli.train import train
from prepgrade.domain.reasons import SetupError

# By name, since the library does not depend on the services. Entry points would take a third of the start.
SERVICE_COMMANDS = (
    ("gateway.cli", "serve"),
    ("gateway.cli", "gateway"),
    ("common.cli", "worker"),
    ("station.cli", "upload"),
)

# Plain help, since the coloured kind takes longer to load than all else here.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (grade, arch, bitewing, panoramic, examples, calibrate, train, evaluate, validate):
    app.command()(command)
app.add_typer(rubric.app, name="rubric")
for module, name in SERVICE_COMMANDS:
    app.command()(getattr(import_module(f"prepgrade.services.{module}"), name))
app.add_typer(import_module("prepgrade.services.gateway.admin").app, name="admin")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("prepgrade"))
        raise typer.Exit


@app.callback()
def _about(_: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False) -> None:
    """Grade cavity preparations from photos and 3D scans."""


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a name that the terminal cannot show must not end a batch
    try:
        app()
    except (SetupError, OSError) as fault:
        typer.echo(f"Error: {fault}", err=True)
        sys.exit(2)
