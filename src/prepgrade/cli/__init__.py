"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import typer

from prepgrade.cli.train import train

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(train)


@app.callback()
def _about() -> None:
    """Grade cavity preparations from photos and 3D scans."""


def main() -> None:
    app()
