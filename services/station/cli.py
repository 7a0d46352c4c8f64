"""`prepgrade upload`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def upload(
    path: Annotated[Path, Argument(help="A photo, a scan, a folder or a zip.", exists=True)],
    server: Annotated[str, Option(envvar="PREPGRADE_SERVER", help="The service's address.")],
    key: Annotated[
        str, Option(envvar="PREPGRADE_KEY", help="Better given in the environment, where others cannot list it.")
    ],
    watch: Annotated[bool, Option("--watch", help="Keep sending files as they appear.")] = False,
    exercise: Annotated[str | None, Option(help="The exercise's code, where nothing else names one.")] = None,
    pattern: Annotated[str | None, Option(help="How paths name their owners, as in '{exercise}/{student}/*'.")] = None,
    settle: Annotated[float, Option(min=0, help="Seconds for which a file must not change before it is sent.")] = 2.0,
) -> None:
    """Send teeth to a service. Nothing is sent twice, whatever stops and starts. Exits with 1 if any was rejected."""
    from .client import Client
    from .pattern import PathPattern
    from .station import Station

    station = Station(path, Client(server, key), exercise, PathPattern(pattern) if pattern else None, settle, watch)
    raise typer.Exit(int(not station.run()))
